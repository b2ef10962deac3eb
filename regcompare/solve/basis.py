"""Working coordinates in which a design is well conditioned, and the columns it cannot tell apart.

Solvers and samplers see Z = (X - shift) A and its coefficients gamma; users see beta = T gamma.
Centring is usually enough. A orthonormalises the columns only when they are close to dependent,
because forming Z'Z squares the condition number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from regcompare.design import Column, Rows
from regcompare.design.matrix import Matrix
from regcompare.design.rows import INTERCEPT, compact_width
from regcompare.solve.triangle import Triangle

ALIASED = 1e-10  # a smaller relative pivot is rounding error; NIST's Filip has 6e-8
NEARLY_ALIASED = 1e-6
_ROTATE_ABOVE = 100.0  # the root of the largest VIF


@dataclass(frozen=True)
class Basis:
    """The working coordinates of p columns of rank k.

    Attributes
    ----------
    kept : ndarray, shape (k,)
        The columns that do not depend on earlier ones.
    T : ndarray, shape (p, k)
        Takes gamma to beta, with 0 for the other columns.
    null : ndarray, shape (p, p - k)
        For each other column, a change of beta that leaves X beta as it is.
    Q, R : ndarray
        The QR factors of Z in the triangle's rows, so that Z'WZ = R'R.
    weak : ndarray
        The kept columns that very nearly depend on earlier ones.
    """

    columns: tuple[Column, ...]
    kept: np.ndarray
    shift: np.ndarray
    A: np.ndarray | None
    T: np.ndarray
    null: np.ndarray
    Q: np.ndarray
    R: np.ndarray
    weak: np.ndarray

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def aliased(self) -> np.ndarray:
        """The columns that depend on earlier ones."""
        return np.setdiff1d(np.arange(len(self.columns)), self.kept)

    @property
    def dependent(self) -> np.ndarray:
        """Marks every column that takes part in an exact dependence."""
        return np.count_nonzero(self.null, axis=1) > 0

    @property
    def width(self) -> int:
        """About how many numbers a block of Z holds for each row."""
        return min(self.rank, compact_width(self.columns)) if self.A is None else self.rank

    def matrix(self, rows: Rows) -> Matrix:
        """Return the block of Z."""
        X = rows.compact([self.columns[j] for j in self.kept], self.shift)
        return X if self.A is None else (self.A.T @ X.T).T

    def solve(self, y: np.ndarray) -> np.ndarray:
        """Return the least-squares gamma for a column of the triangle's rows."""
        return linalg.solve_triangular(self.R, self.Q.T @ y, check_finite=False)

    def constant(self, total: float) -> np.ndarray:
        """Return the gamma that brings Z gamma nearest to 1 in every row."""
        return self.solve(np.sqrt(total) * np.eye(len(self.Q), 1)[:, 0])


def make_basis(
    columns: Sequence[Column],
    triangle: Triangle,
    most: int | None = None,
    whole: Triangle | None = None,
) -> Basis:
    """Find the working coordinates of `columns`, which have a rank of at most `most`.

    If `triangle` holds only some rows of the `whole`, it carries rounding of the whole's size: a
    dummy that is 0 in all its rows may come out as 1e-16.
    """
    p, mean = len(columns), triangle.means(columns)
    shift = np.zeros(p)
    if columns[0] == INTERCEPT:
        shift[1:] = mean[1:]
    M = triangle.rows(columns, shift)
    norm = _norms(M)
    bulk = np.hypot(norm, np.sqrt(triangle.total) * shift)  # the length before centring
    if whole is not None:
        typical = _norms(whole.rows(columns)) * np.sqrt(triangle.total / whole.total)
        bulk = np.maximum(bulk, 1e3 * typical)  # the factor allows for sums over millions of rows
    spread = _norms(M[1:])

    # Householder QR in the formula's order, deleting each column that the earlier ones explain.
    Q, R = linalg.qr(M / np.where(norm > 0, norm, 1), check_finite=False)
    kept, weak, j = list(range(p)), [], 0
    while j < len(kept):
        at, upto = kept[j], kept[: j + 1]
        left = abs(R[j, j]) * norm[at] if j < min(len(R), most or p) else 0.0
        if left > max(NEARLY_ALIASED * spread[at], 1e-12 * bulk[at]):
            j += 1
        elif left > ALIASED * spread[at] and _above_rounding(R, j, bulk[upto] / norm[upto]):
            weak.append(at)
            j += 1
        else:
            Q, R = linalg.qr_delete(Q, R, j, which="col", check_finite=False)
            del kept[j]
    k = len(kept)
    signs = np.sign(R.diagonal())  # so that the coordinates do not depend on the rows' order
    Q, R = Q[:, :k] * signs, R[:k] * signs[:, None]
    inverse = linalg.solve_triangular(R, np.eye(k), check_finite=False)
    unscaled = inverse / norm[kept, None]

    A = None
    if k and _norms(inverse.T).max() > _ROTATE_ABOVE:
        A, R = unscaled * np.sqrt(triangle.total), np.sqrt(triangle.total) * np.eye(k)
    else:
        R = R * norm[kept]
    T = np.zeros((p, k))
    T[kept] = np.eye(k) if A is None else A
    T[0] -= shift @ T

    others = np.setdiff1d(np.arange(p), kept) if k < p else np.array([], dtype=int)
    null = np.zeros((p, p - k))
    projected = Q.T @ M[:, others]
    shares = inverse @ projected
    # A column takes part in a dependence if its share is more than rounding could have given it.
    noise = 10 * _norms(M[:, others] - Q @ projected) + 1e-13 * bulk[others]
    shares[np.abs(shares) <= np.outer(_norms(inverse.T), noise)] = 0.0
    null[kept] = -shares / norm[kept, None]
    null[others, np.arange(p - k)] = 1.0
    if shift.any():
        size = np.abs(shift) @ np.abs(null) + bulk[others] / np.sqrt(triangle.total)
        null[0] = np.where(np.abs(shift @ null) > 1e-9 * size, -shift @ null, 0.0)
    positions = np.array(kept, dtype=int)
    return Basis(
        tuple(columns), positions, shift[kept], A, T, null, Q, R, np.array(weak, dtype=int)
    )


def _norms(M: np.ndarray) -> np.ndarray:
    """Return the length of each column, without overflow in the squares."""
    return np.hypot.reduce(M, axis=0, initial=0.0)


def _above_rounding(R: np.ndarray, j: int, bulk: np.ndarray) -> bool:
    """Tell whether pivot `j` exceeds what rounding left in columns `bulk` times their spread."""
    share = linalg.solve_triangular(R[:j, :j], R[:j, j], check_finite=False)
    return bool(abs(R[j, j]) > 1e-15 * (np.abs(share) @ bulk[:j] + bulk[j]))


def dependences(basis: Basis) -> str:
    """Name the columns that depend on others, and on which."""
    names = [column.name for column in basis.columns]
    found = []
    for j, direction in list(zip(basis.aliased, basis.null.T, strict=True))[:4]:
        others = [names[i] for i in np.flatnonzero(direction) if i != j and names[i] != "Intercept"]
        shown = ", ".join(others[:6]) + (" and more" if len(others) > 6 else "")
        found.append(f"{names[j]} is " + (f"a combination of {shown}" if others else "constant"))
    more = len(basis.aliased) - len(found)
    return "; ".join(found) + (f"; and {more} more" if more else "")
