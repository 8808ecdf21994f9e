"""The OpenAPI document, made from the routes' types."""

import inspect
from collections.abc import AsyncIterator
from functools import cache
from http import HTTPStatus
from types import UnionType
from typing import Any, Union, get_args, get_origin

from pydantic import TypeAdapter

from agentic_nb.server.refusals import ErrorBody
from agentic_nb.server.routing import PREFIX, ROUTES, Reply, Route
from agentic_nb.version import __version__

Json = dict[str, Any]

_REFUSALS = (400, 401, 403, 404, 409, 413, 422, 429, 503)


@cache
def document() -> Json:
    schemas, paths = _Schemas(), dict[str, Json]()
    for route in (each for each in ROUTES if not each.is_for_the_editor):
        paths.setdefault(PREFIX + route.path, {})[route.method.lower()] = _operation(route, schemas)
    schemes = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "agentic_nb", "version": __version__},
        "paths": paths,
        "security": [{name: []} for name in schemes],
        "components": {"schemas": schemas.definitions, "securitySchemes": schemes},
    }


class _Schemas:
    def __init__(self) -> None:
        self.definitions: Json = {}

    def of(self, hint: Any) -> Json:
        """In a list, so that the type itself is among the definitions too."""
        listed: Any = list[hint]
        schema = TypeAdapter(listed).json_schema(ref_template="#/components/schemas/{model}")
        for name, definition in schema.get("$defs", {}).items():
            assert self.definitions.setdefault(name, definition) == definition, f"two of {name}"
        return dict(schema["items"])

    def content(self, hint: Any) -> Json:
        if get_origin(hint) in (Union, UnionType):
            return {kind: v for each in get_args(hint) for kind, v in self.content(each).items()}
        if get_origin(hint) is Reply:
            return self.content(get_args(hint)[0])
        if get_origin(hint) is AsyncIterator:
            return {"text/event-stream": {}}
        return (
            {"text/plain": {}} if hint is bytes else {"application/json": {"schema": self.of(hint)}}
        )


def _operation(route: Route, schemas: _Schemas) -> Json:
    summary, _, more = inspect.cleandoc(route.function.__doc__ or "").partition("\n\n")
    answers = dict.fromkeys(() if route.is_probe else _REFUSALS, ErrorBody)
    answers |= {200: route.hints["return"], **route.also}
    operation: Json = {
        "operationId": route.function.__name__,
        "summary": summary,
        "description": more,
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in route.parts
        ],
        "responses": {
            str(status): {
                "description": HTTPStatus(status).phrase,
                "content": schemas.content(hint),
            }
            for status, hint in sorted(answers.items())
        },
    }
    if query := route.hints.get("query"):
        schemas.of(query)
        for name, schema in schemas.definitions.pop(query.__name__)["properties"].items():
            # In a query, null is written by leaving the parameter out.
            about = {k: v for k, v in schema.items() if k != "anyOf" and v is not None}
            plain = about | schema.get("anyOf", [{}])[0]
            operation["parameters"].append({"name": name, "in": "query", "schema": plain})
    if body := route.hints.get("body"):
        is_needed = any(field.is_required() for field in body.model_fields.values())
        operation["requestBody"] = {"required": is_needed, "content": schemas.content(body)}
    return operation | ({"security": []} if route.is_probe else {})
