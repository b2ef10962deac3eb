"""Averaged effects: set a variable to each value in every row, average the predictions, compare.

The averages are the only sums over rows. A fit needs them and their derivatives once. A posterior
needs them at each draw, which on long data is the linear expansion over all rows plus its small
remainder, estimated from as many rows as it takes to make the error negligible.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from regcompare.design import Column, Design, Rows
from regcompare.design.design import check_row_by_row
from regcompare.design.factors import Raw
from regcompare.design.matrix import Matrix, sums
from regcompare.design.plan import row_options
from regcompare.design.rows import compact_width
from regcompare.design.sample import BLOCK_CELLS, add_tuples
from regcompare.errors import RegcompareError, about, check_choice
from regcompare.parallel import thread_map
from regcompare.results.quantity import EXACT_CELLS, check_level, difference
from regcompare.results.variables import Levels, levels_of, two_values, variable_named
from regcompare.solve import Likelihood
from regcompare.solve.triangle import product

if TYPE_CHECKING:
    from regcompare.results.result import Result

SCALES = ("difference", "ratio", "odds_ratio")
TOLERANCE = 0.005  # of the remainder's standard error, in posterior SDs
_BATCH, _BATCHES = 256, 16


class Settings(NamedTuple):
    """A block of the design under some settings: column j is ``X[:, source[j]]`` times a number.

    `multipliers` holds those numbers, (settings, p).
    """

    X: Matrix
    offset: Any
    multipliers: np.ndarray
    source: np.ndarray

    def eta(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the linear predictor of (..., p) coefficients that include the multipliers."""
        if self.X.shape[1] < len(self.source):
            coefficients = coefficients @ np.equal.outer(self.source, range(self.X.shape[1]))
        eta = coefficients @ self.X.T
        eta += self.offset
        return eta

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sums of the p columns, before the multipliers."""
        return sums(weights, self.X)[..., self.source]


def effect_variables(design: Design) -> list[str]:
    """Return the raw variables that the mean depends on, in the formula's order."""
    read = {name for term in design.terms for name in design.variables_of(term)}
    return [name for name in design.variables if name in read]


