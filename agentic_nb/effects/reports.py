"""The events of one request to a model, or of a replayed one. Its text goes only to a watcher."""

from collections.abc import Callable

from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import ModelAsked, ModelCalled, ReplyGrew, Reused, ToolCalled
from agentic_nb.models.messages import Reply, Request


def report_asking(call: Call, model: str, request: Request) -> Callable[[str], None] | None:
    """Gives where the reply should stream to, if anywhere."""
    emit, watcher = call.execution.emit, call.execution.watcher
    if watcher is None:
        return None
    prompt = request.turns[-1].text
    emit(ModelAsked(call.path, call.index, model, request.system, prompt, request.attachments))
    # Streaming costs CPU for every chunk, so items stream only while their step is looked at.
    if "[" in call.item_path and not watcher.is_looking_at(call.path):
        return None
    return lambda text: emit(ReplyGrew(call.path, call.index, text))


def report_ending(call: Call, event: ModelCalled | Reused, text: str) -> None:
    if call.execution.watcher:
        call.execution.emit(ReplyGrew(call.path, call.index, text, whole=True))
    call.execution.emit(event)


def report_replayed(call: Call, event: ToolCalled) -> None:
    call.execution.emit(event)
    call.execution.emit(Reused(call.path, call.index, "record"))


def report_reuse(call: Call, request: Request, reply: Reply, event: Reused) -> None:
    report_asking(call, reply.model, request)
    report_ending(call, event, reply.transcript)
