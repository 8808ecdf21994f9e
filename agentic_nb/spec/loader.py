"""From a source to a `Definition`, or to one error that lists everything wrong with it."""

import graphlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.spec import limits
from agentic_nb.spec.actions import ActionReader, read_model
from agentic_nb.spec.definition import (
    UNNAMED,
    Cap,
    Catalogue,
    Definition,
    WorkflowOutput,
)
from agentic_nb.spec.document import Document, Place, Report, Source
from agentic_nb.spec.inputs import Input
from agentic_nb.spec.references import Compiler, Names, Reference
from agentic_nb.spec.schema import BudgetKeys, InputKeys, OutputKeys, WorkflowKeys, read_keys
from agentic_nb.spec.scope import Path
from agentic_nb.spec.staying import is_dask, with_results_that_stay
from agentic_nb.spec.step_draft import StepDraft
from agentic_nb.spec.value_types import TYPE_NAMES, TYPES
from agentic_nb.spec.yaml_reader import read_yaml

_REPORTED_CYCLES = 10
_INPUT_FORM = "An input is a type, or {type: …, default: …}."


def load_definition(source: Source, catalogue: Catalogue) -> Definition:
    top = _open(source)
    data = {key: value for key, value in top.document.data.items() if str(key)[:1] != "_"}
    keys = read_keys(WorkflowKeys, data, top)
    if not any(value for key, value in data.items() if str(key).lower() == "steps"):
        top.error("has no steps.", "Add `steps:` with a list of them.")

    inputs = {
        name: _read_input(declared, top.at("inputs", name, subject=f'the input "{name}"'))
        for name, declared in keys.inputs.items()
    }
    shared = Compiler(top)
    name = keys.name or (source.path.stem if source.path else UNNAMED)
    actions = ActionReader(name, source, catalogue, read_model(keys.model, shared, "model"))
    _check_extent(top, len(keys.steps), 0)
    drafts = _read_steps(keys.steps, top, actions)
    hidden = {name for draft in drafts.values() for name in draft.inputs_passed_as_secrets()}
    inputs |= {name: replace(inputs[name], secret=True) for name in hidden & inputs.keys()}
    names = Names(inputs, {name: draft.outline for name, draft in drafts.items()}, _context(drafts))
    for draft in drafts.values():
        draft.link(names)
    for reference in shared.references:
        if names.step_read_by(reference, None):
            reference.place.error(
                "reads a step for its model.", "Set `model` on the steps instead."
            )
    at_the_end: list[Reference] = []
    outputs = {
        name: _read_output(name, declared, top, names, at_the_end)
        for name, declared in keys.outputs.items()
    }
    budget = _read_budget(keys.budget, top.at("budget", subject="the budget"))
    rubric = None
    if keys.evaluation is not None:
        from agentic_nb.spec.rubric import read_rubric

        rubric = read_rubric(keys.evaluation, top.at("evaluation", subject="the rubric"), drafts)
    _report_cycles(drafts)
    top.report.raise_if_any()

    steps = {name: draft.finish(position) for position, (name, draft) in enumerate(drafts.items())}
    for draft in (draft for draft in drafts.values() if draft.shares):
        from agentic_nb.spec.sharing import with_shared_steps

        steps[draft.name] = with_shared_steps(steps[draft.name], steps[draft.shares], draft.place)
    top.report.raise_if_any()
    used = [child for step in steps.values() for child in step.children] if actions.children else []
    size = len(steps) + sum(child.size for child in used)
    depth = max((1 + child.depth for child in used), default=0)
    _check_extent(top, size, depth)
    context = {word: paths[0] for word, paths in names.context.items()}
    if any(map(is_dask, steps.values())):
        references = [(steps[name], draft.references) for name, draft in drafts.items()]
        steps |= with_results_that_stay(steps, [*references, (None, at_the_end)], context)
    return Definition(
        name=name,
        description=keys.description,
        inputs=inputs,
        outputs=outputs,
        steps=steps,
        children=tuple(actions.children),
        functions=actions.functions,
        rubric=rubric,
        size=size,
        depth=depth,
        context=context,
        max_concurrency=keys.max_concurrency,
        timeout=keys.timeout,
        budget=budget,
        source=source,
        document=top.document,
    )


def _open(source: Source) -> Place:
    report = Report()
    label = source.path.name if source.path else "workflow"
    if isinstance(source.content, str):
        document = read_yaml(source.content, label, report)
    else:
        document = Document(label, data=_plain(source.content))
    top = Place(document, report)
    if not isinstance(document.data, dict):
        fault = "is empty." if document.data is None else "must be a mapping of keys."
        top.error(fault, "Start with `steps:`, and list the steps under it.")
        raise report.error()
    if not source.path and isinstance(name := document.data.get("name"), str):
        document.label = name
    return top


