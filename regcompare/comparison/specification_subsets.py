"""Least squares for many subsets of columns at once, on the few rows of the shared triangle.

By Frisch, Waugh and Lovell, a coefficient is the slope of what the other columns leave of y on
what they leave of its own column. Modified Gram-Schmidt finds both, and is as accurate as QR when
y is swept along as one more column.
"""

import numpy as np

from regcompare.solve.basis import ALIASED

_CELLS = 2**17  # subsets x rows x columns at a time


def subset_slopes(
    fixed: np.ndarray,
    optional: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    chosen: np.ndarray,
    floors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress y on x, the `fixed` columns and each choice among the `optional` ones.

    Parameters
    ----------
    chosen : ndarray of bool, shape (subsets, optional columns)
    floors : ndarray
        For the fixed columns, the optional ones and x, the length that is only rounding error.

    Returns
    -------
    slope, spread, rank : ndarray, shape (subsets,)
        `spread` is the slope's error times the root of the residual degrees of freedom. Both are
        NaN where x depends on the other columns.
    """
    M = np.c_[fixed, optional, x, y].T
    floors = np.maximum(floors, ALIASED * np.linalg.norm(M[:-1], axis=1)) ** 2
    f = fixed.shape[1]
    left, rank = _sweep(M[None].copy(), np.ones((1, f), dtype=bool), floors)
    left = np.linalg.qr(left[0].T)[1].T  # the same products in fewer rows

    step = max(1, _CELLS // left.size)
    found = []
    for start in range(0, len(chosen), step):
        picks = chosen[start : start + step]
        ends, more = _sweep(np.tile(left, (len(picks), 1, 1)), picks, floors[f:])
        own, outcome = ends[:, 0], ends[:, 1]
        squares = np.einsum("si,si->s", own, own)
        squares[squares <= floors[-1]] = np.nan
        slope = np.einsum("si,si->s", own, outcome) / squares
        spread = np.linalg.norm(outcome - slope[:, None] * own, axis=1) / np.sqrt(squares)
        found.append((slope, spread, rank + more + ~np.isnan(squares)))
    slope, spread, ranks = map(np.concatenate, zip(*found, strict=True))
    return slope, spread, ranks


def _sweep(M: np.ndarray, picks: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take each picked column of (subsets, columns, rows) out of all later ones, in place.

    Returns the columns past those that `picks` covers, and how many were independent.
    """
    rank = np.zeros(len(M), dtype=int)
    for j, picked in enumerate(picks.T):
        column, later = M[:, j], M[:, j + 1 :]
        squares = np.einsum("si,si->s", column, column)
        used = picked & (squares > floors[j])
        shares = (later @ column[:, :, None]) / np.where(used, squares, np.inf)[:, None, None]
        later -= shares * column[:, None, :]
        rank += used
    return M[:, picks.shape[1] :], rank
