"""Which chain a tier gets."""

import pytest

import agentic_nb
from agentic_nb.models.chains import Chains
from agentic_nb.models.discovery import Offer, _billions
from agentic_nb.settings.loading import load_settings
from tests.support.model_server import error, server_entry
from tests.support.workflows import batch, refusal, run, write

ASK = "steps: [{name: a, prompt: Hello}]"
PACKS = """
model = "ollama:default"
[packs.offline]
tier_1 = "ollama:small"
tier_4 = ["ollama:large", "ollama:small"]
"""


def chain(tier=None, named=None):
    return [model.name for model in Chains(load_settings()).choose(named, tier)]


def test_the_registry_has_the_providers_with_keys_first_and_a_local_model_last(setenv):
    setenv(OLLAMA_HOST="ollama.invalid", OPENAI_API_KEY="k", ANTHROPIC_API_KEY="k")
    assert chain(3) == ["anthropic:claude-sonnet-5-6", "openai:gpt-6.2-sol", "ollama:auto"]
    assert chain() == chain(2) == chain(named="tier2")
    assert chain(named=agentic_nb.default_model()) == chain()


def test_ollama_is_in_no_chain_until_it_is_chosen(setenv):
    setenv(GEMINI_API_KEY="k")
    assert chain(1) == ["gemini:gemini-3.5-flash-lite"]


def test_settings_override_a_chain_singly_or_by_pack(setenv):
    setenv(OPENAI_API_KEY="k")
    write("agentic.toml", PACKS)
    assert chain(1) == chain() == ["ollama:default"]
    setenv(AGENTIC_MODEL_PACK="offline")
    assert chain(1) == chain(2) == chain() == ["ollama:small"]
    assert chain(3) == chain(5) == ["ollama:large", "ollama:small"]
    setenv(AGENTIC_MODEL_TIER_5="openai:a, ollama:b")
    assert chain(5) == ["openai:a", "ollama:b"]
    assert chain(5, "ollama:pinned, tier1") == ["ollama:pinned", "ollama:small"]


def test_each_provider_is_a_pack(setenv):
    setenv(OPENAI_API_KEY="k", ANTHROPIC_API_KEY="k", OLLAMA_HOST="ollama.invalid")
    setenv(AGENTIC_MODEL_PACK="openai")
    assert chain(5) == ["openai:gpt-6.3-astra"]
    setenv(AGENTIC_MODEL_PACK="local")
    assert chain(5) == ["ollama:auto"]
    setenv(AGENTIC_MODEL_PACK="locl")
    assert 'Did you mean "local"?' in refusal(ASK)


def test_a_tier_falls_from_the_cloud_to_the_local_model_that_fits_it(server, other_server, setenv):
    setenv(OPENAI_API_KEY="k", OPENAI_BASE_URL=f"{server.address}/v1")
    write("agentic.toml", server_entry("lab", other_server.address, local=True))
    server.respond = lambda request: error(429, code="insufficient_quota")
    other_server.offer("nomic-embed-text", "big-70B-q4", "qwen3:8b", "tiny-0.6b", "small:3b")
    steps = [f"{{name: t{tier}, agent: tier{tier}_x, prompt: Hi}}" for tier in (1, 3, 5)]
    finished = run(f"steps: [{', '.join(steps)}]")
    answered = [step.model for step in finished.steps.values()]
    assert answered == ["lab:small:3b", "lab:qwen3:8b", "lab:big-70B-q4"]
    assert finished.usage.cost == 0


def test_a_server_is_asked_for_its_models_once(server):
    write("agentic.toml", server_entry("lab", server.address, local=True))
    server.offer("only")
    assert run(batch(40)).steps["a"].model == ["lab:only"] * 40
    assert server.fetched == ["/v1/models"]
    server.offer()
    assert "has no chat model" in run(ASK).error


def test_a_local_server_that_is_down(dead_address):
    write("agentic.toml", server_entry("lab", dead_address, local=True))
    assert "lab:auto could not be reached" in run(batch(100, "on_error: continue")).error


@pytest.mark.parametrize(
    ("name", "tier"),
    [
        ("SmolLM2-135M-Instruct", 1),
        ("gemma3n:e4b", 1),
        ("Llama-3.1-8B-Q4_K_M", 2),
        ("qwen3-30b-a3b", 3),
        ("mixtral:8x22b", 4),
        ("mystery", 1),
        ("bge-m3", None),
    ],
)
def test_a_tier_is_suggested_by_size(name, tier):
    assert Offer(name, _billions(name)).tier == tier


@pytest.mark.parametrize(
    ("named", "words"),
    [
        ("tier0", "Tier 0 has none"),
        ("[ollama:x, placeholder]", "must not pass for an answer"),
        ("local", "OLLAMA_HOST"),
        ("azure:x", "AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_API_KEY"),
        ("[gemini:x, openai:y]", "GEMINI_API_KEY"),
    ],
)
def test_a_chain_that_cannot_work_stops_the_run_before_it_starts(named, words):
    assert words in refusal(f"model: {named}\n{ASK}")


def test_a_chain_can_come_from_an_input(model):
    model.respond = lambda request: error(404) if request.body["model"] == "a" else "ok"
    text = f"inputs: {{models: array}}\nmodel: ${{inputs.models}}\n{ASK}"
    assert run(text, {"models": ["openai:a", "openai:b"]}).steps["a"].model == "openai:b"
