"""Workflows, catalogues and settings."""

import pytest

from tests.support.workflows import write

VALID = "steps: [{name: a, assert: true}]\n"


def test_a_workflow_is_listed_described_and_drawn(api):
    assert {"gated", "code_review"} <= {each["name"] for each in api.read("workflows")}
    gated = api.read("workflows/gated")
    assert gated["text"] == (api.folder / "workflows/gated.yaml").read_text()
    assert (gated["inputs"]["text"]["default"], gated["outputs"][0]) == ("draft", "text")
    graph = api.read("workflows/gated/graph")
    assert [(n["name"], n["depends_on"]) for n in graph["steps"]] == [
        ("sign", []),
        ("after", ["sign"]),
    ]
    assert graph["svg"].startswith("<svg")
    assert '"gated"' in api.ask("GET", "workflows/gatde", status=404)["message"]


def test_validating_names_the_line_and_imports_nothing(api):
    write(api.folder / "loud.py", "open('imported', 'w').close()")
    text = "steps:\n  - {name: a, python: 'loud:f'}\n"
    assert api.ask("POST", "validate", {"text": text}) == {"valid": True, "problems": []}
    [problem] = api.ask("POST", "validate", {"text": text + "  - {name: b}"})["problems"]
    assert (problem["line"], (api.folder / "imported").exists()) == (3, False)


def test_saving_and_deleting_are_off_until_allowed(api, serve):
    api.ask("PUT", "workflows/new", {"text": VALID}, 403)
    api.ask("DELETE", "workflows/double", status=403)
    editable = serve("--allow-edits")
    editable.ask("PUT", "workflows/new", {"text": VALID})
    editable.ask("PUT", "workflows/new", {"text": "steps: 1"}, 400)
    editable.ask("PUT", "workflows/..%2Fout", {"text": VALID}, 400)
    assert editable.run("new")["status"] == "succeeded"
    editable.ask("DELETE", "workflows/new")
    editable.ask("DELETE", "workflows/code_review", status=404)
    assert not (editable.folder / "workflows/new.yaml").exists()


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("agents", "support_pipeline"),
        ("personas", "reviewer"),
        ("tools", "file_read"),
        ("observers", "print"),
        ("models", "openai:test"),
        ("engines", "native"),
        ("datasets", "numbers.csv"),
    ],
)
def test_the_catalogues(api, path, name):
    assert name in [each["name"] for each in api.read(path)]


def test_a_dataset_shows_how_it_would_map(api):
    found = api.read("datasets/numbers.csv", rows=1, workflow="double")
    assert (found["rows"], found["columns"], len(found["sample"])) == (3, ["N", "answer"], 1)
    assert found["mapping"] == {
        "inputs": {"n": "N"},
        "expected": {"answer": "answer"},
        "problem": None,
    }
    assert "text" in api.read("datasets/numbers.csv", workflow="ask")["mapping"]["problem"]


def test_the_settings_hold_no_secret_and_the_pack_is_switched(serve, server):
    write(
        "agentic.toml",
        '[packs.cheap]\ntier_2 = "openai:small"\n[packs.best]\ntier_2 = "openai:large"',
    )
    variables = {"OPENAI_BASE_URL": f"{server.address}/v1", "OPENAI_API_KEY": "sk-0123456789abcdef"}
    api = serve(AGENTIC_MODEL_PACK="cheap", **variables)
    assert "0123456789" not in api.get("settings").text
    api.ask("PUT", "settings/model-pack", {"name": "worst"}, 404)
    for name in ("best", None):
        api.ask("PUT", "settings/model-pack", {"name": name})
        api.run("ask", text="Hi")
    assert [request.body["model"] for request in server.received] == ["large", "small"]
