"""Random graphs, against a reference that is too simple to be wrong."""

import asyncio
import random
from dataclasses import dataclass

import pytest

from tests.support.workflows import load, statuses


@dataclass
class Plan:
    needs: list
    fails: bool
    continues: bool
    odd_in: str | None  # It runs only if this step's result is odd.
    turns: int


def reference(plans):
    status, value, blocked = {}, {}, set()
    for name, plan in plans.items():
        if blocked & set(plan.needs) or (plan.odd_in and not value.get(plan.odd_in, 0) % 2):
            status[name] = "skipped"
        else:
            status[name] = "failed" if plan.fails else "succeeded"
        if status[name] == "succeeded":
            value[name] = 1 + sum(value.get(need, 0) for need in plan.needs)
        if blocked & set(plan.needs) or (status[name] == "failed" and not plan.continues):
            blocked.add(name)
    return status, value, bool(blocked)


def random_plans(rng):
    plans = {}
    for number in range(rng.randint(1, 25)):
        needs = rng.sample(list(plans), min(len(plans), rng.randint(0, 3)))
        odd_in = rng.choice(needs) if needs and rng.random() < 0.3 else None
        fails, continues = rng.random() < 0.12, rng.random() < 0.5
        plans[f"s{number}"] = Plan(needs, fails, continues, odd_in, rng.randint(0, 4))
    return plans


def as_step(name, plan):
    values = [f"${{steps.{need}.result}}" for need in plan.needs]
    step = {"name": name, "python": "work", "inputs": {"name": name, "values": values}}
    step["on_error"] = "continue" if plan.continues else "fail"
    if plan.odd_in:
        step["when"] = f"${{coalesce(steps.{plan.odd_in}.result, 0)}} % 2 == 1"
    return step


@pytest.mark.parametrize("seed", range(10))
async def test_random_graphs(seed):
    rng = random.Random(seed)
    for _ in range(40):
        await check_one_graph(rng)


async def check_one_graph(rng):
    plans = random_plans(rng)
    cancel_at = rng.randint(1, len(plans)) if rng.random() < 0.4 else None
    started, early = [], []

    async def work(name, values):
        started.append(name)
        early.extend(need for need in plans[name].needs if run.steps[need].ended is None)
        if len(started) == cancel_at:
            run.cancel()
        for _ in range(plans[name].turns):
            await asyncio.sleep(0)
        if plans[name].fails:
            raise ValueError(name)
        return 1 + sum(filter(None, values))

    steps = rng.sample([as_step(*entry) for entry in plans.items()], len(plans))
    run = load({"max_concurrency": rng.randint(1, 6), "steps": steps}, work=work).prepare()
    await run.execute()

    expected, values, fails = reference(plans)
    assert len(started) == len(set(started))
    assert not early
    assert all(expected[name] != "skipped" for name in started)
    if cancel_at and len(started) >= cancel_at:
        assert (run.status, len(started)) == ("cancelled", cancel_at)
        ended = {name: status for name, status in statuses(run).items() if status != "cancelled"}
        assert ended.items() <= expected.items()
    else:
        assert (run.status, statuses(run)) == ("failed" if fails else "succeeded", expected)
    for name, step in run.steps.items():
        assert step.result == (values[name] if step.status == "succeeded" else None)
