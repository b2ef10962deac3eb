"""One sample, one row for each model, method and term, and tests only between nested models."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from simulated import simulated

import regcompare as rc

SAT = {
    "Crude": "sat ~ expend",
    "Adjusted": "sat ~ expend + log(frac)",
    "Class size": "sat ~ expend + log(frac) + ratio",
    "Salary": "sat ~ expend + log(frac) + salary",
    "Both": "sat ~ expend + log(frac) + ratio + salary",
}


@pytest.fixture
def data():
    return simulated()


def fits(models, data=None, **options):
    return rc.compare(models, data, method="frequentist", **options)


def test_spending_changes_sign_as_published(sat):
    # Guber (1999); the estimates are R's lm.
    cmp = rc.compare(SAT, sat, seed=1)
    table = cmp.tidy("expend")
    assert list(table.columns[:3]) == ["model", "method", "term"]
    assert table["model"].tolist() == [name for name in SAT for _ in range(2)]
    assert table["method"].tolist() == ["frequentist", "bayesian"] * 5
    fit, posterior = table[::2], table[1::2]
    published = [-20.892, 11.130, 11.665, 7.102, 5.118]
    assert fit["estimate"].round(3).tolist() == published
    assert (abs(posterior["estimate"] - published) < 0.1 * posterior["std_error"]).all()
    assert posterior["p_value"].isna().all()

    glance = cmp.glance().set_index("model")
    assert glance["aic"][:2].round(2).tolist() == [570.57, 471.76]
    assert glance.loc["Salary", "delta_r2"] == pytest.approx(
        glance["r2"].iloc[[1, 3]].diff().iloc[1]
    )
    assert cmp.anova()["against"].tolist() == ["Crude", "Adjusted", "Adjusted", "Salary"]


def test_a_seed_gives_each_model_the_draws_it_has_alone(sat):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    together = rc.compare(SAT, sat, seed=3, draws=400).posteriors["Adjusted"].draws
    alone = rc.ols(SAT["Adjusted"], sat).sample(seed=3, draws=400).draws
    np.testing.assert_allclose(together.describe(), alone.describe(), rtol=1e-6)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_terms_are_columns_terms_variables_or_parameters_never_substrings(data):
    data = data.assign(xx=data.z**2)
    cmp = fits(["y ~ x + C(w) + log(k)", "y ~ xx + x + C(w) + log(k)"], data)

    def picked(terms):
        return cmp.tidy(terms).query("model == 'Model 2'")["term"].tolist()

    assert picked("x") == ["x"]
    assert picked("w") == picked("C(w)") == ["C(w)[T.2]", "C(w)[T.3]", "C(w)[T.4]"]
    assert picked(["sigma", "k", "C(w)[T.3.0]"]) == ["sigma", "log(k)", "C(w)[T.3]"]
    assert cmp.tidy("xx")["model"].tolist() == ["Model 2"]
    with pytest.raises(rc.RegcompareError, match="No model has the term 'lo'"):
        cmp.tidy("lo")


def test_spellings_of_one_term_share_a_row_named_as_first_written(data):
    cmp = fits(["y ~ x:z + log(k) + g", "y ~ z:x + np.log(k) + C(g) + w"], data)
    names = cmp.tidy().groupby("model")["term"].agg(list)
    assert names["Model 2"] == [*names["Model 1"], "w"]
    assert cmp.tidy("np.log(k)")["term"].tolist() == ["log(k)"] * 2

    separate = [rc.ols("y ~ C(w)", data.astype({"w": kind})).fit() for kind in (int, float)]
    assert rc.compare(separate).tidy()["term"].nunique() == 4


def test_one_name_with_two_meanings_is_pointed_out(data):
    with pytest.warns(rc.RegcompareWarning, match="x does not mean the same.*beside x:z"):
        cmp = fits(["y ~ x + w", "y ~ x * z + w"], data)
    assert cmp.notes("x")
    assert not cmp.notes("w")
    other = data.assign(g=pd.Categorical(data.g, ["c", "b", "a"]))
    with pytest.warns(rc.RegcompareWarning, match="reference level is a in one and c"):
        rc.compare([rc.ols("y ~ g", frame).fit() for frame in (data, other)], rows="each")


def test_every_slope_in_an_exact_dependence_is_not_estimable(data):
    with pytest.warns(rc.EstimabilityWarning, match="Model 'Model 2': .*collinear"):
        cmp = fits(["y ~ x + k", "y ~ x + k + z + both"], data.eval("both = x + z"))
    table = cmp.tidy().query("model == 'Model 2'").set_index("term")
    assert table.index[table["estimate"].isna()].tolist() == ["x", "z", "both"]


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_nesting_is_judged_by_span(data, cov_type):
    cmp = fits(["y ~ I(x + z)", "y ~ k", "y ~ 0 + g + x + z"], data, cov_type=cov_type)
    table = cmp.anova().set_index("model")
    assert table.loc["Model 2"].isna().all()
    assert table.loc["Model 3", ["against", "df"]].tolist() == ["Model 1", 3]
    peer = smf.ols("y ~ g + x + z", data).fit(cov_type=cov_type, use_t=True)
    expected = peer.f_test(np.array([[0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, -1]]))
    assert table.loc["Model 3", "statistic"] == pytest.approx(expected.fvalue)
    assert table.loc["Model 3", "p_value"] == pytest.approx(expected.pvalue)


def test_different_rows_or_outcomes_are_shown_but_never_ranked(data):
    data.loc[:9, "z"] = np.nan
    each = fits(["y ~ x", "y ~ x + z"], data, rows="each", missing="drop")
    logged = fits(["cost ~ x", "log(cost) ~ x + k"], data)
    assert each.glance()["nobs"].tolist() == [120, 110]
    for cmp, cause in ((each, "different rows"), (logged, "different outcomes")):
        assert cmp.glance()[["aic", "delta_r2"]].isna().all(axis=None)
        assert cause in cmp.notes()[0]
        with pytest.raises(rc.RegcompareError, match=cause):
            cmp.anova()
    with pytest.raises(rc.RegcompareError, match=r"different rows \(120 and 110\)"):
        rc.compare(each.fits)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1"])
def test_finished_results_compare_as_their_formulas_do(data, cov_type):
    ladder = rc.nested("event ~ I(x + z)", ["g"]) | {"free": "event ~ x + z + g + k"}
    finished = {n: rc.glm(f, data, "binomial").fit(cov_type=cov_type) for n, f in ladder.items()}
    found, expected = rc.compare(finished), fits(ladder, data, family="binomial", cov_type=cov_type)
    for table in ("tidy", "glance", "anova"):
        pd.testing.assert_frame_equal(getattr(found, table)(), getattr(expected, table)())


def test_results_of_other_data_of_the_same_length_are_not_one_sample(data):
    with pytest.raises(rc.RegcompareError, match="differ in the values"):
        rc.compare([rc.ols("y ~ x", frame).fit() for frame in (data, simulated(seed=1))])


def test_coefficients_under_different_links_are_pointed_out(data):
    both = [rc.glm("event ~ x", data, "binomial", link).fit() for link in ("logit", "probit")]
    assert "different scales" in " ".join(rc.compare(both).notes())


def test_the_method_follows_the_errors(data):
    for options in ({"cluster": "k"}, {"cov_type": "HC3"}, {"sampling_weights": "w"}):
        assert not rc.compare(["y ~ x"], data, **options).posteriors
    assert not rc.compare(["y ~ x"], data, method="bayesian").fits
    with pytest.raises(rc.RegcompareError, match="wrong width"):
        rc.compare(["y ~ x"], data, cluster="k", method="both")
    with pytest.raises(rc.RegcompareError, match="would be ignored"):
        fits(["y ~ x"], data, priors={"x": rc.Normal(0, 1)})


def test_a_prior_key_must_match_in_some_model(data):
    cmp = rc.compare(["y ~ x", "y ~ x + z"], data, priors={"z": rc.Normal(5, 1e-3)}, seed=1)
    assert cmp.posteriors["Model 2"].params["z"] == pytest.approx(5, abs=0.01)
    with pytest.raises(rc.RegcompareError, match="'zz' matches nothing"):
        rc.compare(["y ~ x", "y ~ x + z"], data, priors={"zz": rc.Normal(0, 1)})


def test_levels_are_checked(sat):
    fit = rc.ols("sat ~ expend", sat).fit()
    pd.testing.assert_frame_equal(fit.conf_int(alpha=0.1), fit.conf_int(level=0.9))
    with pytest.warns(rc.RegcompareWarning, match="5% interval"):
        fit.conf_int(level=0.05)
    with pytest.raises(rc.RegcompareError, match="between 0 and 1"):
        fit.tidy(level=95)


def test_finished_fits_with_another_reference_level_are_shown_with_a_warning(data):
    other = data.assign(g=pd.Categorical(data.g, list("bac")))
    fits = [rc.ols("y ~ g", frame).fit() for frame in (data, other)]
    with pytest.warns(rc.RegcompareWarning, match="reference level is a in one and b"):
        cmp = rc.compare(fits)
    assert cmp.tidy("g[T.c]").estimate.tolist() == [fit.params["g[T.c]"] for fit in fits]
    with pytest.raises(rc.RegcompareError, match="levels of g in different orders"):
        cmp.anova()


def test_a_step_may_be_a_list_of_terms():
    assert rc.nested("y ~ x", {"ses": ["income", "educ"]})["ses"] == "y ~ x + income + educ"


def test_a_weighted_gamma_is_ranked_only_among_gammas(sat):
    # Its log likelihood grows with the weights' unit, and the gaussian's does not.
    gamma, gaussian = (
        rc.glm("sat ~ expend", sat, family, "log", weights="frac").fit()
        for family in ("gamma", "gaussian")
    )
    aic = rc.compare({"gamma": gamma, "gaussian": gaussian}).glance()["aic"]
    np.testing.assert_array_equal(aic, [np.nan, gaussian.aic])
    assert rc.compare({"gamma": gamma}).glance()["aic"].item() == gamma.aic
