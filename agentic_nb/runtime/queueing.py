"""A run that is stored before it starts, so that it outlives the server that accepted it.

It is stored as a run that has done nothing yet. Carrying it out is then an ordinary resume.
"""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentic_nb.events.kinds import Event, RunDescribed, RunEnded, RunStarted
from agentic_nb.events.status import PENDING, TRANSITIONS
from agentic_nb.events.values import Outcome
from agentic_nb.guard.redaction import Redactor
from agentic_nb.runtime.history import folded
from agentic_nb.runtime.keeping import stored_input
from agentic_nb.runtime.options import Options, check_options
from agentic_nb.runtime.preparing import Loaded, known_names, table_files
from agentic_nb.settings.loading import Settings
from agentic_nb.spec.inputs import bind_inputs
from agentic_nb.store.base import Release, Store, Summary
from agentic_nb.store.values import Values


class Application:
    """All that can be checked of a run without importing or contacting anything."""

    def __init__(self, loaded: Loaded, given: Mapping[str, Any], options: Options) -> None:
        check_options(options)
        self.loaded, self.given, self.options = loaded, given, options
        definition = loaded.definition
        self._inputs, self._origins = bind_inputs(definition.name, definition.inputs, given)
        self._only = known_names(options.get("only") or (), definition.steps, "step", definition)

    def store_as(self, run: str, store: Store, settings: Settings) -> Release:
        """The run is the caller's until it is released."""
        definition, sample, redact = self.loaded.definition, self.options.get("sample"), Redactor()
        redact.add_keys(settings.variables.keys_at_hand())
        redact.add(definition.secrets_among(self._inputs))
        values, now = Values(store, run, redact, settings.values.store_value_mb), time.time()
        files = table_files(definition, self.given)
        with contextlib.ExitStack() as undo:
            undo.callback(store.claim(Summary(run, definition.name, PENDING, now, sample=sample)))
            inputs = {
                n: stored_input(definition.inputs[n], value, self._origins[n], values, files.get(n))
                for n, value in self._inputs.items()
            }
            events: list[Event] = [
                RunStarted(now, list(definition.steps), sample, is_queued=True),
                RunDescribed(values.pack_any(self.loaded.snapshot.text), inputs, self._only, ()),
            ]
            store.append(run, events, {}, None)
            return undo.pop_all().close


def end_idle(store: Store, summary: Summary, outcome: Outcome) -> None:
    """Ends a run that is queued or waiting, and that no process is carrying out."""
    release, now = store.claim(summary), time.time()
    try:
        state = folded(store.events(summary.id))  # Another process may have had it meanwhile.
        ending = [RunEnded(now, outcome)] if outcome.status in TRANSITIONS[state.status] else []
        for event in ending:
            state.apply(event)
        ended = replace(summary, status=state.status, ended=state.ended)
        store.append(summary.id, ending, {}, ended)
    finally:
        release()
