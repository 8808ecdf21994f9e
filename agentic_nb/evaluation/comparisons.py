"""Ways to hold an answer against the right one. Each gives a score from 0 to 1."""

import json
import math
import re
from collections import Counter
from typing import Any

from agentic_nb.spec.text import to_data

_NUMBER = re.compile(r"([-+]?)[$€£]?((?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)")
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


def spelt(value: Any, ignore_case: bool = False) -> str:
    """One text for values that mean the same, since a CSV file has only text and numbers."""
    data = value if type(value) is str else _with_whole_numbers(to_data(value))
    if isinstance(data, str) and data.lstrip().startswith(("[", "{")):
        data = _parsed(data)
    if isinstance(data, str | None):
        text = (data or "").strip()
    else:
        text = json.dumps(data, ensure_ascii=False, sort_keys=True)
    return text.casefold() if ignore_case else _BOOLEANS.get(text, text)


def _parsed(text: str) -> Any:
    try:
        return _with_whole_numbers(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _with_whole_numbers(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _with_whole_numbers(entry) for key, entry in data.items()}
    if isinstance(data, list):
        return [_with_whole_numbers(entry) for entry in data]
    return int(data) if isinstance(data, float) and data.is_integer() else data


def exact(output: Any, expected: Any, ignore_case: bool) -> float:
    return float(spelt(output, ignore_case) == spelt(expected, ignore_case))


def contains(output: Any, expected: Any, ignore_case: bool) -> float:
    """For a list of texts, the share of them. A number must not be part of a longer one."""
    listed = _parsed(expected) if isinstance(expected, str) else to_data(expected)
    text = " ".join(spelt(output, ignore_case).split())
    parts = (spelt(part, ignore_case) for part in (listed if type(listed) is list else [expected]))
    wanted = [" ".join(part.split()) for part in parts if part]
    if not wanted:
        return float(not text)
    return sum(_is_within(part, text) for part in wanted) / len(wanted)


def _is_within(part: str, text: str) -> bool:
    before = r"(?<!\d)(?<!\d[.,])" if part[0].isdigit() else ""
    after = r"(?![.,]?\d)" if part[-1].isdigit() else ""
    return (
        bool(re.search(before + re.escape(part) + after, text)) if before or after else part in text
    )


def overlap(output: Any, expected: Any, ignore_case: bool) -> float:
    """The F1 of their words. In Chinese and Japanese, of their characters."""
    pattern = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+"
    ours, theirs = (Counter(re.findall(pattern, spelt(v, ignore_case))) for v in (output, expected))
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else exact(output, expected, ignore_case)


def numeric(output: Any, expected: Any, tolerance: float, relative: float) -> float:
    given, wanted = as_number(output), as_number(expected)
    if given is None or wanted is None:
        return float(not spelt(output) and not spelt(expected))
    allowed = max(tolerance, relative * abs(wanted))
    return float(abs(given - wanted) <= allowed + 4 * math.ulp(max(abs(given), abs(wanted))))


def as_number(value: Any) -> float | None:
    found = _NUMBER.fullmatch(spelt(value))
    try:
        number = float(found[1] + found[2].replace(",", "")) if found else math.nan
    except ValueError:
        return None
    return number if math.isfinite(number) else None
