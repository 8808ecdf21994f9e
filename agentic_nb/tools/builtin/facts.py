"""Whether a source really has what is quoted from it."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.tools.declaration import builtin

_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212", "''\"\"-----")
_NUMBER = re.compile(
    r"(?:(?<![\w)])(-)[$€£¥]?)?(?<![a-z\d])(?<!\d[.,])"
    r"(\d{1,3}(?:,\d{3})++(?:\.\d++)?|\d++(?:\.\d++)?|(?<![\w.])\.\d++)(?![.,]?\d)( ?%)?"
)
_CURRENCIES = "$€£¥"
_AROUND = 80


@builtin("none")
def verify_fact(claim: str | int | float, source: str) -> dict[str, Any]:
    """Checks that a quote, or a number, is in a source text. It does not judge meaning.

    Case, spacing and the style of quotes and dashes don't matter, and 1,200.0 is 1200.
    """
    text = _plain(source)
    wanted = _plain(claim if isinstance(claim, str) else f"{Decimal(str(claim)):f}").strip("\"' ")
    if not wanted:
        raise StepFailure("The claim is empty.")
    number = _NUMBER.fullmatch(wanted.lstrip(_CURRENCIES))
    currency = wanted[0] if wanted[0] in _CURRENCIES else ""
    span = _find_number(number, currency, text) if number else _find_quote(wanted, text)
    return {
        "verified": span is not None,
        "kind": "number" if number else "quote",
        "evidence": span and text[max(0, span[0] - _AROUND) : span[1] + _AROUND],
    }


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())


def _find_number(wanted: re.Match[str], currency: str, text: str) -> tuple[int, int] | None:
    value = _value(wanted)
    for match in _NUMBER.finditer(text):
        around = text[max(0, match.start() - 2) : match.end() + 2]
        if _value(match) == value and (match[3] or not wanted[3]) and currency in around:
            return match.span()
    return None


def _value(number: re.Match[str]) -> Decimal:
    return Decimal((number[1] or "") + number[2].replace(",", ""))


def _find_quote(quote: str, text: str) -> tuple[int, int] | None:
    """ "safe" is not in "unsafe", nor "rose 5" in "rose 5.8". Not all scripts part their words."""
    before = (
        r"(?<![a-z\d\u00c0-\u052f])(?<!\d[.,])" if re.match(r"[a-z\d\u00c0-\u052f]", quote) else ""
    )
    after = r"(?![a-z\d\u00c0-\u052f])" if re.match(r"[a-z\d\u00c0-\u052f]", quote[-1]) else ""
    after += r"(?![.,]\d)" if quote[-1].isdigit() else ""
    match = re.search(before + re.escape(quote) + after, text) if quote in text else None
    return match.span() if match else None
