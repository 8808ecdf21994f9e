"""The source of a module that holds some of a notebook's functions, with all that they use."""

import ast
import builtins
import contextlib
import inspect
import re
import symtable
import textwrap
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from agentic_nb.commands.headless.cells import names_bound
from agentic_nb.commands.settings import sanitize
from agentic_nb.errors import Invalid
from agentic_nb.guard.detectors import SECRETS
from agentic_nb.spec.value_types import with_article
from agentic_nb.store.digests import loose_digest

_ONLY_IN_A_NOTEBOOK = {"get_ipython", "display", "In", "Out"}
# A constant may be made with these. Anything else could read data, or take long, on every import.
_HARMLESS_CALLS = {
    *("compile", "Path", "getenv", "get", "getLogger", "date", "datetime", "timedelta", "Decimal"),
    *("dict", "list", "tuple", "set", "frozenset", "range", "sorted", "len", "int", "float", "str"),
    *("split", "splitlines", "strip", "join", "format", "dedent", "zip", "enumerate", "partial"),
}
_IMPORTS = ast.Import | ast.ImportFrom
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class _Statement(NamedTuple):
    node: ast.stmt
    text: str
    order: int


class Carrier:
    def __init__(self, namespace: Mapping[str, Any], cells: Sequence[str]) -> None:
        """`cells` are those that have been executed, oldest first."""
        self._namespace = namespace
        self._binders: dict[str, list[_Statement]] = {}
        found = (each for cell in cells for each in _statements(cell))
        self._history = [_Statement(*each, order) for order, each in enumerate(found)]
        for statement in self._history:
            for name in _names_defined(statement.node):
                self._binders.setdefault(name, []).append(statement)
        self._imports: dict[str, None] = {}
        self._body: dict[str, None] = {}
        self._seen: set[str] = set()

    def carry(self, name: str) -> None:
        """Raises `Invalid`, with a message that reads on from "it"."""
        if name in self._seen:
            return
        self._seen.add(name)
        try:
            self._carry(name)
        except Invalid:
            self._seen.remove(name)
            raise

    def source(self, title: str) -> str:
        imports = "\n".join(sorted(self._imports, key=lambda line: (line.startswith("from"), line)))
        head = "\n\n".join(filter(None, (f'"""{title}"""', imports)))
        return "\n\n\n".join([head, *self._body]) + "\n"

    def _carry(self, name: str) -> None:
        if name in _ONLY_IN_A_NOTEBOOK and name not in self._binders:
            raise Invalid(f"uses {name}, which only a notebook has.", "Remove that, or import it.")
        if name not in self._namespace:
            if hasattr(builtins, name):
                return
            raise Invalid(f"uses {name}, which is not defined.", "Run the cell that defines it.")
        value, binders = self._namespace[name], self._binders.get(name, [])
        if imports := self._imports_of(name, value, binders):
            self._imports |= dict.fromkeys(imports)
            return
        text = self._definition(name, value, binders[-1] if binders else None)
        if binders and isinstance(binders[-1].node, _DEFINITIONS):
            self._refuse_if_changed(name, binders[-1])
        if any(finding.category == SECRETS for finding in sanitize(text).findings):
            raise Invalid(f"uses {name}, which seems to hold a key.", "Read it from os.environ.")
        for used in _globals_read(text):
            self.carry(used)
        self._body[text] = None

    def _refuse_if_changed(self, name: str, definition: _Statement) -> None:
        """Its source would then no longer make what the notebook has."""
        later = self._history[definition.order + 1 :]
        if change := next((each for each in later if name in _changed_by(each.node)), None):
            message = f"uses {name}, which was changed afterwards by `{change.text[:80]}`."
            raise Invalid(message, "Put that into its definition.")
        for used in _read_when_defined(definition.node):
            binders = self._binders.get(used, [])
            then = [each.text for each in binders if each.order < definition.order][-1:]
            is_constant = binders and not isinstance(binders[-1].node, _IMPORTS | _DEFINITIONS)
            if is_constant and then != [binders[-1].text]:
                message = f"uses {name}, which was defined when {used} had another value."
                raise Invalid(message, f"Run the cell that defines {name} again.")

    def _imports_of(self, name: str, value: Any, binders: list[_Statement]) -> list[str]:
        """All that bind the name, since `import a.b` and `import a.c` both do."""
        nodes = [each.node for each in binders]
        if nodes and isinstance(nodes[-1], _IMPORTS):
            alike = nodes if isinstance(nodes[-1], ast.Import) else nodes[-1:]
            lines = [line for node in alike for line in _single_imports(node, name)]
            return lines if lines[-1].startswith(f"import {name}") else lines[-1:]
        if isinstance(value, types.ModuleType):
            return [f"import {value.__name__}{f' as {name}' * (value.__name__ != name)}"]
        module = inspect.getmodule(value) if callable(value) else None
        if module and module.__name__ != "__main__" and getattr(module, name, None) is value:
            return [f"from {module.__name__} import {name}"]
        return []

    def _definition(self, name: str, value: Any, last: _Statement | None) -> str:
        if inspect.isfunction(value) and value.__qualname__ == name:
            with contextlib.suppress(OSError):  # This is the live one, whatever ran since.
                return textwrap.dedent(inspect.getsource(value)).rstrip()
        if last and isinstance(last.node, _DEFINITIONS) and callable(value):
            return last.text
        is_assigned = last and isinstance(last.node, ast.Assign | ast.AnnAssign)
        if last and is_assigned and self._still_gives(last.node, name, value):
            return last.text
        what = (
            "made by other code" if inspect.isroutine(value) else with_article(type(value).__name__)
        )
        raise Invalid(
            f"uses {name}, which is {what}, and no plain assignment gives its present value.",
            "Pass it in as an input, make it inside the function, or move it to a module of yours.",
        )

    def _still_gives(self, assignment: ast.stmt, name: str, value: Any) -> bool:
        """The assignment, not the value, is carried: that may be a key from the environment."""
        if not all(map(self._is_harmless, _calls_made(assignment))):
            return False
        scratch = dict(self._namespace)
        try:
            exec(compile(ast.Module([assignment], []), "<constant>", "exec"), scratch)
        except Exception:
            return False
        return loose_digest(scratch[name]) == loose_digest(value) is not None

    def _is_harmless(self, call: ast.Call) -> bool:
        called = ast.unparse(call.func)
        word = called.rpartition(".")[2]
        return word in _HARMLESS_CALLS and (word != "get" or called.endswith("environ.get"))


