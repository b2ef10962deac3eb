"""The raw variables behind a design: their levels, their typical values, and grids over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from regcompare.design import Design, Factor, Rows, Sample
from regcompare.design.frames import Array
from regcompare.errors import RegcompareError, check_choice, listing
from regcompare.solve.triangle import product

GRID_POINTS = 50
MAX_GRID = 5_000_000
_QUANTILES = {"min": [0.0], "median": [0.5], "max": [1.0], "quartiles": [0.25, 0.5, 0.75]}


@dataclass(frozen=True)
class Levels:
    """A variable's levels: their names, their raw values, and the factor that codes them."""

    names: Sequence[Any]
    values: Array
    factor: Factor | None = None

    @property
    def reference(self) -> int:
        return 0 if self.factor is None else self.factor.reference


def variable_named(design: Design, name: str) -> str:
    """Return the raw variable that `name` stands for: ``g``, ``C(g)`` and ``C(g)[T.b]`` give g."""
    if name in design.variables:
        return name
    found = set(design.find(str(name)))
    keys = {key for term in design.terms if found & set(term.positions) for key in term.factors}
    read = [design.factors[key].expression for key in keys]
    if len(read) == 1 and read[0].variable is not None:
        return read[0].variable
    raise RegcompareError(
        f"{name!r} is not a variable of {design.formula.text!r}. Name one as the data do, without "
        f"any transform: {listing(design.variables, 12)}."
    )


def levels_of(design: Design, variable: str) -> Levels | None:
    """Return the levels of a variable that is text, boolean or inside ``C()``; else None."""
    sample = design.sample
    raw = sample.raw.columns[variable]
    for key, factor in design.factors.items():
        if factor.levels is not None and factor.expression.variable == variable:
            if raw.dtype == bool:
                return Levels(factor.levels, np.array(factor.levels), factor)
            example = np.empty(len(factor.levels), dtype=np.intp)
            example[sample.rows.values[key]] = np.arange(sample.size)
            return Levels(factor.levels, raw[example], factor)
    if isinstance(raw, pd.Categorical) or raw.dtype == bool:
        values: Any = pd.Series(raw).dropna().drop_duplicates().sort_values().array
        return Levels(values.tolist(), np.asarray(values) if raw.dtype == bool else values)
    return None


def two_values(values: Array) -> np.ndarray | None:
    """Return the two values of a numeric column that has just two."""
    if not isinstance(values, np.ndarray) or len(np.unique(values[:100])) > 2:
        return None
    found = np.sort(pd.unique(values))
    return found if len(found) == 2 and not np.isnan(found[1]) else None


def population(sample: Sample, rows: Rows | None = None) -> np.ndarray | None:
    """Return how many units each row stands for: its frequency and sampling weights."""
    rows = sample.rows if rows is None else rows
    return product(rows.freq, rows.weights if "sampling_weights" in sample.options else None)


def mean_of(values: Array, weights: np.ndarray | None) -> Any:
    """Return the weighted mean of numbers or dates, skipping gaps."""
    column: Any = pd.Series(values, copy=False)
    if weights is None:
        return column.mean()
    start = column.min()
    return start + ((column - start) * (weights / weights[column.notna()].sum())).sum()


def quantiles_of(values: Array, weights: np.ndarray | None, at: Sequence[float]) -> list[Any]:
    """Return NumPy's default quantiles of the values, each repeated by its weight."""
    column: Any = pd.Series(values, copy=False)
    if weights is None:
        return column.quantile(list(at)).tolist()
    column = column.dropna().sort_values()
    weights = weights[column.index]
    if (weights % 1).any():  # sampling weights, whose unit is arbitrary
        weights = weights / weights.min()
    ends = np.cumsum(weights)
    found = []
    for position in np.multiply(at, ends[-1] - 1):
        picks = np.searchsorted(ends, np.floor(position) + np.array([0, 1]), side="right")
        low, high = column.iloc[np.minimum(picks, len(ends) - 1)]
        found.append(low + (high - low) * (position % 1))
    return [column.iloc[-1] if q == 1 else x for q, x in zip(at, found, strict=True)]


def mode_of(values: Array, weights: np.ndarray | None) -> Any:
    """Return the most frequent value, the first in order if several tie."""
    codes, levels = pd.factorize(values, sort=True)
    return levels[np.bincount(codes + 1, weights)[1:].argmax()]


def row_columns(design: Design) -> list[str]:
    """Return the columns besides the predictors that predictions read: offsets, weights, trials."""
    options = design.sample.options
    names = [options[name] for name in ("offset", "exposure", "weights") if name in options]
    if len(design.outcome) == 2:
        names += [column for y in design.formula.outcome for column in y.columns]
    return [name for name in dict.fromkeys(names) if name not in design.variables]


