"""Notes each request and its answer for the run's record, and in a replay answers from one.

A request is known by its text without secrets, and by nothing about this machine: no address, key
or bytecode.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from agentic_nb.effects.asking import Asker, Halted
from agentic_nb.effects.journal import Journal
from agentic_nb.effects.replay import MODEL, Parts, Replay
from agentic_nb.effects.stand_ins import StandIns
from agentic_nb.engine.call import Call
from agentic_nb.errors import Severity
from agentic_nb.events.kinds import Answered, Asked, Reused, without_items
from agentic_nb.events.status import CANCELLED, FAILED
from agentic_nb.events.values import Decision, Outcome
from agentic_nb.guard.redaction import Redactor
from agentic_nb.spec.text import without_middle
from agentic_nb.store.values import is_large
from agentic_nb.threads import start_in_thread

T = TypeVar("T")
Kind = Literal["model", "tool", "gate"]

KEPT_CHARACTERS = 20_000
REDACTED = "a secret is redacted from it"
# These run in a replay too. They touch only the run's own memory, which a live call may change.
SHARED_CONTEXT = ("context_get", "context_set")

_REMEDY = "To let just such calls go live, pass --live-on-miss."


class Question(NamedTuple):
    call: Call
    kind: Kind
    key: str
    parts: Parts  # Only a replay needs them.


class _Spelt(NamedTuple):
    text: str
    known: str  # For the key. It keeps what may be only a dummy key, which a replay won't have.
    shown: str


class Recorded(NamedTuple):
    value: Any
    decision: Decision | None


class Tape:
    def __init__(self, journal: Journal, redact: Redactor, asker: Asker) -> None:
        self.replay = journal.replay
        self.is_offline = self.replay is not None and not self.replay.may_go_live
        self.stand_ins = StandIns(asker)
        self._first_miss: str | None = None
        self.journal = journal
        self._redact = redact
        self._last: dict[tuple[str, Kind], dict[str, _Spelt]] = {}

    def ask(self, call: Call, kind: Kind, parts: Parts) -> Question:
        asker = without_items(call.path), kind
        last = self._last.setdefault(asker, {})
        new = {}
        for name, text in parts.items():  # Most are the same for every item.
            if name not in last or last[name].text != text:
                last[name] = self._spelt(text)
                new[name] = last[name].shown
        known = [kind, call.rounds, *[last[name].known for name in parts if name != MODEL]]
        key = key_of(known)
        parts = {name: last[name].shown for name in parts} if self.replay else {}
        call.execution.emit(Asked(call.path, call.index, kind, key, new))
        return Question(call, kind, key, parts)

    def answer(self, question: Question, packed: Any, decision: Decision | None = None) -> None:
        call = question.call
        call.execution.emit(Answered(call.path, call.index, question.key, packed, decision))

    async def answer_with(
        self, question: Question, value: Any, decision: Decision | None = None
    ) -> None:
        with self.journal.stopping_on_failure():
            self.answer(question, await self.journal.values.pack(value), decision)

    async def recorded(self, question: Question, shape: TypeAdapter[T]) -> Recorded | None:
        """None if the call is to go live. Raises `Halted` where it may not, or failed then."""
        if self.replay is None:
            return None
        call, kind, _, parts = question
        match await self.look_up(question, shape):
            case Recorded() as found:
                return found
            # A bad key or a spent budget says nothing about this request.
            case Outcome() as setback if self.is_offline or setback.severity < Severity.FATAL:
                call.execution.emit(Reused(call.path, call.index, "record"))
                raise Halted(replace(setback, severity=max(setback.severity, Severity.FINAL)))
            case str(loss) if self.is_offline:
                raise self._miss(call, f"It has the request, but not its answer: {loss}.")
            case None if self.is_offline:
                raise self._miss(call, self.replay.difference(call.item_path, kind, parts))
        return None

    async def look_up(
        self, question: Question, shape: TypeAdapter[T]
    ) -> Recorded | Outcome | str | None:
        """The answer, else how the step failed for want of one, else why it was not kept."""
        assert self.replay
        exchange = self.replay.take(question.call.item_path, question.key, question.parts)
        if exchange is None or exchange.answer is None:
            return exchange.setback if exchange else None
        value, loss = await _unpacked(self.replay, exchange.answer.packed)
        loss = None if self.is_offline and loss == REDACTED else loss  # No live call gets the mark.
        try:
            return loss or Recorded(shape.validate_python(value), exchange.answer.decision)
        except ValidationError:
            return "it is damaged"

    async def edits_at(self, call: Call) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        """What this gate showed when it was recorded, and how a person edited that."""
        assert self.replay
        found = [
            await _unpacked(self.replay, p) for p in self.replay.edited.get(call.item_path, ())
        ]
        content, edits = [v if type(v) is dict else {} for v, _ in found] or ({}, {})
        return {} if any(loss for _, loss in found) else content, edits

    async def go_live(self, call: Call) -> None:
        """To be awaited before anything is answered from elsewhere than the record."""
        if self.is_offline:
            raise self._miss(call, "Its recorded reply doesn't fit the step's outputs.")
        await self.stand_ins.confirm(call)

    def verdict(self, outcome: Outcome) -> Outcome:
        """Whatever `on_error` says, a replay that lacked an answer has failed."""
        if self._first_miss is None or outcome.status in (FAILED, CANCELLED):
            return outcome
        return replace(outcome, status=FAILED, error=self._first_miss)

    def _spelt(self, text: str) -> _Spelt:
        shown = without_middle(self._redact(text), KEPT_CHARACTERS)
        return _Spelt(text, self._redact.surely(text), shown)

    def _miss(self, call: Call, reason: str) -> Halted:
        assert self.replay
        message = f"The request is not in {self.replay.name}. {reason}\n{_REMEDY}"
        message = self._redact(message)
        self._first_miss = self._first_miss or f'Step "{call.item_path}" failed. {message}'
        return Halted(Outcome(FAILED, error=message, severity=Severity.FATAL))


def key_of(texts: Sequence[str]) -> str:
    """Part of the record's format, so it owes nothing to how the store makes its digests."""
    joined = "".join([f"{len(text)}:{text}" for text in texts])
    return sha256(joined.encode(errors="surrogatepass")).hexdigest()[:32]


async def _unpacked(replay: Replay, packed: Mapping[str, Any]) -> tuple[Any, str | None]:
    if is_large(packed):
        return await start_in_thread(lambda: replay.values.unpack(packed)).result()
    return replay.values.unpack(packed)
