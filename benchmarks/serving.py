"""`agentic-nb serve` with its defaults, asked from this process over loopback."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks.measuring import print_table
from benchmarks.mock_model import mock_model
from tests.support.serving import KEY, Serve, write_project

ONE_BY_ONE, AT_ONCE, ROUNDS = 300, 200, 5
FUNCTION = {"workflow": "double", "inputs": {"n": 2}}, {"answer": 4}
MODEL_CALL = {"workflow": "ask", "inputs": {"text": "hello"}}, {"reply": "hello"}


async def measure(url):
    async def get(path):
        async with client.get(url + path, raise_for_status=True) as response:
            return await response.json()

    async def run(body, outputs):
        async with client.post(url + "runs", json=body, raise_for_status=True) as response:
            found = await response.json()
        if found["outputs"] != outputs:
            raise AssertionError(found)
        return found["id"]

    headers, connector = {"X-API-Key": KEY}, aiohttp.TCPConnector(limit=AT_ONCE)
    async with aiohttp.ClientSession(headers=headers, connector=connector) as client:
        first = await run(*FUNCTION)
        requests = {
            "GET /health": lambda: get("health"),
            "GET /runs": lambda: get("runs"),
            "GET /runs/ID": lambda: get(f"runs/{first}"),
            "POST /runs, a function": lambda: run(*FUNCTION),
            "POST /runs, a model call of 50 ms": lambda: run(*MODEL_CALL),
        }
        rates = {name: await _rate(request) for name, request in reversed(requests.items())}
        return [
            [name, *await _latencies(request), f"{rates[name]:,.0f}"]
            for name, request in requests.items()
        ]


async def _seconds(work):
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def _rate(request):
    bursts = (asyncio.gather(*(request() for _ in range(AT_ONCE))) for _ in range(ROUNDS))
    return AT_ONCE / statistics.median([await _seconds(burst) for burst in bursts])


async def _latencies(request):
    percentiles = statistics.quantiles(
        [await _seconds(request()) for _ in range(ONE_BY_ONE)], n=100
    )
    return [f"{percentiles[rank - 1] * 1000:.1f} ms" for rank in (50, 95)]


def main():
    with tempfile.TemporaryDirectory() as folder, mock_model() as address:
        settings = {"OPENAI_BASE_URL": address, "AGENTIC_MODEL": "openai:gpt-6-luna"}
        with Serve(write_project(Path(folder)), AGENTIC_RATE_LIMIT="1000000", **settings) as api:
            rows = asyncio.run(measure(api.url))
    header = ["Request", "Median", "95th percentile", f"A second, {AT_ONCE} at once"]
    print_table("The HTTP API", header, rows)
