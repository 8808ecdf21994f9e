"""Completion in `%%workflow` cells. It is the kernel's, so every front end has it.

Nothing that a workflow names is imported for it, and no server is asked.
"""

import contextlib
import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args, get_origin

from agentic_nb import host
from agentic_nb.commands.arguments import cell_parser
from agentic_nb.commands.headless.cells import WORKFLOW_MAGIC
from agentic_nb.errors import Invalid, WorkflowError
from agentic_nb.models.chains import Chains
from agentic_nb.models.providers import TIER_CHAINS
from agentic_nb.runtime import library
from agentic_nb.runtime.agents import entries
from agentic_nb.runtime.observing import registered_observers
from agentic_nb.settings.loading import load_settings
from agentic_nb.settings.schema import TIERS
from agentic_nb.spec import frames, schema
from agentic_nb.spec.actions import ROUTE_OUTPUTS, TIER_0_TOOLS, keys_beside
from agentic_nb.spec.document import Source
from agentic_nb.spec.half_typed import HalfTyped
from agentic_nb.spec.references import DECISION_FIELDS
from agentic_nb.spec.rubric import Criterion, RubricKeys
from agentic_nb.spec.scope import STEP_FIELDS
from agentic_nb.spec.syntax import ROOTS
from agentic_nb.spec.value_types import TYPES
from agentic_nb.tools.declaration import DECLARED
from agentic_nb.tools.registry import BUILT_IN, built_in, entry_points

Offers = Mapping[str, str]  # Each text with its type, which front ends show as an icon.

_IN_EXPRESSION = re.compile(r"(?:(?<!\$)\$\{|\{%)[^{}]*?((?:\w+\.)*)(\w*)$")
_WORD = re.compile(r"(?:\w[\w./:-]*)?$")
_MAPPINGS: dict[str, type[schema.Keys]] = {
    "": schema.WorkflowKeys,
    "budget": schema.BudgetKeys,
    "evaluation": RubricKeys,
    "evaluation criteria *": Criterion,
    "inputs *": schema.InputKeys,
    "outputs *": schema.OutputKeys,
    "steps *": schema.StepKeys,
    "steps * retry": schema.RetryKeys,
    "steps * subtasks *": schema.SubtaskKeys,
    "steps * verify": schema.VerifyKeys,
}


def complete(before: str, after: str) -> tuple[str, Offers] | None:
    """The word at the cursor and what it may become. None where IPython knows better."""
    if not (magic := WORKFLOW_MAGIC.match(before)):
        return None
    body, line = before[magic.end() :], before.rpartition("\n")[2][-500:]
    offers: Offers
    if not magic[0].endswith("\n"):
        word = line.rpartition(" ")[2]
        if not word.startswith("-"):
            return None
        offers = _typed("param", re.findall(r"--[\w-]+", cell_parser().format_usage()))
    elif expression := _IN_EXPRESSION.search(line):
        word, text = expression[2], HalfTyped(body[: -len(expression[0])], after)
        offers = _typed("property", _members(text, expression[1].split(".")[:-1]))
    else:
        word = _WORD.findall(line)[0]
        text = HalfTyped(body[: len(body) - len(word)], after)
        if {"prompt_file", "attachments"} & {*text.path}:
            return None
        keys = [] if re.search(r":\s+$", line.removesuffix(word)) else _keys(text)
        colon = "" if re.match(r"\w*:", after) else ": "
        offers = _typed("keyword", (key + colon for key in keys)) or _values(text)
    return word, {name: kind for name, kind in offers.items() if name.startswith(word)}


