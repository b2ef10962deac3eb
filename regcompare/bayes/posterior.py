"""The Bayesian result."""

import copy
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from regcompare.bayes import (
    convergence,
    cross_validation,
    export,
    power_scaling,
    predictive,
    printing,
    r_squared,
)
from regcompare.bayes.in_force import priors_in_force
from regcompare.bayes.joint import JointPrior
from regcompare.bayes.printing import Method, interval
from regcompare.bayes.priors import Prior
from regcompare.design import Rows
from regcompare.errors import ConvergenceWarning, RegcompareError, warn
from regcompare.results import Inference, Quantity, Result
from regcompare.results.hypothesis import evaluate
from regcompare.results.quantity import Transform, check_level
from regcompare.solve import Likelihood

Kind = Literal["posterior", "laplace", "prior"]
TITLES = {"posterior": "Posterior", "laplace": "Laplace approximation", "prior": "Prior"}


class Posterior(Result):
    """Draws from a posterior, from `Model.sample`, `Model.laplace` or `Model.sample_prior`.

    Attributes
    ----------
    kind : {"posterior", "laplace", "prior"}
        Whether the draws come from the sampler, the normal approximation or the prior alone.
    seed : int
        The seed that gives these draws again.
    converged : bool
        Whether the sampler kept its promise on ESS and R-hat. If not, every table of estimates
        raises a `ConvergenceWarning`.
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
        self.likelihood, self.joint_prior, self.seed = likelihood, prior, seed
        self.kind, self._cautions = kind, list(cautions)
        self.log_chains, self._problem, self.converged = chains, problem, problem is None
        self._hold(chains.reshape(-1, chains.shape[-1])[:draws])

    def _hold(self, values: np.ndarray) -> None:
        """Keep (draws, parameters) values, in which the positive parameters are logs."""
        p = len(self.design.columns)
        self.values, self.beta, self.log_extra = values, values[:, :p], values[:, p:]
        self.memo: dict[Any, Any] = {}

    def at(self, values: np.ndarray) -> Self:
        """Return a copy that computes with other `values` in place of the draws."""
        other = copy.copy(self)
        other._hold(values)
        return other

    def _natural(self, values: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[..., self.joint_prior.logged] = np.exp(values[..., self.joint_prior.logged])
        return values

    @property
    def names(self) -> list[str]:
        """The coefficients, then the other parameters."""
        return self.design.names + self.likelihood.extra_names

    @property
    def title(self) -> str:
        """The kind of draws, in words for a heading or a legend."""
        return TITLES[self.kind]

    @property
    def chains(self) -> np.ndarray:
        """The draws as (walkers, steps, parameters)."""
        return self._natural(self.log_chains)

    @property
    def draws(self) -> pd.DataFrame:
        """One row for each draw: the coefficients, then sigma, theta, shape or nu."""
        return pd.DataFrame(self._natural(self.values), columns=self.names)

    @property
    def priors(self) -> dict[str, Prior]:
        """Each parameter's prior in the data's units. A default slope's is a marginal."""
        return priors_in_force(self.joint_prior)

    def log_density(self, rows: Rows) -> np.ndarray:
        """Return the (draws, rows) log density of one observation of each row's outcome."""
        eta = self.predictor(rows).value(self.beta)
        return self.family.log_density(*self.design.response(rows), eta, self.extra_at(rows))

    def infer(
        self, quantity: Quantity, level: float, transform: Transform | None = None
    ) -> Inference:
        self.warn_if_unconverged()
        values = quantity.value(self.beta)
        return summarise_draws(values if transform is None else transform(values), level)

    def infer_coefficients(self, level: float) -> Inference:
        self.warn_if_unconverged()
        return summarise_draws(self.beta, level)

    def infer_extra(self, level: float) -> Inference:
        self.warn_if_unconverged()
        return summarise_draws(self._natural(self.values)[:, self.beta.shape[1] :], level)

    def cov_params(self) -> pd.DataFrame:
        """Return the posterior covariance matrix of the coefficients."""
        self.warn_if_unconverged()
        return self.draws[self.design.names].cov()

    def conf_int(
        self,
        *,
        level: float | None = None,
        alpha: float | None = None,
        method: Method = "equal_tailed",
    ) -> pd.DataFrame:
        """Return 95% credible intervals, or those of `level` or ``1 - alpha``.

        Parameters
        ----------
        method : {"equal_tailed", "hdi"}, default "equal_tailed"
            Leave the same probability on each side, or take the shortest interval. The shortest
            is noisier, and its exponential is not the shortest interval for a ratio.
        """
        self.warn_if_unconverged()
        return self._limits(*interval(self.beta, check_level(level, alpha), method))

    def probability(self, statement: str) -> float:
        """Return the share of the draws in which a statement is true.

        It may use the names in `draws` as they are written, numbers, arithmetic, ``abs``,
        ``exp``, ``log``, ``sqrt``, inequalities, ``and``, ``or`` and ``not``. A result of 0 means
        only that no draw did: the probability is then below about 3 / draws.

        Examples
        --------
        >>> import regcompare as rc
        >>> post = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).sample(seed=1)
        >>> post.probability("abs(log(frac)) > abs(expend) and sigma < 50")
        1.0
        """
        true = evaluate(statement, self.names, self._natural(self.values))
        if true.dtype != bool:
            raise RegcompareError(
                f"{statement!r} is a number and not a statement. Write one such as "
                f"{statement + ' > 0'!r}."
            )
        self.warn_if_unconverged()
        return float(true.mean())

    def diagnostics(self) -> pd.DataFrame:
        """Return ``r_hat, ess_bulk, ess_tail, mcse_mean`` for each parameter."""
        if self.kind != "posterior":
            raise RegcompareError(
                f"These draws ({self.title}) are independent, so there are no chains to diagnose. "
                "diagnostics() is for the result of sample()."
            )
        chains = self.chains
        found = self.memo.get("diagnostics") or convergence.diagnose(chains)  # the sampler's own
        return pd.DataFrame(found | {"mcse_mean": convergence.mcse_mean(chains)}, index=self.names)

    summary = printing.summary
    r2 = r_squared.r2
    loo = cross_validation.loo
    predictive_check = predictive.predictive_check
    prior_sensitivity = power_scaling.prior_sensitivity
    to_arviz = export.to_arviz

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

    def warn_if_unconverged(self) -> None:
        """Warn whoever takes numbers from here: a frame has no place for a footnote."""
        if not self.converged:
            warn(self.notes()[-1], ConvergenceWarning)

    def check_fitted(self, call: str) -> None:
        """Refuse a call that makes no sense for draws from the prior."""
        if self.kind == "prior":
            raise RegcompareError(
                f"{call} needs a posterior, and these are draws from the prior. Use sample()."
            )


def summarise_draws(values: np.ndarray, level: float) -> Inference:
    """Return the mean, SD and equal-tailed interval of each column of (draws, q) values."""
    low, high = interval(values, level)
    untested = np.full(values.shape[1], np.nan)
    return Inference(values.mean(axis=0), values.std(axis=0, ddof=1), low, high, untested, untested)
