"""How often the 95% interval of `change` holds the true change.

    python benchmarks/change_coverage.py [simulations]

Each simulation draws 300 rows and measures the change in x from ``y ~ x`` to ``y ~ x + z``. The
script prints a Markdown table, and fails if a coverage is outside its band.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

import regcompare as rc

ROWS, CLUSTERS, DRAWS = 300, 30, 1000
FORMULAS = {"Crude": "y ~ x", "Adjusted": "y ~ x + z"}
LINEAR_CHANGE = -0.5 / 1.25  # minus the slope of z on x, since z has a coefficient of 1


class Scenario(NamedTuple):
    draw: Callable[[np.random.Generator], dict]
    truth: float
    family: str = "gaussian"
    most: float = 0.975


def linear(random, spread=lambda x, z: 1.0):
    z, u, e = random.normal(size=(3, ROWS))
    x = 0.5 * z + u
    return {"x": x, "z": z, "y": x + z + spread(x, z) * e}


def clustered(random):
    group = np.arange(ROWS) % CLUSTERS
    shared = random.normal(size=(3, CLUSTERS))[:, group]
    z, u, e = np.sqrt(0.3) * shared + np.sqrt(0.7) * random.normal(size=(3, ROWS))
    x = 0.5 * z + u
    return {"x": x, "z": z, "y": x + z + e, "group": group}


def logistic(random):
    z, u = random.normal(size=(2, ROWS))
    x = 0.5 * z + u
    return {"x": x, "z": z, "y": random.binomial(1, special.expit(0.5 * x + z))}


def unrelated(random):
    x, z, e = random.normal(size=(3, ROWS))
    return {"x": x, "z": z, "y": x + e}


def logistic_change():
    """Solve the crude logit's score equation by quadrature. By symmetry its intercept is 0."""
    nodes, weights = special.roots_hermitenorm(80)
    z, mass = nodes[:, None], np.outer(weights, weights)
    x = 0.5 * z + nodes
    risk = special.expit(0.5 * x + z)
    return 0.5 - optimize.brentq(lambda b: (mass * x * (risk - special.expit(b * x))).sum(), 0, 3)


SCENARIOS = {
    "linear": Scenario(linear, LINEAR_CHANGE),
    "variance depends on the term": Scenario(
        lambda random: linear(random, lambda x, z: np.exp(x / 2)), LINEAR_CHANGE
    ),
    "variance depends on the added covariate": Scenario(
        lambda random: linear(random, lambda x, z: np.exp(z / 2)), LINEAR_CHANGE
    ),
    "clustered": Scenario(clustered, LINEAR_CHANGE),
    "logistic": Scenario(logistic, logistic_change(), "binomial"),
    "linear, covariate unrelated to both": Scenario(unrelated, 0.0, most=1.0),
}


def covers(scenario, seed, draws=DRAWS):
    """Return whether each method's interval holds the truth in one simulation."""
    data = scenario.draw(np.random.default_rng(seed))
    if "group" in data:
        cmp = rc.compare(FORMULAS, data, cluster="group")
    else:
        # The bootstrap reads a posterior's prior, seed and number of draws, and not its draws,
        # so laplace() gives the same change as sample() in a fraction of the time.
        fits = rc.compare(FORMULAS, data, family=scenario.family, method="frequentist").fits
        posteriors = {
            name: rc.Model(fit.likelihood).laplace(draws=draws, seed=seed)
            for name, fit in fits.items()
        }
        cmp = rc.Comparison(list(FORMULAS), fits, posteriors)
    table = cmp.change("x").set_index("method")
    return (table["conf_low"] <= scenario.truth) & (scenario.truth <= table["conf_high"])


def coverage(scenario, simulations, draws=DRAWS):
    """Return each method's share of intervals that hold the truth."""
    return sum(covers(scenario, seed, draws) for seed in range(simulations)) / simulations


def main(simulations=2000):
    print("| scenario | true change | frequentist | Bayesian |\n|---|---|---|---|")
    failed = False
    for name, scenario in SCENARIOS.items():
        found = coverage(scenario, simulations)
        cells = [f"{found[m]:.2%}" if m in found else "" for m in ("frequentist", "bayesian")]
        print(f"| {name} | {scenario.truth:.3f} | {' | '.join(cells)} |", flush=True)
        failed |= not found.between(0.92, scenario.most).all()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
