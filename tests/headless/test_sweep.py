import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import agentic_nb
from tests.support.commands import in_process
from tests.support.kernels import write_notebook
from tests.support.workflows import write

MEET = """
import glob, time
def work(code, n):
    open(f"here{code}", "w")
    while len(glob.glob("here*")) < 2:  # So one kernel alone would never end.
        time.sleep(0.01)
    return f"{code}:{6 // n}"
"""
WORKFLOW = """%%workflow
inputs: {code: string, n: integer, pin: {secret: true}}
steps:
  - {name: a, python: work, inputs: {code: ${inputs.code}, n: ${inputs.n}}, timeout: 100}
outputs: {answer: ${steps.a.result}, n: ${inputs.n + 1}}
"""


@pytest.fixture(autouse=True)
def notebook(isolated):
    write_notebook("in.ipynb", MEET, WORKFLOW, parameters="code = ''\nn = 3\npin = 'x' * 9")


def test_kernels_run_side_by_side_and_one_failure_stops_no_other():
    write("sets.csv", "\ufeffcode;n;pin\r\n007;0;hunter2\r\n1.10;;\r\nx;many;hunter3\r\n")
    done = in_process("sweep in.ipynb sets.csv -j 2 --json --junit j.xml")
    rows = json.loads(done.stdout)
    assert (done.returncode, [row["status"] for row in rows]) == (
        1,
        ["failed", "succeeded", "failed"],
    )
    assert ("ZeroDivisionError" in rows[0]["error"], "an integer" in rows[2]["error"]) == (
        True,
        True,
    )
    assert (rows[0]["code"], rows[1]["answer"], rows[1]["outputs.n"]) == ("007", "1.10:2", 4)
    assert agentic_nb.read_runs(rows[1]["notebook"])[0].outputs["answer"] == "1.10:2"
    assert len(ElementTree.parse("j.xml").getroot()) == 3
    assert "hunter" not in done.stdout + "".join(map(Path.read_text, Path("in.sweep").iterdir()))


def test_from_python_it_takes_and_gives_a_frame():
    table = agentic_nb.sweep("in.ipynb", pd.DataFrame({"code": ["a", "b"], "n": [1, 2]}), jobs=2)
    assert table.to_frame()[["code", "answer", "cost"]].values.tolist() == [
        ["a", "a:6", 0],
        ["b", "b:3", 0],
    ]
    assert "answer=b:3" in repr(table)
    write("sets.csv", "code,n\na,1\nb,2")
    assert in_process("sweep in.ipynb sets.csv --replay in.sweep").returncode == 0
    assert agentic_nb.read_runs("in.replay.sweep/in-1.ipynb")[0].state.replay == "in-1.ipynb"


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("cod\n1", "in.ipynb sets.csv", 'Did you mean "code"'),
        ("code\n", "in.ipynb sets.csv", "no rows"),
        ("code\n1", "in.ipynb sets.csv -j 0", "1 or more"),
        ("code\n1", "in.ipynb sets.csv --replay in.sweep/in-0.ipynb -o in.sweep", "would destroy"),
        ("code\n1", "in.yaml sets.csv", "takes a notebook"),
    ],
)
def test_what_is_wrong_for_every_row_starts_no_kernel(content, line, words):
    write("sets.csv", content)
    done = in_process(f"sweep {line}")
    assert (done.returncode, words in done.stderr, Path("in.sweep").exists()) == (2, True, False)
