"""Rows that print as aligned columns, in a terminal and in a notebook alike."""

from typing import Protocol, TypeVar

from agentic_nb.printing import aligned


class _Row(Protocol):
    @property
    def cells(self) -> tuple[str, ...]: ...


Row = TypeVar("Row", bound=_Row)


class Listing(list[Row]):
    def __repr__(self) -> str:
        return aligned([row.cells for row in self])

    def _repr_html_(self) -> str:
        from agentic_nb.views.html import page, rows_table

        return page(rows_table([(), *(row.cells for row in self)]))
