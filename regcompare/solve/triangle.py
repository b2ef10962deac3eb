"""Reduce all rows to one small triangle that stands in for them in any linear model.

If X = QR then X'X = R'R, so least squares on the few rows of R gives what it gives on the many
rows of X. One triangle of every model's columns serves a whole comparison. Columns are centred
first, which keeps the digits of Unix times and polynomials in a year.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from regcompare.design import Column, Design, Rows, Sample
from regcompare.design.matrix import Matrix, beside, equivalent_rows, gram
from regcompare.design.rows import compact_width

_CHOLESKY_ABOVE = 16_384  # rows
_LARGEST_VIF = 1e4


@dataclass(frozen=True)
class Triangle:
    """The weighted means of some columns, and the R factor of the centred columns."""

    position: Mapping[Column, int]  # the offset, if there is one, comes last
    total: float  # the sum of the weights
    mean: np.ndarray
    R: np.ndarray

    def means(self, columns: Sequence[Column]) -> np.ndarray:
        return self.mean[[self.position[column] for column in columns]]

    def centred(self, columns: Sequence[Column]) -> np.ndarray:
        """Return a few rows with the cross-products of the centred columns."""
        return self.R[:, [self.position[column] for column in columns]]

    def rows(self, columns: Sequence[Column], shift: np.ndarray | float = 0.0) -> np.ndarray:
        """Return a few rows with the cross-products of the columns less `shift`."""
        first = np.sqrt(self.total) * (self.means(columns) - shift)
        return np.vstack([first, self.centred(columns)])

    def response(self, design: Design) -> np.ndarray:
        """Return the outcome less the offset, as one more column beside `rows`."""
        y = self.rows(design.outcome)[:, 0]
        if len(self.mean) > len(self.position):
            y = y - np.r_[np.sqrt(self.total) * self.mean[-1], self.R[:, -1]]
        return y


def triangle_of(sample: Sample, *, precision: bool = True) -> Triangle:
    """Return the triangle that the sample's models share.

    Frequency and sampling weights always count. With `precision` false, ``weights=`` does not:
    that triangle gives the columns' plain means and SDs.
    """
    use_weights = precision or "weights" not in sample.options

    def mass(rows: Rows) -> np.ndarray | None:
        return product(rows.freq, rows.weights if use_weights else None)

    if ("triangle", use_weights) not in sample.memo:
        sample.memo["triangle", use_weights] = reduce_rows(sample, list(sample.columns), mass)
    return sample.memo["triangle", use_weights]


def product(a: np.ndarray | None, b: np.ndarray | None) -> np.ndarray | None:
    """Multiply two sets of weights, either of which may be absent."""
    return b if a is None else a if b is None else a * b


def reduce_rows(
    sample: Sample, columns: Sequence[Column], mass: Callable[[Rows], np.ndarray | None]
) -> Triangle:
    """Pass over the rows with weights `mass`. The first of `columns` must be the intercept."""

    # Any value amid a column takes off its bulk exactly; the intercept then finishes the centring.
    few = sample.pilot(101)
    pilot = few.matrix(columns) if few.offset is None else np.c_[few.matrix(columns), few.offset]
    shift = np.sort(pilot, axis=0)[len(pilot) // 2]
    shift[0] = 0.0

    def matrix(rows: Rows) -> Matrix:
        X = rows.compact(columns, shift)
        return X if rows.offset is None else beside(X, rows.offset - shift[-1])

    def squared(rows: Rows) -> np.ndarray:
        with np.errstate(all="ignore"):
            return gram(matrix(rows), mass(rows), spend=True)

    def factored(rows: Rows) -> np.ndarray:
        empty = np.zeros((len(shift), len(shift)), order="F")
        return _stack(empty, equivalent_rows(matrix(rows), mass(rows)))

    R, width = None, compact_width(columns)
    if sample.size > _CHOLESKY_ABOVE:
        R = _safe_cholesky(sample.reduce(squared, width=width))
    if R is None:
        R = sample.reduce(factored, _stack, width=width)
    total = R[0, 0] ** 2
    mean = shift + (R[0] / R[0, 0] if total else 0.0)
    R[0] = 0.0
    return Triangle({column: j for j, column in enumerate(columns)}, total, mean, R[1:])


def _safe_cholesky(products: np.ndarray) -> np.ndarray | None:
    """Return R from X'X, several times faster than QR, if that keeps ten digits or so."""
    norm = np.sqrt(products.diagonal())
    if not (np.isfinite(norm).all() and norm.min() > 1e-100):
        return None
    R, failed = lapack.dpotrf(products / norm / norm[:, None])
    if failed or (lapack.dtrtri(R)[0] ** 2).sum(axis=1).max() > _LARGEST_VIF:
        return None
    return R * norm


def _stack(R: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the triangle of R with X stacked below it."""
    return lapack.dtpqrt(0, min(len(R), 8 + len(R) // 16), R, X, overwrite_a=1, overwrite_b=1)[0]
