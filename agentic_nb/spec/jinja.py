"""Compiles expressions that are more than a dotted path.

Each path from one of our roots is rewritten into a call of `scope.read`. That finds a step's
dependencies, and gives null and missing keys one meaning whether or not Jinja is involved.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from agentic_nb.errors import Invalid, StepFailure, closest, suggest
from agentic_nb.spec import allowance, limits
from agentic_nb.spec.sandbox import Sandbox, settled
from agentic_nb.spec.scope import Path, Scope
from agentic_nb.spec.syntax import ROOTS
from agentic_nb.spec.text import shorten

_Compiled = tuple[Callable[[Scope], Any], tuple[Path, ...]]

_sandbox = Sandbox()
_STATEMENTS = (nodes.Output, nodes.For, nodes.If, nodes.Assign)
_ASKS_IF_PRESENT = ("default", "d", "defined", "undefined")
_TAKES_A_FRAME = ("length", "count", "default", "d")
_HINTS = {
    "&&": "Write `and` for &&.",
    "||": "Write `or` for ||.",
    "===": "Compare with ==.",
    "'!'": "Write `not` for !.",
    "'$'": "Write ${ once, around the whole expression, and close it with }.",
} | dict.fromkeys("\u2018\u2019\u201c\u201d", "Replace the curly quotes with straight ones.")


@lru_cache(maxsize=1024)
def compile_expression(source: str) -> _Compiled:
    rewriter = _Rewriter()
    with _explaining(source):
        parser = Parser(_sandbox, source, state="variable")
        expression = rewriter.visit(parser.parse_expression())
        if not parser.stream.eos:
            parser.fail(f"unexpected {parser.stream.current.value!r}")
        template = _build([nodes.Assign(nodes.Name("value", "store"), expression)])

    def evaluate(scope: Scope) -> Any:
        context = template.new_context({"_scope": scope, **_sandbox.globals}, shared=True)
        for _ in template.root_render_func(context):
            pass
        return settled(context.vars["value"])

    return _guarded(evaluate, source), tuple(rewriter.reads)


def compile_statements(source: str) -> _Compiled:
    rewriter = _Rewriter()
    with _explaining(source):
        template = _build(rewriter.visit(_sandbox.parse(source)).body)
    return _guarded(lambda scope: template.render(_scope=scope), source), tuple(rewriter.reads)


def _build(body: list[nodes.Node]) -> Any:
    tree = nodes.Template(body, lineno=1).set_lineno(1).set_environment(_sandbox)
    assert isinstance(tree, nodes.Template)
    return _sandbox.from_string(tree)


def _quoted(source: str) -> str:
    return f"`{shorten(' '.join(source.split()), 80)}`"


@contextmanager
def _explaining(source: str) -> Iterator[None]:
    try:
        yield
    except TemplateSyntaxError as error:
        evidence = f"{error.message} {source}"
        remedy = next(
            (hint for sign, hint in _HINTS.items() if sign in evidence),
            "Expressions follow Jinja's syntax, as in ${inputs.count + 1} or ${inputs.a} == 'x'.",
        )
        reason = str(error.message).rstrip(".")
        raise Invalid(f"has an error in {_quoted(source)}: {reason}.", remedy) from None
    except (RecursionError, SyntaxError, MemoryError, ValueError):
        message = f"has an expression that can't be compiled: {_quoted(source)}."
        raise Invalid(message, "Simplify it, or move the logic to a python step.") from None


def _guarded(evaluate: Callable[[Scope], Any], source: str) -> Callable[[Scope], Any]:
    def guarded(scope: Scope) -> Any:
        earlier = allowance.left.set(limits.MADE_CHARACTERS)
        try:
            return evaluate(scope)
        except StepFailure:
            raise
        except Exception as error:
            raise StepFailure(f"Can't evaluate {_quoted(source)}: {error}.") from None
        finally:
            allowance.left.reset(earlier)

    return guarded


def _filtered(node: nodes.Node, name: str, *args: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, list(args), [], None, None)


class _Rewriter(NodeTransformer):
    def __init__(self) -> None:
        self.reads: list[Path] = []
        self._locals: frozenset[str] = frozenset()

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        if isinstance(node, nodes.Stmt) and not isinstance(node, _STATEMENTS):
            message = f"uses a {{% {type(node).__name__.lower()} %}} statement."
            raise Invalid(message, "Only for, if and set are available.", near="{%")
        return super().generic_visit(node)

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if path := self._path(node, "$read"):
            return path
        if node.ctx == "load" and node.name not in {*self._locals, *_sandbox.globals}:
            match = closest(node.name, [*ROOTS, *self._locals, *_sandbox.globals], cutoff=0.75)
            remedy = (
                f"Paths start with one of {', '.join(ROOTS)}. Text needs quotes: '{node.name}'."
            )
            raise Invalid(
                f'reads "{node.name}", which is not a known name.',
                f'Did you mean "{match}"?' if match else remedy,
                near=node.name,
            )
        return node

    def visit_Getattr(self, node: nodes.Expr) -> Any:
        return self._path(node, "$read") or self.generic_visit(node)

    def visit_Getitem(self, node: nodes.Getitem) -> Any:
        return self.visit_Getattr(node)

    def visit_Call(self, node: nodes.Call) -> Any:
        if not isinstance(node.node, nodes.Getattr):
            return self.generic_visit(node)
        args = [nodes.Const(node.node.attr), *node.args]
        call = nodes.Filter(
            node.node.node, "$call", args, node.kwargs, node.dyn_args, node.dyn_kwargs
        )
        return self.generic_visit(call)

    def visit_Filter(self, node: nodes.Filter) -> Any:
        self._visit_applied(node, "filter", _sandbox.public_filters)
        if node.name in _TAKES_A_FRAME:
            return node
        assert node.node is not None
        node.node = _filtered(node.node, "$listed")
        return _filtered(node, "$eager")

    def visit_Test(self, node: nodes.Test) -> Any:
        self._visit_applied(node, "test", tuple(_sandbox.tests))
        return node

    def _visit_applied(self, node: Any, kind: str, known: tuple[str, ...]) -> None:
        if node.name not in known:
            message = f'uses the {kind} "{node.name}", which does not exist.'
            raise Invalid(message, suggest(node.name, known), near=node.name)
        subject, node.node = node.node, None
        self.generic_visit(node)
        optional = node.name in _ASKS_IF_PRESENT and self._path(subject, "$read_if_present")
        node.node = optional or self.visit(subject)

    def visit_Output(self, node: nodes.Output | nodes.Concat) -> Any:
        node.nodes = [
            _filtered(
                nodes.Const(part.data)
                if isinstance(part, nodes.TemplateData)
                else self.visit(part),
                "string",
            )
            for part in node.nodes
        ]
        return node

    def visit_Concat(self, node: nodes.Concat) -> Any:
        return self.visit_Output(node)

    def visit_And(self, node: nodes.And | nodes.Or) -> Any:
        node.left, node.right = _filtered(self.visit(node.left), "$truth"), self.visit(node.right)
        return node

    def visit_Or(self, node: nodes.Or) -> Any:
        return self.visit_And(node)

    def visit_Not(self, node: nodes.Not) -> Any:
        node.node = _filtered(self.visit(node.node), "$truth")
        return node

    def visit_For(self, node: nodes.For) -> Any:
        sequence, node.iter = self.visit(node.iter), nodes.Const(None)
        outer = self._locals
        self._locals |= {"loop", *_names(node.target)}
        self.generic_visit(node)
        self._locals = outer
        node.iter = _filtered(sequence, "$looped")
        return node

    def visit_Assign(self, node: nodes.Assign) -> Any:
        self.generic_visit(node)
        node.node = _filtered(node.node, "$weighed")
        self._locals |= _names(node.target)
        return node

    def _path(self, node: nodes.Node, reader: str) -> nodes.Expr | None:
        """The rewritten form of `node`, if it is a path from one of our roots."""
        keys: list[nodes.Node] = []
        while isinstance(node, nodes.Getattr | nodes.Getitem):
            key: nodes.Node = (
                nodes.Const(node.attr) if isinstance(node, nodes.Getattr) else node.arg
            )
            if isinstance(key, nodes.Slice):
                return None
            keys.insert(0, key)
            node = node.node
        if not isinstance(node, nodes.Name) or node.ctx != "load" or node.name not in ROOTS:
            return None
        known: list[Any] = [node.name]
        for key in keys:
            if not isinstance(key, nodes.Const):
                break
            known.append(key.value)
        if node.name in self._locals and known[:2] != ["loop", "round"]:
            return None
        self.reads.append(tuple(known))
        path = nodes.Tuple([nodes.Const(node.name), *map(self.visit, keys)], "load")
        return _filtered(nodes.Name("_scope", "load"), reader, path)


def _names(target: nodes.Node) -> set[str]:
    found = [target] if isinstance(target, nodes.Name) else target.find_all(nodes.Name)
    return {name.name for name in found}
