"""Each row's residuals and its pull on the fit, in closed form and by R's conventions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from regcompare.design import Rows
from regcompare.design.matrix import Scaled, gram
from regcompare.design.sample import map_blocks
from regcompare.frequentist.covariance import FULL_LEVERAGE, leverages
from regcompare.frequentist.estimate import Estimate, is_joint
from regcompare.solve import Block
from regcompare.solve.newton import inverse_root
from regcompare.solve.triangle import product

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

_MEASURES = (
    "fitted",
    "residual",
    "leverage",
    "std_residual",
    "student_residual",
    "quantile_residual",
    "cooks_distance",
)


class Fitted(NamedTuple):
    """A block at the estimate. `weight` is each row's expected information at dispersion 1."""

    block: Block
    eta: np.ndarray
    extra: list[np.ndarray]
    mu: np.ndarray
    score: np.ndarray
    weight: np.ndarray


def fitted_block(found: Estimate, rows: Rows) -> Fitted:
    family, block = found.likelihood.family, found.likelihood.block(rows)
    with np.errstate(all="ignore"):
        eta, extra = found.likelihood.predictors(block, found.point)
        score = family.terms(block.y, block.w, eta, extra, value=False).score
        weight = np.maximum(family.information(block.w, eta, extra), 0)
    return Fitted(block, eta, extra, family.link.inverse(eta), score, weight)


def mean_part(found: Estimate) -> Estimate:
    """Return the estimate with a bread for the coefficients alone, from expected information."""
    if not is_joint(found.likelihood):
        return found

    def information(rows: Rows) -> np.ndarray:
        at = fitted_block(found, rows)
        return gram(at.block.Z, product(at.weight, rows.freq))

    total = found.likelihood.design.sample.reduce(information, width=found.likelihood.width)
    return replace(found, bread=inverse_root(total))


def tails(fit: "Fit", rows: Rows, mu: np.ndarray) -> np.ndarray:
    """Return P(Y < y), P(Y = y) and P(Y > y) under the fit, (3, rows); NaN if Y cannot be y."""
    y, w = fit.design.response(rows)
    if "sampling_weights" in fit.design.sample.options:  # they say nothing of a row's spread
        y, w = fit.design.response(replace(rows, weights=None))
    if fit.family.name == "binomial" and w is not None:
        y = np.rint(y * w)
    with np.errstate(all="ignore"):
        law = fit.family.distribution(mu, w, fit.extra_at(rows))
        if not fit.family.discrete:
            return np.array([law.cdf(y), np.zeros(rows.size), law.sf(y)])
        if fit.family.name != "binomial" and not fit.likelihood.outcome.whole:
            return np.full((3, rows.size), np.nan)
        return np.array([law.cdf(y - 1), law.pmf(y), law.sf(y)])


def normal_scores(chances: np.ndarray, share: Any = 0.5) -> np.ndarray:
    """Turn `tails` into normal deviates, with `share` of P(Y = y) counted as below y."""
    below, above = chances[0] + share * chances[1], chances[2] + (1 - share) * chances[1]
    # The smaller tail keeps its digits; the floor keeps a wild outlier on a plot.
    nearer = np.maximum(np.minimum(below, above), 1e-300)
    return np.sign(above - below) * special.ndtri(nearer)


def influence(self: "Fit", *, dfbetas: bool = True, seed: int | None = 0) -> pd.DataFrame:
    """Return each row's residuals, leverage and influence, as R defines them.

    They are exact for least squares and one-step approximations otherwise, and do not depend on
    `cov_type`. A row with a frequency weight is judged as one of its copies.

    Parameters
    ----------
    dfbetas : bool, default True
        Add ``dfbetas[<column>]`` for each coefficient: how many standard errors the row adds.
    seed : int, default 0
        The quantile residuals of a discrete outcome are randomised.

    Returns
    -------
    DataFrame
        With the index of the rows used: `fitted` and `residual`, on the outcome's scale;
        `leverage`; `std_residual` and `student_residual` (R's ``rstandard`` and ``rstudent``);
        `quantile_residual`, standard normal if the model is right; and `cooks_distance`.
        A row of leverage 1 has NaN for what is scaled by ``1 - leverage``.

    Examples
    --------
    >>> import regcompare as rc
    >>> sat = rc.datasets.load("sat").set_index("state")
    >>> rc.ols("sat ~ expend + log(frac)", sat).fit().influence()["cooks_distance"].idxmax()
    'Mississippi'
    """
    found, sample = mean_part(self.estimate), self.design.sample
    shares = np.random.default_rng(seed).random(sample.size)

    names = [*_MEASURES, *(f"dfbetas[{name}]" for name in self.design.names if dfbetas)]
    table = np.empty((len(names), sample.size))
    root = self.likelihood.basis.T @ found.bread
    with np.errstate(all="ignore"):
        root /= np.linalg.norm(root, axis=1)[:, None]
    root[found.runaway.any(axis=1)] = np.nan
    response = root @ found.bread.T

    def fill(rows: Rows) -> None:
        own = slice(rows.start, rows.start + rows.size)
        table[: len(_MEASURES), own], (Z, pull) = _measures(self, found, rows, shares[own])
        if dfbetas:
            np.multiply(response @ Z.T, pull, out=table[len(_MEASURES) :, own])

    list(map_blocks(fill, sample.rows, self.likelihood.width + len(names)))
    return pd.DataFrame(table.T, sample.raw.index, names, copy=False)


def _measures(
    fit: "Fit", found: Estimate, rows: Rows, shares: np.ndarray
) -> tuple[list[np.ndarray], Scaled]:
    """Return a block's `_MEASURES`, and the scores that its dfbetas come from."""
    at, basis = fitted_block(found, rows), fit.likelihood.basis
    block, h = at.block, leverages(found, at.block)
    left = np.where(h > FULL_LEVERAGE, np.nan, 1 - h)
    residual = block.y - at.mu
    with np.errstate(all="ignore"):
        # Signed like eta, which falls as the mean rises under the inverse link.
        pearson = np.where(at.weight > 0, at.score / np.sqrt(at.weight), 0.0)
        if is_joint(fit.likelihood):
            own = residual * np.sqrt(1.0 if block.w is None else block.w) / np.exp(at.extra[0])
            student, pull = own / np.sqrt(left), pearson
        else:
            shares_of_deviance = fit.family.deviances(block.y, block.w, at.eta, at.extra)
            own = np.sign(residual) * np.sqrt(np.maximum(shares_of_deviance, 0))
            without = np.maximum(fit.deviance - own**2 / left, 0)
            sigma = np.sqrt(without / (fit.df_resid - 1 if fit.df_resid > 1 else np.nan))
            student = np.sign(residual) * np.sqrt(own**2 + h * pearson**2 / left)
            if fit.family.name not in ("binomial", "poisson"):
                student /= sigma
            pull = np.copysign(own, pearson) / sigma
        measures = [
            at.mu,
            residual,
            np.minimum(h, 1.0),
            own / np.sqrt(fit.scale * left),
            student,
            normal_scores(tails(fit, rows, at.mu), shares),
            (pearson / left) ** 2 * h / (fit.scale * basis.rank),
        ]
        return measures, Scaled(block.Z, pull * np.sqrt(at.weight) / left)
