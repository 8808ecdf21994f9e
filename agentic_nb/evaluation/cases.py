"""A table of cases, and which of its columns are which inputs and expected outputs."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from agentic_nb.errors import Invalid, closest, suggest
from agentic_nb.evaluation.options import refuse
from agentic_nb.spec import frames
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.inputs import Input
from agentic_nb.spec.table_files import read_table


class Cases:
    def __init__(self, dataset: Any, limit: int | None) -> None:
        self._path = Path(dataset).expanduser() if isinstance(dataset, str | os.PathLike) else None
        try:
            table = Input("table").convert(self._path or dataset)
            rows = frames.as_list(table, limit) if frames.is_frame(table) else table[:limit]
        except Invalid as fault:
            refuse(f"The dataset {fault.message}", fault.remedy)
        if not rows:
            refuse("The dataset has no cases.", "Give it a row for each.")
        self.rows: list[Mapping[Any, Any]] = list(rows)
        self.is_sample = len(rows) < len(table)
        self.columns = list(dict.fromkeys(name for row in rows for name in row))
        index = table.index[:limit] if hasattr(table, "iloc") else range(len(rows))
        self.labels: list[Any] = list(index)

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, column: Any, as_text: bool = False) -> list[Any]:
        """`as_text` gives a CSV file's numbers as they are written."""
        cells = [frames.or_none(row.get(column)) for row in self.rows]
        if as_text and self._path and not all(isinstance(cell, str | None) for cell in cells):
            return [row.get(column) for row in self._as_written[: len(cells)]]
        return cells

    @cached_property
    def _as_written(self) -> list[dict[str, Any]]:
        assert self._path
        return read_table(self._path, as_text=True)

    def named(self, column: Any, use: str) -> Any:
        """A column that the user has named."""
        found = column if column in self.columns else self._matching([column], use)
        if found is None:
            refuse(
                f'The dataset has no column "{column}" for {use}.', suggest(column, self.columns)
            )
        return found

    def for_inputs(
        self, workflow: Definition, explicit: Mapping[str, str], constant: Collection[str]
    ) -> dict[str, Any]:
        """The column of each input that has one."""
        found: dict[str, Any] = {}
        for name, declared in workflow.inputs.items():
            use = f'the input "{name}"'
            if name in constant:
                continue
            if name in explicit:
                column = self.named(explicit[name], use)
            elif (column := self._matching([name], use)) is None:
                if declared.required:
                    remedy = "Name one under `columns`, or give it one value under `inputs`."
                    listed = ", ".join(map(str, self.columns[:30]))
                    refuse(f"The dataset has no column for {use}. It has: {listed}.", remedy)
                continue
            elif twin := next((n for n in found if found[n] == column and n not in explicit), None):
                message = f'The column "{column}" matches both {use} and "{twin}".'
                refuse(message, "Say which is which under `columns`.")
            if declared.secret:
                refuse(f"A column can't give {use}, which is secret.", "Give it under `inputs`.")
            found[name] = column
        return found

    def for_outputs(
        self, outputs: Collection[str], given: str | Mapping[str, str] | None, used: Collection[Any]
    ) -> dict[str | None, Any]:
        """The column of right answers by output. Under None, one for the result as a whole."""
        if isinstance(given, Mapping):
            for name in (name for name in given if name not in outputs):
                refuse(f'`expected` names "{name}", which is no output.', suggest(name, outputs))
            return {name: self.named(given[name], f'the output "{name}"') for name in given}
        only = next(iter(outputs)) if len(outputs) == 1 else None
        if given is not None:
            column = self.named(given, "the expected answers")
            alike = (name for name in outputs if _plain(column) in map(_plain, _spellings(name)))
            return {next(alike, only): column}
        found = {
            name: self._matching(_spellings(name, name == only), f'the output "{name}"', used)
            for name in outputs
        }
        matched: dict[str | None, Any] = {n: c for n, c in found.items() if c is not None}
        whole = None if matched else self._matching(["expected"], "the expected answers", used)
        return matched if whole is None else {None: whole}

    def near_misses(self, names: Iterable[str], used: Collection[Any]) -> dict[str, str]:
        """By name, an unused column that looks like a misspelling of it."""
        spare = [column for column in self.columns if column not in used]
        found = {name: closest(name, spare, 0.75) for name in names}
        return {name: column for name, column in found.items() if column and column != name}

    def _matching(self, names: Iterable[Any], use: str, but: Collection[Any] = ()) -> Any:
        wanted = set(map(_plain, names))
        found = [
            column for column in self.columns if _plain(column) in wanted and column not in but
        ]
        if len(found) > 1:
            remedy = "Name one, under `columns` for an input or `expected` for an output."
            refuse(f'Both "{found[0]}" and "{found[1]}" could be the column for {use}.', remedy)
        return found[0] if found else None


def _spellings(output: str, is_only: bool = False) -> list[str]:
    plain = ["expected", "expected output"] if is_only else []
    return [output, f"expected {output}", f"{output} expected", *plain]


def _plain(name: Any) -> str:
    return re.sub(r"[\s_.-]", "", str(name)).casefold()
