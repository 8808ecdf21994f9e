"""Parses the command line, calls a command and prints. Results go to stdout, the rest to stderr."""

import argparse
import contextlib
import io
import json
import sys
from collections.abc import Sequence
from typing import Any

from agentic_nb.commands.arguments import command_parser, parse_inputs, run_options
from agentic_nb.commands.notebooks import NotebookJob, notebook_job, run_notebook
from agentic_nb.commands.run_data import run_data
from agentic_nb.commands.runs import decide, prune_as_asked, run_text, runs_asked_for
from agentic_nb.commands.workflows import list_workflows, validate, workflow_to_run
from agentic_nb.errors import WorkflowError
from agentic_nb.events.status import SUCCEEDED, WAITING, Status
from agentic_nb.runtime.blocking import run_blocking
from agentic_nb.runtime.console import ask_on_stdin, print_progress
from agentic_nb.runtime.history import get_run
from agentic_nb.runtime.run import RunFailed
from agentic_nb.spec.text import to_data
from agentic_nb.version import __version__
from agentic_nb.views.terminal import printable

_INVALID = 2


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A narrow locale must not cost a run its result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(command_parser("agentic-nb", in_notebook=False).parse_args(argv))
    except WorkflowError as error:
        _tell(error)
        return _INVALID


def _dispatch(arguments: argparse.Namespace) -> int:
    as_json = getattr(arguments, "json", False)
    if job := notebook_job(arguments):
        return _run_notebook(job, as_json)
    match arguments.command:
        case "run" | "resume":
            return _run_workflow(arguments)
        case "runs":
            found = runs_asked_for(arguments)
            print(_json(found) if as_json else found)
        case "show":
            run = get_run(arguments.run)
            print(_json(run_data(run)) if as_json else run_text(run))
        case "approve" | "reject":
            print(decide(arguments))
        case "prune":
            print(prune_as_asked(arguments))
        case "validate":
            for workflow in validate(arguments.targets, {}):
                print(printable(f"{workflow.name} is valid."))
        case "list" if arguments.what == "models":
            from agentic_nb.commands.models import list_models

            models = run_blocking(list_models())
            print(_json(models) if as_json else models)
        case "list" if arguments.what == "tools":
            from agentic_nb.commands.tools import list_tools

            tools = run_blocking(list_tools(arguments.probe))
            print(_json(tools) if as_json else tools)
        case "doctor":
            from agentic_nb.commands.doctor import doctor

            diagnosis = run_blocking(doctor(arguments.probe))
            print(_json(diagnosis) if as_json else diagnosis)
            return 0 if diagnosis.ok else 1
        case "list":
            listing = list_workflows()
            print(_json(listing) if as_json else listing)
        case "version":
            print(__version__)
    return 0


def _run_workflow(arguments: argparse.Namespace) -> int:
    # What a step's code prints must not end up inside the result.
    with contextlib.redirect_stdout(sys.stderr):
        workflow = workflow_to_run(arguments, {})
        inputs = parse_inputs(arguments.input)
        run = workflow.prepare(inputs, **run_options(arguments))
        print_progress(run)
        ask_on_stdin(run)
        with contextlib.suppress(KeyboardInterrupt):
            run_blocking(run.execute())
    if run.status is not SUCCEEDED:
        _tell(RunFailed(run))
    if arguments.json:
        print(_json(run_data(run)))
    elif run.status is SUCCEEDED:
        for name, value in run.outputs.items():
            print(printable(f"{name}: {run.subject.text(value)}"))
    return _exit_code(run.status)


def _run_notebook(job: NotebookJob, as_json: bool) -> int:
    if job.notice:
        _tell(job.notice)
    ended = run_notebook(job)
    if ended.error:
        _tell(ended.error)
    if as_json:
        print(_json({"status": ended.status, "error": ended.error, "notebook": ended.notebook}))
    else:
        print(f"Status: {ended.status}. The executed notebook is {ended.notebook.resolve()}")
    return _INVALID if ended.invalid else _exit_code(ended.status)


def _exit_code(status: Status) -> int:
    return {SUCCEEDED: 0, WAITING: 3}.get(status, 1)


def _json(value: Any) -> str:
    return json.dumps(to_data(value), indent=2)


def _tell(message: object) -> None:
    print(printable(str(message)), file=sys.stderr)
