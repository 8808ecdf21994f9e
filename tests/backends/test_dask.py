"""Finding a cluster, results that stay on it, and losing a worker."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from agentic_nb.backends.dask import finding
from agentic_nb.backends.on_cluster import OnCluster
from tests.support.kernels import Kernel
from tests.support.workflows import load, refusal, run, start, until, write

ONE = "steps: [{name: a, python: f, run_in: dask}]"
MEGABYTES = 2_000_000
CHAIN = """
steps:
  - {name: make, python: make, run_in: dask}
  - {name: size, python: size, run_in: dask, inputs: {data: "${steps.make.outputs.data}"}}
"""


class Heavy:
    """It can be loaded anywhere but in the process that runs the tests."""

    def __init__(self, home):
        self.state = home, bytes(MEGABYTES)

    def __setstate__(self, state):
        assert state["state"][0] != os.getpid()
        vars(self).update(state)


def heavy_functions():
    home = os.getpid()
    return {
        "make": lambda n=0: {"data": Heavy(home), "n": n},
        "size": lambda data: len(data.state[1]),
    }


def test_a_large_result_that_only_dask_steps_read_stays_there(client):
    done = run(CHAIN, **heavy_functions())
    assert done.steps["size"].result == MEGABYTES
    assert repr(done.steps["make"].result) == "<dict of 2.0 MB on the cluster>"


def test_items_stay_there_too(client):
    text = CHAIN.replace("make, run_in", "make, for_each: [1, 2, 3], run_in").replace(
        'inputs: {data: "${steps.make.outputs.data}"}',
        'for_each: "${steps.make.outputs.data}", inputs: {data: "${item}"}',
    )
    assert run(text, **heavy_functions()).steps["size"].result == [MEGABYTES] * 3


def test_it_can_be_fetched_and_a_resume_repeats_only_it(client, tmp_path):
    def size(data):
        write(tmp_path / f"call{time.time_ns()}", "")
        return len(data)

    workflow = load(CHAIN, make=lambda: {"data": bytes(MEGABYTES)}, size=size)
    first = workflow.run()
    assert first.steps["make"].outputs["data"].fetch() == bytes(MEGABYTES)
    assert workflow.run(resume=first.id).steps["size"].result == MEGABYTES
    assert len(list(tmp_path.glob("call*"))) == 1


@pytest.mark.parametrize(
    "reader",
    [
        "outputs: {all: '${steps.make.result}'}",
        "  - {name: b, python: echo, inputs: {value: '${steps.make.result}'}}",
        "  - {name: b, python: echo, run_in: dask, inputs: {value: '${steps.make.result.data}'}}",
        "  - {name: b, python: echo, run_in: dask, inputs: {value: '${steps.make.result|length}'}}",
        "  - {name: b, python: echo, run_in: dask, for_each: '${steps.make.result}'}",
        "  - {name: b, python: echo, run_in: dask, when: '${steps.make.outputs.data}'}",
    ],
)
def test_a_result_that_is_needed_here_comes_back(client, reader):
    done = run(CHAIN + reader, make=lambda: {"data": bytes(MEGABYTES)}, size=lambda data: 1)
    assert (done.status, type(done.steps["make"].result)) == ("succeeded", dict)


def test_a_lost_result_that_comes_out_otherwise_reaches_no_reader(client, tmp_path):
    def make():
        write(tmp_path / "pid", str(os.getpid()))
        return {"data": os.urandom(MEGABYTES)}

    def lose():
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)

    text = CHAIN.replace("size, run_in", "size, depends_on: lose, run_in")
    text += "  - {name: lose, python: lose, depends_on: make}"
    done = run(text, make=make, lose=lose, size=lambda data: len(data))
    assert "came out otherwise" in done.steps["size"].error


def test_declared_outputs_are_checked_all_the_same(client):
    text = CHAIN.replace("make, run_in", "make, outputs: {data: string}, run_in")
    made = [run(text, make=lambda v=v: v * MEGABYTES, size=lambda data: 1) for v in ("x", b"x")]
    assert type(made[0].steps["make"].outputs["data"]) is OnCluster
    assert '"data" must be a string' in made[1].steps["make"].error


async def test_killing_a_worker_loses_no_item(client, tmp_path):
    def f(n):
        if n == 500 and not (tmp_path / "pid").exists():
            write(tmp_path / "pid", str(os.getpid()))
            time.sleep(600)
        return n

    text = ONE.replace("}]", ", for_each: '${range(1000)}', inputs: {n: '${item}'}}]")
    started = start(text, f=f)
    await until(lambda: Path("pid").exists() and Path("pid").read_text())
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    await started.task
    assert started.steps["a"].result == list(range(1000))


def test_a_thread_that_has_timed_out_gets_no_retry_beside_it(client, tmp_path):
    def f():
        while not (tmp_path / "go").exists():
            time.sleep(0.01)

    error = run(ONE.replace("}]", ", timeout: 0.1, retry: 2}]"), f=f).steps["a"].error
    write("go", "")
    assert error.endswith("still running. No retry starts beside it.")


async def test_a_client_that_closes_stops_the_step(client, tmp_path):
    async def f():
        write(tmp_path / "began", "")
        while not (tmp_path / "go").exists():
            await asyncio.sleep(0.01)

    started = start(ONE.replace("}]", ", retry: 5}]"), f=f)
    await until(Path("began").exists)
    await asyncio.to_thread(client.close)
    await started.task
    write("go", "")
    assert started.steps["a"].error.startswith("The Dask cluster failed")


def test_the_scheduler_in_the_settings(cluster, setenv):
    setenv(AGENTIC_DASK_SCHEDULER=cluster.scheduler_address)
    try:
        pid = run(ONE, f=os.getpid).steps["a"].result
        assert pid in [nanny.pid for nanny in cluster.workers.values()]
        with pytest.raises(ValueError, match="No clients"):
            Client.current()
    finally:
        finding._clients.popitem()[1].close()


def test_what_is_wrong_with_the_cluster_is_said_before_the_run(setenv, dead_address, monkeypatch):
    monkeypatch.setattr(finding, "_CONNECT_SECONDS", 0.2)
    setenv(AGENTIC_DASK_SCHEDULER=dead_address)
    assert "not its page" in refusal(ONE, f=os.getpid)
    setenv(AGENTIC_DASK_SCHEDULER=dead_address.replace("http", "tcp"))
    assert "no scheduler answers" in refusal(ONE, f=os.getpid)
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as empty, empty.get_client() as client:
        assert "has no workers" in refusal(ONE, f=os.getpid)
        empty.scale(1)
        client.wait_for_workers(1)
        monkeypatch.setattr(finding, "_PACKAGE", "not_installed")
        assert "lacks agentic-nb" in refusal(ONE, f=os.getpid)
    monkeypatch.setitem(sys.modules, finding.__name__, None)
    assert 'pip install ".[dask]"' in refusal(ONE, f=os.getpid)


def test_a_script_with_no_cluster_gets_a_private_one_without_keys(setenv):
    setenv(OPENAI_API_KEY="sk-heron-0123456789abcdef")
    script = f"""