def _typed(kind: str, names: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(names, kind)


def _model_at(path: tuple[str | int, ...]) -> type[schema.Keys] | None:
    is_named = path[:1] in (("inputs",), ("outputs",))
    parts = ("*" if isinstance(p, int) or (is_named and n == 1) else p for n, p in enumerate(path))
    return _MAPPINGS.get(" ".join(map(str, parts)))


def _keys(text: HalfTyped) -> list[str]:
    """Those that may be added. A first key can't be told from a value until it has its colon."""
    present, keys = text.keys_at(*text.path), list[str]()
    if model := _model_at(text.path):
        keys = keys_beside(present) if model is schema.StepKeys else list(schema.key_names(model))
    elif text.path[::2] == ("steps", "inputs") and len(text.path) == 3:
        keys = _parameters(*(text.text_at(*text.path[:2], key) for key in ("python", "tool")))
    return [key for key in keys if key not in present]


def _parameters(function: str, tool: str) -> list[str]:
    found = host.notebook_namespace().get(function or tool) or DECLARED.get(tool)
    if not inspect.isfunction(found := found or (tool in BUILT_IN and built_in(tool))):
        return []
    if tool:
        from agentic_nb.tools.tool import FunctionTool

        with contextlib.suppress(Invalid):
            return FunctionTool(tool, found).parameters
    parameters = inspect.signature(found).parameters.values()
    return [each.name for each in parameters if not str(each).startswith("*")]


def _values(text: HalfTyped) -> Offers:
    path = text.path[:-1] if text.path and isinstance(text.path[-1], int) else text.path
    if path[:-1] == ("inputs",) or (path[:3:2] == ("steps", "outputs") and len(path) == 4):
        return _typed("class", TYPES)
    if text.is_key or not path or not (model := _model_at(path[:-1])):
        return {}
    match path[-1]:
        case "type":
            return _typed("class", TYPES)
        case "python" | "escalate":
            return _functions()
        case "observers":
            return _functions() | _typed("function", registered_observers())
        case "tool" | "tools":
            return _functions() | _typed("function", (*DECLARED, *BUILT_IN, *entry_points()))
        case "agent" | "agents" | "fallback":
            return _typed("class", _agents())
        case "model" | "model_override":
            return _typed("module", _models())
        case "workflow":
            return _typed("module", library.available())
        case "depends_on" | "shares" | "step" if model is not schema.SubtaskKeys:
            return _typed("instance", (n for n, at in text.steps.items() if at != path[:2]))
    field = model.model_fields.get(str(path[-1]))
    return _typed("keyword", _choices(field and field.annotation))


def _choices(hint: Any) -> list[str]:
    if hint is bool or get_origin(hint) is Literal:
        return list(get_args(hint) or ("true", "false"))
    return [choice for each in get_args(hint) for choice in _choices(each)]


def _functions() -> dict[str, str]:
    hidden, variables = host.shell().user_ns_hidden, list(host.notebook_namespace().items())
    own = (name for name, value in variables if callable(value) and value is not hidden.get(name))
    return _typed("function", (name for name in own if not name.startswith("_")))


def _agents() -> list[str]:
    known = list(entries(Source("", host.notebook_namespace())))
    tiered = (f"tier{n}_{each.name}" for n in TIERS for each in known if each.kind == "persona")
    return [*(each.name for each in known), *TIER_0_TOOLS, *tiered]


def _models() -> list[str]:
    names = [*(f"tier{number}" for number in TIERS), "placeholder"]
    with contextlib.suppress(WorkflowError, Invalid):  # Running the cell says what is wrong.
        chains = Chains(load_settings())
        names += [name for number in TIERS for name in chains.setting_for(number)[1]]
        names += [*chains.values.models, *(f"{name}:" for name in chains.providers.at_hand)]
    return names + [name for chain in TIER_CHAINS.values() for name in chain]


def _members(text: HalfTyped, owner: list[str]) -> Iterable[str]:
    here = text.path[:2]
    match owner:
        case []:
            return (*ROOTS, "coalesce")
        case ["inputs"]:
            return text.keys_at("inputs")
        case ["inputs", name]:
            return _fields(host.notebook_namespace().get(name))
        case ["item"] if source := re.fullmatch(
            r"\$inputs\.(\w+)", text.text_at(*here, "for_each")
        ):
            table = host.notebook_namespace().get(source[1])
            return _fields(table[0] if isinstance(table, list) and table else table)
        case ["loop"]:
            return ["round"]
        case ["steps"]:
            reads_itself = "verify" in text.path or "loop_until" in (
                *text.path,
                *text.keys_at(*here),
            )
            return (name for name, at in text.steps.items() if at != here or reads_itself)
        case ["steps", _]:
            return STEP_FIELDS
        case ["steps", _, "decision"]:
            return DECISION_FIELDS
        case ["steps", name, "outputs" | "best_effort"] if at := text.steps.get(name):
            declared = text.keys_at(*at, "inputs" if text.text_at(*at, "approval") else "outputs")
            return declared or (ROUTE_OUTPUTS if text.text_at(*at, "route") else ())
    return ()


def _fields(value: Any) -> list[str]:
    names = value.columns if frames.is_frame(value) else value if isinstance(value, dict) else ()
    return [name for name in names if isinstance(name, str) and name.isidentifier()]
