"""Each prior's density, derivatives and draws against SciPy."""

import numpy as np
import pytest
from scipy import stats

import regcompare as rc

KNOWN = [
    (rc.Normal(1, 2), stats.norm(1, 2)),
    (rc.StudentT(3, 1, 2), stats.t(3, 1, 2)),
    (rc.Cauchy(1, 2), stats.cauchy(1, 2)),
    (rc.HalfNormal(2), stats.halfnorm(0, 2)),
    (rc.HalfStudentT(1, 2), stats.halfcauchy(0, 2)),
    (rc.HalfCauchy(2), stats.halfcauchy(0, 2)),
    (rc.Exponential(4), stats.expon(0, 0.25)),
    (rc.Gamma(3, 4), stats.gamma(3, 0, 0.25)),
    (rc.LogNormal(1, 2), stats.lognorm(2, 0, np.e)),
    (rc.Uniform(-1, 5), stats.uniform(-1, 6)),
]


@pytest.mark.parametrize(("prior", "known"), KNOWN, ids=[repr(pair[0]) for pair in KNOWN])
class TestEachPrior:
    def test_log_density_and_derivatives(self, prior, known):
        x, h = np.array([0.3, 1.0, 4.0]), 1e-4
        value, slope, bend = prior.log_density(x)
        low, mid, high = (known.logpdf(x + step) for step in (-h, 0, h))
        assert np.ptp(value - mid) < 1e-12
        np.testing.assert_allclose(slope, (high - low) / (2 * h), atol=1e-5)
        np.testing.assert_allclose(bend, (high - 2 * mid + low) / h**2, atol=1e-5)

    def test_draws_follow_it_and_are_cut_at_0_for_sigma(self, prior, known, sat):
        model = rc.ols("sat ~ expend", sat)
        draws = model.sample_prior(priors={"expend": prior, "sigma": prior}, seed=1).draws
        assert stats.kstest(draws["expend"], known.cdf).pvalue > 0.01
        assert stats.kstest(known.sf(draws["sigma"]) / known.sf(0), "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    "make", [lambda: rc.Normal(0, 0), lambda: rc.Gamma("1", 1), lambda: rc.Uniform(1, 1)]
)
def test_impossible_parameters_are_refused(make):
    with pytest.raises(rc.RegcompareError):
        make()


def test_the_two_intercept_keys(sat):
    model, prior = rc.ols("sat ~ expend", sat), rc.Normal(900, 10)
    raw = model.sample_prior(priors={"Intercept": prior}, seed=1)
    centred = model.sample_prior(priors={"Intercept_centered": prior}, seed=1).draws
    assert raw.kind == "prior"
    at_mean = centred["Intercept"] + centred["expend"] * sat["expend"].mean()
    for values in (raw.draws["Intercept"], at_mean):
        assert stats.kstest(values, stats.norm(900, 10).cdf).pvalue > 0.01


def test_a_flat_prior_has_no_draws(sat):
    with pytest.raises(rc.RegcompareError, match="has no draws"):
        rc.ols("sat ~ expend", sat).sample_prior(priors={"*": rc.Flat()})
