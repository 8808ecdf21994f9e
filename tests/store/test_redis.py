"""What is particular to the store in Redis."""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import agentic_nb
from agentic_nb.events.status import RUNNING
from agentic_nb.models.allowance import Allowance
from agentic_nb.settings.schema import ModelOptions
from agentic_nb.store.base import StoreError, Summary
from agentic_nb.store.redis import link
from agentic_nb.store.redis import store as redis_store
from agentic_nb.store.redis.store import RedisStore
from tests.support.commands import in_process
from tests.support.redis_server import PASSWORD
from tests.support.serving import eventually
from tests.support.workflows import batch, load, refusal, run, write

ONE = "steps: [{name: a, python: echo, inputs: {value: '${\"x\" * 30000}'}, cache: true}]"
CHAIN = """steps:
  - {name: a, python: note, for_each: [1, 2, 3], inputs: {n: '${item}'}}
  - {name: b, python: strike, depends_on: a}
  - {name: c, python: note, inputs: {n: 4}, depends_on: b}"""


@pytest.fixture(autouse=True)
def in_redis(redis, setenv):
    setenv(AGENTIC_STORE=redis.url)


def lives(redis):
    keys = (
        key
        for kind in ("run", "uses", "value", "cache")
        for key in redis.client.keys(f"*:{kind}:*")
    )
    return {key.split(b":")[1].decode(): redis.client.ttl(key) for key in keys}


def test_runs_values_and_replies_are_there_and_not_on_disk(model, redis):
    first = run(ONE)
    assert agentic_nb.get_run(first.id[:5]).steps["a"].result == "x" * 30000
    assert [load(batch(3)).run(cache=True).usage.calls for _ in range(2)] == [3, 0]
    assert lives(redis) == dict.fromkeys(["run", "uses", "value", "cache"], -1)
    assert not Path(".agentic").exists()


def test_expiry(redis, setenv):
    setenv(AGENTIC_STORE_EXPIRY_DAYS="2")
    expired = run(ONE).id
    assert [round(left / 86_400, 1) for left in lives(redis).values()] == [2, 2, 2, 2]
    redis.client.pexpire(f"agentic:run:{expired}", 0)
    assert not agentic_nb.runs()
    kept = run(ONE).id
    assert redis.client.zrange("agentic:runs", 0, -1) == [kept.encode()]
    setenv(AGENTIC_STORE="sqlite")
    assert "is for a Redis store" in refusal(ONE)


def test_pruning_to_a_size(redis):
    text = "steps: [{name: a, python: noise}]"
    ids = [run(text, noise=lambda: os.urandom(200_000).hex()).id for _ in range(4)]
    assert agentic_nb.prune(max_size="1MB") == 2
    assert [each.id for each in agentic_nb.runs()] == ids[:1:-1]
    assert len(redis.client.keys("agentic:value:*")) == 2


def test_a_short_outage_is_waited_out(redis):
    def strike():
        redis.kill()
        threading.Timer(0.3, redis.start).start()

    noted = []
    finished = run(CHAIN, note=lambda n: noted.append(n) or n, strike=strike)
    assert (finished.status, sorted(noted)) == ("succeeded", [1, 2, 3, 4])
    assert agentic_nb.get_run(finished.id).steps["c"].result == 4


def test_a_long_outage_stops_the_run_and_loses_no_committed_result(redis, monkeypatch):
    monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(redis_store, "LEASE_SECONDS", 0.5)

    def note(n):
        with Path("notes").open("a") as file:
            return file.write(str(n))

    stopped = run(CHAIN, note=note, strike=lambda: redis.kill())
    assert (stopped.status, stopped.steps["c"].status) == ("failed", "cancelled")
    assert ("can't be used" in stopped.error, PASSWORD in stopped.error) == (True, False)
    redis.start()
    eventually(lambda: agentic_nb.runs()[0].status == "interrupted")
    agentic_nb.resume(stopped.id, namespace={"note": note, "strike": lambda: None})
    assert sorted(Path("notes").read_text()) == list("1234")


def test_a_redis_that_forgets_stops_the_run(redis):
    stopped = run(CHAIN, note=lambda n: n, strike=lambda: redis.client.flushall())
    assert "has lost some of this run's events" in stopped.error


def test_a_lease_is_renewed_and_its_loser_can_write_no_more(redis, monkeypatch):
    monkeypatch.setattr(redis_store, "LEASE_SECONDS", 2)
    one, other, summary = (
        RedisStore(redis.url, None),
        RedisStore(redis.url, None),
        Summary("a", "w", RUNNING, 1),
    )
    release = one.claim(summary)
    first = redis.client.hget("agentic:run:a", "lease")
    eventually(lambda: redis.client.hget("agentic:run:a", "lease") > first)
    redis.client.hset("agentic:run:a", mapping={"lease": 0, "owner": "one that has stalled"})
    release_other = other.claim(summary)
    with pytest.raises(StoreError, match="taken the run over"):
        one.append("a", [], {}, None)
    release()
    other.append("a", [], {}, None)
    release_other()


def test_connections_share_a_models_limit(redis):
    def take_some(_):
        allowance = Allowance(RedisStore(redis.url, None).board, "model")
        return [allowance.take(ModelOptions(requests_per_minute=50), 0) for _ in range(40)]

    with ThreadPoolExecutor(4) as threads:
        assert sum(bool(at) for each in threads.map(take_some, range(4)) for at in each) == 50


async def test_another_process_uses_up_the_models_limit(model):
    write("agentic.toml", '[models."openai:test"]\nrequests_per_minute = 5')
    other = f"import agentic_nb; agentic_nb.loads({batch(3)!r}).run()"
    await asyncio.to_thread(subprocess.run, [sys.executable, "-c", other], check=True)
    await load(batch(2)).arun()
    assert (await load(batch(1, head="timeout: 0.5")).arun(check=False)).status == "failed"
    assert len(model.received) == 5


def test_what_keeps_it_from_starting(redis, setenv, dead_address, monkeypatch):
    assert "It answered" in in_process("doctor").stdout
    redis.client.set("agentic:format", 2)
    assert "from a newer agentic_nb" in refusal(ONE)
    setenv(AGENTIC_STORE=redis.url.replace(PASSWORD, "wrong"))
    assert "refused the password" in refusal(ONE)
    setenv(AGENTIC_STORE=f"{redis.url.rpartition('/')[0]}/99")
    assert "a lower number" in refusal(ONE)
    setenv(AGENTIC_STORE=f"redis://:{PASSWORD}@{dead_address[7:]}")
    assert ("Start it" in (said := refusal(ONE)), PASSWORD in said) == (True, False)
    monkeypatch.delenv("AGENTIC_STORE")
    write(".env", f"AGENTIC_STORE={redis.url}")
    assert "set the variable in the environment" in refusal(ONE)
