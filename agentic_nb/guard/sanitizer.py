"""Classes text on its way to a model, and changes it only where the policy says so."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from agentic_nb.errors import Problem, WorkflowError, suggest
from agentic_nb.events.values import Finding
from agentic_nb.guard import detectors
from agentic_nb.guard.detectors import HIDDEN, INJECTION, PERSONAL, SECRETS, Span
from agentic_nb.guard.redaction import MARK

Detector = Callable[[str], Iterable[Span | re.Match[str]]]
Verdict = Literal["clean", "flagged", "redacted", "needs approval", "blocked"]

_DEFAULTS = {SECRETS: "redact", PERSONAL: "flag", INJECTION: "flag", HIDDEN: "flag"}
_VERDICTS: dict[str, Verdict] = {  # Gravest first.
    "block": "blocked",
    "ask": "needs approval",
    "redact": "redacted",
    "flag": "flagged",
}

_own_detectors: dict[str, tuple[str, Detector]] = {}  # By name, so a cell can be run again.


def detector(category: str) -> Callable[[Detector], Detector]:
    """Adds a function that takes text, and gives matches or `(start, end)` pairs."""

    def register(function: Detector) -> Detector:
        _own_detectors[function.__name__] = category, function
        return function

    return register


@dataclass(slots=True)
class Screened:
    text: str
    findings: tuple[Finding, ...] = ()

    @property
    def verdict(self) -> Verdict:
        actions = {finding.action for finding in self.findings}
        return next((_VERDICTS[action] for action in _VERDICTS if action in actions), "clean")


class Sanitizer:
    def __init__(self, policy: Mapping[str, str], hide_known: Callable[[str], str] = str) -> None:
        """`hide_known` takes out the run's own keys and secret inputs, whatever the policy."""
        self._own = dict(_own_detectors)
        self._actions = {category: "flag" for category, _ in self._own.values()} | _DEFAULTS
        for category in policy.keys() - self._actions.keys():
            remedy = suggest(category, self._actions, "Or add a detector for it first.")
            raise WorkflowError(Problem(f'The sanitizer has no category "{category}".', remedy))
        self._actions |= policy
        self._hide_known = hide_known
        self._rules = [rule for rule in detectors.RULES if self._is_on(rule.category)]
        self._unicode_rules = [r for r in detectors.UNICODE_RULES if self._is_on(r.category)]

    def __call__(self, text: str, authored: str = "") -> Screened:
        """Only a secret counts if it is also in `authored`, the workflow's own wording."""
        findings: dict[Finding, None] = {}
        if (hidden := self._hide_known(text)) != text:
            text = hidden
            findings[Finding(SECRETS, "a key or a secret input of this run", "redact")] = None
        cuts: list[tuple[int, int, str]] = []
        seen: Counter[str] = Counter()
        for finding, (start, end) in self._scan(text):
            if authored and finding.category != SECRETS and start < end:
                seen[words := text[start:end]] += 1
                if seen[words] <= authored.count(words):
                    continue
            findings[finding] = None
            if finding.action == "redact":
                cuts.append((start, end, "" if finding.category == HIDDEN else MARK))
        return Screened(_without(text, cuts) if cuts else text, tuple(findings))

    def without_private_keys(self, text: str) -> str:
        """Lines keep their numbers."""
        if self._actions[SECRETS] in ("off", "flag") or "PRIVATE KEY" not in text:
            return text
        spans = detectors.PRIVATE_KEY.spans(text, detectors.lowered(text))
        return _without(text, [(a, b, re.sub(".+", MARK, text[a:b])) for a, b in spans])

    def _is_on(self, category: str) -> bool:
        return self._actions[category] != "off"

    def _scan(self, text: str) -> Iterator[tuple[Finding, Span]]:
        lowered = detectors.lowered(text)
        has = lowered.__contains__
        is_visible = text.isascii() or not detectors.ANY_INVISIBLE.search(text)
        for rule in self._rules if is_visible else self._rules + self._unicode_rules:
            if not rule.hints or any(map(has, rule.hints)):
                for span in rule.spans(text, lowered):
                    yield Finding(rule.category, rule.name, self._actions[rule.category]), span
        for name, (category, function) in self._own.items():
            if not self._is_on(category):
                continue
            try:
                spans = [_span_in(text, found) for found in function(text)]
            except Exception as error:
                crash = f"the detector {name} failed with {type(error).__name__}"
                yield Finding(category, crash, "block"), (0, 0)
            else:
                yield from ((Finding(category, name, self._actions[category]), s) for s in spans)


def _span_in(text: str, found: Span | re.Match[str]) -> Span:
    start, end = found.span() if isinstance(found, re.Match) else found
    if not 0 <= start <= end <= len(text):
        raise IndexError
    return int(start), int(end)


def _without(text: str, cuts: list[tuple[int, int, str]]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, mark in sorted(cuts):
        if start >= position:
            parts += text[position:start], mark
        position = max(position, end)
    return "".join([*parts, text[position:]])
