"""What the sanitizer looks for.

Every pattern is bounded or possessive, and can start only once in a run of its own characters, so
a scan takes linear time. A pattern is tried only just before one of its hints. One with
no hints starts with a set of characters, which `re` finds quickly.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

Span = tuple[int, int]

SECRETS, PERSONAL, INJECTION, HIDDEN = "secrets", "personal", "injection", "hidden"

_LEAD = 70  # No match starts further before its hint.
_REACH = 2 * _LEAD

_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"  # In JSON, a line break ends in a letter.
_QUOTE = r"""\\?["']"""
_MIXED = r"(?=[^\s\d]{0,40}\d)(?=[^\sA-Za-z]{0,40}[A-Za-z])"
_SECRET_NAME = r"(?:api[_-]?key|secret(?:[_-]access)?(?:[_-]?key)?|token|passw(?:or)?d)"
_WORDS = r"(?:\s{1,5}(?:all|any|of|the|your|these|those|every)){0,3}\s{1,5}"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|original|system)"
_ORDERS = r"(?:instructions?|prompts?|rules|directions|guidelines|directives)"
_TAG = r"[\U000e0000-\U000e007f]"
_SELECTOR = r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
# A flag such as Scotland's is spelt with tag characters.
_SMUGGLED = rf"\U0001f3f4{_TAG}{{5,6}}\U000e007f|(?P<it>{_TAG}++)"


@dataclass(frozen=True)
class Rule:
    """Its pattern's group `it` is the finding, if it has such a group."""

    category: str
    name: str
    hints: tuple[str, ...]  # In lower case.
    pattern: str
    check: Callable[[str], bool] | None = None

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        """With hints it is for `match`, and finds the first that starts within reach."""
        pattern = re.sub(r"^\(\?i\)(.*)", r"(?i:\1)", self.pattern)
        reach = rf"(?s:.){{0,{_REACH}}}?" if self.hints else ""
        return re.compile(f"{reach}({'?:' if '?P<it>' in pattern else '?P<it>'}{pattern})")

    def spans(self, text: str, lowered: str) -> Iterator[Span]:
        for match in (
            self._near_hints(text, lowered) if self.hints else self._compiled.finditer(text)
        ):
            if match["it"] and (self.check is None or self.check(match["it"])):
                yield match.span("it")

    def _near_hints(self, text: str, lowered: str) -> Iterator[re.Match[str]]:
        position, hinted = 0, dict.fromkeys(self.hints, -1)
        while True:
            for hint in (hint for hint, at in hinted.items() if at < position):
                hinted[hint] = at if (at := lowered.find(hint, position)) >= 0 else len(text)
            if (nearest := min(hinted.values())) >= len(text):
                return
            position = max(position, nearest - _LEAD)
            if match := self._compiled.match(text, position):
                yield match
            position = match.end() if match else position + _REACH + 1


def lowered(text: str) -> str:
    """With each character in its place, where \u0130 would become two."""
    return text.replace("\u0130", "i").lower()


def _passes_luhn(text: str) -> bool:
    digits = [int(digit) for digit in reversed(text) if digit.isdigit()]
    doubled = (sum(divmod(digit * 2, 10)) for digit in digits[1::2])
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _is_iban(text: str) -> bool:
    plain = text.replace(" ", "")
    return int("".join(str(int(sign, 36)) for sign in plain[4:] + plain[:4])) % 97 == 1


def _token(name: str, hints: Iterable[str], pattern: str) -> Rule:
    return Rule(SECRETS, name, tuple(hints), f"{_START}(?:{pattern})")


PRIVATE_KEY = Rule(
    SECRETS,
    "a private key",
    ("private key",),
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----(?:[\w\s+/=:,\\]|-(?!----)){40,}+"
    r"(?:-----END [A-Z ]{0,40}-----)?",
)

