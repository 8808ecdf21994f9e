"""Keeps one canvas up to date. It notes what changes, and makes one update of it when asked.

However fast events come, the work here depends only on how often that is.
"""

import contextlib
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from agentic_nb.events.kinds import ChildStarted, Event, Routed, item_path
from agentic_nb.events.values import Gate
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.views import inspector, nesting, overview, wire
from agentic_nb.views.gates import draft_of, earlier_cells, grid_of
from agentic_nb.views.layout import lay_out
from agentic_nb.views.mermaid import mermaid
from agentic_nb.views.paging import page_of
from agentic_nb.views.subject import Subject
from agentic_nb.views.svg import graph_svg

_MOST_VALUES = 40  # In one section. More are shown as one table.


class Feed:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._inputs = overview.input_views(subject)
        self._look = wire.Look(type="look")
        self._visible: dict[str, tuple[Step, Definition]] = {}
        self._number = 0
        self._needs_everything = self._needs_layout = True
        self._changed: set[str] = set()
        self._active: set[str] = set()
        self._gates: set[str] = set()
        # The values behind the pages on show, by their owner (a gate's id, or "") and their id.
        self._values: dict[str, dict[str, tuple[str, Any]]] = {}
        self._pages: list[wire.Page] = []
        self._refusals: list[wire.Refusal] = []
        self._files: list[wire.File] = []

    def is_looking_at(self, path: str) -> bool:
        return path == self._look.selected

    def note(self, event: Event) -> None:
        self._changed.add(getattr(event, "step", ""))
        if isinstance(event, ChildStarted):  # A retry or a new round starts its steps afresh.
            parent = item_path(event.step, event.item)
            self._changed.update(f"{parent}/{name}" for name in event.names)
        elif isinstance(event, Routed):
            self._needs_layout |= self._look.opened.get(event.step) == (event.item or 0)

    def look(self, look: wire.Look) -> None:
        self._needs_everything |= look.needs_everything
        self._needs_layout |= look.needs_everything or look.opened != self._look.opened
        self._changed.add(look.selected or "")
        self._look = look

    def fetch(self, place: wire.Place) -> None:
        with contextlib.suppress(KeyError):  # It is no longer on show.
            self._pages.append(self.page_at(place))

    def page_at(self, place: wire.Place) -> wire.Page:
        return self._page(*ChainMap(*self._values.values())[place.value], place)

    def export(self, export: wire.Export) -> None:
        suffix, draw = ("svg", graph_svg) if export.format == "svg" else ("mmd", mermaid)
        name = f"{self._subject.definition.name}.{suffix}"
        self._files.append(wire.File(request=export.request, name=name, text=draw(self._subject)))

    def refuse(self, gate: Gate, message: str) -> None:
        self._refusals.append(wire.Refusal(gate=gate.id, message=self._subject.text(message)))

    def update(self) -> wire.Update:
        subject, layout = self._subject, None
        if self._needs_layout:
            insides = nesting.insides(subject, self._look.opened)
            layout = lay_out(subject.definition, insides)
            steps = nesting.visible_steps(subject.definition, insides)
            self._visible = {path: (step, owner) for path, step, owner in steps}
            self._changed.update(self._visible)
        # The clocks of active steps move without an event.
        paths = [path for path in self._changed | self._active if path in self._visible]
        self._active = {path for path in paths if subject.step(path).is_active}
        self._number += 1
        update = wire.Update(
            number=self._number,
            is_complete=self._needs_everything,
            run=overview.run_view(subject, self._inputs),
            steps=[overview.step_view(subject, path, self._visible[path][0]) for path in paths],
            layout=layout,
            gate_ids=list(subject.state.gates),
            new_gates=self._new_gates(),
            detail=self.detail() if self._look.selected in self._changed else None,
            critical_path=overview.critical_path(subject) if self._look.timeline else None,
            pages=self._pages,
            refusals=self._refusals,
            files=self._files,
        )
        self._needs_everything = self._needs_layout = False
        self._changed, self._pages, self._refusals, self._files = set(), [], [], []
        return update

    def _new_gates(self) -> list[wire.GateView]:
        gates = self._subject.state.gates
        for closed in self._gates - gates.keys():
            del self._values[closed]
        known = set() if self._needs_everything else self._gates
        self._gates = set(gates)
        return [self._gate_view(gate) for gate in gates.values() if gate.id not in known]

    def _gate_view(self, gate: Gate) -> wire.GateView:
        self._values[gate.id] = {}
        pages = self._first_pages(gate.id, gate.id, gate.content)
        return wire.GateView(
            id=gate.id,
            key=f"{self._subject.run_id} {gate.path} {gate.key or gate.id}",
            path=gate.path,
            question=self._subject.text(gate.question),
            editable=gate.editable,
            deadline=gate.deadline,
            replaces=gate.replaces,
            tool=gate.tool,
            earlier=earlier_cells(self._subject, gate),
            fields=[
                wire.GateField(
                    page=page, draft=draft_of(self._subject, gate, name), grid=grid_of(gate, name)
                )
                for name, page in zip(gate.content, pages, strict=True)
            ],
        )

    def detail(self) -> wire.Detail | None:
        subject, path = self._subject, self._look.selected or ""
        state = subject.step(path)
        count = len(state.items.outcomes) if state.items else 0
        item = self._look.item if (self._look.item or 0) < count else None
        if not path:
            sections, description = inspector.run_sections(subject), subject.definition.description
        elif path in self._visible:
            step, owner = self._visible[path]
            sections = inspector.step_sections(subject, state, item, step, owner)
            description = step.description
        else:
            return None
        self._values[""] = {}
        shown = [
            wire.Section(
                title=title,
                pages=self._first_pages("", f"{path}|{item}|{title}", _capped(values)),
                lists_items=title == inspector.ITEMS,
            )
            for title, values in sections.items()
            if values
        ]
        return wire.Detail(
            path=path, item=item, items=count, description=description, sections=shown
        )

    def _first_pages(self, owner: str, prefix: str, values: Mapping[str, Any]) -> list[wire.Page]:
        labels = (self._subject.text(label) for label in values)
        entries = {
            f"{prefix}|{position}": entry
            for position, entry in enumerate(zip(labels, values.values(), strict=True))
        }
        self._values[owner] |= entries
        return [self._page(*entry, wire.Place(value=key)) for key, entry in entries.items()]

    def _page(self, label: str, value: Any, place: wire.Place) -> wire.Page:
        try:
            return page_of(self._subject, label, value, place)
        except Exception as error:  # Users' objects can raise anything when they are looked at.
            text = self._subject.text(f"This can't be shown: {error!r}")
            return wire.Page(place=place, label=label, kind="text", total=0, size=1, text=text)


def _capped(values: Mapping[str, Any]) -> Mapping[str, Any]:
    return values if len(values) <= _MOST_VALUES else {"": values}
