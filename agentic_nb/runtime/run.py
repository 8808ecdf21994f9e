"""`Run`: one execution of a workflow, while it goes on, afterwards, or read from the store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from agentic_nb import host
from agentic_nb.engine.budget import RAISE_IT
from agentic_nb.errors import Invalid, PlainError, Problem, WorkflowError, suggest
from agentic_nb.events.kinds import Event, Kept
from agentic_nb.events.status import REJECTED, SUCCEEDED, WAITING, Status
from agentic_nb.events.step_state import StepState
from agentic_nb.events.values import Decision, Gate, Handoff, Usage
from agentic_nb.settings.loading import saves_no_data
from agentic_nb.spec import frames
from agentic_nb.spec.edits import edited, with_earlier
from agentic_nb.spec.table_edits import corrected_rows, is_table
from agentic_nb.spec.text import shorten
from agentic_nb.store.base import Store
from agentic_nb.store.values import Values, loss_of
from agentic_nb.views.nesting import place_of
from agentic_nb.views.subject import Drawable, Subject

if TYPE_CHECKING:
    from agentic_nb.views.forecast import Forecast


class Run(Drawable):
    def __init__(
        self,
        subject: Subject,
        store: Store | None,
        values: Values,
        history: Callable[[], Sequence[Event]],
    ) -> None:
        self.subject = subject
        self.id = subject.run_id
        self.state = subject.state
        self.inputs = subject.inputs
        self.input_origins = subject.input_origins
        self._store = store
        self.values = values
        self.history = history

    @property
    def name(self) -> str:
        return self.subject.definition.name

    @property
    def status(self) -> Status:
        return self.state.status

    @property
    def outputs(self) -> Mapping[str, Any]:
        return self.state.outputs

    @property
    def steps(self) -> Mapping[str, StepState]:
        return self.state.steps

    @property
    def usage(self) -> Usage:
        return self.state.usage

    @property
    def error(self) -> str | None:
        return self.state.error

    @property
    def placeholder(self) -> bool:
        """Whether any reply came from no model."""
        return self.state.placeholder

    @property
    def saved(self) -> Usage:
        """What the replies that were reused once took."""
        return self.state.saved

    @property
    def sample(self) -> int | None:
        return self.state.sample

    @property
    def forecast(self) -> "Forecast | None":
        """What the whole run would take, once this sample of it has ended."""
        from agentic_nb.views.forecast import forecast

        is_ready = self.sample and self.state.ended
        return forecast(self.subject.definition, self.state) if is_ready else None

    @property
    def changes(self) -> list[str]:
        """What a resume found changed, or not stored."""
        return list(self.state.changes)

    @property
    def replayed(self) -> int:
        """How many replies, tool results and decisions came from a record."""
        return self.state.replayed

    @property
    def packages(self) -> Mapping[str, str]:
        """The versions of Python and of the packages that had been imported by its end."""
        return self.state.packages

    @property
    def handoffs(self) -> list[Handoff]:
        """The work that no agent could do, or that failed its check."""
        return list(self.state.handoffs)

    @property
    def waiting(self) -> dict[str, Gate]:
        """The gates that can be answered, by path."""
        return self.state.unanswered | {g.path: g for g in list(self.state.gates.values())}

    def approve(
        self,
        gate: str,
        comment: str = "",
        edits: Mapping[str, Any] | None = None,
        *,
        for_the_rest: bool = False,
    ) -> None:
        """Answers a waiting gate, now or for a resume. A tool call's has the name of its step."""
        decision = Decision(True, host.user_name(), comment, for_the_rest=for_the_rest)
        self.answer(gate, decision, edits or {})

    def reject(self, gate: str, comment: str = "") -> None:
        self.answer(gate, Decision(False, host.user_name(), comment), {})

    def answer(self, path: str, decision: Decision, edits: Mapping[str, Any]) -> None:
        waiting = self.waiting
        try:
            if path not in waiting:
                raise Invalid(f'No gate "{path}" is waiting.', suggest(path, waiting))
            edits = with_earlier(waiting[path], edits) if decision.approved else {}
            if not self._deliver(waiting[path], decision, edits):
                raise Invalid(f'No gate "{path}" is waiting: it has been answered.')
        except Invalid as fault:
            raise WorkflowError(Problem(fault.message, fault.remedy, self.name)) from None

    def _deliver(self, gate: Gate, decision: Decision, edits: Mapping[str, Any]) -> bool:
        if gate.is_named:
            owner, step = place_of(self.subject, gate.path)
            edited(step.outputs, replace(gate, choices=owner.choices_above(step)), edits)
        else:
            edited({}, gate, edits)
        packed = self.values.pack_any(dict(edits), is_inline=True)
        if loss := loss_of(packed):
            raise Invalid(f"The edits can't be stored: {loss}.", "Resume, and answer it then.")
        comment = self.subject.redact(decision.comment)
        decision = replace(decision, edited=tuple(edits), comment=comment)
        assert self._store
        return self._store.answer(self.id, Kept(gate.path, None, gate.key, packed, decision))

    def corrections(self, gate: str, table: str | None = None) -> Any:
        """A frame of the rows that a person corrected at a gate, with what they held before."""
        shown = {asked.path: asked.content for asked in self.state.decisions.values()}
        after = self.state.by_path[gate].outputs if gate in self.state.by_path else {}
        tables = [name for name, value in after.items() if gate in shown and is_table(value)]
        try:
            if not tables:
                raise Invalid("is no approved gate that showed a table.", suggest(gate, shown))
            if (name := table or tables[0]) not in tables or (tables[1:] and not table):
                raise Invalid("needs the name of one of its tables.", suggest(table, tables))
            return corrected_rows(shown[gate][name], after[name])
        except Invalid as fault:
            raise WorkflowError(Problem(f'"{gate}" {fault.message}', fault.remedy)) from None

    def check(self) -> Self:
        """This run if it succeeded. Otherwise raises `RunFailed`."""
        if self.status is not SUCCEEDED:
            raise (RunWaiting if self.status is WAITING else RunFailed)(self)
        return self

    def to_frame(self, step: str) -> Any:
        """A row for each item of a `for_each` step: its outputs, and how it went."""
        batches = {name: state.items for name, state in self.steps.items() if state.items}
        if step not in batches:
            message = f'"{step}" is not a for_each step that has started.'
            raise WorkflowError(Problem(message, suggest(step, batches), self.name))
        items = batches[step]
        outcomes = items.outcomes
        about: dict[str, list[Any]] = {
            "status": [str(outcome.status) for outcome in outcomes],
            "error": [outcome.error for outcome in outcomes],
            "model": [outcome.model for outcome in outcomes],
            "tokens": [usage.tokens for usage in items.usage],
            "cost": [usage.cost for usage in items.usage],
            "seconds": list(items.seconds),
            "reused": [index in items.reused for index in range(len(outcomes))],
        }
        names = dict.fromkeys(self.subject.definition.steps[step].outputs)
        names |= dict.fromkeys(name for outcome in outcomes for name in outcome.best_effort or ())
        values = {
            f"outputs.{name}" if name in about else str(name): [
                (outcome.best_effort or {}).get(name) for outcome in outcomes
            ]
            for name in names
        }
        columns = (values or {"result": [o.result for o in outcomes]}) | about
        return frames.new_frame(columns, items.labels)

    def __repr__(self) -> str:
        note = ", with placeholder replies" if self.placeholder else ""
        note += f", a sample of {self.sample}" if self.sample else ""
        return f"<Run {self.id} of {self.name!r}: {self.status}{note}>"


