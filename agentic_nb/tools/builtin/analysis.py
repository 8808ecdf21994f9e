"""An outline and metrics of source code, which is parsed and never run."""

import ast
import io
import tokenize
import warnings
from pathlib import Path
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.tools.builtin.files import read_text
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.workspace import Workspace

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_BRANCHES = (ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler, ast.match_case)


@builtin("read")
def code_analysis(
    workspace: Workspace, file_path: str | None = None, source: str | None = None
) -> dict[str, Any]:
    """Outlines a Python file, or Python source, and measures its size and complexity."""
    if file_path is not None and source is None:
        source = read_text(workspace.fence.path(file_path), file_path)
    elif file_path is not None or source is None:
        raise StepFailure("Give either `file_path` or `source`.")
    lines = source.splitlines()
    metrics = {"lines": len(lines), "blank_lines": sum(not line.strip() for line in lines)}
    if file_path and (suffix := Path(file_path).suffix) not in (".py", ".pyi", ""):
        return {"ast": {"language": suffix[1:], "source": source}, "metrics": metrics}
    tree = _parse(source, file_path or "The source")
    nodes = list(ast.walk(tree))
    complexities = [_complexity(node) for node in nodes if isinstance(node, _Function)]
    tokens = tokenize.generate_tokens(io.StringIO(source, newline=None).readline)
    metrics |= {
        "comments": sum(token.type == tokenize.COMMENT for token in tokens),
        "classes": sum(isinstance(node, ast.ClassDef) for node in nodes),
        "functions": len(complexities),
        "total_complexity": sum(complexities),
        "max_complexity": max(complexities, default=0),
    }
    outline = {"language": "python", "imports": _imports(nodes), **_members(tree)}
    return {"ast": outline | {"source": source}, "metrics": metrics}


def _parse(source: str, name: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about that code, not the user's.
            return ast.parse(source)
    except SyntaxError as error:
        raise StepFailure(
            f"{name} is not valid Python, line {error.lineno}: {error.msg}."
        ) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise StepFailure(f"{name} can't be parsed: {error or 'it nests too deeply'}.") from None


def _imports(nodes: list[ast.AST]) -> list[str]:
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    origins = (node for node in nodes if isinstance(node, ast.ImportFrom))
    return sorted(names | {"." * node.level + (node.module or "") for node in origins})


def _members(owner: ast.Module | ast.ClassDef) -> dict[str, Any]:
    classes = [
        {"name": node.name, "line": node.lineno, **_members(node)}
        for node in owner.body
        if isinstance(node, ast.ClassDef)
    ]
    functions = [
        {
            "name": node.name,
            "line": node.lineno,
            "arguments": ast.unparse(node.args),
            "has_docstring": ast.get_docstring(node) is not None,
            "complexity": _complexity(node),
        }
        for node in owner.body
        if isinstance(node, _Function)
    ]
    return {"classes": classes, "functions": functions}


def _complexity(function: _Function) -> int:
    """Cyclomatic: one, and one more for each branch. An inner function counts by itself."""
    total, nodes = 1, list(ast.iter_child_nodes(function))
    for node in nodes:
        if not isinstance(node, _Function):
            total += isinstance(node, _BRANCHES)
            total += len(node.values) - 1 if isinstance(node, ast.BoolOp) else 0
            total += len(node.ifs) + 1 if isinstance(node, ast.comprehension) else 0
            nodes += ast.iter_child_nodes(node)
    return total
