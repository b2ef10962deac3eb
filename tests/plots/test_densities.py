import numpy as np
import pytest
from drawn import closed, marks, ticks, xy  # noqa: F401
from figures import words
from scipy import stats

import regcompare as rc
from regcompare import plots


@pytest.fixture(scope="module")
def crude():
    model = rc.ols("sat ~ expend", rc.datasets.load("sat"))
    priors = {"expend": rc.Normal(0, 10), "sigma": rc.HalfCauchy(50)}
    return model.fit(), model.sample(priors=priors, draws=1000, seed=1)


def shaded(ax):
    """Return (low, high) of each shaded area, by the name of its row."""
    rows, found = {at: name for name, at in ticks(ax.yaxis).items()}, {}
    for area in marks(ax, "_interval"):
        x, y = area.get_paths()[0].vertices.T
        found.setdefault(rows[round(y.max())], []).append((x.min(), x.max()))
    return found


def test_areas_shade_the_t_interval_and_the_draws_quantiles(crude):
    found, draws = shaded(plots.areas(crude, "expend")), crude[1].draws["expend"]
    assert found["Fit"][0] == pytest.approx((-35.627, -6.158), abs=1e-3)  # R's confint(lm)
    expected = draws.quantile([0.025, 0.975, 0.25, 0.75])
    np.testing.assert_allclose(np.ravel(found["Posterior"]), expected)


def test_a_contrast_is_named_readably_and_equals_the_difference_of_means(penguins):
    fit = rc.ols("body_mass_g ~ 0 + species", penguins, missing="drop").fit()
    ax = plots.areas(fit, "species[Gentoo] - species[Adelie]")
    means = penguins.groupby("species")["body_mass_g"].mean()
    assert xy(ax, "_estimate")[0][0, 0] == pytest.approx(means["Gentoo"] - means["Adelie"])
    assert ax.get_xlabel() == "species: Gentoo - species: Adelie"


def test_group_means_are_on_the_outcomes_scale_beside_their_names(nhefs):
    ax = plots.areas(rc.glm("death ~ C(exercise)", nhefs, "binomial").fit(), groups="exercise")
    at = {round(y[0]): x[0] for x, y in xy(ax, "_estimate")}
    shares = {int(name): at[row] for name, row in ticks(ax.yaxis).items()}
    assert shares == pytest.approx(nhefs.groupby("exercise")["death"].mean().to_dict())


def test_group_means_say_where_the_other_variables_are(sat):
    data = sat.assign(rich=sat["salary"] > 35, big=sat["ratio"] > 17)
    text = words(
        plots.areas(rc.ols("sat ~ rich + big + log(frac)", data).fit(), groups="rich").figure
    )
    assert "Held at the mean, frac = 35.2. Averaged equally over the levels of big." in text


def test_a_model_without_the_term_keeps_an_empty_row(sat):
    cmp = rc.compare({"A": "sat ~ frac", "B": "sat ~ frac + ratio"}, sat, method="frequentist")
    ax = plots.areas(cmp, "ratio")
    assert list(shaded(ax)) == ["B"] and "not available" in words(ax.figure)


def test_priors_are_exact_densities_and_the_centred_intercept_is_the_one_shown(crude, sat):
    intercept, slope, sigma = plots.prior_posterior(crude[1]).axes
    for ax, law in ((slope, stats.norm(0, 10)), (sigma, stats.halfcauchy(0, 50))):
        x, height = xy(ax, "_prior")[0]
        np.testing.assert_allclose(height, law.pdf(x), rtol=1e-4)
    x, height = xy(intercept, "_posterior")[0]
    assert intercept.get_xlabel() == "Intercept, centred"
    assert np.average(x, weights=height) == pytest.approx(sat["sat"].mean(), abs=2)  # SD 10


def test_ranks_show_a_stuck_walker(crude):
    post = crude[1].at(crude[1].values)
    post.log_chains = post.log_chains.copy()
    post.log_chains[0, :, 1] += 1000
    paths, ranks = plots.trace(post, "expend").axes
    np.testing.assert_allclose(xy(paths, "_walker")[1][1], post.chains[0, :, 1])
    counts = [line.get_ydata()[::2] for line in ranks.lines]
    assert counts[0][-1] == post.chains.shape[1] and counts[1][-1] < counts[1].sum() / 4


def test_the_corners_ellipse_is_the_f_tests_boundary_and_stays_in_view(crude):
    fit, post = crude
    ax = plots.corner(post, ["Intercept", "expend"], fit=fit, level=0.95).axes[2]
    (ring,) = xy(ax, "_ellipse")
    gap = ring - fit.params.to_numpy()[:, None]
    statistic = (gap * np.linalg.solve(fit.cov_params(), gap)).sum(axis=0) / 2
    np.testing.assert_allclose(statistic, stats.f(2, 48).ppf(0.95))
    assert ax.viewLim.count_contains(ring.T) == ring.shape[1]
    inside = ax.collections[-1].get_paths()[0].contains_points(post.beta)
    assert inside.mean() == pytest.approx(0.95, abs=0.025)


def test_only_the_corners_outer_panels_number_their_ticks(crude):
    grid = np.reshape(plots.corner(crude[1]).axes, (3, 3))
    grid[0, 0].figure.draw_without_rendering()
    for i, j in zip(*np.tril_indices(3), strict=True):
        ax = grid[i, j]
        assert any(text.get_text() for text in ax.get_xticklabels()) == (i == 2)
        assert any(text.get_text() for text in ax.get_yticklabels()) == (j == 0 < i)
        np.testing.assert_array_equal(ax.get_xticks(), grid[2, j].get_xticks())
