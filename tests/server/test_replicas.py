"""Two `serve` processes on one Redis."""

from pathlib import Path

import pytest

from tests.support.model_server import error, settings_for
from tests.support.redis_server import PASSWORD, RedisServer
from tests.support.serving import Api, Serve, eventually, write_project
from tests.support.workflows import write

BUSY = """steps:
  - {name: sign, approval: Go on?}
  - {name: slow, python: 'own:hold', inputs: {name: busy}}"""


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, provider):
    with RedisServer(tmp_path_factory.mktemp("redis")) as redis:
        settings = settings_for("chat", provider.address) | {"AGENTIC_STORE": redis.url}
        settings |= {"AGENTIC_WORKERS": "1", "AGENTIC_TRUST_PROXY": "1"}
        folders = [write_project(tmp_path_factory.mktemp("replica")) for _ in range(2)]
        with Serve(folders[0], **settings) as one, Serve(folders[1], **settings) as other:
            yield one, other


def test_a_run_of_one_is_streamed_and_approved_through_the_other(replicas):
    one, other = replicas
    run, seen = one.start("gated"), []
    for _, kind, data in other.events(f"runs/{run}/events"):
        seen.append(kind)
        if kind == "gate_opened" and seen.count(kind) == 1:
            answer = {"gate": "sign", "approved": True, "edits": {"text": "final"}}
            eventually(lambda: other.read("approvals"))
            other.ask("POST", f"runs/{run}/answers", answer)
        ending = data["data"]
    assert ending == {"status": "succeeded"}
    assert one.read(f"runs/{run}")["outputs"]["text"] == "final"
    assert PASSWORD not in str(one.read("settings"))


def test_an_answer_reaches_a_run_that_is_still_busy_on_the_other(replicas):
    one, other = replicas
    write(one.folder / "workflows" / "busy.yaml", BUSY)
    run = one.start("busy")
    eventually(lambda: other.read(f"runs/{run}")["waiting"])
    other.ask("POST", f"runs/{run}/answers", {"gate": "sign", "approved": True})
    Path(one.folder, "busy.go").touch()
    assert other.once(run)["status"] == "succeeded"


def test_a_breaker_that_opens_on_one_is_open_on_the_other(replicas, provider):
    provider.respond = lambda request: error(503) if request.body["model"] == "a" else "ok"
    text = "model: [openai:a, openai:b]\nsteps: [{name: s, for_each: [1, 2, 3], prompt: hi}]"
    asked = []
    for replica in replicas:
        write(replica.folder / "workflows" / "chain.yaml", text)
    replicas[1].run("ask", text="Its imports must not use up the cool-down.")
    for replica in replicas:
        provider.received.clear()
        assert replica.run("chain")["status"] == "succeeded"
        asked.append({request.body["model"] for request in provider.received})
    assert asked == [{"a", "b"}, {"b"}]


def test_bad_keys_add_up(replicas):
    codes = []
    for replica in replicas * 3:
        with Api(replica.url, {"X-API-Key": "no", "X-Forwarded-For": "192.0.2.1"}) as guesser:
            codes.append(guesser.get("runs").status_code)
    assert codes == [401] * 5 + [429]
