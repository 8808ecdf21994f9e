"""The one grammar behind `agentic-nb`, `%workflow` and `%%workflow`."""

import argparse
import json
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, cast

from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.runtime.options import Options

_RUN = "a run's id, a workflow's name for its newest run, or an executed notebook"


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise WorkflowError(Problem(f"{message}.", self.format_usage().strip(), self.prog))


def command_parser(program: str, in_notebook: bool) -> Parser:
    parser = Parser(prog=program, description="Multi-agent LLM workflows in Jupyter notebooks.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a workflow or a notebook")
    run.add_argument("target", help="a workflow's name, a YAML file or a notebook")
    _add_run_flags(run, in_notebook)
    _add_output_flag(run)
    resume = commands.add_parser("resume", help="go on with a run, repeating nothing finished")
    resume.add_argument("run", help=_RUN)
    _add_run_flags(resume, in_notebook, can_name_a_run=False)
    _add_output_flag(resume)
    sweep = commands.add_parser("sweep", help="run a notebook for each row of a table")
    sweep.add_argument("target", metavar="notebook")
    sweep.add_argument(
        "table", help="a CSV, JSON Lines or Parquet file with a column per parameter"
    )
    sweep.add_argument("-j", "--jobs", type=int, metavar="N", help="how many kernels at once")
    sweep.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="for the notebooks")
    _add_shared_flags(sweep)
    evaluate = commands.add_parser("eval", help="score a workflow over a table of cases")
    _add_evaluation_flags(evaluate, in_notebook)
    compare = commands.add_parser("compare-engines", help="see if two engines agree on a workflow")
    compare.add_argument("target", metavar="workflow", help="a workflow's name or a YAML file")
    compare.add_argument("--engine", default="langgraph", help="the one to compare with native")
    _add_shared_flags(compare)
    about_runs = _add_store_commands(commands.add_parser)
    diff = _add_sharing_commands(commands.add_parser, in_notebook)

    validate = commands.add_parser("validate", help="check workflows without running anything")
    validate.add_argument(
        "targets", nargs="+", metavar="target", help="a name, a YAML file or a notebook"
    )

    listing = commands.add_parser("list", help="list workflows, agents, models, tools or engines")
    listing.add_argument(
        "what", nargs="?", choices=["workflows", "agents", "models", "tools", "engines"]
    )
    listing.add_argument("--probe", action="store_true", help="ask MCP servers for their tools")

    doctor = commands.add_parser("doctor", help="show what is set up, and what each tier uses")
    doctor.add_argument("--probe", action="store_true", help="contact every provider, at no cost")

    demo = commands.add_parser("demo", help="run the quickstart notebook headless")
    _add_output_flag(demo)
    commands.add_parser("version", help="show the installed version")
    if not in_notebook:
        serve = commands.add_parser("serve", help="offer this folder's workflows over HTTP")
        serve.add_argument("--port", type=int, default=8321, help="0 for any free one")
        serve.add_argument("--host", default="127.0.0.1", help="the address to listen on")
        serve.add_argument("--allow-edits", action="store_true", help="let clients save workflows")
        for command in (
            run,
            resume,
            sweep,
            evaluate,
            demo,
            *about_runs,
            diff,
            compare,
            listing,
            doctor,
        ):
            command.add_argument("--json", action="store_true", help="print the result as JSON")
        for command in (run, resume, sweep, evaluate, demo):
            command.add_argument("--junit", type=Path, metavar="FILE.xml", help="write JUnit XML")
            command.add_argument("--summary", type=Path, metavar="FILE.md", help="write Markdown")
        diff.add_argument("--exit-code", action="store_true", help="exit with 1 if they differ")
    return parser


