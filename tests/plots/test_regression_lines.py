import numpy as np
import pytest
from drawn import closed, edges, marks, xy  # noqa: F401
from figures import assert_tidy, words
from matplotlib.colors import to_rgb
from scipy import special, stats

import regcompare as rc
from regcompare import plots


def least_squares(y, *columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y)[0]


def test_the_crude_line_lies_beside_adjusted_lines_at_the_quartiles(sat):
    models = {"Crude": "sat ~ expend", "Adjusted": "sat ~ expend + log(frac)"}
    cmp = rc.compare(models, sat, method="frequentist")
    ax = plots.lines(cmp, "expend", by="frac", size="frac")
    x, y = xy(ax, "_line Crude")[0]
    np.testing.assert_allclose(y, np.polyval(np.polyfit(sat["expend"], sat["sat"], 1), x))
    a, b, c = least_squares(sat["sat"], sat["expend"], np.log(sat["frac"]))
    for frac in sat["frac"].quantile([0.25, 0.5, 0.75]):
        x, y = xy(ax, f"_line Adjusted, frac = {frac:g}")[0]
        np.testing.assert_allclose(y, a + b * x + c * np.log(frac))
    assert stats.spearmanr(marks(ax, "_points")[0].get_sizes(), sat["frac"])[0] == pytest.approx(1)


def test_ribbons_are_the_textbook_intervals(sat):
    ax = plots.lines(rc.ols("sat ~ expend", sat).fit(), kind="both", level=[0.1, 0.9])
    x, y, end = sat["expend"], sat["sat"], sat["expend"].max()
    line = np.poly1d(np.polyfit(x, y, 1))
    s = np.sqrt(((y - line(x)) ** 2).sum() / 48)
    h = 1 / 50 + (end - x.mean()) ** 2 / (49 * x.var())
    cases = [(1, 0.9), (1, 0.1), (0, 0.9), (0, 0.1)]
    for ribbon, (noise, level) in zip(ax.collections, cases, strict=False):
        half = stats.t(48).interval(level)[1] * s * np.sqrt(noise + h)
        assert edges(ribbon, end) == pytest.approx((line(end) - half, line(end) + half))


def test_each_group_has_its_own_panel_points_and_range(penguins):
    fit = rc.ols("bill_depth_mm ~ species * bill_length_mm", penguins, missing="drop").fit()
    rows = penguins.dropna(subset="bill_depth_mm").groupby("species")
    for ax, (name, own) in zip(plots.lines(fit, panels="species").axes, rows, strict=True):
        data, (x, y) = own[["bill_length_mm", "bill_depth_mm"]].T.to_numpy(), xy(ax, "_line")[0]
        assert ax.get_title() == f"species: {name}"
        np.testing.assert_allclose(xy(ax, "_points")[0], data)
        np.testing.assert_allclose(y, np.polyval(np.polyfit(*data, 1), x))
        assert (x[0], x[-1]) == (data[0].min(), data[0].max())


def test_a_groups_line_has_its_points_colour_even_in_another_order(penguins):
    fit = rc.ols("bill_depth_mm ~ species + bill_length_mm", penguins, missing="drop").fit()
    ax = plots.lines(fit, by="species", at={"species": ["Gentoo", "Adelie"]})
    line, points = marks(ax, "_line species: Gentoo")[0], marks(ax, "_points")[0]
    assert len(points.get_offsets()) == 123

    assert to_rgb(line.get_color()) == to_rgb(points.get_facecolor()[0])


def test_a_whole_number_in_at_is_a_value_and_the_note_says_so(nhefs):
    fit = rc.glm("death ~ age + school", nhefs, "binomial").fit()
    ax = plots.lines(fit, "age", at={"school": 5}, xlim=(0, 100))
    x, y = xy(ax, "_line")[0]
    np.testing.assert_allclose(special.logit(y), fit.params @ np.array([x**0, x, 5 * x**0]))
    assert (x[0], x[-1]) == (0, 100) and "Held at school = 5." in words(ax.figure)


