"""Seeded data with every kind of outcome, and ways to compare results."""

import numpy as np
import pandas as pd
from scipy import special


def simulated(n=120, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    g = rng.choice(list("abc"), n)
    eta = 0.3 + 0.5 * x - 0.4 * z + 0.6 * (g == "b")
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "k": rng.integers(1, 100, n),
            "w": rng.integers(1, 5, n).astype(float),
            "y": eta + rng.normal(size=n),
            "event": rng.binomial(1, special.expit(eta)),
            "n": rng.poisson(np.exp(eta)),
            "spread": rng.negative_binomial(2, 2 / (2 + np.exp(eta + 1))),
            "cost": rng.gamma(3, np.exp(eta) / 3),
        }
    )


OUTCOMES = {
    "gaussian": "y",
    "binomial": "event",
    "poisson": "n",
    "negative_binomial": "spread",
    "gamma": "cost",
}


def assert_same(a, b, rtol=1e-9):
    """Two fits have the same rows, estimates and errors, whatever their columns are called."""
    assert a.nobs == b.nobs
    np.testing.assert_allclose(a.params.to_numpy(), b.params.to_numpy(), rtol=rtol, atol=1e-12)
    np.testing.assert_allclose(a.bse.to_numpy(), b.bse.to_numpy(), rtol=rtol)
