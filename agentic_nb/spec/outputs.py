"""A step's declared outputs: reading the declaration, and checking values against it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agentic_nb.errors import Invalid, StepFailure
from agentic_nb.spec.text import fields_of, to_data, to_json
from agentic_nb.spec.value_types import (
    TYPE_NAMES,
    TYPES,
    is_among,
    near_miss,
    type_of,
    with_article,
)

_FORMS = (
    f"Give a type ({', '.join(TYPES)}), a list of allowed values, "
    "or a JSON Schema such as {type: array, items: {type: string}}."
)
_SCHEMAS: dict[str, dict[str, Any]] = {
    "any": {},
    "table": {"type": "array", "items": {"type": "object"}},
}
_SCHEMA_KEYWORDS = {"type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref", "description"}


@dataclass(frozen=True, slots=True)
class Output:
    schema: Mapping[str, Any]
    type: str = "any"
    choices: tuple[Any, ...] = ()
    validator: Any = None  # Only for a JSON Schema: importing jsonschema can take a second.
    context_word: str | None = None

    def fault(self, value: Any) -> str | None:
        if self.choices and not is_among(value, self.choices):
            return f"must be one of {to_json(self.choices)}, not {to_json(to_data(value, 5))}"
        if not TYPES[self.type](value):
            return f"must be {with_article(self.type)}, not {with_article(type_of(value))}"
        if self.validator and (error := next(self.validator.iter_errors(to_data(value)), None)):
            return f"breaks its schema at {error.json_path}: {error.message}"
        return None


def parse_output(declared: Any) -> Output:
    match declared:
        case str() if declared in TYPE_NAMES:
            name = TYPE_NAMES[declared]
            return Output(_SCHEMAS.get(name, {"type": name}), name)
        case str() if match := near_miss(declared):
            raise Invalid(f'has the output type "{declared}".', f'Did you mean "{match}"?')
        case str() if declared.isidentifier():
            return Output({}, context_word=declared)
        case [str() as only] if only in TYPE_NAMES:
            remedy = f"For a list, write {{type: array, items: {{type: {TYPE_NAMES[only]}}}}}."
            raise Invalid(f'has an output whose one allowed value is "{only}".', remedy)
        case [_, *_] if all(isinstance(choice, str | int | float | None) for choice in declared):
            kinds = {type_of(choice) for choice in declared}
            typed = {"type": kinds.pop()} if len(kinds) == 1 else {}
            return Output({**typed, "enum": list(declared)}, choices=tuple(declared))
        case Mapping() if _SCHEMA_KEYWORDS & declared.keys():
            return Output(declared, validator=_validator(declared))
    raise Invalid(f"has an output declared as {to_json(to_data(declared, 3))}.", _FORMS)


def _validator(schema: Mapping[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from referencing import Registry

    try:
        Draft202012Validator.check_schema(dict(schema))
    except SchemaError as error:
        message = f"has an invalid JSON Schema at {error.json_path}: {error.message}."
        raise Invalid(message, _FORMS) from None
    local = {f"#/$defs/{name}" for name in schema.get("$defs", ())}
    for part in subschemas(schema):
        if "$ref" in part and part["$ref"] not in local:
            message = f'has the $ref "{part["$ref"]}", which is not in its schema\'s $defs.'
            raise Invalid(message, "Define it under $defs, and write #/$defs/NAME.")
    # An empty registry, so that validating fetches nothing.
    return Draft202012Validator(schema, registry=Registry())


def subschemas(schema: Any) -> Iterator[Mapping[str, Any]]:
    """A schema and all the schemas inside it. `true` counts as `{}`."""
    if not isinstance(schema, Mapping):
        yield from [{}] if schema is True else []
        return
    yield schema
    parts = [schema.get(key) for key in ("items", "additionalProperties", "not", "contains")]
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        parts += schema.get(key, ())
    for key in ("properties", "patternProperties", "$defs"):
        parts += schema.get(key, {}).values()
    for part in parts:
        yield from subschemas(part)


def object_schema(declared: Mapping[str, Output]) -> dict[str, Any]:
    """The JSON Schema of one object that holds all the outputs."""
    properties = {name: dict(output.schema) for name, output in declared.items()}
    # References start at the root, so definitions have to move there.
    shared = {k: v for schema in properties.values() for k, v in schema.pop("$defs", {}).items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    } | ({"$defs": shared} if shared else {})


def faults(declared: Mapping[str, Output], fields: Mapping[str, Any]) -> list[str]:
    found = (
        (name, output.fault(fields[name]) if name in fields else "is missing")
        for name, output in declared.items()
    )
    return [f'"{name}" {fault}' for name, fault in found if fault]


def outputs_of(declared: Mapping[str, Output], result: Any) -> Mapping[str, Any]:
    """A result's fields, checked. A result with no fields is itself a lone declared output."""
    fields = fields_of(result)
    if not declared:
        return {} if fields is None else fields
    if fields is None:
        if len(declared) > 1:
            raise StepFailure(
                f"The result is {with_article(type_of(result))}. "
                f"Return a dict with the declared outputs: {', '.join(declared)}."
            )
        fields = dict.fromkeys(declared, result)
    if found := faults(declared, fields):
        raise StepFailure(f"The result doesn't match the declared outputs: {'; '.join(found)}.")
    return {name: fields[name] for name in declared}
