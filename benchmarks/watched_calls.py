"""The model calls again, in JupyterLab in headless Chromium, with and without a live canvas."""

import json
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.measuring import print_table
from benchmarks.mock_model import mock_model
from benchmarks.model_calls import CALLS, PROMPTS, WORKFLOW
from tests.support.jupyter import Server, Tab, chromium
from tests.support.kernels import write_notebook

ROUNDS = 7
SETUP = """
import gc, json, pathlib, time, agentic_nb
prompts = json.loads(pathlib.Path("prompts.json").read_text())
times = {"headless": [], "canvas": []}
def record(name, run, started):
    times[name].append(time.perf_counter() - started)
    assert run.steps["ask"].result == prompts
    gc.collect()
"""
HEADLESS = """
started = time.perf_counter()
run = await agentic_nb.load("calls.yaml").arun({"prompts": prompts}, fresh=True)
record("headless", run, started)
"""
CANVAS = """
started = time.perf_counter()
run = %workflow run calls.yaml --fresh
record("canvas", run, started)
"""


def measure(browser, server):
    cells = [SETUP, *[HEADLESS, CANVAS] * (ROUNDS + 1), "print(json.dumps(times))"]
    write_notebook(server.root / "calls.ipynb", *cells)
    tab = Tab(browser, server, "calls.ipynb", height=900)
    for _ in range(2):
        tab.command("notebook:run-cell-and-select-next")
    for _ in range(ROUNDS + 1):
        for _ in (HEADLESS, CANVAS):
            tab.command("notebook:run-cell-and-select-next")
        # Waiting in the page costs no CPU, where Playwright's polling would.
        if not tab.page.evaluate(SAW_PROGRESS):
            raise AssertionError("the canvas was not on screen, or did not follow the run")
    tab.command("notebook:run-cell")
    expect(tab.last_output).to_contain_text('{"headless"')
    times = json.loads(tab.last_output.text_content())
    tab.close()
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


SAW_PROGRESS = """() => new Promise(resolve => {
    const seen = new Set();
    const timer = setInterval(() => {
        const box = document.querySelector('.anb-box[data-status="running"]');
        if (box) {
            if (!seen.size) box.scrollIntoView({block: "center"});
            const {top, height} = box.getBoundingClientRect();
            if (height && top > 0 && top < innerHeight) seen.add(box.textContent);
        } else if (seen.size) {
            clearInterval(timer);
            resolve(seen.size > 3);
        }
    }, 250);
})"""


def main():
    with tempfile.TemporaryDirectory() as folder, mock_model() as address, chromium() as browser:
        server = Server(Path(folder))
        (server.root / ".env").write_text(f"OPENAI_BASE_URL={address}")
        (server.root / "calls.yaml").write_text(WORKFLOW)
        (server.root / "prompts.json").write_text(json.dumps(PROMPTS))
        try:
            seconds = measure(browser, server)
        finally:
            server.close()
    print_table(
        "Model calls a second, in JupyterLab",
        ["Headless", "With a live canvas", "Time over headless (target: 1.1x at most)"],
        [
            [
                *(f"{CALLS / time:,.0f}" for time in seconds.values()),
                f"{seconds['canvas'] / seconds['headless']:.2f}x",
            ]
        ],
    )
