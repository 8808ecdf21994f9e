"""Why a call failed, sorted by what can be done about it."""

import contextlib
import enum
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from agentic_nb.models.endpoints import Endpoint
from agentic_nb.spec.text import shorten


class Kind(enum.Enum):
    BUSY = enum.auto()  # Slow down, and try again.
    DOWN = enum.auto()  # Try again. It counts towards the circuit breaker.
    SILENT = enum.auto()  # Down, or with more calls queued than it can answer in time.
    UNREACHABLE = enum.auto()  # Down, and nothing was sent.
    BARRED = enum.auto()  # No request can succeed: a bad key, no credit, no such model.
    REJECTED = enum.auto()  # A bad request. The step's others are probably bad too.
    UNFIT = enum.auto()  # This request is too much for this model, and says nothing of others.
    REFUSED = enum.auto()  # A content filter, which we don't go around by asking another model.


class Fault(Exception):
    """`message` reads on from the model's name."""

    def __init__(
        self, kind: Kind, message: str, remedy: str = "", *, wait: float = 0, billed: bool = False
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message.strip()
        self.remedy = remedy
        self.wait = wait  # As the server asked.
        self.billed = billed  # Whether the provider may have done the work all the same.

    def told_of(self, model: str) -> str:
        return f"{model} {self.message.removesuffix('.')}. {self.remedy}".strip()


_LONGEST_WAIT = 120
_LONGEST_DETAIL = 20_000  # Far past what any view shows, so that redaction sees a key whole.
_OVERLONG_REMEDY = "Shorten the prompt, or use a model with a larger context."

# Providers agree on no codes for these, and Gemini's per-minute limit also speaks of billing.
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_(error|hard_limit|not_active)|credit balance|spend_limit_reached"
    r"|credit_balance|api usage limits"
)
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|pass a valid api key")
_OVERLONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|input token count.{0,40}exceeds"
    r"|request[ _]too[ _]large|string_above_max_length"
)
_FILTERED = re.compile(r"content_filter|content_policy|policy_violation|invalid_prompt|bio_policy")
_NO_MEDIA = re.compile(
    r"image input is not supported|unsupported content\[\]|not (a multimodal|support (image|pdf))"
)
_RETRY_DELAY = re.compile(r'"retrydelay": "(\d+(?:\.\d+)?)s"')


def from_status(status: int, headers: Mapping[str, str], body: Any, endpoint: Endpoint) -> Fault:
    text = json.dumps(body, default=str)[:_LONGEST_DETAIL].lower()
    said = f"answered {status}: {_detail(body)}"
    key_remedy = f"Check {endpoint.key_name}. {'' if endpoint.key else endpoint.key_note}"
    wait = _asked_wait(headers, text)
    if status == 401 or (status == 400 and _BAD_KEY.search(text)):
        return Fault(Kind.BARRED, said, key_remedy)
    if status == 402 or _NO_CREDIT.search(text):
        return Fault(Kind.BARRED, said, "The account has no credit left: see its billing page.")
    if status < 400:
        place = headers.get("location", "elsewhere").partition("?")[0]
        remedy = f"Redirects are not followed: correct {endpoint.address_name}."
        return Fault(Kind.BARRED, f"redirects to {place}", remedy)
    if status in (404, 405):
        remedy = f"Check the model's name with `list models`, and {endpoint.address_name}"
        return Fault(Kind.BARRED, said, f"{remedy}, which is {endpoint.shown_address}.")
    if status == 413 or ((status != 429 or "too large" in text) and _OVERLONG.search(text)):
        return overlong(_detail(body))
    if _NO_MEDIA.search(text):
        return cannot_see(_detail(body))
    if status < 500 and _FILTERED.search(text):
        return Fault(Kind.REFUSED, f"refused: {_detail(body)}")
    if wait > _LONGEST_WAIT:
        return Fault(Kind.BARRED, said, f"It asks for a wait of {wait / 60:,.0f} minutes.")
    if status == 429:
        remedy = "Give the model a requests_per_minute or tokens_per_minute in agentic.toml."
        return Fault(Kind.BUSY, said, remedy, wait=wait)
    if status == 503 and "loading" in text:
        return Fault(Kind.BUSY, said, "Try again once it has loaded.", wait=wait)
    if status >= 500 or status in (408, 409):
        # A gateway that gave up may have left the model at work.
        return Fault(Kind.DOWN, said, wait=wait, billed=status in (502, 504, 524))
    return Fault(Kind.REJECTED, said, key_remedy if status == 403 else "")


def from_body(error: Any, endpoint: Endpoint) -> Fault:
    """For an error inside a stream, or in a reply that came with status 200."""
    text = str(error).lower()
    status = 429 if "rate_limit" in text else 400 if "invalid" in text else 500
    fault = from_status(status, {}, error, endpoint)
    fault.message = fault.message.replace(f"answered {status}", "failed midway", 1)
    fault.billed = True
    return fault


def overlong(detail: str) -> Fault:
    return Fault(Kind.UNFIT, f"found the prompt too long: {detail}", _OVERLONG_REMEDY)


def cannot_see(detail: str) -> Fault:
    remedy = "Use a model that takes it, or pass its text."
    return Fault(Kind.UNFIT, f"can't read an attachment: {detail}", remedy)


def _detail(body: Any) -> str:
    body = body[0] if isinstance(body, list) and body else body  # As Gemini has it.
    for key in ("error", "message"):
        body = body.get(key) or body if isinstance(body, dict) else body
    return shorten(" ".join(str(body or "no reason").split()), _LONGEST_DETAIL)


def _asked_wait(headers: Mapping[str, str], text: str) -> float:
    with contextlib.suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with contextlib.suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with contextlib.suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(match[1]) if (match := _RETRY_DELAY.search(text)) else 0
