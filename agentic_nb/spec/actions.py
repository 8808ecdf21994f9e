"""Reads the keys that make a step one kind or another."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agentic_nb.errors import Invalid, WorkflowError, closest, suggest
from agentic_nb.spec.assignments import Signature
from agentic_nb.spec.definition import (
    Action,
    Agent,
    ApprovalAction,
    AssertAction,
    Assignment,
    Catalogue,
    Definition,
    FunctionAgent,
    ModelAction,
    Persona,
    PythonAction,
    RouteAction,
    ToolAction,
    WorkflowAction,
)
from agentic_nb.spec.document import Place, Source, Where
from agentic_nb.spec.expressions import Evaluator, constant
from agentic_nb.spec.functions import check_target
from agentic_nb.spec.references import Compiler
from agentic_nb.spec.schema import StepKeys, VerifyKeys, key_names

_KIND_OF_KEY = {
    "python": "python",
    "prompt": "model",
    "agent": "model",
    "prompt_file": "model",
    "tool": "tool",
    "approval": "approval",
    "workflow": "workflow",
    "route": "route",
    "assert": "assert",
}
_KINDS_THAT_TAKE = {
    "run_in": ("python",),
    **dict.fromkeys(("model", "params"), ("model", "route")),
    **dict.fromkeys(("model_override", "system", "attachments", "tools", "max_turns"), ("model",)),
    **dict.fromkeys(("agents", "subtasks", "fallback", "max_subtasks", "max_depth"), ("route",)),
    "unattended": ("tool",),
    "cache": ("python", "model", "tool", "route"),
    "editable": ("approval",),
    "shares": ("workflow",),
    "message": ("assert",),
    "retry": ("python", "model", "tool", "workflow", "route", "assert"),
}
_OFTEN_MISSPELT = ("max_tokens", "temperature")
_ONLY_FOR_MODELS = {"model", "model_override", "system", "params", "attachments", "tools"}
TIER_0_TOOLS = {"tier0_parser": "code_analysis", "tier0_consensus": "consensus"}
TIER_AGENT = re.compile(r"tier([1-5])_(\S.*)")
ROUTE_OUTPUTS = ("outcome", "results", "subtasks")
# These carry the request itself, or would hand the model tools that the step doesn't show.
_RESERVED_PARAMS = {"model", "messages", "input", "system", "instructions", "stream", "background"}
_RESERVED_PARAMS |= {"tools", "functions", "mcp_servers", "web_search_options", "prompt"}
_RESERVED_PARAMS |= {"previous_response_id", "conversation"}


def kind_of(data: Mapping[Any, Any], compiler: Compiler) -> str | None:
    keys = [key for key in data if key in _KIND_OF_KEY and data[key] not in (None, "")]
    if not keys:
        # A misspelt kind has been reported already, as an unknown key.
        if not any(closest(key, _KIND_OF_KEY, 0.75) for key in data.keys() - _KIND_OF_KEY.keys()):
            remedy = (
                "Give it one of: python, prompt, agent, tool, approval, workflow, route, assert."
            )
            compiler.place.error("doesn't say what to do.", remedy)
        return None
    kind = _KIND_OF_KEY[keys[0]]
    for key in data:
        if key in keys and _KIND_OF_KEY[key] != kind:
            message = f"has both `{keys[0]}` and `{key}`."
            compiler.place.at(key).error(message, "Split it into two steps.", at_key=True)
        elif kind not in _KINDS_THAT_TAKE.get(key, (kind,)):
            message = f"has `{key}`, which doesn't apply to `{keys[0]}` steps."
            compiler.place.at(key).error(message, "Remove it.", at_key=True)
    return kind


def keys_beside(present: Collection[str]) -> list[str]:
    """The keys that a step with these can have."""
    kinds = {_KIND_OF_KEY[key] for key in present if key in _KIND_OF_KEY}
    takers = {key: (kind,) for key, kind in _KIND_OF_KEY.items()} | _KINDS_THAT_TAKE
    return [key for key in key_names(StepKeys) if kinds <= {*takers.get(key, kinds)}]


def known_outputs(action: Action | None, keys: StepKeys) -> Collection[str] | None:
    """The names under `steps.x.outputs`, or None where only a run can tell."""
    if isinstance(action, ApprovalAction):
        return keys.inputs.keys()
    if keys.outputs:
        return keys.outputs.keys()
    if isinstance(action, WorkflowAction):
        return action.child.outputs.keys()
    if isinstance(action, RouteAction):
        return ROUTE_OUTPUTS
    return () if isinstance(action, ModelAction | AssertAction) else None


@dataclass(frozen=True, slots=True)
class ActionReader:
    name: str  # The workflow's.
    source: Source
    catalogue: Catalogue
    default_model: str | Evaluator | None
    children: dict[Definition, None] = field(default_factory=dict)
    functions: dict[Where, str] = field(default_factory=dict)

    def read(self, kind: str | None, keys: StepKeys, compiler: Compiler) -> Action | None:
        match kind:
            case "python" if keys.python:
                return self._python(keys, compiler)
            case "model" if keys.agent.startswith("tier0"):
                return self._tier_0(keys, compiler)
            case "tool" if keys.tool:
                self._check_tool(keys.tool, compiler.place.at("tool"))
                return ToolAction(keys.tool, keys.unattended)
            case "model":
                return self._model_or_agent(keys, compiler)
            case "route":
                from agentic_nb.spec.routing import read_route

                _check_names(keys.outputs, ROUTE_OUTPUTS, "outputs", "a route's", compiler)
                return read_route(keys, self, compiler)
            case "approval":
                _check_names(keys.outputs, keys.inputs, "outputs", "its inputs", compiler)
                return ApprovalAction(compiler.template(keys.approval, "approval"), keys.editable)
            case "workflow" if keys.workflow:
                return self._workflow(keys, compiler)
            case "assert" if keys.condition != "":
                _check_names(keys.outputs, (), "outputs", "an assertion's outputs", compiler)
                message = compiler.template(keys.message, "message") if keys.message else None
                return AssertAction(
                    compiler.condition(keys.condition, "assert"),
                    message or constant(f"This does not hold: {keys.condition}"),
                )
        return None

    def _python(self, keys: StepKeys, compiler: Compiler) -> PythonAction:
        try:
            check_target(keys.python, self.source.namespace)
        except Invalid as fault:
            compiler.place.at("python").fault(fault)
        return PythonAction(keys.python, keys.run_in)

    def check_function(self, target: str, place: Place) -> None:
        self.functions[place.where] = target
        try:
            check_target(target, self.source.namespace)
        except Invalid as fault:
            place.fault(fault)

    def agent(self, name: str, place: Place) -> Agent | None:
        """None if it can't be had, which is then reported."""
        try:
            found = self.catalogue.agent(name, self.source, self.name)
        except Invalid as fault:
            place.fault(fault)
            return None
        except WorkflowError as error:
            place.report.add(*error.problems)
            return None
        if isinstance(found, Definition):
            self.children[found] = None
        elif isinstance(found, FunctionAgent):
            self.functions[place.where] = found.target
        return found

    def model_action(
        self, keys: StepKeys | VerifyKeys, compiler: Compiler, *where: str
    ) -> ModelAction:
        """With the model and its params, and no task yet."""
        for name in sorted(_RESERVED_PARAMS & keys.params.keys()):
            message = f'can\'t set "{name}" through `params`.'
            compiler.place.at(*where, "params", name).error(message, "Remove it.", at_key=True)
        for name in keys.params:
            # Local servers ignore what they don't know, so nothing else would tell.
            if (meant := closest(name, _OFTEN_MISSPELT, 0.85)) and meant != name:
                place = compiler.place.at(*where, "params", name)
                place.error(f'has the param "{name}".', f'Did you mean "{meant}"?', at_key=True)
        key = "model_override" if getattr(keys, "model_override", "") else "model"
        model = read_model(getattr(keys, key), compiler, *where, key) or self.default_model
        return ModelAction(constant(""), "", compiler.value(keys.params, *where, "params"), model)

    def _check_tool(self, name: str, place: Place) -> None:
        try:
            self.catalogue.check_tool(name, self.source)
        except Invalid as fault:
            place.fault(fault)

    def _tier_0(self, keys: StepKeys, compiler: Compiler) -> ToolAction | None:
        place = compiler.place
        if keys.agent not in TIER_0_TOOLS:
            message = f'names the agent "{keys.agent}", but tier 0 has no such agent.'
            place.at("agent").error(message, suggest(keys.agent, TIER_0_TOOLS))
            return None
        refuse_keys(keys, {*_ONLY_FOR_MODELS, "prompt", "prompt_file"}, keys.agent, place)
        return ToolAction(TIER_0_TOOLS[keys.agent])

    def _model_or_agent(self, keys: StepKeys, compiler: Compiler) -> Action | None:
        place = compiler.place
        for key, other in (("prompt_file", "prompt"), ("model_override", "model")):
            if getattr(keys, key) and getattr(keys, other):
                place.at(key).error(f"has both `{other}` and `{key}`.", "Keep one.", at_key=True)
        text, key = self._task(keys, compiler)
        task = compiler.template(text, key)
        agent = self.agent(keys.agent, place.at("agent")) if keys.agent else None
        if isinstance(agent, FunctionAgent | Definition):
            refuse_keys(keys, _ONLY_FOR_MODELS, keys.agent, place)
            assignment = Assignment(keys.agent, task if text else None, "step")
            return self._assigned(agent, assignment, keys, compiler)
        for position, name in enumerate(keys.tools):
            self._check_tool(name, place.at("tools", position))
        action = replace(
            self.model_action(keys, compiler),
            task=task,
            wording=f"{keys.system}\n{text}",
            system=compiler.template(keys.system, "system") if keys.system else None,
            attachments=compiler.value(keys.attachments, "attachments")
            if keys.attachments
            else None,
            tools=tuple(dict.fromkeys(keys.tools)),
            max_turns=keys.max_turns,
        )
        return played_by(keys.agent, agent, action) if agent else action

    def _assigned(
        self,
        agent: FunctionAgent | Definition,
        assignment: Assignment,
        keys: StepKeys,
        compiler: Compiler,
    ) -> Action:
        if isinstance(agent, FunctionAgent):
            return PythonAction(agent.target, None, assignment)
        _check_names(keys.outputs, agent.outputs, "outputs", f"those of {agent.name}", compiler)
        try:
            Signature.of_workflow(agent).check(keys.inputs, assignment.task is not None)
        except Invalid as fault:
            compiler.place.at("agent").fault(fault)
        return WorkflowAction(agent, assignment)

    def _task(self, keys: StepKeys, compiler: Compiler) -> tuple[str, str]:
        """The task's template, and the key that gives it."""
        if keys.prompt_file:
            try:
                return self.catalogue.prompt_text(keys.prompt_file, self.source), "prompt_file"
            except Invalid as fault:
                compiler.place.at("prompt_file").fault(fault)
        elif keys.prompt:
            return keys.prompt, "prompt"
        elif keys.agent and not (keys.description or keys.inputs):
            remedy = "Give it a `prompt`, or a `description` and `inputs`."
            compiler.place.error("gives its agent no task.", remedy)
        return keys.description, "description"

    def _workflow(self, keys: StepKeys, compiler: Compiler) -> WorkflowAction | None:
        place = compiler.place
        try:
            child = self.catalogue.workflow(keys.workflow, self.source)
        except Invalid as fault:
            place.at("workflow").fault(fault)
            return None
        except WorkflowError as error:
            place.report.add(*error.problems)
            return None
        _check_names(keys.inputs, child.inputs, "inputs", f"the inputs of {child.name}", compiler)
        _check_names(keys.outputs, child.outputs, "outputs", f"those of {child.name}", compiler)
        for name, spec in child.inputs.items():
            if spec.required and name not in keys.inputs:
                message = f'doesn\'t give {child.name} its input "{name}".'
                place.at("workflow").error(message, f"Add `{name}` to this step's `inputs`.")
        self.children[child] = None
        return WorkflowAction(child)