import os, pathlib, agentic_nb, distributed
def f():
    import own
    worker, has_key = distributed.get_worker().address[:16], "OPENAI_API_KEY" in os.environ
    return worker, has_key, own.V, os.getenv("MINE"), os.getpid()
for value, variable in (("1", "old"), ("22", "old"), ("22", "new")):
    pathlib.Path("own.py").write_text("V = " + value)
    os.environ["MINE"] = variable
    print(*agentic_nb.loads("{ONE}").run().steps["a"].result)
"""
    done = subprocess.run([sys.executable, write("job.py", script)], capture_output=True, text=True)
    said, pids = zip(*(line.rsplit(maxsplit=1) for line in done.stdout.splitlines()), strict=True)
    expected = tuple(f"tls://127.0.0.1: False {end}" for end in ("1 old", "22 old", "22 new"))
    assert (said, done.stderr) == (expected, "")
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


def test_functions_from_cells_print_and_fail_in_their_cell(cluster, tmp_path):
    kernel = Kernel(tmp_path, "newest")
    try:
        kernel.run("%load_ext agentic_nb")
        kernel.run(
            f"import distributed\nclient = distributed.Client('{cluster.scheduler_address}')"
        )
        kernel.run("LIMIT = 0\ndef f():\n    print('from afar')\n    return 1 / LIMIT")
        for where in ("dask", "process"):
            cell = kernel.run(f"%%workflow --as run\n{ONE.replace('dask', where)}")
            assert "from afar\n" in cell.text
            traceback = kernel.run("print(run.steps['a'].traceback)").text
            assert "Cell In[3], line 4, in f\n    return 1 / LIMIT\n" in traceback
    finally:
        kernel.close()
