"""The one grammar behind `agentic-nb`, `%workflow` and `%%workflow`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.spec.table_files import read_text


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

    validate = commands.add_parser("validate", help="check workflows without running anything")
    validate.add_argument("targets", nargs="+", metavar="target", help="a name or a YAML file")

    listing = commands.add_parser("list", help="list the workflows, models or tools")
    listing.add_argument("what", nargs="?", choices=["workflows", "models", "tools"])
    listing.add_argument("--probe", action="store_true", help="ask MCP servers for their tools")

    doctor = commands.add_parser("doctor", help="show what is set up, and what each tier uses")
    doctor.add_argument("--probe", action="store_true", help="contact every provider, at no cost")

    _add_output_flag(commands.add_parser("demo", help="run the quickstart notebook headless"))
    commands.add_parser("version", help="show the installed version")
    if not in_notebook:
        for command in (run, listing, doctor):
            command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def cell_parser() -> Parser:
    parser = Parser(prog="%%workflow", description="Runs the cell's YAML as a workflow.")
    parser.add_argument("--define", action="store_true", help="register and draw it, but don't run")
    _add_run_flags(parser, in_notebook=True)
    return parser


def _add_run_flags(parser: argparse.ArgumentParser, in_notebook: bool) -> None:
    for flag, metavar, about in (
        ("--input", "K=V", "give an input, or several in FILE.json"),
        ("--only", "STEP", "run just this step and the steps that it needs"),
        ("--approve", "STEP", "approve this gate without asking"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=about)
    if in_notebook:
        parser.add_argument("--as", dest="variable", type=identifier, help="name the result")
        parser.add_argument("--background", action="store_true", help="let other cells run")


def _add_output_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.ipynb", help="where the executed notebook goes"
    )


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
