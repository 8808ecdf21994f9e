import os
from pathlib import Path

import pytest

from tests.support.commands import in_process
from tests.support.kernels import write_notebook
from tests.support.workflows import ROOT, write

CALLS = "%%workflow\nname: w\nsteps:\n  - {name: a, python: f}"


@pytest.mark.parametrize(
    "cells",
    [
        ["def f(): pass\nopen('ran', 'w')", CALLS],
        ["%pip install x\nfiles = !ls\nif True:\n    %env A=1\n    f = await g()\nf?", CALLS],
        ["%%time\nfrom trap import g as f", f"# A note.\n\n{CALLS}"],
        ["from trap import *", CALLS],
        ["%run other.py", CALLS],
        ["@tool(name='look')\ndef f(): pass", CALLS.replace("python: f", "tool: look")],
        ["f = 1", CALLS, "%%workflow\nsteps: [{name: c, workflow: w}]", "r = %workflow run w"],
        ["%workflow run $name", "%%bash\nsteps: ["],
    ],
)
def test_a_valid_notebook_passes_and_nothing_of_it_runs(cells):
    write("trap.py", "open('ran', 'w')")
    write_notebook("n.ipynb", *cells)
    done = in_process("validate n.ipynb")
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(os.listdir()) == ["n.ipynb", "trap.py"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["def ff(): pass", CALLS], 'n.ipynb, cell 3, w, line 4, column 23: step "a" calls "f"'),
        ([CALLS, "def f(): pass"], "not defined"),
        (["def g():\n    f = 1\n[f for f in ()]", CALLS], "not defined"),
        (["f = 1", CALLS.replace("%%workflow", "%%workflow --sampel 3")], "--sampel"),
        (["f = 1", CALLS, "%workflow run ww"], 'Did you mean "w"'),
        (["%%workflow\nsteps: [", "%%workflow\nstep: []"], "cell 3"),
    ],
)
def test_each_problem_names_its_cell(cells, words):
    done = in_process(f"validate {write_notebook('n.ipynb', *cells)}")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_as_a_hook_it_takes_many_files_from_the_top_of_a_repository():
    write("deep/ask.md", "Hi")
    write_notebook("deep/a.ipynb", "%%workflow\nname: w\nsteps: [{name: a, prompt_file: ask.md}]")
    write_notebook("b.ipynb")
    write_notebook("c.ipynb", "%workflow run w")
    ours = " ".join(map(str, [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("workflows/*.yaml")]))
    assert in_process(f"validate deep/a.ipynb b.ipynb {ours}").returncode == 0
    assert "c.ipynb, cell 2" in in_process("validate deep/a.ipynb c.ipynb").stderr
    assert Path("b.ipynb").exists()
