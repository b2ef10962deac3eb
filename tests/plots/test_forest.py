"""The drawing alone, on tables made up for the purpose."""

from itertools import product

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import assert_tidy, read_forest, texts, words
from hypothesis import given, settings
from hypothesis import strategies as st

from regcompare.errors import RegcompareError, RegcompareWarning
from regcompare.plots import forest
from regcompare.plots.forest.axis import choose_ticks, set_limits
from regcompare.plots.forest.rows import Mark, Panel, Row

AWKWARD = ["=1+1", "+ age", "<b>x</b>", "$10-$20", "50% & _x", "Größe", "_x"]
LONG = "Adjusted for age, sex, household income and years of full-time education "


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def tidy(models=("A", "B", "C"), terms=("x",), methods=("frequentist", "bayesian"), seed=0):
    table = pd.DataFrame(product(models, methods, terms), columns=["model", "method", "term"])
    estimate, below, above = np.random.default_rng(seed).uniform(1, 2, (3, len(table)))
    limits = {"conf_low": estimate - below, "conf_high": estimate + above}
    return table.assign(estimate=estimate, **limits, level=0.95)


def printed(text):
    return [float(part.strip("(),").replace("−", "-")) for part in text.split()]


def test_each_estimate_sits_beside_its_own_label_and_number():
    table = tidy("BCA", ["x", "z", "w", "v"]).sample(frac=1, random_state=1)
    table = table[(table["model"] != "C") | (table["term"] != "z")]
    expected = table.set_index(["term", "model", "method"])
    figure = forest(table).figure
    seen = 0
    for ax, term in zip(figure.axes, table["term"].unique(), strict=True):
        assert term in [text.get_text() for text in ax.texts]
        lines = read_forest(ax)
        assert list(dict.fromkeys(line[1] for line in lines)) == list(table["model"].unique())
        for _, model, method, *values, text in lines:
            if (model, term) == ("C", "z"):
                assert (method, text) == (None, "not in model")
                continue
            row = expected.loc[(term, model, method), ["estimate", "conf_low", "conf_high"]]
            assert values == row.tolist()
            assert printed(text) == pytest.approx(values, abs=0.005)
            seen += 1
    assert seen == len(table)
    assert_tidy(figure)


def test_vertical_points_stand_over_their_labels_with_caps():
    table = tidy()
    ax = forest(table, orientation="vertical")
    models = [text.get_text() for text in ax.get_xticklabels()]
    lines = {line.get_label(): line for line in ax.lines}
    for method, rows in table.groupby("method"):
        found = {models[round(x)]: y for x, y in lines[method].get_xydata()}
        assert found == dict(zip(rows["model"], rows["estimate"], strict=True))
    caps = [y for line in ax.lines if line.get_label() == "_cap" for y in line.get_ydata()]
    assert sorted(caps) == sorted([*table["conf_low"], *table["conf_high"]])
    assert lines["frequentist"].get_marker() != lines["bayesian"].get_marker()


@pytest.mark.parametrize("models", ["A", "AB"])
def test_a_large_coefficient_does_not_flatten_the_rest(models):
    table = tidy(models, ["big", "small"])
    table.loc[table["term"] == "big", ["estimate", "conf_low", "conf_high"]] *= 1e4
    big, small = forest(table).figure.axes
    assert np.ptp(small.get_xlim()) < 15 < 1e4 < np.ptp(big.get_xlim())
    assert big.transData.transform((0, 0))[0] == pytest.approx(small.transData.transform((0, 0))[0])
    assert len(forest(table, share=True).figure.axes) == 1


def test_trouble_is_shown_as_such():
    table = tidy("ABCDEF", methods=["bayesian"]).assign(converged=[True] * 5 + [False])
    table.loc[0, "estimate"] = np.nan
    table.loc[1, "conf_high"] = np.inf
    table.loc[2, "conf_low"] = -1e6
    table.loc[3, ["conf_low", "conf_high"]] = np.nan
    ax = forest(table)
    found = [line[-1] for line in read_forest(ax)]
    assert found[0] == "not estimable"
    assert found[1].endswith("∞)") and "−1,000,000" in found[2]
    assert found[3].endswith("(no interval)") and found[5].endswith("†")
    arrows = {a.get_marker(): a.get_xdata().tolist() for a in ax.lines if a.get_label() == "_arrow"}
    assert arrows == {"<": [ax.get_xlim()[0]], ">": [ax.get_xlim()[1]]}
    assert ax.get_xlim()[0] > -5
    assert "Arrows mark" in words(ax.figure) and "did not converge" in words(ax.figure)
    assert "not estimable" in words(forest(table, numbers=False).figure)


def test_an_estimate_beyond_the_limits_gets_an_arrow_and_no_point():
    table = pd.DataFrame({"term": ["x"], "estimate": [5], "conf_low": [4], "conf_high": [6]})
    ax = forest(table, limits=(-1, 1))
    assert ax.get_xlim() == (-1, 1)
    assert [line.get_label() for line in ax.lines] == ["_null", "_arrow"]
    assert "5.00 (4.00, 6.00)" in words(ax.figure)


