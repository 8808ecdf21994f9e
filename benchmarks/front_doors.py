"""Each workload through each front door, loading included, and again beside 100,000 stored runs."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import nbformat

import agentic_nb
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.settings.loading import load_settings
from agentic_nb.store.base import Summary
from agentic_nb.store.opening import open_store
from benchmarks.measuring import median_seconds, print_table
from benchmarks.mock_model import mock_model, use_as_default
from benchmarks.workloads import write_workloads
from tests.support.kernels import Kernel, write_notebook
from tests.support.serving import Serve

STORED_RUNS = 100_000


def program(name, *arguments):
    command = [Path(sys.executable).with_name(name), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def by_command(name):
    return json.loads(program("agentic-nb", "run", name, "--json"))["outputs"]["n"]


def by_papermill(name):
    write_notebook("in.ipynb", f"run = %workflow run {name}", "print(run.outputs['n'])")
    program("papermill", "in.ipynb", "out.ipynb")
    return int(nbformat.read("out.ipynb", 4).cells[-1].outputs[0].text)


@contextlib.contextmanager
def doors():
    with contextlib.closing(Kernel(Path.cwd(), "newest")) as kernel, Serve(Path.cwd()) as server:
        kernel.run("%load_ext agentic_nb")

        def by_magic(name):
            kernel.run(f"%workflow run {name} --fresh --as run")
            return int(kernel.value("run.outputs['n']"))

        yield {
            "Python": lambda name: agentic_nb.load(name).run().outputs["n"],
            "Magic": by_magic,
            "HTTP": lambda name: server.run(name)["outputs"]["n"],
            "CLI": by_command,
            "papermill": by_papermill,
        }


def row(title, name, size, ways):
    contenders = {door: lambda way=way: asyncio.to_thread(way, name) for door, way in ways.items()}
    seconds = asyncio.run(median_seconds(contenders, size, rounds=3))
    return [title, *(f"{each * 1000:,.0f}" for each in seconds.values())]


def fill_the_store():
    store, now = open_store(load_settings().values), time.time()
    events = store.events(agentic_nb.load("sync_steps_10").run().id)
    for number in range(STORED_RUNS):
        summary = Summary(os.urandom(6).hex(), f"w{number % 50}", SUCCEEDED, now - number, now)
        release = store.claim(summary)
        store.append(summary.id, events[:2], {}, summary)
        release()


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), mock_model(0) as url:
        use_as_default(url, Path(folder))
        workloads = list(write_workloads())
        with mock.patch.dict(os.environ, AGENTIC_HOME=".agentic"), doors() as ways:
            rows = [row(*workload, ways) for workload in workloads]
            fill_the_store()
            rows.append(row(f"The first, beside {STORED_RUNS:,} runs", *workloads[0][1:], ways))
    print_table("Milliseconds for a run", ["Work", *ways], rows)
