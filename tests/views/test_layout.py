import itertools
import random
import re

import pytest

from agentic_nb.views.layout import lay_out
from tests.support.workflows import load


def layout_of(needs):
    steps = [{"name": name, "python": "echo", "depends_on": needs[name]} for name in needs]
    return lay_out(load({"steps": steps}).definition)


def random_needs(seed):
    rng, needs = random.Random(seed), {}
    reach = rng.choice([2, 5, 100])
    for number in range(rng.randint(1, 60)):
        earlier = list(needs)[-reach:]
        needs[f"s{number}"] = rng.sample(earlier, min(len(earlier), rng.randint(0, 3)))
    if seed % 5 == 0:
        needs = {"root": [], **{n: [*needs[n], "root"] for n in needs}, "join": list(needs)}
    return needs


def strokes(path):
    """The corners of a rectangle around each piece of a path."""
    x = y = 0
    for command, text in re.findall(r"([A-Za-z])([^A-Za-z]*)", path):
        numbers, start = [int(n) for n in text.split()], (x, y)
        if command == "q":
            x, y = x + numbers[-2], y + numbers[-1]
        elif command in "HV":
            x, y = (numbers[0], y) if command == "H" else (x, numbers[0])
        else:
            x, y = numbers[-2:]
        yield (x, y) if command == "M" else start, (x, y)


@pytest.mark.parametrize("seed", range(25))
def test_edges_join_their_steps_and_nothing_overlaps(seed):
    needs = random_needs(seed)
    layout = layout_of(needs)
    assert layout == layout_of(needs)
    width, height = layout.boxes[0].width, layout.boxes[0].height
    boxes = {box.path: box for box in layout.boxes}
    for a, b in itertools.combinations(layout.boxes, 2):
        assert abs(a.x - b.x) >= width or abs(a.y - b.y) >= height
    assert len(layout.edges) == sum(map(len, needs.values()))
    for edge in layout.edges:
        pieces = [piece for n in edge.segments for piece in strokes(layout.segments[n])]
        source, target = boxes[edge.source], boxes[edge.target]
        assert pieces[0][0] == (source.x + width, source.y + height / 2)
        assert pieces[-1][1] == (target.x, target.y + height / 2)
        assert all(first[1] == second[0] for first, second in itertools.pairwise(pieces))
    for (x1, y1), (x2, y2) in (piece for path in layout.segments for piece in strokes(path)):
        assert 0 <= x2 <= layout.width
        assert 0 <= y2 <= layout.height
        for box in layout.boxes:
            across = min(x1, x2) < box.x + width and max(x1, x2) > box.x
            assert not (across and min(y1, y2) < box.y + height and max(y1, y2) > box.y)


def test_crossings_that_can_be_undone_are():
    layout = layout_of({"a": [], "b": [], "c": [], "x": ["c"], "y": ["a"], "z": ["b"]})
    y = {box.path: box.y for box in layout.boxes}
    assert (y["a"], y["b"], y["c"]) == (y["y"], y["z"], y["x"])


@pytest.mark.parametrize("shape", ["chain", "fan"])
def test_a_thousand_steps_make_a_block_not_a_line(shape):
    needs = {f"s{n}": [f"s{n - 1 if shape == 'chain' else 0}"] if n else [] for n in range(1000)}
    layout = layout_of(needs)
    assert 1 < layout.width / layout.height < 3
    assert len(layout.edges) == 999
