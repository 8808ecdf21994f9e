"""OpenAI's Chat Completions, which most other servers speak too."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from agentic_nb.events.values import Attachment
from agentic_nb.models.adapter import Json, counted, is_strict, turns_of, with_max_tokens_as
from agentic_nb.models.messages import Reply, Request, Tokens

# These refuse `max_tokens`. Other servers, Ollama among them, ignore its newer name.
_OPENAI_MODEL = re.compile(r"(ft:|openai/)?(gpt-\d|gpt-chat|o\d)")


class OpenAIChat:
    path = "/chat/completions"
    models_path = "/models"
    streaming: Mapping[str, Any] = {"stream": True, "stream_options": {"include_usage": True}}

    def body(self, model: str, request: Request) -> Json:
        limit_name = "max_completion_tokens" if _OPENAI_MODEL.match(model) else "max_tokens"
        body = with_max_tokens_as(limit_name, request.params)
        turns = turns_of(request, "text", partial(_part, model))
        body["model"] = model
        body["messages"] = [{"role": "system", "content": request.system}, *turns]
        if request.schema:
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
        return Reply(text, tokens, native=(message,))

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
        choice = {"message": message, "finish_reason": finish}
        return events[0] | {"choices": [choice], "usage": usage}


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
