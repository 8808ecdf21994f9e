"""One step, read by itself. It becomes a `Step` once the other steps are known."""

import re
from collections.abc import Mapping
from typing import Any

from agentic_nb.errors import Invalid, suggest
from agentic_nb.spec.actions import ActionReader, kind_of, known_outputs
from agentic_nb.spec.command_words import split_template
from agentic_nb.spec.definition import ModelAction, Retry, Step, WorkflowAction, is_remote
from agentic_nb.spec.document import Place
from agentic_nb.spec.outputs import Output, parse_output
from agentic_nb.spec.references import Compiler, Names, Outline
from agentic_nb.spec.schema import RetryKeys, StepKeys, read_keys
from agentic_nb.spec.syntax import EXPRESSION, ROOTS

_INPUT_READ = re.compile(r"\$\{\s*inputs\.(\w+)\s*\}")
_FORMAT_FIELD = re.compile(r"(?<![$\{])\{([\w.]+)\}")
_NO_RETRY = Retry()
_REMOTE_CONCURRENCY = 1024  # Enough to fill batches. The workers set the real limit.
_COMMAND_INPUTS = {"shell": ("command",), "build_app": ("install", "build", "test")}
_CONTROL_KEYS = ("when", "loop_until", "loop_max", "verify")


class StepDraft:
    def __init__(self, data: Mapping[Any, Any], place: Place, actions: ActionReader) -> None:
        self.place = place
        self._keys = keys = read_keys(StepKeys, data, place)
        compiler = Compiler(place)
        self.name = keys.name
        self.references = compiler.references
        self._check_keys(data)
        kind = kind_of(data, compiler)
        self.action = actions.read(kind, keys, compiler)
        self.shares = keys.shares
        self._verify = None
        if keys.verify is not None:
            from agentic_nb.spec.verification import read_verify

            self._verify = read_verify(keys.verify, kind, actions, compiler)
        if keys.escalate:
            actions.check_function(keys.escalate, place.at("escalate"))
        for position, observer in enumerate(keys.observers):
            if not actions.catalogue.has_observer(observer, actions.source):
                where = ("observers", position)[: 1 + isinstance(data["observers"], list)]
                actions.check_function(observer, place.at(*where))
        self.outputs = self._read_outputs()
        self.outline = Outline(
            self.name,
            known_outputs(self.action, keys),
            is_gate=kind in ("approval", "tool"),
            has_items="for_each" in data,
            loops="loop_until" in data,
        )
        self.needs: dict[str, Place] = {}
        self._retry = self._read_retry()
        self._inputs = compiler.value(self._with_commands_split(), "inputs")
        self._loop_max = compiler.value(keys.loop_max, "loop_max")
        self._for_each = (
            None if keys.for_each is None else compiler.value(keys.for_each, "for_each")
        )
        self._when, self._loop_until = (
            None if condition is None else compiler.condition(condition, key)
            for key, condition in (("when", keys.when), ("loop_until", keys.loop_until))
        )

    def _check_keys(self, data: Mapping[Any, Any]) -> None:
        place, for_each = self.place, self._keys.for_each
        if data.get("name") in (None, ""):
            place.error("has no name.", "Add `name: …`.")
        for key, needed in (
            ("concurrency", "for_each"),
            ("loop_max", "loop_until"),
            ("max_turns", "tools"),
        ):
            if key in data and needed not in data:
                remedy = f"Add `{needed}`, or remove it."
                place.at(key).error(f"has `{key}` without `{needed}`.", remedy, at_key=True)
        for key in ("when", "for_each", "loop_until", "verify"):
            if key in data and data[key] is None:
                place.at(key).error(f"has an empty `{key}`.", "Fill it in, or remove it.", True)
        if isinstance(for_each, str) and not EXPRESSION.fullmatch(for_each.strip()):
            remedy = "Give a list, or one expression such as ${inputs.rows}."
            place.at("for_each").error("has text as its for_each.", remedy)

    def _with_commands_split(self) -> dict[str, Any]:
        inputs = dict(self._keys.inputs)
        for name in _COMMAND_INPUTS.get(self._keys.tool, ()):
            text = inputs.get(name)
            if isinstance(text, str) and "${" in text and not EXPRESSION.fullmatch(text.strip()):
                try:
                    inputs[name] = split_template(text)
                except Invalid as fault:
                    self.place.at("inputs", name).fault(fault)
        return inputs

    def _read_outputs(self) -> dict[str, Output]:
        outputs = {}
        for name, declared in self._keys.outputs.items():
            try:
                outputs[name] = parse_output(declared)
            except Invalid as fault:
                self.place.at("outputs", name).fault(fault)
        return outputs

    def _read_retry(self) -> Retry:
        retry = self._keys.retry
        if retry is None:
            return _NO_RETRY
        data = retry if isinstance(retry, dict) else {"attempts": retry}
        keys = read_keys(RetryKeys, data, self.place.at("retry"))
        return Retry(keys.attempts, keys.delay, keys.backoff)

    def inputs_passed_as_secrets(self) -> set[str]:
        """The workflow's own inputs that this step hands to a child's secret ones."""
        declared = self.action.child.inputs if isinstance(self.action, WorkflowAction) else {}
        given = (self._keys.inputs.get(name) for name in declared if declared[name].secret)
        return {name for value in given for name in _INPUT_READ.findall(str(value))}

    def link(self, names: Names) -> None:
        """Finds the steps that this one needs."""
        # What is inside a step is named parent/step or parent[item].
        for mark in re.finditer(r"[/\[]", self.name):
            if (outer := self.name[: mark.start()]) in names.steps:
                message = f'has a name that reads as a part of step "{outer}".'
                self.place.at("name").error(message, f"Use _ in place of {mark[0]}.")
        named = [(self.place.at("depends_on", n), d) for n, d in enumerate(self._keys.depends_on)]
        if self.shares:
            named.append((self.place.at("shares"), self.shares))
        for place, name in named:
            if name in names.steps:
                self.needs.setdefault(name, place)
            else:
                remedy = "Write a list: [a, b]." if "," in name else suggest(name, names.steps)
                place.error(f'depends on "{name}", but there is no such step.', remedy)
        for reference in self.references:
            if needed := names.step_read_by(reference, self.outline):
                self.needs.setdefault(needed, reference.place)
        reads_any = any(each.key in ("prompt", "system", "inputs") for each in self.references)
        if isinstance(self.action, ModelAction) and not reads_any:
            self._refuse_format_fields(names)
        self._reads = names.reads_of(r for r in self.references if r.key not in _CONTROL_KEYS)
        in_for_each = (r for r in self.references if r.key == "for_each")
        self._item_sources = names.reads_of(in_for_each).steps

    def _refuse_format_fields(self, names: Names) -> None:
        """A prompt that reads nothing, and has Python's {name} in it, would be sent as it is."""
        for field in _FORMAT_FIELD.finditer(self._keys.prompt):
            is_path = field[1].partition(".")[0] in ROOTS
            if is_path or field[1] in names.inputs:
                remedy = f"Write ${{{field[1] if is_path else f'inputs.{field[1]}'}}}."
                fault = Invalid(f"has {field[0]}, which would stay literal text.", remedy, field[0])
                self.place.at("prompt").fault(fault)

    def finish(self, position: int) -> Step:
        assert self.action is not None
        keys = self._keys
        is_batched = is_remote(self.action) and "concurrency" not in keys.model_fields_set
        in_when = (ref.path for ref in self.references if ref.key == "when")
        read = [ref.path[1:2] for ref in self.references if ref.path[0] == "inputs"]
        return Step(
            name=self.name,
            position=position,
            action=self.action,
            description=keys.description,
            needs=tuple(self.needs),
            reads=self._reads,
            inputs_read=frozenset(name for (name,) in read) if all(read) else None,
            decisions_read=frozenset(
                path[1] for path in in_when if path[0] == "steps" and path[2] == "decision"
            ),
            when=self._when,
            inputs=self._inputs,
            input_names=tuple(keys.inputs),
            outputs=self.outputs,
            retry=self._retry,
            timeout=keys.timeout,
            continues_on_error=keys.on_error == "continue",
            for_each=self._for_each,
            item_sources=self._item_sources,
            concurrency=_REMOTE_CONCURRENCY if is_batched else keys.concurrency,
            cache=keys.cache,
            loop_until=self._loop_until,
            loop_max=self._loop_max,
            verify=self._verify,
            escalate=keys.escalate or None,
            observers=tuple(keys.observers),
        )
