"""`cache: true` never gives a stale result."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agentic_nb
from tests.support.workflows import write

STEP = """
inputs: {x: {type: any, default: 1}}
steps: [{name: a, python: f, inputs: {x: '${inputs.x}'}, cache: true}]
"""


def notebook(*cells):
    namespace = {"__name__": "__main__"}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def step(namespace, x=1, **options):
    return agentic_nb.loads(STEP, namespace).run({"x": x}, **options).steps["a"]


# Each cell has a `%s`, and `f` gives something else for 1 than for 2.
CELLS = {
    "body": "def f(x): return x + %s",
    "default": "def f(x, y=%s): return x + y",
    "constant": "K = %s\ndef f(x): return K",
    "deep constant": "K = {'a': [{%s}]}\ndef f(x): return max(K['a'][0])",
    "helper of a helper": "def h(): return %s\ndef g(): return h()\ndef f(x): return g()",
    "recursion": "def g(n): return f(n - 1)\ndef f(x): return g(x) if x else %s",
    "comprehension": "K = %s\ndef f(x): return [[K for _ in 'a'] for _ in 'b']",
    "closure": "def make(k): return lambda x: k\nf = make(%s)",
    "table of functions": "T = {'a': lambda: %s}\ndef f(x): return T['a']()",
    "method": "class C:\n  def m(self): return %s\nc = C()\ndef f(x): return c.m()",
    "base class": "class B:\n  k = %s\nclass C(B): pass\ndef f(x): return C().k",
    "attribute": "class C: pass\nc = C()\nc.k = %s\ndef f(x): return c.k",
    "property": "class C:\n  @property\n  def k(self): return %s\ndef f(x): return C().k",
    "bound method": "class C:\n  def m(self, x): return self.k\nc = C()\nc.k = %s\nf = c.m",
    "callable": "class C:\n  def __call__(self, x): return %s\nf = C()",
    "partial": "from functools import partial\nf = partial(lambda x, k: k, k=%s)",
    "lru_cache": "from functools import cache\n@cache\ndef g(): return %s\ndef f(x): return g()",
    "decorator": "from contextlib import contextmanager\n@contextmanager\ndef g(): yield %s\n"
    "def f(x):\n  with g() as k: return k",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass C:\n  k: int = %s\n"
    "def f(x): return C().k",
    "pydantic": "import pydantic\nclass C(pydantic.BaseModel):\n  k: int = %s\n"
    "def f(x): return C().k",
    "enum": "import enum\nclass C(enum.Enum):\n  A = %s\ndef f(x): return C.A.value",
    "pattern": "import re\nP = re.compile('a{%s}')\ndef f(x): return P.match('aa')[0]",
    "array": "import numpy\nA = numpy.zeros(10**6)\nA[500_001] = %s\ndef f(x): return A.sum()",
    "frame": "import pandas\nD = pandas.DataFrame({'a': ['x'] * 9999 + ['%s']})\n"
    "def f(x): return D.a.iloc[-1]",
    "query": "import pandas\nK = %s\n"
    "def f(x): return len(pandas.DataFrame({'a': [1, 2]}).query('a <= @K'))",
    "environment": "import os\nos.environ['AGENTIC_TEST_K'] = '%s'\n"
    "def f(x): return os.environ['AGENTIC_TEST_K']",
    "named file": "from pathlib import Path\nP = Path('k.txt')\nk = '%s'\n"
    "if not P.exists() or P.read_text() != k * int(k): P.write_text(k * int(k))\n"
    "def f(x): return P.read_text()",
}


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
def test_an_edit_to_whatever_it_reaches_runs_it_again(cell, setenv):
    setenv(AGENTIC_TEST_K="")
    first, again, edited = (step(notebook(cell % k)) for k in (1, 1, 2))
    assert (first.cached, again.cached, edited.cached) == (0, 1, 0), again.why_again
    assert first.result == again.result != edited.result
    assert edited.why_again.endswith("changed")


@pytest.mark.parametrize("body", ["x %s 2", "(lambda: x %s 2)()", "sum(n %s 2 for n in [x])"])
def test_an_edit_that_changes_no_name_and_no_constant_runs_it_again(body):
    steps = [step(notebook(f"def f(x): return {body % sign}")) for sign in "++-"]
    assert [(each.result, each.cached) for each in steps] == [(3, 0), (3, 1), (-1, 0)]


@pytest.mark.parametrize(
    "cell",
    [
        "K = %s\ndef f(x): return eval('K')",
        "K = %s\ndef f(x): return globals()['K']",
        "import atexit, sqlite3\nD = sqlite3.connect('', check_same_thread=False)\n"
        "atexit.register(D.close)\n"
        "D.execute('create table t as select %s')\n"
        "def f(x): return D.execute('select * from t').fetchall()",
        "G = iter(lambda: %s, 0)\ndef f(x): return next(n for n in G)",
    ],
)
def test_when_in_doubt_it_runs(cell):
    assert step(notebook(cell % 1)).result != step(notebook(cell % 2)).result


@pytest.mark.parametrize(
    ("cell", "given"),
    [
        ("def f(x): return Path(x[0]['p']).read_text()", [{"p": "in/deep/a.txt"}]),
        (
            "def f(x): return Path(x.p.iloc[-1]).read_text()",
            pd.DataFrame({"p": ["in/deep/a.txt"] * 99}),
        ),
        (
            "class C: pass\nc = C()\nc.p = 'in/deep/a.txt'\ndef f(x): return Path(c.p).read_text()",
            1,
        ),
        (
            "def f(x): return Path(x.iloc[0, 1]).read_text()",
            pd.DataFrame([[0, "in/deep/a.txt"]], columns=["p", "p"]),
        ),
        (
            "def f(x): return Path(x.index[0]).read_text()",
            pd.DataFrame({"n": 1}, ["in/deep/a.txt"]),
        ),
        ("def f(x): return Path(x['p'][0]).read_text()", pl.DataFrame({"p": ["in/deep/a.txt"]})),
        ("def f(x): return [p.read_text() for p in Path(x).rglob('*.txt')]", "in"),
        ("def f(x): return [p.read_text() for p in Path().glob('in/*/*.txt')]", 1),
        ("import os\ndef f(x): return os.environ[x]", "SOME_VARIABLE"),
        ("import os\nK = 'SOME_VARIABLE'\ndef f(x): return os.getenv(K)", 1),
    ],
)
def test_a_change_to_whatever_it_names_runs_it_again(cell, given, setenv):
    namespace, steps = notebook("from pathlib import Path", cell), []
    for content in ("old", "newer"):
        write("in/deep/a.txt", content)
        setenv(SOME_VARIABLE=content)
        steps += [step(namespace, given), step(namespace, given)]
    assert [each.cached for each in steps] == [0, 1, 0, 1]
    assert "newer" in steps[3].result


def test_a_database_and_a_lazy_frame_are_read_anew():
    with contextlib.closing(sqlite3.connect("d.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table t (n)")
        namespace = notebook("""
