"""What an expression can see, and the one way to read a path from it."""

import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentic_nb.errors import StepFailure, suggest
from agentic_nb.events.values import Outcome
from agentic_nb.spec import frames
from agentic_nb.spec.value_types import type_of

Path = Sequence[Any]  # A root, then keys: ("steps", "draft", "outputs", "text").

STEP_FIELDS: tuple[str, ...] = ("result", "outputs", "status", "error", "decision", "exhausted")
STEP_FIELDS += ("model", "table", "best_effort")

_INTERNALS = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.MethodType,
    types.GeneratorType,
    types.CoroutineType,
    types.AsyncGeneratorType,
    types.FrameType,
    types.CodeType,
    types.TracebackType,
)


class Missing(StepFailure):
    """A path leads to nothing."""


@dataclass(slots=True)
class Scope:
    inputs: Mapping[str, Any]
    steps: Mapping[str, Outcome]
    context: Mapping[str, Path]
    item: Any = None
    index: int | None = None
    round: int = 1


def read(scope: Scope, path: Path) -> Any:
    root = path[0]
    if root == "steps":
        outcome = scope.steps[path[1]]
        value, start = getattr(outcome, path[2]), 3
        if value is None and outcome.outputs is None:
            return None
    elif root == "context":
        return read(scope, (*scope.context[path[1]], *path[2:]))
    elif root == "loop":
        value, start = scope.round, 2
    else:
        value, start = getattr(scope, root), 1
    for position in range(start, len(path)):
        try:
            value = member(value, path[position])
        except LookupError:
            raise _missing(path, position, value) from None
    return value


def member(value: Any, key: Any) -> Any:
    """A key, a position, a column or a public data attribute. Never a method."""
    if isinstance(value, Mapping):
        if key in value:  # Asked first, because indexing a defaultdict would change it.
            return value[key]
    elif frames.is_frame(value) and isinstance(key, str) and key in value.columns:
        return value[key]
    elif isinstance(key, int | slice):
        if frames.is_frame(value) or frames.is_vector(value):
            picked = getattr(value, "iloc", value)[key if isinstance(key, slice) else [key]]
            return picked if isinstance(key, slice) else frames.as_list(picked)[0]
        if isinstance(value, Sequence):
            return value[key]
    elif isinstance(key, str) and not key.startswith("_") and not isinstance(value, _INTERNALS):
        attribute = getattr(value, key, member)
        if not callable(attribute):
            return attribute
    raise LookupError(key)


def single_truth(value: Any) -> Any:
    """A value that is about to be tested. A list of falses would count as true, so it fails."""
    if frames.is_frame(value):
        raise StepFailure("A table is neither true nor false. Test a column, or its `| length`.")
    are_many = isinstance(value, list) and any(type_of(entry) == "boolean" for entry in value[:100])
    if are_many or frames.is_vector(value):
        raise StepFailure("A condition has a value for each item. Add `| all` or `| any` to it.")
    return frames.or_none(value)


def spell(path: Path) -> str:
    keys = (f".{key}" if str(key).isidentifier() else f"[{key!r}]" for key in path[1:])
    return f"{path[0]}{''.join(keys)}"


def _missing(path: Path, position: int, owner: Any) -> Missing:
    key = path[position]
    if isinstance(owner, Mapping) or frames.is_frame(owner):
        fault = f"has no {key!r}. {suggest(key, getattr(owner, 'columns', owner))}"
    elif isinstance(owner, list | tuple):
        fault = f"is a list of {len(owner)}, which has no {key!r}."
    else:
        fault = f"is {'null' if owner is None else type(owner).__name__}, which has no {key!r}."
    return Missing(f"Can't read {spell(path)}: {spell(path[:position])} {fault}".strip())
