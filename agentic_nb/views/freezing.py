"""Everything that a canvas could ask about a finished run, answered beforehand.

What a reader is likeliest to open comes first, since the whole is bounded.
"""

from collections import deque
from collections.abc import Iterator

from agentic_nb.spec.definition import Step
from agentic_nb.views import wire
from agentic_nb.views.feed import Feed
from agentic_nb.views.nesting import Opened, insides, visible_steps
from agentic_nb.views.subject import Subject

MOST_CHARACTERS = 40_000_000
MOST_ITEMS = 5000  # Of one step.
MOST_PAGES = {"table": 1000, "text": 50, "image": 1}  # Of one value.
_DEEPEST_CELL = 4


def freeze(subject: Subject) -> wire.Frozen:
    return _Freezer(subject).frozen()


class _Freezer:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._feed = Feed(subject)
        self._room = MOST_CHARACTERS
        self._scenes: list[wire.Scene] = []
        self._details: list[wire.Detail] = []
        self._pages: list[wire.Page] = []

    def frozen(self) -> wire.Frozen:
        for format in ("svg", "mermaid"):
            self._feed.export(wire.Export(type="export", request=format, format=format))
        self._feed.look(wire.Look(type="look", timeline=True))
        first = self._feed.update()
        self._add_detail({}, "", None, most=self._room // 4)
        waiting: deque[Opened] = deque([{}])
        while waiting and self._room > 0:
            waiting += self._add_scene(waiting.popleft())
        return wire.Frozen(
            first=first, scenes=self._scenes, details=self._details, pages=self._pages
        )

    def _add_scene(self, opened: Opened) -> list[Opened]:
        """Gives those that open one more child workflow, inside the one that this opened last."""
        subject, inside = self._subject, next(reversed(list(opened)), None)
        self._feed.look(wire.Look(type="look", opened=dict(opened), needs_everything=True))
        update = self._feed.update()
        assert update.layout
        own = {
            path: step
            for path, step, _ in visible_steps(subject.definition, insides(subject, opened))
            if inside is None or path.startswith((f"{inside}/", f"{inside}["))
        }
        views = [view for view in update.steps if view.path in own]
        self._scenes.append(
            scene := wire.Scene(opened=dict(opened), layout=update.layout, steps=views)
        )
        self._room -= len(scene.model_dump_json())
        for path in own:
            self._add_detail(opened, path, None, most=self._room // 2 // len(own))
        for path in own:
            for item in self._items(path):
                if self._room > 0:
                    self._add_detail(opened, path, item, most=self._room // 100)
        return [
            {**opened, path: item}
            for path, step in own.items()
            for item in self._openings(path, step)
        ]

    def _items(self, path: str) -> range:
        items = self._subject.step(path).items
        return range(min(len(items.outcomes), MOST_ITEMS) if items else 0)

    def _openings(self, path: str, step: Step) -> range:
        has_inside = step.graph or self._subject.step(path).plans
        return self._items(path) or range(1) if has_inside else range(0)

    def _add_detail(self, opened: Opened, path: str, item: int | None, most: int) -> None:
        self._feed.look(wire.Look(type="look", opened=dict(opened), selected=path, item=item))
        if (detail := self._feed.detail()) is None:
            return
        self._details.append(detail)
        self._room -= len(detail.model_dump_json())
        unseen = deque(page for section in detail.sections for page in section.pages)
        while unseen and most > 0:
            for place in _onwards(unseen.popleft()):
                self._pages.append(page := self._feed.page_at(place))
                unseen.append(page)
                size = len(page.model_dump_json())
                most, self._room = most - size, self._room - size


def _onwards(page: wire.Page) -> Iterator[wire.Place]:
    """Where one click on this page leads."""
    place, following = page.place, page.place.offset + page.size
    if following < min(page.total, MOST_PAGES[page.kind] * page.size):
        yield wire.Place(value=place.value, inside=place.inside, offset=following)
    for row, cells in enumerate(page.rows if len(place.inside) < _DEEPEST_CELL else ()):
        for column in (column for column, cell in enumerate(cells) if cell.is_cut):
            cell = wire.CellAddress(row=place.offset + row, column=column)
            yield wire.Place(value=place.value, inside=[*place.inside, cell])
