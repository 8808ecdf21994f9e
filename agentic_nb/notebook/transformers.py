"""Rewrites a cell so that our magics are awaited on the kernel's own loop.

Magics are synchronous. Turning the call into a top-level `await` blocks the cell but not the loop,
which is what lets clicks on the canvas through.
"""

import ast
import inspect
import re
from collections.abc import Iterator

from agentic_nb import host

_MAGIC_LINE = re.compile(r"\s*%%workflow(\s|$)")
_ENTRIES = {"run_cell_magic": "run_cell", "run_line_magic": "run_line"}
_MAGICS = "get_ipython().magics_manager.registry['WorkflowMagics']"
_NO_AWAIT_INSIDE = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef


def claim_cell(lines: list[str]) -> list[str]:
    """Turns a `%%workflow` cell into its call before IPython tidies it as if it were Python.

    IPython would strip `>>>` from prompts, and refuse a comment above the magic.
    """
    for position, line in enumerate(lines):
        if magic := _MAGIC_LINE.match(line):
            flags = line[magic.end() :].strip()
            body = "".join([*lines[:position], *lines[position + 1 :]])
            return [f"get_ipython().run_cell_magic('workflow', {flags!r}, {body!r})\n"]
        if line.strip() and not line.lstrip().startswith("#"):
            break
    return lines


# This keeps it out of a terminal's check for whether the cell has been typed to its end.
claim_cell.has_side_effects = True  # type: ignore[attr-defined]


def await_magics(lines: list[str]) -> list[str]:
    source = "".join(lines)
    if "_magic('workflow'" not in source or not _can_await():
        return lines
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return lines
    encoded = source.encode().splitlines(keepends=True)  # The tree's columns count bytes.
    for call, is_statement in reversed(list(_magic_calls(tree))):
        assert isinstance(call.func, ast.Attribute)
        if call.lineno != call.end_lineno:
            continue
        arguments = ", ".join(map(ast.unparse, call.args[1:]))
        discard = ", as_statement=True" if is_statement and len(call.args) == 2 else ""
        awaited = f"(await {_MAGICS}.{_ENTRIES[call.func.attr]}({arguments}{discard}))"
        line = encoded[call.lineno - 1]
        start, end = line[: call.col_offset], line[call.end_col_offset :]
        encoded[call.lineno - 1] = start + awaited.encode() + end
    return [line.decode() for line in encoded]


def _can_await() -> bool:
    """Not inside running code: `%%time` and `%%capture` transform a cell and run it at once."""
    shell = host.shell()
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "run_code" and frame.f_locals.get("self") is shell:
            return False
        frame = frame.f_back
    return bool(shell.autoawait) and shell.loop_runner is shell.loop_runner_map["asyncio"][0]


def _magic_calls(node: ast.AST) -> Iterator[tuple[ast.Call, bool]]:
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.Call(
                func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")), attr=method),
                args=[ast.Constant(value="workflow"), *_],
            ) if method in _ENTRIES:
                yield child, isinstance(node, ast.Expr)
            case _ if not isinstance(child, _NO_AWAIT_INSIDE):
                yield from _magic_calls(child)
