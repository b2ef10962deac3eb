import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from checking import ALL_FLAT, FLAT, R, exact_loo
from scipy import special, stats
from shared import cases, model_of, priors_of
from simulated import simulated

import regcompare as rc
from regcompare.bayes import cross_validation


@cases("posterior")
def test_elpd_matches_stan_wherever_that_is_reliable(case):
    if "elpd_loo" not in case or "not reliable" in case.get("note", ""):
        pytest.skip("no reliable elpd")
    if case["nobs"] > 500:
        pytest.skip("slow: benchmarks/loo_reference.py runs it")
    found = model_of(case).sample(priors=priors_of(case), draws=2000, seed=1).loo()
    assert found.elpd == pytest.approx(case["elpd_loo"], abs=0.5)
    assert found.p == pytest.approx(case["p_loo"], abs=0.5)


def test_logit_matches_rstanarm(nhefs):
    found = (
        rc.glm("death ~ age + sex", nhefs, "binomial").sample(priors=FLAT, draws=1000, seed=1).loo()
    )
    expected = R["flat_priors"]["logit"]
    assert (found.elpd, found.p) == pytest.approx(
        (expected["elpd_loo"], expected["p_loo"]), abs=0.3
    )
    assert found.pareto_k.index.equals(nhefs.index)
    assert (found.bad_k, found.subsample_se, found.notes) == (0, 0, [])
    assert f"{found.elpd:.1f}" in repr(pickle.loads(pickle.dumps(found)))


@pytest.fixture
def outlier():
    data = simulated(25).set_axis([f"r{i}" for i in range(25)])
    data.loc["r7", ["x", "y"]] = 6, -9
    return data


def test_an_influential_row_is_refitted_to_its_exact_value(outlier):
    model = rc.ols("y ~ x", outlier)
    post = model.sample(priors=ALL_FLAT, seed=1)
    exact, found = exact_loo(model.design.to_numpy(), outlier["y"].to_numpy()), post.loo()
    assert (list(found.refitted), found.bad_k) == (["r7"], 0)
    np.testing.assert_allclose(found.pointwise, exact, atol=0.3)
    with pytest.warns(rc.RegcompareWarning, match=r"unreliable.*'r7'.*max_refits=1 "):
        rough = post.loo(max_refits=0)
    assert rough.bad_k == 1
    assert rough.pointwise["r7"] > exact[7] + 1


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_a_gross_outlier_is_exact_though_no_draw_of_the_refit_comes_near_it(outlier, scale):
    outlier.loc["r7", "y"] = 1000
    model, root = rc.ols(f"y ~ I((x + 2000) * {scale})", outlier, weights="w"), outlier["w"] ** 0.5
    X = np.c_[root, root * outlier["x"]]
    exact = exact_loo(X, (root * outlier["y"]).to_numpy()) + np.log(root)
    found = model.sample(priors=ALL_FLAT, seed=1).loo()
    assert found.pointwise["r7"] == pytest.approx(exact["r7"], abs=0.1)


def test_a_poisson_outlier_matches_the_conjugate_negative_binomial():
    data = pd.DataFrame({"y": [3, 5, 4, 6, 2, 400], "t": [1, 2, 1, 2, 1, 3]})
    found = rc.glm("y ~ 1", data, "poisson", exposure="t").sample(priors=FLAT, seed=1).loo()
    others = data.sum() - data
    exact = stats.nbinom.logpmf(data["y"], others["y"], others["t"] / data["t"].sum())
    assert 5 in found.refitted
    np.testing.assert_allclose(found.pointwise[found.refitted], exact[found.refitted], atol=0.1)


def test_a_refit_keeps_the_prior_when_a_level_loses_its_only_row():
    data = pd.DataFrame({"g": [*"aaaaaaaaab"], "y": [*np.linspace(-1, 1, 9), 7]})
    model, sigma = rc.ols("y ~ 0 + g", data), rc.Uniform(0.999, 1.001)
    found = model.sample(priors={"*": rc.Normal(2, 10), "sigma": sigma}, seed=1).loo()
    assert 9 in found.refitted
    # Without its row, the level's mean follows the prior.
    assert found.pointwise[9] == pytest.approx(stats.norm.logpdf(7, 2, np.sqrt(101)), abs=0.1)
    with pytest.warns(rc.RegcompareWarning, match="without them failed"):
        assert model.sample(priors={"*": rc.Flat(), "sigma": sigma}, seed=1).loo().bad_k == 1


