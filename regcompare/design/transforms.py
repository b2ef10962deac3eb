"""The names that a formula may use without an import, and how transforms keep their state."""

from typing import Any, NamedTuple

import numpy as np
import patsy
import patsy.builtins


class Moments(NamedTuple):
    """The count, mean and sum of squared deviations of some values."""

    count: Any = 0.0  # type: ignore[assignment]
    mean: Any = 0.0
    squares: Any = 0.0

    @classmethod
    def of(cls, x: Any, freq: np.ndarray | None) -> "Moments":
        x = np.asarray(x, dtype=float)
        count, mean = len(x) if freq is None else freq.sum(), np.average(x, axis=0, weights=freq)
        return cls(count, mean, count * np.average((x - mean) ** 2, axis=0, weights=freq))


class Standardize:
    """Subtract the mean and divide by the sample SD, both remembered for new rows.

    Patsy's own transform loops over rows, divides by n, and knows nothing of frequency weights.
    """

    sds = 1.0
    count, mean, squares = Moments()

    def memorize_chunk(self, chunk: Moments) -> None:
        # Chan's update, so that chunks merge without cancellation.
        step, share = chunk.mean - self.mean, chunk.count / (self.count + chunk.count)
        self.squares = self.squares + chunk.squares + step**2 * self.count * share
        self.mean = self.mean + step * share
        self.count += chunk.count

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


class Unlearnt(Exception):
    """A stateful transform met only part of the rows. It carries what they have to teach."""

    def __init__(self, name: str, lessons: list[Any]) -> None:
        super().__init__(name, lessons)
        self.name, self.lessons = name, lessons

    def merged(self, other: "Unlearnt") -> "Unlearnt":
        return Unlearnt(self.name, self.lessons + other.lessons)


class Remembered:
    """A stateful transform that learns from the fitted rows and replays that ever after."""

    def __init__(self, name: str, kind: type) -> None:
        self.name, self.state, self.learnt = name, kind(), False

    def learn(self, lessons: list[Any]) -> None:
        for args, kwargs in lessons:
            self.state.memorize_chunk(*args, **kwargs)
        self.state.memorize_finish()
        self.learnt = True

    def __call__(self, context: tuple[Any, bool], /, *args: Any, **kwargs: Any) -> Any:
        if not self.learnt:
            freq, partial = context
            lesson = (args, kwargs)  # a spline's knots need every value
            if isinstance(self.state, Standardize):
                lesson = ((Moments.of(args[0], freq),), {})
            if partial:
                raise Unlearnt(self.name, [lesson])
            self.learn([lesson])
        return self.state.transform(*args, **kwargs)

    # Patsy's splines refuse to be pickled, though their state is plain arrays.
    def __getstate__(self) -> tuple:
        return self.name, type(self.state), vars(self.state), self.learnt

    def __setstate__(self, saved: tuple) -> None:
        self.name, kind, state, self.learnt = saved
        self.state = kind()
        self.state.__dict__ = state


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
