"""A made-up shop, for `support_pipeline` to look things up in."""

from typing import Any

from agentic_nb.tools.declaration import builtin

_COLUMNS = ("item", "category", "status", "detail")
_ORDERS = {
    "1001": ("desk lamp", "home", "shipped", "It should arrive within 2 days."),
    "1002": ("headphones", "electronics", "delivered", "It was signed for 5 days ago."),
    "1003": ("rain jacket", "clothing", "being packed", "It leaves the warehouse tomorrow."),
    "1004": ("gift card", "gift cards", "delivered", "It was sent by email."),
    "1005": ("kettle", "home", "cancelled", "The payment has been returned."),
    "1006": ("monitor", "electronics", "lost", "The carrier can't trace it."),
}
_POLICIES = {
    "electronics": "Electronics can be returned within 14 days of delivery, with all their parts.",
    "gift cards": "Gift cards can't be refunded.",
}
_USUAL_POLICY = "Most items can be returned within 30 days of delivery for a full refund."


@builtin("none")
def order_status(order_id: str | int) -> dict[str, Any]:
    """Looks up an order of the example shop by its number, 1001 to 1006."""
    order = _ORDERS.get(str(order_id).strip().removeprefix("#"))
    known = dict(zip(_COLUMNS, order, strict=True)) if order else {}
    return {"order_id": str(order_id), "found": order is not None, **known}


@builtin("none")
def refund_policy(category: str = "") -> str:
    """The example shop's refund policy: for one category of goods, or all of it."""
    if category.strip():
        return _POLICIES.get(category.strip().lower(), _USUAL_POLICY)
    return " ".join([_USUAL_POLICY, *_POLICIES.values()])