def ratios(table):
    numbers = ["estimate", "conf_low", "conf_high"]
    return table.assign(**np.exp(table[numbers]), ratio=True, quantity="Odds ratio")


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (tidy("A", methods=["bayesian"]), {}),
        (tidy([f"Model {i}" for i in range(60)], methods=["frequentist"]), {"width": "single"}),
        (tidy("A", [f"x{i}" for i in range(60)], ["frequentist"]), {"orientation": "vertical"}),
        (tidy([LONG * 2, "w" * 90], [LONG, "z"]), {"title": LONG * 2, "note": LONG * 4}),
        (tidy([LONG, "B"]), {"width": "single"}),
        (tidy([LONG, "B", "C"], [LONG, "z"]), {"orientation": "vertical"}),
        (ratios(tidy(terms=[LONG])), {"numbers": False, "fontsize": 14, "font": "DejaVu Serif"}),
        (ratios(tidy(terms="xyz")), {"by": "model", "width": "double"}),
    ],
)
def test_no_text_overlaps_or_leaves_the_canvas(table, options):
    assert_tidy(forest(table, **options).figure)


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_it_stays_inside_a_users_axes_and_changes_no_style(layout):
    before = dict(mpl.rcParams)
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout=layout)
    assert forest(tidy(terms="xz"), ax=left, note="n = 50.") is left
    assert forest(tidy(), ax=right, orientation="vertical", title="B") is right
    assert_tidy(figure)
    assert plt.get_fignums() == [figure.number]
    assert figure.get_size_inches().tolist() == [10, 4.5]
    assert dict(mpl.rcParams) == before


def test_too_little_room_warns():
    with pytest.warns(RegcompareWarning, match="needs .* inches"):
        forest(tidy(), ax=plt.subplots(figsize=(2, 1))[1])
    with pytest.warns(RegcompareWarning, match="wider than width="):
        assert_tidy(forest(tidy([LONG]), width=1.5).figure)


def test_users_text_is_drawn_as_typed(tmp_path):
    options = {"labels": {"x": "$a$"}, "title": "$b$", "note": "$c$"}
    ax = forest(tidy(AWKWARD), path=tmp_path / "a.svg", **options)
    svg = (tmp_path / "a.svg").read_text(encoding="utf-8")
    for text in [*AWKWARD, "Coefficient of $a$", "$b$", "$c$"]:
        assert text in [found for found, _ in texts(ax.figure)]
        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        assert f">{escaped}</text>" in svg


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(-4, 4), st.floats(0.01, 3), st.integers(-12, 12), st.booleans())
def test_ticks_say_where_they_are_in_any_units(middle, half, power, ratio):
    values = np.array([middle, middle - half, middle + half])
    estimate, low, high = np.exp(values * 2.0 ** (power / 3)) if ratio else values * 10.0**power
    mark = Mark("", "frequentist", estimate, (low, high))
    panel = Panel("", [Row("", [mark])], "", ratio, float(ratio), "x")
    set_limits([panel], None, align=False)
    limits, ticks = choose_ticks(panel, 180, lambda text: 5 * len(text), 6)
    assert limits[0] < min(low, panel.null) and max(high, panel.null) < limits[1]
    assert len(ticks) >= 2
    read = [float(text.replace("−", "-").replace(",", "")) for text in ticks.values()]
    assert read == pytest.approx(list(ticks), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (tidy().drop(columns="conf_low"), {}, "lacks 'conf_low'"),
        (tidy().iloc[:0], {}, "nothing to draw"),
        (pd.concat([tidy(), tidy()]), {}, "several rows"),
        (tidy().assign(conf_low=9), {}, "conf_low above"),
        (tidy().assign(ratio=True), {}, "negative ratio"),
        (tidy().assign(estimate="big"), {}, "must hold numbers"),
        (tidy(methods=["mcmc"]), {}, "method='mcmc'"),
        (tidy(range(301)), {}, "301 rows"),
        (tidy(), {"limits": (2, 1)}, "lower first"),
        (tidy(), {"limits": {"y": (1, 2)}}, "names 'y'"),
        (ratios(tidy()), {"limits": (0, 2)}, "above 0"),
        (tidy(), {"width": 89}, "120mm"),
        (tidy(), {"colors": ["red"]}, "one for each method"),
        (tidy(), {"orientation": "up"}, "vertical"),
        (tidy(), {"path": "a.docx"}, ".pdf"),
        (tidy(), {"font": "No Such Font"}, "not installed"),
        (tidy(), {"dpi": 0}, "dpi"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(table, options, message):
    with pytest.raises(RegcompareError, match=message):
        forest(table, **options)
    assert not plt.get_fignums()
