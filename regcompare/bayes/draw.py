"""The three ways to get a `Posterior`: by emcee, by a normal approximation, or from the prior."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from regcompare.bayes.approximation import approximate
from regcompare.bayes.density import Density
from regcompare.bayes.identified import cautions, check_proper
from regcompare.bayes.joint import JointPrior, Priors, joint_prior
from regcompare.bayes.posterior import Posterior
from regcompare.errors import ConvergenceWarning, EstimabilityWarning, RegcompareError, warn
from regcompare.results.simulation import settle_seed
from regcompare.solve import Likelihood

MIN_DRAWS, MAX_DRAWS = 100, 1_000_000


def check_draws(draws: Any) -> None:
    if not isinstance(draws, Integral) or not MIN_DRAWS <= int(draws) <= MAX_DRAWS:
        raise RegcompareError(
            f"draws={draws!r} must be a whole number from {MIN_DRAWS} to {MAX_DRAWS:,}."
        )


def sample(likelihood: Likelihood, priors: Priors | None, draws: int, seed: Any) -> Posterior:
    """Sample the posterior, and warn if the sampler could not keep its promise."""
    check_draws(draws)
    seed, prior = settle_seed(seed), joint_prior(likelihood, priors)
    check_proper(likelihood, prior)
    undecided = cautions(likelihood, prior)
    return _announced(sample_with(likelihood, prior, draws, seed, undecided), undecided)


def sample_with(
    likelihood: Likelihood, prior: JointPrior, draws: int, seed: int, notes: Sequence[str] = ()
) -> Posterior:
    """Sample under a prior that is already built, with no checks and no warnings."""
    from regcompare.bayes import sampler  # emcee takes a second to import

    chains, diagnostics, problem = sampler.run(likelihood, prior, draws, seed)
    posterior = Posterior(likelihood, prior, chains, draws, seed, problem, cautions=notes)
    posterior.memo["diagnostics"] = diagnostics
    return posterior


def laplace(likelihood: Likelihood, priors: Priors | None, draws: int, seed: Any) -> Posterior:
    """Draw from the normal approximation at the mode, and warn where it is plainly poor."""
    check_draws(draws)
    seed, prior = settle_seed(seed), joint_prior(likelihood, priors)
    check_proper(likelihood, prior)
    values, doubts = approximate(Density(likelihood, prior), draws, seed)
    notes = cautions(likelihood, prior) + doubts
    result = Posterior(likelihood, prior, values[None], draws, seed, kind="laplace", cautions=notes)
    return _announced(result, notes)


def sample_prior(likelihood: Likelihood, priors: Priors | None, draws: int, seed: Any) -> Posterior:
    """Draw independently from the prior."""
    check_draws(draws)
    seed, prior = settle_seed(seed), joint_prior(likelihood, priors)
    values = np.random.default_rng(seed).random((len(prior.priors), draws))
    for row, each, logged in zip(values, prior.priors, prior.logged, strict=True):
        row[:] = each.quantile(row, low=0.0 if logged else -np.inf)
        if logged:  # a vague gamma prior has draws that round to 0
            row[:] = np.log(np.maximum(row, np.finfo(float).tiny))
    chains = (prior.B @ prior.inverse @ values).T[None]
    return Posterior(likelihood, prior, chains, draws, seed, kind="prior")


def _announced(posterior: Posterior, undecided: Sequence[str]) -> Posterior:
    for note in undecided:
        warn(note, EstimabilityWarning)
    if not posterior.converged:
        for note in posterior.notes():
            if note not in undecided:
                warn(note, ConvergenceWarning)
    return posterior
