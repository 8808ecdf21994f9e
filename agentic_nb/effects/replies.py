"""One conversation's replies: from a record, from before a resume, from the cache or from a model.

Only a reply that was accepted is kept, and it is kept for the request that first asked for it. So
an invalid reply and its repair are never replayed.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from agentic_nb.effects.door import Door
from agentic_nb.effects.reel import Reel
from agentic_nb.effects.reports import report_reuse
from agentic_nb.engine.call import Call
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.kinds import Kept, Reused
from agentic_nb.events.values import Usage
from agentic_nb.models.chains import AUTO
from agentic_nb.models.messages import Prompt, Reply, Request, ToolCall, ToolResults
from agentic_nb.models.router import Standing
from agentic_nb.store.digests import digest
from agentic_nb.store.values import loss_of

_REMEMBERED = "That was in an earlier evaluation. To ask again, give --fresh or fresh=True."


class Turn(NamedTuple):
    """The request that a reply answers, as a resume knows it and as a replay does."""

    in_store: str
    on_tape: str


class Replies:
    def __init__(
        self, call: Call, chain: Sequence[Standing], wording: str, door: Door, reel: Reel
    ) -> None:
        self._call = call
        self._chain = chain
        self._wording = wording
        self._door = door
        self._journal = reel.tape.journal
        self._reel = reel
        self._key = self._slot = ""
        self._is_repairing = self._is_recorded = False
        self._usage, self._seconds = Usage(), 0.0
        self._packed: Any = None  # The last reply, if it came packed.
        self._for_the_cache: dict[str, Any] = {}

    @property
    def turn(self) -> Turn:
        return Turn(self._key or self._reel.key, self._reel.key)

    async def ask(self, request: Request) -> Reply:
        is_new, self._is_repairing = not self._is_repairing, True
        self._is_recorded, self._packed = False, None
        if is_new:
            self._key = self._slot = ""
            if reply := await self._reel.ask(self._call, request):
                self._usage, self._seconds, self._is_recorded = reply.usage, reply.seconds, True
                return reply
        if replay := self._journal.replay:
            await self._reel.tape.go_live(self._call)
            if replay.has_real_replies and not self._chain:
                raise StepFailure(
                    f"The request is not in {replay.name}, and a placeholder can't stand "
                    "among its real replies. Configure a model for --live-on-miss.",
                    Severity.FATAL,
                )
        if is_new and self._chain and (reply := await self._recalled(request)):
            return reply
        reply = await self._door.call_model(self._call, self._chain, request)
        self._usage += reply.usage
        self._seconds += reply.seconds
        return reply

    def accept(self, reply: Reply) -> None:
        """The cache gets them only with the last, or it would replay a loop that failed."""
        call, journal, usage, seconds = self._call, self._journal, self._usage, self._seconds
        self._is_repairing, self._usage, self._seconds = False, Usage(), 0.0
        self._reel.answer(reply, usage, seconds)
        if self._is_recorded or not self._key:  # Nor do placeholders ever answer for a model.
            return
        packed = self._packed or journal.values.pack_any(_as_data(reply, usage, seconds), True)
        if loss_of(packed) is None:
            call.execution.emit(Kept(call.path, call.index, self._key, packed))
            if self._slot:
                is_sample = call.execution.sample is not None
                self._for_the_cache[self._slot] = {"reply": packed, "is_sample": is_sample}
        if not reply.tool_calls:
            self._fill_the_cache()

    def rejection(self, reply: Reply, why: str) -> StepFailure:
        """Where the cache remembers failures, it gets the reason and not the reply."""
        if self._journal.cache.remembers_failures and self._slot:
            verdict = Reply(why, None, model=reply.model, address=reply.address)
            data = _as_data(verdict, self._usage, self._seconds)
            if loss_of(packed := self._journal.values.pack_any(data, True)) is None:
                self._for_the_cache[self._slot] = {"failure": packed}
                self._fill_the_cache()
        return StepFailure(why)

    def _fill_the_cache(self) -> None:
        for slot, entry in self._for_the_cache.items():
            self._journal.cache.put(slot, entry)

    async def _recalled(self, request: Request) -> Reply | None:
        call, journal, cache = self._call, self._journal, self._journal.cache
        first = await self._door.first_choice(call, self._chain)
        self._key = digest((first.name, call.rounds, *_content(request)))
        self._slot, is_retry = cache.slot(call, self._key + first.model.endpoint.address)
        cache.differences(call, lambda: _recipe(first.name, self._wording, request))
        kept = journal.take(call, self._key)
        if reply := kept and self._reused(request, kept.packed, "resume"):
            self._slot = ""
            return reply
        is_on = cache.policy.reuses_replies if call.step.cache is None else call.step.cache
        entry: Any = None if is_retry or call.step.cache is False else cache.get(self._slot)
        if entry and "failure" in entry:
            counts = is_on and cache.remembers_failures
            if verdict := counts and self._reused(request, entry["failure"], "cache"):
                raise StepFailure(f"{verdict.text} {_REMEMBERED}", Severity.FINAL)
            entry = None
        # Even with the cache off, a sample's replies serve the next full run.
        is_usable = entry and (is_on or entry["is_sample"])
        if reply := is_usable and self._reused(request, entry["reply"], "cache"):
            if not entry["is_sample"] and call.execution.sample is None:
                self._slot = ""
            return reply
        if journal.past.had_other_work(call.item_path) if journal.past else is_on and not is_retry:
            cache.explain_miss(call)
        return None

    def _reused(
        self, request: Request, packed: Any, source: Literal["cache", "resume"]
    ) -> Reply | None:
        (text, model, address, calls, native, usage, seconds), _ = self._journal.values.unpack(
            packed
        )
        if not any(s.route.name == model or s.route.model.id == AUTO for s in self._chain):
            return None  # It came from a fallback that the step no longer has.
        tool_calls = tuple(ToolCall(*each) for each in calls)
        reply = Reply(text, None, "complete", tuple(native), tool_calls, model, address)
        self._usage, self._seconds, self._packed = Usage(*usage), seconds, packed
        call = self._call
        event = Reused(call.path, call.index, source, self._usage, seconds, model)
        report_reuse(call, request, reply, event)
        return reply


def _as_data(reply: Reply, usage: Usage, seconds: float) -> list[Any]:
    calls = [list(each) for each in reply.tool_calls]
    native = list(reply.native) if calls else []  # Only then is it sent back.
    return [reply.text, reply.model, reply.address, calls, native, usage.counts, seconds]


def _content(request: Request) -> tuple[Any, ...]:
    turns = [_turn(turn) for turn in request.turns]
    return request.system, turns, request.schema, request.params, list(map(tuple, request.tools))


def _turn(turn: Prompt | Reply | ToolResults) -> tuple[Any, ...]:
    if isinstance(turn, Prompt):
        return turn.text, [attachment.base64 for attachment in turn.attachments]
    parts = turn.tool_calls if isinstance(turn, Reply) else turn.results
    return turn.text, list(map(tuple, parts))


def _recipe(model: str, wording: str, request: Request) -> dict[str, str]:
    parts = {
        "its model": model,
        "its prompt": wording,
        "its params": request.params,
        "its outputs": request.schema,
        "its tools": list(map(tuple, request.tools)),
    }
    return {name: digest(part) for name, part in parts.items()}
