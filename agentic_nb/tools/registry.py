"""Finds a tool by name. Only `find_tool` imports anything."""

import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, get_args

from agentic_nb import host
from agentic_nb.errors import Invalid, Problem, WorkflowError, closest, suggest
from agentic_nb.spec.document import Source
from agentic_nb.spec.functions import check_target, find_function
from agentic_nb.tools.declaration import DECLARED, Risk

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from agentic_nb.tools.tool import FunctionTool

_MODULES = {
    "files": "file_read file_list file_write file_copy file_move file_delete directory_create",
    "search": "grep search_files",
    "git": "git_status git_diff git_log git_commit",
    "web": "http_get http_post",
    "commands": "shell execute_python build_app",
    "analysis": "code_analysis",
    "queries": "json_transform",
    "transforms": "template_render config_merge",
    "formats": "json_load json_dump yaml_load yaml_dump",
    "context": "context_get context_set",
    "memory": "memory_upsert memory_get memory_list memory_search memory_delete",
    "facts": "verify_fact",
    "voting": "consensus",
    "shop": "order_status refund_policy",
}
BUILT_IN = {name: module for module, names in _MODULES.items() for name in names.split()}


def is_mcp(name: str) -> bool:
    return "/" in name


def check_tool(name: str, namespace: Mapping[str, Any]) -> None:
    if is_mcp(name) or name in BUILT_IN or name in DECLARED:
        return
    if ":" in name or name.partition(".")[0] in namespace:
        check_target(name, namespace)
    elif name not in entry_points():
        own = [key for key, value in namespace.items() if inspect.isfunction(value)]
        otherwise = "Run the cell that defines it first, or see `list tools`."
        remedy = suggest(name, [*own, *DECLARED, *BUILT_IN, *entry_points()], otherwise)
        raise Invalid(f'uses the tool "{name}", but there is none.', remedy, near=name)


def refuse_misspelt(guarded: Iterable[str]) -> None:
    """A policy that misses its tool guards nothing. It may name one that is not defined here."""
    known = {*BUILT_IN, *DECLARED, *host.notebook_namespace()}
    for name in guarded:
        match = None if name in known or "*" in name else closest(name, BUILT_IN, 0.85)
        if match or name in get_args(Risk):
            remedy = f'Did you mean "{match}"?' if match else "List names or patterns, not risks."
            raise WorkflowError(Problem(f'A tool policy names "{name}", which is no tool.', remedy))


def find_tool(name: str, source: Source) -> "FunctionTool":
    function = _function(name, source)
    # A method is a new object at each look-up, and its owner may not be hashable.
    return (_tool_for if inspect.isfunction(function) else _tool_for.__wrapped__)(name, function)


@lru_cache
def _tool_for(name: str, function: Callable[..., Any]) -> "FunctionTool":
    from agentic_nb.tools.tool import FunctionTool

    return FunctionTool(name, function)


def _function(name: str, source: Source) -> Callable[..., Any]:
    """The user's own function wins over anything else of its name."""
    own = source.namespace.get(name)
    found: Any
    if inspect.isfunction(own):
        return own
    if name in DECLARED:
        return DECLARED[name]
    if name in BUILT_IN:
        found = built_in(name)
    elif (
        ":" not in name
        and name.partition(".")[0] not in source.namespace
        and name in entry_points()
    ):
        try:
            found = entry_points()[name].load()
        except Exception as error:
            message = f'uses the tool "{name}", whose package can\'t be loaded: {error!r}.'
            raise Invalid(message, "Mend or reinstall that package.") from None
    else:
        found = find_function(name, source)
    function: Callable[..., Any] = found
    return function


def built_in(name: str) -> Any:
    return getattr(importlib.import_module(f"agentic_nb.tools.builtin.{BUILT_IN[name]}"), name)


@cache
def entry_points(kind: str = "tools") -> dict[str, "EntryPoint"]:
    from importlib import metadata

    return {entry.name: entry for entry in metadata.entry_points(group=f"agentic_nb.{kind}")}
