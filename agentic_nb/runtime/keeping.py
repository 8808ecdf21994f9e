"""A live run's dealings with the store, from claiming it to letting it go."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentic_nb.effects.journal import Journal
from agentic_nb.errors import WorkflowError
from agentic_nb.events.kinds import Event, FunctionSeen, RunDescribed
from agentic_nb.events.status import FAILED
from agentic_nb.events.values import Outcome, StoredInput
from agentic_nb.runtime import history
from agentic_nb.runtime.resuming import Resumption
from agentic_nb.runtime.snapshot import Snapshot
from agentic_nb.spec.inputs import Input
from agentic_nb.spec.text import quantity
from agentic_nb.store.base import Release, StoreError, Summary
from agentic_nb.store.code import OWN_CODE
from agentic_nb.store.digests import digest, fingerprint, loose_digest
from agentic_nb.store.values import Values, withheld
from agentic_nb.threads import start_in_thread
from agentic_nb.tools.declaration import traits_of
from agentic_nb.views.subject import Subject


def summary_of(subject: Subject) -> Summary:
    state, name = subject.state, subject.definition.name
    started, usage = state.started or time.time(), state.usage
    return Summary(
        subject.run_id,
        name,
        state.status,
        started,
        state.ended,
        usage.calls,
        usage.cost,
        state.sample,
    )


def stored_input(
    declared: Input, value: Any, origin: str, values: Values, file: str | None
) -> StoredInput:
    if declared.secret:
        return StoredInput(origin, withheld("it is secret"))
    return StoredInput(origin, values.pack_any(value), loose_digest(value), file)


@dataclass
class Keeping:
    subject: Subject
    journal: Journal
    snapshot: Snapshot
    files: Mapping[str, str]  # Of the inputs that are tables.
    only: Sequence[str]
    resumption: Resumption | None
    notebook: str | None = None
    _release: Release | None = None
    _seen: Sequence[FunctionSeen] = ()

    async def begin(self) -> list[Event]:
        """The events that describe the run. A store's failure stops it."""
        self._release = self.resumption.release if self.resumption else None
        try:
            self._release = self._release or self.journal.store.claim(summary_of(self.subject))
            return await start_in_thread(self._describe).result()
        except StoreError as error:
            self.journal.recorder.fail(error)
            return []

    async def functions_at_the_end(self) -> list[FunctionSeen]:
        """What a function did to its own globals must not look like an edit."""

        def changed() -> list[FunctionSeen]:
            now = (replace(seen, parts=self._parts(seen.name)) for seen in self._seen)
            return [seen for seen, before in zip(now, self._seen, strict=True) if seen != before]

        return await start_in_thread(changed).result() if self._seen else []

    def verdict(self, outcome: Outcome) -> Outcome:
        self.commit()
        if (failure := self.journal.recorder.failure) is None:
            return outcome
        return replace(outcome, status=FAILED, error=f"The run was stopped. {failure}")

    def commit(self) -> None:
        if self.journal.recorder.is_open:
            self.journal.recorder.commit()

    def release(self) -> None:
        if self._release:
            self._release()

    def _describe(self) -> list[Event]:
        journal, changes = self.journal, []
        inputs = {name: self._input(name) for name in self.subject.inputs}
        seen = []
        for name in journal.functions:
            parts = self._parts(name)
            key, changed = journal.past.function_key(name, parts) if journal.past else (None, [])
            # What a call did to the world stays done, however its code is edited.
            is_history = traits_of(journal.functions[name]).has_side_effects
            journal.code_keys[name] = name if is_history else key or digest(parts)
            seen.append(FunctionSeen(name, journal.code_keys[name], parts))
            if changed:
                journal.changed_functions.add(name)
                changes.append(_function_change(name, changed))
        self._seen = seen
        if self.resumption:
            changes = [*self._changes(self.resumption, inputs), *changes]
        definition = journal.values.pack_any(self.snapshot.text)
        replay = str(journal.replay.path) if journal.replay else None
        described = RunDescribed(definition, inputs, self.only, changes, replay, self.notebook)
        return [described, *seen]

    def _parts(self, name: str) -> dict[str, str]:
        return fingerprint(self.journal.functions[name], is_strict=False)

    def _input(self, name: str) -> StoredInput:
        subject, values = self.subject, self.journal.values
        value, origin = subject.inputs[name], subject.input_origins[name]
        return stored_input(
            subject.definition.inputs[name], value, origin, values, self.files.get(name)
        )

    def _changes(self, resumption: Resumption, inputs: Mapping[str, Any]) -> Iterator[str]:
        earlier = resumption.described
        with contextlib.suppress(WorkflowError):  # Redaction may have left it unreadable.
            stored = history.snapshot_of(earlier, self.journal.values, {})
            yield from self.snapshot.changes_since(stored)
        for name, now in inputs.items():
            if name in earlier.inputs and earlier.inputs[name].digest != now.digest:
                yield f'the input "{name}" changed'
        for step, loss in resumption.past.losses.items():
            yield f'a result of "{step}" was not stored, since {loss}'
        if count := resumption.past.calls_in_flight:
            calls = quantity(count, "calls")
            yield f"{calls} had no reply when it stopped, which its budget counts as spent"


def _function_change(name: str, parts: list[str]) -> str:
    if OWN_CODE in parts:
        return f"the function {name} changed"
    return f"{', '.join(parts)}, which {name} uses, changed"
