"""Estimates, errors and likelihoods against R, whose values are kept to ten digits."""

import numpy as np
import pytest
from r_fits import SIM, R, arguments, fit_like, r_cases
from scipy import special

import regcompare as rc


@r_cases()
def test_estimates_and_every_kind_of_error_match_r(case):
    for cov_type, errors in case["errors"].items():
        fit = fit_like(case, cov_type)
        assert fit.params.to_dict() == pytest.approx(case["estimate"], rel=1e-6)
        assert fit.bse.to_dict() == pytest.approx(errors, rel=1e-6), cov_type


@r_cases("loglik")
def test_likelihoods_and_deviances_match_r(case):
    fit = fit_like(case)
    assert fit.llf == pytest.approx(case["loglik"], rel=1e-8)
    for name in case.keys() & {"deviance", "null_deviance", "theta"}:
        assert getattr(fit, name) == pytest.approx(case[name], rel=1e-6), name


@r_cases("log_extra")
def test_sigma_and_nu_match_a_general_optimiser(case):
    fit = fit_like(case)
    assert fit.log_extra == pytest.approx(case["log_extra"], rel=1e-6)
    found, n = fit.infer_extra(0.95), fit.likelihood.n_spread
    errors = np.r_[found.std_error[:n], (found.std_error / found.estimate)[n:]]
    assert errors == pytest.approx(case["log_extra_error"], rel=1e-6)


def test_a_dispersion_formula_matches_gls():
    fit, gls = rc.ols("y ~ x + g + z", SIM, dispersion="~ h").fit(), R["other"]["gls"]
    assert fit.params.to_dict() == pytest.approx(gls["estimate"], rel=1e-5)  # nlminb's own limit
    assert fit.llf == pytest.approx(gls["loglik"], rel=1e-9)


def test_the_error_of_theta_follows_the_trigamma_formula():
    fit = rc.glm("over ~ x + g", SIM, "negative_binomial", freq_weights="f").fit()
    y, mu, theta = SIM["over"], fit.fittedvalues, fit.theta
    second = special.polygamma(1, theta + y) - special.polygamma(1, theta) + 1 / theta
    second += (y + theta) / (mu + theta) ** 2 - 2 / (mu + theta)
    assert fit.infer_extra(0.95).std_error[0] == pytest.approx((-second @ SIM["f"]) ** -0.5)


def test_sampling_weights_give_the_linearised_survey_variance_in_any_units():
    fit = rc.glm("event ~ x", SIM.assign(w=1e4 * SIM["w"]), "binomial", sampling_weights="w").fit()
    X, mu, w = np.c_[np.ones(90), SIM["x"]], fit.fittedvalues.to_numpy(), SIM["w"].to_numpy()
    pulls = np.linalg.solve(X.T * (w * mu * (1 - mu)) @ X, X.T * (w * (SIM["event"].values - mu)))
    np.testing.assert_allclose(fit.cov_params(), pulls @ pulls.T * 90 / 88)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster"])
@pytest.mark.parametrize("family", ["gaussian", "student_t"])
def test_frequencies_are_repeated_rows_under_a_dispersion_formula(family, cov_type):
    options = {"dispersion": "~ h", "cluster": "site" if cov_type == "cluster" else None}
    short = rc.glm("heavy ~ x + g", SIM, family, freq_weights="f", **options)
    long = rc.glm("heavy ~ x + g", SIM.loc[SIM.index.repeat(SIM["f"])], family, **options)
    short, long = short.fit(cov_type=cov_type), long.fit(cov_type=cov_type)
    np.testing.assert_allclose(short.cov_params(), long.cov_params(), rtol=1e-6)
    assert (short.llf, short.bic) == pytest.approx((long.llf, long.bic))


@r_cases("nested")
@pytest.mark.filterwarnings("ignore:.*does not mean the same")
def test_a_robust_comparison_matches_linear_hypothesis(case):
    for cov_type, statistic in case["nested"].items():
        models = [case["smaller"], case["formula"]]
        cmp = rc.compare(models, cov_type=cov_type, **arguments(case, cov_type))
        assert cmp.anova()["statistic"][0] == pytest.approx(statistic, rel=1e-6)
