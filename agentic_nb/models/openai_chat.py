"""OpenAI's Chat Completions, which most other servers speak too."""

from collections.abc import Mapping
from typing import Any

from agentic_nb.events.values import Usage
from agentic_nb.models.adapter import Json, is_strict, with_max_tokens_as
from agentic_nb.models.messages import Reply, Request


class OpenAIChat:
    path = "/chat/completions"
    streaming: Mapping[str, Any] = {"stream": True, "stream_options": {"include_usage": True}}

    def body(self, model: str, request: Request) -> Json:
        body = with_max_tokens_as("max_completion_tokens", request.params)
        body["model"] = model
        body["messages"] = [{"role": "system", "content": request.system}, *request.turns]
        if request.schema:
            described = {"name": "outputs", "schema": request.schema}
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": described | {"strict": is_strict(request.schema)},
            }
        return body

    def reply(self, request: Request, data: Json) -> Reply:
        choice, counts = data["choices"][0], data.get("usage") or {}
        message = choice["message"]
        usage = Usage(1, counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0)
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            return Reply(message.get("refusal") or "", usage, "refused")
        text = _text_of(message)
        if choice.get("finish_reason") == "length":
            return Reply(text, usage, "truncated")
        return Reply(text, usage, turns=(message,))

    def text_in(self, event: Json) -> str:
        return "".join(_text_of(choice.get("delta") or {}) for choice in _first_choice(event))

    def join(self, events: list[Json]) -> Json | None:
        choices = [choice for event in events for choice in _first_choice(event)]
        finish = next(filter(None, (choice.get("finish_reason") for choice in choices)), None)
        if finish is None:
            return None
        message = {"role": "assistant", "content": "".join(map(self.text_in, events))}
        if refusal := "".join((c.get("delta") or {}).get("refusal") or "" for c in choices):
            message["refusal"] = refusal
        usage = next(filter(None, (event.get("usage") for event in reversed(events))), None)
        return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def _first_choice(event: Json) -> list[Json]:
    return [choice for choice in event.get("choices") or () if not choice.get("index")]


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")
