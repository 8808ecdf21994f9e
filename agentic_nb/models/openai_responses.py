"""OpenAI's Responses API."""

import math
from collections.abc import Mapping
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.events.values import Usage
from agentic_nb.models.adapter import Json, is_strict, with_max_tokens_as
from agentic_nb.models.messages import Reply, Request

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class OpenAIResponses:
    path = "/responses"
    streaming: Mapping[str, Any] = {"stream": True}

    def body(self, model: str, request: Request) -> Json:
        # OpenAI keeps every response unless told not to.
        body: Json = {"store": False}
        body |= with_max_tokens_as("max_output_tokens", request.params)
        body |= {"model": model, "instructions": request.system, "input": list(request.turns)}
        if request.schema:
            described = {"type": "json_schema", "name": "outputs", "schema": request.schema}
            text_format = described | {"strict": is_strict(request.schema)}
            body["text"] = body.get("text", {}) | {"format": text_format}
        return body

    def reply(self, request: Request, data: Json) -> Reply:
        if data.get("error"):
            raise StepFailure(f"The model failed: {data['error']['message']}")
        counts = data.get("usage") or {}
        usage = Usage(1, counts.get("input_tokens") or 0, counts.get("output_tokens") or 0)
        parts = [
            part
            for item in data["output"]
            if item["type"] == "message" and item.get("phase") != "commentary"
            for part in item["content"]
        ]
        refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
        if refusal or (data.get("incomplete_details") or {}).get("reason") == "content_filter":
            return Reply(refusal, usage, "refused")
        text = "".join(part["text"] for part in parts if part["type"] == "output_text")
        # llama.cpp calls a reply complete even when it ran into the limit.
        limit = request.params.get("max_tokens") or math.inf
        if data.get("status") == "incomplete" or usage.output_tokens >= limit:
            return Reply(text, usage, "truncated")
        return Reply(text, usage, turns=tuple(data["output"]))

    def text_in(self, event: Json) -> str:
        return event["delta"] if event["type"] == "response.output_text.delta" else ""

    def join(self, events: list[Json]) -> Json | None:
        return next((event["response"] for event in events if event["type"] in _ENDINGS), None)
