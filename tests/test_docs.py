"""The manual's examples run."""

import collections
import re

import pandas as pd
import pytest

from tests.support.workflows import ROOT, load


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
