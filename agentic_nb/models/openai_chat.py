"""OpenAI's Chat Completions, which most other servers speak too."""

from agentic_nb.events.values import Usage
from agentic_nb.models.adapter import Json, is_strict, with_max_tokens_as
from agentic_nb.models.messages import Reply, Request


class OpenAIChat:
    path = "/chat/completions"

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
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if choice.get("finish_reason") == "length":
            return Reply(text, usage, "truncated")
        return Reply(text, usage, turns=(message,))
