"""A reply as each protocol writes it, whole and as a stream."""

import json


def _chat(reply):
    field = "refusal" if reply.how == "refused" else "content"
    message = {"role": "assistant", "content": None, field: reply.text}
    if reply.calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in reply.calls
        ]
    finish = "length" if reply.how == "truncated" else "stop"
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": reply.read,
            "completion_tokens": reply.written,
            "prompt_tokens_details": {"cached_tokens": reply.cached},
        },
    }


def _responses(reply):
    part = {"type": "output_text", "text": reply.text}
    if reply.how == "refused":
        part = {"type": "refusal", "refusal": reply.text}
    cut = reply.how == "truncated"
    return {
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [
            {"type": "reasoning", "summary": [], "encrypted_content": "opaque"},
            {"type": "message", "role": "assistant", "phase": "final_answer", "content": [part]},
            *(
                {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}
                for id, name, arguments in reply.calls
            ),
        ],
        "usage": {
            "input_tokens": reply.read,
            "output_tokens": reply.written,
            "input_tokens_details": {"cached_tokens": reply.cached},
        },
    }


def _messages(reply):
    stops = {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}
    return {
        "content": [
            {"type": "thinking", "thinking": "Hmm.", "signature": "opaque"},
            {"type": "text", "text": reply.text},
            *(
                {"type": "tool_use", "id": id, "name": name, "input": json.loads(arguments)}
                for id, name, arguments in reply.calls
            ),
        ],
        "stop_reason": "tool_use" if reply.calls and reply.how == "complete" else stops[reply.how],
        "usage": {
            "input_tokens": reply.read - reply.cached,
            "cache_read_input_tokens": reply.cached,
            "output_tokens": reply.written,
        },
    }


ENCODERS = {"chat": _chat, "responses": _responses, "messages": _messages}


def _chat_stream(whole, pieces):
    [choice] = whole["choices"]
    field = "refusal" if "refusal" in choice["message"] else "content"
    deltas = [{"choices": [{"index": 0, "delta": {field: piece}}]} for piece in pieces]
    finish = {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    parts = []
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        name, arguments = call["function"].values()
        parts.append(
            call | {"index": index, "function": {"name": name, "arguments": arguments[:3]}}
        )
        parts.append({"index": index, "function": {"arguments": arguments[3:]}})
    called = [{"choices": [{"index": 0, "delta": {"tool_calls": [part]}}]} for part in parts]
    return [], *deltas, [*called, finish, {"choices": [], "usage": whole["usage"]}]


def _responses_stream(whole, pieces):
    deltas = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
    ending = {"type": f"response.{whole['status']}", "response": whole}
    return [{"type": "response.created"}], *deltas, [ending]


def _messages_stream(whole, pieces):
    def delta(index, **fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    def start(index, kind):
        block = {"type": kind, kind: ""}
        return {"type": "content_block_start", "index": index, "content_block": block}

    usage = whole["usage"] or {}
    opening = [
        {"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}},
        start(0, "thinking"),
        delta(0, type="thinking_delta", thinking="Hmm."),
        delta(0, type="signature_delta", signature="opaque"),
        start(1, "text"),
    ]
    stop = {"stop_reason": whole["stop_reason"]}
    called = []
    for index, block in enumerate(whole["content"][2:], start=2):
        text, empty = json.dumps(block["input"]), block | {"input": {}}
        called.append({"type": "content_block_start", "index": index, "content_block": empty})
        called += [delta(index, partial_json=piece) for piece in (text[:3], text[3:])]
    ending = [
        *called,
        {
            "type": "message_delta",
            "delta": stop,
            "usage": {"output_tokens": usage.get("output_tokens")},
        },
        {"type": "message_stop"},
    ]
    return opening, *(delta(1, type="text_delta", text=piece) for piece in pieces), ending


def encode(protocol, reply):
    whole = ENCODERS[protocol](reply) | reply.extra
    return whole if reply.counts else whole | {"usage": None}


STREAMERS = {"chat": _chat_stream, "responses": _responses_stream, "messages": _messages_stream}
