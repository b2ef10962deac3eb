"""Fits, nested tests and posteriors against R, NIST's certified values and Stan."""

import warnings

import numpy as np
import pytest
from shared import cases, data_of, fit_of, model_of, priors_of

import regcompare as rc

COLUMNS = {"lower": "conf_low", "upper": "conf_high"}
STATISTICS = {
    "r2": lambda fit: fit.rsquared,
    "adj_r2": lambda fit: fit.rsquared_adj,
    "loglik": lambda fit: fit.llf,
    "dispersion": lambda fit: fit.scale,
    "n_clusters": lambda fit: fit.covariance.clusters,
}


def statistic(fit, name):
    return STATISTICS[name](fit) if name in STATISTICS else getattr(fit, name)


@cases("frequentist")
def test_fits_match_r(case):
    fit = fit_of(case)
    table = fit.tidy().set_index("term")
    assert fit.nobs == case["nobs"]
    assert set(table.index) == set(case["terms"])
    for term, expected in case["terms"].items():
        for name in ("estimate", "std_error", "lower", "upper", "p_value"):
            found = table.loc[term, COLUMNS.get(name, name)]
            # A relative error in z is multiplied by about z squared in p.
            rel = 1e-6 * (max(1, table.loc[term, "statistic"] ** 2) if name == "p_value" else 1)
            rounding = 0 if name == "p_value" else 1e-13 * expected["std_error"]  # of a true 0
            assert found == pytest.approx(expected[name], rel=rel, abs=rounding), (term, name)
    # MASS takes theta's error from the step before its last; test_fit.py checks ours by algebra.
    for name in case["stats"].keys() - {"theta_std_error"}:
        assert statistic(fit, name) == pytest.approx(case["stats"][name], rel=1e-6), name


@cases("nested")
def test_nested_tests_match_r(case):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*does not mean the same")
        cmp = rc.compare(
            case["formulas"],
            data_of(case),
            family=case["family"],
            method="frequentist",
            missing="drop",
        )
    glance, anova = cmp.glance(), cmp.anova()
    assert set(glance["nobs"]) == {case["nobs"]}
    for name in ("loglik", "aic"):
        np.testing.assert_allclose(glance[name], case[name], rtol=1e-6)
    for name in ("statistic", "df", "p_value"):
        np.testing.assert_allclose(anova[name], [test[name] for test in case["tests"]], rtol=1e-6)


@cases("nist")
@pytest.mark.filterwarnings("ignore:Nearly collinear")
def test_least_squares_has_nist_certified_digits(case):
    fit = fit_of(case)
    pairs = [(statistic(fit, name), value) for name, value in case["stats"].items()]
    for term, expected in case["terms"].items():
        pairs += [(fit.params[term], expected["estimate"]), (fit.bse[term], expected["std_error"])]
    # NIST's log relative error, which is absolute where the certified value is 0.
    worst = max(abs(found - certified) / (abs(certified) or 1) for found, certified in pairs)
    assert worst < 10 ** -(5.5 if case["id"] == "nist_wampler5" else 7)


@cases("posterior")
def test_posteriors_match_stan_and_quadrature(case):
    draws = model_of(case).sample(priors=priors_of(case), draws=16000, seed=1).draws
    assert draws.shape == (16000, len(case["params"]))
    for name, expected in case["params"].items():
        sd = expected["sd"]
        assert draws[name].mean() == pytest.approx(expected["mean"], abs=0.1 * sd), name
        assert draws[name].std() == pytest.approx(sd, rel=0.08), name
        quantiles = [expected["q05"], expected["q95"]]
        assert draws[name].quantile([0.05, 0.95]).tolist() == pytest.approx(quantiles, abs=0.2 * sd)
