import numpy as np
import pandas as pd
import pytest
from drawn import closed, marks, ticks, xy  # noqa: F401
from figures import assert_tidy, words
from scipy import stats

import regcompare as rc
from regcompare import plots
from regcompare.plots.smoothing import lowess


def left_over(y, *columns):
    X = np.column_stack([np.ones(len(y)), *columns])
    return y - X @ np.linalg.lstsq(X, y)[0]


@pytest.fixture
def fit(sat):
    return rc.ols("sat ~ expend + log(frac)", sat).fit()


@pytest.fixture
def errors(sat):
    return left_over(sat["sat"], sat["expend"], np.log(sat["frac"])).set_axis(sat["state"])


def test_sorted_residuals_sit_beside_their_own_names(fit, errors, sat):
    ax = plots.residuals(fit, "rank", names=sat["state"].sample(frac=1, random_state=1))
    values, rows = xy(ax, "_points")[0]
    assert {name: values[rows == at].item() for name, at in ticks(ax.yaxis).items()} == (
        pytest.approx(errors.to_dict())
    )
    assert (np.diff(values) <= 0).all()
    assert_tidy(ax.figure)


def test_the_largest_residuals_are_named_at_their_points(fit, errors, sat):
    ax = plots.residuals(fit, names=sat["state"])
    np.testing.assert_allclose(xy(ax, "_points")[0], [sat["sat"] - errors.to_numpy(), errors])
    named = {text.get_text(): text.xy[1] for text in ax.texts if text.get_text()}
    assert named == pytest.approx(errors[errors.abs().nlargest(3).index].to_dict())


def test_predictions_run_along_x(fit, errors, sat):
    x, y = xy(plots.predicted(fit), "_points")[0]
    np.testing.assert_allclose([y, y - x], [sat["sat"], errors])


def test_lowess_of_binned_rows_follows_the_true_mean():
    random = np.random.default_rng(1)
    x = random.uniform(size=50_000)
    at, curve = lowess(x, 3 * x + random.exponential(size=len(x)))
    np.testing.assert_allclose(curve, 3 * at + 1, atol=0.04)  # the mean is 1, the median 0.69


def test_frequency_weights_repeat_rows_so_a_right_model_has_normal_residuals():
    data = {"y": [0, 1, 0, 1], "x": [0, 0, 1, 1], "n": [300, 20, 50, 130]}
    fit = rc.glm("y ~ x", data, "binomial", freq_weights="n").fit()
    _, z = xy(plots.residuals(fit, "normal"), "_points")[0]
    assert len(z) == 500 and stats.kstest(z, "norm").pvalue > 0.01
    np.testing.assert_allclose(xy(plots.predicted(fit), "_bins")[0], [[20 / 320, 130 / 180]] * 2)


def test_calibration_shows_the_share_of_events_in_tenths(nhefs):
    fit = rc.glm("death ~ age + wt71 + ht", nhefs, "binomial").fit()
    table = pd.DataFrame({"p": fit.predict(), "y": nhefs["death"]})
    expected = table.groupby(pd.qcut(table["p"], 10), observed=True).mean().T
    # A row on the edge of a tenth may fall either side.
    np.testing.assert_allclose(xy(plots.predictive(fit), "_bins")[0], expected, atol=1.2 / 162)


def test_the_page_of_checks_is_tidy_and_shows_leverage_and_vif(fit, sat):
    figure = plots.checks(fit, names=sat["state"])
    panels = {ax.get_title(): ax for ax in figure.axes}
    X = np.c_[np.ones(50), sat["expend"], np.log(sat["frac"])]
    hat = np.diag(X @ np.linalg.pinv(X))
    np.testing.assert_allclose(xy(panels["Outliers"], "_points")[0][0], hat)
    vif = 1 / (1 - np.corrcoef(X[:, 1:].T)[0, 1] ** 2)
    assert [bar.get_width() for bar in panels["Collinearity"].patches] == pytest.approx([vif] * 2)
    assert len(panels) == 9
    assert_tidy(figure)


def test_added_variable_points_are_two_sets_of_residuals(fit, sat):
    ax, other = plots.added_variable(fit, "expend"), np.log(sat["frac"])
    expected = [left_over(sat[name], other) for name in ("expend", "sat")]
    np.testing.assert_allclose(xy(ax, "_points")[0], expected)
    assert ax.get_title() == "11.1 (4.6, 17.7)"