def _add_evaluation_flags(parser: Parser, in_notebook: bool) -> None:
    parser.add_argument("target", metavar="workflow", help="a workflow's name or a YAML file")
    parser.add_argument("dataset", help="a CSV, JSON Lines or Parquet file with a row per case")
    for flag, metavar, about in (
        ("--expected", "[OUTPUT=]COLUMN", "the column with the right answers"),
        ("--column", "INPUT=COLUMN", "the column for an input of another name"),
        ("--scorer", "SCORER", "a type, a function, a {mapping} or a YAML file of them"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=about)
    for flag, kind, metavar, about in (
        ("--variants", str, "FILE.yaml", "the changes to compare, by name"),
        ("--repeats", int, "N", "run each case N times"),
        ("--sample", int, "N", "only the first N cases"),
        ("--concurrency", int, "N", "how many cases at once"),
        ("--budget", float, "USD", "for the whole evaluation"),
        ("--judge", str, "MODEL", "the model that judges"),
        ("--min-score", float, "SHARE", "fail below this score, from 0 to 1"),
        ("--min-case-score", float, "SHARE", "fail if any case is below this"),
        ("--min-grade", str, "GRADE", "fail below this grade"),
        ("--against", str, "FILE.json", "fail if it scores below this stored baseline"),
        ("--max-drop", float, "SHARE", "by more than this"),
        ("--save-baseline", str, "FILE.json", "store the scores, if they pass"),
        ("--resume", str, "RUN", "go on with this run of the cases"),
    ):
        parser.add_argument(flag, type=kind, metavar=metavar, help=about)
    parser.add_argument("--no-rubric", action="store_true", help="skip its `evaluation` block")
    parser.add_argument("--fresh", action="store_true", help="take nothing from the cache")
    _add_shared_flags(parser)
    if in_notebook:
        parser.add_argument("--as", dest="variable", type=identifier, help="name the result")


def _add_sharing_commands(add: Callable[..., Parser], in_notebook: bool) -> Parser:
    diff = add("diff", help="compare two runs or notebooks")
    for side in "ab":
        diff.add_argument(side, metavar=side.upper(), help=_RUN)

    export = add("export", help="write a run as an offline page, or as JSON")
    export.add_argument("run", help=_RUN)
    export.add_argument("-o", "--output", type=Path, metavar="FILE", help="a .html or .json file")
    export.add_argument("--format", choices=["html", "json"])
    export.add_argument("--json", dest="format", action="store_const", const="json")

    if in_notebook:
        save = add("save", help="write a cell's workflow and its functions to workflows/")
        save.add_argument("target", nargs="?", metavar="name", help="default: the last one defined")
        save.add_argument("--force", action="store_true", help="replace files that differ")
    return diff


def _add_store_commands(add: Callable[..., Parser]) -> list[Parser]:
    """Gives those whose result is data."""
    runs = add("runs", help="list the stored runs, newest first")
    runs.add_argument("--workflow", metavar="NAME")
    runs.add_argument("--status")
    runs.add_argument("--since", metavar="AGE", help="such as 2h or 7d")
    runs.add_argument("--limit", type=int, default=20, metavar="N")
    runs.add_argument("--offset", type=int, default=0, metavar="N")

    show = add("show", help="show a stored run")
    show.add_argument("run", help=_RUN)

    for verb in ("approve", "reject"):
        answer = add(verb, help=f"{verb} a gate that a run waits at")
        answer.add_argument("run", help=_RUN)
        answer.add_argument("step")
        answer.add_argument("--comment", default="")
        answer.add_argument("--content", metavar="HASH", help="only if it still has this content")

    prune = add("prune", help="delete the oldest runs, and the cache that is as old")
    prune.add_argument("--older-than", metavar="AGE", help="such as 30d")
    prune.add_argument("--max-size", metavar="SIZE", help="such as 500MB")
    return [runs, show]


def cell_parser() -> Parser:
    parser = Parser(prog="%%workflow", description="Runs the cell's YAML as a workflow.")
    parser.add_argument("--define", action="store_true", help="register and draw it, but don't run")
    _add_run_flags(parser, in_notebook=True)
    return parser


def _add_shared_flags(parser: Parser) -> None:
    """Those that apply to a whole notebook too."""
    for flag, metavar, about in (
        ("--input", "K=V", "give an input, or several in FILE.json"),
        ("--approve", "STEP", "approve this gate without asking"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=about)
    parser.add_argument("--cache", action="store_true", default=None, help="reuse cached replies")
    parser.add_argument("--replay", metavar="NOTEBOOK", help="answer every call from its record")
    parser.add_argument(
        "--live-on-miss", action="store_true", help="in a replay, make the calls that it lacks"
    )


def _add_run_flags(parser: Parser, in_notebook: bool, can_name_a_run: bool = True) -> None:
    _add_shared_flags(parser)
    about = "run just this step and the steps that it needs"
    parser.add_argument("--only", action="append", default=[], metavar="STEP", help=about)
    parser.add_argument(
        "--sample", type=int, metavar="N", help="run N items, and forecast the rest"
    )
    parser.add_argument("--fresh", action="store_true", help="take nothing from the cache")
    parser.add_argument("--engine", metavar="NAME", help="one of `list engines`")
    about = "call this function with each of the run's events"
    parser.add_argument(
        "--observer", dest="observers", action="append", default=[], metavar="NAME", help=about
    )
    if can_name_a_run:
        parser.add_argument("--resume", metavar="RUN", help="go on with this run")
    if in_notebook:
        parser.add_argument("--as", dest="variable", type=identifier, help="name the result")
        parser.add_argument("--background", action="store_true", help="let other cells run")


def _add_output_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.ipynb", help="where the executed notebook goes"
    )


def parse_line(parser: Parser, line: str) -> argparse.Namespace | None:
    """A magic's line. None after `--help`."""
    lexer = shlex.shlex(re.sub(r"\s#\s[^'\"]*$", "", f" {line}"), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # For Windows paths.
    try:
        return parser.parse_args(list(lexer))
    except ValueError:
        raise WorkflowError(Problem("a quote is never closed.", "Close it.", parser.prog)) from None
    except SystemExit:
        return None


def run_options(arguments: argparse.Namespace) -> Options:
    return cast(Options, {name: getattr(arguments, name) for name in Options.__annotations__})


def identifier(text: str) -> str:
    if not text.isidentifier():
        raise ValueError(text)
    return text


def parse_inputs(flags: Sequence[str]) -> dict[str, Any]:
    """Values stay text here. Each is converted later, by the type that its input declares."""
    inputs: dict[str, Any] = {}
    for flag in flags:
        name, is_pair, value = flag.partition("=")
        try:
            is_json = not is_pair or flag.lstrip().startswith("{")
            inputs |= _json_inputs(flag) if is_json else {name.strip(): value}
        except Invalid as fault:
            raise WorkflowError(Problem(f"--input {fault.message}", fault.remedy)) from None
    return inputs


def _json_inputs(flag: str) -> dict[str, Any]:
    from agentic_nb.spec.table_files import read_text

    is_inline = flag.lstrip().startswith("{")
    if not is_inline and not flag.lower().endswith(".json"):
        raise Invalid("has no = and names no JSON file.", "Write --input K=V or --input FILE.json.")
    remedy = 'Give one JSON object, such as {"tone": "dry"}.'
    try:
        values = json.loads(flag if is_inline else read_text(Path(flag)))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{'' if is_inline else flag + ' '}is not JSON: {error}.", remedy) from None
    if not isinstance(values, dict):
        raise Invalid(f"{flag} holds no JSON object.", remedy)
    return values
