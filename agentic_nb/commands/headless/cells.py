"""What a notebook's cells say, told from their text alone."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

WORKFLOW_MAGIC = re.compile(r"((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%workflow(?:[ \t]+(.*))?(?:\n|$)")
_RUN_LINE = re.compile(r"(?m)^[ \t]*(?:[\w, ]+=[ \t]*)?%workflow[ \t]+(run[ \t].*)")
_ESCAPE = re.compile(r"(?m)^([ \t]*)(?:([\w, ]+=)[ \t]*)?[%!](?![= ]).*|^.*\?$")
_RUNS_PYTHON = re.compile(r"\s*%%(time|capture|prun)\b")
_DEFINES_UNSEEN = re.compile(r"(?m)^\s*%(run|store|load|autoimport)\s|\b(exec|globals)\(")


@dataclass(frozen=True, slots=True)
class Cell:
    number: int  # From 1.
    tags: list[str]
    flags: str = ""
    workflow: str | None = None  # Its YAML, with each line where it is in the cell.
    tree: ast.Module | None = None
    run_lines: list[str] = field(default_factory=list)  # What follows each `%workflow`.
    is_opaque: bool = False  # It may define names that its text doesn't show.

    def nodes(self) -> Iterator[ast.AST]:
        return ast.walk(self.tree) if self.tree else iter(())


def code_cells(notebook: Any) -> Iterator[Cell]:
    for number, cell in enumerate(notebook.cells, start=1):
        source, tags = cell.source.replace("\r\n", "\n"), list(cell.metadata.get("tags", ()))
        if cell.cell_type != "code" or "skip-execution" in tags:
            continue
        if magic := WORKFLOW_MAGIC.match(source):
            yield Cell(number, tags, magic[2] or "", f"{magic[1]}\n{source[magic.end() :]}")
        elif _RUNS_PYTHON.match(source) or not source.lstrip().startswith("%%"):
            tree = _parsed(source) or _parsed(_ESCAPE.sub(r"\1\2...", source))
            has_star = any(getattr(n, "name", "") == "*" for n in ast.walk(tree or ast.Pass()))
            is_opaque = tree is None or has_star or bool(_DEFINES_UNSEEN.search(source))
            yield Cell(number, tags, "", None, tree, _RUN_LINE.findall(source), is_opaque)


def names_bound(node: ast.AST) -> Iterator[str]:
    """The globals that a module or a statement binds."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
            yield from (n for g in ast.walk(node) if isinstance(g, ast.Global) for n in g.names)
        case ast.alias():
            yield node.asname or node.name.partition(".")[0]
        case ast.Name(ctx=ast.Store()):
            yield node.id
        case ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from names_bound(child)


def _parsed(source: str) -> ast.Module | None:
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None
