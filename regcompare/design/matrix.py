"""A block of a design, and the few products that a fit needs from it.

A factor's contrast columns depend on the level alone. So with many levels a block keeps each row's
level and a table of the columns, and a pass costs no more for 300 levels than for 5. The functions
here take either kind of block. They call ``np.dot``, because ``@`` holds the GIL whenever its
result is small, as a sum over rows is.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

_FEW_LEVELS = 32


@dataclass(frozen=True, eq=False)
class Indexed:
    """A matrix whose columns `plain` are `dense`, and whose columns `coded` are ``table[codes]``.

    It has an array's ``@``, ``.T @`` from the left, and row selection. ``np.asarray`` expands it.
    """

    dense: np.ndarray
    plain: np.ndarray
    table: np.ndarray
    coded: np.ndarray
    codes: np.ndarray

    __array_ufunc__ = None  # so that an array's @ comes here, and does not expand the block

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.plain) + len(self.coded)

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Indexed":
        return replace(self, dense=self.dense[rows], codes=self.codes[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.joined(self.dense, self.table[self.codes])

    def __abs__(self) -> "Indexed":
        return replace(self, dense=np.abs(self.dense), table=np.abs(self.table))

    def __matmul__(self, right: np.ndarray) -> np.ndarray:
        found = (self.table @ right[self.coded]).take(self.codes, axis=0)
        found += self.dense @ right[self.plain]
        return found

    def __rmatmul__(self, left: Any) -> np.ndarray:
        return sums(left, self)

    def astype(self, dtype: Any) -> "Indexed":
        return replace(self, dense=self.dense.astype(dtype), table=self.table.astype(dtype))

    def joined(self, plain: np.ndarray, coded: np.ndarray) -> np.ndarray:
        """Put values for the two kinds of column (last axis) in the columns' order."""
        out = np.empty((*plain.shape[:-1], self.shape[1]), np.result_type(plain, coded))
        out[..., self.plain], out[..., self.coded] = plain, coded
        return out

    def by_level(self, weights: np.ndarray | None = None) -> Any:
        """Return the sparse (levels, rows) matrix that sums over each level's rows."""
        ones = np.ones(len(self), self.table.dtype)
        return grouping(self.codes, len(self.table), ones if weights is None else weights)


class _Transposed:
    """Lets ``coefficients @ X.T`` read the same for both kinds of block."""

    __array_ufunc__ = None

    def __init__(self, X: Indexed) -> None:
        self.X = X

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        X = self.X
        found = (left[..., X.coded] @ X.table.T).take(X.codes, axis=-1)
        found += left[..., X.plain] @ X.dense.T
        return found


Matrix = np.ndarray | Indexed


@dataclass(frozen=True, eq=False)
class Product:
    """The matrix ``A @ B``, left unmultiplied. It offers only ``@`` from the left."""

    A: np.ndarray
    B: np.ndarray

    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.A), self.B.shape[1]

    @property
    def T(self) -> "Product":
        return Product(self.B.T, self.A.T)

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        return np.dot(left, self.A) @ self.B

    def astype(self, dtype: Any) -> "Product":
        return Product(self.A.astype(dtype), self.B.astype(dtype))


def narrowed(X: Matrix) -> Any:
    """Return a block that holds few of its levels as a `Product`: BLAS beats looking them up."""
    if not isinstance(X, Indexed) or len(present := np.unique(X.codes)) > _FEW_LEVELS:
        return X
    d, table = len(X.plain), X.table[present]
    B = X.joined(np.eye(d + len(table), d), np.pad(table, [(d, 0), (0, 0)]))
    return Product(np.vstack([X.dense.T, X.codes == present[:, None]]).T, B)


class Scaled(NamedTuple):
    """The matrix whose row i is ``X[i] * factor[i]``, left unmultiplied."""

    X: Matrix
    factor: np.ndarray

    def times(self, right: np.ndarray) -> np.ndarray:
        found = self.X @ right
        found *= self.factor[:, None]
        return found