def test_a_frequency_weight_leaves_out_one_observation_at_a_time(outlier):
    outlier.loc["r7", "w"] = 2
    model = rc.ols("y ~ x", outlier, freq_weights="w")
    post, freq = model.sample(priors=ALL_FLAT, seed=1), outlier["w"].astype(int)
    X, y = (np.repeat(x.to_numpy(), freq, axis=0) for x in (model.design, outlier["y"]))
    exact, found = exact_loo(X, y), post.loo()
    assert found.elpd == pytest.approx(exact.sum(), abs=0.5)
    assert found.se == pytest.approx(exact.std(ddof=1) * np.sqrt(len(y)), rel=0.05)
    refit = cross_validation._refit_each(post, np.array([7]))[7]
    assert refit == pytest.approx(exact[freq[:7].sum()], abs=0.1)


def test_student_t_with_a_dispersion_formula_matches_a_refit_by_hand(outlier):
    priors = {"Intercept": rc.Normal(0, 5), "x": rc.Normal(0, 5), "nu": rc.Gamma(4, 1)}
    priors |= {"log_sigma[Intercept]": rc.Normal(0, 1), "log_sigma[z]": rc.Normal(0, 1)}
    options = {"family": "student_t", "dispersion": "~ z", "weights": "w"}
    post = rc.glm("y ~ x", outlier, **options).sample(priors=priors, draws=2000, seed=1)
    rest = rc.glm("y ~ x", outlier.drop("r3"), **options).sample(priors=priors, draws=2000, seed=2)
    row, (a, b, c, d, nu) = outlier.loc["r3"], rest.draws.to_numpy().T
    density = stats.t.logpdf(row.y, nu, a + b * row.x, np.exp(c + d * row.z) / np.sqrt(row.w))
    expected = special.logsumexp(density, b=1 / len(density))
    assert post.loo().pointwise["r3"] == pytest.approx(expected, abs=0.06)
    assert cross_validation._refit_each(post, np.array([3]))[3] == pytest.approx(expected, abs=0.06)


def test_a_subsample_is_within_its_stated_error_and_finds_the_influential_row():
    data = simulated(800)
    data.loc[700, ["x", "n"]] = 7, 3
    post = rc.glm("n ~ x + g", data, "poisson", freq_weights="w").sample(draws=1000, seed=1)
    full, part = post.loo(), post.loo(subsample=400)
    assert 0 < part.subsample_se < 0.5
    assert part.elpd == pytest.approx(full.elpd, abs=3 * part.subsample_se)
    assert part.se == pytest.approx(full.se, rel=1e-3)
    assert part.pareto_k.count() == 400
    assert part.pareto_k[700] == pytest.approx(full.pareto_k[700])
    assert "400 of 800 rows" in repr(part)


def test_long_data_are_subsampled_aloud_and_in_little_memory():
    data = simulated(100_000)
    model = rc.ols("y ~ x + z + g", data)
    post = model.sample(priors=ALL_FLAT, draws=400, seed=1)
    tracemalloc.start()
    with pytest.warns(rc.RegcompareWarning, match="4,000 of 100,000 rows.*standard error"):
        found = post.loo()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # draws × rows would be 320e6
    exact = exact_loo(model.design.to_numpy(), data["y"].to_numpy())
    assert found.elpd == pytest.approx(exact.sum(), abs=0.5)


@pytest.mark.parametrize(
    "option", [{"max_refits": -1}, {"max_refits": 1.5}, {"subsample": 5}, {"subsample": True}]
)
def test_refuses_bad_counts(sat, option):
    with pytest.raises(rc.RegcompareError, match="whole number"):
        rc.ols("sat ~ expend", sat).sample(draws=400, seed=1).loo(**option)


def test_a_subsample_takes_the_rows_of_a_separated_level():
    rng = np.random.default_rng(0)
    x, none = rng.normal(size=3000), np.arange(3000) < 60
    data = {"x": x, "none": none, "y": (rng.logistic(size=3000) < x) & ~none}
    with warnings.catch_warnings(action="ignore", category=rc.RegcompareWarning):
        post = rc.glm("y ~ x + none", data, "binomial").laplace(draws=1000, seed=1)
        whole, part = (post.loo(max_refits=0, subsample=size) for size in (False, 400))
    assert part.bad_k == whole.bad_k == 60
    assert part.elpd == pytest.approx(whole.elpd, abs=0.5)