def test_partial_residuals_scatter_about_the_adjusted_line_on_a_log_axis(sat):
    fit = rc.ols("sat ~ expend + log(frac)", sat).fit()
    ax = plots.lines(fit, "frac", points="partial", others="mean")
    x, y = xy(ax, "_points")[0]
    a, b, c = least_squares(sat["sat"], sat["expend"], np.log(sat["frac"]))
    np.testing.assert_allclose(least_squares(y, np.log(x)), [a + b * sat["expend"].mean(), c])
    assert ax.get_xscale() == "log"


def test_narrow_panels_keep_two_ticks_on_a_long_log_axis():
    data = {"x": np.geomspace(3, 3e7, 12), "y": np.arange(12) % 5, "g": list("abc") * 4}
    figure = plots.lines(rc.ols("y ~ log(x) + g", data).fit(), panels="g")
    assert len(figure.axes[0].get_xticks()) >= 2
    assert_tidy(figure)


def test_counts_are_scaled_to_the_exposure_of_the_line():
    data = {"y": [2, 8, 3, 20, 9], "x": [1, 2, 3, 4, 5], "t": [1.0, 4, 2, 8, 2]}
    ax = plots.lines(rc.glm("y ~ x", data, "poisson", exposure="t").fit())
    assert xy(ax, "_points")[0][1].tolist() == [4, 4, 3, 5, 9]
    assert "Held at t = 2" in words(ax.figure)


def test_successes_and_failures_are_drawn_and_named_as_a_proportion():
    data = {"won": [1, 3, 6], "lost": [3, 3, 2], "x": [1, 2, 3]}
    ax = plots.lines(rc.glm("won + lost ~ x", data, "binomial").fit())
    assert xy(ax, "_points")[0][1].tolist() == [0.25, 0.5, 0.75]
    assert ax.get_ylabel() == "won / (won + lost)"


def test_a_draws_panel_has_its_line_and_observations_of_the_same_draw(sat):
    priors = {"Intercept": rc.Normal(0, 100), "*": rc.Normal(0, 10), "sigma": rc.Uniform(0, 0.01)}
    prior = rc.ols("sat ~ expend", sat).sample_prior(priors=priors, draws=100, seed=1)
    figure, slopes = plots.lines(prior, kind="both", panels="draw", draws=3), set()
    for ax in figure.axes:
        (line,) = marks(ax, "_draws")[0].get_segments()
        np.testing.assert_allclose(xy(ax, "_simulated")[0], line.T, atol=0.05)
        slopes.add(round(np.polyfit(*line.T, 1)[0], 6))
        assert not marks(ax, "_points")
    assert len(slopes) == 3 and slopes <= set(prior.draws["expend"].round(6))
    assert_tidy(figure)


def test_a_fits_lines_spread_as_its_standard_error(sat):
    ax = plots.lines(rc.ols("sat ~ expend", sat).fit(), draws=500)
    slopes = [np.polyfit(*line.T, 1)[0] for line in marks(ax, "_draws")[0].get_segments()]
    assert np.std(slopes) == pytest.approx(7.328, rel=0.1)  # three Monte Carlo errors


def test_a_surfaces_contours_lie_where_the_plane_has_their_height(sat):
    ax = plots.surface(rc.ols("sat ~ expend + frac", sat).fit(), "expend", "frac")
    filled, beta = ax.collections[0], least_squares(sat["sat"], sat["expend"], sat["frac"])
    heights = beta[0] + filled.get_paths()[3].vertices @ beta[1:]
    assert (heights.min(), heights.max()) == pytest.approx(filled.levels[3:5])


def test_a_links_curve_is_its_inverse():
    x, y = xy(plots.link("probit"), "_line")[0]
    np.testing.assert_allclose(y, special.ndtr(x), atol=1e-12)
