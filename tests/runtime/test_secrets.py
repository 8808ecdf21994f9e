import pytest

import agentic_nb
from tests.support.model_server import error
from tests.support.workflows import refusal, run, write

ASK = "steps: [{name: a, prompt: Hello}]"
KEY = "sk-canary-0123456789abcdef"


@pytest.fixture(autouse=True)
def no_own_provider():
    yield
    agentic_nb.use_secrets(None)


def key_sent(server):
    run(ASK).check()
    return server.received[-1].headers["authorization"].removeprefix("Bearer ")


def test_each_source_gives_way_to_the_one_before(model, setenv, monkeypatch, tmp_path):
    write("site/vault.py", "def find(name): return {'OPENAI_API_KEY': 'vault'}[name]")
    monkeypatch.syspath_prepend(tmp_path / "site")
    setenv(AGENTIC_SECRETS_PROVIDER="vault:find", AGENTIC_SECRETS_DIR="mounted")
    assert key_sent(model) == "vault"
    agentic_nb.use_secrets({"OPENAI_API_KEY": "function"}.get)
    assert key_sent(model) == "function"
    write("mounted/openai-api-key", "\ufeffmounted\r\n")
    assert key_sent(model) == "mounted"
    write(".env", "OPENAI_API_KEY=dotenv")
    assert key_sent(model) == "dotenv"
    setenv(OPENAI_API_KEY=" environment\n")
    assert key_sent(model) == "environment"


def test_the_folder_can_neither_choose_a_source_nor_draw_on_one(server, setenv):
    agentic_nb.use_secrets(lambda name: KEY)
    lines = ["AGENTIC_MODEL=openai:x", "AGENTIC_SECRETS_PROVIDER=no_such_module:run"]
    write(".env", "\n".join([*lines, f"OPENAI_BASE_URL={server.address}/v1"]))
    assert key_sent(server) == "none"
    agentic_nb.use_secrets(None)
    setenv(OPENAI_BASE_URL=f"{server.address}/v1")
    assert key_sent(server) == "none"


def test_a_provider_is_asked_only_for_the_keys_that_a_run_needs(model):
    asked = []
    agentic_nb.use_secrets(asked.append)
    run("steps: [{name: a, python: echo}]")
    assert not asked
    run("steps: [{name: a, prompt: One}, {name: b, prompt: Two}]")
    assert asked == ["OPENAI_API_KEY"]


def test_a_key_from_a_provider_is_hidden_wherever_a_server_echoes_it(model):
    agentic_nb.use_secrets(lambda name: KEY)
    model.script(error(500, "x" * 980 + KEY), error(401, f"bad {KEY}"), f"Use {KEY}")
    finished = run(f"model: [openai:a, openai:b]\n{ASK}")
    shown = f"{finished.steps['a'].calls} {finished.steps['a'].result} {finished._repr_html_()}"
    assert "sk-c" not in shown
    assert shown.count("[redacted]") >= 3


def test_a_provider_that_fails_is_named(model):
    agentic_nb.use_secrets(lambda name: 1 / 0)
    assert "use_secrets failed: ZeroDivisionError" in refusal(ASK)


@pytest.mark.parametrize("key", [f"“{KEY}”", f"{KEY}\nX-Other: header"])
def test_a_key_that_was_pasted_badly(model, setenv, key):
    setenv(OPENAI_API_KEY=key)
    message = refusal(ASK)
    assert "Paste the key" in message
    assert KEY not in message
