"""Find coefficients that the likelihood sends to infinity.

When a predictor foretells some outcomes perfectly, Newton's method drives those rows' means to
0 or 1, where they carry no information. A coefficient is then not estimable exactly when the
remaining rows do not determine it, which is a question about the rank of their design.
"""

import numpy as np

from regcompare.design import Rows
from regcompare.design.rows import INTERCEPT
from regcompare.solve.basis import make_basis
from regcompare.solve.likelihood import Block, Likelihood
from regcompare.solve.triangle import reduce_rows

_PERFECT = 1e-7
_VANISHED = 1e-5


def perfectly_fitted(likelihood: Likelihood, block: Block, mu: np.ndarray) -> np.ndarray:
    """Mark the rows whose outcome is at an end of its range, with the fitted mean on top of it.

    A gaussian outcome has no ends, but its mean under a log or inverse link only approaches 0.
    """
    family, y = likelihood.family, block.y
    low, high = family.mean_range
    if low == -np.inf and family.link.name != "identity":
        size = np.abs(mu)
        return (size < _VANISHED * likelihood.outcome.sd) & ((y <= 0) | (size < _VANISHED * y))
    reach = _PERFECT * max(1.0, likelihood.outcome.mean / 100)
    close = np.abs(y - mu) < reach
    return close & ((y == low) | (y == high)) if close.any() else close


def runaway_directions(likelihood: Likelihood, point: np.ndarray) -> np.ndarray:
    """Return the changes of beta, (p, d), that move only the perfectly fitted rows."""
    design, kept = likelihood.design, likelihood.basis.kept
    columns = [design.columns[j] for j in kept]

    def informative(rows: Rows) -> np.ndarray:
        block = likelihood.block(rows)
        mu = likelihood.family.link.inverse(likelihood.predictors(block, point)[0])
        return 1.0 - perfectly_fitted(likelihood, block, mu)

    rest = reduce_rows(design.sample, list(dict.fromkeys([INTERCEPT, *columns])), informative)
    null = np.eye(len(kept))
    if rest.total:
        null = make_basis(columns, rest, round(rest.total), likelihood.triangle).null
    directions = np.zeros((len(design.columns), null.shape[1]))
    directions[kept] = null
    # Scale each to move a typical row's linear predictor by about 1.
    moved = likelihood.triangle.rows(design.columns) @ directions
    return directions * np.sqrt(likelihood.triangle.total) / np.linalg.norm(moved, axis=0)
