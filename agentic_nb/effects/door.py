"""Every model call passes here, whoever makes it."""

from dataclasses import replace

from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import ModelAsked, ModelReplied, ReplyGrew
from agentic_nb.guard.redaction import Redactor
from agentic_nb.models.connections import Connections
from agentic_nb.models.messages import Reply, Request
from agentic_nb.models.placeholder import placeholder_reply
from agentic_nb.models.providers import PLACEHOLDER, Model
from agentic_nb.settings import Settings

# Local servers are given dummy keys such as "anything", and a reply may well use that word.
_SHORTEST_REAL_KEY = 16


class Door:
    def __init__(self, settings: Settings) -> None:
        self._connections = Connections()
        self._hide_keys = Redactor(
            key for key in settings.secrets if len(key) >= _SHORTEST_REAL_KEY
        )

    async def call_model(self, call: Call, model: Model | None, request: Request) -> Reply:
        """`model` is None for a placeholder reply."""
        emit, watcher = call.execution.emit, call.execution.watcher
        name = model.name if model else PLACEHOLDER
        if watcher:
            prompt = request.turns[-1]["content"]
            emit(ModelAsked(call.path, call.index, name, request.system, prompt))

        def on_text(text: str) -> None:
            emit(ReplyGrew(call.path, call.index, text))

        # Streaming costs CPU for every chunk, so items stream only while their step is looked at.
        streams = watcher and ("[" not in call.item_path or watcher.is_looking_at(call.path))
        if model is None:
            reply = placeholder_reply(request)
        else:
            reply = await self._connections.send(model, request, on_text if streams else None)
        reply = replace(reply, text=self._hide_keys(reply.text))
        if watcher:
            emit(ReplyGrew(call.path, call.index, reply.text, whole=True))
        emit(ModelReplied(call.path, call.index, name, reply.usage, model is None))
        return reply

    async def close(self) -> None:
        await self._connections.close()
