"""Families for events and counts. A weight multiplies the log density."""

import math
from typing import Any

import numpy as np
from scipy import special

from regcompare.errors import RegcompareError, warn
from regcompare.families.family import Extra, Family, Terms, chained, log_total, weighted
from regcompare.families.outcome import Outcome

_LARGEST_EXPONENT = {4: 80, 8: 700}  # by the bytes in a float
_PIECE = 1024  # rows
_MANY = 5000  # values, from which fewer logs are worth a few more calls


class Binomial(Family):
    """The proportion of successes in `w` trials."""

    name = "binomial"
    links = ("logit", "probit", "cloglog", "log", "identity")
    discrete = True
    mean_range = (0, 1)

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
        if self.link.name in self.links[:3]:
            return super().terms(y, w, eta, value=value, curvature=curvature)
        # On the mean's scale an event's term goes on smoothly past mu = 1. So Newton's method
        # cannot jam against that edge on its way to a maximum inside it.
        mu, slope, bend = super()._own_scale(eta)
        rise, fall = np.where(y > 0, 1 / mu, 0), np.where(y < 1, 1 / (1 - mu), 0)
        on_mean = Terms(
            special.xlogy(y, mu) + special.xlog1py(1 - y, -mu) if value else None,
            y * rise - (1 - y) * fall,
            y * rise**2 + (1 - y) * fall**2 if curvature else None,
        )
        return chained(weighted(on_mean, w), slope, bend)

    def _terms(
        self, y: np.ndarray, w: Any, own: np.ndarray, extra: Extra, value: bool, curvature: bool
    ) -> Terms:
        mu, total, room = _logistic(own)
        kernel = None
        if value:
            kernel = y * own
            kernel -= np.log(total) if room else np.maximum(np.log(total), own)
        bend = mu / total if curvature else None
        return weighted(Terms(kernel, np.subtract(y, mu, out=total), bend), w)

    def summed(self, y: np.ndarray, w: Any, eta: np.ndarray, extra: Extra) -> Terms:
        if self.link.name == "logit" and w is None and eta.size > _MANY:
            mu, total, room = _logistic(eta)
            if room:
                value = _long_dot(eta, y) - _sum_of_logs(total, room)
                return Terms(value, np.subtract(y, mu, out=mu), None)
        return super().summed(y, w, eta, extra)

    def _own_scale(self, eta: np.ndarray) -> tuple[Any, Any, Any]:
        # The logit of mu, in forms that keep their digits in both tails.
        if self.link.name == "cloglog":
            rate = np.exp(np.clip(eta, -_LARGEST_EXPONENT[eta.itemsize], 50))
            mu = -np.expm1(-rate)
            slope = rate / mu
            return rate + np.log(mu), slope, slope * (1 - slope * (1 - mu))
        below, above = special.log_ndtr(eta), special.log_ndtr(-eta)
        log_height = -0.5 * (eta**2 + math.log(2 * math.pi))
        a, b = np.exp(log_height - below), np.exp(log_height - above)
        return below - above, a + b, b * (b - eta) - a * (a + eta)

    def information(self, w: Any, eta: np.ndarray, extra: Extra = ()) -> np.ndarray:
        if self.link.name != "logit":
            return super().information(w, eta)
        return self.link.slope(eta) * (1.0 if w is None else w)

    def saturated(self, y: np.ndarray, w: Any, extra: Extra = ()) -> Any:
        return -(special.entr(y) + special.entr(1 - y)) * (1.0 if w is None else w)

    def constant(self, y: np.ndarray, w: Any) -> Any:
        if w is None:
            return 0.0
        return -np.log1p(w) - special.betaln(w * y + 1, w * (1 - y) + 1)

    def variance(self, mu: np.ndarray, extra: Extra = ()) -> Any:
        return mu * (1 - mu)

    def distribution(self, mu: np.ndarray, w: Any, extra: Extra) -> Any:
        from scipy import stats

        return stats.binom(1 if w is None else np.rint(w).astype(int), mu)

    def draw(
        self,
        random: np.random.Generator,
        shape: tuple[int, int],
        mu: np.ndarray,
        w: Any,
        extra: Extra,
    ) -> np.ndarray | None:
        return (random.random(shape) < mu).astype(float) if w is None else None

    def check(self, outcome: Outcome) -> None:
        name = outcome.name
        if outcome.paired and (outcome.low < 0 or not outcome.whole):
            raise RegcompareError(
                f"In {name}, successes and failures must be whole and not negative."
            )
        if not outcome.paired and (outcome.low < 0 or outcome.high > 1):
            raise RegcompareError(
                f"A binomial outcome must be 0 or 1, but {name} runs from {outcome.low:g} to "
                f"{outcome.high:g}. Name the event, as in I({name} == {outcome.high:g}), or give "
                "counts as 'successes + failures ~ ...'."
            )
        if not (outcome.paired or outcome.whole or outcome.has_weights):
            raise RegcompareError(
                f"{name} is a proportion, and its number of trials is unknown. Pass weights= with "
                "the trials, or write 'successes + failures ~ ...'."
            )
        if outcome.has_weights and (outcome.paired or not outcome.whole_weights):
            raise RegcompareError(
                "For a binomial, weights= gives the whole number of trials behind a proportion. "
                "Pass survey or inverse-probability weights as sampling_weights=, and repeated "
                "rows as freq_weights=."
            )
        if outcome.mean in (0, 1):
            raise RegcompareError(
                f"{name} is {'always' if outcome.mean else 'never'} the event in the rows used, "
                "so there is nothing to explain. Check its coding."
            )
        if outcome.has_weights and not outcome.whole_products:
            warn(f"{name} times its trials is not always whole. Are weights= the trials?")


