"""Posteriors that break a normal approximation, against quadrature or a long Stan run.

The quadrature is written with SciPy's densities and shares nothing with the sampler.
"""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import regcompare as rc

SHARES = np.array([0.05, 0.5, 0.95])
STAN = json.loads((Path(__file__).parents[1] / "reference" / "hard_posteriors.json").read_text())


def by_grid(log_density, **axes):
    """Return each parameter's 5%, 50% and 95% points, from cells with the given edges."""
    middles = np.meshgrid(
        *((e[1:] + e[:-1]) / 2 for e in axes.values()), indexing="ij", sparse=True
    )
    widths = np.meshgrid(*map(np.diff, axes.values()), indexing="ij", sparse=True)
    log_mass = log_density(*middles) + sum(map(np.log, widths))
    mass, found = special.softmax(log_mass), {}
    for i, (name, edges) in enumerate(axes.items()):
        margin = mass.sum(axis=tuple(j for j in range(mass.ndim) if j != i))
        found[name] = np.interp(SHARES, np.r_[0, margin.cumsum()], edges)
    return found


def by_sigma(X, y, loc, scale, sigma_prior, names):
    """Do the same for a linear model with normal priors: a mixture of normals over sigma."""
    edges = np.geomspace(1e-5, 1e3, 1500) * y.std()
    sigma = np.sqrt(edges[1:] * edges[:-1])[:, None]
    spread, U = np.linalg.eigh((X * scale) @ (X * scale).T)
    variance, gap = spread.clip(0) + sigma**2, (y - X @ loc) @ U
    log_mass = stats.norm.logpdf(gap, 0, np.sqrt(variance)).sum(axis=1)
    mass = special.softmax(log_mass + sigma_prior.logpdf(sigma[:, 0]) + np.log(np.diff(edges)))
    found = {"sigma": np.interp(SHARES, np.r_[0, mass.cumsum()], edges)}
    for j, name in list(enumerate(names))[:6]:
        gain = scale[j] ** 2 * X[:, j] @ U
        mean = loc[j] + (gap / variance) @ gain
        sd = np.sqrt(scale[j] ** 2 - (1 / variance) @ gain**2)
        matter = mass > 1e-8
        at = np.linspace((mean - 5 * sd)[matter].min(), (mean + 5 * sd)[matter].max(), 1500)
        below = special.ndtr((at[:, None] - mean[matter]) / sd[matter]) @ mass[matter]
        found[name] = np.interp(SHARES, below, at)
    return found


def wide(centre, scale, reach, count=400):
    """Return edges that are fine near the centre and reach far into the tails."""
    return centre + scale * np.sinh(np.linspace(-1, 1, count) * np.arcsinh(reach / scale))


def columns(n, p):
    i, j = np.arange(1, n + 1)[:, None], np.arange(1, p + 1)
    return pd.DataFrame(np.sin(i * j * np.sqrt(j + 0.5)), columns=[f"x{k}" for k in j])


def logit(x, y, slope, known):
    groups = pd.DataFrame({"x": x, "y": y}).value_counts()

    def log_density(a, b):
        fit = sum(n * special.log_expit((2 * y - 1) * (a + b * x)) for (x, y), n in groups.items())
        return fit + stats.norm.logpdf(a, 0, 10) + known.logpdf(b)

    expected = by_grid(log_density, Intercept=wide(-2, 3, 60, 250), x=wide(0, 0.5, 1e6, 700))
    model = rc.glm("y ~ x", {"x": x, "y": y}, "binomial")
    return model, {"Intercept": rc.Normal(0, 10), "x": slope}, expected


def separation():
    x = np.linspace(-2, 2, 30)
    return logit(x, 1 * (x > 0.3), rc.Normal(0, 10), stats.norm(0, 10))


def separation_cauchy():
    x = np.linspace(-2, 2, 30)
    return logit(x, 1 * (x > 0.3), rc.Cauchy(0, 2.5), stats.cauchy(0, 2.5))


def five_events():
    x, y = np.arange(2000) % 4 - 1.5, np.isin(np.arange(2000), [3, 7, 11, 15, 2]) * 1
    return logit(x, y, rc.Normal(0, 5), stats.norm(0, 5))


def poisson_zeros():
    x, y = np.repeat([0, 1], 10), np.r_[3, 5, 2, 4, 6, 1, 3, 4, 2, 5, np.zeros(10)]

    def log_density(a, b):
        fit = y.sum() * a - 10 * np.exp(a) - 10 * np.exp(a + b)
        return fit + stats.norm.logpdf(a, 0, 10) + stats.norm.logpdf(b, 0, 20)

    expected = by_grid(log_density, Intercept=np.linspace(0, 3, 300), x=np.linspace(-99, 2, 999))
    priors = {"Intercept": rc.Normal(0, 10), "x": rc.Normal(0, 20)}
    return rc.glm("y ~ x", {"x": x, "y": y}, "poisson"), priors, expected


