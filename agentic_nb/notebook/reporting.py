"""Tells our headless runner what goes on in its kernel, and resumes the runs that it names."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentic_nb import host
from agentic_nb.commands.headless.job import BRIEF, CHANNEL, Brief
from agentic_nb.commands.run_data import run_data
from agentic_nb.events.kinds import (
    Event,
    RunEnded,
    RunStarted,
    StepEnded,
    StepStarted,
    without_items,
)
from agentic_nb.runtime.console import print_progress
from agentic_nb.runtime.likeness import Earlier, Resumables
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.options import Options
from agentic_nb.runtime.run import Run
from agentic_nb.runtime.workflow import Workflow
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.text import to_data, to_text
from agentic_nb.store.opening import open_store
from agentic_nb.views.terminal import active_line

_TICK_SECONDS = 0.2


def report_to_runner() -> None:
    if text := os.environ.pop(BRIEF, None):  # A notebook that this one runs is not its concern.
        Workflow.overseer = _Reporter(Brief(**json.loads(text)))


def notebook_folder() -> Path:
    overseer = Workflow.overseer
    if isinstance(overseer, _Reporter):
        return Path(overseer.brief.notebook).parent
    return Path(host.shell().starting_dir)


class _Reporter:
    def __init__(self, brief: Brief) -> None:
        from comm import create_comm

        self.brief = brief
        store = open_store(load_settings().values) if brief.resume else None
        stored = ((name, run, store.events(run)) for name, run in brief.resume if store)
        earlier = [(name, run, Earlier(events)) for name, run, events in stored if events]
        self.resumables = Resumables(earlier) if earlier else None
        self._channel = create_comm(target_name=CHANNEL)

    def adjust(self, workflow: Workflow, options: Options) -> Options:
        inputs = workflow.definition.inputs
        self.send(secrets=[name for name, declared in inputs.items() if declared.secret])
        gates = dict(workflow.definition.gates())
        approve = [name for name in self.brief.approve if without_items(name) in gates]
        own = options.get("approve") or ()
        return {**options, "approve": [*approve, *([own] if isinstance(own, str) else own)]}

    def follow(self, run: LiveRun) -> None:
        run.keeping.notebook = self.brief.notebook
        gates = [path for path, _ in run.subject.definition.gates()]
        self.send(begun={"id": run.id, "name": run.name, "gates": gates}, secrets=self.secrets(run))
        _Ticker(run, self)

    def scored(self, run: Run, scores: Mapping[str, str], notices: Sequence[str]) -> None:
        lines = [f"{run.name}: {variant} scores {score}" for variant, score in scores.items()]
        self.send(lines=lines, amended={"id": run.id, "outputs": scores, "notices": notices})

    def secrets(self, run: LiveRun) -> list[str]:
        """Told by their values, since they may reach a secret input under any name."""
        namespace, redact = host.notebook_namespace(), run.subject.redact
        texts = {name: to_text(namespace.get(name)) for name in self.brief.parameters}
        return [name for name, text in texts.items() if redact(text) != text]

    def send(self, **news: Any) -> None:
        self._channel.send(news)


class _Ticker:
    """However fast steps end, it sends a few messages a second."""

    def __init__(self, run: LiveRun, reporter: _Reporter) -> None:
        self._run = run
        self._reporter = reporter
        self._lines: list[str] = []
        self._active: dict[str, None] = {}
        self._timer: asyncio.TimerHandle | None = None
        print_progress(run, lambda line: self._lines.append(line))
        run.events.subscribe(self._on_event)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, StepStarted) and event.step in self._run.steps:
            self._active[event.step] = None
        elif isinstance(event, StepEnded):
            self._active.pop(event.step, None)
        elif isinstance(event, RunStarted):
            self._wait()
        elif isinstance(event, RunEnded) and self._timer:
            self._timer.cancel()
            self._send(ended=self._ending(), secrets=self._reporter.secrets(self._run))

    def _wait(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        self._send()
        self._wait()

    def _send(self, **more: Any) -> None:
        lines, self._lines = self._lines, []
        self._reporter.send(
            lines=lines, active=active_line(self._run.subject, self._active), **more
        )

    def _ending(self) -> Mapping[str, Any]:
        run, detail = self._run, self._reporter.brief.detail
        if detail == "none":
            return {"id": run.id, "status": run.status}
        data: Mapping[str, Any] = to_data(run_data(run, with_results=detail == "results"))
        return data
