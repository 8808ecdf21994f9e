"""What pasting, word processors and input methods do to YAML, and how to say so."""

import re
from typing import NamedTuple

QUOTE_IT = "Put the text in quotes, or on its own lines under `|`."

_ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u3000\ufeff]"
_CURLY = ("\u201c\u201d\u201e\xab\xbb", "\u2018\u2019\u201a")
_CURLY_QUOTED = re.compile(
    "|".join(f"[{c}][^{c}{plain}]*[{c}{plain}]" for c, plain in zip(_CURLY, "\"'", strict=True))
)
_WIDE_COMMA = re.compile("[\uff0c\u3001]")


class Slip(NamedTuple):
    message: str
    remedy: str


# The parser may notice one of these only on the line below it.
_IN_A_LINE = {
    r"^ *\t": Slip("this line is indented with a tab.", "Indent with spaces."),
    rf"^[ -]*(?:\w+:)?{_ODD_SPACE}": Slip(
        "this line has a non-breaking space.", "Use an ordinary one."
    ),
    "^ *[\u2013\u2014\u2022\u2212] ": Slip(
        "this line starts with a long dash or a bullet.", "Start a list's entry with a plain -."
    ),
    "^[ -]*\\w+\uff1a": Slip("this line has a full-width colon.", "Write : and a space."),
    r"^[ -]*\w+:[^\s/]": Slip("the colon here has no space after it.", "Add one."),
    r"^ *(?:```|~~~)": Slip(
        "this is a Markdown fence.", "Remove it, and any text that is not the workflow."
    ),
    r"^ *%%workflow": Slip("%%workflow belongs only on a cell's first line.", "Remove this line."),
    r"^ +---\s*$": Slip("this --- is indented.", "Remove it."),
}


def in_line(line: str) -> Slip | None:
    """The likely cause of a syntax error."""
    return next((slip for pattern, slip in _IN_A_LINE.items() if re.match(pattern, line)), None)


def in_bare_text(text: str, is_in_brackets: bool) -> Slip | None:
    """Unquoted text that YAML would accept, but not as its writer meant."""
    if text.isascii():
        return None
    if re.match(_ODD_SPACE, text):
        message = f"the invisible character U+{ord(text[0]):04X} stands where a space belongs."
        return Slip(message, "Replace it with ordinary spaces.")
    if _CURLY_QUOTED.fullmatch(text):
        return Slip("curly quotes would become part of this text.", 'Use straight " quotes.')
    if is_in_brackets and _WIDE_COMMA.search(text):
        message = "a full-width comma doesn't part a list's entries."
        return Slip(message, "Use a plain comma. If this is one entry, put it in quotes.")
    return None
