"""A line of standard logging for each thing that happens in a run. Results stay out of it."""

import json
import logging
import sys
from datetime import UTC, datetime
from functools import cache
from typing import Any

from agentic_nb.events.kinds import Event, item_path
from agentic_nb.events.public import RunEvent, as_public
from agentic_nb.events.stream import Subscriber
from agentic_nb.printing import printable
from agentic_nb.spec.text import shorten, to_data
from agentic_nb.telemetry.context import current_run, log

_LOGGED = ("status", "seconds", "model", "tool", "usage", "attempt", "round", "gate", "source")
_OF_EVERY_ITEM = ("item_ended", "model_called", "tool_called", "reused", "checked", "round_started")


def run_logger(run: str, workflow: str, with_errors: bool) -> Subscriber:
    def note(event: Event) -> None:
        if public := as_public(run, event):
            is_routine = public.type in _OF_EVERY_ITEM and not public.data.get("error")
            level = logging.DEBUG if is_routine else logging.INFO
            if log.isEnabledFor(level):
                extra = {"run_id": run, "fields": _fields(public, workflow, with_errors)}
                log.log(level, "%s", line_of(public, workflow, with_errors), extra=extra)

    return note


def line_of(event: RunEvent, workflow: str, with_errors: bool) -> str:
    data = event.data
    subject = item_path(event.step, event.item) if event.step else workflow
    details = [str(data[name]) for name in ("status", "model", "tool") if data.get(name)]
    details += [shorten(data["error"], 500)] if with_errors and data.get("error") else []
    return printable(" ".join(" ".join([event.type, subject, *details]).split()))


def _fields(event: RunEvent, workflow: str, with_errors: bool) -> dict[str, Any]:
    names = (*_LOGGED, "error") if with_errors else _LOGGED
    fields = {"event": event.type, "workflow": workflow, "step": event.step, "item": event.item}
    fields |= {name: to_data(event.data.get(name)) for name in names}
    return {name: value for name, value in fields.items() if value is not None}


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        run = getattr(record, "run_id", None) or current_run.get()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "run_id": run,
            "message": record.getMessage().removeprefix(f"[run {run}] "),
        }
        if record.name == log.name:
            line |= getattr(record, "fields", {})
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        run = None if record.name == log.name else current_run.get()
        record.run = f"[run {run}] " if run else ""
        return super().format(record)


@cache
def _handler() -> logging.Handler:
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.propagate = False
    if log.level == logging.NOTSET:
        log.setLevel(logging.INFO)
    logging.basicConfig(handlers=[handler])  # For the steps' own lines, unless that is set up.
    return handler


def log_to_stderr(format: str) -> None:
    text = _Text("%(asctime)s %(levelname)s %(name)s %(run)s%(message)s")
    _handler().setFormatter(_Json() if format == "json" else text)
