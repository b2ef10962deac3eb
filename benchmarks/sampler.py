"""Time the five SAT models, and our move against emcee's stretch move on the same log density.

    python benchmarks/sampler.py

ESS is the smallest bulk ESS over the parameters. Our time is the whole call, from the formula to
the diagnostics. The stretch move is timed on sampling alone, starts from our draws so that it
needs no burn-in, and is spared the gradient wherever that is separate work. Its walkers interact,
so its ESS comes from emcee's own autocorrelation time.
"""

import time

import emcee
import numpy as np
import pandas as pd
from common import publish
from scipy import special

import regcompare as rc
from regcompare.bayes.density import Density

SAT_MODELS = [
    "sat ~ expend",
    "sat ~ expend + frac",
    "sat ~ expend + log(frac)",
    "sat ~ expend + log(frac) + ratio",
    "sat ~ expend + log(frac) + ratio + salary",
]
CASES = [
    ("gaussian", 50, 3),
    ("gaussian", 100_000, 20),
    ("binomial", 3000, 5),
    ("poisson", 3000, 5),
]
WALKERS, STEPS = 64, 1500


def timed(job, repeats=5):
    """Return the last result and the median time, after one run to warm up."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return result, np.median(seconds[1:])


def simulated(family, rows, columns):
    """Return data whose predictors correlate at 0.5."""
    random = np.random.default_rng(1)
    X = (random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))) / np.sqrt(2)
    eta = 0.3 + X @ random.normal(0, 0.7 / np.sqrt(columns), columns)
    outcomes = {
        "gaussian": random.normal(eta),
        "binomial": random.binomial(1, special.expit(eta)),
        "poisson": random.poisson(np.exp(eta)),
    }
    return pd.DataFrame(X).add_prefix("x").assign(y=outcomes[family])


def stretch_rate(posterior):
    """Return the ESS per second of emcee's default move."""
    prior, likelihood = posterior.joint_prior, posterior.likelihood
    density = Density(likelihood, prior, WALKERS // 2)  # it moves half of them at a time
    (block,) = density.blocks

    def log_density(psi):
        if likelihood.is_linear:
            return density(psi)[0]
        eta, extra = likelihood.predictors(block, psi)
        return density.log_prior(psi)[0] + likelihood.family.summed(block.y, None, eta, extra).value

    draws = np.c_[posterior.beta, posterior.log_extra]
    start = np.linalg.solve(prior.B, draws[:: len(draws) // WALKERS][:WALKERS].T).T
    sampler = emcee.EnsembleSampler(WALKERS, density.size, log_density, vectorize=True)
    state = emcee.State(start, random_state=np.random.RandomState(1).get_state())
    began = time.perf_counter()
    sampler.run_mcmc(state, STEPS)
    seconds = time.perf_counter() - began
    lag = emcee.autocorr.integrated_time(sampler.get_chain() @ prior.B.T, tol=0).max()
    return WALKERS * STEPS / lag / seconds


def compare_moves(family, rows, columns):
    data = simulated(family, rows, columns)
    posterior, seconds = timed(lambda: rc.glm("y ~ .", data, family).sample(seed=1))
    ours, theirs = posterior.diagnostics()["ess_bulk"].min() / seconds, stretch_rate(posterior)
    return f"| {family} {rows:,} × {columns} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:,.0f} |"


def main():
    sat = rc.datasets.load("sat")
    seconds = timed(lambda: rc.compare(SAT_MODELS, sat, seed=1).tidy())[1]
    lines = [f"Five SAT models, both methods: {seconds:.3f} s.\n"]
    lines += ["| model | our ESS/s | stretch move's ESS/s | ratio |", "|---|---|---|---|"]
    publish("sampler", "\n".join([*lines, *(compare_moves(*case) for case in CASES)]))


if __name__ == "__main__":
    main()
