import numpy as np
import pytest
from derived import FAMILIES, both, simulated
from numpy.testing import assert_allclose, assert_array_equal

import regcompare as rc
from regcompare.results.simulation import replicate


@pytest.mark.parametrize("family", FAMILIES)
def test_replicates_have_the_family_s_moments(family):
    fit, new = both(family)[0], {"x": [1], "g": ["b"]}
    y, mu = fit.simulate(new, draws=200_000, seed=1), fit.predict(new).item()
    variance = {
        "gaussian": lambda: fit.scale,
        "student_t": lambda: fit.sigma**2 * fit.nu / (fit.nu - 2),
        "gamma": lambda: fit.scale * mu**2,
        "poisson": lambda: mu,
        "negative_binomial": lambda: mu + mu**2 / fit.theta,
        "binomial": lambda: mu * (1 - mu),
    }[family]()
    assert y.mean() == pytest.approx(mu, abs=4 * np.sqrt(variance / y.size))
    assert y.var() == pytest.approx(variance, rel=0.05)


def test_a_replicate_keeps_its_parameters_across_blocks():
    post = both("gaussian")[1]
    y = post.simulate({"x": np.full(6000, 5.0), "g": "a"}, seed=1)
    assert np.corrcoef(y[:, :1000].mean(axis=1), y[:, -1000:].mean(axis=1))[0, 1] > 0.98
    mu = post.draws["Intercept"] + 5 * post.draws["x"]
    assert y.mean(axis=1).std() == pytest.approx(mu.std(), rel=0.01)


def test_seeds_and_blocks():
    for result in both("gamma"):
        y = result.simulate(draws=30, seed=1)
        assert_array_equal(y, np.hstack(list(replicate(result, lambda _, y: y, draws=30, seed=1))))
        assert (y != result.simulate(draws=30, seed=2)).all()
        assert (result.simulate(draws=3) != result.simulate(draws=3)).all()


def test_precision_weights_count_and_sampling_weights_do_not():
    data, new = simulated("gaussian"), {"x": [0, 0], "w": [1, 16]}
    fit = rc.ols("y ~ x", data, weights="w").fit()
    sd = fit.simulate(new, draws=20_000, seed=1).std(axis=0)
    assert_allclose(sd, fit.sigma / np.array([1, 4]), rtol=0.03)
    with pytest.raises(rc.RegcompareError, match="column 'w'.*weights=1"):
        fit.simulate({"x": [0]})
    assert fit.simulate({"x": [0]}, weights=4, seed=1).std() == pytest.approx(sd[0] / 2, rel=0.1)
    survey = rc.ols("y ~ x", data, sampling_weights="w").fit()
    assert_allclose(survey.simulate(draws=2000, seed=1).std(axis=0), survey.sigma, rtol=0.08)


def test_trials_give_proportions_however_they_are_written():
    data = simulated("binomial")
    data["s"] = np.random.default_rng(0).binomial(data["w"], 0.4)
    paired = rc.glm("s + I(w - s) ~ x", data, "binomial").fit()
    shares = rc.glm("I(s / w) ~ x", data, "binomial", weights="w").fit()
    y = paired.simulate(draws=2000, seed=1)
    assert_allclose(y.var(axis=0) * data["w"], 0.24, rtol=0.2)
    for fit in (paired, shares):
        assert_allclose(fit.simulate(data, draws=2000, seed=1), y)
        limits = fit.predict_interval({"x": [0]}, kind="observation", weights=10)
        assert limits.iloc[0, 1:].tolist() == [0.1, 0.7]  # qbinom(c(0.025, 0.975), 10, 0.4)
        assert np.isfinite(fit.simulate(fit.grid(x=3), draws=2)).all()
        with pytest.raises(rc.RegcompareError, match="trials"):
            fit.simulate({"x": [0]})
        with pytest.raises(rc.RegcompareError, match="whole"):
            fit.simulate(weights=2.5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_vague_prior_can_be_simulated(family):
    model = rc.glm("y ~ x", simulated(family, 30), family)
    prior = model.sample_prior(priors={"*": rc.Normal(0, 30)}, draws=200, seed=1)
    assert not np.isnan(prior.simulate(draws=200, seed=1)).any()
    limits = prior.predict_interval(prior.grid(x=3), kind="observation", level=0.5)
    assert (limits["conf_low"] <= limits["conf_high"]).all()


def test_a_vast_count_has_no_false_limits():
    found = both("poisson")[0].predict_interval({"x": [200], "g": ["a"]}, kind="observation")
    assert_array_equal(found.iloc[0, 1:], [np.nan, np.inf])


def test_an_impossible_mean_has_no_observations():
    fit = rc.glm("y ~ x", simulated("poisson"), "poisson", "identity").fit()
    new = {"x": [0, -50]}
    assert np.isnan(fit.simulate(new, draws=1)[0]).tolist() == [False, True]
    assert fit.predict_interval(new, kind="observation")["conf_low"].isna().tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    "options", [{"draws": 0}, {"draws": 2.5}, {"draws": 10**8}, {"seed": -1}, {"weights": "w"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(rc.RegcompareError, match=next(iter(options))):
        both("gaussian")[0].simulate(**options)
