"""Reshaping data."""

import re
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.spec import limits
from agentic_nb.spec.scope import member
from agentic_nb.spec.text import to_text
from agentic_nb.tools.declaration import builtin

_BLANK = re.compile(r"\{\{ *+([\w.-]++) *+\}\}")


@builtin("none")
def template_render(template: str, values: dict[str, Any]) -> str:
    """Fills each {{ name }} or {{ name.field }} in a template from `values`. It has no logic."""
    if "{%" in template or re.search(r"\{\{ *+[\w.]++ *+[|(\[]", template):
        raise StepFailure("A template here takes only {{ name }}, with no filters, loops or ifs.")
    room = limits.TOOL_GROWTH

    def filling(blank: re.Match[str]) -> str:
        nonlocal room
        value: Any = values
        try:
            for key in blank[1].split("."):
                value = member(
                    value, int(key) if isinstance(value, list) and key.isdecimal() else key
                )
        except LookupError:
            raise StepFailure(
                f'The template has {blank[0]}, but `values` has no "{key}".'
            ) from None
        text = to_text(value)
        if (room := room - len(text)) < 0:
            raise StepFailure(f"The text would be over {limits.TOOL_GROWTH:,} characters.")
        return text

    return _BLANK.sub(filling, template)


@builtin("none")
def config_merge(base: dict[str, Any], override: dict[str, Any]) -> dict[str, Any]:
    """Merges two mappings at every depth. Elsewhere, lists included, `override` wins."""
    merged = dict(base)
    for key, value in override.items():
        are_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = config_merge(base[key], value) if are_mappings else value
    return merged
