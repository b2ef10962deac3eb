"""Describe the rows that a model uses, before anything is fitted."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regcompare.design.rows import INTERCEPT
from regcompare.results import variables
from regcompare.solve.triangle import triangle_of

if TYPE_CHECKING:
    from regcompare.model import Model

_QUANTILES = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1}


def describe(self: "Model") -> pd.DataFrame:
    """Summarise the outcome and each variable, untransformed, in the rows used.

    Rows count by their frequency and sampling weights.

    Returns
    -------
    DataFrame
        By variable: `count`, and `missing` in the data as given; for a number, ``mean, sd, min,
        q25, median, q75, max``; for a factor, the number of `levels` and the most frequent, `mode`.

    Examples
    --------
    >>> import regcompare as rc
    >>> model = rc.ols("sat ~ log(frac)", rc.datasets.load("sat"))
    >>> model.describe()[["count", "mean", "median"]]
          count    mean  median
    sat      50  965.92   945.5
    frac     50   35.24    28.0
    """
    design = self.likelihood.design
    sample, weights = design.sample, variables.population(design.sample)
    outcomes = [name for y in design.formula.outcome for name in y.columns]
    table = {}
    for name in dict.fromkeys([*outcomes, *design.variables, *variables.row_columns(design)]):
        values, freq = sample.raw.columns[name], sample.rows.freq
        known = np.asarray(pd.notna(values))
        count = int(known.sum() if freq is None else freq @ known)
        missing = np.count_nonzero(~known) + np.count_nonzero(
            pd.isna(sample.left_out.columns[name])
        )
        row: dict[str, Any] = {"count": count, "missing": missing}
        if (levels := variables.levels_of(design, name)) is not None:
            row.update(levels=len(levels.names), mode=variables.mode_of(values, weights))
        elif isinstance(values, np.ndarray):
            mean = variables.mean_of(values, weights)
            squares = variables.mean_of((values - mean) ** 2, weights)
            row.update(mean=mean, sd=np.sqrt(squares * count / max(count - 1, 1)))
            found = variables.quantiles_of(values, weights, list(_QUANTILES.values()))
            row.update(zip(_QUANTILES, found, strict=True))
        table[name] = row
    columns = ["count", "missing", "mean", "sd", *_QUANTILES, "levels", "mode"]
    return pd.DataFrame(list(table.values()), index=list(table), columns=columns)


def correlations(self: "Model") -> pd.DataFrame:
    """Return Pearson's correlations among the outcome and the design's columns, in the rows used.

    Rows count by their frequency and sampling weights. A constant column gets NaN.

    Examples
    --------
    >>> import regcompare as rc
    >>> rc.ols("sat ~ log(frac)", rc.datasets.load("sat")).correlations().round(2)
                sat  log(frac)
    sat        1.00      -0.93
    log(frac) -0.93       1.00
    """
    design = self.likelihood.design
    columns = [*design.outcome, *(column for column in design.columns if column != INTERCEPT)]
    triangle = triangle_of(design.sample, precision=False)
    centred = triangle.centred(columns)
    lengths = np.hypot.reduce(centred, axis=0, initial=0.0)
    varies = lengths > 1e-15 * np.sqrt(triangle.total) * np.abs(triangle.means(columns))
    unit = centred / np.where(varies, lengths, np.nan)
    found, names = np.clip(unit.T @ unit, -1, 1), [column.name for column in columns]
    np.fill_diagonal(found, np.where(varies, 1.0, np.nan))
    return pd.DataFrame(found, index=names, columns=names)
