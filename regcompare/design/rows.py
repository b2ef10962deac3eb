"""Blocks of rows, and the design columns that are built from them on demand.

A design column is a product of parts, one for each factor of its term. Describing it so lets
several models share one matrix of their distinct columns, which Patsy's builder cannot do.
"""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regcompare.design.matrix import Indexed, Matrix

# A factor with so many columns is looked up by level, in a block of so many rows for each column.
INDEXED_COLUMNS, INDEXED_DEPTH = 40, 4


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

    @cached_property
    def coded_by(self) -> str | None:
        """The categorical factor whose level alone decides the column, if there is one."""
        return self.parts[0].factor if len(self.parts) == 1 and self.parts[0].contrast else None


INTERCEPT = Column((), "Intercept", "Intercept")


def coded_columns(columns: Sequence[Column]) -> list[int]:
    """Return the positions of the widest factor's own columns, if they are worth looking up."""
    by_factor = defaultdict(list)
    for j, column in enumerate(columns if len(columns) >= INDEXED_COLUMNS else ()):
        if column.coded_by is not None:
            by_factor[column.coded_by].append(j)
    widest = max(by_factor.values(), key=len, default=[])
    return widest if len(widest) >= INDEXED_COLUMNS else []


def compact_width(columns: Sequence[Column]) -> int:
    """Return about how many numbers `Rows.compact` holds for each row."""
    coded = len(coded_columns(columns))
    return len(columns) - coded + 2 * bool(coded)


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

        def levels(factor: str) -> np.ndarray:
            if factor not in codes:
                codes[factor] = self.values[factor].astype(np.intp)
            return codes[factor]

        def read(part: Part) -> np.ndarray:
            if part.contrast:
                return part.coding.take(levels(part.factor), mode="clip")
            value = self.values[part.factor]
            return value if part.position < 0 else value[:, part.position]

        shift = np.zeros(len(columns)) if shift is None else shift
        for factor, run in itertools.groupby(range(len(columns)), lambda j: columns[j].coded_by):
            own = list(run)
            if factor is not None:  # one lookup for all its columns
                table = _table([columns[j] for j in own], shift[own])
                table.take(levels(factor), axis=1, out=out[own[0] : own[-1] + 1], mode="clip")
                continue
            for j in own:
                parts = columns[j].parts
                product: Any = read(parts[0]) if parts else 1.0
                for part in parts[1:]:
                    product = product * read(part)
                np.subtract(product, shift[j], out=out[j])
        return out.T

    def compact(self, columns: Sequence[Column], shift: np.ndarray | None = None) -> Matrix:
        """Return `matrix`, or an `Indexed` block that stands for it if a factor is wide."""
        coded = coded_columns(columns)
        if not coded or self.size < INDEXED_DEPTH * len(coded):
            return self.matrix(columns, shift)
        shift = np.zeros(len(columns)) if shift is None else shift
        table = _table([columns[j] for j in coded], shift[coded]).T
        plain = np.delete(np.arange(len(columns)), coded)
        dense = self.matrix([columns[j] for j in plain.tolist()], shift[plain])
        codes = self.values[columns[coded[0]].parts[0].factor].astype(np.intp)
        return Indexed(dense, plain, table, np.array(coded), codes)


def _table(columns: Sequence[Column], shift: np.ndarray) -> np.ndarray:
    """Return the (columns, levels) values, less `shift`, of columns that one factor decides."""
    joined = b"".join(column.parts[0].contrast for column in columns)
    return np.frombuffer(joined).reshape(len(columns), -1) - shift[:, None]
