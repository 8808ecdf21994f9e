"""Every model call passes here, whoever makes it."""

from dataclasses import replace

from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import ModelReplied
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
        if model is None:
            reply = placeholder_reply(request)
        else:
            reply = await self._connections.send(model, request)
        name = model.name if model else PLACEHOLDER
        call.execution.emit(ModelReplied(call.path, call.index, name, reply.usage, model is None))
        return replace(reply, text=self._hide_keys(reply.text))

    async def close(self) -> None:
        await self._connections.close()
