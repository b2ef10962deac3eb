"""The names that a formula may use without an import."""

from typing import Any

import numpy as np
import patsy
import patsy.builtins


class Standardize:
    """Subtract the mean and divide by the sample SD, both remembered for new rows.

    This follows Patsy's protocol for stateful transforms. Patsy's own loops over rows, divides
    by n, and knows nothing of frequency weights.
    """

    sds = 1.0
    count = 0.0
    mean: Any = 0.0
    squares: Any = 0.0

    def memorize_chunk(self, x: Any, *_: Any, freq: np.ndarray | None = None, **__: Any) -> None:
        x = np.asarray(x, dtype=float)
        count = len(x) if freq is None else freq.sum()
        mean = np.average(x, axis=0, weights=freq)
        squares = count * np.average((x - mean) ** 2, axis=0, weights=freq)
        # Chan's update, so that chunks merge without cancellation.
        step, share = mean - self.mean, count / (self.count + count)
        self.squares = self.squares + squares + step**2 * self.count * share
        self.mean = self.mean + step * share
        self.count += count

    def memorize_finish(self) -> None:
        """Nothing is left to do: the moments are always up to date."""

    def transform(self, x: Any, center: bool = True, rescale: bool = True, ddof: int = 1) -> Any:
        x = x - self.mean if center else x
        return x / (self.sds * np.sqrt(self.squares / (self.count - ddof))) if rescale else x


class Center(Standardize):
    """Subtract the mean."""

    def transform(self, x: Any) -> Any:  # type: ignore[override]
        return x - self.mean


class TwoSD(Standardize):
    """Centre and divide by two SDs, which puts a number on the footing of a 0/1 input."""

    sds = 2.0


class MostFrequent:
    """In ``C(g, MostFrequent)``, the level with the most rows is the reference."""


BUILTINS: dict[str, Any] = {
    **{name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")},
    "np": np,
    "center": patsy.stateful_transform(Center),
    "standardize": patsy.stateful_transform(Standardize),
    "scale": patsy.stateful_transform(Standardize),
    "scale_2sd": patsy.stateful_transform(TwoSD),
    "MostFrequent": MostFrequent,
}