class Poisson(Family):
    """A count whose variance is its mean."""

    name = "poisson"
    links = ("log", "identity", "inverse")
    discrete = True
    mean_range = (0, np.inf)

    def _terms(
        self, y: np.ndarray, w: Any, own: np.ndarray, extra: Extra, value: bool, curvature: bool
    ) -> Terms:
        mu = np.exp(own)
        return weighted(
            Terms(y * own - mu if value else None, y - mu, mu if curvature else None), w
        )

    def saturated(self, y: np.ndarray, w: Any, extra: Extra = ()) -> Any:
        return self._terms(y, w, np.log(np.maximum(y, 1e-300)), extra, True, False).value

    def constant(self, y: np.ndarray, w: Any) -> Any:
        return -special.gammaln(y + 1) * (1.0 if w is None else w)

    def variance(self, mu: np.ndarray, extra: Extra = ()) -> Any:
        return mu + mu**2 * np.exp(-extra[0]) if extra else mu

    def distribution(self, mu: np.ndarray, w: Any, extra: Extra) -> Any:
        from scipy import stats

        return stats.poisson(mu)

    def check(self, outcome: Outcome) -> None:
        if outcome.low < 0:
            raise RegcompareError(
                f"A count cannot be negative, but {outcome.name} goes down to {outcome.low:g}. "
                "If that is a code for missing, replace it with NaN."
            )
        if outcome.high == 0:
            raise RegcompareError(f"{outcome.name} is 0 in every row used: nothing to explain.")


class NegativeBinomial(Poisson):
    """A count with variance mu + mu**2 / theta. Without theta it is a Poisson."""

    name = "negative_binomial"
    extra = ("theta",)

    def _terms(
        self, y: np.ndarray, w: Any, own: np.ndarray, extra: Extra, value: bool, curvature: bool
    ) -> Terms:
        if not extra:
            return super()._terms(y, w, own, extra, value, curvature)
        theta = np.exp(extra[0])
        ratio = np.exp(own - extra[0])
        (log_sum, total), size = log_total(ratio), y + theta
        pull = size * ratio / total
        rising, by_theta = _log_rising(y, theta, value)
        terms = Terms(
            rising + y * own - size * log_sum if value else None,
            y - pull,
            pull / total if curvature else None,
            (by_theta + pull - theta * log_sum,),
        )
        return weighted(terms, w)

    def distribution(self, mu: np.ndarray, w: Any, extra: Extra) -> Any:
        from scipy import stats

        theta = np.minimum(np.exp(extra[0]), 1e9 * np.maximum(mu, 1e-9))  # else p rounds to 1
        return stats.nbinom(theta, theta / (theta + mu))

    def check(self, outcome: Outcome) -> None:
        super().check(outcome)
        if not outcome.whole:
            raise RegcompareError(
                f"Counts must be whole, and {outcome.name} has fractions. For a rate, give the "
                "count and exposure=; else use family='poisson' with cov_type='HC0'."
            )


def _logistic(own: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return mu, 1 + odds, and how many of the latter can be multiplied; 0 if they were capped."""
    largest = _LARGEST_EXPONENT[own.itemsize]
    top = own.max(initial=0) + 1
    room = int(largest / top) if top <= largest else 0
    odds = np.exp(own if room else np.minimum(own, largest))
    total = odds + 1
    return np.divide(odds, total, out=odds), total, room


def _long_dot(eta: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return ``eta @ y``, in pieces if one float32 sum would lose too many digits."""
    count = len(y) // _PIECE
    if eta.itemsize == 8 or eta.ndim == 1 or count < 5:
        return eta @ y
    end = count * _PIECE
    pieces = eta[:, :end].reshape(-1, count, _PIECE).swapaxes(0, 1) @ y[:end].reshape(count, -1, 1)
    return pieces[..., 0].sum(axis=0, dtype=float) + eta[:, end:] @ y[end:]


def _sum_of_logs(x: np.ndarray, room: int) -> np.ndarray:
    """Sum log x over the rows, as the logs of products of `room`: a log costs ten products."""
    end = x.shape[-1] // room * room
    products = x[..., :end].reshape(*x.shape[:-1], room, end // room).prod(axis=-2)
    return np.log(products).sum(axis=-1, dtype=float) + np.log(x[..., end:]).sum(axis=-1)


def _log_rising(y: np.ndarray, theta: np.ndarray, value: bool) -> tuple[Any, Any]:
    """Return log(Gamma(y + theta) / Gamma(theta) / theta**y), and its derivative by log theta."""
    top = int(y.max(initial=0))
    if top > max(len(y), 500):
        log_gamma = special.gammaln(y + theta) - special.gammaln(theta) - y * np.log(theta)
        return log_gamma, theta * (special.digamma(y + theta) - special.digamma(theta)) - y
    # For ordinary counts it is a running sum over j < y: a short table, exact for any theta.
    j = np.maximum(np.arange(-1, top), 0)
    counts = y.astype(np.intp)

    def summed(steps: np.ndarray) -> np.ndarray:
        return steps.cumsum(axis=-1).astype(theta.dtype).take(counts, axis=-1, mode="clip")

    return summed(np.log1p(j / theta)) if value else None, summed(-j / (theta + j))
