import numpy as np
import pandas as pd
import pytest
from checking import ALL_FLAT
from scipy import integrate, stats
from simulated import simulated

import regcompare as rc


def sensitivity(distribution):
    """Integrate the definition, given the posterior as a function of the power."""
    base = distribution(1.0)
    x = np.linspace(*base.ppf([1e-4, 1 - 1e-4]), 4001)  # about the range of the draws

    def distance(P, Q):
        divergence = P * np.log2(2 * P / (P + Q)) + Q * np.log2(2 * Q / (P + Q))
        return np.sqrt(integrate.trapezoid(divergence, x) / integrate.trapezoid(P + Q, x))

    moved = [distribution(power) for power in (1 / 1.01, 1.01)]
    each = [max(distance(base.cdf(x), m.cdf(x)), distance(base.sf(x), m.sf(x))) for m in moved]
    return np.mean(each) / np.log2(1.01)


def test_matches_a_conjugate_normal_mean():
    data, known = pd.DataFrame({"y": np.linspace(-1, 1, 10)}), rc.Uniform(0.999, 1.001)
    priors = {"Intercept": rc.Normal(2, 0.5), "sigma": known}
    found = rc.ols("y ~ 1", data).sample(priors=priors, draws=8000, seed=1).prior_sensitivity()

    def posterior(prior, likelihood):
        precision = 4 * prior + 10 * likelihood
        return stats.norm(8 * prior / precision, precision**-0.5)

    expected = sensitivity(lambda a: posterior(a, 1)), sensitivity(lambda a: posterior(1, a))
    assert found.loc["Intercept"].tolist()[:2] == pytest.approx(expected, rel=0.1)
    assert found.loc["Intercept", "diagnosis"] == "prior-data conflict"


def test_flat_priors_have_no_say_even_on_sigma(sat):
    found = rc.ols("sat ~ expend", sat).sample(priors=ALL_FLAT, seed=1).prior_sensitivity()
    assert found["prior"].max() < 1e-3
    assert found["likelihood"].min() > 0.05


def test_a_prior_that_swamps_the_data_is_named():
    post = rc.ols("y ~ x + k", simulated()).sample(priors={"k": rc.Normal(0, 1e-5)}, seed=1)
    found = post.prior_sensitivity()["diagnosis"]
    assert (found["k"], found["x"]) == ("strong prior, weak likelihood", "")


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_defaults_are_weak_in_any_units(scale):
    data = simulated(300).eval(f"x = x * {scale}")
    post = rc.glm("y ~ x + g", data, "student_t", dispersion="~ z").sample(draws=2000, seed=1)
    found = post.prior_sensitivity()
    assert list(found.index) == post.names
    assert found["prior"][:4].max() < 0.05 < found["likelihood"][:4].min()
