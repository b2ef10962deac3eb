"""Rank models by how well they predict rows that they have not seen."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.bayes.cross_validation import error_of_sum
from regcompare.comparison.nesting import check_same_outcome
from regcompare.errors import RegcompareError, about, listing

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

_NEWTON_STEPS = 200


def loo(
    self: "Comparison", *, max_refits: int | None = None, subsample: int | bool | None = None
) -> pd.DataFrame:
    """Compare the posteriors by leave-one-out cross-validation.

    This ranks predictions. It does not say which model estimates a causal effect. The models
    must share their rows and their outcome, but not their family.

    Parameters
    ----------
    max_refits, subsample
        As in `Posterior.loo`.

    Returns
    -------
    DataFrame
        ``model, elpd, se, p, elpd_diff, se_diff, weight, bad_k``, in the user's order.
        `elpd_diff` is 0 for the best model and negative for the others; one within two
        `se_diff` of 0 is weak evidence. `weight` is the model's share in the mixture that
        predicts best. `bad_k` counts the rows whose estimate is unreliable and was not refitted.
    """
    if lacking := [name for name in self.models if name not in self.posteriors]:
        raise RegcompareError(
            f"loo() needs a posterior for {listing(lacking)}: pass method='both', or rank the "
            "fits by the aic in glance()."
        )
    rows = self.sample.rows
    check_same_outcome(self.likelihoods, family=False)
    found = []
    for name, posterior in self.posteriors.items():
        with about(name):
            found.append(posterior.loo(max_refits=max_refits, subsample=subsample))

    freq = rows.counts
    pointwise = np.array([each.pointwise for each in found])
    gaps = pointwise - pointwise[np.argmax([each.elpd for each in found])]
    table = pd.DataFrame({"model": list(self.posteriors)})
    for column in ("elpd", "se", "p"):
        table[column] = [getattr(each, column) for each in found]
    return table.assign(
        elpd_diff=gaps @ freq,
        se_diff=[error_of_sum(gap, freq) for gap in gaps],
        weight=stacking_weights(pointwise, freq),
        bad_k=[each.bad_k for each in found],
    )


def stacking_weights(pointwise: np.ndarray, freq: np.ndarray) -> np.ndarray:
    """Return the mixture with the best left-out density (Yao, Vehtari, Simpson and Gelman 2018).

    `pointwise` is (models, rows). The log score is concave in the weights, and very flat when
    the models are alike, which stops general optimisers early. So this is Newton's method: each
    step is a least-squares problem on the simplex, which is a non-negative one rescaled.
    """
    from scipy.optimize import nnls

    density, root = np.exp(pointwise - pointwise.max(axis=0)), np.sqrt(freq / freq.sum())
    count = len(density)
    weights = np.full(count, 1 / count)
    for _ in range(_NEWTON_STEPS):
        ratio = density / (weights @ density)
        R = np.linalg.qr(((ratio - 2) * root).T, mode="r")
        target = nnls(np.vstack([R, np.ones(count)]), np.r_[np.zeros(len(R)), 1])[0]
        step = target / target.sum() - weights
        change = step @ ratio  # of each row's density, as a share
        if np.abs(change).max() < 1e-9:
            break
        # Never take more than half of a row's density: the quadratic holds only nearby.
        weights = weights + step * 0.5 / max(-change.min(), 0.5)
    return (weights + step).clip(0, 1)
