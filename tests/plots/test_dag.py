import itertools
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Polygon

from regcompare.dag import DAG
from regcompare.errors import RegcompareError

CASES = json.loads((Path(__file__).parents[1] / "reference" / "dag.json").read_text())["cases"]


def draw(text, size=(6, 4), **options):
    return DAG(text).plot(ax=Figure(size).add_subplot(), **options)


def boxes(ax):
    return {p.get_label(): p.get_bbox() for p in ax.patches if isinstance(p, FancyBboxPatch)}


def assert_clean(ax):
    placed = boxes(ax)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(placed.values(), 2))
    for line in ax.lines:
        points = line.get_xydata()
        assert ax.viewLim.count_contains(points) == len(points)
        assert not any(box.count_contains(points) for box in placed.values())


@pytest.mark.parametrize("case", CASES[:30], ids=range(30))
def test_every_arrow_runs_rightwards_and_clears_every_box(case):
    ax = draw(case["dag"])
    assert_clean(ax)
    assert len(ax.lines) == case["dag"].count("->")
    for line in ax.lines:
        a, _, b = line.get_label().split()
        assert boxes(ax)[a].x1 < boxes(ax)[b].x0


@pytest.mark.parametrize("text", ["a", "a b", 'a [pos="0,0"]', "a <-> b; b -> a"])
def test_the_smallest_diagrams(text):
    assert_clean(draw(text))


def test_the_head_is_at_the_effect():
    ax = draw("effect <- cause")
    (head,) = (p for p in ax.patches if isinstance(p, Polygon))
    assert 0 < boxes(ax)["effect"].x0 - head.get_xy()[0, 0] < 5


def test_a_common_cause_has_two_heads_and_its_own_route():
    ax = draw("x -> y; x <-> y")
    assert sum(isinstance(p, Polygon) for p in ax.patches) == 3
    straight, curved = (line.get_ydata() for line in ax.lines)
    assert np.abs(curved - straight.mean()).min() > 3


def test_given_positions_are_kept_and_arrows_go_round():
    ax = draw('a [pos="0,0"] b [pos="0,1"] c [pos="0,2"] a -> b -> c; a -> c')
    a, b, c = boxes(ax).values()
    assert a.x0 == pytest.approx(c.x0)
    assert a.y0 > b.y0 > c.y0
    assert_clean(ax)


def test_coinciding_positions_are_laid_out_afresh():
    assert_clean(draw('a [pos="1,1"] b [pos="1,1"] a -> b'))


@pytest.mark.parametrize("size", [(2.5, 2), (12, 8)])
def test_words_stay_in_their_boxes_on_axes_of_any_size(size):
    ax = draw('"household income before tax in 1971" -> WWWWWWWWWWWWWWWWWWWWWW -> y', size)
    ax.figure.draw_without_rendering()
    for text, box in zip(ax.texts, boxes(ax).values(), strict=True):
        assert box.transformed(ax.transData).count_contains(text.get_window_extent().corners()) == 4


def test_roles_and_labels_are_written_as_typed(tmp_path):
    dag = DAG('u -> "a:b" -> y <- z', unobserved=["u"])
    ax = dag.plot("a:b", "y", ["z"], labels={"z": "$1_$2 <b>"}, path=tmp_path / "dag.svg")
    plt.close(ax.figure)
    words = ["u", "unobserved", "a:b", "exposure", "y", "outcome", "$1_$2 <b>", "adjusted"]
    assert [text.get_text() for text in ax.texts] == words
    assert "$1_$2 &lt;b&gt;" in (tmp_path / "dag.svg").read_text("utf-8")


def test_too_large_a_diagram_is_refused():
    with pytest.raises(RegcompareError, match="at most 60 variables"):
        draw(" -> ".join(f"v{i}" for i in range(61)))
