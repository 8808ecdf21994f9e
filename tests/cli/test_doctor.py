import json

import pytest

from agentic_nb.cli import main
from agentic_nb.commands import survey
from tests.support.model_server import error, server_entry
from tests.support.workflows import batch, run, write

KEY = "sk-canary-0123456789abcdef"


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        return main(arguments), capsys.readouterr().out

    return call


def findings(cli, *flags):
    code, out = cli("doctor", "--json", *flags)
    listed = (finding for section in json.loads(out).values() for finding in section)
    return code, {finding["subject"]: finding["detail"] for finding in listed}


def test_with_nothing_set_up_it_says_what_to_set(cli):
    code, out = cli("doctor")
    assert code == 0
    assert "OLLAMA_HOST" in out
    assert "AGENTIC_NO_LLM=1" in out


def test_it_shows_tiers_and_key_origins_and_contacts_no_hosted_provider(cli, setenv):
    write(".env", f"ANTHROPIC_API_KEY={KEY}")
    setenv(AGENTIC_MODEL_TIER_5="openai:x, anthropic:y")
    code, found = findings(cli)
    assert code == 0
    assert "ANTHROPIC_API_KEY from .env. Not contacted" in found["anthropic"]
    assert found["tier 3"] == "anthropic:claude-sonnet-5-6 (from the registry)"
    assert "openai:x [needs OPENAI_API_KEY] → anthropic:y" in found["tier 5"]
    assert KEY not in str(found)


def test_it_lists_local_models_and_suggests_tiers(cli, server, other_server, setenv):
    write("agentic.toml", server_entry("lab", server.address, local=True))
    server.pages["/v1/models"] = {"data": [{"id": "plain", "meta": {"n_params": 32e9}}]}
    setenv(OLLAMA_HOST=other_server.address)
    other_server.offer("llama:latest", "nomic-embed-text:latest")
    tag = {"name": "llama:latest", "details": {"parameter_size": "8.0B"}}
    other_server.pages["/api/tags"] = {"models": [tag]}
    _, found = findings(cli)
    assert found["lab:plain"] == "32 billion parameters, suggested for tier 3"
    assert found["ollama:llama:latest"].endswith("tier 2")
    assert found["ollama:nomic-embed-text:latest"] == "not for chat"
    assert found["tier 1"].startswith("lab:plain → ollama:llama:latest")

    models = {entry["name"]: entry for entry in json.loads(cli("list", "models", "--json")[1])}
    assert (models["lab:plain"]["tiers"], models["lab:plain"]["input_price"]) == ([3], 0)
    assert models["openai:gpt-6-luna"]["status"] == "needs OPENAI_API_KEY"
    assert cli("list", "models")[1].splitlines()[0].split()[1:] == ["tier", "3", "free", "ready"]


def test_a_probe_finds_a_bad_key_without_showing_it(cli, server, setenv, monkeypatch):
    monkeypatch.setattr(survey, "_THIS_MACHINE", ())  # So that the server counts as hosted.
    setenv(ANTHROPIC_API_KEY=KEY, ANTHROPIC_BASE_URL=server.address)
    server.pages["/v1/models"] = error(401, f"bad key {KEY}")
    assert (cli("doctor")[0], server.fetched) == (0, [])
    code, found = findings(cli, "--probe")
    assert code == 1
    assert "401: bad key [redacted]. Check ANTHROPIC_API_KEY" in found["anthropic"]
    assert not server.received


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"GEMINI_BASE_URL": "nonsense"}, "GEMINI_BASE_URL, which is not valid"),
        ({"AGENTIC_MODEL": "antropic:x"}, 'Did you mean "anthropic:x"?'),
        ({"AZURE_OPENAI_ENDPOINT_0": "https://a.invalid"}, "Set AZURE_OPENAI_API_KEY_0"),
    ],
)
def test_a_bad_setting_is_a_finding(cli, setenv, variables, words):
    setenv(**variables)
    code, out = cli("doctor")
    assert code == 1
    assert words in out
    assert cli("list", "models")[0] == 0


def test_it_shows_the_breakers_of_this_process(cli, model):
    model.offer("test")
    model.respond = lambda request: error(503, "down for repairs")
    run(batch(1))
    state = findings(cli)[1]["openai:test"]
    assert state.startswith("open for another")
    assert "down for repairs" in state


def test_a_run_as_json_has_models_and_costs(cli, model):
    write("a.yaml", batch(2, head="model: openai:gpt-6-luna"))
    result = json.loads(cli("run", "a.yaml", "--json")[1])
    assert result["steps"]["a"]["model"] == ["openai:gpt-6-luna"] * 2
    assert result["usage"] == result["steps"]["a"]["usage"]
    assert result["usage"]["cost"] == pytest.approx(2 * (4 * 0.1 + 6 * 0.01 + 5 * 0.5) / 1e6)


def test_a_terminal_hears_of_retries(model, capsys):
    model.script(error(500, "overloaded"), error(500), "ok")
    assert main(["run", str(write("a.yaml", batch(1)))]) == 0
    assert capsys.readouterr().err.count("! a  openai:test answered 500") == 1
