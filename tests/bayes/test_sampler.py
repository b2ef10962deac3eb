"""Seeds, the promise and its cap, the shortcuts, the progress bar, and calibration."""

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
from regcompare.bayes import sampler, shortcuts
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
    single = shortcuts.single_precision(density)
    assert 0 < shortcuts.error(density, single, psi) < 0.004
    assert single(psi, True)[1].dtype == np.float32


def test_single_precision_is_not_used_where_it_would_show():
    y = np.random.default_rng(0).poisson(1e8, 500)
    found = rc.glm("y ~ 1", {"y": y}, "poisson").sample(priors={"Intercept": rc.Flat()}, seed=1)
    exact = stats.loggamma(y.sum(), -np.log(500))
    assert stats.kstest(found.draws["Intercept"], exact.cdf).pvalue > 0.01


def test_rounding_found_after_the_run_repeats_it_in_double(nhefs, monkeypatch):
    model = rc.glm("death ~ age", nhefs, "binomial")
    found = []
    for errors in ([1.0], [0.0, 1.0]):
        for module in (shortcuts, sampler):
            monkeypatch.setattr(module, "error", lambda *_, left=errors: left.pop(0))
        found.append(model.sample(draws=400, seed=1).draws)
    assert found[0].equals(found[1])


def long_data(rows=60_000):
    rng = np.random.default_rng(0)
    x, rare = rng.normal(size=rows), np.arange(rows) < 12
    mu = np.exp(0.3 * x)
    events, counts = rng.random(rows) < mu / (1 + mu), rng.negative_binomial(3, 3 / (3 + mu))
    outcomes = {"binomial": events, "poisson": rng.poisson(mu), "negative_binomial": counts}
    return {"x": 1e6 * x, "rare": rare, "gamma": rng.gamma(3, mu / 3), **outcomes}


@pytest.fixture
def used(monkeypatch):
    """The shortcuts that a run was finished with."""
    found, error = [], sampler.error
    monkeypatch.setattr(sampler, "error", lambda d, s, psi: found.append(s) or error(d, s, psi))
    return found


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial", "gamma"])
def test_on_long_data_the_cubic_is_the_log_density_at_every_draw(family, used):
    post = rc.glm(f"{family} ~ x", long_data(), family).sample(draws=200, seed=1)
    (cubic,) = used
    assert isinstance(cubic, shortcuts.Cubic)
    exact = post.log_density(post.design.sample.rows).sum(axis=1)
    psi = np.linalg.solve(post.joint_prior.B, post.values.T).T
    assert np.ptp(cubic(psi)[0] - exact) / 2 < 0.004  # the documented bound


def test_a_rare_level_keeps_its_skew_on_long_data(used):
    data = long_data()
    post = rc.glm("poisson ~ 0 + rare", data, "poisson").sample(priors={"*": rc.Flat()}, seed=1)
    assert not any(isinstance(each, shortcuts.Cubic) for each in used)
    exact = stats.loggamma(data["poisson"][:12].sum(), -np.log(12))
    assert stats.kstest(post.draws["rare[True]"], exact.cdf).pvalue > 0.01


def test_the_cubic_gives_the_exact_posterior_of_a_rate(used):
    y = np.random.default_rng(0).poisson(0.1, 30_000)
    post = rc.glm("y ~ 1", {"y": y}, "poisson").sample(priors={"Intercept": rc.Flat()}, seed=1)
    assert [type(each) for each in used] == [shortcuts.Cubic]
    exact = stats.loggamma(y.sum(), -np.log(len(y)))
    assert stats.kstest(post.draws["Intercept"], exact.cdf).pvalue > 0.01


@pytest.mark.parametrize("family", CALIBRATION["FAMILIES"])
def test_true_values_have_uniform_ranks(family):
    table = CALIBRATION["ranks"](family, 8, draws=400)
    assert table.pop("converged").all()
    assert stats.kstest(table.to_numpy().ravel(), "uniform").pvalue > 0.01


def test_single_precision_keeps_its_digits_in_a_long_block():
    rng = np.random.default_rng(0)
    y, eta = (rng.random(100_001) < 0.9) * 1.0, 2 + rng.normal(size=(8, 100_001))
    y, eta = y.astype(np.float32), eta.astype(np.float32)
    family = rc.glm("y ~ 1", {"y": y}, "binomial").likelihood.family
    exact = (y * eta.astype(float) - np.logaddexp(0, eta.astype(float))).sum(axis=1)
    assert np.ptp(family.summed(y, None, eta, []).value - exact) < 0.004
