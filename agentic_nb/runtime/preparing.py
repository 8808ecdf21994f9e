"""The one place where settings, store, inputs and runners are put together into a run."""

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from agentic_nb import host
from agentic_nb.effects.cache import Cache, Policy
from agentic_nb.effects.journal import Journal
from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.events.kinds import without_items
from agentic_nb.events.state import RunState
from agentic_nb.guard.approvals import Approvals
from agentic_nb.guard.redaction import Redactor
from agentic_nb.runtime.assembly import Assembly
from agentic_nb.runtime.catalogue import Library
from agentic_nb.runtime.history import find_run
from agentic_nb.runtime.keeping import Keeping
from agentic_nb.runtime.likeness import Resumables, Wanted
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.observing import Observer, find_observers
from agentic_nb.runtime.options import Names, Options, check_options, engine_of
from agentic_nb.runtime.replaying import Recording, open_replay, stand_ins_for_secrets
from agentic_nb.runtime.resuming import Resumption
from agentic_nb.runtime.snapshot import Snapshot
from agentic_nb.settings.loading import Settings, load_settings
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.spec.document import Source
from agentic_nb.spec.inputs import bind_inputs
from agentic_nb.steps.python import PythonRunner
from agentic_nb.store.base import Store
from agentic_nb.store.opening import open_store
from agentic_nb.store.recorder import Recorder
from agentic_nb.store.values import Values
from agentic_nb.views.subject import Subject


@dataclass(frozen=True, slots=True)
class Loaded:
    definition: Definition
    snapshot: Snapshot
    checked: dict[Step, PythonRunner] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source, earlier: Snapshot | None) -> "Loaded":
        library = Library(source, earlier)
        return cls(library.load_root(), library.snapshot)


def prepare(
    loaded: Loaded,
    given: Mapping[str, Any],
    variables: Mapping[str, Any] | None,
    options: Options,
    resumables: Resumables | None = None,
    store: Store | None = None,
) -> LiveRun:
    check_options(options)
    engine = engine_of(options)
    definition, settings, redact = loaded.definition, load_settings(), Redactor()
    redact.add_keys(settings.variables.keys_at_hand())
    asked = Recording.asked_for(options, settings.values)
    is_offline = asked is not None and not asked.may_go_live
    store = store or open_store(settings.values, is_offline)
    if is_offline:
        given = {**given, **stand_ins_for_secrets(definition, given, variables or {})}
    only, sample, resume = options.get("only") or (), options.get("sample"), options.get("resume")
    if is_offline:  # A cell may still name the run that it once resumed. The record has that one.
        resume = None
    bound, restored = None, {}
    if resumables and not resume:
        bound = bind_inputs(definition.name, definition.inputs, given, variables)
        only = known_names(only, definition.steps, "step", definition)
        resume = resumables.choose(Wanted(definition, loaded.snapshot, bound[0], only, sample))
    with contextlib.ExitStack() as undo:
        run_id, resumption = _take_up(store, resume, definition)
        values = Values(store, run_id, redact, settings.values.store_value_mb)
        if resumption:
            undo.callback(resumption.release)
            only, sample = only or resumption.described.only, sample or resumption.state.sample
            asked = asked or Recording.resumed(resumption.described)
            if not bound:
                restored = resumption.stored_inputs(definition, values, given, variables or {})
            resumption.state.restart(definition.steps)
        given = {**restored, **given}
        inputs, origins = bound or bind_inputs(definition.name, definition.inputs, given, variables)
        if resumption:
            origins |= {name: resumption.described.inputs[name].origin for name in restored}
        redact.add(definition.secrets_among(inputs))
        chosen = known_names(only, definition.steps, "step", definition)
        wanted = Wanted(definition, loaded.snapshot, inputs, chosen, sample)
        replay = open_replay(asked, wanted) if asked else None

        recorder = Recorder(store, values, resumption.events if resumption else ())
        cache = Cache(store, values, recorder, _policy(definition, settings, options))
        past = resumption.past if resumption and resumption.has_run else None
        journal = Journal(store, values, recorder, cache, past, replay)
        approvals = _approvals(definition, settings, options.get("approve") or ())
        parts = Assembly(settings, approvals, redact, journal, loaded.checked)
        runners = parts.runners(definition, _needed_for(chosen, definition))

        state = resumption.state if resumption else RunState(definition.steps)
        subject = Subject(definition, state, redact, inputs, origins, run_id)
        files = table_files(definition, {**(variables or {}), **given})
        keeping = Keeping(subject, journal, loaded.snapshot, files, chosen, resumption)
        run = LiveRun(keeping, parts, runners, sample, engine)
        if observers := options.get("observers"):
            run.subscribe(*_observers(observers, definition))
        undo.pop_all()
    return run


def _observers(given: Any, definition: Definition) -> list[Observer]:
    try:
        listed = given if isinstance(given, list | tuple) else [given]
        return list(find_observers(listed, definition.source))
    except Invalid as fault:
        raise WorkflowError(Problem(f"The run {fault.message}", fault.remedy)) from None


def _take_up(
    store: Store, run: str | None, definition: Definition
) -> tuple[str, Resumption | None]:
    if run is None:
        return os.urandom(6).hex(), None
    summary = find_run(store, run)
    if summary.workflow != definition.name:
        message = f'The run {summary.id} is of "{summary.workflow}", not of "{definition.name}".'
        raise WorkflowError(Problem(message, "See `runs` for the one that you mean."))
    return summary.id, Resumption(store, summary)


def _policy(definition: Definition, settings: Settings, options: Options) -> Policy:
    is_live = host.kernel() is not None and host.is_attended()
    choices = (options.get("cache"), settings.values.cache, is_live)
    reuses_replies = next(choice for choice in choices if choice is not None)
    folder = settings.values.file_base_dir or "."
    return Policy(definition.name, reuses_replies, bool(options.get("fresh")), folder)


def _approvals(definition: Definition, settings: Settings, approve: Names) -> Approvals:
    named = dict.fromkeys(settings.values.approved_gates, "AGENTIC_APPROVE")
    if approve:
        gates = known_names(approve, dict(definition.gates()), "gate", definition)
        named |= dict.fromkeys(gates, "--approve")
    return Approvals(named)


def _needed_for(chosen: list[str], definition: Definition) -> Iterable[Step]:
    if not chosen:
        return definition.steps.values()
    needed = definition.with_ancestors(chosen)
    return [step for step in definition.steps.values() if step.name in needed]


def table_files(definition: Definition, given: Mapping[str, Any]) -> dict[str, str]:
    tables = (name for name, spec in definition.inputs.items() if spec.type == "table")
    return {
        n: str(Path(given[n]).resolve()) for n in tables if isinstance(given.get(n), str | PurePath)
    }


def known_names(
    given: Names, known: Collection[str], noun: str, definition: Definition
) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    lists = ([text] if text in known else text.split(",") for text in texts)
    names = [name.strip() for listed in lists for name in listed]
    if problems := [
        Problem(f'there is no {noun} "{name}".', suggest(name, known), definition.name)
        for name in names
        if name not in known and not (noun == "gate" and without_items(name) in known)
    ]:
        raise WorkflowError(*problems)
    return names
