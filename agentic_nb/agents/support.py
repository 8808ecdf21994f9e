"""The stages of `support_pipeline` that go by rules."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from agentic_nb.errors import Invalid, StepFailure
from agentic_nb.models.chains import Chains
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.text import to_text

Case = Mapping[str, Any]

_REFUND = re.compile(r"(?i)\b(refund|return|money back|reimburs|send .{1,20} back)")
_ORDER = re.compile(r"(?i)\b(order|parcel|package|deliver|ship|track|arriv)")
_BEYOND_US = re.compile(r"(?i)\b(cancel|change|address|broke|damage|fault|defect|wrong|missing)")
_NAMED_ORDERS = re.compile(r"(?i)(?:\bord\w*|\bnumber|#)\W{0,3}((?:\d{3,}(?:\W{1,3}|\band\b)*)+)")
_BARE_NUMBER = re.compile(r"(?<![\d$€£.,/-])\b\d{4,}\b(?![.,/-]\d)")
_FIGURE = re.compile(r"\d+")
_NEEDS_A_PERSON = ("lost",)


def receive(message: str, mode: str, model: str | None = None) -> dict[str, bool]:
    """Chooses between models and rules. As a tool, its choice is recorded for a replay."""
    if not message.strip():
        raise StepFailure("The message is empty.")
    if mode == "auto":
        with contextlib.suppress(Invalid):  # The first model step will name what is missing.
            return {"by_model": bool(Chains(load_settings()).choose(model, None))}
    return {"by_model": mode != "rules"}


def classify(message: str) -> dict[str, str]:
    if _REFUND.search(message):
        return {"intent": "refund"}
    is_about_an_order = _ORDER.search(message) or _NAMED_ORDERS.search(message)
    return {
        "intent": "order_status"
        if is_about_an_order and not _BEYOND_US.search(message)
        else "other"
    }


def plan(message: str, intent: str) -> dict[str, Any]:
    named = _FIGURE.findall(" ".join(_NAMED_ORDERS.findall(message)))
    numbers = named or (_BARE_NUMBER.findall(message) if intent != "other" else [])
    return {"order_ids": list(dict.fromkeys(numbers)), "needs_policy": intent == "refund"}


def gather(**case: Any) -> Case:
    return case


def check_facts(case: Case) -> str | bool:
    facts = case["facts"]
    if case["intent"] == "other":
        return "The message is about neither an order's status nor a refund."
    if case["intent"] == "refund" and not facts["policy"]:
        return "The refund policy was not looked up."
    for order in facts["orders"]:
        number = str(order["order_id"])
        if not re.search(rf"(?<!\d){re.escape(number)}(?!\d)", case["message"]):
            return f"Order {number} was looked up, but the customer did not name it."
        if order["found"] and order.get("status") in (None, "", *_NEEDS_A_PERSON):
            return f"Order {number} is {order.get('status') or 'in an unknown state'}."
    return True


def respond(intent: str, facts: Case) -> str:
    sentences = [
        f"Order {order['order_id']} is {order['status']}. {order.get('detail', '')}".strip()
        if order["found"]
        else f"We can't find order {order['order_id']}. Please check its number."
        for order in facts["orders"]
    ]
    if intent == "order_status" and not sentences:
        sentences.append("Please tell us your order number, and we will look it up.")
    return " ".join([*sentences, facts["policy"] or ""]).strip()


def check_reply(reply: str, message: str, facts: Case) -> str | bool:
    known = set(_FIGURE.findall(f"{message} {to_text(facts)}"))
    if invented := sorted(set(_FIGURE.findall(reply)) - known):
        return f"These figures are not in the facts: {', '.join(invented)}."
    return True
