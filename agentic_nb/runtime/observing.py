"""Who follows a run's events: telemetry, if it is on, and the user's own observers."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from agentic_nb import host
from agentic_nb.errors import Invalid
from agentic_nb.events.kinds import Event
from agentic_nb.events.public import RunEvent, as_public
from agentic_nb.events.stream import Subscriber
from agentic_nb.settings.loading import saves_no_data
from agentic_nb.settings.schema import Values
from agentic_nb.spec.definition import ModelAction, Step
from agentic_nb.spec.document import Source
from agentic_nb.spec.functions import find_function
from agentic_nb.telemetry.context import log
from agentic_nb.tools.registry import entry_points
from agentic_nb.views.nesting import place_of
from agentic_nb.views.subject import Subject

Observer = Callable[[RunEvent], object]

_PATIENCE_SECONDS = 30  # For async observers, once the run has ended.
# ARP's names for what gets every step's events here in any case.
_ALWAYS_ON = ("trace", "websocket", "scoring")


def print_event(event: RunEvent) -> None:
    """Prints a line for each event."""
    from agentic_nb.telemetry.logs import line_of

    host.tell(line_of(event, f"run {event.run}", not saves_no_data()))


def registered_observers() -> dict[str, Callable[[], Observer]]:
    """Each loads its observer."""
    packaged = {name: point.load for name, point in entry_points("observers").items()}
    return packaged | {"print": lambda: print_event}


def is_registered(name: str, namespace: Mapping[str, Any]) -> bool:
    return not inspect.isfunction(namespace.get(name)) and (
        name in _ALWAYS_ON or name in registered_observers()
    )


def find_observers(names: Sequence[str | Observer], source: Source) -> Iterator[Observer]:
    for name in names:
        if callable(name):
            yield name
        elif not isinstance(name, str):
            raise Invalid(f"can't have {name!r} as an observer.", "Give a function, or its name.")
        elif not is_registered(name, source.namespace):
            yield find_function(name, source)
        elif name not in _ALWAYS_ON:
            yield registered_observers()[name]()


def telemetry_for(subject: Subject, values: Values) -> Iterator[Subscriber]:
    run, name = subject.run_id, subject.definition.name
    if values.log_format or log.isEnabledFor(logging.INFO):
        from agentic_nb.telemetry import logs

        if values.log_format:
            logs.log_to_stderr(values.log_format)
        yield logs.run_logger(run, name, with_errors=not saves_no_data())
    if values.metrics:
        from agentic_nb.telemetry.metrics import run_meter

        yield run_meter(name, subject.state)
    if values.tracing:
        from agentic_nb.telemetry.tracing import About, Tracing

        def about(path: str) -> About:
            _, step = place_of(subject, path)
            return About(step.action.kind, _agent_of(step))

        yield Tracing(run, name, subject.state, about, subject.redact)


def _agent_of(step: Step) -> str | None:
    if isinstance(step.action, ModelAction):
        return step.action.role or (step.name if step.action.tools else None)
    assignment = getattr(step.action, "assignment", None)
    return assignment.agent if assignment else None


class Observers:
    """One that fails gets no more events. An async one gets them in order, behind the run."""

    def __init__(self, subject: Subject, by_step: Mapping[Step, Sequence[Observer]]) -> None:
        self.of_the_run: list[Observer] = []
        self._subject = subject
        self._by_step = by_step
        self._of_path = cache(self._around)
        self._failed: list[Observer] = []
        self._backlog: list[tuple[Observer, Any]] = []
        self._catching_up: asyncio.Task[None] | None = None

    def __call__(self, event: Event) -> None:
        path = getattr(event, "step", None)
        observers = (*self.of_the_run, *(self._of_path(path) if path and self._by_step else ()))
        public = as_public(self._subject.run_id, event) if observers else None
        for observer in observers if public else ():
            assert public
            try:
                if observer not in self._failed and inspect.iscoroutine(told := observer(public)):
                    self._backlog.append((observer, told))
                    self._catching_up = self._catching_up or asyncio.create_task(self._catch_up())
            except (Exception, SystemExit) as error:
                self._drop(observer, error)

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self._catching_up or asyncio.sleep(0), _PATIENCE_SECONDS)
        except TimeoutError:
            log.warning("An observer was still busy %s s after the run.", _PATIENCE_SECONDS)

    async def _catch_up(self) -> None:
        try:
            for observer, told in self._backlog:  # It grows meanwhile.
                try:
                    if observer not in self._failed:
                        await told
                except Exception as error:
                    self._drop(observer, error)
        finally:
            for _, told in self._backlog:
                told.close()
            self._backlog, self._catching_up = [], None

    def _around(self, path: str) -> tuple[Observer, ...]:
        """A step's observers also follow all that runs inside it."""
        parent = self._subject.state.by_path[path].parent
        own = self._by_step.get(place_of(self._subject, path)[1], ())
        return (*own, *(self._of_path(parent.path) if parent else ()))

    def _drop(self, observer: Observer, error: BaseException) -> None:
        self._failed.append(observer)
        name, why = getattr(observer, "__name__", "?"), self._subject.redact(repr(error))
        why = type(error).__name__ if saves_no_data() else why
        log.error("The observer %s failed, and gets no more of this run's events: %s", name, why)
