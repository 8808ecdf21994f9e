"""One run's store as pages of text, which someone else keeps: a LangGraph checkpointer.

Each page is filed under the name of the one before it. A crash can lose one page and keep a later
one, which nothing then leads to.
"""

import json
import os
from collections.abc import Mapping
from typing import cast

from agentic_nb.errors import Problem
from agentic_nb.events.kinds import Kept
from agentic_nb.events.status import INTERRUPTED
from agentic_nb.store.base import StoreError, Summary
from agentic_nb.store.encoding import decode, encode
from agentic_nb.store.memory import MemoryStore

FORMAT = 1

Pages = Mapping[str, str]


class Ledger(MemoryStore):
    def __init__(self, workflow: str, pages: Pages) -> None:
        super().__init__()
        self.summary: Summary | None = None
        self._values: dict[str, str] = {}
        self._answers: list[Kept] = []
        self._position = 0
        self.last_page = "start"
        while self.last_page in pages:
            self._read(workflow, pages[self.last_page])

    def put_value(self, run: str, data: bytes) -> str:
        name = super().put_value(run, data)
        self._values[name] = data.decode()
        return name

    def answer(self, run: str, answer: Kept) -> bool:
        self._answers.append(answer)
        return super().answer(run, answer)

    def new_page(self, run: str) -> Pages:
        """With all that has been added since the last one."""
        events, self._position = self.news(run, self._position)
        values, self._values = self._values, {}
        answers, self._answers = self._answers, []
        before, self.last_page = self.last_page, os.urandom(6).hex()
        page = {"format": FORMAT, "name": self.last_page, "run": run, "values": dict(values)}
        texts = {"events": encode(events).decode(), "answers": encode(answers).decode()}
        return {before: json.dumps(page | texts)}

    def _read(self, workflow: str, text: str) -> None:
        page = json.loads(text)
        if page["format"] > FORMAT:
            message = "A newer agentic-nb wrote this checkpoint."
            raise StoreError(Problem(message, "Upgrade agentic-nb."))
        if self.summary is None:
            self.summary = Summary(page["run"], workflow, INTERRUPTED, 0)
            self.claim(self.summary)()
        run, events = self.summary.id, decode(page["events"])
        self.append(run, events, {}, None)
        for value in page["values"].values():
            super().put_value(run, value.encode())
        for answer in decode(page["answers"]):
            super().answer(run, cast(Kept, answer))
        self._position += len(events)
        self.last_page = page["name"]