def log_binomial():
    x, events = np.arange(3), np.array([3, 9, 12])

    def log_density(a, top):  # the log risks at the first and last x, which must be negative
        risks = [np.exp(a + (top - a) * each / 2) for each in x]
        fit = sum(stats.binom.logpmf(k, 12, risk) for k, risk in zip(events, risks, strict=True))
        return fit + stats.norm.logpdf(a, 0, 5) + stats.norm.logpdf((top - a) / 2, 0, 5)

    expected = by_grid(log_density, Intercept=np.linspace(-4, 0, 400), top=np.linspace(-1, 0, 400))
    data = {"x": x.repeat(12), "y": 1 * (np.arange(12) < events[:, None]).ravel()}
    priors = {"Intercept": rc.Normal(0, 5), "x": rc.Normal(0, 5)}
    return rc.glm("y ~ x", data, "binomial", "log"), priors, {"Intercept": expected["Intercept"]}


def negative_binomial_on_poisson():
    y = np.random.default_rng(1).poisson(4, 500)

    def log_density(a, theta):
        p = theta / (theta + np.exp(a))
        fit = sum(n * stats.nbinom.logpmf(k, theta, p) for k, n in enumerate(np.bincount(y)))
        return fit + stats.norm.logpdf(a, 0, 5) + stats.halfcauchy.logpdf(theta, 0, 20)

    axes = {"Intercept": np.linspace(1.2, 1.6, 150), "theta": np.geomspace(1, 1e7, 300)}
    priors = {"Intercept": rc.Normal(0, 5), "theta": rc.HalfCauchy(20)}
    return rc.glm("y ~ 1", {"y": y}, "negative_binomial"), priors, by_grid(log_density, **axes)


def linear(n, p, loc=0.0, scale=2.0, units=1.0):
    data = columns(n, p) * units
    X, names = np.c_[np.ones(n), data], ["Intercept", *data]
    y = 1 + (X[:, 1:] / units)[:, 0] + np.random.default_rng(n).normal(size=n)
    locs, scales = np.r_[0, np.full(p, loc)], np.r_[5, np.full(p, scale) / units]
    priors = {name: rc.Normal(a, b) for name, a, b in zip(names, locs, scales, strict=True)}
    expected = by_sigma(X, y, locs, scales, stats.expon(), names)
    return rc.ols("y ~ .", data.assign(y=y)), priors | {"sigma": rc.Exponential(1)}, expected


def wide_with_t_priors():
    # A t prior is a normal one of random variance. Given those, the coefficients integrate out.
    random, data = np.random.default_rng(0), columns(12, 16)
    X, y = data.to_numpy(), random.normal(2 * data["x1"] - data["x2"])
    spread, U = np.linalg.eigh(X * (7 / random.chisquare(7, (3000, 1, 16))) @ X.T)
    squares = (y @ U) ** 2

    def log_density(sigma):
        variance = spread + sigma[:, None, None] ** 2
        fit = -0.5 * (np.log(variance) + squares / variance).sum(axis=2)
        return special.logsumexp(fit, axis=1) - sigma

    priors = {"*": rc.StudentT(7, 0, 1), "sigma": rc.Exponential(1)}
    expected = by_grid(log_density, sigma=np.linspace(0, 5, 101))
    return rc.ols("y ~ 0 + .", data.assign(y=y)), priors, expected


def one_mean(y, family, priors, log_density, **axes):
    return rc.glm("y ~ 1", {"y": y}, family), priors, by_grid(log_density, **axes)


def normal_mean(mean, known, edges, sigma=None, top=300):
    sigma = sigma or (rc.HalfCauchy(1), stats.halfcauchy())
    y = 10 + stats.norm.ppf(np.linspace(0.04, 0.96, 12))

    def log_density(a, s):
        return sum(stats.norm.logpdf(v, a, s) for v in y) + known.logpdf(a) + sigma[1].logpdf(s)

    priors = {"Intercept": mean, "sigma": sigma[0]}
    axes = {"Intercept": edges, "sigma": np.geomspace(0.2, top, 300)}
    return one_mean(y, "gaussian", priors, log_density, **axes)


def gamma_conflict():
    y = np.exp(-6 + 0.1 * stats.norm.ppf(np.linspace(0.04, 0.96, 24)))

    def log_density(a, shape):
        fit = sum(stats.gamma.logpdf(v, shape, scale=np.exp(a) / shape) for v in y)
        return fit + stats.norm.logpdf(a, 0, 0.431) + stats.expon.logpdf(shape, 0, 100)

    priors = {"Intercept": rc.Normal(0, 0.431), "shape": rc.Exponential(0.01)}
    axes = {"Intercept": wide(-6, 0.2, 8, 700), "shape": np.geomspace(0.03, 400, 300)}
    return one_mean(y, "gamma", priors, log_density, **axes)


