import numpy as np
import pytest
from r_fits import SIM, aliased, fit_like, r_cases, separated
from shared import cases, fit_of

import regcompare as rc


@cases("frequentist")
def test_limits_are_the_exact_roots(case):
    fit = fit_of(case)
    if fit.cov_type != "nonrobust":
        with pytest.raises(rc.RegcompareError, match="trusts the likelihood"):
            fit.conf_int(method="profile")
        return
    limits = fit.conf_int(method="profile")
    assert (limits["conf_low"] < fit.params).all()
    for term, expected in case["terms"].items():
        if "profile_lower" in expected:
            roots = [expected["profile_lower"], expected["profile_upper"]]
            assert list(limits.loc[term]) == pytest.approx(roots, abs=1e-6 * fit.bse[term])


@r_cases("profile")
def test_limits_match_confint(case):
    fit = fit_like(case)
    limits = fit.conf_int(method="profile")
    for side, expected in case["profile"].items():
        for term, value in expected.items():  # R interpolates between refits
            assert limits.loc[term, side] == pytest.approx(value, abs=0.002 * fit.bse[term])


@r_cases("profile_x")
def test_sigma_and_nu_are_refitted_along_the_profile(case):
    limits = fit_like(case).conf_int(method="profile").loc["x"]
    assert list(limits) == pytest.approx(case["profile_x"], rel=1e-6)


def test_a_linear_model_gives_the_interval_of_a_gaussian_glm(sat):
    limits = rc.ols("sat ~ expend", sat).fit().conf_int(method="profile")
    assert list(limits.loc["expend"]) == pytest.approx([-35.255, -6.529], abs=5e-4)


def test_a_lone_intercept_solves_the_poisson_deviance():
    fit = rc.glm("n ~ 1", {"n": [0, 2, 0, 0]}, "poisson").fit()
    total = 4 * np.exp(fit.conf_int(method="profile", level=0.9).to_numpy()[0])
    assert 2 * (2 * np.log(2 / total) - 2 + total) == pytest.approx([2.70554345] * 2)


def test_separated_and_aliased_columns_are_nan_and_the_rest_right():
    limits = separated().conf_int(method="profile")
    rest = rc.glm("event ~ x + g + z", SIM[SIM["g"] != "c"], "binomial").fit()
    assert limits.loc["g[T.c]"].isna().all()
    np.testing.assert_allclose(limits.drop("g[T.c]"), rest.conf_int(method="profile"), rtol=1e-6)

    limits = aliased("event", "binomial").conf_int(method="profile")
    rest = rc.glm("event ~ x + z + g + w", SIM, "binomial").fit()
    assert limits.loc["both"].isna().all()
    np.testing.assert_allclose(limits.drop("both"), rest.conf_int(method="profile"), rtol=1e-6)


def test_a_limit_beyond_the_range_of_means_is_nan_with_a_warning():
    data = {"x": [0, 1, 2, 3, 5], "yes": [2, 1, 2, 1, 1], "no": [2, 2, 3, 3, 0]}
    fit = rc.glm("yes + no ~ x", data, "binomial", "log").fit()
    with pytest.warns(rc.RegcompareWarning, match="range of possible means"):
        assert fit.conf_int(method="profile").isna().any(axis=None)


def test_an_unknown_method_is_refused(sat):
    with pytest.raises(rc.RegcompareError, match="'wald', 'profile'"):
        rc.ols("sat ~ expend", sat).fit().conf_int(method="hdi")
