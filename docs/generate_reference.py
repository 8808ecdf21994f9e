"""`make reference` writes reference.md from the models that check workflows, settings and flags."""

import argparse
import json
import re
from pathlib import Path

from agentic_nb.commands.arguments import cell_parser, command_parser
from agentic_nb.settings.schema import Values
from agentic_nb.spec import schema

DOCS = Path(__file__).parent
KEYS = {
    "Top level": schema.WorkflowKeys,
    "An input": schema.InputKeys,
    "An output": schema.OutputKeys,
    "A step": schema.StepKeys,
    "`retry`": schema.RetryKeys,
    "`verify`": schema.VerifyKeys,
    "A subtask": schema.SubtaskKeys,
    "`budget`": schema.BudgetKeys,
}
KINDS = {
    "string": "text",
    "boolean": "1 or 0",
    "integer": "a whole number",
    "number": "a number",
    "array": "a list, with commas between",
    "object": "a table in `agentic.toml`, or JSON",
}
HEAD = """# Reference

Every key, setting and flag, as the code declares them. `make reference` writes this page. For what they do, start at [the language](language.md), [the settings](providers.md) and [the command line](cli.md). The HTTP API describes itself at `/agentic/api/openapi.json`.
"""  # noqa: E501


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = (" | ".join(cell.replace("|", "\\|") for cell in line) for line in lines)
    return f"\n{title}\n\n" + "".join(f"| {line} |\n" for line in cells)


def default(field):
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, "", [], {}) else f"`{json.dumps(value).strip(chr(34))}`"


def keys(model):
    for name, field in model.model_fields.items():
        yield f"`{field.alias or name}`", field.description or "anything", default(field)


def pages_on(variable):
    key = variable.removeprefix("AGENTIC_").lower()
    mention = re.sub(r"_\d$", "_", variable) + rf"(?:\b|(?<=_))|\[{key}[].]"
    pages = (page for page in sorted(DOCS.glob("*.md")) if page.stem != "reference")
    return [page for page in pages if re.search(mention, page.read_text("utf-8"))]


def settings():
    shapes = Values.model_json_schema()["properties"]
    for field in Values.model_fields.values():
        shape = shapes[field.alias].get("anyOf", [shapes[field.alias]])[0]
        takes = ", ".join(shape.get("enum", ())) or KINDS[shape["type"]]
        links = ", ".join(f"[{page.stem}]({page.name})" for page in pages_on(field.alias))
        yield f"`{field.alias}`", takes, default(field), links


def flags(parser):
    for action in parser._actions[1:]:
        value = "" if action.nargs == 0 else action.metavar or action.dest
        value = "|".join(action.choices) if action.choices else value
        yield f"`{' '.join([*action.option_strings[-1:], value]).strip()}`", action.help or ""


def reference():
    top = command_parser("agentic-nb", in_notebook=False)
    (commands,) = (a.choices for a in top._actions if isinstance(a, argparse._SubParsersAction))
    parsers = {f"agentic-nb {name}": parser for name, parser in commands.items()}
    return "".join(
        [
            HEAD,
            "\n## Workflow keys\n",
            *(table(f"### {t}", ["Key", "Takes", "Default"], keys(m)) for t, m in KEYS.items()),
            table("## Settings", ["Variable", "Takes", "Default", "See"], settings()),
            "\n## Commands\n",
            *(
                table(f"### `{name}`", ["Argument", "Meaning"], rows)
                for name, parser in ({"%%workflow": cell_parser()} | parsers).items()
                if (rows := list(flags(parser)))
            ),
        ]
    )


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference(), "utf-8")
