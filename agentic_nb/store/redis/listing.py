"""Finds runs through the indexes that runs.lua keeps."""

import heapq
import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from itertools import count, islice, takewhile
from typing import Any

from agentic_nb.events.status import INTERRUPTED, Status
from agentic_nb.store.base import Query, Summary
from agentic_nb.store.redis.link import PREFIX

_LARGEST_PAGE = 500


def as_stored(summary: Summary) -> tuple[str, str]:
    """With its index. Whether an unended run is interrupted shows only when it is read."""
    return json.dumps(astuple(summary)), _by_status(summary.status if summary.ended else None)


def _by_status(status: Status | None) -> str:
    return f"{PREFIX}runs:status:{status or 'unended'}"


def find_runs(client: Any, query: Query) -> list[Summary]:
    page = max(20, min(query.offset + query.limit, _LARGEST_PAGE))
    found: Iterable[Summary]
    if (prefix := query.id_prefix) is not None:
        ids = client.zrangebylex(f"{PREFIX}ids", f"[{prefix}", f"({prefix}~")
        found = sorted(_summaries(client, ids), key=lambda each: -each.started)
    elif query.status:
        indexes = (_newest(client, _by_status(each), page) for each in (query.status, None))
        found = heapq.merge(*indexes, key=lambda each: -each.started)
    else:
        index = "runs" if query.workflow is None else f"runs:workflow:{query.workflow}"
        found = _newest(client, PREFIX + index, page)
    recent = takewhile(lambda each: each.started >= (query.since or 0), found)
    wanted = filter(query.matches, _each_once(recent))
    return list(islice(wanted, query.offset, query.offset + query.limit))


def _newest(client: Any, index: str, page: int) -> Iterator[Summary]:
    for start in count(0, page):
        yield from _summaries(client, ids := client.zrevrange(index, start, start + page - 1))
        if len(ids) < page:
            return


def _summaries(client: Any, ids: list[bytes]) -> Iterator[Summary]:
    pipeline = client.pipeline(transaction=False).time()
    for run in ids:
        pipeline.hmget(f"{PREFIX}run:{run.decode()}", "summary", "started", "lease")
    (seconds, microseconds), *rows = pipeline.execute()
    for text, started, lease in (row for row in rows if row[0]):
        run, workflow, status, _, ended, *rest = json.loads(text)
        is_dead = ended is None and float(lease) <= seconds + microseconds / 1e6
        status = INTERRUPTED if is_dead else Status(status)
        yield Summary(run, workflow, status, float(started), ended, *rest)


def _each_once(found: Iterable[Summary]) -> Iterator[Summary]:
    """Runs that start or end meanwhile shift the pages."""
    seen = set()
    for summary in found:
        if summary.id not in seen:
            seen.add(summary.id)
            yield summary
