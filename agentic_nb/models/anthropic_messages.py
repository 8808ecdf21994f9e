"""Anthropic's Messages API."""

import json
import re
from collections.abc import Mapping
from typing import Any

from agentic_nb.events.values import Attachment
from agentic_nb.models.adapter import Json, as_json_text, counted, is_strict, turns_of
from agentic_nb.models.messages import (
    DEFAULT_MAX_TOKENS,
    Reply,
    Request,
    Tokens,
    ToolCall,
    ToolResults,
)


class AnthropicMessages:
    path = "/v1/messages"
    models_path = "/v1/models?limit=1000"
    streaming: Mapping[str, Any] = {"stream": True}

    def body(self, model: str, request: Request) -> Json:
        body: Json = {"max_tokens": DEFAULT_MAX_TOKENS, **request.params}
        body |= {"model": model, "system": request.system}
        body["messages"] = turns_of(request, "text", _part, _rebuilt, _answered)
        if request.tools:
            body["tools"] = [
                {"name": name, "description": about, "input_schema": schema}
                for name, about, schema in request.tools
            ]
        if request.schema and is_strict(request.schema):
            output_format = {"type": "json_schema", "schema": request.schema}
            body["output_config"] = body.get("output_config", {}) | {"format": output_format}
        return body

    def reply(self, request: Request, data: Json) -> Reply:
        tokens = _tokens(data.get("usage") or {})
        text = "".join(block["text"] for block in data["content"] if block["type"] == "text")
        match data.get("stop_reason"):
            case "refusal":
                return Reply(text, tokens, "refused")
            case "max_tokens" | "model_context_window_exceeded" | "pause_turn":
                return Reply(text, tokens, "truncated")
            case "schema_enforcement_failed":
                return Reply("", tokens, "invalid")
        calls = tuple(
            ToolCall(block["id"], str(block["name"]), as_json_text(block["input"]))
            for block in data["content"]
            if block["type"] == "tool_use"
        )
        turn = {"role": "assistant", "content": data["content"]}
        return Reply(text, tokens, native=(turn,), tool_calls=calls)

    def text_in(self, event: Json) -> str:
        return event["delta"].get("text", "") if event["type"] == "content_block_delta" else ""

    def join(self, events: list[Json]) -> Json | None:
        message: Json = {"usage": {}}
        blocks: dict[int, Json] = {}
        for event in events:
            match event["type"]:
                case "message_start":
                    message |= event["message"]
                case "content_block_start":
                    blocks[event["index"]] = dict(event["content_block"])
                case "content_block_delta":
                    block = blocks[event["index"]]
                    for part in event["delta"].keys() & {
                        "text",
                        "thinking",
                        "signature",
                        "partial_json",
                    }:
                        block[part] = block.get(part, "") + event["delta"][part]
                case "message_delta":  # Its counts are totals so far, not increments.
                    counts = {name: n for name, n in (event.get("usage") or {}).items() if n}
                    message |= event["delta"] | {"usage": message["usage"] | counts}
                case "message_stop":
                    for block in blocks.values():
                        arguments = block.pop("partial_json", "")
                        if arguments and message.get("stop_reason") in ("tool_use", "end_turn"):
                            block["input"] = json.loads(arguments)
                    return message | {"content": list(blocks.values())}
        return None


def _rebuilt(reply: Reply) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
    for id, name, arguments in reply.tool_calls:
        try:
            given = dict(json.loads(arguments))
        except (ValueError, TypeError, RecursionError):
            given = {}  # Its result says what was wrong with them.
        blocks.append({"type": "tool_use", "id": _own_id(id), "name": name, "input": given})
    return [{"role": "assistant", "content": blocks}]


def _answered(turn: ToolResults) -> list[Json]:
    blocks = [
        {"type": "tool_result", "tool_use_id": _own_id(id), "content": text, "is_error": is_error}
        for id, text, is_error in turn.results
    ]
    return [{"role": "user", "content": blocks}]


def _own_id(id: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", id)


def _part(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.mime_type, "data": attachment.base64}
    return {"type": "document" if attachment.is_pdf else "image", "source": source}


def _tokens(usage: Json) -> Tokens | None:
    read = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    long = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    total = (usage.get("input_tokens") or 0) + read + written
    return counted(total, usage.get("output_tokens"), read, written - long, long)
