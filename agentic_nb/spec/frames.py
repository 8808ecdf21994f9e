"""pandas and polars objects as plain rows, and back. Neither library is imported unless in use."""

import contextlib
import sys
import warnings
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from agentic_nb.errors import Invalid

_ROWS_AT_ONCE = 500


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


def has_rows(value: Any) -> bool:
    """A frame or a vector, but not NumPy's array of no dimensions."""
    return is_frame(value) or (is_vector(value) and bool(value.shape))


def as_list(value: Any, limit: int | None = None) -> list[Any]:
    """A frame's rows or a vector's values, with None for whatever is missing."""
    if limit is not None:
        value = value.head(limit) if hasattr(value, "head") else value[:limit]
    if is_vector(value):
        cells = value.to_list() if hasattr(value, "to_list") else value.tolist()
        return cells if _lacks_nothing(value) else [or_none(cell) for cell in cells]
    return _rows(value, _has_labels(value))


def _lacks_nothing(vector: Any) -> bool:
    """Told quickly, for NumPy's numbers."""
    numpy = sys.modules.get("numpy")
    if not (numpy and isinstance(vector.dtype, numpy.dtype) and vector.dtype.kind in "biuf"):
        return False
    return not numpy.isnan(numpy.asarray(vector)).any()


def _rows(frame: Any, with_labels: bool) -> list[Any]:
    if len(set(frame.columns)) < len(frame.columns):
        raise Invalid("has a table with two columns of the same name.", "Rename one of them.")
    columns = {name: as_list(frame[name]) for name in frame.columns}
    if with_labels:
        columns = {
            name if columns.get(name, labels) == labels else f"{name} (index)": labels
            for name, labels in _labels(frame).items()
        } | columns
    rows = zip(*columns.values(), strict=True) if columns else [()] * len(frame)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def entries(value: Any) -> Iterator[Any]:
    """What `as_list` gives, made a little at a time."""
    value = value.copy(deep=False) if hasattr(value, "iloc") else value  # A step may change it.
    for start in range(0, len(value), _ROWS_AT_ONCE):
        yield from as_list(getattr(value, "iloc", value)[start : start + _ROWS_AT_ONCE])


def as_records(value: Any, limit: int | None = None) -> list[Any]:
    """Like `as_list`, for reading whole. Any index but a range is kept: it may be years."""
    index: Any = getattr(value, "index", None)
    if not hasattr(index, "names") or (hasattr(index, "step") and index.name is None):
        return as_list(value, limit)
    if is_vector(value):
        value = value.to_frame("value" if value.name in (None, *index.names) else value.name)
    return _rows(value.iloc[:limit], with_labels=True)


def _has_labels(value: Any) -> bool:
    """Whether a pandas index is data, as after `groupby`, and not just row numbers."""
    index: Any = getattr(value, "index", None)
    return hasattr(index, "names") and (index.name is not None or index.dtype.kind not in "iu")


def _labels(frame: Any) -> dict[Any, list[Any]]:
    names = [f"index_{n}" if name is None else name for n, name in enumerate(frame.index.names)]
    levels = (frame.index.get_level_values(n) for n in range(len(names)))
    return {
        "index" if names == ["index_0"] else name: [or_none(label) for label in level.to_list()]
        for name, level in zip(names, levels, strict=True)
    }


def or_none(value: Any) -> Any:
    """None for NaN and for pandas' markers of a missing value."""
    if isinstance(value, float | Real):
        return None if value != value else value
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def with_columns(frame: Any, columns: Mapping[str, list[Any]]) -> Any:
    """A new frame of the same library and index. Values are matched to rows by position."""
    if hasattr(frame, "with_columns"):
        return frame.with_columns(_polars_series(name, cells) for name, cells in columns.items())
    pandas = sys.modules["pandas"]
    infer_dtype = pandas.api.types.infer_dtype
    extended = frame.copy(deep=False)
    for name, cells in columns.items():
        series = pandas.Series(cells, index=frame.index, dtype=object)
        if _share_a_type(cells):
            # Left to itself, pandas makes floats of whole numbers that stand beside a null.
            if not series.hasnans or infer_dtype(series) not in ("integer", "boolean"):
                series = series.infer_objects()
            elif all(-(2**63) <= cell < 2**63 for cell in series.dropna()):
                series = series.astype("Int64" if infer_dtype(series) == "integer" else "boolean")
        extended[name] = series
    return extended


def with_corrected(frame: Any, columns: Mapping[Any, list[Any]]) -> Any:
    """Like `with_columns`, for columns that it has. Each keeps its dtype if that loses nothing."""
    corrected = with_columns(frame, columns)
    for name, cells in columns.items():
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            column, dtype = corrected[name], frame[name].dtype
            if dtype.__class__.__name__ == "CategoricalDtype":
                new = sorted(set(cells) - {*dtype.categories, None})
                dtype = frame[name].cat.add_categories(new).dtype
            cast = column.astype(dtype) if hasattr(column, "astype") else column.cast(dtype)
            if as_list(cast) == cells and hasattr(column, "astype"):
                corrected[name] = cast
            elif as_list(cast) == cells:
                corrected = corrected.with_columns(cast)
    return corrected


def _share_a_type(cells: list[Any]) -> bool:
    """Whether one typed column can hold them all exactly."""
    present = [cell for cell in cells if or_none(cell) is not None]
    kinds = {type(cell) for cell in present}
    if kinds == {int, float}:
        return all(abs(cell) <= 2**53 for cell in present if type(cell) is int)
    return len(kinds) == 1


def _polars_series(name: str, cells: list[Any]) -> Any:
    polars = sys.modules["polars"]
    is_numeric = any(type(cell) is float for cell in cells)
    try:
        if _share_a_type(cells) or all(cell is None for cell in cells):
            return polars.Series(name, cells, dtype=polars.Float64 if is_numeric else None)
    except (TypeError, OverflowError):
        pass  # Nested values of mixed types.
    return polars.Series(name, cells, dtype=polars.Object)


def new_frame(columns: Mapping[str, list[Any]], labels: Any = None) -> Any:
    """A pandas frame, or a polars one where only polars is installed."""
    library = frame_library()
    count = len(next(iter(columns.values())))
    if library.__name__ == "polars":
        return library.DataFrame([_polars_series(name, cells) for name, cells in columns.items()])
    index = labels if isinstance(labels, library.Index) else range(count)
    return with_columns(library.DataFrame(index=index), columns)


def frame_library() -> Any:
    from importlib import import_module, util

    for name in ("pandas", "polars"):
        if util.find_spec(name):
            return import_module(name)
    raise ImportError("This needs a DataFrame library. Run `pip install pandas pyarrow`.")
