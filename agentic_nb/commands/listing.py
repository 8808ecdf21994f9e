"""Rows that print as aligned columns, in a terminal and in a notebook alike."""

from typing import Protocol, TypeVar

from agentic_nb.printing import printable


class _Row(Protocol):
    @property
    def cells(self) -> tuple[str, ...]: ...


Row = TypeVar("Row", bound=_Row)


class Listing(list[Row]):
    def __repr__(self) -> str:
        rows = [[" ".join(cell.split()) for cell in row.cells] for row in self]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return printable("\n".join(lines))
