import json
from pathlib import Path

import pytest

from tests.support.commands import cli
from tests.support.kernels import Kernel, write_notebook

FUNCTIONS = """
import functools, os, re
import importlib.util
import xml.dom.minidom, xml.sax.saxutils
from dataclasses import dataclass
from collections import Counter as Tally
import agentic_nb

os.environ["TOKEN"] = "hunter2"
TOKEN = os.environ.get("TOKEN", "")
WORD = re.compile(r"\\w+"); LIMIT = 2
UNUSED = open(os.devnull)

@dataclass
class Count:
    words: int

def twice(function):
    @functools.wraps(function)
    def wrapper(**inputs):
        return 2 * function(**inputs)
    return wrapper

def even(n): return n == 0 or odd(n - 1)
def odd(n): return n != 0 and even(n - 1)

@twice
def count(text, limit=LIMIT):
    assert importlib.util and xml.dom and xml.sax.saxutils and TOKEN is not None and even(2)
    return Count(len(Tally(WORD.findall(text)))).words + limit

@agentic_nb.tool(name="shout")
def make_loud(text: str) -> str:
    return text.upper()

first = lambda text: text[0]
"""
CHILD = """%%workflow --define
name: kid
steps: [{name: a, python: first, inputs: {text: xyz}}]
outputs: {a: ${steps.a.result}}
"""
PARENT = """%%workflow --as run
name: my-flow
steps:
  # Kept.
  - {name: a, python: &f count, inputs: {text: a b a}}
  - {name: b, python: *f, inputs: {text: count}}
  - name: c
    tool: shout
    inputs: {text: hi}
  - {name: d, workflow: kid}
  - {name: e, model: placeholder, prompt: Hi, tools: [file_read, shout]}
outputs: {all: [${steps.a.result}, ${steps.b.result}, ${steps.c.result}, ${steps.d.outputs.a}]}
"""


@pytest.fixture(scope="module")
def own_kernel(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("kernel"), "newest")
    yield kernel
    kernel.close()


@pytest.fixture
def run(own_kernel, tmp_path):
    def run(*cells):
        return [own_kernel.run(cell, attended=False) for cell in cells][-1]

    run(f"%reset -f\n%cd {tmp_path}\n%reload_ext agentic_nb")
    return run


def test_a_saved_workflow_runs_without_its_notebook(run):
    assert run(FUNCTIONS, CHILD, PARENT, "%workflow save").error == ""
    saved = {path.name: path.read_text() for path in Path("workflows").iterdir()}
    assert saved.keys() == {"my-flow.yaml", "my_flow_functions.py", "kid.yaml", "kid_functions.py"}
    assert "  # Kept." in saved["my-flow.yaml"]
    assert not any(word in saved["my_flow_functions.py"] for word in ("hunter2", "UNUSED"))
    assert json.loads(cli("run my-flow --json").stdout)["outputs"] == {"all": [8, 6, "HI", "x"]}
    assert run("%workflow save my-flow").error == ""
    assert "--force" in run("first = lambda text: text[-1]", "%workflow save kid").error
    again = "%workflow run workflows/kid.yaml --as kid"
    assert "'z'" in run(again, "%workflow save kid --force", again, "kid.outputs").text


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (
            "import io; data = io.StringIO()\ndef g(): return data\ndef f(): g()",
            "uses data, which is a StringIO",
        ),
        ("seen = []; seen.append(1)\ndef f(): return seen", "uses seen, which is a list"),
        ("def make(n): return lambda: n\nf = make(1)", "it is made by other code"),
        ("class C: t = 1\nC.t = 9\ndef f(): return C.t", "changed afterwards by `C.t = 9`"),
        ("T = 1\ndef f(x=T): return x\nT = 5", "defined when T had another value"),
        ("N = 1; N += 1\ndef f(): return N", "an int, and no plain assignment"),
        (f"KEY = 'sk-proj-{'aB3' * 16}'\ndef f(): return KEY", "seems to hold a key"),
        ("def f(): return missing", "uses missing, which is not defined"),
        ("def f():\n    !ls", "only a notebook has"),
    ],
)
def test_a_function_that_cannot_be_carried_is_named_and_nothing_is_written(run, code, words):
    cell = "%%workflow --define\nname: w\nsteps: [{name: a, python: f}]"
    error = run(code, cell, "%workflow save w").error
    assert ('calls "f", which can\'t be saved' in error, words in error) == (True, True), error
    assert not Path("workflows").exists()


def test_the_other_sharing_commands_take_a_run_itself(run):
    cell = "%%workflow --as RUN\nsteps: [{name: a, prompt: Hi, model: placeholder}]"
    run(cell.replace("RUN", "first"), "%workflow export $first -o r.json")
    replayed = run(cell.replace("RUN", "second --replay r.json"))
    assert "application/vnd.agentic-nb.run+json" in replayed.displays[-1]
    assert "are the same" in run("%workflow diff $first $second").text
    assert run("%workflow export $second -o r.html", "%workflow show r.json").error == ""
    assert "1 replayed" in Path("r.html").read_text()


def test_a_notebook_runs_and_sweeps_another(run):
    cell = """%%workflow
    inputs: {n: integer}
    steps: [{name: a, assert: inputs.n}]
    outputs: {m: ${inputs.n + 1}}
    """
    write_notebook("other.ipynb", cell)
    assert "NotebookFailed: Cell 3: RunFailed" in run("%workflow run other.ipynb --input n=0").error
    assert "m=5" in run("rows = [{'n': 4}]", "%workflow sweep other.ipynb $rows").text