def grouping(codes: np.ndarray, groups: int, weights: np.ndarray) -> Any:
    """Return the sparse (groups, rows) matrix with each row's weight in its group."""
    return sparse.csc_array((weights, codes, np.arange(len(codes) + 1)), (groups, len(codes)))


def sums(weights: Any, X: Matrix) -> np.ndarray:
    """Return ``weights @ X``, for (rows,) or (any, rows) weights, which may be sparse."""
    if not isinstance(X, Indexed):
        arrays = isinstance(weights, np.ndarray) and isinstance(X, np.ndarray)
        return np.dot(weights, X) if arrays else weights @ X
    by_level = (X.by_level() @ weights.T).T
    return X.joined(sums(weights, X.dense), by_level @ X.table)


def gram(X: Matrix, weights: Any = None, *, spend: bool = False) -> np.ndarray:
    """Return X' diag(weights) X. If it may `spend` X, it works in place, which spares the cache."""
    if isinstance(X, Indexed):
        grouped = X.by_level(None if weights is None else np.broadcast_to(weights, len(X)))
        mixed = np.dot(X.table.T, grouped @ X.dense)
        out = np.empty((X.shape[1], X.shape[1]))
        out[X.plain] = X.joined(gram(X.dense, weights), mixed.T)
        out[X.coded] = X.joined(mixed, gram(X.table, grouped @ np.ones(len(X))))
        return out
    if weights is not None and np.min(weights) < 0:
        return np.dot(X.T * weights, X)
    scaled = X.T
    if weights is not None:
        scaled = np.multiply(scaled, np.sqrt(weights), out=scaled if spend else None)
    return np.dot(scaled, scaled.T)  # NumPy sees the symmetry and does half the work


def cross(A: Matrix, B: Matrix, weights: np.ndarray) -> np.ndarray:
    """Return A' diag(weights) B."""
    if A.shape[1] > B.shape[1]:
        return cross(B, A, weights).T
    return sums(np.asarray(A).T * weights, B)


def squared_lengths(X: Matrix, right: np.ndarray) -> np.ndarray:
    """Return the sum of squares of each row of ``X @ right``."""
    if not isinstance(X, Indexed):
        product = np.dot(right.T, X.T)
        return np.einsum("ji,ji->i", product, product)
    # Turn the product so that the dense columns reach only its first few; the rest go by level.
    Q, R = np.linalg.qr(right[X.plain].T)
    each = X.table @ right[X.coded]
    along = each @ Q
    each -= along @ Q.T
    near = np.dot(R, X.dense.T) + along.T.take(X.codes, axis=1)
    return np.einsum("ji,ji->i", near, near) + np.einsum("ij,ij->i", each, each).take(X.codes)


def lengths(X: Matrix, right: np.ndarray) -> np.ndarray:
    """Return the length of each row of ``X @ right``."""
    return np.sqrt(squared_lengths(X, right))


def equivalent_rows(X: Matrix, weights: np.ndarray | None) -> np.ndarray:
    """Return rows with the weighted cross-products of X, without forming those. X is spent."""
    if not isinstance(X, Indexed):
        return X if weights is None else np.multiply(X, np.sqrt(weights)[:, None], out=X)
    # One row for each level's means, and a triangle for what varies within the levels.
    grouped = X.by_level(weights)
    mass = grouped @ np.ones(len(X))
    means = grouped @ X.dense / np.where(mass > 0, mass, 1)[:, None]
    within: Any = np.linalg.qr(equivalent_rows(X.dense - means[X.codes], weights), mode="r")
    between = X.joined(means, X.table) * np.sqrt(mass)[:, None]
    return np.vstack([between, X.joined(within, np.zeros((len(within), len(X.coded))))])


def beside(X: Matrix, *more: np.ndarray) -> Matrix:
    """Return X with more columns after its own."""
    if not isinstance(X, Indexed):
        return np.vstack([X.T, *(each.T for each in more)]).T
    dense = np.asarray(beside(X.dense, *more))
    added = X.shape[1] + np.arange(dense.shape[1] - len(X.plain))
    return replace(X, dense=dense, plain=np.r_[X.plain, added])
