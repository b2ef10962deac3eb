"""The Bayesian result."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from regcompare.bayes import convergence
from regcompare.bayes.density import Density
from regcompare.bayes.joint import JointPrior, Priors, joint_prior
from regcompare.errors import ConvergenceWarning, RegcompareError, warn
from regcompare.labels import label
from regcompare.results import Inference, Quantity, Result, Summary
from regcompare.results.quantity import check_level
from regcompare.results.result import Transform
from regcompare.solve import Likelihood

MIN_DRAWS, MAX_DRAWS = 100, 1_000_000

Kind = Literal["posterior", "laplace", "prior"]
TITLES = {"posterior": "Posterior", "laplace": "Laplace approximation", "prior": "Prior"}


def settle_seed(seed: Any) -> int:
    """Return the seed, or a fresh one that the result can report."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**32))
    if not isinstance(seed, Integral) or seed < 0:
        raise RegcompareError(f"seed={seed!r} must be a whole number, 0 or more.")
    return int(seed)


def check_draws(draws: Any) -> None:
    if not isinstance(draws, Integral) or not MIN_DRAWS <= int(draws) <= MAX_DRAWS:
        raise RegcompareError(
            f"draws={draws!r} must be a whole number from {MIN_DRAWS} to {MAX_DRAWS:,}."
        )


def sample(likelihood: Likelihood, priors: Priors | None, draws: int, seed: Any) -> "Posterior":
    """Sample the posterior, and warn if the sampler could not keep its promise."""
    from regcompare.bayes import sampler  # emcee takes a second to import

    check_draws(draws)
    seed, prior = settle_seed(seed), joint_prior(likelihood, priors)
    density = Density(likelihood, prior, sampler.count_walkers(draws))
    chains, problem = sampler.run(density, draws, seed, lambda x: density.bounds.psi(x) @ prior.B.T)
    posterior = Posterior(likelihood, prior, chains, draws, seed, problem)
    for note in posterior.notes():
        warn(note, ConvergenceWarning)
    return posterior


class Posterior(Result):
    """Draws from a posterior, from `Model.sample`, `Model.laplace` or `Model.sample_prior`.

    Attributes
    ----------
    kind : {"posterior", "laplace", "prior"}
        Whether the draws come from the sampler, the normal approximation or the prior alone.
    seed : int
        The seed that gives these draws again.
    converged : bool
        Whether the sampler kept its promise on ESS and R-hat.
    """

    method = "bayesian"

    def __init__(
        self,
        likelihood: Likelihood,
        prior: JointPrior,
        chains: np.ndarray,
        draws: int,
        seed: int,
        problem: str | None = None,
        *,
        kind: Kind = "posterior",
        cautions: Sequence[str] = (),
    ) -> None:
        self.kind, self._cautions = kind, list(cautions)
        self.likelihood, self.joint_prior, self.seed = likelihood, prior, seed
        self._chains, self._problem, self.converged = chains, problem, problem is None
        pooled, p = chains.reshape(-1, chains.shape[-1])[:draws], len(self.design.columns)
        self.beta, self.log_extra = pooled[:, :p], pooled[:, p:]

    @property
    def names(self) -> list[str]:
        """The coefficients, then the other parameters."""
        return self.design.names + self.likelihood.extra_names

    @property
    def title(self) -> str:
        """The kind of draws, in words for a heading or a legend."""
        return TITLES[self.kind]

    def _natural(self, values: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[..., self.joint_prior.logged] = np.exp(values[..., self.joint_prior.logged])
        return values

    @property
    def chains(self) -> np.ndarray:
        """The draws as (walkers, steps, parameters)."""
        return self._natural(self._chains)

    @property
    def draws(self) -> pd.DataFrame:
        """One row for each draw: the coefficients, then sigma, theta, shape or nu."""
        return pd.DataFrame(self._natural(np.c_[self.beta, self.log_extra]), columns=self.names)

    def infer(
        self, quantity: Quantity, level: float, transform: Transform | None = None
    ) -> Inference:
        values = quantity.value(self.beta)
        return summarise_draws(values if transform is None else transform(values), level)

    def infer_extra(self, level: float) -> Inference:
        return summarise_draws(self.draws.to_numpy()[:, self.beta.shape[1] :], level)

    def cov_params(self) -> pd.DataFrame:
        """Return the posterior covariance matrix of the coefficients."""
        return self.draws[self.design.names].cov()

    def diagnostics(self) -> pd.DataFrame:
        """Return ``r_hat, ess_bulk, ess_tail, mcse_mean`` for each parameter."""
        chains = self.chains
        found = convergence.diagnose(chains) | {"mcse_mean": convergence.mcse_mean(chains)}
        return pd.DataFrame(found, index=self.names)

    def notes(self) -> list[str]:
        """Return what a reader of this posterior must be told."""
        notes = list(self._cautions)
        if self.kind == "prior":
            notes.insert(0, "These are draws from the prior: they have not learnt from the data.")
        if self.kind == "laplace":
            notes.insert(0, "This is a normal approximation at the mode; sample() is exact.")
        if not self.converged:
            notes.append(
                f"The posterior of {self.formula!r} has not converged: {self._problem}. Do not "
                "report it. Tighter priors or fewer terms usually help."
            )
        return notes

    def summary(self, *, level: float = 0.95) -> Summary:
        """Return the model, its posterior and the sampler's diagnostics, for reading."""
        found = summarise_draws(self.draws.to_numpy(), check_level(level))
        columns = dict(zip(("mean", "sd", "conf_low", "conf_high"), found, strict=False))
        table = pd.DataFrame(columns, index=self.names).join(self.diagnostics())
        facts = self.facts() | {"Draws": f"{len(self.beta):,}, seed {self.seed}"}
        return Summary(self.title, facts, [table.rename(index=label)], self.notes())


def summarise_draws(values: np.ndarray, level: float) -> Inference:
    """Return the mean, SD and equal-tailed interval of each column of (draws, q) values."""
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)
    untested = np.full(values.shape[1], np.nan)
    return Inference(values.mean(axis=0), values.std(axis=0, ddof=1), low, high, untested, untested)
