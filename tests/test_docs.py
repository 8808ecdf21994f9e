"""The manual's examples run."""

import collections
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import agentic_nb
from tests.support.commands import in_process
from tests.support.kernels import write_notebook
from tests.support.workflows import QUICKSTART, ROOT, load, write


def examples(language):
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            if " %workflow" not in code and page.stem != "tutorial":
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


def test_the_tutorial(model, monkeypatch):
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    write_notebook("triage.ipynb", *re.findall(r"```(?:python|yaml)\n(.*?)```", text, re.DOTALL))
    model.respond = lambda request: {"label": "bug"}
    assert in_process("run triage.ipynb --approve sign_off -o triage.ipynb").returncode == 0
    monkeypatch.delenv("AGENTIC_MODEL")
    for command in re.findall(r"^agentic-nb (.*)", text, re.MULTILINE):
        assert (done := in_process(command.replace("'", ""))).returncode == 0, done.stderr
    assert (len(model.received), Path("triage.html").exists()) == (10, True)


def test_the_reference_is_current_and_each_setting_is_explained():
    generator = runpy.run_path(str(ROOT / "docs/generate_reference.py"))
    assert generator["reference"]() == (ROOT / "docs/reference.md").read_text("utf-8")
    assert [row[0] for row in generator["settings"]() if not row[-1]] == []


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(
            r"]\((?!http)([\w./]*)#?([\w-]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, (page.name, path, anchor)


def test_the_ci_recipe(model, setenv, monkeypatch):
    recipe = (ROOT / "docs/ci.md").read_text("utf-8").partition("## A recipe")[2].partition("\n## ")
    nightly, pull_request, refresh = re.findall(r"```sh\n(.*?)```", recipe[0], re.DOTALL)
    source = QUICKSTART.read_text().replace('\\"email\\"', '\\"json\\"')
    write("report.ipynb", source)
    setenv(PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}", GITHUB_STEP_SUMMARY="s.md")

    def passes(script):
        return subprocess.run(["bash", "-ec", script], capture_output=True).returncode == 0

    assert passes(nightly)
    with monkeypatch.context() as without_keys:
        without_keys.delenv("AGENTIC_MODEL")
        assert passes(pull_request)
    assert ("3 replayed" in Path("s.md").read_text(), len(model.received)) == (True, 3)
    write("report.ipynb", source.replace("two sentences", "one sentence"))
    assert (passes(refresh), len(model.received)) == (True, 6)
    assert (
        "one sentence"
        in agentic_nb.read_runs("recordings/report.ipynb")[0].steps["review"].result[0]
    )
