"""The run's memory of its work. Work is reused where its code and its inputs are the same."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from typing import Any

from xxhash import xxh3_128_hexdigest

from agentic_nb.effects.cache import Cache
from agentic_nb.effects.named_files import named_files
from agentic_nb.effects.replay import Replay
from agentic_nb.effects.upstream import Upstream
from agentic_nb.engine.budget import Amount
from agentic_nb.engine.call import Call, Work
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.kinds import Kept, Reused
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.store.base import Store, StoreError
from agentic_nb.store.digests import Opaque, digest_each, plain_bytes
from agentic_nb.store.packing import TooLarge
from agentic_nb.store.past import Past
from agentic_nb.store.recorder import Recorder
from agentic_nb.store.timeline import Timeline
from agentic_nb.store.values import Values, is_large, loss_of, outputs_to_pack, withheld
from agentic_nb.threads import start_in_thread

ALWAYS_RUNS = "context_set"  # What it does ends with the process.


class Journal:
    def __init__(
        self,
        store: Store,
        values: Values,
        recorder: Recorder,
        cache: Cache,
        past: Past | None,
        replay: Replay | None,
    ) -> None:
        self.store = store
        self.values = values
        self.recorder = recorder
        self.cache = cache
        self.past = past
        self.replay = replay
        self.functions: dict[str, Callable[..., Any]] = {}  # Of the run's steps and tools, by name.
        self.code_keys: dict[str, str] = {}
        self.changed_functions: set[str] = set()
        self._upstream = Upstream(past.timeline if past else Timeline())

    async def once(self, call: Call, function: str, inputs: dict[str, Any], work: Work) -> Outcome:
        code = f"{self.code_keys.get(function, function)}{call.rounds}".encode()
        content = plain_bytes(inputs) or await _comparable(inputs, call.batch)
        key = xxh3_128_hexdigest(code + content) if content else ""
        if self.past and (reused := await self._from_before(call, function, inputs, key)):
            return reused
        if call.step.cache and function != ALWAYS_RUNS:
            checked_work = partial(_checked_work, work, call, inputs, key, content)
            found = self.functions.get(function, function)
            outcome = await self.cache.result(call, found, inputs, checked_work)
        elif (outcome := await work(call, inputs, key)).result is None:
            await _checked(call, outcome, inputs, content)
        if outcome.status is SUCCEEDED:
            outcome.key = key
        return outcome

    def pack(self, outcome: Outcome) -> Awaitable[None] | None:
        if outcome.outputs is None or outcome.packed:
            return self._pack_salvage(outcome) if outcome.salvage and not outcome.packed else None
        outputs = outputs_to_pack(outcome) if outcome.outputs else None
        try:
            pack = self.values.pack_small
            outcome.packed = pack(outcome.result), outputs and pack(outputs)
        except TooLarge:
            return self._pack_large(outcome, outputs)
        return None

    def spent(self, prefix: str) -> Amount:
        return Amount(*self.past.spent[prefix]) if self.past else Amount()

    def take(self, call: Call, key: str) -> Kept | None:
        if not self.past or not (kept := self.past.take(call.item_path, key)):
            return None
        self.past.side_effects.reused(call.item_path, key)
        return None if loss_of(kept.packed) else kept

    async def keep(self, call: Call, key: str, value: Any, **about: Any) -> None:
        with self.stopping_on_failure():
            packed = await self.values.pack(value)
            call.execution.emit(Kept(call.path, call.index, key, packed, **about))

    async def unpack(self, kept: Kept) -> tuple[Any, str | None]:
        with self.stopping_on_failure():
            if is_large(kept.packed):
                return await start_in_thread(lambda: self.values.unpack(kept.packed)).result()
            return self.values.unpack(kept.packed)

    def commit(self) -> None:
        """Before money is spent or the world is changed."""
        self.recorder.commit()
        if self.recorder.failure:
            raise StepFailure(str(self.recorder.failure), Severity.FATAL)

    @contextlib.contextmanager
    def stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            self.recorder.fail(error)
            raise asyncio.CancelledError from None

    async def _from_before(
        self, call: Call, function: str, inputs: Mapping[str, Any], key: str
    ) -> Outcome | None:
        assert self.past is not None
        if function == ALWAYS_RUNS:
            return None
        if not key:
            self.cache.explain(call, "its inputs can't be compared")
        elif kept := self.past.take(call.item_path, key):
            named = named_files(self.functions.get(function), inputs, self.cache.policy.base_folder)
            if reason := self._upstream.outdates(call, key, named):
                self.cache.explain(call, reason)
            elif outcome := await self._as_outcome(call, kept):
                self.past.side_effects.reused(call.item_path, key)
                return outcome
        elif self.past.had_other_work(call.item_path):
            what = "function" if function in self.changed_functions else "inputs"
            self.cache.explain(call, f"its {what} changed")
        return None

    async def _as_outcome(self, call: Call, kept: Kept) -> Outcome | None:
        result, loss = await self.unpack(kept)
        if loss:
            self.cache.explain(call, f"its result was not stored: {loss}")
            return None
        outputs = outputs_of(call.step.outputs, result)
        call.execution.emit(Reused(call.path, call.index, "resume"))
        return Outcome(SUCCEEDED, result, outputs, decision=kept.decision, key=kept.key)

    async def _pack_salvage(self, outcome: Outcome) -> None:
        with self.stopping_on_failure():
            outcome.packed_salvage = await self.values.pack(dict(outcome.salvage or {}))

    async def _pack_large(self, outcome: Outcome, outputs: Any) -> None:
        def pack() -> tuple[Any, Any]:
            return self.values.pack_any(outcome.result), outputs and self.values.pack_any(outputs)

        try:
            outcome.packed = await start_in_thread(pack).result()
        except StoreError as error:  # The outcome still reaches the run.
            self.recorder.fail(error)


async def _comparable(inputs: Mapping[str, Any], batch: dict[Any, Any] | None) -> bytes:
    try:
        return repr(await digest_each(inputs, False, batch)).encode()
    except Opaque:
        return b""


async def _checked_work(
    work: Work, call: Call, inputs: dict[str, Any], key: str, before: bytes
) -> Outcome:
    return await _checked(call, await work(call, inputs, key), inputs, before)


async def _checked(call: Call, outcome: Outcome, inputs: dict[str, Any], before: bytes) -> Outcome:
    """Where a function's whole effect is on its arguments, its None can't stand in for it."""
    gave_nothing = outcome.status is SUCCEEDED and outcome.result is None
    if gave_nothing and before != (plain_bytes(inputs) or await _comparable(inputs, call.batch)):
        outcome.packed = withheld("it changes its inputs in place", None), None
    return outcome
