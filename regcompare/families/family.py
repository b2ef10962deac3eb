"""What a family must define, and the chain rule that gives it every link.

A family writes its log density on the scale where that is simplest (the mean, its log or its
logit). Extra parameters such as sigma arrive on the log scale, as the list `extra`. An empty
list means that they are left out: the dispersion is 1, and a negative binomial is a Poisson.

Arrays broadcast. `y` and `w` are (rows,); `eta` is (rows,) in a fit and (walkers, rows) in the
sampler; each of `extra` is (1,) or (walkers, 1), or like `eta` under a dispersion formula. The
sampler may pass float32, so use only Python floats as constants: NumPy's would widen the result.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from regcompare.families.links import Link
from regcompare.families.outcome import Outcome

Extra = Sequence[np.ndarray]


class Terms(NamedTuple):
    """Each row's log density (less `Family.constant`) and derivatives; None if not asked for."""

    value: Any
    score: Any  # d / d eta
    curvature: Any  # - d2 / d eta2
    extra_scores: tuple[Any, ...] = ()  # d / d log parameter


def log_total(ratio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log(1 + ratio) and 1 + ratio. NumPy's log1p is several times slower than this."""
    total = ratio + 1
    lost = total - 1
    np.subtract(ratio, lost, out=lost)  # to rounding in the sum
    lost /= total
    return np.add(np.log(total), lost, out=lost), total


def weighted(terms: Terms, w: Any) -> Terms:
    """Multiply every term by the weights, if there are any."""
    if w is None:
        return terms
    value, score, curvature = (None if x is None else x * w for x in terms[:3])
    return Terms(value, score, curvature, tuple(x * w for x in terms.extra_scores))


@dataclass(frozen=True)
class Family(ABC):
    """An outcome's distribution together with its link."""

    link: Link

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]  # the first is the default and the family's own scale
    extra: ClassVar[tuple[str, ...]] = ()
    has_dispersion: ClassVar[bool] = False  # a scale estimated from residuals, hence t and F tests
    discrete: ClassVar[bool] = False
    mean_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    def terms(
        self,
        y: np.ndarray,
        w: Any,
        eta: np.ndarray,
        extra: Extra = (),
        *,
        value: bool = True,
        curvature: bool = False,
    ) -> Terms:
        """Return each row's log density and derivatives. `w` is None for equal weights."""
        if self.link.name == self.links[0]:
            return self._terms(y, w, eta, extra, value, curvature)
        own, slope, bend = self._own_scale(eta)
        return chained(self._terms(y, w, own, extra, value, curvature), slope, bend)

    def summed(self, y: np.ndarray, w: Any, eta: np.ndarray, extra: Extra) -> Terms:
        """Return `terms` with the value summed over the rows, for which there may be a shortcut."""
        terms = self.terms(y, w, eta, extra)
        return terms._replace(value=terms.value.sum(axis=-1, dtype=float))

    def information(self, w: Any, eta: np.ndarray, extra: Extra = ()) -> np.ndarray:
        """Return the expected curvature: the observed one is linear in y, so put the mean for y."""
        mu = self.link.inverse(eta)
        found = self.terms(mu, w, eta, extra, value=False, curvature=True).curvature
        return np.broadcast_to(found, np.shape(eta))

    def log_density(self, y: np.ndarray, w: Any, eta: np.ndarray, extra: Extra) -> np.ndarray:
        """Return each row's whole log density."""
        return self.terms(y, w, eta, extra).value + self.constant(y, w)

    def deviances(self, y: np.ndarray, w: Any, eta: np.ndarray, extra: Extra = ()) -> np.ndarray:
        """Return each row's share of the deviance."""
        return 2 * (self.saturated(y, w, extra) - self.terms(y, w, eta, extra).value)

    @property
    def can_leave_range(self) -> bool:
        """Whether the link allows means that the family does not, as log does for a binomial."""
        if self.mean_range == (0, 1):
            return self.link.name not in ("logit", "probit", "cloglog", "loglog", "cauchy")
        return self.mean_range[0] == 0 and self.link.name != "log"

    def outside(self, eta: np.ndarray) -> np.ndarray:
        """Mark impossible means."""
        mu = self.link.inverse(eta)
        return ~((mu >= self.mean_range[0]) & (mu <= self.mean_range[1]))

    def saturated(self, y: np.ndarray, w: Any, extra: Extra = ()) -> Any:
        """Return the value of `terms` where each mean equals its outcome."""
        return 0.0

    def draw(
        self,
        random: np.random.Generator,
        shape: tuple[int, int],
        mu: np.ndarray,
        w: Any,
        extra: Extra,
    ) -> np.ndarray | None:
        """Return random outcomes, if there is a much quicker way than through `distribution`."""
        return None

    @abstractmethod
    def check(self, outcome: Outcome) -> None:
        """Refuse an outcome that this family cannot describe."""

    @abstractmethod
    def constant(self, y: np.ndarray, w: Any) -> Any:
        """Return the part of each row's log density that is free of all parameters."""

    @abstractmethod
    def variance(self, mu: np.ndarray, extra: Extra = ()) -> Any:
        """Return the variance of an outcome of weight 1."""

    @abstractmethod
    def distribution(self, mu: np.ndarray, w: Any, extra: Extra) -> Any:
        """Return the frozen SciPy distribution of the outcome; for a binomial, of the successes."""

    @abstractmethod
    def _terms(
        self, y: np.ndarray, w: Any, own: np.ndarray, extra: Extra, value: bool, curvature: bool
    ) -> Terms:
        """Return `terms` with derivatives on the family's own scale."""

    def _own_scale(self, eta: np.ndarray) -> tuple[Any, Any, Any]:
        """Return the mean on the family's own scale, with two derivatives by eta."""
        mu, slope, bend = self.link.inverse(eta), self.link.slope(eta), self.link.bend(eta)
        if self.links[0] == "log":
            return np.log(mu), slope / mu, bend / mu - (slope / mu) ** 2
        return mu, slope, bend


def chained(terms: Terms, slope: Any, bend: Any) -> Terms:
    """Carry derivatives from another scale to eta."""
    curvature = None if terms.curvature is None else terms.curvature * slope**2 - terms.score * bend
    return Terms(terms.value, terms.score * slope, curvature, terms.extra_scores)
