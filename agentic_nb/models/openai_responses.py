"""OpenAI's Responses API."""

import math
from collections.abc import Mapping
from typing import Any

from agentic_nb.events.values import Attachment
from agentic_nb.models.adapter import (
    Json,
    as_json_text,
    counted,
    is_strict,
    turns_of,
    with_max_tokens_as,
)
from agentic_nb.models.messages import Reply, Request, ToolCall, ToolResults

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class OpenAIResponses:
    path = "/responses"
    models_path = "/models"
    streaming: Mapping[str, Any] = {"stream": True}

    def body(self, model: str, request: Request) -> Json:
        # OpenAI keeps every response unless told not to.
        body: Json = {"store": False}
        body |= with_max_tokens_as("max_output_tokens", request.params)
        body |= {"model": model, "instructions": request.system}
        body["input"] = turns_of(request, "input_text", _part, _rebuilt, _answered)
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "name": name,
                    "description": about,
                    "parameters": schema,
                    "strict": False,
                }
                for name, about, schema in request.tools
            ]
        if request.schema:
            described = {"type": "json_schema", "name": "outputs", "schema": request.schema}
            text_format = described | {"strict": is_strict(request.schema)}
            body["text"] = body.get("text", {}) | {"format": text_format}
        return body

    def reply(self, request: Request, data: Json) -> Reply:
        usage = data.get("usage") or {}
        cached = usage.get("input_tokens_details") or {}
        tokens = counted(
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            cached.get("cached_tokens"),
            cached.get("cache_write_tokens"),
        )
        parts = [
            part
            for item in data["output"]
            if item["type"] == "message" and item.get("phase") != "commentary"
            for part in item["content"]
        ]
        refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
        if refusal or (data.get("incomplete_details") or {}).get("reason") == "content_filter":
            return Reply(refusal, tokens, "refused")
        text = "".join(part["text"] for part in parts if part["type"] == "output_text")
        # llama.cpp calls a reply complete even when it ran into the limit.
        limit = request.max_tokens or math.inf
        if data.get("status") == "incomplete" or (tokens and tokens.output >= limit):
            return Reply(text, tokens, "truncated")
        calls = tuple(
            ToolCall(item["call_id"], str(item["name"]), as_json_text(item["arguments"]))
            for item in data["output"]
            if item["type"] == "function_call"
        )
        return Reply(text, tokens, native=tuple(data["output"]), tool_calls=calls)

    def text_in(self, event: Json) -> str:
        return event["delta"] if event["type"] == "response.output_text.delta" else ""

    def join(self, events: list[Json]) -> Json | None:
        return next((event["response"] for event in events if event["type"] in _ENDINGS), None)


def _rebuilt(reply: Reply) -> list[Json]:
    calls = [
        {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}
        for id, name, arguments in reply.tool_calls
    ]
    return [{"role": "assistant", "content": reply.text}, *calls] if reply.text else calls


def _answered(turn: ToolResults) -> list[Json]:
    return [
        {"type": "function_call_output", "call_id": id, "output": text}
        for id, text, _ in turn.results
    ]


def _part(attachment: Attachment) -> Json:
    if attachment.is_pdf:
        return {"type": "input_file", "filename": attachment.name, "file_data": attachment.url}
    return {"type": "input_image", "image_url": attachment.url, "detail": "auto"}
