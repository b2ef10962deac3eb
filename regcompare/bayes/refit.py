"""The left-out density of one row, from a second run of the sampler without it.

That density is the ratio of the two posteriors' normalising constants. Averaging the row's density
over the refit falls far short for an outlier, because no draw comes near it. Bridge sampling
(Meng and Wong 1996) finds the ratio from both sets of draws, and knows its own error.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import linalg, special

from regcompare.bayes.density import Density
from regcompare.bayes.identified import check_proper
from regcompare.bayes.joint import joint_prior
from regcompare.errors import RegcompareError
from regcompare.solve import Likelihood

if TYPE_CHECKING:
    from regcompare.bayes.posterior import Posterior

DRAWS = 4000
GOOD_ERROR, MAX_ERROR = 0.05, 0.5  # Monte Carlo errors of a log density
_CHUNK = 64  # draws at a time


class LogRatio(NamedTuple):
    error: float
    value: float


def left_out_density(posterior: "Posterior", i: int) -> float | None:
    """Return row `i`'s log density given the others, or None if a refit cannot settle it."""
    if (without := _without(posterior, i)) is None:
        return None
    row = posterior.design.sample.rows.select(slice(i, i + 1))
    with np.errstate(all="ignore"):  # without the row, its mean may be impossible
        found = _bridge(*(each.log_density(row)[:, 0] for each in (posterior, without)))
        if found.error > GOOD_ERROR:  # the two barely overlap, so measure each by itself
            top, bottom = _log_mass(posterior), _log_mass(without)
            constant = np.sum(posterior.family.constant(*posterior.design.response(row)))
            apart = LogRatio(np.hypot(top.error, bottom.error), top.value - bottom.value + constant)
            found = min(found, apart)
    return found.value if found.error <= MAX_ERROR else None


def _without(posterior: "Posterior", i: int) -> "Posterior | None":
    """Sample again without one observation of row `i`, under the very same prior."""
    from regcompare.bayes.draw import sample_with  # which imports Posterior

    design, prior = posterior.design, posterior.joint_prior
    rows = design.sample.rows
    if rows.freq is not None and rows.freq[i] > 1:
        rows = replace(rows, freq=rows.freq - (np.arange(rows.size) == i))
    else:
        rows = rows.select(np.delete(np.arange(rows.size), i))
    if not rows.size:
        return None
    sample = replace(design.sample, rows=rows, memo={})
    spread = design.dispersion and replace(design.dispersion, sample=sample)
    likelihood = Likelihood(replace(design, sample=sample, dispersion=spread), posterior.family)
    try:
        with np.errstate(all="ignore"):
            B = joint_prior(likelihood, None).B  # the working coordinates follow the rows
            prior = replace(prior, B=B, F=prior.F @ np.linalg.solve(prior.B, B))
            check_proper(likelihood, prior)
            found = sample_with(likelihood, prior, DRAWS, posterior.seed + i + 1)
    except RegcompareError:  # such as a flat prior on a level that only this row has
        return None
    return found if found.converged else None


def _log_mass(posterior: "Posterior") -> LogRatio:
    """Return the log normalising constant, less the terms that are free of all parameters.

    Half of the draws shape a normal distribution, and the bridge goes from the others to that.
    """
    prior, (shaping, held) = posterior.joint_prior, np.array_split(posterior.values, 2)
    if len(shaping) <= 2 * len(prior.B):
        return LogRatio(np.inf, np.nan)
    centre = shaping.mean(axis=0)
    root = np.linalg.qr(shaping - centre, mode="r") / np.sqrt(len(shaping))
    density, (low, high) = Density(posterior.likelihood, prior, _CHUNK), prior.limits

    def log_ratio(z: np.ndarray) -> np.ndarray:
        psi = np.linalg.solve(prior.B, (centre + z @ root).T).T
        chunks = np.split(psi, range(_CHUNK, len(psi), _CHUNK))
        value = np.concatenate([density.at_psi(chunk)[0] for chunk in chunks])
        allowed = ((low <= (f := psi @ prior.F.T)) & (f <= high)).all(axis=1)
        normal = -0.5 * (z * z).sum(axis=1) - np.log(np.abs(root.diagonal())).sum()
        return np.where(allowed, value - normal, -np.inf)

    own = linalg.solve_triangular(root, (held - centre).T, trans="T").T
    drawn = np.random.default_rng([posterior.seed, 2]).standard_normal((len(own), len(root)))
    return _bridge(log_ratio(own), log_ratio(drawn))


def _bridge(top: np.ndarray, bottom: np.ndarray) -> LogRatio:
    """Return the log ratio of two densities' masses, given their log ratio at draws from each."""
    from scipy.optimize import brentq

    top, bottom = (np.nan_to_num(x, nan=-1e300, neginf=-1e300) for x in (top, bottom))
    shift = np.log(len(top) / len(bottom))

    def imbalance(c: float) -> float:
        sides = (special.log_expit(x) for x in (bottom - c + shift, c - top - shift))
        return np.subtract(*map(special.logsumexp, sides))

    # An answer far outside the top's own values would mean that the draws do not overlap.
    low, high = np.quantile(top, 0.001) - 50, top.max() + 50
    if not imbalance(low) > 0 > imbalance(high):
        return LogRatio(np.inf, np.nan)
    c = brentq(imbalance, low, high)
    share = special.expit(np.r_[top, bottom] - c + shift)
    variance = 1 / (share @ (1 - share)) - 1 / len(top) - 1 / len(bottom)
    return LogRatio(np.sqrt(max(variance, 0.0)), c)
