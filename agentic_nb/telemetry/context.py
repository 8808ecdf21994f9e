"""What the code inside a run can know of it, without importing any telemetry library."""

import logging
from collections.abc import Mapping
from contextvars import ContextVar

current_run: ContextVar[str | None] = ContextVar("current_run", default=None)
# For the request to a model that this task is about to send.
trace_headers: ContextVar[Mapping[str, str] | None] = ContextVar("trace_headers", default=None)


def _name_the_run(record: logging.LogRecord) -> bool:
    """In the message, so that it shows whatever the format."""
    record.run_id = getattr(record, "run_id", None) or current_run.get()
    if run := record.__dict__["run_id"]:
        record.msg = f"[run {run}] {record.msg}"
    return True


log = logging.getLogger("agentic_nb")
log.addFilter(_name_the_run)
