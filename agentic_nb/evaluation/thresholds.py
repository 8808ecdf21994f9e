"""What an evaluation must reach, and the stored baseline that it may be held against."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from agentic_nb.errors import Invalid
from agentic_nb.evaluation.comparisons import spelt
from agentic_nb.evaluation.options import GRADES, EvaluationOptions, refuse
from agentic_nb.evaluation.scored import Scored
from agentic_nb.spec.table_files import read_text

_NOISE = 1e-9
_LISTED_CASES = 10
_REMEDY = "Store a new one with --save-baseline, or `save`."


class StoredBaseline(BaseModel):
    format: Literal[1]
    workflow: str
    scorers: list[str]
    score: float
    cases: dict[str, Annotated[float, Field(ge=0, le=1)]]  # By a hash of inputs and right answers.

    @classmethod
    def of(cls, scored: Scored, keys: Sequence[str]) -> "StoredBaseline":
        if scored.is_placeholder:
            refuse("Scores of placeholder replies can't be a baseline.", "Run it with a model.")
        return cls(
            format=1,
            workflow=scored.variant.definition.name,
            scorers=sorted(scorer.settings for scorer in scored.scorers.values()),
            score=scored.score,
            cases=_by_key(scored, keys),
        )

    @classmethod
    def read(cls, path: Path, scorers: Sequence[str], keys: Sequence[str]) -> "StoredBaseline":
        """Refuses one that says nothing of these cases and scorers."""
        try:
            stored = cls.model_validate_json(read_text(path))
        except Invalid as fault:
            refuse(f"The evaluation {fault.message}", f"{fault.remedy} {_REMEDY}")
        except ValidationError:
            refuse(f"{path} is no baseline that this version can read.", _REMEDY)
        if stored.scorers != sorted(scorers):
            theirs = ", ".join(stored.scorers) or "a rubric"
            refuse(f"{path} was scored by {theirs}, which these scorers are not.", _REMEDY)
        shared = len(stored.cases.keys() & keys)
        if 2 * shared < max(min(len(stored.cases), len(set(keys))), 1):
            refuse(
                f"{path} has {f'only {shared:,}' if shared else 'none'} of these cases.", _REMEDY
            )
        return stored


def refuse_to_store(path: Path, is_sample: bool) -> None:
    """Where that would lose something."""
    if is_sample:
        refuse("The scores of a sample can't be a baseline.", "Evaluate all the cases.")
    try:
        if path.is_file() and (text := read_text(path)).strip():
            StoredBaseline.model_validate_json(text)
    except (Invalid, ValidationError):
        refuse(f"{path} is there already, and is no baseline.", "Name another file.")


def case_keys(columns: Sequence[Sequence[Any]], count: int) -> list[str]:
    """The same wherever a case's row or columns move, and whichever kind of file it is in."""
    rows = (sorted(spelt(column[case]) for column in columns) for case in range(count))
    return [sha256(json.dumps(row).encode()).hexdigest()[:16] for row in rows]


def _by_key(scored: Scored, keys: Sequence[str]) -> dict[str, float]:
    alike: defaultdict[str, list[float]] = defaultdict(list)
    for key, score in zip(keys, scored.case_scores, strict=True):
        alike[key].append(score)
    return {key: fmean(alike[key]) for key in sorted(alike)}


def in_words(options: EvaluationOptions) -> str:
    wanted = {
        "a score of {:g}": options.get("min_score"),
        "{:g} in each case": options.get("min_case_score"),
        "the grade {}": (options.get("min_grade") or "").upper(),
        "the baseline in {}": Path(options.get("against") or "").name,
    }
    return " and ".join(words.format(value) for words, value in wanted.items() if value)


def breaches(scored: Scored, options: EvaluationOptions, labels: Sequence[Any]) -> Iterator[str]:
    name = f'"{scored.name}"'
    if scored.is_placeholder and any(map(options.get, ("min_score", "min_case_score", "against"))):
        yield f"{name} meets no threshold, because its replies are placeholders."
    if (least := options.get("min_score")) and scored.score < least - _NOISE:
        yield f"{name} scores {scored.score:.4g}, which is below {least:g}."
    if least := options.get("min_case_score"):
        low = [labels[n] for n, score in enumerate(scored.case_scores) if score < least - _NOISE]
        if low:
            yield f"{name} scores below {least:g} in {_listed(low)}."
    if (wanted := (options.get("min_grade") or "").upper()) and (grading := scored.grading):
        floors = ", ".join(grading.below_floor)
        if grading.grade is None:
            yield f"{name} has no grade, because its replies are placeholders."
        elif GRADES.index(grading.grade) > GRADES.index(wanted):
            why = f" Below its critical floor: {floors}." if floors else ""
            yield f"{name} has the grade {grading.grade}, which is below {wanted}.{why}"


def regression(
    scored: Scored, stored: StoredBaseline, keys: Sequence[str], labels: Sequence[Any], most: float
) -> str | None:
    """Over the cases that both have."""
    now: Mapping[str, float] = _by_key(scored, keys)
    common = [case for case, key in enumerate(keys) if key in stored.cases]
    before, after = (fmean(side[keys[case]] for case in common) for side in (stored.cases, now))
    if after >= before - most - _NOISE:
        return None
    worse = [labels[n] for n in common if now[keys[n]] < stored.cases[keys[n]] - _NOISE]
    return (
        f'"{scored.name}" scores {after:.4g}, where the stored baseline scored {before:.4g}. '
        f"It is worse in {_listed(worse)}."
    )


def _listed(labels: Sequence[Any]) -> str:
    shown = ", ".join(map(str, labels[:_LISTED_CASES])) + ", …" * (len(labels) > _LISTED_CASES)
    return f"{len(labels):,} case{'s' * (len(labels) > 1)}: {shown}"
