"""The prior distributions that users name.

Each gives its log density, up to a constant, with two derivatives. SciPy's frozen distributions
are too slow for the sampler's inner loop and have no derivatives.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from regcompare.errors import RegcompareError

_POSITIVE = ("scale", "df", "rate", "shape", "sigma")


@dataclass(frozen=True, repr=False)
class Prior(ABC):
    """A distribution for one parameter. On sigma and its like, it is cut off at 0."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value, positive = getattr(self, field.name), field.name in _POSITIVE
            if not (isinstance(value, Real) and math.isfinite(value)) or (positive and value <= 0):
                raise RegcompareError(
                    f"{type(self).__name__}'s {field.name} must be a finite"
                    f"{', positive' * positive} number, not {value!r}."
                )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{value:.4g}' for value in astuple(self))})"

    @property
    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    @property
    @abstractmethod
    def centre(self) -> float:
        """A typical value, inside the support."""

    @abstractmethod
    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        """Return the log density inside the support, and its first and second derivatives."""

    def quantile(self, share: np.ndarray, low: float = -np.inf) -> np.ndarray:
        """Return quantiles of the part above `low`.

        >>> Uniform(-4, 4).quantile(np.array([0.25, 0.5]), low=0)
        array([1., 2.])
        """
        whole = self._distribution()
        return whole.isf((1 - share) * whole.sf(max(low, self.support[0])))

    @abstractmethod
    def _distribution(self) -> Any:
        """Return a frozen SciPy distribution that is this one when cut to the `support`."""


class _Positive(Prior):
    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf


def _scipy(name: str, *shapes: float, **place: float) -> Any:
    from scipy import stats  # slow to import, and sampling needs none of it

    return getattr(stats, name)(*shapes, **place)


def _normal(x: np.ndarray, loc: float, scale: float) -> tuple[Any, Any, Any]:
    z = (x - loc) / scale
    return -0.5 * z * z, z / -scale, -1 / scale**2


def _student(x: np.ndarray, df: float, loc: float, scale: float) -> tuple[Any, Any, Any]:
    gap, width = x - loc, df * scale**2
    total = width + gap * gap
    pull = (df + 1) / total
    return -(df + 1) / 2 * np.log(total / width), -pull * gap, pull * (1 - 2 * width / total)


@dataclass(frozen=True, repr=False)
class Normal(Prior):
    """A normal prior with mean `loc` and SD `scale`."""

    loc: float
    scale: float

    @property
    def centre(self) -> float:
        return self.loc

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return _normal(x, self.loc, self.scale)

    def _distribution(self) -> Any:
        return _scipy("norm", loc=self.loc, scale=self.scale)


@dataclass(frozen=True, repr=False)
class StudentT(Prior):
    """A Student-t prior, whose heavy tails let strong data overrule it."""

    df: float
    loc: float
    scale: float

    @property
    def centre(self) -> float:
        return self.loc

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return _student(x, self.df, self.loc, self.scale)

    def _distribution(self) -> Any:
        return _scipy("t", self.df, loc=self.loc, scale=self.scale)


@dataclass(frozen=True, repr=False)
class Cauchy(Prior):
    """A Student-t prior with one degree of freedom."""

    loc: float
    scale: float

    @property
    def centre(self) -> float:
        return self.loc

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return _student(x, 1, self.loc, self.scale)

    def _distribution(self) -> Any:
        return _scipy("cauchy", loc=self.loc, scale=self.scale)


@dataclass(frozen=True, repr=False)
class HalfNormal(_Positive):
    """The positive half of ``Normal(0, scale)``."""

    scale: float

    @property
    def centre(self) -> float:
        return self.scale

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return _normal(x, 0, self.scale)

    def _distribution(self) -> Any:
        return _scipy("halfnorm", scale=self.scale)


@dataclass(frozen=True, repr=False)
class HalfStudentT(_Positive):
    """The positive half of ``StudentT(df, 0, scale)``."""

    df: float
    scale: float

    @property
    def centre(self) -> float:
        return self.scale

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return _student(x, self.df, 0, self.scale)

    def _distribution(self) -> Any:
        return _scipy("t", self.df, scale=self.scale)


@dataclass(frozen=True, repr=False)
class HalfCauchy(_Positive):
    """The positive half of ``Cauchy(0, scale)``."""

    scale: float

    @property
    def centre(self) -> float:
        return self.scale

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return _student(x, 1, 0, self.scale)

    def _distribution(self) -> Any:
        return _scipy("halfcauchy", scale=self.scale)


@dataclass(frozen=True, repr=False)
class Exponential(_Positive):
    """An exponential prior with mean ``1 / rate``."""

    rate: float

    @property
    def centre(self) -> float:
        return 1 / self.rate

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return -self.rate * x, -self.rate, 0.0

    def _distribution(self) -> Any:
        return _scipy("expon", scale=1 / self.rate)


@dataclass(frozen=True, repr=False)
class Gamma(_Positive):
    """A gamma prior with mean ``shape / rate``."""

    shape: float
    rate: float

    @property
    def centre(self) -> float:
        return self.shape / self.rate

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        power = self.shape - 1
        return power * np.log(x) - self.rate * x, power / x - self.rate, -power / x**2

    def _distribution(self) -> Any:
        return _scipy("gamma", self.shape, scale=1 / self.rate)


@dataclass(frozen=True, repr=False)
class LogNormal(_Positive):
    """A prior whose log is ``Normal(mu, sigma)``."""

    mu: float
    sigma: float

    @property
    def centre(self) -> float:
        return math.exp(self.mu)

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        log_x = np.log(x)
        value, slope, bend = _normal(log_x, self.mu, self.sigma)
        return value - log_x, (slope - 1) / x, (bend - slope + 1) / x**2

    def _distribution(self) -> Any:
        return _scipy("lognorm", self.sigma, scale=math.exp(self.mu))


@dataclass(frozen=True, repr=False)
class Uniform(Prior):
    """Equal density from `low` to `high`, and none outside."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low >= self.high:
            raise RegcompareError(f"In {self}, low must be below high.")

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return np.zeros_like(x), 0.0, 0.0

    def _distribution(self) -> Any:
        return _scipy("uniform", loc=self.low, scale=self.high - self.low)


@dataclass(frozen=True, repr=False)
class Flat(Prior):
    """The improper prior of equal density everywhere; on sigma, flat in sigma and not its log."""

    @property
    def centre(self) -> float:
        return np.nan

    def log_density(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        return np.zeros_like(x), 0.0, 0.0

    def _distribution(self) -> Any:
        raise RegcompareError(
            "A Flat() prior has no draws. Use a wide proper one, such as rc.Normal(0, 100), or "
            "leave it to the default."
        )
