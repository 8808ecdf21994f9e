"""Replies made without a model: the same for the same request, and valid for its schema."""

import json
import math
import zlib
from collections.abc import Mapping
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.models.messages import Reply, Request

MARK = "[placeholder]"

_MAX_DEPTH = 24


def placeholder_reply(request: Request) -> Reply:
    if request.placeholder:
        return Reply(request.placeholder(), None)
    seed = zlib.crc32(json.dumps([request.system, request.turns[0].text]).encode())
    if request.schema is None:
        return Reply(f"{MARK} No model wrote this reply ({seed:08x}).", None)
    example = _Examples(request.schema.get("$defs", {}), seed).of(request.schema, "reply", 0)
    return Reply(json.dumps(example), None)


class _Examples:
    def __init__(self, definitions: Mapping[str, Any], seed: int, position: int = 0) -> None:
        self._definitions = definitions
        self._seed = seed
        self._position = position  # In a list, whose entries may have to differ.

    def of(self, schema: Any, name: str, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise _nothing_fits(name)
        schema = self._flattened(schema, depth)
        if "const" in schema:
            return schema["const"]
        if choices := schema.get("examples") or schema.get("enum"):
            return choices[self._seed % len(choices)]
        declared = schema.get("type", "object" if "properties" in schema else "string")
        match declared if isinstance(declared, str) else declared[0]:
            case "object":
                return self._object(schema, depth)
            case "array":
                return self._array(schema, name, depth)
            case "integer" | "number" as kind:
                return _number(schema, kind == "integer", self._position)
            case "boolean":
                return bool(self._seed & 1)
            case "null":
                return None
        if "pattern" in schema:
            raise _nothing_fits(name)
        text = f"{MARK} {name}".ljust(schema.get("minLength", 0), ".")
        return text[: schema.get("maxLength")]

    def _flattened(self, schema: Any, depth: int) -> dict[str, Any]:
        """One schema from `$ref`, all of `allOf`, and one branch of `anyOf` or `oneOf`."""
        flat = dict(schema) if isinstance(schema, Mapping) else {}
        parts = list(flat.pop("allOf", ()))
        if branches := flat.pop("anyOf", None) or flat.pop("oneOf", None):
            # The last branch is usually null, which ends a schema that contains itself.
            parts.append(branches[-1 if depth > 3 else 0])
        if reference := flat.pop("$ref", None):
            parts.append(self._definitions[reference.rpartition("/")[2]])
        for part in parts if depth <= _MAX_DEPTH else ():
            other = self._flattened(part, depth + 1)
            properties = other.get("properties", {}) | flat.get("properties", {})
            required = [*other.get("required", ()), *flat.get("required", ())]
            flat = other | flat | ({"properties": properties} if properties else {})
            flat["required"] = required
        return flat

    def _object(self, schema: Mapping[str, Any], depth: int) -> dict[str, Any]:
        properties = schema.get("properties", {})
        names = dict.fromkeys([*(properties if depth <= 3 else ()), *schema.get("required", ())])
        return {name: self.of(properties.get(name), name, depth + 1) for name in names}

    def _array(self, schema: Mapping[str, Any], name: str, depth: int) -> list[Any]:
        leading = schema.get("prefixItems", [])
        length = max(schema.get("minItems", 0), len(leading), 1 if depth <= 3 else 0)
        return [
            _Examples(self._definitions, self._seed + position, position).of(
                leading[position] if position < len(leading) else schema.get("items"),
                f"{name} {position + 1}",
                depth + 1,
            )
            for position in range(min(length, schema.get("maxItems", length)))
        ]


def _nothing_fits(name: str) -> StepFailure:
    return StepFailure(f'No placeholder fits "{name}". Add `examples` to its schema.')


def _number(schema: Mapping[str, Any], whole: bool, steps_up: int) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    step = schema.get("multipleOf", 1)
    if low is None:
        value = 0 if high is None or high > 0 else (math.ceil(high / step) - 1) * step
    elif "minimum" in schema:
        value = math.ceil(low / step) * step
    else:
        value = (math.floor(low / step) + 1) * step
    if high is None or value + steps_up * step < high:
        value += steps_up * step
    overshoots = low is not None and high is not None and value >= high
    return (low + high) / 2 if overshoots and not whole and "multipleOf" not in schema else value
