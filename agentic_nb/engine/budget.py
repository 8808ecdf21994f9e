"""A hard cap. Each call holds its worst case while it runs, so spend can never pass the cap."""

import asyncio
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from agentic_nb.errors import Severity, StepFailure
from agentic_nb.spec.definition import Cap
from agentic_nb.spec.text import quantity

RAISE_IT = "Raise `budget`"


class Amount(NamedTuple):
    usd: float = 0
    tokens: int = 0
    calls: int = 0

    def plus(self, other: "Amount", times: int = 1) -> "Amount":
        return Amount(
            self.usd + other.usd * times,
            self.tokens + other.tokens * times,
            self.calls + other.calls * times,
        )


@dataclass(frozen=True, slots=True)
class Claim:
    """What a call may use: a fixed part, and a part for each token that its reply may have."""

    fixed: Amount
    per_token: Amount
    reply_tokens: int
    fewest_tokens: int  # The last of a budget may shorten the reply's limit to this.

    @property
    def worst(self) -> Amount:
        return self.fixed.plus(self.per_token, self.reply_tokens)


class Budget:
    """One workflow's. A child workflow's lies within its parent's."""

    def __init__(self, cap: Cap, outer: "Budget | None", spent: Amount) -> None:
        self.caps_dollars: bool = cap.usd is not None or bool(outer and outer.caps_dollars)
        self.caps_tokens: bool = cap.tokens is not None or bool(outer and outer.caps_tokens)
        self._cap = cap
        self._outer = outer
        self._spent, self._held = spent, Amount()
        self._uncounted_calls = 0
        self._refusal: str | None = None
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    @property
    def refusal(self) -> str | None:
        """Why nothing more may start."""
        return self._refusal or (self._outer.refusal if self._outer else None)

    async def hold(self, claim: Claim) -> Claim:
        """Waits while only other calls' holds are in the way. What it gives must be settled."""
        if self._costs_nothing(claim):
            self._held = self._held.plus(claim.worst)
        else:
            async with self._queue:
                claim = await self._take(claim)
        if self._outer is None:
            return claim
        try:
            granted = await self._outer.hold(claim)
        except BaseException:
            self._release(claim.worst)
            raise
        self._held = self._held.plus(claim.worst, -1).plus(granted.worst)
        return granted

    def settle(self, claim: Claim, used: Amount | None) -> None:
        """`used` is None if nobody knows, and then the call counts at its worst."""
        self._spent = self._spent.plus(claim.worst if used is None else used)
        self._uncounted_calls += used is None
        self._release(claim.worst)
        if self._outer:
            self._outer.settle(claim, used)

    def _costs_nothing(self, claim: Claim) -> bool:
        only_dollars = self._cap.tokens is None and self._cap.calls is None
        return only_dollars and not claim.worst.usd and not self._refusal

    async def _take(self, claim: Claim) -> Claim:
        while self._held.calls and self._room(claim)[0] < claim.reply_tokens:
            self._settled.clear()
            await self._settled.wait()
        room, unit = self._room(claim)
        if room < claim.fewest_tokens:
            self._refusal = self._refusal or self._explain(unit, claim)
        if self._refusal:
            raise StepFailure(self._refusal, Severity.FATAL)
        if room < claim.reply_tokens:
            claim = replace(claim, reply_tokens=int(room))
        self._held = self._held.plus(claim.worst)
        return claim

    def _release(self, held: Amount) -> None:
        left = self._held.plus(held, -1)
        self._held = left if left.calls else Amount()  # Floats would leave a remainder.
        self._settled.set()

    def _room(self, claim: Claim) -> tuple[float, str]:
        """How long a reply the cap still allows, and in which unit it is tightest."""
        taken = self._spent.plus(self._held).plus(claim.fixed)
        rooms = [
            ((cap - used) / rate if rate else math.inf if used <= cap else -1, unit)
            for unit, cap, used, rate in zip(
                Amount._fields, self._cap, taken, claim.per_token, strict=True
            )
            if cap is not None
        ]
        return min(rooms)

    def _explain(self, unit: str, claim: Claim) -> str:
        least = claim.fixed.plus(claim.per_token, claim.fewest_tokens)
        cap, spent, needed = (
            quantity(getattr(amount, unit), unit) for amount in (self._cap, self._spent, least)
        )
        if unit == "calls":
            return f"The budget of {cap} is used up. {RAISE_IT} to go on."
        if count := self._uncounted_calls:
            spent += f" (counting {quantity(count, 'calls')} with no reported usage at the worst)"
        return (
            f"The budget of {cap} can't cover another call: that could take {needed}, and it has "
            f"spent {spent}. {RAISE_IT}, or set a lower `params: {{max_tokens: …}}`."
        )
