"""Holds a call's worst case against the run's budget, and settles it afterwards."""

from dataclasses import dataclass, replace

from agentic_nb.effects.worst_case import claim_for, most_input_tokens
from agentic_nb.engine.budget import Amount, Budget, Claim
from agentic_nb.errors import Invalid, Severity, StepFailure
from agentic_nb.events.values import Usage
from agentic_nb.models.messages import DEFAULT_MAX_TOKENS, Request
from agentic_nb.models.prices import Price
from agentic_nb.models.route import Route


@dataclass(frozen=True, slots=True)
class Hold:
    request: Request  # With the limit on its reply that the hold covers.
    is_shortened: bool
    _budget: Budget
    _claim: Claim
    _route: Route
    _visible_tokens: int

    def settle(self, usage: Usage, is_counted: bool) -> None:
        if usage.input_tokens > self._visible_tokens:
            # A gateway has added a prompt of its own, which may be nearly all of this.
            self._route.unseen_tokens = max(self._route.unseen_tokens, usage.input_tokens)
        self._budget.settle(self._claim, spent(usage) if is_counted else None)

    @property
    def worst(self) -> Amount:
        return self._claim.worst


def spent(usage: Usage) -> Amount:
    return Amount(usage.known_cost, usage.tokens, usage.calls)


async def hold_for(budget: Budget, route: Route, price: Price | None, request: Request) -> Hold:
    if price is None and budget.caps_dollars:
        raise StepFailure(f"The step {unpriced(route)}", Severity.FATAL)
    visible = most_input_tokens(request)
    wanted = claim_for(request, visible + route.unseen_tokens, price)
    claim = await budget.hold(wanted)
    is_length_capped = budget.caps_tokens or (budget.caps_dollars and claim.per_token.usd)
    if is_length_capped and request.max_tokens is None:
        request = limited_to(request, claim.reply_tokens)
    return Hold(request, claim.reply_tokens < wanted.reply_tokens, budget, claim, route, visible)


def limited_to(request: Request, tokens: int = DEFAULT_MAX_TOKENS) -> Request:
    return replace(request, params={**request.params, "max_tokens": tokens})


def unpriced(route: Route) -> Invalid:
    alias = f" (priced as {route.options.priced_as})" if route.options.priced_as else ""
    return Invalid(
        f"may use {route.name}{alias}, whose price is unknown, so a budget in dollars can't hold.",
        f'In agentic.toml, give [models."{route.name}"] a `price`, or declare its server local. '
        "Or cap `tokens` or `calls` instead.",
    )
