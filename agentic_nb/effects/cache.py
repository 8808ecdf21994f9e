"""What later runs can reuse, and why a step could not reuse what an earlier run left."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from agentic_nb.effects.named_files import stamps
from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import RanAgain, Reused, without_items
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.store.base import Store, StoreError
from agentic_nb.store.digests import Opaque, digest, digest_each, fingerprint, hex_digest
from agentic_nb.store.recorder import Recorder
from agentic_nb.store.values import Values, loss_of
from agentic_nb.threads import start_in_thread


@dataclass(frozen=True, slots=True)
class Policy:
    workflow: str
    reuses_replies: bool
    is_fresh: bool
    base_folder: str  # Of the file tools.


class Cache:
    def __init__(self, store: Store, values: Values, recorder: Recorder, policy: Policy) -> None:
        self.policy = policy
        self.remembers_failures = False
        self._store = store
        self._values = values
        self._recorder = recorder
        self._askers: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._differences: dict[str, list[str] | None] = {}  # By step.
        self._explained: set[str] = set()
        self.on_trial: dict[str, list[str]] = {}  # The keys given out under each `verify` at work.

    def slot(self, call: Call, content: str) -> tuple[str, bool]:
        """A key for this occurrence of the content, and whether this is a retry of it."""
        shared = repr((self.policy.workflow, without_items(call.path), call.rounds, content))
        askers = self._askers[shared]
        is_retry = call.item_path in askers
        occurrence = askers.setdefault(call.item_path, len(askers))
        key = hex_digest(f"{shared}{occurrence}".encode())
        for level in call.and_around() if self.on_trial else ():
            self.on_trial.get(level.item_path, []).append(key)
        return key, is_retry

    def get(self, key: str) -> Any:
        try:
            return None if self.policy.is_fresh else self._store.cached(key)
        except StoreError as error:
            self._recorder.fail(error)
            raise

    def put(self, key: str, data: Any) -> None:
        self._recorder.cache(key, data)

    def differences(self, call: Call, recipe: Callable[[], Mapping[str, str]]) -> list[str] | None:
        """The parts of a step's recipe that are not as last time. None if there was none."""
        step = without_items(call.path)
        if step not in self._differences:
            key = hex_digest(repr((self.policy.workflow, step)).encode())
            last, now = self.get(key), recipe()
            self._differences[step] = last and [p for p in now if now[p] != last.get(p)]
            if now != last:
                self.put(key, now)
        return self._differences[step]

    def explain_miss(self, call: Call) -> None:
        otherwise = "its inputs changed" if call.batch is None else "some items had no result yet"
        differences = self._differences.get(without_items(call.path))
        if self.policy.is_fresh:
            self.explain(call, "--fresh was given")
        elif differences is not None:
            self.explain(call, f"{' and '.join(differences)} changed" if differences else otherwise)

    def explain(self, call: Call, reason: str) -> None:
        if call.path not in self._explained:
            self._explained.add(call.path)
            call.execution.emit(RanAgain(call.path, call.execution.redact(reason)))

    async def result(
        self,
        call: Call,
        function: Any,
        inputs: Mapping[str, Any],
        work: Callable[[], Awaitable[Outcome]],
    ) -> Outcome:
        """For `cache: true`. Whatever can't be compared or kept runs."""
        try:
            parts = await start_in_thread(lambda: fingerprint(function, is_strict=True)).result()
            given = await digest_each(inputs, True, call.batch)
        except Opaque as opaque:
            self.explain(call, str(opaque))
            return await work()
        key, is_retry = self.slot(call, digest((parts, given)))
        self.differences(call, lambda: parts)
        look = partial(self._stamps, function, inputs)
        files = await start_in_thread(look).result()
        entry = None if is_retry else self.get(key)
        if outcome := entry and await self._from(entry, call, files):
            return outcome
        self.explain_miss(call)
        started = perf_counter()
        outcome = await work()
        if outcome.status is SUCCEEDED:
            seconds = perf_counter() - started
            job = start_in_thread(lambda: self._entry(outcome, files, look()))
            entry = await job.result() | {"seconds": seconds}
            self.put(key, entry)
            if loss := loss_of(entry["result"]):
                self.explain(call, f"its result can't be kept: {loss}")
        return outcome

    async def _from(self, entry: Any, call: Call, files: Mapping[str, str]) -> Outcome | None:
        read = {path: mark for path, mark in files.items() if path not in entry["wrote"]}
        gone = [path for path in entry["wrote"] if path not in files]
        if changed := gone + sorted(dict(read.items() ^ entry["read"].items())):
            self.explain(call, f"{changed[0]} changed")
            return None
        result, loss = await start_in_thread(lambda: self._values.unpack(entry["result"])).result()
        if loss:
            self.explain(call, f"its result can't be kept: {loss}")
            return None
        outputs = outputs_of(call.step.outputs, result)
        call.execution.emit(Reused(call.path, call.index, "cache", seconds=entry["seconds"]))
        return Outcome(SUCCEEDED, result, outputs)

    def _entry(
        self, outcome: Outcome, before: Mapping[str, str], after: Mapping[str, str]
    ) -> dict[str, Any]:
        pack = self._values.pack_any
        return {
            "result": outcome.packed[0] if outcome.packed else pack(outcome.result, is_inline=True),
            "read": {path: mark for path, mark in before.items() if after.get(path) == mark},
            "wrote": [path for path, mark in after.items() if before.get(path) != mark],
        }

    def _stamps(self, function: Any, inputs: Mapping[str, Any]) -> dict[str, str]:
        found = stamps(function, inputs, self.policy.base_folder)
        return {self._values.preview(name): stamp for name, stamp in found.items()}
