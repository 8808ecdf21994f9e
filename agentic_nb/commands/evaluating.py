"""`eval`: from its flags to `evaluate`'s options."""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from agentic_nb.commands.arguments import parse_inputs
from agentic_nb.commands.headless.job import NotebookRun
from agentic_nb.commands.run_data import run_data
from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.evaluation.evaluating import carry_out
from agentic_nb.evaluation.options import EvaluationOptions, Execute
from agentic_nb.evaluation.results import Evaluation
from agentic_nb.evaluation.thresholds import refuse_to_store
from agentic_nb.events.status import FAILED, SUCCEEDED
from agentic_nb.runtime.run import Run, RunFailed
from agentic_nb.spec.document import Report
from agentic_nb.spec.table_files import read_text
from agentic_nb.spec.yaml_reader import read_yaml
from agentic_nb.store.files import make_writable

Expand = Callable[[Any], Any]


async def evaluate_as_asked(
    arguments: argparse.Namespace,
    namespace: Mapping[str, Any],
    execute: Execute,
    expand: Expand = lambda value: value,
) -> Evaluation:
    """`expand` puts a notebook's variables in."""
    flags = {name: getattr(arguments, name, None) for name in EvaluationOptions.__annotations__}
    flags["variants"] = _data(flags["variants"], expand)
    flags |= {name: expand(flags[name]) for name in ("against", "replay", "resume", "judge")}
    scorers = [_data(text, expand) for text in arguments.scorer]
    flags |= {
        "scorers": [s for each in scorers for s in (each if isinstance(each, list) else [each])],
        "inputs": {name: expand(value) for name, value in parse_inputs(arguments.input).items()},
        "columns": _pairs(arguments.column, "--column INPUT=COLUMN"),
        "expected": _expected(arguments.expected),
        "rubric": not arguments.no_rubric,
        "resume": flags["resume"].id if isinstance(flags["resume"], Run) else flags["resume"],
    }
    if arguments.save_baseline:
        arguments.save_baseline = Path(expand(arguments.save_baseline))
        refuse_to_store(arguments.save_baseline, bool(arguments.sample))
        make_writable(arguments.save_baseline)
    options = cast(EvaluationOptions, {n: value for n, value in flags.items() if value is not None})
    target, dataset = expand(arguments.target), expand(arguments.dataset)
    return await carry_out(target, dataset, options, namespace, execute)


def keep_baseline(evaluation: Evaluation, arguments: argparse.Namespace) -> None:
    if arguments.save_baseline:
        evaluation.save(arguments.save_baseline)


def as_ending(ended: Evaluation | RunFailed) -> NotebookRun:
    """For the JUnit and Markdown reports."""
    data, seconds = run_data(ended.run, with_results=False), ended.run.state.seconds or 0
    if isinstance(ended, RunFailed):
        return NotebookRun(None, ended.run.status, ended.run.error, False, seconds, [data])
    data["outputs"] = ended.headlines()
    data["notices"] = ended.remarks()
    error = "\n".join(ended.breaches) or None
    return NotebookRun(None, FAILED if error else SUCCEEDED, error, False, seconds, [data])


def _data(text: str | None, expand: Expand) -> Any:
    """A variable, YAML on the line, a YAML file, or else just a word."""
    if text is not None and not (text.lstrip().startswith(("{", "[")) and ":" in text):
        text = expand(text)
    if not isinstance(text, str):
        return text
    is_file = text.lower().endswith((".yaml", ".yml", ".json"))
    if not is_file and not text.lstrip().startswith(("{", "[")):
        return text
    report = Report()
    try:
        document = read_yaml(read_text(Path(text)) if is_file else text, text[:40], report)
    except Invalid as fault:
        raise WorkflowError(Problem(f"eval {fault.message}", fault.remedy)) from None
    report.raise_if_any()
    return document.data


def _expected(flags: list[str]) -> str | dict[str, str] | None:
    if len(flags) == 1 and "=" not in flags[0]:
        return flags[0]
    return _pairs(flags, "--expected OUTPUT=COLUMN") or None


def _pairs(flags: list[str], form: str) -> dict[str, str]:
    if unpaired := [flag for flag in flags if "=" not in flag]:
        raise WorkflowError(Problem(f'"{unpaired[0]}" has no =.', f"Write {form}."))
    return {name.strip(): column for name, _, column in (flag.partition("=") for flag in flags)}
