"""Predictions for fitted or new rows, in blocks so that memory never holds draws × rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regcompare.design import Rows
from regcompare.design.design import NewRows
from regcompare.design.sample import map_blocks
from regcompare.results.quantity import Linear

if TYPE_CHECKING:
    from regcompare.results.result import Result


def linear_predictor(result: "Result", rows: Rows) -> Linear:
    """Return eta in `rows` as a quantity."""
    return Linear(rows.matrix(result.design.columns), 0.0 if rows.offset is None else rows.offset)


def spread_out(values: np.ndarray, new: NewRows) -> np.ndarray:
    """Put values for the complete rows (last axis) among NaN for the others."""
    if new.complete.all():
        return values
    out = np.full((*values.shape[:-1], len(new.complete)), np.nan)
    out[..., new.complete] = values
    return out


def predict(self: "Result", newdata: Any = None) -> pd.Series:
    """Return the mean outcome for each row of `newdata`, or for each row that was fitted.

    A posterior gives the posterior mean. A binomial's mean is a probability, and a count's
    includes the row's exposure. A row with a missing predictor gets NaN, as does a new row whose
    mean the data do not determine.
    """
    new, link = self.design.new_rows(newdata), self.family.link
    beta = np.atleast_2d(self.beta)
    if link.name == "identity":
        beta = beta.mean(axis=0, keepdims=True)

    def means(rows: Rows) -> np.ndarray:
        eta = linear_predictor(self, rows)
        mu = link.inverse(eta.value(beta)).mean(axis=0)
        return mu if newdata is None else np.where(self.estimable(eta.L), mu, np.nan)

    values = np.concatenate(list(map_blocks(means, new.rows, sum(beta.shape))))
    return pd.Series(spread_out(values, new), index=new.index, name=self.design.outcome_name)
