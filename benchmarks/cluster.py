"""`run_in: dask` on a real scheduler with worker processes, and `run_in: process`."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import time

from distributed import Client

import agentic_nb
from benchmarks.measuring import median_seconds, print_table

HEAVY_ITEMS, SMALL_ITEMS = 100, 10_000
WORKFLOW = """
inputs: {numbers: array}
steps: [{name: each, for_each: '${inputs.numbers}', python: f, run_in: %s, inputs: {n: '${item}'}}]
"""


def heavy(n):
    sum(k * k % 7 for k in range(1_000_000))
    return 2 * n


def small(n):
    return 2 * n


def ours(function, count, where="dask"):
    workflow = agentic_nb.loads(WORKFLOW % where, {"f": function})

    async def run():
        return (await workflow.arun({"numbers": list(range(count))})).steps["each"].result

    return run


def with_client_map(client):
    async def run():
        return client.gather(client.map(lambda n: 2 * n, range(SMALL_ITEMS), pure=False))

    return run


def timed(count, rounds=3, **contenders):
    expected = [2 * n for n in range(count)]
    return list(asyncio.run(median_seconds(contenders, expected, rounds)).values())


@contextlib.contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


async def with_a_kill(worker, after):
    asyncio.get_running_loop().call_later(after, worker.kill)
    started = time.perf_counter()
    results = await ours(heavy, HEAVY_ITEMS)()
    lost = sum(result != 2 * n for n, result in enumerate(results))
    if worker.poll() is None:
        raise AssertionError("The run ended before the kill.")
    return time.perf_counter() - started, lost


@contextlib.contextmanager
def cluster(size):
    """Its client and its last worker."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", str(port)))
        for _ in range(size):
            worker = stack.enter_context(dask("worker", address, "--nthreads", "1", "--no-nanny"))
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(size)
        yield client, worker


def on(client, run):
    async def run_there():
        with client.as_current():
            return await run()

    return run_there


def main():
    with cluster(2) as (two, worker):
        with cluster(1) as (one, _):
            run = ours(heavy, HEAVY_ITEMS)
            on_one, on_two = timed(HEAVY_ITEMS, rounds=5, one=on(one, run), two=on(two, run))
        batched, mapped = timed(
            SMALL_ITEMS, ours=on(two, ours(small, SMALL_ITEMS)), theirs=with_client_map(two)
        )
        with two.as_current():
            survived, lost = asyncio.run(with_a_kill(worker, on_two / 2))
    places = ("thread", "process")
    in_threads, in_processes = timed(
        HEAVY_ITEMS, **{p: ours(heavy, HEAVY_ITEMS, p) for p in places}
    )
    (small_in_processes,) = timed(SMALL_ITEMS, ours=ours(small, SMALL_ITEMS, "process"))
    rows = [
        ("Heavy, two Dask workers", on_two, "one worker", on_one),
        ("Small, two Dask workers", batched, "`client.map`", mapped),
        (f"Heavy, one of two workers killed: {lost} items lost", survived, "one worker", on_one),
        (f"Heavy, {os.cpu_count()} processes", in_processes, "`run_in: thread`", in_threads),
        (f"Small, {os.cpu_count()} processes", small_in_processes, "`client.map`", mapped),
    ]
    print_table(
        f"Seconds for {HEAVY_ITEMS} CPU-bound items, or {SMALL_ITEMS:,} small ones",
        ["Items", "Seconds", "Beside", "Seconds", "Faster"],
        [[work, f"{a:.2f}", peer, f"{b:.2f}", f"{b / a:.2f}x"] for work, a, peer, b in rows],
    )
