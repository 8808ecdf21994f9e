"""The manual's examples run."""

import collections
import re

import pandas as pd
import pytest

import agentic_nb
from tests.support.workflows import ROOT, load, write


def examples(language):
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            if " %workflow" not in code:
                yield pytest.param(code, id=page.stem)


@pytest.mark.parametrize("code", list(examples("yaml")))
def test_workflows(code, monkeypatch):
    monkeypatch.setenv("AGENTIC_NO_LLM", "1")
    monkeypatch.setenv("AGENTIC_APPROVE", "sign_off")
    text = re.sub("^%%workflow.*", "", code)
    workflow = load(text, count_labels=lambda labels: collections.Counter(labels))
    inputs = {"tickets": pd.DataFrame({"text": ["It crashed."]}), "topic": "tea"}
    given = {name: value for name, value in inputs.items() if name in workflow.definition.inputs}
    assert workflow.run(given).status == "succeeded"


@pytest.mark.parametrize("code", list(examples("python")))
def test_python(code):
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("code", list(examples("toml")))
def test_settings(code):
    write("agentic.toml", code)
    has_a_model = "local = true" in code or "model_pack" in code
    assert bool(agentic_nb.default_model()) == has_a_model
