"""Finds each input's value and checks it, before any step runs."""

import copy
import json
import math
from collections.abc import Iterator, Mapping, Set, ValuesView
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, Literal

from agentic_nb import host
from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.spec import frames
from agentic_nb.spec.table_files import read_table
from agentic_nb.spec.text import shorten, to_text
from agentic_nb.spec.value_types import TYPES, is_among, refuse_if_used, type_of, with_article

Origin = Literal["call", "notebook", "default"]

BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_EXAMPLES = {
    "integer": "a whole number, such as 12",
    "number": "a number, such as 0.5",
    "boolean": "true or false",
    "array": 'a list, or JSON such as ["a", "b"]',
    "object": 'a dict, or JSON such as {"a": 1}',
    "table": "a DataFrame (collected, if it is lazy), a list of dicts, "
    "or the path of a CSV, JSON Lines or Parquet file",
    "string": "text in quotes, since a number may have lost digits such as the zeros of 007 "
    "(with papermill, use -r in place of -p)",
}


@dataclass(frozen=True, slots=True)
class Input:
    type: str = "any"
    default: Any = None
    required: bool = True
    choices: tuple[Any, ...] = ()
    secret: bool = False

    def convert(self, value: Any) -> Any:
        converted = _converted(value, self.type)
        if not TYPES[self.type](converted):
            raise Invalid(
                f"must be {with_article(self.type)}, but is {self._describe(value)}.",
                f"Give {_EXAMPLES[self.type]}.",
            )
        if not self.choices or is_among(converted, self.choices):
            return converted
        by_text = {to_text(choice): choice for choice in self.choices}
        if isinstance(converted, str) and converted in by_text:
            return by_text[converted]
        remedy = "" if self.secret else suggest(converted, by_text)
        raise Invalid(f"is {self._describe(value)}, which is not among its choices.", remedy)

    def _describe(self, value: Any) -> str:
        if self.secret or not isinstance(value, str | int | float):
            return with_article(type_of(value))
        return f"the {type_of(value)} {shorten(repr(value), 60)}"


def _converted(value: Any, type_name: str) -> Any:
    """`value` as the type, where that loses nothing. Otherwise `value` itself."""
    match type_name, value:
        case "string", PurePath():
            return str(value)
        case "table", str() | PurePath():
            return read_table(Path(value))
        case "boolean", str() | int():
            return BOOLEANS.get(str(value).strip().lower(), value)
        case "integer", float() if value.is_integer():
            return int(value)
        case "integer" | "number", str():
            number = _parsed(int, value)
            number = _parsed(float, value) if isinstance(number, str) else number
            if isinstance(number, float):
                return _converted(number, type_name) if math.isfinite(number) else value
            return number
        case "array" | "object", str():
            return _parsed(json.loads, value)
        case "array", range() | Set() | ValuesView():
            return list(value)
        case "array" | "table", Iterator():
            refuse_if_used(value)
            return list(value)
        case "array", _ if frames.is_vector(value):
            return frames.as_list(value)
    return value


def _parsed(parse: Any, text: str) -> Any:
    try:
        return parse(text)
    except (ValueError, RecursionError):
        return text


def bind_inputs(
    workflow: str,
    declared: Mapping[str, Input],
    given: Mapping[str, Any],
    variables: Mapping[str, Any] | None = None,
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each input's value, from the call, else the notebook's `variables`, else its default."""
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    problems = [
        Problem(
            f'there is no input "{name}".',
            suggest(name, declared, "Inputs are declared under `inputs`."),
            workflow,
        )
        for name in given
        if name not in declared
    ]
    for name, spec in declared.items():
        value, origins[name] = _find(name, spec, given, variables or {})
        try:
            if value is None and spec.required and not (name in given and spec.type == "any"):
                ways = "a notebook variable of that name, " if variables is not None else ""
                flag = 'a value under "inputs"' if host.served.get() else f"--input {name}=VALUE"
                raise Invalid("has no value.", f"Give it {ways}a default, or {flag}.")
            if spec.type == "table" and origins[name] == "call" and isinstance(value, str):
                value = host.named_file(value)
            elif spec.type == "table" and isinstance(value, str):
                value = host.working_folder() / value
            values[name] = None if value is None else spec.convert(value)
        except Invalid as fault:
            origin = ", from the notebook variable," if origins[name] == "notebook" else ""
            message = f'the input "{name}"{origin} {fault.message}'
            problems.append(Problem(message, fault.remedy, workflow))
    if problems:
        raise WorkflowError(*problems)
    return values, origins


def _find(
    name: str, spec: Input, given: Mapping[str, Any], variables: Mapping[str, Any]
) -> tuple[Any, Origin]:
    if given.get(name) is not None:
        return given[name], "call"
    if variables.get(name) is not None:
        return variables[name], "notebook"
    return copy.deepcopy(spec.default), "default"
