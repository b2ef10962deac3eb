import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from r_fits import SIM, aliased, fit_like, r_cases, separated

import regcompare as rc
from regcompare.design import Sample

as_coded = pytest.mark.filterwarnings("ignore:Type 3 tests")


def assert_matches(table, expected):
    table = table.drop("Residuals", errors="ignore")
    assert list(table.index) == expected["term"]
    for name in expected.keys() - {"term"}:
        rtol = 1e-4 if name == "p_value" else 1e-6  # a small p magnifies the statistic's error
        np.testing.assert_allclose(table[name], expected[name], rtol=rtol, err_msg=name)


@as_coded
@r_cases("anova")
def test_all_types_match_r(case):
    fit = fit_like(case)
    for kind, expected in case["anova"].items():
        assert_matches(fit.anova(type=int(kind)), expected)


@as_coded
@r_cases("wald")
def test_robust_errors_give_the_wald_tests_of_car(case):
    fit = fit_like(case, "HC3")
    for kind, expected in case["wald"].items():
        assert_matches(fit.anova(type=int(kind)), expected)
    assert fit.anova()["test"].iloc[0].startswith("Wald")


@r_cases("lr_g")
def test_sigma_and_nu_are_refitted(case):
    assert fit_like(case).anova().loc["g", "statistic"] == pytest.approx(case["lr_g"])


def test_sequential_squares_add_up_in_the_written_order():
    table = rc.ols("y ~ z + x:g + g + x", SIM).fit().anova(type=1)
    assert list(table.index) == ["z", "g", "x", "x:g", "Residuals"]
    assert table["sum_sq"].sum() == pytest.approx(89 * SIM["y"].var())
    assert table["df"].sum() == 89
    assert list(rc.ols("y ~ 1", SIM).fit().anova(type=1).index) == ["Residuals"]


def test_without_an_intercept_the_first_term_is_tested_against_zero():
    fit = rc.glm("event ~ 0 + g", SIM, "binomial").fit()
    row = fit.anova().loc["g"]
    assert (row["df"], row["statistic"]) == (3, pytest.approx(180 * np.log(2) - fit.deviance))


def test_type_3_warns_unless_the_coding_is_centred():
    with pytest.warns(rc.RegcompareWarning, match="Type 3 tests 'w', 'g'"):
        rc.ols("y ~ w * g", SIM).fit().anova(type=3)
    assert rc.ols("y ~ center(w) * C(g, Sum)", SIM).fit().anova(type=3)["df"].sum() == 89


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1"])
@pytest.mark.parametrize("model", [("y", "gaussian"), ("event", "binomial")])
def test_aliased_terms_have_no_degrees_of_freedom(model, cov_type):
    fit = aliased(*model, cov_type=cov_type)
    clean = rc.glm(f"{model[0]} ~ x + z + g + w", SIM, model[1]).fit(cov_type=cov_type)
    assert list(fit.anova()["df"][:5]) == [0, 0, 0, 2, 1]
    for kind, terms in [(1, ["x", "z", "g", "w"]), (2, ["g", "w"])]:
        found, expected = (x.anova(type=kind).loc[terms, "statistic"] for x in (fit, clean))
        np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:Some columns are exactly collinear")
def test_empty_cells_give_the_comparisons_of_sub_models(penguins):
    def squares(right):
        return rc.ols(f"body_mass_g ~ {right}", penguins, missing="drop").fit()

    table = squares("species * island").anova()
    assert list(table["df"][:3]) == [2, 2, 0]
    fall = squares("species").deviance - squares("species + island").deviance
    assert table.loc["island", "sum_sq"] == pytest.approx(fall)


def test_separation_leaves_the_likelihood_ratio_but_not_the_wald_test():
    fit = separated()
    smaller = rc.glm("event ~ x + z", fit.design.sample.raw.frame(), "binomial").fit()
    assert fit.anova().loc["g", "statistic"] == pytest.approx(smaller.deviance - fit.deviance)
    with pytest.warns(rc.RegcompareWarning, match="test of 'g' is NaN"):
        table = separated(cov_type="HC0").anova()
    assert list(table["p_value"].isna()) == [False, True, False]


@given(st.integers(-9, 9), st.integers(0, 99))
def test_units_and_row_order_do_not_matter(power, seed):
    moved = SIM.assign(x=(SIM["x"] + 100) * 10.0**power).sample(frac=1, random_state=seed)
    fits = [rc.ols("y ~ x * g + z", data).fit() for data in (SIM, moved)]
    np.testing.assert_allclose(*(fit.anova()["statistic"] for fit in fits), rtol=1e-7)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_a_linear_model_needs_no_second_pass(monkeypatch, cov_type):
    fit = rc.ols("y ~ x + g + z", SIM, weights="w").fit(cov_type=cov_type)
    monkeypatch.setattr(Sample, "reduce", None)
    fit.design.sample.rows = None
    tables = [fit.anova(type=kind) for kind in (1, 2, 3)]
    tables += [fit.vif(), fit.partial_correlations(), fit.variance_partition()]
    assert all("x" in table.index for table in tables)


def test_an_unknown_type_is_refused():
    with pytest.raises(rc.RegcompareError, match="1, 2, 3"):
        rc.ols("y ~ x", SIM).fit().anova(type="II")


def test_an_infinite_theta_is_held_too():
    # Binomial counts are underdispersed, but leaving out x would make them look overdispersed.
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    data = {"x": x, "k": random.binomial(30, np.exp(1 + 0.6 * x) / 30)}
    with pytest.warns(rc.RegcompareWarning, match="theta is infinite"):
        fit = rc.glm("k ~ x", data, "negative_binomial").fit()
    k, mu = data["k"], fit.predict()
    # The Poisson likelihood ratio against the mean; the fitted totals cancel.
    assert fit.anova().loc["x", "statistic"] == pytest.approx(2 * k @ np.log(mu / k.mean()))
