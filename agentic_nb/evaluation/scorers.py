"""Reads the scorers that were asked for, and applies those that need no model."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

from pydantic import Field

from agentic_nb.engine.failures import summary_of
from agentic_nb.errors import Invalid, suggest
from agentic_nb.evaluation import comparisons
from agentic_nb.evaluation.cases import Cases
from agentic_nb.evaluation.options import ScorerSpec, refuse
from agentic_nb.evaluation.trials import Trial
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.document import Document, Place, Report, Source
from agentic_nb.spec.functions import find_function
from agentic_nb.spec.inputs import BOOLEANS
from agentic_nb.spec.rubric import SCALE, Scale, Weight
from agentic_nb.spec.schema import Keys, read_keys
from agentic_nb.spec.text import shorten, to_json
from agentic_nb.spec.value_types import type_of

Type = Literal["exact", "contains", "overlap", "numeric", "classification", "python", "judge"]
TYPES: tuple[Type, ...] = get_args(Type)

_OWN_KEYS = {
    "numeric": ("tolerance", "relative", "allow_blank"),
    "python": ("python",),
    "judge": ("rubric", "scale", "model", "params"),
}
_FOR_TEXT = ("ignore_case", "allow_blank")
_OFFERED = ("output", "expected", "outputs", "inputs", "case")


class ScorerKeys(Keys):
    type: Type = Field("exact", description=f"one of {', '.join(TYPES)}")
    name: str = Field("", description="text")
    output: str | None = Field(None, description="the name of one of the workflow's outputs")
    expected: str | None = Field(None, description="a column's name")
    ignore_case: bool | None = Field(None, description="true or false")
    allow_blank: bool = Field(False, description="true or false")
    tolerance: Weight = Field(0, description="a number, 0 or more")
    relative: Weight = Field(0, description="a share of the expected number, such as 0.01")
    python: Any = None
    rubric: str = Field("", description="what a good answer is, as text")
    scale: Scale = Field(default_factory=dict, description=SCALE)
    model: str | list[str] = Field("", description="a model's name")
    params: dict[str, Any] = Field(default_factory=dict, description="a mapping of parameters")


@dataclass(frozen=True, slots=True)
class Scorer:
    name: str
    keys: ScorerKeys
    output: str | None  # None for all of them.
    expected: Sequence[Any] | None  # By case.
    as_written: Sequence[Any] | None  # The same, with a CSV file's numbers left as text.
    function: Callable[..., Any] | None = None
    step: str = ""  # It scores this step's result, in place of an output.

    def answer(self, trial: Trial) -> Any:
        if self.step:
            return trial.steps[self.step].result if self.step in trial.steps else None
        return trial.outputs if self.output is None else trial.outputs.get(self.output)

    def wanted(self, trial: Trial, like: Trial | None = None) -> Any:
        """In the form of its answer, or of `like`'s."""
        answer = self.answer(like or trial)
        cells = self.as_written if isinstance(answer, str | None) else self.expected
        cell = cells[trial.case] if cells else None
        if type(answer) is not str and type_of(answer) == "boolean":
            return BOOLEANS.get(comparisons.spelt(cell, ignore_case=True), cell)
        return cell

    @property
    def settings(self) -> str:
        """Its name, with whatever makes its scores other than a plain one's."""
        own = self.keys.model_dump(exclude={"type", "name", "python"}, exclude_defaults=True)
        return f"{self.name} {to_json(own)}" if own else self.name

    @property
    def ignores_case(self) -> bool:
        usual = self.keys.type in ("contains", "overlap")
        return usual if self.keys.ignore_case is None else self.keys.ignore_case


@dataclass(frozen=True, slots=True)
class ScorerReader:
    workflow: Definition
    cases: Cases
    expected: Mapping[str | None, Any]  # The column, by output.
    namespace: Mapping[str, Any]

    def read_all(self, given: ScorerSpec | Sequence[ScorerSpec]) -> dict[str, Scorer]:
        scorers: dict[str, Scorer] = {}
        for spec in given if isinstance(given, list | tuple) else [given]:
            for scorer in self.read(spec):
                if scorers.setdefault(scorer.name, scorer) is not scorer:
                    refuse(f'Two scorers are named "{scorer.name}".', "Give each a `name`.")
        return scorers

    def read(self, spec: Any, step: str = "") -> Iterator[Scorer]:
        """One that names no output applies to each output that has expected answers."""
        keys, outputs = _keys_of(self.as_mapping(spec)), self.workflow.outputs
        function = self._function(keys.python) if keys.type == "python" else None
        name = keys.name or getattr(function, "__name__", keys.type).strip("<>")
        compares = keys.type not in ("python", "judge")
        if keys.output is not None and keys.output not in outputs:
            message = f'The scorer "{name}" scores "{keys.output}", which is no output.'
            refuse(message, suggest(keys.output, outputs))
        only = next(iter(outputs)) if len(outputs) == 1 else None
        is_chosen = keys.output or keys.expected or not self.expected
        chosen = [keys.output or only] if is_chosen else list(self.expected)
        if not compares and len(chosen) > 1:
            rows = self.cases.rows
            whole = [{n: row.get(c) for n, c in self.expected.items()} for row in rows]
            yield Scorer(name, keys, None, whole, whole, function, step)
            return
        for output in chosen:
            column = self.expected.get(output, self.expected.get(None))
            if keys.expected:
                column = self.cases.named(keys.expected, f'the scorer "{name}"')
            if compares and output is None and not step:
                remedy = (
                    f"Give `expected` as {{OUTPUT: COLUMN}}, with one of: {', '.join(outputs)}."
                )
                refuse(f'The scorer "{name}" does not know which output to score.', remedy)
            label = f"{name} {output}" if len(chosen) > 1 else name
            typed, as_written = (
                None if column is None else self.cases.cells(column, as_text)
                for as_text in (False, True)
            )
            scorer = Scorer(label, keys, output, typed, as_written, function, step)
            _check(scorer, compares, self.cases)
            yield scorer

    def as_mapping(self, spec: Any) -> dict[str, Any]:
        if isinstance(spec, Mapping):
            implied = "python" if "python" in spec else "judge" if "rubric" in spec else "exact"
            return {"type": implied, **spec}
        if spec in TYPES:
            return {"type": spec}
        if not (callable(spec) or ":" in str(spec) or str(spec) in self.namespace):
            remedy = suggest(spec, TYPES, "Or give a function.")
            remedy = "Give a list, or repeat the flag." if "," in str(spec) else remedy
            refuse(f'There is no scorer "{spec}".', remedy)
        return {"type": "python", "python": spec}

    def _function(self, target: Any) -> Callable[..., Any]:
        if callable(target):
            return target  # type: ignore[no-any-return]
        try:
            return find_function(str(target), Source("", self.namespace, self.workflow.source.path))
        except Invalid as fault:
            refuse(f"A scorer {fault.message}", fault.remedy)


