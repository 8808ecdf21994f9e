"""OpenAI's Chat Completions, which most other servers speak too."""

import os
import re
from collections.abc import Mapping
from functools import partial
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
from agentic_nb.models.messages import Reply, Request, Tokens, ToolCall, ToolResults

# These refuse `max_tokens`. Other servers, Ollama among them, ignore its newer name.
_OPENAI_MODEL = re.compile(r"(ft:|openai/)?(gpt-\d|gpt-chat|o\d)")


class OpenAIChat:
    path = "/chat/completions"
    models_path = "/models"
    streaming: Mapping[str, Any] = {"stream": True, "stream_options": {"include_usage": True}}

    def body(self, model: str, request: Request) -> Json:
        limit_name = "max_completion_tokens" if _OPENAI_MODEL.match(model) else "max_tokens"
        body = with_max_tokens_as(limit_name, request.params)
        turns = turns_of(request, "text", partial(_part, model), _rebuilt, _answered)
        body["model"] = model
        body["messages"] = [{"role": "system", "content": request.system}, *turns]
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": name, "description": about, "parameters": schema},
                }
                for name, about, schema in request.tools
            ]
        elif request.schema:  # Many servers refuse both, or then force JSON and call no tool.
            described = {"name": "outputs", "schema": request.schema}
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": described | {"strict": is_strict(request.schema)},
            }
        return body

    def reply(self, request: Request, data: Json) -> Reply:
        choice, tokens = data["choices"][0], _tokens(data.get("usage") or {})
        message = choice["message"]
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            return Reply(message.get("refusal") or "", tokens, "refused")
        text = _text_of(message)
        if choice.get("finish_reason") == "length":
            return Reply(text, tokens, "truncated")
        calls = _tool_calls(message.get("tool_calls") or [])
        return Reply(text, tokens, native=(message,), tool_calls=calls)

    def text_in(self, event: Json) -> str:
        return "".join(_text_of(choice.get("delta") or {}) for choice in _first_choice(event))

    def join(self, events: list[Json]) -> Json | None:
        choices = [choice for event in events for choice in _first_choice(event)]
        finish = next(filter(None, (choice.get("finish_reason") for choice in choices)), None)
        if finish is None:
            return None
        deltas = [choice.get("delta") or {} for choice in choices]
        message: Json = {"role": "assistant", "content": "".join(map(_text_of, deltas))}
        for name in ("refusal", "reasoning_content"):
            if text := "".join(delta.get(name) or "" for delta in deltas):
                message[name] = text
        if calls := _joined_calls([part for d in deltas for part in d.get("tool_calls") or ()]):
            message["tool_calls"] = calls
        usage = next(filter(None, (event.get("usage") for event in reversed(events))), None)
        choice = {"message": message, "finish_reason": finish}
        return events[0] | {"choices": [choice], "usage": usage}


def _tool_calls(listed: list[Json]) -> tuple[ToolCall, ...]:
    """Whatever the finish reason: Gemini may give `stop`. It may also leave the ids empty."""
    calls: dict[str, ToolCall] = {}
    for call in listed:
        if not call.get("id") or call["id"] in calls:
            call["id"] = f"call_{os.urandom(8).hex()}"
        function = call["function"]
        arguments = as_json_text(function.get("arguments"))
        calls[call["id"]] = ToolCall(call["id"], str(function["name"]), arguments)
    return tuple(calls.values())


def _joined_calls(parts: list[Json]) -> list[Json]:
    """Gemini gives several calls one index, and wants its extra fields back as they came."""
    calls: list[Json] = []
    by_index: dict[Any, Json] = {}
    for part in parts:
        function, call = part.get("function") or {}, by_index.get(part.get("index"))
        is_same_id = call and part.get("id") and part["id"] == call.get("id")
        if call is None or (function.get("name") and not is_same_id):
            call = {"type": "function", "function": {"name": function["name"], "arguments": ""}}
            calls.append(call)
            by_index[part.get("index")] = call
        call |= {k: v for k, v in part.items() if v and k not in ("index", "function")}
        call["function"]["arguments"] += as_json_text(function.get("arguments") or "")
    return calls


def _rebuilt(reply: Reply) -> list[Json]:
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name, arguments in reply.tool_calls
    ]
    return [{"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})]


def _answered(turn: ToolResults) -> list[Json]:
    return [{"role": "tool", "tool_call_id": id, "content": text} for id, text, _ in turn.results]


def _part(model: str, attachment: Attachment) -> Json:
    if attachment.is_pdf and not model.startswith("gemini"):  # Gemini has no file parts.
        return {"type": "file", "file": {"filename": attachment.name, "file_data": attachment.url}}
    return {"type": "image_url", "image_url": {"url": attachment.url}}


def _tokens(usage: Json) -> Tokens | None:
    read, cached = usage.get("prompt_tokens") or 0, usage.get("prompt_tokens_details") or {}
    # Gemini counts its thinking only in the total.
    written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
    return counted(read, written, cached.get("cached_tokens"), cached.get("cache_write_tokens"))


def _first_choice(event: Json) -> list[Json]:
    return [choice for choice in event.get("choices") or () if not choice.get("index")]


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")
