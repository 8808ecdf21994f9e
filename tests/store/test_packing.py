import dataclasses
import enum
import json
from collections import Counter, OrderedDict, defaultdict, namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pydantic
import pytest

from agentic_nb.store.encoding import to_bytes
from agentic_nb.store.packing import Inexact, Packer, TooLarge, unpack

PARIS = ZoneInfo("Europe/Paris")
FRAME = pd.DataFrame(
    {
        "text": ["a", None, "\N{SNOWMAN}"],
        "objects": pd.array([{"k": (1,)}, [2], None], dtype=object),
        "float": np.array([1.5, np.nan, -np.inf], "f4"),
        "nullable": pd.array([2**60 + 1, None, 3], dtype="Int64"),
        "flag": pd.array([True, None, False], dtype="boolean"),
        "kind": pd.Categorical(["b", "a", None], ["b", "a", "c"], ordered=True),
        "naive": pd.to_datetime(["2027-01-01", None, "1999-12-31"]),
        "zoned": pd.date_range("2027-03-27", periods=3, tz="Europe/Paris"),
        "span": pd.to_timedelta([1, None, 3], unit="h"),
        "month": pd.period_range("2027-01", periods=3, freq="M"),
        "band": pd.cut([1, 5, np.nan], [0, 2, 9]),
        7: np.arange(3, dtype="u1"),
    },
    index=pd.Index([9, 2, 9], name="id"),
)


def packed(value, room=10**7):
    return Packer(room, lambda data: b"hunter2" in data).pack(value)


def round_trip(value):
    return unpack(json.loads(to_bytes(packed(value))), [])


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 1, 1.0, -0.0, 10**700, float("nan"), float("inf"), 1 + 2j, "\ud800", b"\xff"),
        *((1, [2, (3,)]), {3}, frozenset("a"), range(1, 9, 2), {1: "a", (2, 3): "b"}),
        *({"$": ["large", "x", None]}, Counter("aab"), OrderedDict(b=1, a=2), {"b": 1, "a": 2}),
        *(Decimal("1.10"), UUID(int=5), Path("a/b"), date(2027, 1, 2), time(1, 2), timedelta(1, 2)),
        *(datetime(2027, 1, 2, tzinfo=UTC), datetime(2027, 10, 31, 2, 30, tzinfo=PARIS, fold=1)),
        datetime(2027, 1, 2, tzinfo=timezone(timedelta(hours=2), "there")),
        *(np.float64(1.5), np.int8(3), np.bool_(True), np.str_("a"), np.datetime64("2027-01")),
        *(np.arange(6).reshape(2, 3).T, np.array(["ab", "c"]), np.array([[], []]), np.array(3)),
        np.array([{}, None], dtype=object),
        *(pd.NA, pd.NaT, pd.Timestamp("2027-01-02 03:04", tz=PARIS), pd.Timedelta(1)),
    ],
    ids=ascii,
)
def test_a_value_comes_back_with_its_type(value):
    back = round_trip(value)
    assert (type(back), repr(back)) == (type(value), repr(value))


@pytest.mark.parametrize(
    "frame",
    [
        *(FRAME, FRAME.iloc[:0], FRAME.set_index("month"), pd.DataFrame()),
        FRAME[["text", "text"]],
        FRAME[["text", "float", "kind"]].set_index(["text", "kind"]),
        pd.DataFrame({"a": [1, 2]}, pd.date_range("2027", periods=2, freq="MS")),
        pd.DataFrame({"a": ["x", None]}, dtype="string[pyarrow]"),
        pd.DataFrame({"a": ["x", None]}, dtype=object),
        pd.DataFrame({"a": [1, 1, 2], "b": [1.0, 2, 3]}).groupby("a").agg(["sum", "max"]),
    ],
)
def test_a_pandas_frame_comes_back_exactly(frame):
    pd.testing.assert_frame_equal(round_trip(frame), frame, check_exact=True, check_index_type=True)


def test_a_series_comes_back_exactly_and_can_be_changed():
    counts = FRAME["kind"].value_counts()
    back = round_trip(counts)
    pd.testing.assert_series_equal(back, counts)
    back.iloc[0] = 5


def test_polars_comes_back_exactly():
    frame = pl.DataFrame({"a": [1, None], "b": [[1], []], "c": [date(2027, 1, 2), None]})
    polars.testing.assert_frame_equal(round_trip(frame), frame)
    polars.testing.assert_series_equal(round_trip(frame["b"]), frame["b"])


@pytest.mark.parametrize(
    "value",
    [
        *(
            object(),
            pydantic.create_model("Model")(),
            defaultdict(list),
            iter([1]),
            enum.StrEnum("Kind", "a").a,
        ),
        *(dataclasses.make_dataclass("Point", ["x"])(1), namedtuple("Pair", "a b")(1, 2)),
        *(type("Mine", (pd.DataFrame,), {})(), np.ma.array([1]), pd.Series([object()])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_come_back_as_another_type_is_refused(value):
    with pytest.raises(Inexact, match="would not come back"):
        packed({"deep": [value]})


@pytest.mark.parametrize(
    "value",
    [b"hunter2", np.array(["hunter2"]), np.array([b"hunter2"]), pl.Series(["my hunter2 is long"])],
)
def test_a_secret_does_not_hide_in_binary_data(value):
    with pytest.raises(Inexact, match="secret"):
        packed(value)


def test_a_value_that_holds_itself_or_doubles_is_refused_quickly():
    loop, bomb = [], ["x"]
    loop.append(loop)
    for _ in range(60):
        bomb = [bomb, bomb]
    with pytest.raises(Inexact, match="contains itself"):
        packed(loop)
    with pytest.raises(TooLarge):
        packed(bomb, 10**5)


@pytest.mark.parametrize("name", ["eval", "os.system", "pickle"])
def test_stored_data_names_no_code(name):
    with pytest.raises(ValueError, match="no value is built"):
        unpack({"$": [name, "1"]}, [])
