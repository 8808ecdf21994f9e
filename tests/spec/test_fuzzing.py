"""Whatever it is given, the loader gives a workflow or a `WorkflowError`. Expressions only read."""

import copy
import random
import sys
import types
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agentic_nb
from agentic_nb.errors import StepFailure
from agentic_nb.spec.sandbox import Sandbox
from agentic_nb.spec.schema import StepKeys, WorkflowKeys
from agentic_nb.spec.scope import Scope
from tests.support.commands import in_process
from tests.support.workflows import ROOT, load, write

SHIPPED = sorted(ROOT.glob("workflows/*.yaml"))
KEYS = [
    field.alias or name for m in (StepKeys, WorkflowKeys) for name, field in m.model_fields.items()
]
VALUES = [None, True, -1, 0, 1.5, 10**30, float("nan"), "", " ", "a", "\0", "\ud800", "é/[0]", "5m"]
VALUES += ["${item}", "${steps.a.result}", "${", "{% if %}", "dask", "echo", "coder", "x:y", ".."]
VALUES += [[], {}, [None], [[]], ["a", "a"], [{}], {"a": None}, {1: 2}, {"type": []}, {"from": 1}]


def loaded(source):
    try:
        workflow = load(source)
    except agentic_nb.WorkflowError as error:
        str(error)
        return None
    workflow.to_svg()
    return workflow


def test_mangled_text():
    scraps = [*"{}[]:,-&*!|>'\"#%$\n\t ?", "${", "{%", "<<: ", "null", "1e9", "true", "é", ": "]
    rng, texts, survivors = random.Random(1), [path.read_text() for path in SHIPPED], 0
    for _ in range(600):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(scraps) + text[at + rng.choice((0, 1, 9)) :]
        survivors += bool(loaded(text))
    assert 0 < survivors < 600


def containers(data):
    found = [data]
    for each in found:
        entries = each.values() if isinstance(each, dict) else each
        found += [entry for entry in entries if isinstance(entry, dict | list)]
    return found


def test_any_value_under_any_key():
    rng, survivors = random.Random(2), 0
    documents = [agentic_nb.load(path).definition.document.data for path in SHIPPED]
    for _ in range(1000):
        data = copy.deepcopy(rng.choice(documents))
        place, value = rng.choice(containers(data)), copy.deepcopy(rng.choice(VALUES))
        if isinstance(place, list):
            place[rng.randrange(len(place) + 1) :] = [value]
        else:
            place[rng.choice(list(place) if place and rng.random() < 0.5 else KEYS)] = value
        survivors += bool(loaded(data))
    assert 0 < survivors < 1000


def data():
    table = {"a": [2, 1], "b": ["x", None]}
    return {
        "df": pd.DataFrame(table),
        "pl": pl.DataFrame(table),
        "array": np.array([2, 1]),
        "rows": [{"a": [2]}, {"a": [1]}],
        "lazy": defaultdict(list, a=[1]),
        "path": Path("out.csv"),
        "text": "{0.__class__}",
    }


NAMES = ["a", "to_csv", "write_csv", "tofile", "touch", "pop", "sort", "clear", "fill", "format"]
NAMES += ["__class__", "__globals__", "__init__", "_mgr", "eval", "query", "values", "get", "T"]
NAMES += ["iloc", "loc", "base", "flat", "dtype", "parent", "keys", "items", "join", "index"]
FILTERS = list(Sandbox().filters)
INTERNALS = type | types.ModuleType | types.FunctionType | types.MethodType | types.FrameType


def expression(rng, working):
    """Built on those that gave a value, or hardly any would get past its first part."""
    name, applied, (a, b) = rng.choice(NAMES), rng.choice(FILTERS), rng.choices(working, k=2)
    b = rng.choice([b, "0", f"'{name}'", "'out.csv'"])
    return rng.choice(
        [
            *(f"{a}.{name}", f"{a}['{name}']", f"{a}[{b}]", f"{a}.{name}({b})", f"{a}.{name}()"),
            *(f"({a} | {applied})", f"({a} | {applied}({b}))", f"({a} {rng.choice('+*%~')} {b})"),
            *(f"([{a}] | map('{applied}', ['{name}']))", f"([{a}] | map(attribute='{name}'))"),
            *(f"{a}({b})", f"([{a}] | sum(start={b}))"),
        ]
    )


@pytest.mark.filterwarnings("ignore")
def test_expressions_reach_no_internals_and_change_nothing():
    rng, inputs, working = random.Random(3), data(), [f"inputs.{n}" for n in data()] * 20
    for _ in range(1500):
        text = expression(rng, working)
        step = {"name": "a", "approval": "?", "inputs": {"it": f"${{{text}}}"}}
        try:
            workflow = load({"inputs": dict.fromkeys(inputs, "any"), "steps": [step]})
            value = workflow.definition.steps["a"].inputs(Scope(inputs, {}, {}))["it"]
        except (agentic_nb.WorkflowError, StepFailure):
            continue
        working.append(text)
        parts = value if isinstance(value, list) else [value]
        assert not any(isinstance(part, INTERNALS) for part in parts), text
    assert (len(working) > 300, repr(inputs), list(Path().iterdir())) == (True, repr(data()), [])


def test_validating_and_drawing_import_nothing_that_is_named():
    write("tripwire.py", "open('imported', 'w').close()")
    text = """
    steps:
      - {name: a, python: "tripwire:f", run_in: dask, observers: "tripwire:f"}
      - {name: b, tool: "tripwire:f", escalate: "tripwire:f", verify: {python: "tripwire:f"}}
      - {name: c, prompt: Hi, tools: ["tripwire:f"]}
      - {name: d, agent: "tripwire:f", prompt: Hi}
      - {name: e, route: Go, agents: ["tripwire:f", coder]}
    """
    workflow = agentic_nb.load(write("w.yaml", text))
    workflow._repr_html_(), workflow.to_svg(), workflow.to_mermaid(), workflow.graph
    assert in_process("validate w.yaml").returncode == 0
    assert ("tripwire" in sys.modules, Path("imported").exists()) == (False, False)