def make_grid(design: Design, asked: Mapping[str, Any], others: str) -> pd.DataFrame:
    """Cross the values asked for, and hold every other column at a typical value."""
    check_choice("others", others, ("median", "mean"))
    sample, beside = design.sample, row_columns(design)
    weights = population(sample)
    axes = {}
    for name, wanted in asked.items():
        variable = name if name in beside else variable_named(design, name)
        axes[variable] = _axis(design, variable, wanted)
    if (size := np.prod([float(len(axis)) for axis in axes.values()])) > MAX_GRID or not size:
        raise RegcompareError(f"A grid needs from 1 to {MAX_GRID:,} rows, not {size:,.0f}.")
    for name in (*design.variables, *beside):
        if name in axes:
            continue
        raw = sample.raw.columns[name]
        if levels_of(design, name) is not None:
            axes[name] = [mode_of(raw, weights)]
        elif name in beside and name not in sample.offsets.values():
            whole = not (raw % 1).any()  # trials must stay whole
            middle = quantiles_of(raw, weights, [0.5])[0]
            axes[name] = [np.ceil(middle) if whole else middle]
        else:
            axes[name] = _axis(design, name, others)
    return crossed(axes)


def crossed(axes: Mapping[str, Any]) -> pd.DataFrame:
    """Return every combination of the values, with the last varying fastest."""
    count = int(np.prod([len(axis) for axis in axes.values()]))
    columns, run = {}, count
    for name, axis in axes.items():
        run //= len(axis)
        columns[name] = pd.Series(axis).array.take(np.arange(count) // run % len(axis))
    return pd.DataFrame(columns, index=range(count))


def _axis(design: Design, name: str, wanted: Any) -> Any:
    raw, levels = design.sample.raw.columns[name], levels_of(design, name)
    if levels is not None:
        if wanted is None:
            return levels.values.tolist()
        known = [*levels.values.tolist(), *levels.names]
        picked = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
        if unseen := [level for level in picked if level not in known]:
            raise RegcompareError(
                f"{name} has no level {listing(unseen)}: its levels are "
                f"{listing(levels.names, 12)}. For all of them, write grid({name!r})."
            )
        return [known[known.index(level) % len(levels.names)] for level in picked]
    if wanted is None:
        two = two_values(raw)
        return _axis(design, name, GRID_POINTS) if two is None else two
    weights = population(design.sample)
    if isinstance(wanted, str):
        check_choice(name, wanted, ("mean", *_QUANTILES))
        if wanted == "mean":
            return [mean_of(raw, weights)]
        return quantiles_of(raw, weights, _QUANTILES[wanted])
    if not isinstance(wanted, Integral):
        return list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    if not 2 <= int(wanted) <= MAX_GRID:
        raise RegcompareError(
            f"A whole number is a count of points, from 2 to {MAX_GRID:,}. To hold {name} at "
            f"{wanted}, write {name}=[{wanted}]."
        )
    low, high = quantiles_of(raw, None, [0, 1])
    if isinstance(raw, np.ndarray):
        return np.linspace(low, high, int(wanted))
    return low + pd.Series(np.linspace(0, 1, int(wanted))) * (high - low)


def grid(self: Any, /, *variables: Any, others: str = "median", **values: Any) -> pd.DataFrame:
    """Return new rows to predict for: some variables vary, and the others stay typical.

    Parameters
    ----------
    *variables : str or mapping
        A name runs over all its levels, or over 50 points of its range. A mapping stands for
        keywords, for names that Python cannot spell.
    others : {"median", "mean"}, default "median"
        Where the other numbers are held. Other factors are held at their most frequent level.
    **values
        For a number: a list of values, a whole number of evenly spaced points over its range, or
        ``"mean"``, ``"median"``, ``"min"``, ``"max"`` or ``"quartiles"``. For a factor: a level
        or a list of them.

    Returns
    -------
    DataFrame
        Every combination, with the last variable varying fastest. It has the model's exposure,
        offset, weights and trials too, at typical values unless they are given.

    Examples
    --------
    >>> import regcompare as rc
    >>> rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).grid(expend=3)
       expend  frac
    0   3.656  28.0
    1   6.715  28.0
    2   9.774  28.0
    """
    asked: dict[str, Any] = {}
    for item in variables:
        asked |= item if isinstance(item, Mapping) else {str(item): None}
    return make_grid(self.likelihood.design, asked | values, others)