def played_by(name: str, persona: Persona, action: ModelAction) -> ModelAction:
    tiered = TIER_AGENT.fullmatch(name)
    tier, role = (int(tiered[1]), tiered[2]) if tiered else (None, name)
    wording = persona.text + action.wording
    return replace(action, tier=tier, role=role, persona=persona, wording=wording)


def from_inside(action: ModelAction) -> ModelAction:
    """For a subtask or a check, whose model and params are expressions of the step around it."""

    def outside(evaluate: Evaluator) -> Evaluator:
        return lambda call: evaluate(call.parent)  # type: ignore[attr-defined]

    model = outside(action.model) if callable(action.model) else action.model
    return replace(action, model=model, params=outside(action.params))


def action_for(agent: Agent, assignment: Assignment, asking: ModelAction) -> Action:
    """`asking` is for an agent that turns out to be a persona."""
    if isinstance(agent, Persona):
        return played_by(assignment.agent, agent, asking)
    if isinstance(agent, FunctionAgent):
        return PythonAction(agent.target, None, assignment)
    return WorkflowAction(agent, assignment)


def refuse_keys(keys: StepKeys | VerifyKeys, refused: Iterable[str], by: str, place: Place) -> None:
    for key in sorted(keys.model_fields_set.intersection(refused)):
        place.at(key).error(f"has `{key}`, but {by} has no use for it.", "Remove it.", at_key=True)


def read_model(named: str | list[str], compiler: Compiler, *keys: str) -> str | Evaluator | None:
    text = named if isinstance(named, str) else ", ".join(named)
    return compiler.value(named, *keys) if "${" in text else text or None


def _check_names(
    given: Collection[str], known: Collection[str], key: str, among: str, compiler: Compiler
) -> None:
    for name in given:
        if name not in known:
            message = f'has "{name}" in its {key}, which is not among {among}.'
            remedy = suggest(name, known) or "Remove it."
            compiler.place.at(key, name).error(message, remedy, at_key=True)
