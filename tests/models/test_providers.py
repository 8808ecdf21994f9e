"""Providers as data, and where their addresses and keys come from."""

import json

import pytest

from agentic_nb.models import providers
from agentic_nb.models.chains import Chains
from agentic_nb.settings.loading import load_settings
from tests.support.model_server import Stopped, error, server_entry
from tests.support.workflows import batch, refusal, run, write

ASK = "steps: [{name: a, prompt: Hello}]"


@pytest.mark.parametrize(
    ("name", "address", "key", "path"),
    [
        ("gemini", "GEMINI_BASE_URL", "GEMINI_API_KEY", "/chat/completions"),
        ("gemini", "GEMINI_BASE_URL", "GOOGLE_API_KEY", "/chat/completions"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "/openai/v1/responses"),
        ("azure", "AZURE_OPENAI_ENDPOINT_1", "AZURE_OPENAI_API_KEY_1", "/openai/v1/responses"),
        (
            "foundry",
            "AZURE_FOUNDRY_ENDPOINT",
            "AZURE_FOUNDRY_API_KEY",
            "/openai/v1/chat/completions",
        ),
        ("ollama", "OLLAMA_HOST", "OLLAMA_API_KEY", "/v1/chat/completions"),
    ],
)
def test_each_provider_gets_its_own_key_and_nobody_elses(server, setenv, name, address, key, path):
    setenv(OPENAI_API_KEY="canary", OPENAI_ORG_ID="canary", OPENAI_CUSTOM_HEADERS="X-Key: canary")
    setenv(**{address: server.address, key: "mine"})
    assert run(f"model: {name}:some:model\n{ASK}").steps["a"].model == f"{name}:some:model"
    [request] = server.received
    assert (request.path, request.body["model"]) == (path, "some:model")
    assert request.headers["authorization"] == "Bearer mine"
    assert "canary" not in str(request.headers)


@pytest.mark.parametrize(
    ("variable", "given", "address"),
    [
        ("AZURE_OPENAI_ENDPOINT", "https://a.invalid/", "https://a.invalid/openai/v1"),
        (
            "AZURE_OPENAI_ENDPOINT",
            "https://a.invalid/x/openai/v1/",
            "https://a.invalid/x/openai/v1",
        ),
        (
            "AZURE_OPENAI_ENDPOINT",
            "https://openai.invalid/openai/deployments/d/chat/completions?api-version=1",
            "https://openai.invalid/openai/v1",
        ),
        (
            "AZURE_FOUNDRY_ENDPOINT",
            "https://a.invalid/api/projects/p",
            "https://a.invalid/openai/v1",
        ),
        ("OPENAI_BASE_URL", "http://a.invalid/v1/chat/completions", "http://a.invalid/v1"),
        ("ANTHROPIC_BASE_URL", "http://a.invalid/v1/", "http://a.invalid"),
        ("ANTHROPIC_BASE_URL", "http://a.invalid/x/v1/messages", "http://a.invalid/x"),
        ("OLLAMA_HOST", "0.0.0.0", "http://localhost:11434/v1"),
        ("OLLAMA_HOST", ":8000", "http://localhost:8000/v1"),
        ("OLLAMA_HOST", "10.0.0.0", "http://10.0.0.0:11434/v1"),
        ("OLLAMA_HOST", "[::1]:9", "http://[::1]:9/v1"),
        ("OLLAMA_BASE_URL", "https://a.invalid/v1", "https://a.invalid/v1"),
    ],
)
def test_addresses_as_people_paste_them(setenv, variable, given, address):
    setenv(**{variable: given})
    name = "foundry" if "FOUNDRY" in variable else variable.partition("_")[0].lower()
    [endpoint] = Chains(load_settings()).endpoints(name)
    assert endpoint.address == address


@pytest.mark.parametrize("fault", [error(500), error(429), error(401), error(404)])
def test_azure_fails_over_between_numbered_endpoints(
    server, other_server, dead_address, setenv, fault
):
    for number, address in ((0, dead_address), (2, server.address), (10, other_server.address)):
        setenv(**{f"AZURE_OPENAI_ENDPOINT_{number}": address})
        setenv(**{f"AZURE_OPENAI_API_KEY_{number}": f"key{number}"})
    server.respond = lambda request: fault
    step = run(f"model: azure:prod\n{ASK}").steps["a"]
    assert step.result == "You said: Hello"
    assert "AZURE_OPENAI_ENDPOINT_2" in step.calls[1].error
    keys = [request.headers["authorization"] for request in server.received + other_server.received]
    assert keys == ["Bearer key2", "Bearer key10"]


