"""Improper posteriors are refused, and a prior that decides a coefficient is named."""

import numpy as np
import pandas as pd
import pytest

import regcompare as rc

FLAT = {"Intercept": rc.Flat(), "*": rc.Flat()}


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 40))
    group = np.arange(40) % 2
    counts = random.poisson(4, 40)
    columns = {"x": x, "z": z, "twice": 2e9 * x, "group": group, "y": x + random.normal(size=40)}
    return pd.DataFrame(columns).assign(above=1 * (x > 0), counts=counts, zeros=counts * group)


@pytest.mark.parametrize("method", ["sample", "laplace"])
@pytest.mark.parametrize(
    ("formula", "family", "priors", "rows", "message"),
    [
        ("above ~ x + z", "binomial", FLAT, 40, "separation"),
        ("above ~ x + z", "binomial", {"x": rc.Flat(), "Intercept": rc.Flat()}, 40, "separation"),
        ("zeros ~ group", "poisson", FLAT, 40, "separation"),
        ("y ~ x + twice", "gaussian", {"*": rc.Flat()}, 40, "twice is a combination of x"),
        ("y ~ x + z", "gaussian", FLAT, 2, "too few"),
        ("y ~ x + z", "gaussian", FLAT | {"sigma": rc.Flat()}, 4, "too few"),
        ("counts ~ x", "negative_binomial", {"theta": rc.Flat()}, 40, "theta grows"),
        ("y ~ x", "student_t", {"nu": rc.Flat()}, 40, "nu grows"),
        ("twice ~ x", "gaussian", None, 40, "fits every row exactly"),
    ],
)
def test_improper_posteriors_are_refused(data, method, formula, family, priors, rows, message):
    with pytest.raises(rc.RegcompareError, match=message):
        getattr(rc.glm(formula, data[:rows], family), method)(priors=priors)


@pytest.mark.parametrize(
    ("formula", "family", "priors"),
    [
        ("above ~ x + z", "binomial", FLAT | {"x": rc.Normal(0, 2)}),
        ("above ~ z", "binomial", FLAT),
        ("y ~ x + twice", "gaussian", FLAT | {"twice": rc.Normal(0, 1e-9)}),
    ],
)
def test_flat_priors_are_fine_where_the_data_speak(data, formula, family, priors):
    assert rc.glm(formula, data, family).sample(priors=priors, seed=1).converged


@pytest.mark.parametrize(
    ("formula", "family", "named"),
    [
        ("y ~ x + z + twice", "gaussian", "'x', 'twice'\\."),
        ("above ~ x", "binomial", "'x'\\."),
        ("zeros ~ z + group", "poisson", "'group'\\."),
    ],
)
def test_a_deciding_default_is_named(data, formula, family, named):
    with pytest.warns(rc.EstimabilityWarning, match=f"default prior decides the size of {named}"):
        posterior = rc.glm(formula, data, family).sample(draws=1000, seed=1)
    assert posterior.converged
    assert any("default prior decides" in note for note in posterior.notes())


def test_a_cauchy_tail_under_separation_is_named(data):
    with pytest.warns(rc.EstimabilityWarning, match="Report medians"):
        rc.glm("above ~ x", data, "binomial").laplace(priors={"x": rc.Cauchy(0, 2.5)})
