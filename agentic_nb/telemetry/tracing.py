"""A run's events as OpenTelemetry spans, named by the GenAI conventions."""

import asyncio
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event, item_path
from agentic_nb.events.state import RunState
from agentic_nb.events.status import FAILED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.text import to_json, to_text
from agentic_nb.telemetry import exporting  # First, since it explains a missing package.
from agentic_nb.telemetry.context import trace_headers

# isort: split
from opentelemetry import context
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context

_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_PROVIDERS = {"gemini": "gcp.gemini", "azure": "azure.ai.openai", "foundry": "azure.ai.inference"}
_PARAMS = ("max_tokens", "temperature", "top_p", "seed")

Place = tuple[str, int | None]


class About(NamedTuple):
    kind: str
    agent: str | None


class Tracing:
    """Below a step's span comes that of its agent or its item, and below that its calls."""

    def __init__(
        self,
        run: str,
        workflow: str,
        state: RunState,
        about: Callable[[str], About],
        redact: Callable[[str], str],
    ) -> None:
        self._run, self._workflow, self._state = run, workflow, state
        self._about, self._redact = about, redact
        self._tracer = exporting.tracer()
        self._with_content = os.environ.get(_CONTENT, "").lower() in (
            *("1", "true", "span_only", "span_and_event"),
        )
        self._steps: dict[str, Span] = {}  # The run's own has no path.
        self._inner: dict[Place, Span] = {}
        self._requests: dict[Place, Span] = {}
        self._entered: dict[str, tuple[Any, object]] = {}  # By path: a token, and its task.

    def __call__(self, event: Event) -> None:
        match event:
            case kinds.RunStarted():
                self._start_run()
            case kinds.StepStarted():
                self._start_step(event.step)
            case kinds.ChildStarted():
                self._around(event.step, event.item)
            case kinds.Sending():
                self._start_request(event)
            case kinds.Received() if self._with_content:
                message = _message("assistant", event.text) | {"finish_reason": event.stop}
                span = self._requests[event.step, event.item]
                self._add_content(span, "gen_ai.output.messages", [message])
            case kinds.ModelCalled():
                self._end_request(event)
            case kinds.ToolCalled():
                self._add_tool_call(event)
            case kinds.ItemEnded():
                self._end_item(event)
            case kinds.StepEnded() if event.step in self._steps:
                self._end_step(event.step, event.outcome)
            case kinds.RunEnded():
                self._end_step("", event.outcome)

    def _start_run(self) -> None:
        attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": self._workflow,
            "agentic.run.id": self._run,
        }
        name, parent = f"invoke_workflow {self._workflow}", exporting.surrounding_context()
        self._steps[""] = self._tracer.start_span(name, parent, attributes=attributes)
        self._enter("", self._steps[""])

    def _start_step(self, path: str) -> None:
        state, about = self._state.by_path[path], self._about(path)
        outer = state.parent
        parent = self._around(outer.path, state.parent_item) if outer else self._steps[""]
        name = path.removeprefix(f"{item_path(outer.path, state.parent_item)}/" if outer else "")
        attributes = {"agentic.step.path": path, "agentic.step.kind": about.kind}
        self._steps[path] = self._start(f"step {name}", parent, attributes)
        self._enter(path, self._steps[path])

    def _around(self, path: str, item: int | None, seconds_ago: float = 0) -> Span:
        """An item has no event for its start, so its span starts with the first thing in it."""
        step = self._steps.get(path) or self._steps[""]
        if (path, item) not in self._inner:
            agent = self._about(path).agent
            if agent is None and item is None:
                return step
            attributes = {"agentic.item": item}
            invocation = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
            name = f"invoke_agent {agent}" if agent else "item"
            span = self._start(name, step, attributes | (invocation if agent else {}), seconds_ago)
            self._inner[path, item] = span
        return self._inner[path, item]

    def _end_item(self, event: kinds.ItemEnded) -> None:
        """One that only ran a function gets no span, or a million items would make a million."""
        if event.outcome.status is FAILED or (event.seconds and self._about(event.step).agent):
            self._around(event.step, event.item, event.seconds)
        if span := self._inner.pop((event.step, event.item), None):
            self._end(span, event.outcome)

    def _end_step(self, path: str, outcome: Outcome) -> None:
        if path and not (state := self._state.by_path[path]).items:
            self._around(path, None, state.seconds or 0)
        if span := self._inner.pop((path, None), None):
            self._end(span, outcome)
        self._end(self._steps.pop(path), outcome)
        token, task = self._entered.pop(path)
        if task is asyncio.current_task():
            context.detach(token)

    def _start_request(self, event: kinds.Sending) -> None:
        span = self._requests[event.step, event.item] = self._request_span(event)
        params = {name: event.params[name] for name in _PARAMS if name in event.params}
        span.set_attributes({f"gen_ai.request.{name}": params[name] for name in params})
        self._add_content(span, "gen_ai.system_instructions", _parts(event.system))
        self._add_content(span, "gen_ai.input.messages", [_message("user", event.prompt)])
        trace_headers.set(exporting.headers_for(span))

    def _request_span(self, event: kinds.Sending | kinds.ModelCalled) -> Span:
        provider, _, model = event.model.partition(":")
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model or provider,
        }
        parent = self._around(event.step, event.item)
        return self._start(f"chat {model or provider}", parent, attributes, kind=SpanKind.CLIENT)

    def _end_request(self, event: kinds.ModelCalled) -> None:
        trace_headers.set(None)
        span = self._requests.pop((event.step, event.item), None) or self._request_span(event)
        usage = event.usage
        if usage.tokens:
            span.set_attribute("gen_ai.usage.input_tokens", usage.input_tokens)
            span.set_attribute("gen_ai.usage.output_tokens", usage.output_tokens)
            span.set_attribute("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens)
        if usage.cost is not None:
            span.set_attribute("agentic.cost", usage.cost)
        self._end_call(span, event.error)

    def _add_tool_call(self, event: kinds.ToolCalled) -> None:
        tool = self._redact(event.tool)
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
        parent = self._around(event.step, event.item, event.seconds)
        span = self._start(f"execute_tool {tool}", parent, attributes, event.seconds)
        self._add_content(span, "gen_ai.tool.call.arguments", event.arguments)
        self._add_content(span, "gen_ai.tool.call.result", event.result)
        self._end_call(span, event.error)

    def _start(
        self,
        name: str,
        parent: Span,
        attributes: dict[str, Any],
        seconds_ago: float = 0,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        given = {key: value for key, value in attributes.items() if value is not None}
        started = time.time_ns() - int(seconds_ago * 1e9)
        inside = set_span_in_context(parent)
        return self._tracer.start_span(name, inside, kind, given, start_time=started)

    def _enter(self, path: str, span: Span) -> None:
        """Events are emitted in their own task, so the spans of the user's code go below ours."""
        self._entered[path] = context.attach(set_span_in_context(span)), asyncio.current_task()

    def _end(self, span: Span, outcome: Outcome) -> None:
        span.set_attribute("agentic.status", str(outcome.status))
        self._end_call(span, outcome.error if outcome.status is FAILED else None)

    def _end_call(self, span: Span, error: str | None) -> None:
        if error is not None:  # Its text may quote a prompt or a reply.
            span.set_status(StatusCode.ERROR, error if self._with_content else None)
            span.set_attribute("error.type", "_OTHER")
        span.end()

    def _add_content(self, span: Span, name: str, value: Any) -> None:
        if self._with_content and value is not None:
            text = to_text(value) if isinstance(value, str) else to_json(value)
            span.set_attribute(name, self._redact(text))


def _parts(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "content": text}]


def _message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": _parts(text)}
