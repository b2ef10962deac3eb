"""Seeds, the promise and its cap, single precision, the progress bar, and calibration."""

import itertools
import runpy
from pathlib import Path
from types import SimpleNamespace

import emcee
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import regcompare as rc
from regcompare import progress
from regcompare.bayes import sampler
from regcompare.bayes.density import Density
from regcompare.bayes.joint import joint_prior

CALIBRATION = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "calibration.py")


@pytest.fixture
def model(sat):
    return rc.ols("sat ~ expend", sat)


@pytest.mark.parametrize("method", ["sample", "laplace", "sample_prior"])
def test_a_seed_repeats_the_draws_and_global_state_is_untouched(model, method):
    draw = getattr(model, method)
    before = np.random.get_state()  # noqa: NPY002
    first, second = draw(draws=500), draw(draws=500)
    assert draw(draws=500, seed=first.seed).draws.equals(first.draws)
    assert not first.draws.equals(second.draws)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.parametrize("options", [{"draws": 99}, {"draws": 1e3}, {"seed": -1}, {"seed": "a"}])
def test_bad_draws_and_seeds_are_refused(model, options):
    with pytest.raises(rc.RegcompareError, match=next(iter(options))):
        model.sample(**options)


@pytest.mark.parametrize("draws", [100, 1013, 4000])
def test_the_promise_is_kept(nhefs, draws):
    posterior = rc.glm("death ~ age", nhefs[:40], "binomial").sample(draws=draws, seed=1)
    found = posterior.diagnostics()
    assert len(posterior.draws) == draws
    assert found["r_hat"].max() <= 1.01
    assert found["ess_bulk"].min() >= draws / 2
    assert found["ess_tail"].min() >= draws / 4


def test_at_the_cap_emcee_stops_and_the_result_is_marked(model, monkeypatch):
    thinning, sample = [], emcee.EnsembleSampler.sample

    def watched(self, state, **options):
        thinning.append(options["thin_by"])
        return sample(self, state, **options)

    monkeypatch.setattr(emcee.EnsembleSampler, "sample", watched)
    monkeypatch.setattr(sampler, "MAX_THINNING", 4)
    monkeypatch.setattr("regcompare.bayes.convergence.MAX_R_HAT", 0.5)
    with pytest.warns(rc.ConvergenceWarning, match="has not converged"):
        posterior = model.sample(draws=100, seed=1)
    assert not posterior.converged
    assert "has not converged" in posterior.summary()
    assert thinning[-2:] == [2, 4]


@pytest.mark.parametrize(("tick", "shown"), [(0.001, False), (0.1, True)])
def test_the_progress_bar_waits_two_seconds(model, monkeypatch, capsys, tick, shown):
    clock = itertools.count(step=tick)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    model.sample(seed=1)
    printed = capsys.readouterr()
    assert ("Sampling" in printed.err, printed.out) == (shown, "")


def test_rounding_in_the_data_barely_moves_the_draws(sat):
    draws = [
        rc.ols("sat ~ expend + frac + ratio", rows).sample(seed=1).draws
        for rows in (sat, sat[::-1])
    ]
    np.testing.assert_allclose(*draws, rtol=1e-7, atol=1e-7)


@settings(max_examples=5)
@given(st.floats(-9, 9), st.floats(-9, 9))
def test_units_only_rescale_the_posterior(x_power, y_power):
    sat, x, y = rc.datasets.load("sat"), 10**x_power, 10**y_power
    plain = rc.ols("sat ~ expend", sat).sample(seed=1).draws
    scaled = rc.ols("sat ~ expend", sat.assign(sat=sat["sat"] * y, expend=sat["expend"] * x))
    found = scaled.sample(seed=1).draws / [y, y / x, y]
    assert ((found.mean() - plain.mean()).abs() < 0.1 * plain.std()).all()
    np.testing.assert_allclose(found.std(), plain.std(), rtol=0.07)


@pytest.mark.parametrize("family", CALIBRATION["FAMILIES"])
def test_single_precision_stays_single_and_close(nhefs, family):
    outcome = "death" if family == "binomial" else "smokeintensity"
    link = "log" if family == "gaussian" else None
    model = rc.glm(f"{outcome} ~ age + sex", nhefs, family, link)
    density = Density(model.likelihood, joint_prior(model.likelihood, None), 40)
    mode = sampler.find_modes(density)[0]
    psi = mode.centre + np.random.default_rng(0).normal(size=(40, density.size)) @ mode.root.T
    assert 0 < density.rounding_error(psi) < 0.004
    density.single = True
    assert density.log_likelihood(psi)[1].dtype == np.float32


def test_single_precision_is_not_used_where_it_would_show():
    y = np.random.default_rng(0).poisson(1e8, 500)
    found = rc.glm("y ~ 1", {"y": y}, "poisson").sample(priors={"Intercept": rc.Flat()}, seed=1)
    exact = stats.loggamma(y.sum(), -np.log(500))
    assert stats.kstest(found.draws["Intercept"], exact.cdf).pvalue > 0.01


def test_rounding_found_after_the_run_repeats_it_in_double(nhefs, monkeypatch):
    model = rc.glm("death ~ age", nhefs, "binomial")
    found = []
    for errors in ([1.0], [0.0, 1.0]):
        monkeypatch.setattr(Density, "rounding_error", lambda *_, left=errors: left.pop(0))
        found.append(model.sample(draws=400, seed=1).draws)
    assert found[0].equals(found[1])


@pytest.mark.parametrize("family", CALIBRATION["FAMILIES"])
def test_true_values_have_uniform_ranks(family):
    table = CALIBRATION["ranks"](family, 8, draws=400)
    assert table.pop("converged").all()
    assert stats.kstest(table.to_numpy().ravel(), "uniform").pvalue > 0.01
