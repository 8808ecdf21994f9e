"""Reads a workflow's `evaluation` block."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from agentic_nb.errors import suggest
from agentic_nb.spec.document import Place
from agentic_nb.spec.schema import Keys, Names, Seconds, read_keys

Dimension = Literal["correctness", "quality", "efficiency", "documentation"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)


class Profile(NamedTuple):
    pass_mark: int
    weights: tuple[float, float, float, float]  # By dimension, for criteria that carry none.


PROFILES = {
    "default": Profile(70, (0.4, 0.3, 0.15, 0.15)),
    "strict": Profile(80, (0.5, 0.3, 0.1, 0.1)),
    "lenient": Profile(60, (0.3, 0.3, 0.2, 0.2)),
}
_ARP_PROFILES = ("a", "b", "c", "d", "e")
_SIGNS: dict[Dimension, tuple[str, ...]] = {
    "correctness": ("correct", "accura", "faithful", "test"),
    "efficiency": ("efficien", "latency", "speed", "cost"),
    "documentation": ("docs", "documentation", "clarity"),
}
_USUAL = {
    "correctness": "The result is right, and does all that was asked.",
    "quality": "The result is well made, specific and of use.",
    "efficiency": "",
    "documentation": "The result is clear, and explains itself.",
}


def _by_level(value: Any) -> Any:
    return dict(enumerate(value, start=1)) if isinstance(value, list) else value


def _from_1_to_5(anchors: dict[int, str]) -> dict[int, str]:
    if anchors and not {1, 5} <= anchors.keys() <= {1, 2, 3, 4, 5}:
        raise ValueError("its levels go from 1 to 5")
    return dict(sorted(anchors.items()))


Scale = Annotated[dict[int, str], BeforeValidator(_by_level), AfterValidator(_from_1_to_5)]
SCALE = "a description of each level from 1 to 5, or at least of those two"
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Criterion(Keys):
    name: str = Field("", description="text")
    definition: str = Field("", description="text")
    evidence_required: Names = Field(default_factory=list, description="a list of texts")
    scale: Scale = Field(default_factory=dict, description=SCALE)
    weight: Weight | None = Field(None, description="a number, 0 or more")
    critical_floor: float | None = Field(None, ge=0, le=1, description="a share from 0 to 1")
    formula_id: str = Field("", description="text")
    dimension: Dimension | None = Field(None, description=f"one of {', '.join(DIMENSIONS)}")
    step: str = Field("", description="a step's name")
    scorer: str | dict[str, Any] | None = Field(None, description="a scorer, such as exact")
    seconds: Seconds | None = Field(None, gt=0, description="the time that a case may take")
    usd: float | None = Field(None, gt=0, description="what a case may cost")

    @property
    def counts_under(self) -> Dimension:
        if self.dimension or self.seconds or self.usd:
            return self.dimension or "efficiency"
        named = (d for d, signs in _SIGNS.items() if any(s in self.name.lower() for s in signs))
        return next(named, "quality")

    @property
    def is_measured(self) -> bool:
        """From the run itself, which a judge could only guess at."""
        is_about_the_run = self.name.lower() in ("efficiency", "latency", "speed", "cost")
        # A definition is for a judge, except in ARP's files, which give every criterion one.
        is_about_the_run &= not self.definition or bool(self.formula_id)
        return self.scorer is None and bool(self.seconds or self.usd or is_about_the_run)


class RubricKeys(Keys):
    rubric_id: str = Field("", description="text")
    scoring_profile: str = Field("default", description="default, strict or lenient")
    criteria: list[dict[str, Any]] = Field(default_factory=list, description="a list of mappings")
    weights: dict[str, Weight] = Field(default_factory=dict, description="a number by criterion")


@dataclass(frozen=True, slots=True)
class Rubric:
    criteria: tuple[Criterion, ...]
    weights: Mapping[str, float]
    pass_mark: int


def read_rubric(data: Mapping[str, Any], place: Place, steps: Collection[str]) -> Rubric:
    keys = read_keys(RubricKeys, data, place)
    chosen = keys.scoring_profile.lower()
    if chosen not in (*PROFILES, *_ARP_PROFILES):
        message = f'has the unknown profile "{keys.scoring_profile}".'
        place.at("scoring_profile").error(message, suggest(chosen, PROFILES))
    profile = PROFILES.get(chosen, PROFILES["default"])
    usual = [{"name": name, "definition": _USUAL.get(name, "")} for name in keys.weights or _USUAL]
    criteria: dict[str, Criterion] = {}
    for number, entry in enumerate(keys.criteria or usual):
        where = place.at("criteria", number)
        criterion = read_keys(Criterion, entry, where)
        if not criterion.name or criterion.name in criteria:
            where.error("has a criterion with no name of its own.", "Give each one a `name`.")
        if criterion.step and criterion.step not in steps:
            message = f'is about "{criterion.step}", but there is no such step.'
            where.at("step").error(message, suggest(criterion.step, steps))
        criteria[criterion.name] = criterion
    for name in keys.weights.keys() - criteria.keys():
        message = f'weighs "{name}", which is no criterion.'
        place.at("weights", name).error(message, suggest(name, criteria), at_key=True)
    weights = _weights(criteria, keys.weights, profile)
    if not any(weights.values()):
        place.at("criteria").error("gives no criterion any weight.", "Give one a `weight` above 0.")
    return Rubric(tuple(criteria.values()), weights, profile.pass_mark)


def _weights(
    criteria: Mapping[str, Criterion], listed: Mapping[str, float], profile: Profile
) -> dict[str, float]:
    given = {
        **listed,
        **{n: each.weight for n, each in criteria.items() if each.weight is not None},
    }
    if counting := list(filter(None, given.values())):  # The profile's are on another scale.
        return {name: given.get(name, sum(counting) / len(counting)) for name in criteria}
    dimensions = [criterion.counts_under for criterion in criteria.values()]
    shares = dict(zip(DIMENSIONS, profile.weights, strict=True))
    return {
        name: given.get(name, shares[dimension] / dimensions.count(dimension))
        for name, dimension in zip(criteria, dimensions, strict=True)
    }
