"""Compiles a file's expressions, and checks that what they read exists."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentic_nb.errors import Invalid, closest, suggest
from agentic_nb.spec import expressions
from agentic_nb.spec.definition import Reads
from agentic_nb.spec.document import Place
from agentic_nb.spec.expressions import Compiled, Evaluator, constant
from agentic_nb.spec.scope import STEP_FIELDS, Path, Scope, spell

DECISION_FIELDS = ("approved", "comment", "by", "at", "edited", "content_hash")


@dataclass(frozen=True, slots=True)
class Reference:
    path: Path
    place: Place
    key: str  # The step's key that holds it, such as `when`.
    is_alone: bool  # Nothing is done with the value, but to give it.


@dataclass(slots=True)
class Compiler:
    """Compiles the expressions of one step or output, and remembers what they read."""

    place: Place
    references: list[Reference] = field(default_factory=list)

    def value(self, data: Any, *keys: Any) -> Evaluator:
        """Containers are rebuilt on each evaluation, so a function may change what it is given."""
        if isinstance(data, str):
            return self._compile(expressions.compile_value, data, keys)
        if isinstance(data, dict):
            return _filled_in(data, [(k, self.value(v, *keys, k)) for k, v in data.items()])
        if isinstance(data, list):
            return _filled_in(data, [(n, self.value(v, *keys, n)) for n, v in enumerate(data)])
        return constant(data)

    def template(self, text: str, *keys: Any) -> Evaluator:
        return self._compile(expressions.compile_template, text, keys)

    def condition(self, data: bool | str, *keys: Any) -> Evaluator:
        if isinstance(data, bool):
            return constant(data)
        return self._compile(expressions.compile_condition, data, keys)

    def _compile(
        self, compile_text: Callable[[str], Compiled], text: str, keys: tuple[Any, ...]
    ) -> Evaluator:
        try:
            evaluate, reads, is_path = compile_text(text)
        except Invalid as fault:
            self.place.at(*keys).fault(fault)
            return constant(None)
        self.references += [
            Reference(path, self.place.at(*keys), keys[0], is_path) for path in reads
        ]
        return evaluate


def _filled_in(container: Any, entries: list[tuple[Any, Evaluator]]) -> Evaluator:
    blank = container.copy()

    def evaluate(scope: Scope) -> Any:
        value = blank.copy()  # Twice as fast as a comprehension.
        for key, entry in entries:
            value[key] = entry(scope)
        return value

    return evaluate


@dataclass(frozen=True, slots=True)
class Outline:
    """What a reference needs to know of a step."""

    name: str
    outputs: Collection[str] | None  # None where only a run can tell.
    is_gate: bool
    has_items: bool
    loops: bool


@dataclass(frozen=True, slots=True)
class Names:
    """Everything that a file's expressions may read."""

    inputs: Collection[str]
    steps: Mapping[str, Outline]
    context: Mapping[str, list[Path]]

    def step_read_by(self, reference: Reference, reader: Outline | None) -> str | None:
        """Checks a reference, and gives the step that it depends on, if any."""
        try:
            return self._check(reference.path, reference.key, reader)
        except Invalid as fault:
            fault.near = ".".join(map(str, reference.path[:4]))
            reference.place.fault(fault)
            return None

    def reads_of(self, references: Iterable[Reference]) -> Reads:
        paths = [reference.path for reference in references]
        words = (path[1] for path in paths if path[0] == "context" and path[1:])
        paths += [path for word in list(words) for path in self.context.get(word, ())]
        steps = frozenset(path[1] for path in paths if path[0] == "steps" and path[1:])
        return Reads(steps, any(path[0] == "inputs" for path in paths))

    def _check(self, path: Path, key: str, reader: Outline | None) -> str | None:
        per_item = reader is not None and key not in ("when", "for_each")
        per_round = per_item and reader is not None and reader.loops and key != "loop_max"
        match path:
            case ("inputs", name, *_) if name not in self.inputs:
                remedy = self._remedy("inputs", name, self.inputs, "Declare it under `inputs`.")
                raise Invalid(f"reads inputs.{name}, but there is no such input.", remedy)
            case ("item" | "index" as root, *_) if not (per_item and reader and reader.has_items):
                raise Invalid(
                    f"reads {root}, which doesn't exist here.",
                    "It needs `for_each` on the step, and can't be used in `when` or `for_each`.",
                )
            case ("loop", *rest) if rest != ["round"] or not per_round:
                remedy = "A step with `loop_until` can read loop.round while it loops."
                raise Invalid(f"reads {spell(path)}, which doesn't exist here.", remedy)
            case ("steps" | "context" as root,):
                remedy = f"Name what it reads, as in {root}.NAME, so that it can wait for it."
                raise Invalid(f"reads {root} as a whole, or by a computed name.", remedy)
            case ("context", word, *rest):
                return self._check((*self._context_path(word), *rest), key, reader)
            case ("steps", name, *_):
                self._check_step(path)
                if reader is None or name != reader.name:
                    return str(name)
                if not (per_round or key == "verify"):
                    remedy = "Only its `verify` can, or a step with `loop_until` while it loops."
                    raise Invalid(f"reads its own {spell(path)}.", remedy)
        return None

    def _context_path(self, word: str) -> Path:
        paths = self.context.get(word, [])
        if not paths:
            remedy = suggest(word, self.context, f"Declare an output as `name: {word}`.")
            raise Invalid(f"reads context.{word}, but no step's outputs name it.", remedy)
        if len(paths) > 1:
            remedy = f"Say which you mean, or write coalesce({', '.join(map(spell, paths))})."
            raise Invalid(f"reads context.{word}, which {len(paths)} outputs name.", remedy)
        return paths[0]

    def _check_step(self, path: Path) -> None:
        _, name, *rest = path
        if name not in self.steps:
            message = f"reads steps.{name}, but there is no such step."
            raise Invalid(message, self._remedy("steps", name, self.steps))
        step, start = self.steps[name], spell(path[:2])
        match rest:
            case []:
                raise Invalid(f"reads {start} as a whole.", f"Write {start}.result for its value.")
            case [part, *_] if part not in STEP_FIELDS:
                is_output = part in (step.outputs or ()) or not closest(part, STEP_FIELDS)
                remedy = (
                    f"Write {start}.outputs.{part}." if is_output else suggest(part, STEP_FIELDS)
                )
                raise Invalid(f"reads {spell(path[:3])}, which a step doesn't have.", remedy)
            case ["outputs" | "best_effort", output, *_] if (
                step.outputs is not None and output not in step.outputs
            ):
                raise Invalid(
                    f'reads {spell(path[:4])}, but step "{name}" has no such output.',
                    suggest(output, step.outputs, f"Its whole value is {start}.result."),
                )
            case ["table", *_] if not step.has_items:
                message = f'reads {start}.table, but "{name}" has no `for_each`.'
                raise Invalid(message, f"Read {start}.result, or {start}.outputs.table.")
            case ["decision", *_] if not step.is_gate:
                message = f'reads {start}.decision, but "{name}" is not an approval or a tool.'
                raise Invalid(message, f"Read {start}.status.")
            case ["decision", str(part), *_] if part not in DECISION_FIELDS:
                message = f"reads {spell(path[:4])}, which a decision doesn't have."
                raise Invalid(message, suggest(part, DECISION_FIELDS))

    @staticmethod
    def _remedy(root: str, name: Any, known: Collection[str], otherwise: str = "") -> str:
        # `steps.my-step` parses as a subtraction.
        if dashed := next((other for other in known if other.startswith(f"{name}-")), None):
            return f'Write {root}["{dashed}"], since a dash means minus.'
        return suggest(name, known, otherwise)
