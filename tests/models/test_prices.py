import random

import genai_prices
import pytest

from agentic_nb.models.chains import Chains
from agentic_nb.models.messages import Tokens
from agentic_nb.models.prices import price_of
from agentic_nb.models.providers import TIER_CHAINS
from agentic_nb.settings.loading import load_settings
from agentic_nb.settings.schema import ModelOptions
from agentic_nb.spec.text import dollars
from tests.support.model_server import Stopped, server_entry
from tests.support.workflows import batch, run, write

ASK = "steps: [{name: a, prompt: Hello}]"
REGISTERED = sorted({name for chain in TIER_CHAINS.values() for name in chain} - {"local"})


@pytest.mark.parametrize("name", REGISTERED)
@pytest.mark.parametrize("params", [{}, {"service_tier": "priority"}, {"speed": "fast"}])
def test_our_sums_agree_with_genai_prices_for_every_registered_model(name, params):
    [model] = Chains(load_settings())._models(name, 1)
    price, rng = price_of(model, ModelOptions(), params), random.Random(0)
    for size in (10, 1000, 60_000, 100_000):
        plain, written, read, write, long = (rng.randrange(size) for _ in range(5))
        tokens = Tokens(plain + read + write + long, written, read, write, long)
        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=written,
            cache_read_tokens=read,
            cache_write_tokens=write + long,
            cache_write_1h_tokens=long,
        )
        provider = model.endpoint.provider.prices.replace("azure", "openai")
        theirs = genai_prices.calc_price(
            usage, model.id, provider_id=provider, price_context=params
        )
        assert price.cost(tokens) == pytest.approx(float(theirs.total_price))


def test_cost_adds_up_by_call_item_step_and_run_with_cached_tokens(any_model, protocol, setenv):
    name = "anthropic:mine" if protocol == "messages" else "openai:mine"
    setenv(AGENTIC_MODEL=name)
    write(
        "agentic.toml", f'[models."{name}"]\nprice = {{input = 2, output = 10, cache_read = 0.5}}'
    )
    any_model.respond = lambda request: Stopped("complete", "ok", read=1000, cached=600, written=50)
    finished = run(batch(3))
    each = (400 * 2 + 600 * 0.5 + 50 * 10) / 1e6
    step = finished.steps["a"]
    assert [call.usage.cost for call in step.calls] == pytest.approx([each] * 3)
    assert list(finished.to_frame("a")["cost"]) == pytest.approx([each] * 3)
    assert step.usage.cost == finished.usage.cost == pytest.approx(3 * each)
    assert finished.usage.cached_tokens == 1800
    assert "$0.0048" in finished._repr_html_()


def test_anthropics_cache_writes(server, monkeypatch):
    server.configure("messages", monkeypatch)
    usage = {"input_tokens": 100, "cache_creation_input_tokens": 1000, "output_tokens": 10}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 400}
    server.script(Stopped("complete", "ok", extra={"usage": usage}))
    cost = run(f"model: anthropic:claude-sonnet-5-6\n{ASK}").usage.cost
    assert cost == pytest.approx((100 * 2 + 600 * 2.5 + 400 * 4 + 10 * 10) / 1e6)


def test_thinking_that_shows_only_in_the_total_is_paid_for(model):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    model.script(Stopped("complete", "ok", extra={"usage": usage}))
    assert run(ASK).usage.output_tokens == 105


def test_an_unknown_cost_never_shows_as_zero(model):
    unpriced = run(ASK)
    model.script(Stopped("complete", "ok", counts=False), Stopped("complete", "ok", read=0))
    uncounted = [run(f"model: openai:gpt-6-luna\n{ASK}") for _ in range(2)]
    for finished in (unpriced, *uncounted):
        assert finished.usage.cost is None
        assert "cost unknown" in finished._repr_html_()
        assert "$" not in finished.to_svg()


def test_a_partly_known_cost_is_a_floor(model):
    model.script("ok", Stopped("complete", "ok", counts=False))
    assert "at least $0.0000" in run(batch(2, head="model: openai:gpt-6-luna"))._repr_html_()


def test_a_local_server_costs_a_known_zero_even_with_no_usage(server):
    write("agentic.toml", server_entry("lab", server.address, local=True))
    server.script(Stopped("complete", "ok", counts=False))
    finished = run(f"model: lab:gpt-6-luna\n{ASK}")
    assert finished.usage.cost == 0
    assert "$0" in finished.to_svg()


def test_a_deployment_can_be_priced_as_its_model(model):
    write("agentic.toml", '[models."openai:test"]\npriced_as = "gpt-6-luna"')
    assert run(ASK).usage.cost == run(f"model: openai:gpt-6-luna\n{ASK}").usage.cost > 0


@pytest.mark.parametrize(
    ("amount", "text"),
    [(0, "$0"), (5, "$5"), (1234.5, "$1,234.50"), (0.5, "$0.50"), (0.0123456, "$0.0123")],
)
def test_dollars(amount, text):
    assert dollars(amount) == text
