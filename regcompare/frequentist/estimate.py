"""The maximum-likelihood estimate and its information, before any choice of standard errors."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from regcompare.design import Rows
from regcompare.design.matrix import gram, sums
from regcompare.design.sample import add_tuples
from regcompare.errors import RegcompareError
from regcompare.solve import Likelihood
from regcompare.solve.maximum import fit_jointly, fit_mean
from regcompare.solve.newton import ascent, inverse_root
from regcompare.solve.separation import perfectly_fitted, runaway_directions
from regcompare.solve.triangle import product


@dataclass(frozen=True)
class Estimate:
    """A maximum of the likelihood, in working coordinates.

    Attributes
    ----------
    point : ndarray
        Gamma, then whichever extra parameters were fitted with it.
    bread : ndarray
        B with BB' the inverse information at dispersion 1. It covers gamma, or all of `point`
        if the estimate `is_joint`.
    runaway : ndarray, shape (p, d)
        The directions in which separation sends beta to infinity.
    value : float
        The log likelihood at `point`, less the family's constant.
    curvature : ndarray
        Minus the Hessian at `point`; exact wherever `point` has extra parameters.
    """

    likelihood: Likelihood
    point: np.ndarray
    bread: np.ndarray
    runaway: np.ndarray
    value: float
    curvature: np.ndarray
    deviance: float = np.nan
    pearson: float = np.nan

    @property
    def gamma(self) -> np.ndarray:
        return self.point[: self.likelihood.basis.rank]

    @property
    def df_resid(self) -> int:
        return self.likelihood.outcome.nobs - self.likelihood.basis.rank

    @property
    def has_scale(self) -> bool:
        """Whether a dispersion is estimated from the residuals, which calls for t and F tests."""
        return self.likelihood.family.has_dispersion and not is_joint(self.likelihood)

    @property
    def scale(self) -> float:
        return self.pearson / self.df_resid if self.has_scale else 1.0

    def log_likelihood(self) -> float:
        """Return R's log likelihood, which takes deviance / n for a dispersion."""
        likelihood = self.likelihood
        family, outcome = likelihood.family, likelihood.outcome

        def constant(rows: Rows) -> float:
            y, w = likelihood.design.response(rows)
            each = np.broadcast_to(family.constant(y, w), y.shape)
            if family.name == "gamma" and w is not None:  # here alone, R treats them as counts
                each = each * w
            return each.sum() if rows.freq is None else each @ rows.freq

        sample, key = likelihood.design.sample, ("constant", likelihood.design.outcome, family.name)
        if family.extra[:1] == ("sigma",) and not outcome.has_weights:  # the same in every row
            sample.memo[key] = outcome.nobs * family.constant(np.zeros(1), None)
        elif key not in sample.memo:
            sample.memo[key] = sample.reduce(constant)
        total = sample.memo[key]
        if not self.has_scale:
            return total + self.value
        n = outcome.total if family.name == "gamma" else outcome.nobs
        with np.errstate(divide="ignore", invalid="ignore"):
            log_precision = np.log(n) - np.log(self.deviance)
            if family.name != "gamma":
                return total + n * (log_precision - 1) / 2
            shape = np.exp(log_precision)
            return total + n * (shape * (log_precision - 1) - special.gammaln(shape) - 0.5)


def is_joint(likelihood: Likelihood) -> bool:
    """Whether sigma is part of the likelihood's maximum, and not estimated after it."""
    return likelihood.family.name == "student_t" or likelihood.design.dispersion is not None


