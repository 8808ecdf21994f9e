"""A vote among several answers to one question."""

import json
from collections import Counter
from typing import Any

from agentic_nb.errors import Severity, StepFailure
from agentic_nb.spec.text import to_data
from agentic_nb.tools.declaration import builtin


@builtin("none")
def consensus(samples: list[Any], min_agreement: float | str = 0.5) -> dict[str, Any]:
    """Finds the answer that most samples give. A tie is no consensus.

    Case and spacing don't matter. A null or blank sample has no vote, but counts as a sample.

    Args:
        samples: The answers.
        min_agreement: The share of samples that must give the winner, from 0 to 1.
    """
    needed = _share(min_agreement)
    firsts: dict[str, tuple[str, Any]] = {}
    votes: Counter[str] = Counter()
    for sample in samples:
        if text := _spelt(sample):
            label, _ = firsts.setdefault(" ".join(text.casefold().split()), (text, sample))
            votes[label] += 1
    ranked = votes.most_common()
    counts = [count for _, count in ranked[:2]] + [0, 0]
    has_winner = counts[0] > counts[1]
    agreement = counts[0] / len(samples) if samples else 0.0
    return {
        "winner": dict(firsts.values())[ranked[0][0]] if has_winner else None,
        "agreement": agreement,
        "votes": dict(ranked),
        "meets_threshold": has_winner and agreement >= needed,
    }


def _spelt(sample: Any) -> str:
    data = to_data(sample)
    if isinstance(data, str | None):
        return (data or "").strip()
    is_whole = isinstance(data, float) and data.is_integer()
    return json.dumps(int(data) if is_whole else data, ensure_ascii=False, sort_keys=True)


def _share(given: float | str) -> float:
    text = str(given).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        message = f'min_agreement must be a share from 0 to 1, such as 0.6 or "60%", not {text}.'
        raise StepFailure(message, Severity.FINAL)
    return share