def test_names_of_neighbouring_points_keep_apart(fit, sat):
    figure = plots.added_variable(fit, names=sat["state"], extremes=8)
    assert "South Carolina" in words(figure)
    assert_tidy(figure)


def test_a_glms_added_variable_has_the_coefficient_as_its_weighted_slope(nhefs):
    fit = rc.glm("death ~ age + wt71", nhefs, "binomial").fit()
    (x, y), p = xy(plots.added_variable(fit, "age"), "_points")[0], fit.predict()
    slope, intercept = np.polyfit(x, y, 1, w=np.sqrt(p * (1 - p)))
    assert (slope, intercept) == pytest.approx((fit.params["age"], 0), abs=1e-6)


def test_collinear_columns_are_not_drawn_as_if_adjusted(sat):
    with pytest.warns(rc.RegcompareWarning):
        fit = rc.ols("sat ~ expend + I(2 * expend) + frac", sat).fit()
    titles = [ax.get_title() for ax in plots.added_variable(fit).axes]
    assert [title == "not estimable" for title in titles] == [True, True, False]


def test_unique_shared_and_unexplained_parts_make_the_whole(fit, errors, sat):
    ax, total = plots.variance_partition(fit), 49 * sat["sat"].var()
    bars = {round(bar.get_center()[1]): bar.get_width() for bar in ax.patches[2:]}
    parts = {name: bars[at] for name, at in ticks(ax.yaxis).items()}
    lost = (left_over(sat["sat"], np.log(sat["frac"])) ** 2).sum() - (errors**2).sum()
    assert parts["expend"] == pytest.approx(100 * lost / total)
    assert parts["Unexplained"] == pytest.approx(100 * (errors**2).sum() / total)
    assert sum(parts.values()) == pytest.approx(100)


def test_a_statistic_is_marked_in_its_own_groups_panel(penguins):
    post = rc.ols("body_mass_g ~ species", penguins, missing="drop").laplace(seed=1)
    figure = plots.predictive(post, "sd", by="species")
    sds, table = (
        penguins.groupby("species")["body_mass_g"].std(),
        post.predictive_check("sd", by="species"),
    )
    for ax, (name, sd), p in zip(figure.axes, sds.items(), table["p_value"], strict=True):
        assert xy(ax, "_observed")[0][0, 0] == pytest.approx(sd)
        assert ax.get_title() == f"species: {name}\np = {p:.2f}"


def test_overlays_are_densities_and_the_observed_one_is_the_kernel_estimate(fit, sat):
    ax = plots.predictive(fit, draws=7)
    (x, height), y = xy(ax, "_observed")[0], sat["sat"]
    exact = stats.gaussian_kde(y, 0.9 * 50**-0.2)(x)
    np.testing.assert_allclose(height, exact, atol=0.02 * exact.max())  # binning, and the ends
    areas = [np.trapezoid(*line.T[::-1]) for line in marks(ax, "_simulated")[0].get_segments()]
    assert areas == pytest.approx([1] * 7, abs=0.01)


def test_a_separated_group_is_left_out_of_both_sides_of_a_rootogram():
    data = {"y": [0, 0, 0, 1, 2, 1, 2], "g": list("aaabbbb")}
    with pytest.warns(rc.RegcompareWarning):
        ax = plots.predictive(rc.glm("y ~ g", data, "poisson").fit())
    observed = sum(bar.get_height() for bar in ax.patches)
    assert xy(ax, "_simulated")[0][1].sum() == pytest.approx(observed)


def test_a_rootogram_sets_counts_against_poisson_frequencies():
    y = np.r_[np.zeros(100, int), np.random.default_rng(1).poisson(3, 300)]
    ax = plots.predictive(rc.glm("y ~ 1", {"y": y}, "poisson").fit(cov_type="HC0"), draws=1000)
    assert [bar.get_height() for bar in ax.patches] == np.bincount(y).tolist()
    at, mean = xy(ax, "_simulated")[0][:, :-1]
    np.testing.assert_allclose(mean, 400 * stats.poisson.pmf(at, y.mean()), atol=1.2)  # 4 MC errors
    assert "square-root" in words(ax.figure)
