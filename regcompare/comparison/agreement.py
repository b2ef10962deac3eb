"""Say where a fit and its posterior differ, and why.

The fit is the likelihood's peak, and the posterior's estimate is a mean. The posterior's mode
splits the gap: from the fit to the mode is the prior's pull, and from the mode to the mean is skew.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.bayes import Posterior, power_scaling
from regcompare.bayes.density import Density
from regcompare.bayes.modes import find_modes
from regcompare.comparison.terms import Terms, select
from regcompare.errors import RegcompareError, about
from regcompare.frequentist import Fit
from regcompare.results.quantity import check_level

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

MAX_SHIFT = 0.25  # standard errors
MAX_RATIO = 1.25  # of the intervals' widths, either way


def agreement(self: "Comparison", terms: Terms = None, *, level: float = 0.95) -> pd.DataFrame:
    """Set each posterior against its fit, and say in words why they differ.

    Parameters
    ----------
    terms : str or list of str, optional
        The coefficients, named as in `tidy`. Left out, all of them.
    level : float, default 0.95
        The coverage of the intervals whose widths are compared.

    Returns
    -------
    DataFrame
        ``model, term, shift, width_ratio, prior_sensitivity, note``. `shift` is the posterior
        mean less the fit's estimate, in the fit's standard errors. `width_ratio` is the credible
        interval's width over the confidence interval's. They agree if the shift is within 0.25
        and the ratio is from 0.8 to 1.25. A `prior_sensitivity` of 0.05 or more is high.
    """
    level, picked = check_level(level), select(terms, self.likelihoods)
    if not (names := [name for name in self.fits if name in self.posteriors]):
        raise RegcompareError(
            "agreement() needs a fit and a posterior of the same model: pass method='both'."
        )
    tables = []
    for name in names:
        with about(name):
            table = _agreement(self.fits[name], self.posteriors[name], level)
        table = table.loc[[key for key in picked if key in table.index]]
        table.insert(0, "term", [picked[key] for key in table.index])
        table.insert(0, "model", name)
        tables.append(table)
    if not any(map(len, tables)):
        raise RegcompareError("agreement() compares coefficients. For sigma and such, use tidy().")
    return pd.concat([table for table in tables if len(table)], ignore_index=True)


def _agreement(fit: Fit, posterior: Posterior, level: float) -> pd.DataFrame:
    posterior.check_fitted("agreement()")
    p, ours, theirs = len(fit.beta), *(x.infer_coefficients(level) for x in (posterior, fit))
    dependent = fit.likelihood.basis.dependent  # the fit drops a column, and the posterior none
    se = np.where(dependent | (theirs.std_error == 0), np.nan, theirs.std_error)
    shift = (ours.estimate - theirs.estimate) / se
    width = np.where(np.isnan(se), np.nan, theirs.conf_high - theirs.conf_low)
    ratio = (ours.conf_high - ours.conf_low) / width
    sensitivity = power_scaling.to_prior(posterior)[:p]

    noise = 3 * np.sqrt(2 / len(posterior.beta)) * ours.std_error / se  # at the promised ESS
    shifted = np.abs(shift) > np.maximum(MAX_SHIFT, noise)
    pull, bounded = np.zeros(p), False
    if (shifted | (ratio < 1 / MAX_RATIO)).any():
        density = Density(posterior.likelihood, posterior.joint_prior)
        with np.errstate(all="ignore"):
            mode = posterior.joint_prior.B @ density.psi(find_modes(density)[0].centre)
        pull, bounded = (mode[:p] - theirs.estimate) / se, density.bounds.count > 0

    def note(j: int) -> str:
        if not posterior.converged:
            return "The posterior has not converged, so it cannot be compared."
        if np.isnan(shift[j]):
            return "The data alone cannot estimate it, so the posterior rests on the prior."
        informed = sensitivity[j] >= power_scaling.SENSITIVE or abs(pull[j]) > MAX_SHIFT or bounded
        found = [_why_shifted(shift[j], pull[j])] if shifted[j] else []
        if not 1 / MAX_RATIO <= ratio[j] <= MAX_RATIO:
            found.append(_why_resized(ratio[j], informed, fit))
        return " ".join(found) or "They agree."

    columns = {"shift": shift, "width_ratio": ratio, "prior_sensitivity": sensitivity}
    keys = [column.key for column in fit.design.columns]
    return pd.DataFrame(columns, index=keys).assign(note=list(map(note, range(p))))


def _why_shifted(shift: float, pull: float) -> str:
    """Name the causes that make up at least a third of the shift."""
    way = f"{abs(shift):.2f} SE {'up' if shift > 0 else 'down'}"
    if pull / shift > 2 / 3:
        return f"The prior pulls it {way}."
    if pull / shift < 1 / 3:
        return f"The posterior is skewed, which puts its mean {way}."
    return f"The prior and skew together move it {way}."


def _why_resized(ratio: float, informed: bool, fit: Fit) -> str:
    way = "narrower" if ratio < 1 else "wider"
    if fit.cov_type != "nonrobust":
        return f"The credible interval is {way}, and only the fit's errors are robust."
    if informed:
        return f"The prior makes the interval {way}."
    return f"The credible interval is {way}: the fit's assumes a likelihood of normal shape."
