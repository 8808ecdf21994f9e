"""The user's own models, dataclasses, named tuples and enums come back as they were."""

import enum
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from pydantic import BaseModel, PrivateAttr, field_validator

import agentic_nb
from agentic_nb.store.packing import unpack
from tests.support.workflows import run

ONE = "steps: [{name: a, python: make}]"


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True, slots=True)
class Line:
    at: Point
    colour: Colour


class Order(BaseModel):
    lines: list[Line]
    cents: int
    note: str = ""

    @field_validator("cents")
    @classmethod
    def from_dollars(cls, value):
        return 100 * value


class Secretive(BaseModel):
    _token: str = PrivateAttr("not a field")


@dataclass
class Rows(list):
    name: str


ORDER = Order(lines=[Line(Point(n, 2), Colour.RED) for n in range(300)], cents=3)


def stored(value):
    found = agentic_nb.get_run(run(ONE, make=lambda: value).id)
    return found.steps["a"].result, found.state.inexact


def test_exactly_and_without_validating_again():
    order, losses = stored(ORDER)
    assert (order, order.model_fields_set, losses) == (ORDER, {"lines", "cents"}, {})
    assert (order.cents, type(order.lines[0].at)) == (300, Point)


@pytest.mark.parametrize("replacement", [None, Secretive])
def test_without_its_class_it_is_plain_data_and_a_resume_makes_it_again(replacement, monkeypatch):
    def make():
        return ORDER.lines[0]

    first = run(ONE, make=make)
    assert agentic_nb.resume(first.id, namespace={"make": make}).steps["a"].resumed == 1
    monkeypatch.setattr(sys.modules[__name__], "Point", replacement)
    assert agentic_nb.get_run(first.id).steps["a"].result.at == {"x": 0, "y": 2}
    assert agentic_nb.resume(first.id, namespace={"make": make}).steps["a"].resumed == 0


@pytest.mark.parametrize("value", [Secretive(), Rows("hidden entries"), SimpleNamespace(a=1)])
def test_other_state_counts_as_not_stored(value):
    assert "would not come back" in stored(value)[1]["a"]


def test_what_is_not_stored_still_reads_whole():
    rows = [{"a": {"b": {"c": {"d": [n]}}}} for n in range(300)]
    assert stored({"rows": rows, "other": SimpleNamespace()})[0]["rows"] == rows


def test_a_forged_record_builds_no_class_of_a_library():
    forged = {"$": ["own", "agentic_nb.store.base:Query", {"workflow": "w"}, []]}
    assert unpack(forged, absent := []) == {"workflow": "w"}
    assert absent
