"""What an agent says of itself, for `list agents` and for a supervisor."""

import re

from agentic_nb.spec.text import shorten

_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n---\n", re.DOTALL)


def without_front_matter(markdown: str) -> str:
    """Other tools keep a persona's description there, so that becomes its first paragraph."""
    if not (front := _FRONT_MATTER.match(markdown)):
        return markdown.strip()
    described = re.search(r"(?m)^description: *['\"]?(\w.*?)['\"]? *$", front[1])
    return f"{described[1] if described else ''}\n\n{markdown[front.end() :].strip()}".strip()


def first_paragraph(text: str) -> str:
    paragraphs = re.split(r"\n\s*\n", re.sub(r"(?m)^#+ .*$", "", text).strip(), maxsplit=1)
    return shorten(" ".join(paragraphs[0].split()), 400)
