"""Gives tasks to agents by the words that they share, where no model is to do so."""

import re
from collections.abc import Mapping
from typing import Any

_BREAK = re.compile(r"(?i)([.;!?]\s+|\n+|,?\s+(?:and\s+)?then\s+|,?\s+and\s+|,\s+)")
_COMMON = """and any are can for from has have into its not one that the their them then this what
when which who with you your"""
_COMMON_WORDS = frozenset(_COMMON.split())
_STEM = 5
_NAME_WEIGHT = 3


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]{3,}", text.lower())) - _COMMON_WORDS
    return {re.sub(r"(?<=\w{3})(ings?|ers?|ors?|ed|es|e|s)$", "", word)[:_STEM] for word in words}


class Matcher:
    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self._agents = {name: (_stems(name), _stems(text)) for name, text in descriptions.items()}

    def best(self, task: str) -> str | None:
        """The first among equals."""
        words = _stems(task)
        scores = {
            agent: _NAME_WEIGHT * len(words & name) + len(words & about)
            for agent, (name, about) in self._agents.items()
        }
        return max(scores, key=scores.__getitem__) if any(scores.values()) else None

    def best_or_first(self, task: str) -> str:
        return self.best(task) or next(iter(self._agents))

    def split(self, goal: str, most: int, deepest: int) -> list[dict[str, Any]]:
        """A subtask for each clause that calls for another agent. After "then", it waits."""
        pieces = ["", *_BREAK.split(goal.strip())]
        subtasks: list[dict[str, Any]] = []
        texts: list[list[str]] = [[]]
        depth = 1
        for joint, clause in zip(pieces[::2], pieces[1::2], strict=True):
            agent = self.best(clause)
            waits = "then" in joint.lower() or clause.lower().startswith("then ")
            has_room = len(subtasks) < most and (depth < deepest or not waits)
            if agent and not subtasks:
                subtasks.append({"name": agent, "agent": agent, "depends_on": []})
            elif agent and agent != subtasks[-1]["agent"] and has_room:
                names = [subtask["name"] for subtask in subtasks]
                name = f"{agent}_{len(names) + 1}" if agent in names else agent
                needs = names if waits else subtasks[-1]["depends_on"]
                subtasks.append({"name": name, "agent": agent, "depends_on": needs})
                texts.append([])
                joint, depth = "", depth + waits
            texts[-1] += joint, clause
        first = next(iter(self._agents))
        subtasks = subtasks or [{"name": first, "agent": first, "depends_on": []}]
        return [each | {"task": "".join(text)} for each, text in zip(subtasks, texts, strict=True)]
