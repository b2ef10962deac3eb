"""How much each parameter depends on the prior (Kallioinen, Paananen, Bürkner and Vehtari 2023).

Raise the prior, or the likelihood, to a power just off 1. Reweighting the draws gives the
posterior that would follow, with no refit, and the distance that it moves is the sensitivity.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from regcompare.bayes.density import Density
from regcompare.bayes.shortcuts import shortcuts

if TYPE_CHECKING:
    from regcompare.bayes.posterior import Posterior

SENSITIVE = 0.05
_POWERS = (1 / 1.01, 1.01)
_CHUNK = 64  # draws at a time


def prior_sensitivity(self: "Posterior") -> pd.DataFrame:
    """Measure how each parameter's posterior moves when the prior or the data count for more.

    The bounds of a Uniform prior stay put under any power, so their effect is not measured.

    Returns
    -------
    DataFrame
        ``prior, likelihood, diagnosis`` for each parameter. A value of 0.05 or more is
        sensitive. The diagnosis is "prior-data conflict" if both are, "strong prior, weak
        likelihood" if only the prior is, and otherwise empty.
    """
    self.check_fitted("prior_sensitivity()")
    self.warn_if_unconverged()
    prior, likelihood = to_prior(self), _sensitivity(self, _log_likelihood(self))
    why = np.where(likelihood >= SENSITIVE, "prior-data conflict", "strong prior, weak likelihood")
    diagnosis = np.where(prior >= SENSITIVE, why, "")
    return pd.DataFrame(
        {"prior": prior, "likelihood": likelihood, "diagnosis": diagnosis}, index=self.names
    )


def to_prior(posterior: "Posterior") -> np.ndarray:
    """Return each parameter's sensitivity to the prior, which needs no pass over the rows."""
    joint = posterior.joint_prior
    values = joint.F @ _psi(posterior).T
    # The prior is scaled as the user wrote it, on sigma and not its log: so, no Jacobian.
    values[joint.logged] = np.exp(values[joint.logged])
    with np.errstate(all="ignore"):
        logs = [prior.log_density(x)[0] for prior, x in zip(joint.priors, values, strict=True)]
    return _sensitivity(posterior, np.sum(logs, axis=0))


def _psi(posterior: "Posterior") -> np.ndarray:
    return np.linalg.solve(posterior.joint_prior.B, posterior.values.T).T


def _log_likelihood(posterior: "Posterior") -> np.ndarray:
    density = Density(posterior.likelihood, posterior.joint_prior, _CHUNK)
    points = _psi(posterior)[:, : density.informed]
    # The weights take a hundredth of any error, so a shortcut is nearly always close enough.
    with np.errstate(all="ignore"):
        density.shortcut = next(shortcuts(density, points[:: len(points) // _CHUNK], 0.01), None)
    chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
    return np.concatenate([density.log_likelihood(chunk)[0] for chunk in chunks])


def _sensitivity(posterior: "Posterior", log_density: np.ndarray) -> np.ndarray:
    from arviz_stats.base import array_stats

    possible = np.isfinite(log_density)  # a normal approximation may stray out of bounds
    draws = posterior.draws.to_numpy()[possible].T[:, None, :]
    # So near a power of 1, the weights are almost equal and need no smoothing.
    weights = (special.softmax((power - 1) * log_density[possible]) for power in _POWERS)
    lower, upper = (np.broadcast_to(each, draws.shape) for each in weights)
    return array_stats.power_scale_sense(draws, lower, upper, *_POWERS)