def _statements(cell: str) -> Iterator[tuple[ast.stmt, str]]:
    with contextlib.suppress(SyntaxError, ValueError):
        lines = cell.split("\n")
        for node in ast.parse(cell).body:
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            whole = "\n".join(lines[first - 1 : node.end_lineno])
            part = None if isinstance(node, _DEFINITIONS) else ast.get_source_segment(cell, node)
            yield node, part or whole


def _names_defined(node: ast.stmt) -> Iterable[str]:
    return [node.name] if isinstance(node, _DEFINITIONS) else names_bound(node)


def _single_imports(node: ast.stmt, name: str) -> Iterator[str]:
    if isinstance(node, _IMPORTS):
        start = "" if isinstance(node, ast.Import) else f"from {node.module} "
        aliases = (alias for alias in node.names if name in names_bound(alias))
        yield from (f"{start}import {ast.unparse(alias)}" for alias in aliases)


def _calls_made(node: ast.AST) -> Iterator[ast.Call]:
    if isinstance(node, ast.Call):
        yield node
    for child in () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node):
        yield from _calls_made(child)


def _read_when_defined(node: ast.AST) -> Iterator[str]:
    """In defaults, decorators and a class's body."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node.id
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        if not (is_function and isinstance(child, ast.stmt)):
            yield from _read_when_defined(child)


def _changed_by(statement: ast.stmt) -> Iterator[str]:
    """The names at the root of `a.b = …`, `a.b.append(…)` and `setattr(a, …)`."""
    for node in () if isinstance(statement, _DEFINITIONS) else ast.walk(statement):
        match node:
            case (
                ast.Attribute(value=root, ctx=ast.Store() | ast.Del())
                | ast.Subscript(value=root, ctx=ast.Store() | ast.Del())
                | ast.Expr(ast.Call(ast.Attribute(ast.Attribute(value=root))))
                | ast.Call(ast.Name("setattr"), [root, *_])
            ):
                yield re.split(r"\W", ast.unparse(root))[0]


def _globals_read(text: str) -> Iterator[str]:
    tables = [symtable.symtable(text, "<cell>", "exec")]
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            is_read = symbol.is_referenced() or symbol.is_declared_global()
            if is_read and symbol.is_global() and not symbol.get_name().startswith("__"):
                yield symbol.get_name()
