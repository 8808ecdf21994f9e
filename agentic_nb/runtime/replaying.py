"""Chooses the record that a run replays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from agentic_nb.effects.replay import Replay
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.kinds import Event, RunDescribed
from agentic_nb.events.values import PLACEHOLDER
from agentic_nb.guard.redaction import MARK, Redactor
from agentic_nb.runtime import history
from agentic_nb.runtime.likeness import Earlier, Wanted
from agentic_nb.runtime.options import Options
from agentic_nb.settings import schema
from agentic_nb.spec.definition import Definition
from agentic_nb.store.record import Found, Shelf, damaged
from agentic_nb.store.record_files import some_records_in
from agentic_nb.store.values import Values

# A notebook may run one workflow twice alike. Its second run then gets the second record.
_turns: Counter[tuple[str, ...]] = Counter()


class Recording(NamedTuple):
    path: Path
    may_go_live: bool

    @classmethod
    def asked_for(cls, options: Options, settings: schema.Values) -> "Recording | None":
        if path := options.get("replay") or settings.replay:
            may_go_live = options.get("live_on_miss") or settings.live_on_miss
            return cls(Path(path).expanduser().absolute(), may_go_live)
        if options.get("live_on_miss") and not options.get("resume"):
            raise WorkflowError(Problem("--live-on-miss is for a replay.", "Add --replay FILE."))
        return None

    @classmethod
    def resumed(cls, described: RunDescribed) -> "Recording | None":
        """Only a replay that may go live is stored."""
        return cls(Path(described.replay), True) if described.replay else None


@dataclass(frozen=True, slots=True)
class _Candidate:
    found: Found
    events: Sequence[Event]  # Of its last sitting.
    shelf: Shelf

    def distance(self, wanted: Wanted) -> tuple[int, ...]:
        record, (extent, steps, inputs) = self.found.record, wanted.distance(Earlier(self.events))
        is_edited = record.definition_hash != wanted.snapshot.hash
        return not record.has_data, extent, is_edited, steps, inputs


def open_replay(recording: Recording, wanted: Wanted) -> Replay:
    path, may_go_live = recording
    name, records = wanted.definition.name, _records(path, _stamp(path))
    candidates = [_opened(found) for found in records if found.record.name == name]
    if not candidates:
        others = ", ".join(dict.fromkeys(found.record.name for found in records))
        absence = f'It has no run of "{name}", only of {others}.'
        return Replay(path, Values(Shelf(), "", Redactor(), 0), may_go_live, absence)
    chosen = _likest(candidates, wanted)
    if not chosen.found.record.has_data:
        remedy = "Record it again, without AGENTIC_RECORD=picture."
        raise WorkflowError(Problem("its record has only the picture.", remedy, chosen.found.place))
    values = Values(chosen.shelf, "", Redactor(), 0)
    replay = Replay(path, values, may_go_live)
    replay.has_real_replies = bool(set(chosen.found.record.models) - {PLACEHOLDER})
    replay.other_inputs = wanted.other_inputs(Earlier(chosen.events))
    try:
        replay.learn(chosen.events)
    except LookupError:
        raise damaged(chosen.found.place, "it answers what it never asked") from None
    return replay


def stand_ins_for_secrets(definition: Definition, *given: Mapping[str, Any]) -> dict[str, str]:
    """Requests are recorded with this mark in a secret's place, so a replay needs no real one."""
    return {
        name: MARK
        for name, declared in definition.inputs.items()
        if declared.secret and declared.type in ("string", "any") and not declared.choices
        if not declared.default and all(values.get(name) in (None, "") for values in given)
    }


def _likest(candidates: list[_Candidate], wanted: Wanted) -> _Candidate:
    scores = [candidate.distance(wanted) for candidate in candidates]
    best = min(scores)
    equals = [each for each, score in zip(candidates, scores, strict=True) if score == best]
    group = tuple(each.found.record.checksum for each in equals)
    _turns[group] += 1
    return equals[(_turns[group] - 1) % len(equals)]


def _opened(found: Found) -> _Candidate:
    events, shelf = found.open()
    start = history.last_start(events)
    if history.last_description(events) not in events[start:]:
        raise damaged(found.place, "it has no beginning")
    return _Candidate(found, events[start:], shelf)


def _stamp(path: Path) -> object:
    return path.is_file() and ((about := path.stat()).st_mtime_ns, about.st_size)


@lru_cache(maxsize=1)
def _records(path: Path, stamp: object) -> list[Found]:
    return some_records_in(path)
