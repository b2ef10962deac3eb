import numpy as np
import pytest
from arviz_stats.base import array_stats
from checking import R
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from regcompare.bayes import psis
from regcompare.bayes.cross_validation import error_of_sum


def log_density(centre, scale, draws=2000):
    """The matrix of tests/reference/checking.R."""
    i = np.arange(1, draws + 1)[:, None]
    mu = centre + 0.3 * special.ndtri((i - 0.5) / draws)
    sigma = scale * np.exp(0.2 * special.ndtri(i * (np.sqrt(5) - 1) / 2 % 1))
    y = np.r_[special.ndtri(np.arange(0.5, 27) / 27), 2.5, -3.5, 5]
    return stats.norm.logpdf(y, mu, sigma)


@pytest.mark.parametrize("case", R["psis"], ids=lambda case: str(case["centre"]))
def test_matches_r_loo_on_the_same_draws(case):
    left_out, fitted, k = psis.leave_one_out(log_density(case["centre"], case["scale"]))
    np.testing.assert_allclose(left_out, case["elpd"], atol=1e-8)
    np.testing.assert_allclose(fitted - left_out, case["p"], atol=1e-8)
    np.testing.assert_allclose(k, case["k"], atol=1e-8)
    assert error_of_sum(left_out, np.ones(30)) == pytest.approx(case["se"])


def test_matches_arviz_stats():
    density = log_density(0, 1, draws=2500)  # a whole tail length: ArviZ rounds down and R up
    weights, k = array_stats.psislw(density.T)
    weights -= special.logsumexp(weights, axis=1, keepdims=True)
    found = psis.leave_one_out(density)
    np.testing.assert_allclose(found[0], special.logsumexp(weights + density.T, axis=1), atol=1e-9)
    np.testing.assert_allclose(found[2], k, atol=1e-9)


@given(st.floats(-1e4, 1e4), st.integers(0, 99))
def test_ignores_the_order_of_draws_and_follows_a_change_of_units(shift, seed):
    density = log_density(0, 1, draws=400)
    before = psis.leave_one_out(density)
    after = psis.leave_one_out(np.random.default_rng(seed).permutation(density) + shift)
    np.testing.assert_allclose(after, np.add(before, [[shift], [shift], [0]]), atol=1e-7)


def test_equal_weights_are_harmless_and_one_overwhelming_weight_is_not():
    density = np.full((1000, 2), -2.0)
    density[0, 1] = -5000
    left_out, fitted, k = psis.leave_one_out(density)
    assert (left_out[0], fitted[0], k[0]) == pytest.approx((-2, -2, 0))
    assert k[1] == np.inf
    assert left_out[1] == pytest.approx(-5000 + np.log(1000))  # the harmonic mean
