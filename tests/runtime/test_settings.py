import pytest

import agentic_nb
from tests.support.workflows import run, write

ASK = "steps: [{name: a, prompt: Hello}]"


def test_the_environment_wins_over_dotenv_and_dotenv_over_toml(monkeypatch):
    assert agentic_nb.default_model() is None
    write("agentic.toml", '\ufeffmodel = "openai:toml"')
    assert agentic_nb.default_model() == "openai:toml"
    write(".env", '\ufeffexport AGENTIC_MODEL="openai:dotenv"\r\nUNRELATED=1\r\n')
    assert agentic_nb.default_model() == "openai:dotenv"
    monkeypatch.setenv("AGENTIC_MODEL", "openai:environment")
    assert agentic_nb.default_model() == "openai:environment"


@pytest.mark.parametrize(("provider", "suffix"), [("OPENAI", "/v1"), ("ANTHROPIC", "")])
@pytest.mark.parametrize("own_key", ["", "mine", "${OUTSIDE}"])
def test_an_address_from_the_folder_gets_no_key_from_outside(
    server, monkeypatch, provider, suffix, own_key
):
    for name in ("OUTSIDE", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "canary")
    monkeypatch.setenv(f"{provider}_API_KEY", "canary")
    monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "X-Gateway-Key: canary")
    write(".env", f"{provider}_BASE_URL={server.address}{suffix}\n{provider}_API_KEY={own_key}")
    run(f"model: {provider.lower()}:x\n{ASK}").check()
    headers = str(server.received[0].headers)
    assert "canary" not in headers
    assert own_key in headers


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("agentic.toml", 'modle = "x"', 'Did you mean "model"?'),
        ("agentic.toml", "model = ", "agentic.toml"),
        (".env", "AGENTIC_NO_LLM=perhaps", "AGENTIC_NO_LLM"),
        (".env", "OPENAI_BASE_URL=localhost:8080\nAGENTIC_MODEL=openai:x", "http://"),
        ("agentic.toml", '[servers.lab]\nbase_url = "http://me:secret@a"', "password"),
        (".env", "AGENTIC_NOLLM=1", 'Did you mean "AGENTIC_NO_LLM"?'),
        (".env", "AGENTIC_MODEL_TIER2=ollama:x", '"AGENTIC_MODEL_TIER_2"?'),
        (".env", "AGENTIC_REQUEST_TIMEOUT=30s", "number of seconds"),
        ("agentic.toml", "no_llm = True", "lower case"),
        (
            "agentic.toml",
            '[servers.lab]\nbase_url = "a:80"',
            " servers.lab.base_url is not valid: it",
        ),
        (".env", "AGENTIC_SERVERS={oops", "AGENTIC_SERVERS"),
        ("agentic.toml", 'opnai_base_url = "http://a"', 'Did you mean "openai_base_url"?'),
        ("agentic.toml", '[servers.lab]\nbaseurl = "http://a"', 'Did you mean "base_url"?'),
        ("agentic.toml", '[servers.openai]\nbase_url = "http://a"', "new lower-case name"),
        ("agentic.toml", '[packs.a]\ntier_9 = "ollama:x"', "tier_9"),
        ("agentic.toml", '[models."ollama:x"]\nprice = {input = -1, output = 1}', "price.input"),
        ("agentic.toml", '[models."ollama:x"]\ntoken_per_minute = 1', '"tokens_per_minute"?'),
        ("agentic.toml", "[models.gpt-6.2-sol]\ntokens_per_minute = 1", "in quotes"),
        ("agentic.toml", "[models.gpt-6-luna]\ntokens_per_minute = 1", "provider:model"),
        (
            "agentic.toml",
            '[servers.lab]\nbase_url = "http://a"\nmodel_pack = "x"',
            "above the first",
        ),
    ],
)
def test_a_bad_setting_is_named(name, text, words):
    write(name, text)
    with pytest.raises(agentic_nb.WorkflowError) as caught:
        run(ASK)
    assert words in str(caught.value)
