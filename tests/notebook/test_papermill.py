"""Plain papermill, with no engine or option of ours."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests.support.kernels import write_notebook
from tests.support.workflows import QUICKSTART


def papermill(notebook, *options):
    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", *options]
    code = subprocess.run(command, capture_output=True, timeout=120).returncode
    cells = nbformat.read("out.ipynb", as_version=4).cells
    return code, [output for cell in cells for output in cell.get("outputs", ())]


def test_the_quickstart_with_other_parameters(model, monkeypatch):
    monkeypatch.setenv("AGENTIC_APPROVE", "sign_off")
    model.respond = lambda request: "Split it."
    parameters = ["-p", "package", "json", "-p", "worst", "2", "-p", "report_path", "r.md"]
    code, outputs = papermill(QUICKSTART, *parameters)
    report = Path("r.md").read_text()
    assert (code, len(model.received)) == (0, 2)
    assert report.startswith("# Review of `json`")
    assert report.count("branches. Split it.") == 2
    assert "approved by AGENTIC_APPROVE" in outputs[-1].text
    assert "jupyter.widget" not in Path("out.ipynb").read_text()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [([], "RunWaiting", "sign_off"), (["-p", "package", "nope"], "RunFailed", "is not a package")],
)
def test_a_run_that_does_not_succeed_exits_non_zero_with_its_notebook(options, error, words):
    code, (*_, picture, raised) = papermill(QUICKSTART, *options)
    assert (code, raised.ename) == (1, error)
    assert words in raised.evalue
    assert "<img" in picture.data["text/html"]
    assert not Path("quickstart-report.md").exists()


def test_false_is_false_and_many_items_make_one_output():
    workflow = """%%workflow
        inputs: {dry: boolean}
        steps:
          - {name: a, assert: not inputs.dry}
          - {name: b, for_each: ${range(5000)}, assert: true}
    """
    notebook = write_notebook("in.ipynb", workflow, parameters="dry = True")
    code, [picture] = papermill(notebook, "-p", "dry", "false")
    assert code == 0
    assert len(picture.data["text/html"]) < 10_000
