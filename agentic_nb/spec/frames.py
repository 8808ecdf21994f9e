"""pandas and polars objects as plain rows, and back. Neither library is imported unless in use."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from agentic_nb.errors import Invalid


def _is_a(value: object, class_name: str) -> bool:
    return any(
        isinstance(value, getattr(sys.modules.get(library), class_name, ()))
        for library in ("pandas", "polars")
    )


def is_frame(value: object) -> bool:
    return _is_a(value, "DataFrame")


def is_vector(value: object) -> bool:
    """A Series or a NumPy array."""
    return _is_a(value, "Series") or isinstance(
        value, getattr(sys.modules.get("numpy"), "ndarray", ())
    )


def as_list(value: Any, limit: int | None = None) -> list[Any]:
    """A frame's rows or a vector's values, with None for whatever is missing."""
    if limit is not None:
        value = value.head(limit) if hasattr(value, "head") else value[:limit]
    if is_vector(value):
        cells = value.to_list() if hasattr(value, "to_list") else value.tolist()
        return [_or_none(cell) for cell in cells]
    if len(set(value.columns)) < len(value.columns):
        raise Invalid("has a table with two columns of the same name.", "Rename one of them.")
    columns = {name: as_list(value[name]) for name in value.columns}
    return [{name: cells[row] for name, cells in columns.items()} for row in range(len(value))]


def _or_none(cell: Any) -> Any:
    if isinstance(cell, float):
        return None if math.isnan(cell) else cell
    return None if type(cell).__name__ in ("NAType", "NaTType") else cell


def with_columns(frame: Any, columns: Mapping[str, list[Any]]) -> Any:
    """A new frame of the same library and index. Values are matched to rows by position."""
    if hasattr(frame, "with_columns"):
        return frame.with_columns(_polars_series(name, cells) for name, cells in columns.items())
    pandas = sys.modules["pandas"]
    extended = frame.copy(deep=False)
    for name, cells in columns.items():
        # Built as objects first, or a null would turn whole numbers into floats.
        series = pandas.Series(cells, index=frame.index, dtype=object)
        extended[name] = series.convert_dtypes() if series.hasnans else series.infer_objects()
    return extended


def _polars_series(name: str, cells: list[Any]) -> Any:
    polars = sys.modules["polars"]
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds == {int, float}:
        return polars.Series(name, cells, dtype=polars.Float64)
    try:
        if len(kinds) <= 1:
            return polars.Series(name, cells)
    except (TypeError, OverflowError):
        pass  # Nested values of mixed types.
    return polars.Series(name, cells, dtype=polars.Object)


def new_frame(columns: Mapping[str, list[Any]]) -> Any:
    """A pandas frame, or a polars one where only polars is installed."""
    library = frame_library()
    count = len(next(iter(columns.values())))
    if library.__name__ == "polars":
        return library.DataFrame([_polars_series(name, cells) for name, cells in columns.items()])
    return with_columns(library.DataFrame(index=range(count)), columns)


def frame_library() -> Any:
    from importlib import import_module, util

    for name in ("pandas", "polars"):
        if util.find_spec(name):
            return import_module(name)
    raise ImportError("This needs a DataFrame library. Run `pip install pandas pyarrow`.")