def student_outliers(y):
    def log_density(a, s, nu):
        fit = sum(np.log1p(((v - a) / s) ** 2 / nu) for v in y) * -(nu + 1) / 2
        fit = fit + len(y) * (stats.t.logpdf(0, nu) - np.log(s))
        prior = stats.norm.logpdf(a, 0, 100) + stats.expon.logpdf(s, 0, 100)
        return fit + prior + stats.gamma.logpdf(nu, 2, 0, 10)

    priors = {"Intercept": rc.Normal(0, 100), "sigma": rc.Exponential(0.01)}
    axes = {"sigma": np.geomspace(0.05, 900, 110), "nu": np.geomspace(0.05, 200, 70)}
    return one_mean(y, "student_t", priors, log_density, Intercept=wide(0, 0.3, 400, 170), **axes)


def cauchy_spikes():
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=2)) * 20)
    y = (np.arange(80) // 4 < np.tile([2, 10, 10, 18], 20)) * 1

    def log_density(a, b):
        rows = zip(X, y, strict=True)
        fit = sum(special.log_expit((2 * v - 1) * (a * x[0] + b * x[1])) for x, v in rows)
        return fit + stats.cauchy.logpdf(a, 0, 0.02) + stats.cauchy.logpdf(b, 0, 0.02)

    model = rc.glm("y ~ 0 + a + b", {"a": X[:, 0], "b": X[:, 1], "y": y}, "binomial")
    edges = wide(0, 0.01, 6, 300)
    return model, {"*": rc.Cauchy(0, 0.02)}, by_grid(log_density, a=edges, b=edges)


def stan(name, family, slopes, **more):
    case = STAN[name]
    model = rc.glm("y ~ .", columns(case["n"], case["p"]).assign(y=case["y"]), family)
    names = ["Intercept", *(f"x{j + 1}" for j in range(case["p"])), *more]
    expected = dict(zip(names, np.transpose(case["quantiles"]), strict=True))
    return model, {"Intercept_centered": rc.Normal(0, 2.5), "*": slopes, **more}, expected


CLEAN = stats.norm.ppf(np.linspace(0.03, 0.97, 16))
CASES = {
    "complete separation": separation,
    "separation, Cauchy prior": separation_cauchy,
    "5 events in 2,000 rows": five_events,
    "a Poisson group of zeros": poisson_zeros,
    "negative binomial on Poisson data": negative_binomial_on_poisson,
    "a log link with a risk of 1": log_binomial,
    "8 rows": lambda: linear(8, 4),
    "more columns than rows": lambda: linear(10, 25),
    "200 coefficients": lambda: linear(230, 200),
    "columns scaled by 1e9 and 1e-9": lambda: linear(30, 2, units=np.array([1e9, 1e-9])),
    "two modes, normal prior": lambda: normal_mean(
        rc.Normal(0, 1.35), stats.norm(0, 1.35), np.linspace(-8, 14, 700)
    ),
    "two modes, Cauchy prior": lambda: normal_mean(
        rc.Cauchy(7, 1e-5), stats.cauchy(7, 1e-5), wide(7, 1e-5, 9, 2500)
    ),
    "two modes, gamma family": gamma_conflict,
    "four modes, Cauchy priors": cauchy_spikes,
    "mode on a Uniform's edge": lambda: normal_mean(
        rc.Uniform(0, 9), stats.uniform(0, 9), np.linspace(0, 9, 900)
    ),
    "sigma on a Uniform's edge": lambda: normal_mean(
        rc.Cauchy(0, 5),
        stats.cauchy(0, 5),
        np.linspace(9, 11, 300),
        sigma=(rc.Uniform(0, 0.5), stats.uniform(0, 0.5)),
        top=0.5,
    ),
    "gross outliers": lambda: student_outliers(np.r_[CLEAN, 300, -500, 1000]),
    "a cluster of outliers": lambda: student_outliers(np.r_[CLEAN, 100 + CLEAN[1::2]]),
    "logit with 200 coefficients": lambda: stan("logit_200", "binomial", rc.Normal(0, 0.5)),
    "logit with more columns than rows": lambda: stan("logit_wide", "binomial", rc.Normal(0, 2.5)),
    "more columns than rows, t priors": wide_with_t_priors,
    "gamma on 8 rows": lambda: stan(
        "gamma_8", "gamma", rc.Normal(0, 2.5), shape=rc.Exponential(0.1)
    ),
}


def worst_error(draws, expected):
    """Return the largest gap from a true quantile's share, in SEs of draws / 4 independent ones."""
    found = np.array(
        [(draws[name].to_numpy()[:, None] < at).mean(0) for name, at in expected.items()]
    )
    return np.abs((found - SHARES) / np.sqrt(SHARES * (1 - SHARES) / (len(draws) / 4))).max()


@pytest.mark.filterwarnings("ignore:.*heavy tail")
@pytest.mark.parametrize("name", CASES)
def test_converges_to_the_true_quantiles(name):
    model, priors, expected = CASES[name]()
    posterior = model.sample(priors=priors, seed=1)
    assert posterior.converged
    # Bonferroni's 5% limit: the cases compare from 3 to 603 quantiles.
    assert worst_error(posterior.draws, expected) < stats.norm.isf(0.025 / (3 * len(expected)))
