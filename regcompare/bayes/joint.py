"""Turn a user's mapping into one prior over all parameters, filling the gaps with defaults.

The sampler's parameter vector, psi, is the likelihood's point followed by one coordinate for
each aliased column. The joint prior is a product of independent priors on linear functions of
psi. A named prior sits on its coefficient. The default for slopes sits on orthonormal
directions of the linear predictor, so it is equally weak however the model is written.
"""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from regcompare.bayes.priors import Exponential, Gamma, LogNormal, Normal, Prior
from regcompare.design import Design
from regcompare.errors import RegcompareError, listing
from regcompare.solve import Likelihood, triangle_of

Priors = Mapping[str, Prior]

WIDTH = 2.5  # of a default prior, in SDs of the outcome or in units of a log or logit
CENTRED = "Intercept_centered"


@dataclass(frozen=True)
class JointPrior:
    """Independent priors on the d values ``F @ psi``, or on their exponentials where `logged`.

    Attributes
    ----------
    B : ndarray, shape (d, d)
        Takes psi to the coefficients, the dispersion's coefficients and the log parameters.
    names : list of str
        The parameter that each row of F stands for.
    given : ndarray of bool
        Whether the user chose that row's prior.
    """

    B: np.ndarray
    F: np.ndarray
    priors: list[Prior]
    logged: np.ndarray
    names: list[str]
    given: np.ndarray

    def __post_init__(self) -> None:
        for name, each, logged in zip(self.names, self.priors, self.logged, strict=True):
            if logged and each.support[1] <= 0:
                raise RegcompareError(f"{name} is positive, which {each} rules out.")

    @cached_property
    def inverse(self) -> np.ndarray:
        """The inverse of F. LAPACK first evens out its rows and columns, which carry units."""
        return linalg.lapack.dgesvx(self.F, np.eye(len(self.F)))[7]

    @cached_property
    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest values of ``F @ psi`` that the priors allow."""
        limits = np.array([each.support for each in self.priors], dtype=float)
        with np.errstate(divide="ignore"):
            limits[self.logged] = np.log(np.maximum(limits[self.logged], 0))
        return limits[:, 0], limits[:, 1]

    def are(self, *kinds: type[Prior]) -> np.ndarray:
        """Mark the priors of the given classes."""
        return np.array([isinstance(each, kinds) for each in self.priors])


def check_keys(priors: Priors | None, likelihoods: list[Likelihood]) -> None:
    """Refuse a mapping with a value that is no prior, or a key that fits none of the models."""
    if priors is None:
        return
    if not isinstance(priors, Mapping):
        raise RegcompareError("priors= must be a mapping, such as {'*': rc.Normal(0, 1)}.")
    for key, prior in priors.items():
        if not isinstance(prior, Prior):
            raise RegcompareError(
                f"The prior for {key!r} must be one such as rc.Normal(0, 1), not {prior!r}."
            )
        if key != "*" and not any(_positions(str(key), each) for each in likelihoods):
            known = {name: 0 for x in likelihoods for name in x.design.names + x.extra_names}
            close = difflib.get_close_matches(str(key), [*known, CENTRED], n=1)
            hint = f"Did you mean {close[0]!r}? " if close and close != [key] else ""
            raise RegcompareError(
                f"The prior for {key!r} matches nothing. {hint}A key is a term, '*', or one of "
                f"{listing(known, 12)}."
            )
    if "Intercept" in priors and CENTRED in priors:
        raise RegcompareError(f"Give a prior for 'Intercept' or for {CENTRED!r}, not both.")


def _positions(key: str, likelihood: Likelihood) -> list[int]:
    """Return the parameters that a key picks, counting the coefficients and then the extras."""
    design, p = likelihood.design, len(likelihood.design.columns)
    if key in likelihood.extra_names:
        return [p + likelihood.extra_names.index(key)]
    if design.dispersion is not None and key.startswith("log_sigma["):
        return [p + j for j in design.dispersion.find(key.removeprefix("log_sigma[")[:-1])]
    return design.find("Intercept" if key == CENTRED else key)


def joint_prior(likelihood: Likelihood, priors: Priors | None) -> JointPrior:
    """Return the prior in force. Keys that match nothing here are ignored: see `check_keys`."""
    priors = priors or {}
    design, basis = likelihood.design, likelihood.basis
    p, k, e, s = len(design.columns), basis.rank, len(likelihood.extra_names), likelihood.n_spread
    B = np.zeros((p + e, p + e))
    B[:p, :k], B[:p, k + e :], B[p:, k : k + e] = basis.T, basis.null, likelihood.extra_T

    chosen: dict[int, Prior] = {}
    if "*" in priors:
        chosen = dict.fromkeys(range(design.has_intercept, p), priors["*"])
    picks = {key: _positions(key, likelihood) for key in priors if key != "*"}
    for key in sorted(picks, key=lambda key: -len(picks[key])):  # a column overrides its term
        chosen.update(dict.fromkeys(picks[key], priors[key]))
    given = np.array([j in chosen for j in range(p + e)])

    F, names = B.copy(), design.names + likelihood.extra_names
    level, width, noise = _scales(likelihood)
    dependent = basis.dependent
    F[:p], defaults = _coefficient_priors(design, B[:p], given[:p], dependent, level, width)
    if design.has_intercept and (CENTRED in priors or not given[0]):
        F[0] = triangle_of(design.sample, precision=False).means(design.columns) @ B[:p]
        names[0] = CENTRED
    if design.dispersion is not None:
        part, free = slice(p, p + s), np.zeros(s, dtype=bool)
        F[part], more = _coefficient_priors(
            design.dispersion, B[part], given[part], free, np.log(noise), WIDTH
        )
        defaults += more
    extras = likelihood.family.extra[bool(s) :]
    defaults += [_extra_prior(name, likelihood, noise) for name in extras]
    in_force = [chosen.get(j, default) for j, default in enumerate(defaults)]
    return JointPrior(B, F, in_force, np.arange(p + e) >= p + s, names, given)


def _scales(likelihood: Likelihood) -> tuple[float, float, float]:
    """Return the centre and width of the prior on eta, and the SD of an outcome of weight 1."""
    outcome, link = likelihood.outcome, likelihood.family.link
    sd = outcome.sd
    if link.name == "identity" and not outcome.paired:  # net of any offset
        y = likelihood.triangle.response(likelihood.design)[1:]
        sd = float(np.sqrt(y @ y / outcome.total * outcome.nobs / max(outcome.nobs - 1, 1)))
    sd = sd or abs(outcome.mean) or 1.0
    unitless = link.name in ("log", "logit", "probit", "cloglog")
    width = WIDTH if unitless else WIDTH * sd / abs(float(link.slope(link(np.array(outcome.mean)))))
    return likelihood.level, width, sd * np.sqrt(outcome.total / outcome.nobs)


def _coefficient_priors(
    design: Design,
    B: np.ndarray,
    given: np.ndarray,
    dependent: np.ndarray,
    level: float,
    width: float,
) -> tuple[np.ndarray, list[Prior]]:
    """Return each coefficient's row of F, and its default prior."""
    triangle = triangle_of(design.sample, precision=False)
    M = triangle.rows(design.columns) / np.sqrt(triangle.total)
    F, defaults = B.copy(), [Normal(0.0, width)] * len(B)
    slopes = ~given
    if design.has_intercept:
        slopes[0] = False
        if not given[0]:
            F[0], defaults[0] = M[0] @ B, Normal(level, width)
        size = np.abs(M[0])
        M[0] = 0.0
    else:
        size = np.zeros(len(B))

    # Collinear columns have no orthonormal directions, so each gets a prior of its own.
    for j in np.flatnonzero(slopes & dependent):
        sd = np.linalg.norm(M[:, j])
        defaults[j] = Normal(0.0, width / (sd if sd > 1e-12 * size[j] else size[j] or 1.0))
    free = np.flatnonzero(slopes & ~dependent)
    if len(free):
        Q = linalg.qr(M[:, free], mode="economic", check_finite=False)[0]
        F[free] = Q.T @ M @ B
        for j, share in zip(free, Q[0], strict=True):
            defaults[j] = Normal(level * share, width)
    return F, list(defaults)


def _extra_prior(name: str, likelihood: Likelihood, noise: float) -> Prior:
    mean = likelihood.outcome.mean
    if name == "sigma":
        return Exponential(1 / noise)
    if name == "shape":  # about its value with no predictors, which they can only raise
        return LogNormal(2 * np.log(mean / noise) + 1, 3.0)
    if name == "theta":  # overdispersion starts to show when theta falls below the mean
        return LogNormal(np.log1p(np.sqrt(mean)), WIDTH)
    return Gamma(2.0, 0.1)  # nu: Juárez and Steel (2010)
