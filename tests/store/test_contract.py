"""What holds for every store."""

import time
from dataclasses import replace

import pytest

from agentic_nb import WorkflowError
from agentic_nb.events.kinds import Kept, RunStarted, StepStarted
from agentic_nb.events.status import FAILED, INTERRUPTED, RUNNING, SUCCEEDED
from agentic_nb.events.values import Decision
from agentic_nb.store.base import Query, Summary
from agentic_nb.store.memory import MemoryStore
from agentic_nb.store.redis.store import RedisStore
from agentic_nb.store.sqlite import SqliteStore


@pytest.fixture(params=["sqlite", "memory", "redis"])
def store(request, tmp_path):
    if request.param == "redis":
        return RedisStore(request.getfixturevalue("redis").url, None)
    return MemoryStore() if request.param == "memory" else SqliteStore(tmp_path / "h/runs.sqlite")


def add(store, run, workflow="w", status=SUCCEEDED, at=100.0):
    summary = Summary(run, workflow, RUNNING, at)
    release = store.claim(summary)
    store.append(run, [RunStarted(at, ["a"])], {}, replace(summary, status=status, ended=at))
    release()


def ids(store, **query):
    return [summary.id for summary in store.runs(Query(**query))]


def test_events_come_back_in_order_and_to_their_own_run(store):
    releases = [store.claim(Summary(run, "w", RUNNING, 1)) for run in "ab"]
    for number in range(3):
        for run in "ab":
            store.append(run, [StepStarted(run, number)], {}, None)
    releases[0]()
    releases[0] = store.claim(Summary("a", "w", RUNNING, 1))
    store.append("a", [StepStarted("a", 3)], {}, None)
    assert store.events("a") == [StepStarted("a", number) for number in range(4)]
    assert (len(store.events("b")), store.events("c")) == (3, [])
    for release in releases:
        release()


def test_news_are_the_events_after_a_position(store):
    release = store.claim(Summary("a", "w", RUNNING, 1))
    store.check()
    position = 0
    for number in range(3):
        store.append("a", [StepStarted("s", number), StepStarted("t", number)], {}, None)
        events, position = store.news("a", position)
        assert events == [StepStarted("s", number), StepStarted("t", number)]
    assert (store.position("a"), store.news("a", position)) == (position, ([], position))
    release()


def test_a_run_has_one_owner_and_without_any_is_interrupted(store):
    summary = Summary("a", "w", RUNNING, 1)
    release = store.claim(summary)
    with pytest.raises(WorkflowError, match="is going on"):
        store.claim(summary)
    assert (ids(store, status=RUNNING), ids(store, status=INTERRUPTED)) == (["a"], [])
    release()
    assert (ids(store, status=RUNNING), ids(store, status=INTERRUPTED)) == ([], ["a"])


def test_runs_are_filtered_and_paged_newest_first(store):
    for number in range(6):
        add(store, f"r{number}", "ab"[number % 2], FAILED if number < 3 else SUCCEEDED, number + 1)
    assert ids(store, limit=2, offset=1) == ["r4", "r3"]
    assert ids(store, workflow="a", status=FAILED) == ["r2", "r0"]
    assert ids(store, status=FAILED, offset=2) == ["r0"]
    assert (ids(store, since=5), ids(store, id_prefix="r1")) == (["r5", "r4"], ["r1"])


def test_a_long_list_is_whole(store):
    releases = [store.claim(Summary(f"r{n}", "w", RUNNING, n + 1)) for n in range(45)]
    add(store, "last", at=99)
    assert ids(store, status=RUNNING, workflow="w", offset=40) == ["r4", "r3", "r2", "r1", "r0"]
    assert ids(store, status=RUNNING, limit=1, since=45) == ["r44"]
    for release in releases:
        release()


def test_the_first_answer_to_a_question_holds(store):
    add(store, "a")
    yes, no = (Kept("gate", None, "key", {}, Decision(v, "ci", "")) for v in (True, False))
    assert [store.answer("a", each) for each in (yes, no)] == [True, False]
    assert store.answers("a") == [yes]


def test_pruning_spares_what_is_new_or_going_on(store):
    add(store, "old")
    release = store.claim(Summary("live", "w", RUNNING, 1))
    add(store, "new", at=time.time())
    names = {store.put_value(run, b"shared") for run in ("old", "new")}
    store.append("live", [], {"key": [1]}, None)
    assert store.prune(time.time() - 60, None) == 1
    assert (ids(store), store.events("old")) == (["new", "live"], [])
    assert ([store.value(name) for name in names], store.cached("key")) == ([b"shared"], [1])
    release()
    assert store.prune(time.time() + 1, None) == 2
    assert store.cached("key") is None
