"""What an adapter is: a translation to and from one protocol. The SDKs carry the bytes."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from agentic_nb.events.values import Attachment
from agentic_nb.models.messages import Reply, Request, Tokens, ToolResults
from agentic_nb.spec.outputs import subschemas

Json = dict[str, Any]

_SHAPING = {"type", "enum", "const", "anyOf", "$ref"}
_PORTABLE = _SHAPING | {"properties", "required", "additionalProperties", "items", "$defs"}
_PORTABLE |= {"description", "title"}


class Adapter(Protocol):
    path: str
    models_path: str
    streaming: Mapping[str, Any]  # What a body needs, to be answered as a stream.

    def body(self, model: str, request: Request) -> Json: ...

    def reply(self, request: Request, data: Json) -> Reply: ...

    def text_in(self, event: Json) -> str:
        """What one event of a stream adds to the reply's text."""

    def join(self, events: list[Json]) -> Json | None:
        """The data that an unstreamed reply would have had, or None if the stream broke off."""


def is_strict(schema: Mapping[str, Any]) -> bool:
    """Whether providers can enforce the schema just as it is.

    They refuse or quietly narrow anything else: an optional field, an open object, a free value.
    Such a schema reaches the model as advice, and our own validation does the enforcing.
    """
    return all(
        part.keys() & _SHAPING and part.keys() <= _PORTABLE and _is_closed(part)
        for part in subschemas(schema)
    )


def _is_closed(schema: Mapping[str, Any]) -> bool:
    declared = schema.get("type", ())
    types = [declared] if isinstance(declared, str) else declared
    if "array" in types and "items" not in schema:
        return False
    return "object" not in types or (
        schema.get("additionalProperties") is False
        and set(schema.get("required", ())) == set(schema.get("properties", ()))
    )


def turns_of(
    request: Request,
    text_type: str,
    part_for: Callable[[Attachment], Json],
    rebuilt: Callable[[Reply], list[Json]],
    answered: Callable[[ToolResults], list[Json]],
) -> list[Mapping[str, Any]]:
    """`rebuilt` writes a reply that another model gave, and `answered` the results of tools."""
    turns: list[Mapping[str, Any]] = []
    for turn in request.turns:
        if isinstance(turn, Reply):
            turns += turn.native or rebuilt(turn)
        elif isinstance(turn, ToolResults):
            turns += answered(turn)
        elif turn.attachments:
            parts = [*map(part_for, turn.attachments), {"type": text_type, "text": turn.text}]
            turns.append({"role": "user", "content": parts})
        else:
            turns.append({"role": "user", "content": turn.text})
    return turns


def as_json_text(arguments: Any) -> str:
    return (
        arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    )


def counted(*counts: Any) -> Tokens | None:
    """None unless both sides were counted. Servers send a zero as often as they send nothing."""
    tokens = Tokens(*(int(count or 0) for count in counts))
    return tokens if tokens.input and tokens.output and min(tokens) >= 0 else None


def with_max_tokens_as(name: str, params: Mapping[str, Any]) -> Json:
    return {name if key == "max_tokens" else key: value for key, value in params.items()}