class Effect:
    """A variable's averaged effect as a `Quantity`: a difference, or the log of a ratio.

    A setting is one value of the variable for every row: a level, or x and then x + step.

    Attributes
    ----------
    terms, keys : list of str
        For each comparison, its name, and a key that matches across models and spellings.
    """

    def __init__(
        self, likelihood: Likelihood, variable: str, step: float = 1, scale: str = "difference"
    ) -> None:
        check_choice("scale", scale, SCALES)
        self.design, self.family, self.scale = likelihood.design, likelihood.family, scale
        design, sample = self.design, self.design.sample
        self.variable = name = variable_named(design, variable)
        if name not in effect_variables(design):
            raise RegcompareError(f"{name} is only in dispersion=, so it does not move the mean.")
        if scale == "odds_ratio" and not (
            self.family.name == "binomial" or likelihood.outcome.binary
        ):
            raise RegcompareError(
                f"{design.outcome_name} is not a 0/1 outcome or a binomial proportion, so it has "
                "no odds. Use scale='ratio' or 'difference'."
            )
        if self.is_ratio and design.formula.outcome[0].key.startswith("np.log"):
            raise RegcompareError(
                f"A ratio of two averages of {design.outcome_name} changes with the outcome's "
                "units. Use scale='difference', which is the log of a ratio of geometric means, "
                "or fit the outcome itself with a log link."
            )
        self.factors = {k: f for k, f in design.factors.items() if name in f.expression.columns}
        for factor in self.factors.values():
            check_row_by_row(factor, sample)
        self.offsets = sample.offsets

        raw, two = sample.raw.columns[name], two_values(sample.raw.columns[name])
        self.step, self.levels = step, levels_of(design, name)
        coded = self.levels is not None
        if not coded and two is not None and two.tolist() == [0, 1]:
            self.levels = Levels([0, 1], two)
        _check_step(name, step, raw, self.levels is not None)

        self.base = 0 if self.levels is None else self.levels.reference
        bare = [f.expression.name for f in self.factors.values() if f.expression.bare]
        self.others, self.terms, self.keys = [1], [bare[0] if bare else name], [name]
        if self.levels is not None:
            names, coding = self.levels.names, self.levels.factor
            self.others = [i for i in range(len(names)) if i != self.base]
            self.keys = [f"{name}[{names[i]} against {names[self.base]}]" for i in self.others]
            if coded:
                stem = name if coding is None else coding.expression.name
                self.terms = [f"{stem}[T.{names[i]}]" for i in self.others]
        self._split = self._split_columns()
        self._last: tuple[bytes, Any] = (b"", None)

    @property
    def is_ratio(self) -> bool:
        return self.scale != "difference"

    def _split_columns(self) -> tuple[list[Column], np.ndarray, np.ndarray] | None:
        """Write each column as its other factors times a number for each level, if it is that.

        One block of the design then serves all the levels.
        """
        alone = all(len(f.expression.columns) == 1 for f in self.factors.values())
        if self.levels is None or not alone or self.variable in self.offsets.values():
            return None
        count = len(self.levels.names)
        raw = Raw(
            {self.variable: self.levels.values}, self.design.sample.raw.text, pd.RangeIndex(count)
        )
        at_levels = Rows(count, {key: f.evaluate(raw) for key, f in self.factors.items()})
        own, rest = (
            [
                replace(c, parts=tuple(x for x in c.parts if (x.factor in self.factors) == mine))
                for c in self.design.columns
            ]
            for mine in (True, False)
        )
        distinct = {column: j for j, column in enumerate(dict.fromkeys(rest))}
        return list(distinct), at_levels.matrix(own), np.array([distinct[c] for c in rest])

    def _settings(self, rows: Rows, places: np.ndarray | None = None) -> Iterator[Settings]:
        """Yield the design under the settings, for a block or for the rows at `places`."""

        def offset(rows: Rows) -> Any:
            return 0.0 if rows.offset is None else rows.offset

        if self._split is not None:
            yield Settings(rows.compact(self._split[0]), offset(rows), *self._split[1:])
            return
        columns = self.design.columns
        as_they_are = np.ones((1, len(columns))), np.arange(len(columns))
        which: Any = slice(rows.start, rows.start + rows.size) if places is None else places
        raw = self.design.sample.raw.select(which)
        if self.levels is None:
            yield Settings(rows.compact(columns), offset(rows), *as_they_are)
            values = {f"+ {self.step}": raw.columns[self.variable] + self.step}
        else:
            each = (self.levels.values[np.full(rows.size, i)] for i in range(len(self.others) + 1))
            values = {f"= {x}": v for x, v in zip(self.levels.names, each, strict=True)}
        for text, value in values.items():
            moved = replace(raw, columns={**raw.columns, self.variable: value})
            with about(f"At {self.variable} {text}"):
                changed = {key: factor.evaluate(moved) for key, factor in self.factors.items()}
                options = row_options(moved, self.offsets)
            there = replace(rows, values={**rows.values, **changed}, **options)
            yield Settings(there.compact(columns), offset(there), *as_they_are)

    def weights(self, rows: Rows) -> np.ndarray:
        """Return each row's weight in the average, its frequency aside: trials and sampling."""
        counted = self.family.name == "binomial" or "sampling_weights" in self.design.sample.options
        w = self.design.response(rows)[1] if counted else None
        return np.ones(rows.size) if w is None else w

    def means(self, rows: Rows, beta: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
        """Return the (..., rows, settings) predicted means of a block, or of rows at `places`."""
        inverse = self.family.link.inverse
        found = [
            inverse(each.eta(beta * row))
            for each in self._settings(rows, places)
            for row in each.multipliers
        ]
        return np.stack(found, axis=-1)

    def averages(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return each setting's average at one beta, its derivatives, and the total weight."""
        link = self.family.link

        def summarise(rows: Rows) -> tuple:
            w: Any = product(self.weights(rows), rows.freq)
            means, slopes = [], []
            for each in self._settings(rows):
                if link.name == "identity":  # the average of a linear function
                    slopes.append(each.sums(w) * each.multipliers)
                    means.append(slopes[-1] @ beta + np.sum(w * each.offset))
                else:
                    eta = each.eta(beta * each.multipliers)
                    means.append(np.dot(link.inverse(eta), w))
                    slopes.append(each.sums(link.slope(eta) * w) * each.multipliers)
            return np.concatenate(means), np.vstack(slopes), w.sum()

        if self._last[0] != beta.tobytes():
            width = compact_width(self.design.columns)
            width += 0 if link.name == "identity" else 8 * len(self.others)  # to stay in the cache
            means, slopes, total = self.design.sample.reduce(summarise, add_tuples, width=width)
            self._last = beta.tobytes(), (means / total, slopes / total, total)
        return self._last[1]

    def combine(self, averages: np.ndarray) -> np.ndarray:
        """Compare (..., settings) averages with the reference's."""
        if self.is_ratio:
            high = 1 if self.scale == "odds_ratio" else np.inf
            if ((averages < 0) | (averages > high)).any():
                raise RegcompareError(
                    f"Over {self.variable}, the averaged prediction runs from {averages.min():.3g} "
                    f"to {averages.max():.3g}, which allows no {self.scale.replace('_', ' ')}. "
                    "Use scale='difference', or a link that keeps the mean in range."
                )
            with np.errstate(divide="ignore"):
                averages = np.log(averages) - np.log1p(-averages / high)
        with np.errstate(invalid="ignore"):
            return averages[..., self.others] - averages[..., [self.base]]

    def _rates(self, averages: np.ndarray) -> np.ndarray:
        """Return the derivative of the working scale at each average."""
        if not self.is_ratio:
            return np.ones(len(averages))
        with np.errstate(divide="ignore"):
            return 1 / (averages * (1 - averages if self.scale == "odds_ratio" else 1))

    def value(self, beta: np.ndarray) -> np.ndarray:
        if beta.ndim == 1:
            return self.combine(self.averages(beta)[0])
        return self.combine(self._at_draws(beta))

    def jacobian(self, beta: np.ndarray) -> np.ndarray:
        averages, slopes, _ = self.averages(beta)
        slopes = slopes * self._rates(averages)[:, None]
        return difference(slopes[self.others], slopes[self.base])

    def contributions(self, beta: np.ndarray) -> Callable[[Rows], np.ndarray]:
        """Return a function that gives a block's (rows, q) shares of the error from averaging.

        They sum to 0 over the sample, each row counted by its frequency weight.
        """
        averages, _, total = self.averages(beta)

        def shares(rows: Rows) -> np.ndarray:
            gaps = (self.means(rows, beta) - averages) * self._rates(averages)
            gaps *= self.weights(rows)[:, None] / total
            return gaps[:, self.others] - gaps[:, [self.base]]

        return shares

    def _at_draws(self, beta: np.ndarray) -> np.ndarray:
        """Return the (draws, settings) averages."""
        sample, link, centre = self.design.sample, self.family.link, beta.mean(axis=0)
        averages, slopes, total = self.averages(centre)
        steps = beta - centre
        linear = averages + steps @ slopes.T
        if link.name == "identity":
            return linear
        exact = sample.size * len(beta) <= EXACT_CELLS

        def batch(places: np.ndarray) -> np.ndarray:
            """Sum the means over some rows, less their linear expansion unless `exact`."""
            rows = sample.rows.select(places)
            w, found = product(self.weights(rows), rows.freq), []
            for each in self._settings(rows, places):
                for row in each.multipliers:
                    own = link.inverse(each.eta(beta * row)) @ w
                    if not exact:
                        eta = each.eta(centre * row)
                        own -= link.inverse(eta) @ w + steps @ (
                            each.sums(link.slope(eta) * w) * row
                        )
                    found.append(own)
            return np.transpose(found) * (sample.size / total)

        size = max(1, min(_BATCH, BLOCK_CELLS // len(beta)))
        order = np.random.default_rng(0).permutation(sample.size)
        batches = [order[i : i + size] for i in range(0, sample.size, size)]
        if exact:
            return np.asarray(sum(thread_map(batch, batches))) / sample.size
        rates, summed, used = self._rates(averages), np.zeros_like(linear), 0
        shares, squares = np.zeros((2, len(beta), len(self.others)))
        parts = thread_map(batch, batches)
        for count, (places, part) in enumerate(zip(batches, parts, strict=True), 1):
            summed, used, scaled = summed + part, used + len(places), part * rates / len(places)
            share = scaled[:, self.others] - scaled[:, [self.base]]
            shares, squares = shares + share, squares + share**2
            if count % _BATCHES == 0:
                error = (squares - shares**2 / count).mean(axis=0) / (count * (count - 1))
                if (error <= TOLERANCE**2 * self.combine(linear + summed / used).var(axis=0)).all():
                    break
        return linear + summed / used


def _check_step(name: str, step: Any, values: Any, has_levels: bool) -> None:
    if has_levels:
        if step != 1:
            raise RegcompareError(
                f"{name} has levels, each compared with the reference, so leave out step=."
            )
    elif not isinstance(values, np.ndarray):
        if not isinstance(step, timedelta):
            raise RegcompareError(f"{name} holds dates: give step=pd.Timedelta(days=1) or such.")
    elif not (isinstance(step, Real) and np.isfinite(float(step)) and step):
        raise RegcompareError(f"step={step!r} must be a number other than 0.")


def effect(
    self: "Result",
    variable: str,
    *,
    step: float = 1,
    scale: str = "difference",
    level: float = 0.95,
) -> pd.DataFrame:
    """Return how the predicted outcome, averaged over the sample, moves with a variable.

    Every term that reads the variable moves with it, so interactions and transforms count. Rows
    count by their frequency weights, sampling weights and trials.

    Parameters
    ----------
    variable : str
        A column of the data. A number is compared at x + `step` against x. A factor is compared
        at each level against the reference, and a 0/1 column at 1 against 0.
    step : float, default 1
        In the variable's own units.
    scale : {"difference", "ratio", "odds_ratio"}, default "difference"
        How the two averages are compared. Unlike a logit's coefficient, this odds ratio is
        marginal, so it can be compared across models.
    level : float, default 0.95
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        The columns of `tidy`. For a ratio, `std_error` and the test are on the log scale.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.glm("death ~ C(exercise) + age", rc.datasets.load("nhefs"), "binomial").fit()
    >>> fit.effect("exercise", scale="ratio")["term"].tolist()
    ['C(exercise)[T.1]', 'C(exercise)[T.2]']
    """
    level, quantity = check_level(level), Effect(self.likelihood, variable, step, scale)
    found = self.infer(quantity, level)
    table = (found.exponentiated() if quantity.is_ratio else found).table(quantity.terms, level)
    if variable in quantity.terms:
        return table[table["term"] == variable].reset_index(drop=True)
    return table
