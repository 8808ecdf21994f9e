"""`run`, `resume`, `sweep`, `eval`, `compare-engines` and `demo`."""

import argparse
import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from agentic_nb.cli.progress import StderrProgress
from agentic_nb.cli.showing import INVALID, exit_code, print_json, tell
from agentic_nb.commands.arguments import parse_inputs, run_options
from agentic_nb.commands.headless.files import is_notebook
from agentic_nb.commands.headless.job import NotebookJob, NotebookRun, notebook_job
from agentic_nb.commands.headless.running import run_notebook, stopping_on_cancel
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.printing import printable
from agentic_nb.store.files import make_writable

if TYPE_CHECKING:
    from agentic_nb.runtime.live_run import LiveRun

T = TypeVar("T")


def run_command(arguments: argparse.Namespace) -> int:
    if arguments.command == "compare-engines":
        return _compare_engines(arguments)
    for path in filter(None, (arguments.junit, arguments.summary)):
        _refuse_if_read(path, arguments)
        make_writable(path)
    if arguments.command == "eval":
        return _evaluate(arguments)
    if arguments.command == "resume" and not is_notebook(arguments.run):
        from agentic_nb.commands.runs import notebook_of

        arguments.run = notebook_of(arguments.run) or arguments.run
    job = notebook_job(arguments)
    if arguments.command == "sweep":
        return _sweep(job, arguments)
    return _run_notebook(job, arguments) if job else _run_workflow(arguments)


def _refuse_if_read(report: Path, arguments: argparse.Namespace) -> None:
    names = ("target", "run", "dataset", "table", "variants", "against", "replay")
    given = [getattr(arguments, name, None) for name in names] + getattr(arguments, "scorer", [])
    given += [flag.partition("=")[2] or flag for flag in getattr(arguments, "input", ())]
    if report.exists() and os.path.realpath(report) in map(os.path.realpath, filter(None, given)):
        message = f"{report} is one of the files that this command reads."
        raise WorkflowError(Problem(message, "Name another file for the report."))


def _run_workflow(arguments: argparse.Namespace) -> int:
    from agentic_nb.commands.run_data import run_data
    from agentic_nb.commands.workflows import workflow_to_run
    from agentic_nb.runtime.run import RunFailed

    # What a step's code prints must not end up inside the result.
    with contextlib.redirect_stdout(sys.stderr):
        workflow = workflow_to_run(arguments, {})
        inputs = parse_inputs(arguments.input)
        run = workflow.prepare(inputs, **run_options(arguments))
        _attend(run)
        with contextlib.suppress(KeyboardInterrupt, asyncio.CancelledError):
            _until_signalled(run.execute)
    if run.status is not SUCCEEDED:
        tell(RunFailed(run))
    if arguments.json:
        print_json(run_data(run))
    elif run.status is SUCCEEDED:
        for name, value in run.outputs.items():
            print(printable(f"{name}: {run.subject.text(value)}"))
    if arguments.output:
        from agentic_nb.commands.run_notebook import write_run_notebook

        write_run_notebook(run, inputs, arguments.output)
    if arguments.junit or arguments.summary:
        data, seconds = run_data(run, with_results=False), run.state.seconds or 0
        _report(
            [(run.name, NotebookRun(None, run.status, run.error, False, seconds, [data]))],
            arguments,
        )
    return exit_code(run.status)


def _attend(run: "LiveRun") -> None:
    from agentic_nb.runtime.console import ask_on_stdin, print_progress
    from agentic_nb.settings.loading import load_settings

    if not load_settings().values.log_format:  # The log tells the same, on the same stream.
        print_progress(run)
    ask_on_stdin(run)


def _run_notebook(job: NotebookJob, arguments: argparse.Namespace) -> int:
    if job.notice:
        tell(job.notice)
    if arguments.json or arguments.junit or arguments.summary:
        job = replace(job, detail="results" if arguments.json else "outputs")
    ended = _until_signalled(
        partial(stopping_on_cancel, partial(run_notebook, job, StderrProgress()))
    )
    if ended.error:
        tell(ended.error)
    if arguments.json:
        print_json(ended.as_data())
    else:
        path = Path(str(ended.notebook)).resolve()
        print(f"Status: {ended.status}. The executed notebook is {path}")
    _report([(job.source.name, ended)], arguments)
    return INVALID if ended.invalid else exit_code(ended.status)


def _sweep(job: NotebookJob | None, arguments: argparse.Namespace) -> int:
    from agentic_nb.commands.headless.sweeping import run_sweep

    trials = _until_signalled(
        partial(run_sweep, job, arguments.table, arguments.jobs, StderrProgress())
    )
    if arguments.json:
        print_json(trials.to_records())
    else:
        print(trials)
    _report([(f"{Path(arguments.target).name}, row {t.row}", t.ended) for t in trials], arguments)
    codes = {exit_code(trial.ended.status) for trial in trials}
    return 1 if 1 in codes else max(codes)


def _evaluate(arguments: argparse.Namespace) -> int:
    from agentic_nb.commands.evaluating import as_ending, evaluate_as_asked, keep_baseline
    from agentic_nb.runtime.run import RunFailed

    try:
        with contextlib.redirect_stdout(sys.stderr):
            evaluation = _until_signalled(partial(evaluate_as_asked, arguments, {}, _execute))
    except RunFailed as failed:
        tell(failed)
        _report([(failed.run.name, as_ending(failed))], arguments)
        return exit_code(failed.run.status)
    if arguments.json:
        print_json(evaluation.as_data())
    else:
        print(evaluation)
    _report([(evaluation.run.name, as_ending(evaluation))], arguments)
    if not evaluation.breaches:
        keep_baseline(evaluation, arguments)
    return int(bool(evaluation.breaches))


def _compare_engines(arguments: argparse.Namespace) -> int:
    from agentic_nb.commands.engines import compare_engines
    from agentic_nb.runtime.run import RunFailed
    from agentic_nb.runtime.workflow import load

    try:
        with contextlib.redirect_stdout(sys.stderr):
            given = load(arguments.target, {}), parse_inputs(arguments.input), None
            comparison = _until_signalled(partial(compare_engines, *given, arguments, _execute))
    except RunFailed as failed:
        tell(failed)
        return 1
    if arguments.json:
        print_json(comparison.as_data())
    else:
        print(comparison)
    return int(comparison.differs)


async def _execute(run: "LiveRun") -> None:
    _attend(run)
    with contextlib.suppress(asyncio.CancelledError):
        await run.execute()


def _report(endings: Sequence[tuple[str, NotebookRun]], arguments: argparse.Namespace) -> None:
    if arguments.junit or arguments.summary:
        from agentic_nb.commands.headless.reports import write_reports

        write_reports(endings, arguments.junit, arguments.summary)


def _until_signalled(work: Callable[[], Awaitable[T]]) -> T:
    """SIGTERM and a closed terminal cancel the work, as Ctrl-C does."""

    async def main() -> T:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        with contextlib.suppress(AttributeError, RuntimeError):  # Windows, or another thread.
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                    loop.add_signal_handler(number, task.cancel)
        return await work()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(main())