def estimate(likelihood: Likelihood) -> Estimate:
    """Maximise the likelihood, or refuse with the reason that it has no usable maximum."""
    basis, family, nobs = likelihood.basis, likelihood.family, likelihood.outcome.nobs
    p = len(basis.columns)
    if nobs < p or (nobs == basis.rank and family.has_dispersion):
        raise RegcompareError(
            f"{likelihood.design.formula.text!r} has {p:,} columns and only {nobs:,} rows, too "
            "few to fit. Drop terms (is one an identifier?), or use sample(), where the priors "
            "carry what the data cannot."
        )
    found, no_runaway = fit_mean(likelihood), np.zeros((p, 0))
    if likelihood.is_linear:
        bread = linalg.solve_triangular(basis.R, np.eye(basis.rank), check_finite=False)
        squares = -2 * found.value
        return Estimate(
            likelihood,
            found.point,
            bread,
            no_runaway,
            found.value,
            found.curvature,
            squares,
            squares,
        )
    if found.converged and (is_joint(likelihood) or family.name == "negative_binomial"):
        found = fit_jointly(likelihood, found)
    if not found.converged:
        raise _no_maximum(likelihood)

    point = found.point
    if is_joint(likelihood):
        if family.link.name != "identity" and runaway_directions(likelihood, point).size:
            raise RegcompareError(
                f"With the {family.link.name} link, the mean of some group runs to 0, so "
                f"{likelihood.design.formula.text!r} has no maximum. Use the identity link."
            )
        value, _, curvature = likelihood.evaluate(point)
        return Estimate(likelihood, point, inverse_root(curvature), no_runaway, value, curvature)
    information, gradient, value, saturated, pearson, perfect, outside = (
        likelihood.design.sample.reduce(
            lambda rows: _final_sums(likelihood, rows, point), add_tuples, width=likelihood.width
        )
    )
    if outside or (perfect and family.link.name == "identity"):
        raise _no_maximum(likelihood)
    runaway = runaway_directions(likelihood, point) if perfect else no_runaway
    if len(point) == basis.rank and not runaway.size and np.isfinite(gradient).all():
        point = point + ascent(gradient, found.curvature)  # too short to change the other sums
    bread = _bread(likelihood, information, runaway)
    deviance = max(2 * (saturated - value), 0.0)
    return Estimate(likelihood, point, bread, runaway, value, found.curvature, deviance, pearson)


def _final_sums(likelihood: Likelihood, rows: Rows, point: np.ndarray) -> tuple:
    family, block = likelihood.family, likelihood.block(rows)
    y, w, freq = block.y, block.w, block.freq

    def total(each: np.ndarray) -> float:
        return np.sum(each if freq is None else each * freq)

    with np.errstate(all="ignore"):
        eta, extra = likelihood.predictors(block, point)
        # With a canonical link, one evaluation gives the mean and the information as well.
        canonical = family.discrete and family.link.name == family.links[0] and not extra
        terms = family.terms(y, w, eta, extra, curvature=canonical)
        if canonical:
            residual = terms.score if w is None else terms.score / w
            mu, information = y - residual, terms.curvature
            squares = terms.score**2 / information
        else:
            mu, information = family.link.inverse(eta), np.abs(family.information(w, eta, extra))
            squares = (y - mu) ** 2 / family.variance(mu, extra) * (1.0 if w is None else w)
        perfect = perfectly_fitted(likelihood, block, mu)
        squares[perfect & family.discrete] = 0.0  # 0 / 0
        binary = family.name == "binomial" and likelihood.outcome.binary
        gradient = sums(terms.score if freq is None else terms.score * freq, block.Z)
        return (
            gram(block.Z, product(information, freq), spend=True),
            gradient,
            total(terms.value),
            0.0 if binary else total(family.saturated(y, w, extra)),
            total(squares),
            np.count_nonzero(perfect),
            np.count_nonzero(family.outside(eta)) if family.can_leave_range else 0,
        )


def _bread(likelihood: Likelihood, information: np.ndarray, runaway: np.ndarray) -> np.ndarray:
    """Invert the information over the directions that have any."""
    if not runaway.size:
        return inverse_root(information)
    basis = likelihood.basis
    moved = basis.Q.T @ likelihood.triangle.rows(basis.columns) @ runaway
    rest = linalg.solve_triangular(basis.R, linalg.qr(moved)[0][:, runaway.shape[1] :])
    return rest @ inverse_root(rest.T @ information @ rest) if rest.size else rest


def _no_maximum(likelihood: Likelihood) -> RegcompareError:
    family, text = likelihood.family, likelihood.design.formula.text
    if family.name == "binomial" and family.can_leave_range:
        return RegcompareError(
            f"With the {family.link.name} link, the best fit of {text!r} has probabilities at or "
            "past 0 or 1, where standard errors do not hold. For a risk ratio use "
            "family='poisson', which takes robust errors, or a logit and "
            "effect(variable, scale='ratio')."
        )
    cause = "Rescale extreme predictors, drop terms, or use sample(), whose priors steady it."
    if family.can_leave_range:
        cause = f"The {family.link.name} link lets the mean reach 0 or below; use link='log'."
    elif is_joint(likelihood):
        cause = "Sigma can shrink to 0 on tied values or a tiny group; sample() has a prior on it."
    return RegcompareError(f"The fit of {text!r} did not converge to a maximum. {cause}")