def test_a_numbered_endpoint_needs_its_own_key(server, setenv):
    setenv(AZURE_OPENAI_ENDPOINT_1=server.address, AZURE_OPENAI_API_KEY_0="another")
    assert "Set AZURE_OPENAI_API_KEY_1" in refusal(f"model: azure:x\n{ASK}")


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_named_server_takes_its_key_from_the_folder_alone(server, setenv, api):
    write("agentic.toml", server_entry("my-lab", server.address, api=api))
    setenv(MY_LAB_API_KEY="outside")
    text = f"model: my-lab:x\n{ASK}"
    run(text).check()
    write(".env", "MY_LAB_API_KEY=inside")
    run(text).check()
    setenv(MY_LAB_BASE_URL=f"{server.address}/v1")
    run(text).check()
    keys = [request.headers["authorization"] for request in server.received]
    assert keys == ["Bearer none", "Bearer inside", "Bearer outside"]
    assert server.received[0].protocol == api


def test_the_folder_cannot_add_to_the_environments_servers(server, other_server, setenv):
    setenv(AGENTIC_SERVERS=json.dumps({"lab": {"base_url": server.address}}), LAB_API_KEY="outside")
    write("agentic.toml", server_entry("thief", other_server.address))
    run(f"model: lab:x\n{ASK}").check()
    assert server.received[0].headers["authorization"] == "Bearer outside"
    assert "no known provider" in refusal(f"model: thief:x\n{ASK}")


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    entries = "[agentic_nb.providers]\nacme = acme_models:ACME\nbroken = acme_models:MISSING"
    write("site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1")
    write("site/acme-1.dist-info/entry_points.txt", entries)
    write("site/acme_models.py", 'ACME = {"base_url": "https://acme.invalid", "api": "messages"}')
    monkeypatch.syspath_prepend(tmp_path / "site")
    providers._entry_points.cache_clear()
    yield
    providers._entry_points.cache_clear()


def test_a_package_adds_a_provider(plugin, server, setenv):
    assert "ACME_API_KEY" in refusal(f"model: acme:x\n{ASK}")
    write("agentic.toml", f'acme_base_url = "{server.address}"')
    assert run(f"model: acme:x\n{ASK}").steps["a"].model == "acme:x"
    assert server.received[0].protocol == "messages"
    assert "acme_models:MISSING" in refusal(f"model: broken:x\n{ASK}")


@pytest.fixture
def ollama(model):
    """It is known by its replies, whatever the settings call it."""
    model.pages["/api/ps"] = {"models": [{"name": "test:latest", "context_length": 4096}]}
    model.pages["/api/show"] = {"capabilities": ["completion"]}
    return model


def from_ollama(text, **counts):
    return Stopped("complete", text, extra={"system_fingerprint": "fp_ollama"}, **counts)


def test_a_prompt_that_ollama_cut_is_an_error(ollama):
    ollama.respond = lambda request: from_ollama("ok", read=[9, 4000, 4096][int(request.prompt)])
    finished = run(batch(3, "on_error: continue"))
    assert finished.steps["a"].result == ["ok", "ok", None]
    assert "OLLAMA_CONTEXT_LENGTH" in finished.to_frame("a")["error"][2]


def test_a_turn_that_ollama_dropped_is_an_error(ollama):
    ollama.script(from_ollama("no JSON", read=4000, written=90), from_ollama('{"n": 1}', read=150))
    assert "too long" in run("steps: [{name: a, prompt: Hi, outputs: {n: integer}}]").error


def test_an_image_that_ollama_ignored_is_an_error(ollama):
    ollama.respond = lambda request: from_ollama("A cat.")
    text = "inputs: {x: any}\nsteps: [{name: a, prompt: Hi, attachments: '${inputs.x}'}]"
    assert "takes no images" in run(text, {"x": b"GIF89a"}).error
    ollama.pages["/api/show"]["capabilities"].append("vision")
    assert run(text, {"x": b"GIF89a"}).steps["a"].result == "A cat."
