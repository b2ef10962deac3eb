"""Bayesian R²: the variance of the fitted means, as a share of that plus the residual variance."""

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.design import Rows
from regcompare.design.sample import add_tuples
from regcompare.errors import RegcompareError
from regcompare.results.quantity import evenly

if TYPE_CHECKING:
    from regcompare.bayes.posterior import Posterior

_CELLS = 2**24  # draws × rows worked through by default
_FEWEST_DRAWS = 32


def r2(self: "Posterior", *, draws: int | None = None) -> pd.Series:
    """Return the Bayesian R² of each draw (Gelman, Goodrich, Gabry and Vehtari 2019).

    It is the variance of the rows' means, over that plus the variance that the model expects
    around them, so it lies between 0 and 1. A comparison's `bayes_r2` is its mean.

    Parameters
    ----------
    draws : int, optional
        How many draws to use. The default is all of them for a linear model or up to about
        4,000 rows. On longer data, where R² hardly varies, it is fewer, and at least 32.

    Examples
    --------
    >>> import regcompare as rc
    >>> post = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).sample(seed=1)
    >>> print(post.r2().mean().round(1))
    0.9
    """
    self.warn_if_unconverged()
    total = len(self.values)
    if draws is None:
        most = max(_CELLS // self.design.sample.size, _FEWEST_DRAWS)
        draws = total if _needs_no_rows(self) else min(most, total)
    if not isinstance(draws, Integral) or not 1 <= draws <= total:
        raise RegcompareError(f"draws={draws!r} must be a whole number from 1 to {total:,}.")
    if ("r2", draws) not in self.memo:  # a comparison asks each time it is printed
        self.memo["r2", draws] = _r2(self.at(evenly(self.values, draws)))
    return self.memo["r2", draws].copy()


def _needs_no_rows(posterior: "Posterior") -> bool:
    plain = posterior.family.link.name == "identity" and posterior.design.dispersion is None
    return plain and "sigma" in posterior.family.extra


def _r2(posterior: "Posterior") -> pd.Series:
    with np.errstate(all="ignore"):  # a prior's means may overflow
        explained, noise = (_from_triangle if _needs_no_rows(posterior) else _from_rows)(posterior)
        explained = explained / max(posterior.nobs - 1, 1)
        return pd.Series(explained / (explained + noise), name="r2")


def _from_triangle(posterior: "Posterior") -> tuple[np.ndarray, np.ndarray]:
    """Return the means' sum of squares, and the residual variance of a row of weight 1."""
    design, triangle = posterior.design, posterior.likelihood.triangle
    offset = triangle.centred(design.outcome)[:, 0] - triangle.response(design)[1:]
    centred = posterior.beta @ triangle.centred(design.columns).T + offset
    noise = posterior.family.variance(np.ones(len(centred)), list(posterior.log_extra.T))
    return (centred**2).sum(axis=1), noise


def _from_rows(posterior: "Posterior") -> tuple[np.ndarray, np.ndarray]:
    """Return the same from a pass over the rows."""
    design, family, outcome = posterior.design, posterior.family, posterior.likelihood.outcome

    def sums(rows: Rows) -> tuple[np.ndarray, ...]:
        freq = rows.counts
        w = design.response(rows)[1]
        mass = freq if w is None else freq * w
        with np.errstate(all="ignore"):
            mu = family.link.inverse(posterior.predictor(rows).value(posterior.beta))
            gap = mu - outcome.mean
            return gap @ mass, gap**2 @ mass, family.variance(mu, posterior.extra_at(rows)) @ freq

    first, second, noise = design.sample.reduce(sums, add_tuples, width=16 * len(posterior.beta))
    return np.maximum(second - first**2 / outcome.total, 0), noise / outcome.nobs
