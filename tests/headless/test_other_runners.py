"""Each notebook that we ship, recorded by one third-party runner and replayed by another."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import agentic_nb
from tests.support.workflows import ROOT

BIN = Path(sys.executable).parent
NBCLIENT = """
import nbclient, nbformat
nbformat.write(nbclient.execute(nbformat.read("in.ipynb", 4)), "out.ipynb")
"""
RUNNERS = {
    "papermill": [BIN / "papermill", "in.ipynb", "out.ipynb"],
    "nbclient": [sys.executable, "-c", NBCLIENT],
    "execute": [BIN / "jupyter-execute", "in.ipynb", "--output", "out"],
    "nbconvert": [
        BIN / "jupyter-nbconvert",
        "--execute",
        "in.ipynb",
        "--to=notebook",
        "--output=out",
    ],
}
SMALLER = {'package = "email"': 'package = "json"', "= 5000": "= 60"}
PLAN = {"subtasks": [{"name": "count", "agent": "stock_keeper", "task": "Kettles?"}]}
PAIRS = [("papermill", "nbconvert"), ("execute", "nbclient")]


def executed(runner):
    done = subprocess.run(RUNNERS[runner], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("number", "path"), list(enumerate(sorted(ROOT.glob("notebooks/*.ipynb"))))
)
def test_a_shipped_notebook_runs_and_replays(number, path, model, setenv, monkeypatch):
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        for large, small in SMALLER.items():
            cell.source = cell.source.replace(large, small)
    nbformat.write(notebook, "in.ipynb")
    model.respond = lambda request: PLAN if "<goal>" in request.prompt else {"team": "cards"}
    prices = '{"openai:test": {"price": {"input": 1, "output": 1}}}'
    setenv(AGENTIC_APPROVE="sign_off,review", AGENTIC_MODELS=prices)
    records, replays = PAIRS[number % len(PAIRS)]
    executed(records)
    Path("out.ipynb").rename("recording.ipynb")
    shutil.rmtree(".agentic")
    monkeypatch.delenv("AGENTIC_MODEL")
    setenv(AGENTIC_REPLAY="recording.ipynb")
    calls = len(model.received)
    executed(replays)
    runs = agentic_nb.read_runs("out.ipynb")
    assert (len(model.received), {run.status for run in runs}) == (calls, {"succeeded"})
    assert all(run.replayed and not run.placeholder for run in runs)
    changes = agentic_nb.diff("recording.ipynb", "out.ipynb").changes
    assert [(c.section, c.name) for c in changes if c.name != "model"] == []
