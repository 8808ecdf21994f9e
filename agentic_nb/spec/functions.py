"""Finds the function that a `python:` step names. Only `find_function` imports anything."""

import importlib
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from agentic_nb.errors import Invalid, closest
from agentic_nb.spec.document import Source
from agentic_nb.spec.runnables import as_function, is_runnable

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_TARGET = re.compile(rf"(?:{_DOTTED}:)?{_DOTTED}")


def check_target(target: str, namespace: Mapping[str, Any]) -> None:
    if not _TARGET.fullmatch(target):
        raise Invalid(
            "must name a function under `python`.",
            "Write just its name, or package.module:function. Arguments go under `inputs`.",
        )
    name = target.partition(".")[0]
    if ":" not in target and name not in namespace:
        match = closest(name, (key for key, value in namespace.items() if callable(value)), 0.75)
        qualified = ":".join(target.rsplit(".", 1)) if "." in target else f"module:{target}"
        remedy = f"Run the cell that defines it first, or write {qualified} to import it."
        message = f'calls "{target}", which is not defined.'
        raise Invalid(message, f'Did you mean "{match}"?' if match else remedy)


def find_function(target: str, source: Source) -> Callable[..., Any]:
    module, _, dotted = target.rpartition(":")
    names = dotted.split(".")
    if module:
        found = sys.modules.get(module) or _import(module, source)
    else:
        check_target(target, source.namespace)
        found = source.namespace[names.pop(0)]
    for name in names:
        if not hasattr(found, name):
            match = closest(name, dir(found))
            remedy = f'Did you mean "{match}"?' if match else "Check its name."
            raise Invalid(f'calls "{target}", but there is no "{name}" there.', remedy, near=target)
        found = getattr(found, name)
    if is_runnable(found):
        return as_function(found)
    if not callable(found):
        message = f'calls "{target}", which is a {type(found).__name__}.'
        remedy = (
            "Name what its .compile() gives." if hasattr(found, "add_node") else "Name a function."
        )
        raise Invalid(message, remedy, near=target)
    function: Callable[..., Any] = found
    return function


def _import(module: str, source: Source) -> Any:
    """Modules beside the workflow's file and in the working folder count, wherever we started."""
    folders = [str(folder) for folder in (source.path and source.path.parent, Path.cwd()) if folder]
    sys.path[:0] = folders
    importlib.invalidate_caches()
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise Invalid(
            f"can't import {module}: {type(error).__name__}: {error}.",
            "It must be installed, beside the workflow's file or in the working folder, and import "
            "without errors.",
            near=f"{module}:",
        ) from None
    finally:
        for folder in folders:
            sys.path.remove(folder)
