"""No secret reaches the store, wherever it turns up."""

import base64
import re
from pathlib import Path

import pandas as pd
import pytest

import agentic_nb
from agentic_nb.guard.redaction import MARK, Redactor
from tests.support.model_server import calls, error
from tests.support.workflows import load, run, write

KEY, PASSWORD = "sk-finch-0123456789abcdef", 'finch "pass" wörd'
LEAKY = """
inputs: {password: {type: string, secret: true}, plain: string, rows: table}
steps:
  - {name: said, prompt: "said ${inputs.password}"}
  - {name: refused, prompt: refused, on_error: continue}
  - {name: looped, prompt: looped, tools: [reveal]}
  - {name: small, python: echo, inputs: {value: {"${inputs.password}": ${inputs.plain}}}}
  - {name: each, for_each: ${inputs.rows}, python: wrap, inputs: {text: ${inputs.password}}}
  - {name: kept, python: wrap, inputs: {text: ${inputs.password}}, cache: true}
  - {name: large, python: repeat, inputs: {text: ${inputs.password}, times: 9000}}
  - {name: huge, python: repeat, inputs: {text: ${inputs.plain}, times: 90000}}
  - {name: e, python: complain, inputs: {text: ${inputs.password}}, retry: 1, on_error: continue}
  - {name: used, tool: json_dump, inputs: {data: ${inputs.password}}}
  - {name: check, assert: false, message: "${inputs.password}", on_error: continue}
  - {name: gate, approval: "${inputs.password}?", inputs: {x: ${inputs.password}}, editable: true}
  - {name: other, approval: Fine?, inputs: {x: ${inputs.plain}}}
outputs: {all: ${inputs}}
"""


def reveal():
    return f"{KEY} {PASSWORD}"


def complain(text):
    raise ValueError(text)


def respond(request):
    key = request.headers["authorization"]
    if request.prompt == "refused":
        return error(400, f"bad {key}")
    if request.prompt == "looped" and not request.results:
        return calls(("reveal", {}), (key, {"x": PASSWORD}))
    return f"{key} {PASSWORD} {request.prompt}"


@pytest.mark.parametrize(
    "wrap",
    [
        str,
        str.encode,
        Path,
        lambda text: {text: 1},
        lambda text: [pd.Series([1], [text]), object()],
    ],
)
def test_no_file_of_the_store_holds_a_secret(model, setenv, wrap):
    setenv(OPENAI_API_KEY=KEY, AGENTIC_STORE_VALUE_MB="1")
    model.respond = respond
    functions = {"wrap": lambda text: [wrap(text)], "repeat": lambda text, times: text * times}
    workflow = load(f"{LEAKY}# {KEY}", reveal=reveal, complain=complain, **functions)
    inputs = {"password": PASSWORD, "plain": KEY, "rows": pd.DataFrame({"key": [KEY]})}
    paused = workflow.run(inputs, check=False)
    paused.approve("gate", f"Use {PASSWORD}")
    workflow.run(inputs, resume=paused.id, approve="other", cache=True)
    assert "[redacted]" in agentic_nb.get_run(paused.id).steps["said"].result
    stored = b"".join(path.read_bytes() for path in Path(".agentic").rglob("*") if path.is_file())
    assert not re.findall(rb".{,80}finch.{,40}", stored)
    assert base64.b64encode(b"finch") not in stored


def test_an_input_that_is_handed_to_a_childs_secret_one_is_secret_too():
    write("workflows/c.yaml", "inputs: {s: {secret: true}}\nsteps: [{name: a, assert: true}]")
    text = "inputs: {t: string}\nsteps: [{name: c, workflow: c, inputs: {s: ${inputs.t}}}]"
    run(text, {"t": "hunter2-hunter2"}).check()
    files = [path for path in Path(".agentic").iterdir() if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in files)


@pytest.mark.parametrize("secret", [PASSWORD, "a\\b\n", "\U0001f511\ud800", 90210, 1.5e-07])
def test_a_secret_is_found_in_data_however_json_writes_it(secret):
    (redact := Redactor()).add(secret)
    for cell in (secret, str(secret), repr(secret).strip("'")):
        assert redact.in_data([{"a": 1, "b": cell}]) == [{"a": 1, "b": MARK}]
    assert redact.in_data({str(secret): None}) == {MARK: None}
