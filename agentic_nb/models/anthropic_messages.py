"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import Any

from agentic_nb.events.values import Usage
from agentic_nb.models.adapter import Json, is_strict
from agentic_nb.models.messages import Reply, Request

_DEFAULT_MAX_TOKENS = 8192  # The API has no default.
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicMessages:
    path = "/v1/messages"
    streaming: Mapping[str, Any] = {"stream": True}

    def body(self, model: str, request: Request) -> Json:
        body: Json = {"max_tokens": _DEFAULT_MAX_TOKENS, **request.params}
        body |= {"model": model, "system": request.system, "messages": list(request.turns)}
        if request.schema and is_strict(request.schema):
            output_format = {"type": "json_schema", "schema": request.schema}
            body["output_config"] = body.get("output_config", {}) | {"format": output_format}
        return body

    def reply(self, request: Request, data: Json) -> Reply:
        counts = data.get("usage") or {}
        read = sum(counts.get(name) or 0 for name in _INPUT_COUNTS)
        usage = Usage(1, read, counts.get("output_tokens") or 0)
        text = "".join(block["text"] for block in data["content"] if block["type"] == "text")
        match data.get("stop_reason"):
            case "refusal":
                return Reply(text, usage, "refused")
            case "max_tokens" | "model_context_window_exceeded" | "pause_turn":
                return Reply(text, usage, "truncated")
            case "schema_enforcement_failed":
                return Reply("", usage, "invalid")
        return Reply(text, usage, turns=({"role": "assistant", "content": data["content"]},))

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
                    for part in event["delta"].keys() & {"text", "thinking", "signature"}:
                        block[part] = block.get(part, "") + event["delta"][part]
                case "message_delta":  # Its counts are totals so far, not increments.
                    counts = {name: n for name, n in (event.get("usage") or {}).items() if n}
                    message |= event["delta"] | {"usage": message["usage"] | counts}
                case "message_stop":
                    return message | {"content": list(blocks.values())}
        return None