import contextlib, sqlite3
def f(x):
    with contextlib.closing(sqlite3.connect("d.db")) as database:
        return len(database.execute("select * from t").fetchall())
""")
        for count in (1, 2):
            database.execute("insert into t values (1)")
            assert step(namespace).result == count
    for number in (1, 2):
        lazy = pl.scan_csv(write("t.csv", f"n\n{number}"))
        assert step(notebook("def f(x): return x.collect().item()"), lazy).result == number


def test_comments_and_unrelated_variables_do_not_count():
    step(notebook("def f(x): return x"))
    assert step(notebook("other = 1\n\n\ndef f(x):\n    # Why.\n    return (x)")).cached
    assert not step(notebook("def f(x): return x"), fresh=True).cached


def test_inputs_count_by_content_and_type():
    namespace = notebook("def f(x): return 0")
    frame = pd.DataFrame({"a": [1, 2]})

    def values():
        return [
            *(1, 1.0, True, "1", b"1", [1], (1,), {1}, {"a": 1, "b": 2}, {"b": 2, "a": 1}),
            *(frame.copy(), frame[::-1], frame.astype(float), frame.set_axis([3, 4]), frame.a),
            *(frame.rename(columns=str.upper), pl.DataFrame({"a": [1, 2]}), pl.Series([1, 2])),
            *(np.arange(4), np.arange(4).reshape(2, 2), np.arange(4).reshape(2, 2).T),
            *(list(range(9000)), [*range(8999), 0], "x" * 10**6, "x" * 10**6 + "y"),
        ]

    assert {step(namespace, value).cached for value in values()} == {0}
    assert {step(namespace, value).cached for value in values()} == {1}


def test_a_result_that_a_later_step_changes_is_cached_as_it_was_returned():
    text = """
    steps:
      - {name: a, python: make, cache: true}
      - {name: b, python: grow, inputs: {rows: '${steps.a.result}'}}
    """
    namespace = notebook("def make(): return [1]\ndef grow(rows): rows.append(2); return len(rows)")
    assert [agentic_nb.loads(text, namespace).run().steps["b"].result for _ in "abc"] == [2, 2, 2]


def test_a_result_that_cannot_be_kept_says_so():
    namespace = notebook("def f(x): return object()")
    step(namespace)
    assert "its result can't be kept" in step(namespace).why_again


def test_another_process_reuses_it_until_a_module_is_edited():
    write("w.yaml", STEP.replace("python: f", "python: 'own:f'"))
    write("own.py", "import words\ndef f(x): return sorted(words.WORDS) + [x in {'p', 'q', 'r'}]")

    def in_a_process(seed):
        command = [sys.executable, "-B", "-m", "agentic_nb", "run", "w.yaml", "--json"]
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        found = json.loads(subprocess.check_output(command, env=environment))["steps"]["a"]
        return found["cached"], found["result"][0]

    write("words.py", "WORDS = set('bcdefg')")
    assert [in_a_process(seed) for seed in (1, 2)] == [(0, "b"), (1, "b")]
    write("words.py", "WORDS = set('acdefg')")
    assert in_a_process(1) == (0, "a")
