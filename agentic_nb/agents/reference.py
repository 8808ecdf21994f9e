"""Two agents that need no model, to try a workflow with and to copy from."""

import re
from collections import Counter

from pydantic import BaseModel, PositiveInt


async def echo(text: str) -> dict[str, str]:
    """Repeats a text as it is."""
    return {"text": text}


class Passage(BaseModel):
    text: str
    sentences: PositiveInt = 2


class Summary(BaseModel):
    summary: str
    words: int


def summary(passage: Passage) -> Summary:
    """Summarizes or shortens a text, by picking its most typical sentences."""
    sentences = re.split(r"(?<=[.!?])\s+", passage.text.strip())
    words = [set(re.findall(r"\w{4,}", sentence.lower())) for sentence in sentences]
    counts = Counter(word for each in words for word in each)
    weights = [sum(counts[word] - 1 for word in each) for each in words]
    best = sorted(range(len(sentences)), key=lambda n: -weights[n])[: passage.sentences]
    text = " ".join(sentences[n] for n in sorted(best))
    return Summary(summary=text, words=len(text.split()))
