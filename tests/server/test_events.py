"""A run's events, over SSE and WebSocket."""

import itertools
import json
import socket
from urllib.parse import urlsplit

import pytest
import websocket

from tests.support.serving import KEY
from tests.support.workflows import write


def over_socket(api, path, **options):
    connection = websocket.create_connection(f"ws{api.url[4:]}{path}", timeout=60, **options)
    try:
        return [json.loads(text) for text in iter(connection.recv, "")]
    finally:
        connection.shutdown()


def test_both_kinds_of_stream_have_the_same_events(api):
    path = f"runs/{api.start('double', n=2)}/events"
    events = list(api.events(path))
    kinds = [kind for _, kind, _ in events]
    assert kinds == ["run_queued", "run_started", "step_started", "step_ended", "run_ended", "end"]
    assert events[3][2]["data"]["result"] == 4
    expected = [{"id": number and int(number), **data} for number, _, data in events]
    assert over_socket(api, path, header={"X-API-Key": KEY}) == expected
    in_a_browser = {"subprotocols": ["agentic", f"key.{KEY}"]}
    assert over_socket(api, f"{path}?after={events[2][0]}", **in_a_browser) == expected[3:]


def test_a_socket_for_an_unknown_run_is_refused(api):
    with pytest.raises(websocket.WebSocketBadStatusException, match="404"):
        over_socket(api, "runs/nothing/events", header={"X-API-Key": KEY})


def test_a_stream_stays_open_at_a_gate(api):
    events = api.events(f"runs/{(run := api.start('gated'))}/events")
    assert any(kind == "run_ended" and e["data"]["status"] == "waiting" for _, kind, e in events)
    api.ask("POST", f"runs/{run}/answers", {"gate": "sign", "approved": True})
    assert list(events)[-1][2]["data"] == {"status": "succeeded"}


def test_a_client_gets_what_it_missed_also_after_a_restart(serve):
    api = serve()
    run = api.start("held", name="a")
    events = api.events(path := f"runs/{run}/events")
    seen = list(itertools.takewhile(lambda event: event[2]["step"] != "second", events))
    events.close()
    api.kill()
    (api.folder / "a.go").touch()
    api = serve()
    api.ask("POST", f"runs/{run}/resume")
    missed = list(api.events(path, headers={"Last-Event-ID": seen[-1][0]}))
    assert seen + missed == list(api.events(path))
    assert missed[-1][2]["data"] == {"status": "succeeded"}


def test_a_client_that_reads_nothing_holds_up_no_run(api):
    steps = """
    steps:
      - {name: a, python: 'own:hold', inputs: {name: slow}}
      - {name: b, for_each: '${range(3000)}', python: 'own:double', inputs: {n: '${"x" * 2000}'},
         depends_on: a}"""
    write(api.folder / "workflows/loud.yaml", steps)
    run, address = api.start("loud"), urlsplit(api.url)
    with socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect((address.hostname, address.port))
        head = (
            f"GET {address.path}runs/{run}/events HTTP/1.1\r\nHost: a\r\nX-API-Key: {KEY}\r\n\r\n"
        )
        stuck.sendall(head.encode())
        assert b"200" in stuck.recv(16)
        (api.folder / "slow.go").touch()
        assert api.once(run)["status"] == "succeeded"
        kinds = [kind for _, kind, _ in api.events(f"runs/{run}/events")]
    assert kinds.count("item_ended") == 3000
