"""What a function's result depends on, besides its arguments: its code, and all that it reaches.

The user's own functions, classes and modules count by their content, and installed ones by their
name and version. Line numbers and file names never count.
"""

import contextlib
import dis
import importlib
import importlib.util
import inspect
import os
import re
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

OWN_CODE = "its code"

_LIBRARIES = (
    f"{Path(os.__file__).parent}{os.sep}",
    f"{Path(__file__).parents[1]}{os.sep}",
    "<frozen",
)
_KINDS = (
    *(types.FunctionType, types.BuiltinFunctionType, types.ModuleType, type),
    *(property, cached_property, staticmethod, classmethod),
)
_DYNAMIC = {"eval", "exec", "globals", "get_ipython", "__import__", "importlib"}
_SIGNATURE_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_COROUTINE
_QUERIED = re.compile(r"@(\w+)")  # As in pandas' `query`.


@dataclass(frozen=True, slots=True)
class Doubt:
    """Stands for something that can't be followed."""

    reason: str


class _Outline(NamedTuple):
    body: Any
    names: tuple[str, ...]  # Of globals.
    attributes: frozenset[str]
    imports: tuple[str, ...]
    texts: tuple[str, ...]


def is_code(value: Any) -> bool:
    return isinstance(value, _KINDS)


def is_own(code: Any) -> bool:
    return not _is_installed(code)


def reach(function: Any) -> dict[str, Any]:
    """What it reads, by name. Any other callable counts as a whole."""
    if not isinstance(function, types.FunctionType) or _is_installed(function):
        return {OWN_CODE: function}
    outline, known = _outline(function.__code__), function.__globals__
    defaults = function.__defaults__, function.__kwdefaults__, vars(function)
    found = {OWN_CODE: (outline.body, defaults), **_closure(function)}
    found |= {name: known[name] for name in outline.names if name in known}
    found |= {name: _imported(name, known.get("__package__")) for name in outline.imports}
    found |= {name: Doubt(f"it uses {name}") for name in _DYNAMIC.intersection(outline.names)}
    return {name: _used_of(found[name], outline.attributes) for name in sorted(found)}


def texts_reached(function: Any) -> Iterator[Any]:
    """The literals and constants of a function and its helpers. Some of them may name files."""
    functions = [function]
    for each in functions:
        if isinstance(each, types.FunctionType) and not _is_installed(each):
            yield from (*_outline(each.__code__).texts, *(each.__defaults__ or ()))
            yield from (values := reach(each).values())
            functions += [v for v in values if callable(v) and not any(v is f for f in functions)]


def parts_of(value: Any) -> Any:
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if _is_installed(value):
        return _identity(value)
    if isinstance(value, types.ModuleType):
        return {name: v for name, v in sorted(vars(value).items()) if not name.startswith("__")}
    if isinstance(value, type):
        members = {
            name: member
            for name, member in vars(value).items()
            if name != "_abc_impl" and (not name.startswith("__") or is_code(member))
        }
        fields = (vars(value).get(name) for name in ("__annotations__", "__pydantic_fields__"))
        # Since Python 3.14 a function makes the annotations. Its closure is the class's whole dict.
        if annotate := members.get("__annotate_func__"):
            members["__annotate_func__"] = _outline(annotate.__code__).body
        return value.__qualname__, value.__bases__, members, repr(list(fields))
    return reach(value)


def _identity(value: Any) -> Any:
    is_module = isinstance(value, types.ModuleType)
    module = value.__name__ if is_module else value.__module__ or ""
    package = getattr(sys.modules.get(module.partition(".")[0]), "__dict__", {})
    identity = [module, getattr(value, "__qualname__", ""), str(package.get("__version__"))]
    if isinstance(value, types.FunctionType) and "<locals>" in value.__code__.co_qualname:
        identity.append(_closure(value))  # A decorator's wrapper, perhaps of the user's function.
        identity.append(vars(value).get("made_of"))
    elif isinstance(value, types.BuiltinFunctionType):
        identity.append(value.__self__)
    return identity


def _is_installed(value: Any) -> bool:
    if isinstance(value, types.FunctionType):
        return _is_library_file(value.__code__.co_filename)
    module = value if isinstance(value, types.ModuleType) else sys.modules.get(value.__module__)
    if module is None or isinstance(value, types.BuiltinFunctionType):
        return isinstance(value, types.BuiltinFunctionType)
    if file := vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), ""):
        return _is_library_file(file)
    return module.__name__ != "__main__"


def _is_library_file(file: str) -> bool:
    return file.startswith(_LIBRARIES) or "site-packages" in file or "dist-packages" in file


def _closure(function: types.FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    return found


def _imported(name: str, package: str | None) -> Any:
    """The user's own module is imported, as the function itself is about to do."""
    try:
        full_name = importlib.util.resolve_name(name, package)
        spec = importlib.util.find_spec(full_name.partition(".")[0])
        place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        if place and Path(place).is_absolute() and not _is_library_file(place):
            return importlib.import_module(full_name)
        return place and Path(place).exists() and Path(place).stat().st_mtime_ns
    except Exception:
        return Doubt(f"it imports {name}, which can't be looked at")


def _used_of(value: Any, attributes: frozenset[str], depth: int = 0) -> Any:
    """Of the user's module, only what the function names: the rest may not be comparable."""
    if not isinstance(value, types.ModuleType) or _is_installed(value) or depth > 5:
        return value
    members: Mapping[str, Any] = vars(value)
    used = {} if "getattr" in attributes else sorted(attributes & members.keys())
    return {name: _used_of(members[name], attributes, depth + 1) for name in used} or value


@lru_cache(maxsize=4096)
def _outline(code: types.CodeType) -> _Outline:
    inner = [_outline(c) for c in code.co_consts if isinstance(c, types.CodeType)]
    constants = [c for c in code.co_consts if not isinstance(c, types.CodeType)]
    texts = [constant for constant in constants if isinstance(constant, str)]
    steps = list(dis.get_instructions(code))
    names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    imports = [
        "." * _level(steps[max(0, n - 3) : n]) + step.argval
        for n, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]
    shape = (
        code.co_argcount,
        code.co_kwonlyargcount,
        code.co_flags & _SIGNATURE_FLAGS,
        code.co_varnames,
    )
    body = code.co_code.hex(), code.co_exceptiontable.hex(), code.co_names, shape, constants
    return _Outline(
        (body, [each.body for each in inner]),
        _joined([names, _QUERIED.findall(" ".join(texts))], (each.names for each in inner)),
        frozenset(code.co_names).union(*(each.attributes for each in inner)),
        _joined([imports], (each.imports for each in inner)),
        _joined([texts], (each.texts for each in inner)),
    )


def _level(before_import: list[dis.Instruction]) -> int:
    loaded = [step.argval for step in before_import if step.opname.startswith("LOAD")]
    return next((value for value in reversed(loaded) if type(value) is int), 0)


def _joined(own: list[list[str]], inner: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for words in (*own, *inner) for word in words))
