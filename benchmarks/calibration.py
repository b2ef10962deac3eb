"""Simulation-based calibration (Talts et al. 2018) of the sampler, in every family.

Draw parameters from the prior and an outcome from the model, then sample the posterior. If the
sampler is right, the rank of each true value among its draws is uniform. NumPy does the
simulating, so an error in a family's density or in a prior shows too.

    python benchmarks/calibration.py [family ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import special, stats

import regcompare as rc

REPLICATIONS = 500
ROWS = 20  # few, so that the posteriors are far from normal
EXTRAS = {
    "sigma": (rc.Exponential(1), lambda random: random.exponential()),
    "theta": (rc.LogNormal(1, 1), lambda random: random.lognormal(1, 1)),
    "shape": (rc.Gamma(4, 1), lambda random: random.gamma(4)),
    "nu": (rc.Gamma(2, 0.1), lambda random: random.gamma(2, 10)),
}
FAMILIES = {
    "gaussian": (["sigma"], lambda random, eta, sigma: random.normal(eta, sigma)),
    "binomial": ([], lambda random, eta: random.binomial(1, special.expit(eta))),
    "poisson": ([], lambda random, eta: random.poisson(np.exp(eta))),
    "negative_binomial": (
        ["theta"],
        lambda random, eta, theta: random.poisson(random.gamma(theta, np.exp(eta) / theta)),
    ),
    "gamma": (["shape"], lambda random, eta, shape: random.gamma(shape, np.exp(eta) / shape)),
    "student_t": (
        ["sigma", "nu"],
        lambda random, eta, sigma, nu: eta + sigma * random.standard_t(nu, ROWS),
    ),
}


def ranks(family, replications, draws=4000):
    """Return, for each replication, the share of draws below each true value."""
    random = np.random.default_rng(list(FAMILIES).index(family))
    extras, simulate = FAMILIES[family]
    priors = {"Intercept": rc.Normal(0.5, 1), "*": rc.Normal(0, 1)}
    priors |= {name: EXTRAS[name][0] for name in extras}
    found = []
    while len(found) < replications:
        a, b = (random.normal(size=(2, ROWS)) + random.normal(size=ROWS)) / np.sqrt(2)
        beta, extra = random.normal([0.5, 0, 0]), [EXTRAS[name][1](random) for name in extras]
        y = simulate(random, beta[0] + beta[1] * a + beta[2] * b, *extra)
        # These outcomes are refused. Choosing by the data alone leaves the ranks uniform.
        if np.ptp(y) == 0 or (family != "binomial" and y.max() == 1):
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rc.ConvergenceWarning)
            model = rc.glm("y ~ a + b", {"y": y, "a": a, "b": b}, family)
            posterior = model.sample(priors=priors, draws=draws, seed=len(found))
        below = (posterior.draws < np.r_[beta, extra]).mean()
        found.append({**below, "converged": posterior.converged})
    return pd.DataFrame(found)


def uniformity(shares):
    """Return the p-value of a chi-squared test on ten equal bins."""
    return stats.chisquare(np.histogram(shares, 10, (0, 1))[0]).pvalue


def main(families):
    print("| family | parameter | p-value | inside 50% | inside 90% | runs that warned |")
    print("|---|---|---|---|---|---|")
    for family in families:
        table = ranks(family, REPLICATIONS)
        warned = (~table.pop("converged")).sum()
        for name, shares in table.items():
            half, most = (((shares - 0.5).abs() < level / 2).mean() for level in (0.5, 0.9))
            cells = f"{uniformity(shares):.2f} | {half:.1%} | {most:.1%} | {warned}"
            print(f"| {family} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or FAMILIES)
