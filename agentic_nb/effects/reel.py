"""One conversation's turns, on their way onto the tape or off it."""

from pydantic import TypeAdapter

from agentic_nb.effects.replay import EARLIER, MODEL, Parts
from agentic_nb.effects.reports import report_reuse
from agentic_nb.effects.tape import Question, Tape, key_of
from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import Reused
from agentic_nb.events.values import Usage
from agentic_nb.models.messages import Prompt, Reply, Request, ToolCall
from agentic_nb.spec.text import map_text, to_json

_Counts = tuple[int, int, int, int, float, int]
_REPLY = TypeAdapter(tuple[str, str, list[tuple[str, str, str]], _Counts, float])


class Reel:
    __slots__ = ("_earlier", "_model", "_outline", "_question", "key", "tape")
    _question: Question

    def __init__(self, tape: Tape, model: str, outline: Parts) -> None:
        """`model` is what the workflow names, since a replay may have none of the settings."""
        self.tape = tape
        self.key = ""
        self._model = model
        self._outline = outline
        self._earlier = ""

    async def ask(self, call: Call, request: Request) -> Reply | None:
        """Notes the request, and gives its recorded reply if there is one."""
        last = request.turns[-1]
        attached = last.attachments if isinstance(last, Prompt) else ()
        parts = {
            MODEL: self._model,
            "system prompt": request.system,
            "prompt": last.text,
            "attachments": key_of([each.base64 for each in attached]) if attached else "",
            "params": to_json(request.params) if request.params else "",
            EARLIER: self._earlier,
            **self._outline,
        }
        self._question = self.tape.ask(call, "model", parts)
        self.key = self._question.key
        if not (self.tape.replay and (found := await self.tape.recorded(self._question, _REPLY))):
            return None
        reply = as_reply(found.value)
        event = Reused(call.path, call.index, "record", reply.usage, reply.seconds, reply.model)
        report_reuse(call, request, reply, event)
        return reply

    def answer(self, reply: Reply, usage: Usage, seconds: float) -> None:
        said = [reply.text, reply.model, [list(each) for each in reply.tool_calls]]
        said = map_text(said, self._question.call.execution.redact)
        self.tape.answer(self._question, [*said, usage.counts, seconds])
        if reply.tool_calls:
            self._earlier = key_of([self.key, to_json(said)])


def as_reply(packed: object) -> Reply:
    """Raises `ValueError` unless it is one."""
    text, model, calls, counts, seconds = _REPLY.validate_python(packed)
    tool_calls = tuple(ToolCall(*each) for each in calls)
    return Reply(text, None, "complete", (), tool_calls, model, "", Usage(*counts), seconds)
