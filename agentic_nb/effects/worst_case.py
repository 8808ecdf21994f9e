"""The most that a request can use, known before it is sent."""

import json

from agentic_nb.engine.budget import Amount, Claim
from agentic_nb.models.messages import DEFAULT_MAX_TOKENS, Prompt, Reply, Request, ToolResults
from agentic_nb.models.prices import Price

_FEWEST_TOKENS = 64  # A reply that is held to less would only be cut off.
_TURN_TOKENS = 32  # For the marks around each turn.
_SCHEMA_TOKENS = 600  # For the instructions that a provider adds to a schema, or to tools.
_PAGE_TOKENS = 15_000  # For an image, or a page of a PDF.
_BYTES_IN_A_TOKEN = 4


def most_input_tokens(request: Request) -> int:
    """No tokenizer makes more than one token of a byte."""
    total = _size(request.system) + _TURN_TOKENS
    for turn in request.turns:
        total += _size(turn.transcript if isinstance(turn, Reply) else turn.text) + _TURN_TOKENS
        if isinstance(turn, Prompt):
            total += sum(attachment.pages for attachment in turn.attachments) * _PAGE_TOKENS
        elif isinstance(turn, ToolResults):
            total += sum(2 * (len(result.id) + _TURN_TOKENS) for result in turn.results)
        elif turn.tokens:
            total += turn.tokens.output  # Its hidden reasoning is read again.
    schemas = filter(None, (request.schema, request.tools))
    return total + sum(len(json.dumps(schema)) + _SCHEMA_TOKENS for schema in schemas)


def likely_tokens(request: Request) -> int:
    """As providers estimate it for their rate limits."""
    return most_input_tokens(request) // _BYTES_IN_A_TOKEN + (request.max_tokens or 0)


def claim_for(request: Request, input_tokens: int, price: Price | None) -> Claim:
    rates = price.rates(input_tokens) if price else None
    replies = request.params.get("n", 1)
    return Claim(
        Amount(input_tokens * rates.dearest_input / 1e6 if rates else 0, input_tokens, 1),
        Amount(replies * rates.output / 1e6 if rates else 0, replies),
        request.max_tokens or DEFAULT_MAX_TOKENS,
        request.max_tokens or _FEWEST_TOKENS,
    )


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