def _keys_of(data: Mapping[str, Any]) -> ScorerKeys:
    place = Place(Document("scorers", data=data), Report(), "a scorer")
    keys = read_keys(ScorerKeys, data, place)
    allowed = {"type", "name", "output", "expected", *_OWN_KEYS.get(keys.type, _FOR_TEXT)}
    for key in sorted(keys.model_fields_set - allowed):
        place.at(key).error(f"has `{key}`, which doesn't apply to {keys.type}.", "Remove it.")
    place.report.raise_if_any()
    return keys


def _check(scorer: Scorer, compares: bool, cases: Cases) -> None:
    wanted = _parameters(scorer.function).values() if scorer.function else ()
    if scorer.expected is None and (compares or "expected" in wanted):
        remedy = f"Name its column with `expected`: {', '.join(map(str, cases.columns[:30]))}."
        refuse(f'The scorer "{scorer.name}" needs the right answers.', remedy)
    answers = scorer.expected if compares and not scorer.keys.allow_blank else None
    if blank := [n for n, cell in enumerate(answers or ()) if not comparisons.spelt(cell)]:
        among = f", nor have {len(blank) - 1:,} more" * (len(blank) > 1)
        refuse(
            f'Case {cases.labels[blank[0]]} has no right answer for "{scorer.name}"{among}.',
            "Label or drop those rows. If an empty output is right there, give the scorer as "
            f"{{type: {scorer.keys.type}, allow_blank: true}}.",
        )
    numbers = scorer.expected if scorer.keys.type == "numeric" else None
    for label, cell in zip(cases.labels, numbers or (), strict=False):
        if comparisons.spelt(cell) and comparisons.as_number(cell) is None:
            message = f"Case {label} expects {shorten(repr(cell), 60)}, which is no number."
            refuse(message, "Write it as in 1234.5.")


def _parameters(function: Callable[..., Any]) -> dict[str, str]:
    """What each gets: what it is named for, else the output and then the expected answer."""
    declared = inspect.signature(function).parameters.values()
    starred = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    given = {p.name: p.name for p in declared if p.name in _OFFERED}
    spare = [name for name in _OFFERED[:2] if name not in given]
    for each in declared:
        if each.name not in given and each.default is each.empty and each.kind not in starred:
            if not spare:
                remedy = f"It can take: {', '.join(_OFFERED)}."
                refuse(f'A scorer\'s function takes "{each.name}", which is unknown.', remedy)
            given[each.name] = spare.pop(0)
    return given


def compare(scorer: Scorer, trials: Iterable[Trial]) -> None:
    keys = scorer.keys
    measure = getattr(comparisons, "exact" if keys.type == "classification" else keys.type)
    options = (keys.tolerance, keys.relative) if keys.type == "numeric" else (scorer.ignores_case,)
    for trial in trials:
        trial.scores[scorer.name] = measure(scorer.answer(trial), scorer.wanted(trial), *options)


async def call_function(
    scorer: Scorer, trials: Iterable[Trial], about: Callable[[Trial], Mapping[str, Any]]
) -> list[str]:
    """Gives the faults. A trial that can't be scored gets 0. `about` gives `inputs` and `case`."""
    assert scorer.function
    parameters, faults = _parameters(scorer.function), []
    for trial in trials:
        expected = scorer.wanted(trial)
        offered = {"output": scorer.answer(trial), "expected": expected, "outputs": trial.outputs}
        offered |= about(trial)
        try:
            score = scorer.function(**{name: offered[what] for name, what in parameters.items()})
            trial.scores[scorer.name] = _as_score(
                await score if inspect.isawaitable(score) else score
            )
        except AssertionError as error:
            trial.notes[scorer.name] = str(error)
        except Exception as error:
            faults.append(summary_of(error))
            trial.notes[scorer.name] = faults[-1]
    return faults


def _as_score(value: Any) -> float:
    if (type_of(value) == "boolean" or isinstance(value, Real)) and 0 <= float(value) <= 1:
        return float(value)
    raise ValueError(f"it gave {shorten(repr(value), 60)}, not True, False or a number from 0 to 1")
