import numpy as np
import pandas as pd
import pytest
from drawn import closed, marks, ticks, xy  # noqa: F401
from figures import words

import regcompare as rc
from regcompare import plots


def test_histograms_count_raw_and_logged_values_by_frequency_weight(sat):
    times = np.arange(50) % 3 + 1
    model = rc.ols("sat ~ frac", sat.assign(n=times), freq_weights="n")
    raw, logged = plots.distribution(model, "frac", log=True).axes
    for ax, values in ((raw, sat["frac"]), (logged, np.log(sat["frac"]))):
        counts, edges, _ = ax.patches[0].get_data()
        assert counts.tolist() == np.histogram(np.repeat(values, times), edges)[0].tolist()
        assert counts.sum() == times.sum()
    assert logged.get_xlabel() == "log(frac)"


def test_each_correlation_sits_at_its_own_pair_of_names(nhefs):
    columns = ["age", "sbp", "income", "wt82"]  # three have gaps, in different rows
    ax, expected = plots.correlations(nhefs, columns), nhefs[columns].corr()
    across, down = ({at: x for x, at in ticks(axis).items()} for axis in (ax.xaxis, ax.yaxis))
    assert len(ax.texts) == 6
    for text in ax.texts:
        x, y = text.get_position()
        shown = float(text.get_text().replace("−", "-"))
        assert shown == round(expected.loc[across[x], down[y]], 2)


def test_a_models_pairs_show_its_terms_as_they_enter(sat):
    axes = plots.pairs(rc.ols("sat ~ log(frac)", sat)).axes
    assert (axes[2].get_xlabel(), axes[2].get_ylabel()) == ("sat", "log(frac)")
    np.testing.assert_allclose(xy(axes[2], "_points")[0], [sat["sat"], np.log(sat["frac"])])
    assert axes[1].texts[0].get_text() == "r = −0.93"


def test_missing_counts_a_models_rows_before_any_were_dropped(penguins):
    ax = plots.missing(rc.ols("body_mass_g ~ sex + species", penguins, missing="drop"))
    shares = {round(bar.get_center()[1]): bar.get_width() for bar in ax.patches}
    for name, at in ticks(ax.yaxis).items():
        assert shares[at] == pytest.approx(100 * penguins[name].isna().mean())
    assert "333 of 344 rows are complete" in words(ax.figure)


def test_groups_put_points_and_means_over_their_own_names(penguins):
    formula = "body_mass_g ~ C(species, levels=['Gentoo', 'Adelie', 'Chinstrap'])"
    fit, means = rc.ols(formula, penguins, missing="drop").fit(), penguins.groupby("species")
    for ax in (plots.groups(fit, "species"), plots.groups(penguins, "species", "body_mass_g")):
        (x, y), (at, mean) = xy(ax, "_points")[0], xy(ax, "_means")[0]
        for name, tick in ticks(ax.xaxis).items():
            expected = pytest.approx(means["body_mass_g"].mean()[name])
            assert np.nanmean(y[np.rint(x) == tick]) == expected
            assert mean[np.rint(at) == tick].item() == expected


def test_a_series_is_matched_by_index_and_not_by_position(penguins):
    fit = rc.ols("body_mass_g ~ 1", penguins, missing="drop").fit()
    ax = plots.groups(fit, penguins["island"].iloc[::-1])
    expected = penguins.groupby("island")["body_mass_g"].mean()
    pd.testing.assert_index_equal(pd.Index(ticks(ax.xaxis)), expected.index, check_names=False)
    np.testing.assert_allclose(marks(ax, "_means")[0].get_ydata(), expected)
