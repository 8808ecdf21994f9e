"""NumPy, pandas and polars objects taken apart into plain values and arrays, and put together."""

import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from agentic_nb.spec import frames

_CHUNK = 20_000  # Cells. Between two chunks, the event loop's thread gets its turn.


@dataclass(frozen=True, slots=True)
class Cells:
    """A long list that is never made all at once."""

    source: Any
    convert: Callable[[Any], Any]

    def chunks(self) -> Iterator[Any]:
        for start in range(0, len(self.source), _CHUNK):
            yield self.convert(self.source[start : start + _CHUNK])


def is_array(value: Any) -> bool:
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


def is_polars(value: Any) -> bool:
    return type(value).__module__.startswith("polars.") and frames.has_rows(value)


def least_bytes(value: Any) -> int:
    """Told without going through the cells."""
    if is_polars(value):
        return int(value.estimated_size())
    kinds = value.dtypes if frames.is_frame(value) else ()
    return sum(
        len(value) * (getattr(kind, "itemsize", 1) if kind.kind in "iuf" else 1) for kind in kinds
    )


def dismantle(value: Any) -> tuple[str, list[Any]] | None:
    """The name of its builder, and the arguments. None if nothing here could build it exactly."""
    kind, numpy, pandas = type(value), sys.modules.get("numpy"), sys.modules.get("pandas")
    if numpy and kind is numpy.ndarray and value.dtype == object:
        return "objects", [value.shape, Cells(value.flat, list)]
    if numpy and isinstance(value, numpy.generic) and value.dtype.kind != "V":
        return "scalar", [numpy.asarray(value)]
    if pandas is None or not kind.__module__.startswith("pandas"):
        return None
    if kind is pandas.DataFrame:
        columns = [_array_of(column) for _, column in value.items()]
        return "frame", [columns, value.columns, value.index, value.attrs]
    if kind is pandas.Series:
        return "series", [_array_of(value), value.name, value.index, value.attrs]
    if kind is pandas.RangeIndex:
        return "range_index", [value.start, value.stop, value.step, value.name]
    if kind is pandas.MultiIndex:
        return "multi_index", [list(value.levels), list(value.codes), list(value.names)]
    if isinstance(value, pandas.Index):
        return "index", [_array_of(value), value.name, getattr(value, "freqstr", None)]
    if kind is pandas.Categorical:
        return "categorical", [value.codes, value.categories, value.ordered]
    if kind is pandas.arrays.DatetimeArray and value.tz:
        return "zoned", [value.tz_convert(None).to_numpy(), value.tz]
    if kind is pandas.arrays.IntervalArray:
        return "intervals", [value.left, value.right, value.closed]
    if kind is pandas.arrays.PeriodArray:
        return "periods", [value.asi8, str(value.dtype)]
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return _extension(pandas, value)
    if kind in (pandas.Timestamp, pandas.Timedelta):
        return kind.__name__.lower(), [value.to_numpy(), getattr(value, "tz", None)]
    return ("missing", [value is pandas.NA]) if value is pandas.NA or value is pandas.NaT else None


def polars_parts(value: Any) -> list[Any]:
    """Its content, the same however it lies in memory."""
    columns = value.get_columns() if frames.is_frame(value) else [value]
    return [(column.name, str(column.dtype), Cells(column, _polars_cells)) for column in columns]


def polars_bytes(value: Any) -> bytes | None:
    frame = value if frames.is_frame(value) else value.to_frame()
    if "Object" in str(frame.schema):
        return None
    data: bytes = frame.write_ipc(None).getvalue()
    return data


def _polars_cells(column: Any) -> Any:
    column = column.to_physical() if column.dtype.is_temporal() else column
    is_numeric = column.dtype.is_integer() or column.dtype.is_float()
    if is_numeric and not column.null_count() and "numpy" in sys.modules:
        return column.to_numpy()
    return column.to_list()


def _array_of(column: Any) -> Any:
    is_numpy = isinstance(column.dtype, sys.modules["numpy"].dtype)
    return column.to_numpy() if is_numpy else column.array


def _extension(pandas: Any, array: Any) -> tuple[str, list[Any]] | None:
    try:
        if pandas.api.types.pandas_dtype(str(array.dtype)) != array.dtype:
            return None
    except (TypeError, ValueError, NotImplementedError):
        return None
    cells = Cells(array, lambda part: part.to_numpy(dtype=object, na_value=None).tolist())
    return "extension", [cells, str(array.dtype)]


def rebuild(name: str, parts: list[Any]) -> Any:
    match name, parts:
        case "array", [dtype, shape, data]:
            numpy = import_module("numpy")
            return numpy.frombuffer(bytearray(data), dtype).reshape(shape)
        case "objects", [shape, cells]:
            return import_module("numpy").fromiter(cells, object, len(cells)).reshape(shape)
        case "scalar", [array]:
            return array[()]
        case "polars", [data, is_frame]:
            frame = import_module("polars").read_ipc(io.BytesIO(data))
            return frame if is_frame else frame.to_series()
    return _rebuild_pandas(import_module("pandas"), name, parts)


def _rebuild_pandas(pandas: Any, name: str, parts: list[Any]) -> Any:
    match name, parts:
        case "frame", [arrays, columns, index, attrs]:
            series = {n: pandas.Series(array, dtype=array.dtype) for n, array in enumerate(arrays)}
            built = pandas.DataFrame(series, index=range(len(index)))
            built.columns, built.index, built.attrs = columns, index, attrs
            return built
        case "series", [array, label, index, attrs]:
            built = pandas.Series(array, index, array.dtype, label)
            built.attrs = attrs
            return built
        case "range_index", [start, stop, step, label]:
            return pandas.RangeIndex(start, stop, step, name=label)
        case "multi_index", [levels, codes, labels]:
            return pandas.MultiIndex(levels, codes, names=labels)
        case "index", [array, label, frequency]:
            index = pandas.Index(array, array.dtype, name=label, tupleize_cols=False)
            return type(index)(index, freq=frequency) if frequency and not index.freq else index
        case "categorical", [codes, categories, ordered]:
            return pandas.Categorical.from_codes(codes, categories, ordered)
        case "zoned", [array, zone]:
            return pandas.array(array).tz_localize("UTC").tz_convert(zone)
        case "intervals", [left, right, closed]:
            return pandas.arrays.IntervalArray.from_arrays(left, right, closed)
        case "periods", [ordinals, dtype]:
            return pandas.arrays.PeriodArray(ordinals, dtype=dtype)
        case "extension", [cells, dtype]:
            return pandas.array(cells, dtype=dtype)
        case "timestamp", [moment, zone]:
            stamp = pandas.Timestamp(moment)
            return stamp.tz_localize("UTC").tz_convert(zone) if zone else stamp
        case "timedelta", [span, _]:
            return pandas.Timedelta(span)
        case "missing", [is_na]:
            return pandas.NA if is_na else pandas.NaT
    raise ValueError(f"no value is built as {name}")