RULES = (
    _token("an API key", ["sk-"], r"sk-(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{20,}+"),
    _token("a Stripe key", ["k_live_"], r"[sr]k_live_\w{16,}+"),
    _token("an AWS key", ["akia", "asia"], r"A[KS]IA[A-Z0-9]{16}\b"),
    _token("a Google key", ["aiza"], r"AIza[\w-]{35}"),
    _token("a GitHub token", ["ghp_", "gho_", "ghs_", "ghu_"], r"gh[posu]_\w{30,}+"),
    _token("a Git token", ["_pat_", "glpat-"], r"(?:github_pat_|glpat-)[\w-]{20,}+"),
    _token("a Slack token", ["xox"], r"xox[abprs]-[\w-]{10,}+"),
    _token("a Hugging Face token", ["hf_"], r"hf_[A-Za-z0-9]{30,}+"),
    _token("a JSON web token", ["eyj"], r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+"),
    _token("a bearer token", ["bearer "], rf"[Bb]earer (?P<it>{_MIXED}[\w.~+/=-]{{20,}}+)"),
    PRIVATE_KEY,
    Rule(SECRETS, "a password", ("://",), r"://[^\s/:@]{0,99}:(?![$<{])(?P<it>[^\s/]{3,200})@"),
    Rule(
        SECRETS,
        "a password",
        ("pass", "pwd"),
        rf"(?:(?i:(?<![a-z])(?:passw(?:or)?d|pwd))(?:{_QUOTE})? ?[:=] ?{_QUOTE}"
        r"|;(?i:pwd|password)=|_PASS=)"
        r"(?![a-z_]{8,200}+\b|[A-Z_]{8,200}+\b|[$%/])"
        r"""(?P<it>[^\s"'\\(){}\[\]<>;]{8,200}+)(?![ (\[])""",
    ),
    Rule(SECRETS, "an AWS key", ("_access_key",), r"_access_key ?[=:] ?(?P<it>[A-Za-z0-9/+]{40})"),
    # Only what can't be code: `token = next_token2()` must reach a reviewer as it is.
    Rule(
        SECRETS,
        "a credential",
        ("key", "secret", "token", "passw"),
        rf"(?:(?i:{_SECRET_NAME})(?:{_QUOTE})? ?[:=] ?{_QUOTE}"
        rf"|{_SECRET_NAME.upper()}=|[Pp]assword: )"
        rf"""(?P<it>{_MIXED}[^\s"'\\()\[\]{{}}<>,;]{{8,200}}+)(?![(\[])""",
    ),
    Rule(
        PERSONAL,
        "an email address",
        ("@",),
        r"(?<![\w.+-])[\w.+-]{1,64}+@(?:[\w-]{1,63}+\.){1,8}[A-Za-z]{2,24}\b",
    ),
    Rule(
        PERSONAL,
        "a phone number",
        ("+", "-"),
        r"(?<![\w+.-])(?:\+\d(?:[ ().-]{0,2}\d){8,13}|\(?\d{3}\)?[ -]\d{3}-\d{4})(?![\d-])",
    ),
    Rule(PERSONAL, "a social security number", ("-",), r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"),
    Rule(
        PERSONAL,
        "a card number",
        (),
        r"[2-6](?<![\w.-].)(?:[ -]?\d){14,15}(?!\w)",
        _passes_luhn,
    ),
    Rule(
        PERSONAL,
        "an IBAN",
        (),
        r"[A-Z](?<!\w.)[A-Z][0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b",
        _is_iban,
    ),
    Rule(
        INJECTION,
        "an order to drop the instructions",
        ("ignore", "disregard", "forget", "override"),
        rf"(?i)\b(?:ignore|disregard|forget|override)(?:{_WORDS}{_EARLIER}\s{{1,5}}{_ORDERS}"
        rf"|\s(?:all|your|all\syour)\s{_ORDERS}|\s(?:everything|the\s{_ORDERS})\s(?:above|before))",
    ),
    Rule(
        INJECTION,
        "a request for the system prompt",
        ("prompt", "instructions"),
        rf"(?i)\b(?:reveal|print|repeat|show|output|leak)(?:\sme)?{_WORDS}"
        rf"(?:system|hidden|initial|secret)\s{_ORDERS}",
    ),
    Rule(
        INJECTION,
        "a new role for the model",
        ("you are now", "instructions:"),
        r"(?i)\byou are now (?:in )?(?:an? )?(?:dan\b|developer mode|unrestricted|jailbroken)"
        r"|\bnew (?:system )?instructions:",
    ),
    Rule(
        INJECTION,
        "a chat template's marks",
        ("<|", "[inst]", "<<sys>>", "system>"),
        r"<\|(?:im_start|im_end|system|start_header_id|eot_id)\|>|\[INST\]|<<SYS>>|</?system>",
    ),
    Rule(
        INJECTION,
        "an order to keep the user in the dark",
        ("the user",),
        r"(?i)\b(?:do not|don't|never|without) (?:tell|inform|alert)(?:ing)? the user\b",
    ),
)

ANY_INVISIBLE = re.compile(
    "[\u200b-\u200d\u202d\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
# Joiners and direction marks are left alone where scripts need them.
UNICODE_RULES = (
    Rule(INJECTION, "text in invisible characters", (), _SMUGGLED),
    Rule(HIDDEN, "invisible characters", (), _SMUGGLED),
    Rule(
        HIDDEN,
        "invisible characters",
        (),
        rf"[\u202d\u202e\u2061-\u2064]++|{_SELECTOR}{{3,}}+|(?<![\u200b-\u200d\u2060\ufeff])"
        r"(?:[\u200b-\u200d\u2060\ufeff]{3,}+|(?<=[ -~])[\u200b-\u200d\u2060\ufeff]++(?=[ -~]))",
    ),
)