def _check_extent(top: Place, size: int, depth: int) -> None:
    if size > limits.STEPS:
        message = f"has more than {limits.STEPS:,} steps, counting those of its child workflows."
        top.error(message, "Use one step with `for_each` in place of many that are alike.")
    elif depth > limits.CHILD_DEPTH:
        message = f"nests workflows more than {limits.CHILD_DEPTH} deep."
        top.error(message, "Move some steps up into their parent.")
    else:
        return
    raise top.report.error()


def _plain(value: Any, depth: int = 0) -> Any:
    """A copy of a workflow that was given as Python data."""
    if depth > limits.NESTING:
        message = f"The workflow nests more than {limits.NESTING} levels deep, or contains itself."
        raise WorkflowError(Problem(message, "Pass deeply nested data as an input."))
    if isinstance(value, Mapping):
        return {key: _plain(entry, depth + 1) for key, entry in value.items()}
    return [_plain(entry, depth + 1) for entry in value] if isinstance(value, list) else value


def _read_input(declared: Any, place: Place) -> Input:
    if isinstance(declared, str):
        declared = {"type": declared}
    elif not isinstance(declared, dict | None):
        place.error("is not declared as one.", _INPUT_FORM)
        return Input()
    declared = declared or {}
    keys = read_keys(InputKeys, declared, place)
    if keys.type not in TYPE_NAMES:
        place.at("type").error(
            f'has the unknown type "{keys.type}".', suggest(keys.type, TYPES, _INPUT_FORM)
        )
        return Input()
    required = keys.default is None and ("default" not in declared or keys.required is True)
    spec = Input(
        TYPE_NAMES[keys.type],
        keys.default,
        required=required and keys.required is not False,
        secret=keys.secret,
    )
    choices = []
    for position, choice in enumerate(keys.enum or ()):
        choices.append(_checked(spec, choice, place.at("enum", position), "a choice"))
    spec = replace(spec, choices=tuple(choices))
    if keys.default is not None:
        _checked(spec, keys.default, place.at("default"), "a default")
    return spec


def _checked(spec: Input, value: Any, place: Place, what: str) -> Any:
    try:
        # A table's file is read when a run starts, never while loading.
        return value if spec.type == "table" else spec.convert(value)
    except Invalid as fault:
        place.error(f"has {what} that {fault.message}", fault.remedy)
        return value


def _read_budget(declared: Mapping[str, Any] | None, place: Place) -> Cap | None:
    if declared is None:
        return None
    if all(value is None for value in declared.values()):
        place.error("caps nothing.", "Give it usd, tokens or calls, as in {usd: 5}.")
    keys = read_keys(BudgetKeys, declared, place)
    return Cap(keys.usd, keys.tokens, keys.calls)


def _read_steps(entries: list[Any], top: Place, actions: ActionReader) -> dict[str, StepDraft]:
    drafts: dict[str, StepDraft] = {}
    for position, data in enumerate(entries):
        name = data.get("name") if isinstance(data, dict) else None
        subject = f'step "{name}"' if name else f"step {position + 1}"
        place = top.at("steps", position, subject=subject)
        if not isinstance(data, dict):
            place.error("is not a mapping.", "Write `- name: …`, with the step's keys under it.")
            continue
        draft = StepDraft(data, place, actions)
        if draft.name in drafts:
            line = top.document.line_of(drafts[draft.name].place.where)
            first = f"the step on line {line}" if line else "an earlier step"
            place.at("name").error(f"has the same name as {first}.", "Rename one of them.")
        elif draft.name:
            drafts[draft.name] = draft
    return drafts


def _context(drafts: Mapping[str, StepDraft]) -> dict[str, list[Path]]:
    words: dict[str, list[Path]] = {}
    for step, draft in drafts.items():
        for name, output in draft.outputs.items():
            if output.context_word:
                words.setdefault(output.context_word, []).append(("steps", step, "outputs", name))
    return words


def _read_output(
    name: str, declared: Any, top: Place, names: Names, references: list[Reference]
) -> WorkflowOutput:
    compiler = Compiler(top.at("outputs", subject=f'the output "{name}"'))
    if isinstance(declared, dict) and "from" in declared:
        keys = read_keys(OutputKeys, declared, compiler.place.at(name))
        evaluate, optional = compiler.value(keys.source, name, "from"), keys.optional
    else:
        evaluate, optional = compiler.value(declared, name), False
    for reference in compiler.references:
        names.step_read_by(reference, None)
    references += compiler.references
    is_path = isinstance(declared, str) and any(each.is_alone for each in compiler.references)
    path = compiler.references[0].path if is_path else None
    return WorkflowOutput(evaluate, optional, names.reads_of(compiler.references), path)


def _report_cycles(drafts: Mapping[str, StepDraft]) -> None:
    needs = {name: dict(draft.needs) for name, draft in drafts.items()}
    for _ in range(_REPORTED_CYCLES):
        try:
            graphlib.TopologicalSorter(needs).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1]
        needs[cycle[-1]].pop(cycle[-2]).error(
            f"is in a cycle, where each step waits for the one before: {' → '.join(cycle)}.",
            "Remove one of these dependencies. To repeat a step, use `loop_until`.",
        )
