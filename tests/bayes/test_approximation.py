"""The Laplace approximation against quap and algebra."""

import dataclasses

import numpy as np
import pytest
from shared import cases, model_of, priors_of

import regcompare as rc

FLAT = {"Intercept": rc.Flat(), "*": rc.Flat()}


@cases("posterior")
def test_modes_match_quap_or_lie_in_the_posterior(case):
    draws = model_of(case).laplace(priors=priors_of(case), seed=1).draws
    for name, expected in case.get("quap", {}).items():
        assert draws[name].mean() == pytest.approx(expected["mode"], abs=1e-3)
        assert draws[name].std() == pytest.approx(expected["sd"], abs=1e-3)
    for name, expected in case["params"].items():
        assert draws[name].mean() == pytest.approx(expected["mean"], abs=1.5 * expected["sd"])


@pytest.mark.parametrize("count", [101, 4000])
def test_flat_priors_give_maximum_likelihood(sat, count):
    model = rc.ols("sat ~ expend + log(frac)", sat)
    fit, found = model.fit(), model.laplace(priors=FLAT | {"sigma": rc.Flat()}, draws=count)
    sigma = np.sqrt(fit.deviance / 50)
    assert (found.kind, len(found.draws)) == ("laplace", count)
    np.testing.assert_allclose(found.params, fit.params, rtol=1e-8)
    np.testing.assert_allclose(found.cov_params(), fit.cov_params() * 47 / 50, rtol=1e-4)
    assert found.draws["sigma"].agg(["mean", "std"]).tolist() == pytest.approx(
        [sigma, sigma / 10], rel=1e-4
    )


def test_it_reads_the_rows_only_in_passes(nhefs):
    model = rc.glm("death ~ age + sex", nhefs, "binomial")
    fit, sample = model.fit(), model.likelihood.design.sample
    whole = dataclasses.replace(sample)
    vars(sample).update(reduce=whole.reduce, pilot=whole.pilot, rows=np.empty(whole.size))
    np.testing.assert_allclose(model.laplace(priors=FLAT).params, fit.params, rtol=1e-7)


def test_a_bound_that_is_far_away_changes_nothing(sat):
    model = rc.ols("sat ~ expend", sat)
    bounded = model.laplace(priors={"sigma": rc.Uniform(0, 500), "*": rc.Uniform(-99, 99)}, seed=1)
    flat = model.laplace(priors={"sigma": rc.Flat(), "*": rc.Flat()}, seed=1)
    np.testing.assert_allclose(bounded.params, flat.params, rtol=1e-6)


@pytest.mark.parametrize("priors", [{"expend": rc.HalfNormal(9)}, {"sigma": rc.Uniform(0, 50)}])
def test_a_mode_on_a_limit_is_refused(sat, priors):
    with pytest.raises(rc.RegcompareError, match=f"limit of '{next(iter(priors))}'"):
        rc.ols("sat ~ expend", sat).laplace(priors=priors)


def test_a_limit_that_cuts_the_normal_warns(sat):
    with pytest.warns(rc.RegcompareWarning, match="beyond the limits of 'expend'"):
        found = rc.ols("sat ~ expend", sat).laplace(priors={"expend": rc.Uniform(-25, 0)}, seed=1)
    assert found.draws["expend"].between(-25, 0).all()


def test_a_second_mode_warns(sat):
    with pytest.warns(rc.RegcompareWarning, match="several modes"):
        rc.ols("sat ~ log(frac)", sat).laplace(priors={"*": rc.Cauchy(-48, 0.01)}, seed=1)
