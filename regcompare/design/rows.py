"""Blocks of rows, and the design columns that are built from them on demand.

A design column is a product of parts, one for each factor of its term. Describing it so lets
several models share one matrix of their distinct columns, which Patsy's builder cannot do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Part(NamedTuple):
    """One column of a numeric factor, or one contrast of a categorical one."""

    factor: str  # its key
    position: int = -1  # which column, if the factor is numeric with several
    contrast: bytes = b""  # the float value of each level, if it is categorical

    @property
    def coding(self) -> np.ndarray:
        return np.frombuffer(self.contrast)


@dataclass(frozen=True)
class Column:
    """A design column. Two are equal when they hold the same numbers on the same sample.

    `name` is Patsy's name. `key` matches across models and spellings: ``x:z`` and ``z:x``,
    ``log(x)`` and ``np.log(x)``, ``g[T.b]`` and ``C(g)[T.b]``.
    """

    parts: tuple[Part, ...]
    name: str = field(compare=False)
    key: str = field(compare=False)


INTERCEPT = Column((), "Intercept", "Intercept")


@dataclass(frozen=True)
class Rows:
    """Evaluated factors and per-row options for some rows. An absent option is None.

    `weights` holds precision or sampling weights, `offset` includes the log of the exposure,
    and `start` is the position of the first row in the sample.
    """

    size: int
    values: Mapping[str, np.ndarray]
    weights: np.ndarray | None = None
    freq: np.ndarray | None = None
    offset: np.ndarray | None = None
    cluster: np.ndarray | None = None
    start: int = 0

    @property
    def counts(self) -> np.ndarray:
        """How many times each row occurred: its frequency weight, or 1."""
        return np.ones(self.size) if self.freq is None else self.freq

    def select(self, which: slice | np.ndarray) -> "Rows":
        """Return the rows picked by a slice or by positions."""
        options = (self.weights, self.freq, self.offset, self.cluster)
        weights, freq, offset, cluster = (None if x is None else x[which] for x in options)
        picked: Any = range(self.size)[which] if isinstance(which, slice) else which
        start = self.start + (picked.start if isinstance(picked, range) else 0)
        values = {key: value[which] for key, value in self.values.items()}
        return Rows(len(picked), values, weights, freq, offset, cluster, start)

    def matrix(self, columns: Sequence[Column], shift: np.ndarray | None = None) -> np.ndarray:
        """Return the (rows, columns) block less `shift`, in the column order that LAPACK likes."""
        out = np.empty((len(columns), self.size))
        codes: dict[str, np.ndarray] = {}

        def read(part: Part) -> np.ndarray:
            value = self.values[part.factor]
            if not part.contrast:
                return value if part.position < 0 else value[:, part.position]
            if part.factor not in codes:
                codes[part.factor] = value.astype(np.intp)
            return part.coding.take(codes[part.factor], mode="clip")

        for j, column in enumerate(columns):
            product: Any = read(column.parts[0]) if column.parts else 1.0
            for part in column.parts[1:]:
                product = product * read(part)
            np.subtract(product, 0.0 if shift is None else shift[j], out=out[j])
        return out.T
