"""Reads the keys that make a step one kind or another."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from agentic_nb.errors import Invalid, WorkflowError, closest, suggest
from agentic_nb.spec.definition import (
    Action,
    ApprovalAction,
    AssertAction,
    Catalogue,
    ModelAction,
    PythonAction,
    ToolAction,
    WorkflowAction,
)
from agentic_nb.spec.document import Place, Source
from agentic_nb.spec.expressions import Evaluator, constant
from agentic_nb.spec.functions import check_target
from agentic_nb.spec.references import Compiler
from agentic_nb.spec.schema import StepKeys

_KIND_OF_KEY = {
    "python": "python",
    "prompt": "model",
    "agent": "model",
    "prompt_file": "model",
    "tool": "tool",
    "approval": "approval",
    "workflow": "workflow",
    "assert": "assert",
}
_KINDS_THAT_TAKE = {
    "run_in": ("python",),
    **dict.fromkeys(("model", "model_override", "system", "params", "attachments"), ("model",)),
    **dict.fromkeys(("tools", "max_turns"), ("model",)),
    "unattended": ("tool",),
    "cache": ("python", "model", "tool"),
    "editable": ("approval",),
    "message": ("assert",),
    "retry": ("python", "model", "tool", "workflow", "assert"),
}
_TIER_0_TOOLS = {"tier0_parser": "code_analysis"}
_TIER_AGENT = re.compile(r"tier([1-5])_(\S.*)")
# These carry the request itself, or would hand the model tools that the step doesn't show.
_RESERVED_PARAMS = {"model", "messages", "input", "system", "instructions", "stream", "background"}
_RESERVED_PARAMS |= {"tools", "functions", "mcp_servers", "web_search_options", "prompt"}
_RESERVED_PARAMS |= {"previous_response_id", "conversation"}


def kind_of(data: Mapping[Any, Any], compiler: Compiler) -> str | None:
    keys = [key for key in data if key in _KIND_OF_KEY and data[key] not in (None, "")]
    if not keys:
        # A misspelt kind has been reported already, as an unknown key.
        if not any(closest(key, _KIND_OF_KEY, 0.75) for key in data.keys() - _KIND_OF_KEY.keys()):
            remedy = "Give it one of: python, prompt, agent, tool, approval, workflow, assert."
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


def known_outputs(action: Action | None, keys: StepKeys) -> Collection[str] | None:
    """The names under `steps.x.outputs`, or None where only a run can tell."""
    if isinstance(action, ApprovalAction):
        return keys.inputs.keys()
    if keys.outputs:
        return keys.outputs.keys()
    if isinstance(action, WorkflowAction):
        return action.child.outputs.keys()
    return () if isinstance(action, ModelAction | AssertAction) else None


@dataclass(frozen=True, slots=True)
class ActionReader:
    source: Source
    catalogue: Catalogue
    default_model: str | Evaluator | None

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
                return self._model(keys, compiler)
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

    def _check_tool(self, name: str, place: Place) -> None:
        try:
            self.catalogue.check_tool(name, self.source)
        except Invalid as fault:
            place.fault(fault)

    def _tier_0(self, keys: StepKeys, compiler: Compiler) -> ToolAction | None:
        place = compiler.place
        if keys.agent not in _TIER_0_TOOLS:
            message = f'names the agent "{keys.agent}", but tier 0 has no such agent.'
            place.at("agent").error(message, suggest(keys.agent, _TIER_0_TOOLS))
            return None
        for key in sorted(keys.model_fields_set - {"agent", "retry", "cache"}):
            if _KIND_OF_KEY.get(key) == "model" or "model" in _KINDS_THAT_TAKE.get(key, ()):
                message = f"has `{key}`, but {keys.agent} uses no model."
                place.at(key).error(message, "Remove it.", at_key=True)
        return ToolAction(_TIER_0_TOOLS[keys.agent])

    def _model(self, keys: StepKeys, compiler: Compiler) -> ModelAction:
        place = compiler.place
        agent = _TIER_AGENT.fullmatch(keys.agent)
        if keys.agent and not agent:
            role = re.sub(r"^tier\d*_?", "", keys.agent) or "reviewer"
            remedy = f"Name a tier from 1 to 5 and a role, such as tier2_{role}."
            place.at("agent").error(f'names the agent "{keys.agent}", which is unknown.', remedy)
        for key, other in (("prompt_file", "prompt"), ("model_override", "model")):
            if getattr(keys, key) and getattr(keys, other):
                place.at(key).error(f"has both `{other}` and `{key}`.", "Keep one.", at_key=True)
        for name in sorted(_RESERVED_PARAMS & keys.params.keys()):
            message = f'can\'t set "{name}" through `params`.'
            place.at("params", name).error(message, "Remove it.", at_key=True)
        for position, name in enumerate(keys.tools):
            self._check_tool(name, place.at("tools", position))
        text, key = self._task(keys, compiler)
        model_key = "model" if keys.model else "model_override"
        return ModelAction(
            task=compiler.template(text, key),
            system=compiler.template(keys.system, "system") if keys.system else None,
            params=compiler.value(keys.params, "params"),
            attachments=compiler.value(keys.attachments, "attachments")
            if keys.attachments
            else None,
            model=read_model(getattr(keys, model_key), model_key, compiler) or self.default_model,
            tier=int(agent[1]) if agent else None,
            role=agent[2] if agent else None,
            tools=tuple(dict.fromkeys(keys.tools)),
            max_turns=keys.max_turns,
            wording=f"{keys.system}\n{text}",
        )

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
        return WorkflowAction(child)


def read_model(named: str | list[str], key: str, compiler: Compiler) -> str | Evaluator | None:
    text = named if isinstance(named, str) else ", ".join(named)
    return compiler.value(named, key) if "${" in text else text or None


def _check_names(
    given: Collection[str], known: Collection[str], key: str, among: str, compiler: Compiler
) -> None:
    for name in given:
        if name not in known:
            message = f'has "{name}" in its {key}, which is not among {among}.'
            remedy = suggest(name, known) or "Remove it."
            compiler.place.at(key, name).error(message, remedy, at_key=True)
