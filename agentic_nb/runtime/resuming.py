"""Takes up a stored run: its lock, its past, and the inputs that it was given."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.kinds import RunStarted
from agentic_nb.events.status import INTERRUPTED, PENDING
from agentic_nb.guard.redaction import Redactor
from agentic_nb.runtime import history, library
from agentic_nb.runtime.snapshot import Snapshot
from agentic_nb.spec.definition import UNNAMED, Definition
from agentic_nb.spec.document import Source
from agentic_nb.store.base import Store, Summary
from agentic_nb.store.past import Past
from agentic_nb.store.values import Values


class Resumption:
    """It holds the run from when it is made, so that no two processes go on with one run."""

    def __init__(self, store: Store, summary: Summary) -> None:
        is_dead = summary.status is INTERRUPTED
        self.release = store.claim(replace(summary, status=PENDING) if is_dead else summary)
        try:
            events = history.events_of(store, summary)
            self.past = Past([*store.answers(summary.id), *events])
        except BaseException:
            self.release()
            raise
        self.events = events
        self.described = history.last_description(events)
        self.state = history.folded(events)
        self.has_run = any(type(e) is RunStarted and not e.is_queued for e in events)

    def stored_inputs(
        self,
        definition: Definition,
        values: Values,
        given: Mapping[str, Any],
        variables: Mapping[str, Any],
    ) -> dict[str, Any]:
        """Those that are not given anew. One from a notebook variable is read from it again."""
        restored, problems = {}, []
        for name, stored in self.described.inputs.items():
            if name not in definition.inputs or name in given or stored.origin == "default":
                continue
            if stored.origin == "notebook" and name in variables:
                continue
            value, loss = values.unpack(stored.packed)
            if stored.file and Path(stored.file).exists():
                restored[name] = Path(stored.file)
            elif loss is None:
                restored[name] = value
            elif name not in variables:
                message = f'the input "{name}" was not stored: {loss}.'
                remedy = f"Give it again, as in --input {name}=VALUE."
                problems.append(Problem(message, remedy, definition.name))
        if problems:
            raise WorkflowError(*problems)
        return restored


def source_to_resume(
    store: Store, summary: Summary, namespace: Mapping[str, Any]
) -> tuple[Source, Snapshot]:
    """The workflow as its file or cell now has it, else as it was stored."""
    described = history.last_description(history.events_of(store, summary))
    stored = history.snapshot_of(described, Values(store, summary.id, Redactor(), 0), namespace)
    if stored.root.path and stored.root.path.is_file():
        return library.find(stored.root.path, namespace), stored
    current = library.available().get(summary.workflow)
    if isinstance(current, Source) and not stored.root.path and summary.workflow != UNNAMED:
        return current, stored
    if stored.loss:
        message = f"The definition of the run {summary.id} was not stored exactly: {stored.loss}."
        raise WorkflowError(Problem(message, "To go on, run the workflow with --resume."))
    return stored.root, stored