class RunFailed(PlainError):
    """A run did not succeed. What it finished is on `run`."""

    def __init__(self, run: Run, how_to_resume: str = "") -> None:
        lines = [shorten(line, 2000) for line in (run.error or "").splitlines()[:40]]
        traceback = run.state.outcome.traceback
        if saves_no_data():
            stopped = (f'Step "{name}": {s.status}.' for name, s in run.steps.items() if s.error)
            lines, traceback = [*islice(stopped, 40), "For why, see the run's `error`."], None
        parts = [f"{run.name} ended {run.status}.", *lines]
        is_stored = run._store and (run._store.is_durable or not run.state.replay)
        if run.status is not REJECTED and is_stored:
            parts.append(f"To go on from here: {how_to_resume or _how_to_resume(run)}")
        parts += ["", traceback] if traceback else []
        super().__init__("\n".join(parts).rstrip())
        self.run = run


def _how_to_resume(run: Run) -> str:
    if host.kernel() and not host.is_attended():  # Its functions are in a notebook.
        is_noted = run.state.notebook is not None
        return f"agentic-nb resume {run.id if is_noted else 'EXECUTED_NOTEBOOK'}"
    if not host.shell():
        return f"agentic-nb resume {run.id}"
    as_it_was = f"%workflow resume {run.id} --as run"
    edited = f"After a change to its cell, run that with %%workflow --resume {run.id} instead."
    if run.subject.definition.source.path:
        return as_it_was
    if RAISE_IT in (run.error or ""):
        return f"raise it in the cell, add --resume {run.id} to the %%workflow line, and run that."
    return f"{as_it_was}\n{edited}"


class RunWaiting(RunFailed):
    """A run stopped at a gate that nobody was there to answer."""
