import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import regcompare as rc
from regcompare.comparison import change_bootstrap


def simulated(n, seed=0):
    random = np.random.default_rng(seed)
    z, u, e = random.normal(size=(3, n))
    x = 0.5 * z + u
    mean = np.exp(0.3 * x + 0.4 * z)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "y": x + z + np.exp(z / 3) * e,
            "event": random.binomial(1, special.expit(0.5 * x + z)),
            "count": random.negative_binomial(3, 3 / (3 + mean)),
            "size": random.gamma(4, mean / 4),
            "w": random.uniform(0.5, 2, n),
            "f": random.integers(1, 4, n),
        }
    )


def compared(y, data, family="gaussian", priors=None, draws=400, seed=1, **options):
    """The bootstrap reads no posterior draws, so the quick approximation will do."""
    models = [rc.glm(f"{y} ~ {terms}", data, family, **options) for terms in ("x", "x + z")]
    return rc.compare([m.laplace(priors=priors, draws=draws, seed=seed) for m in models])


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
def test_each_refit_is_the_weighted_posterior_mode_that_scipy_finds(family):
    data, y = simulated(30), "event" if family == "binomial" else "y"
    priors = {"Intercept": rc.Normal(0, 2), "x": rc.StudentT(4, 1, 0.5), "z": rc.Normal(0, 0.3)}
    extra = {} if family == "binomial" else {"sigma": rc.Exponential(1)}
    posterior = rc.glm(f"{y} ~ x + z", data, family).laplace(priors=priors | extra)
    weights = np.random.default_rng(1).exponential(size=(3, 30))
    refit = change_bootstrap._Penalised(posterior).refit(posterior.design.sample.rows)
    found, unfinished = refit(weights)
    X, y = np.c_[np.ones(30), data[["x", "z"]]], data[y].to_numpy()

    def loss(point, w):
        b, eta = point[:3], X @ point[:3]
        prior = -(b[0] ** 2) / 8 + stats.t.logpdf(b[1], 4, 1, 0.5) - b[2] ** 2 / 0.18
        if family == "binomial":
            return -prior - w @ (y * eta - np.logaddexp(0, eta))
        sigma = np.exp(point[3])  # the mode is that of log sigma
        return -prior + sigma - point[3] + w @ (point[3] + ((y - eta) / sigma) ** 2 / 2)

    assert not unfinished
    for w, ours in zip(weights, found, strict=True):
        best = optimize.minimize(loss, np.zeros(3 + len(extra)), (w,)).x
        np.testing.assert_allclose(ours, best[:3], atol=2e-4)


def test_least_squares_matches_a_plain_loop_over_dirichlet_weights():
    data, random = simulated(40), np.random.default_rng(5)
    X, gaps = np.c_[data["x"], np.ones(40), data["z"]], []
    y, precision = data["y"].to_numpy(), data["w"].to_numpy()
    for w in random.dirichlet(data["f"], 3000) * precision:
        crude, full = (np.linalg.solve(M.T * w @ M, M.T * w @ y)[0] for M in (X[:, :2], X))
        gaps.append(full - crude)
    row = compared("y", data, draws=8000, weights="w", freq_weights="f").change("x").iloc[0]
    sd = np.std(gaps)  # each bound is about four Monte Carlo errors
    assert row.estimate == pytest.approx(np.mean(gaps), abs=0.09 * sd)
    assert row.std_error == pytest.approx(sd, rel=0.07)
    limits = np.quantile(gaps, [0.025, 0.975])
    assert [row.conf_low, row.conf_high] == pytest.approx(limits, abs=0.25 * sd)
    assert (row.method, row.inference) == ("bayesian", "Bayesian bootstrap")
    assert np.isnan(row.p_value)


@pytest.mark.parametrize(
    ("y", "family", "options"),
    [
        ("y", "gaussian", {"freq_weights": "f"}),
        ("y", "gaussian", {"priors": {"*": rc.Normal(0, 0.03)}}),
        ("y", "gaussian", {"priors": {"x": rc.Uniform(0, 1.6)}}),
        ("y", "gaussian", {"dispersion": "~ z"}),
        ("y", "student_t", {}),
        ("event", "binomial", {"link": "probit"}),
        ("count", "negative_binomial", {}),
        ("size", "gamma", {"weights": "w"}),
    ],
)
def test_linearising_agrees_with_refitting(y, family, options, monkeypatch):
    cmp = compared(y, simulated(500), family, **options)
    refitted = cmp.decompose("x")
    monkeypatch.setattr(change_bootstrap, "MOST_ROWS", 499)
    linear = cmp.decompose("x")
    assert set(linear["inference"]) == {"Bayesian bootstrap, linearised"}
    sd = refitted["std_error"]  # 400 draws give an SD to 3.5% and a mean to 0.05 SD
    np.testing.assert_allclose(linear["std_error"], sd, rtol=0.15, atol=0.1 * sd.max())
    np.testing.assert_allclose(linear["estimate"], refitted["estimate"], atol=0.25 * sd.max())


def test_the_seed_alone_decides_the_draws(monkeypatch):
    data = simulated(60)
    sampled = rc.compare(
        ["event ~ x", "event ~ x + z"],
        data,
        family="binomial",
        method="bayesian",
        draws=400,
        seed=1,
    ).change("x")
    monkeypatch.setattr("regcompare.parallel.THREADS", 1)
    same, other = (compared("event", data, "binomial", seed=s).change("x") for s in (1, 2))
    pd.testing.assert_frame_equal(sampled, same)
    assert other["estimate"][0] != same["estimate"][0]


def test_a_tight_prior_on_the_covariate_stops_the_change():
    data = simulated(100)
    loose = compared("y", data).change("x")["estimate"][0]
    tight = rc.ols("y ~ x + z", data).laplace(priors={"z": rc.Normal(0, 0.001)}, draws=200, seed=1)
    cmp = rc.compare([rc.ols("y ~ x", data).laplace(draws=200, seed=1), tight])
    assert abs(cmp.change("x")["estimate"][0]) < 0.01 * abs(loose)


def test_separation_of_the_term_warns_that_the_interval_is_too_narrow():
    data = simulated(60).assign(x=lambda d: d["event"] * (d["z"] > 0.5))
    cmp = compared("event", data, "binomial", priors={"*": rc.Normal(0, 2)})
    with pytest.warns(rc.EstimabilityWarning, match="too narrow"):
        assert np.isfinite(cmp.change("x")["estimate"][0])
