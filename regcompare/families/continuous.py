"""Families for measurements. A weight is a precision: it divides the variance."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from regcompare.errors import RegcompareError
from regcompare.families.family import Extra, Family, Terms, log_total, weighted
from regcompare.families.outcome import Outcome


class Gaussian(Family):
    """Normal errors with SD sigma."""

    name = "gaussian"
    links = ("identity", "log", "inverse")
    extra: ClassVar[tuple[str, ...]] = ("sigma",)
    has_dispersion = True

    def _terms(
        self, y: np.ndarray, w: Any, own: np.ndarray, extra: Extra, value: bool, curvature: bool
    ) -> Terms:
        precision = 1.0 if w is None else w
        if extra:
            precision = precision * np.exp(-2 * extra[0])
        residual = y - own
        score = precision * residual
        squares = score * residual
        kernel = -0.5 * squares - (extra[0] if extra else 0.0) if value else None
        return Terms(kernel, score, precision if curvature else None, (squares - 1,) * len(extra))

    def constant(self, y: np.ndarray, w: Any) -> Any:
        return 0.5 * np.log((1.0 if w is None else w) / (2 * np.pi))

    def variance(self, mu: np.ndarray, extra: Extra = ()) -> Any:
        return np.ones_like(mu) * (np.exp(2 * extra[0]) if extra else 1.0)

    def distribution(self, mu: np.ndarray, w: Any, extra: Extra) -> Any:
        from scipy import stats

        return stats.norm(mu, _sd(w, extra))

    def draw(
        self,
        random: np.random.Generator,
        shape: tuple[int, int],
        mu: np.ndarray,
        w: Any,
        extra: Extra,
    ) -> np.ndarray | None:
        y = random.standard_normal(shape)
        y *= _sd(w, extra)
        return np.add(y, mu, out=y)

    def check(self, outcome: Outcome) -> None:
        if self.link.name == "log" and outcome.mean <= 0:
            raise RegcompareError(
                f"A log link needs a positive mean, and that of {outcome.name} is "
                f"{outcome.mean:.4g}. Use the identity link."
            )


class StudentT(Gaussian):
    """Student-t errors with scale sigma and nu degrees of freedom. Without nu it is Gaussian."""

    name = "student_t"
    extra = ("sigma", "nu")
    draw = Family.draw  # and not the Gaussian's

    def _terms(
        self, y: np.ndarray, w: Any, own: np.ndarray, extra: Extra, value: bool, curvature: bool
    ) -> Terms:
        if len(extra) < 2:
            return super()._terms(y, w, own, extra, value, curvature)
        nu = np.exp(extra[1])
        precision = np.exp(-2 * extra[0]) * (1.0 if w is None else w)
        residual = y - own
        ratio = residual**2 * (precision / nu)
        log_ratio, total = log_total(ratio)
        weight = precision * (1 + 1 / nu) / total
        score = weight * residual
        by_sigma = score * residual - 1
        gap = special.digamma((nu + 1) / 2) - special.digamma(nu / 2)
        by_nu = (by_sigma + nu * (gap - log_ratio)) / 2
        kernel = None
        if value:
            normaliser = np.log(2 * np.pi / nu) / 2 - special.betaln(nu / 2, 0.5) - extra[0]
            kernel = normaliser - (nu + 1) / 2 * log_ratio
        bend = weight * (1 - ratio) / total if curvature else None
        return Terms(kernel, score, bend, (by_sigma, by_nu))

    def information(self, w: Any, eta: np.ndarray, extra: Extra = ()) -> np.ndarray:
        share = 1 - 2 / (np.exp(extra[1]) + 3) if len(extra) == 2 else 1.0
        return super().information(w, eta, extra[:1]) * share

    def variance(self, mu: np.ndarray, extra: Extra = ()) -> Any:
        if len(extra) < 2:
            return super().variance(mu, extra)
        with np.errstate(divide="ignore"):
            return super().variance(mu, extra) / np.maximum(1 - 2 * np.exp(-extra[1]), 0)

    def distribution(self, mu: np.ndarray, w: Any, extra: Extra) -> Any:
        from scipy import stats

        nu = np.minimum(np.exp(extra[1]), 1e12)
        return stats.t(nu, mu, _sd(w, extra))


class Gamma(Family):
    """A positive outcome whose SD is its mean over the root of the shape."""

    name = "gamma"
    links = ("log", "inverse", "identity")
    extra = ("shape",)
    has_dispersion = True
    mean_range = (0, np.inf)

    def _terms(
        self, y: np.ndarray, w: Any, own: np.ndarray, extra: Extra, value: bool, curvature: bool
    ) -> Terms:
        log_ratio = np.log(y) - own
        ratio = np.exp(log_ratio)
        score = ratio - 1
        unit = Terms(
            np.subtract(log_ratio, score, out=log_ratio), score, ratio if curvature else None
        )
        if not extra:
            return weighted(unit, w)
        shape = np.exp(extra[0]) * (1.0 if w is None else w)
        scaled = weighted(unit, shape)
        by_shape = scaled.value + shape * (np.log(shape) - special.digamma(shape))
        kernel = None
        if value:
            wide = shape.astype(float)  # these terms nearly cancel
            normaliser = wide * (np.log(wide) - 1) - special.gammaln(wide)
            kernel = scaled.value + normaliser.astype(shape.dtype)
        return Terms(kernel, scaled.score, scaled.curvature, (by_shape,))

    def constant(self, y: np.ndarray, w: Any) -> Any:
        return -np.log(y)

    def variance(self, mu: np.ndarray, extra: Extra = ()) -> Any:
        return mu**2 * (np.exp(-extra[0]) if extra else 1.0)

    def distribution(self, mu: np.ndarray, w: Any, extra: Extra) -> Any:
        from scipy import stats

        shape = np.exp(extra[0]) * (1.0 if w is None else w)
        return stats.gamma(shape, scale=mu / shape)

    def check(self, outcome: Outcome) -> None:
        if outcome.low <= 0:
            raise RegcompareError(
                f"A gamma outcome must be positive, but {outcome.name} goes down to "
                f"{outcome.low:g}. With zeros, use family='poisson' and cov_type='HC0'."
            )


def _sd(w: Any, extra: Extra) -> np.ndarray:
    return np.exp(extra[0]) / np.sqrt(1.0 if w is None else w)
