"""A term's estimate under every subset of some covariates, all on one sample.

Each covariate is coded as it is beside the base formula alone, and a subset takes the union of
those columns. That spans what the subset's own formula would, with no formula to parse for each.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from regcompare import plots
from regcompare.comparison.build import nested
from regcompare.comparison.change import coefficient_names
from regcompare.comparison.specification_subsets import subset_slopes
from regcompare.comparison.terms import differing_meanings
from regcompare.design import Column, Design
from regcompare.errors import EstimabilityWarning, RegcompareError, listing, warn
from regcompare.frequentist import Fit
from regcompare.frequentist.covariance import choose_cov_type, covariance
from regcompare.frequentist.estimate import estimate
from regcompare.model import Options, build_models
from regcompare.progress import Progress
from regcompare.results import Inference, Linear, Summarised, Summary
from regcompare.results.quantity import RATIO_LINKS, check_level
from regcompare.results.result import check_ratios
from regcompare.results.simulation import settle_seed
from regcompare.solve import Likelihood

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LINEAR = 2**16  # subsets, from the triangle
MOST_REFITTED = 2**12  # subsets that each need a pass over the rows


class SpecificationCurve(Summarised):
    """One coefficient under many sets of covariates, from `specification_curve`.

    Attributes
    ----------
    included : DataFrame of bool
        One row for each specification, in the order of `tidy`, and one column for each covariate.
    term : str
        The coefficient's name.
    nobs : int
        The number of rows, which is the same in every specification.
    seed : int or None
        The seed that picked the subsets, if they were sampled.
    """

    def __init__(
        self,
        base: Likelihood,
        term: str,
        included: pd.DataFrame,
        found: np.ndarray,
        cov_type: str,
        seed: int | None,
    ) -> None:
        self.likelihood, self.term, self.included = base, term, included
        self.nobs, self.cov_type, self.seed = base.outcome.nobs, cov_type, seed
        self._estimate, self._error, self._df = found

    @property
    def has_ratios(self) -> bool:
        """Whether the exponential of the coefficient is a ratio."""
        return self.likelihood.family.link.name in RATIO_LINKS

    def tidy(self, *, level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
        """Return one row for each specification, from the fewest covariates to the most.

        Returns
        -------
        DataFrame
            ``covariates`` (joined by `` + ``), ``n_covariates``, and the columns of a fit's `tidy`.
        """
        level = check_level(level)
        found = Inference.wald(self._estimate, self._error, self._df, level)
        if exponentiate:
            check_ratios(self.likelihood)
            found = found.exponentiated()
        table = found.table([self.term] * len(self.included), level)
        names, chosen = self.included.columns.to_numpy(object), self.included.to_numpy()
        table.insert(0, "covariates", [" + ".join(names[row]) for row in chosen])
        table.insert(1, "n_covariates", chosen.sum(axis=1))
        return table

    def plot(self, **options: Any) -> Figure:
        """Draw the sorted estimates above the grid of covariates: see `plots.specification`."""
        return plots.specification(self, **options)

    def summary(self, *, level: float = 0.95) -> Summary:
        """Return the range of the estimates and how far each covariate moves them, for reading."""
        table, (count, k) = self.tidy(level=level), self.included.shape
        values = table["estimate"]
        sampled = "" if self.seed is None else f" of {2**k:,}, sampled with seed {self.seed}"
        facts = {
            "Formula": self.likelihood.design.formula.text,
            "Term": self.term,
            "Specifications": f"{count:,}{sampled}",
            "Rows": f"{self.nobs:,}",
            "Errors": self.cov_type,
            f"{100 * level:g}% intervals": (
                f"{(table['conf_low'] > 0).sum():,} above 0, {(table['conf_high'] < 0).sum():,} "
                "below 0"
            ),
        }
        spread = {self.term: values.agg(["min", "median", "max"])}
        medians = {
            name: {"median without": values[~has].median(), "median with": values[has].median()}
            for name, has in self.included.items()
        }
        tables = [pd.DataFrame(spread).T, pd.DataFrame(medians).T]
        return Summary("Specification curve", facts, tables)


def specification_curve(
    formula: str,
    data: Any,
    covariates: Sequence[str] | Mapping[str, str],
    *,
    term: str | None = None,
    family: Any = "gaussian",
    link: Any = None,
    cov_type: str | None = None,
    subsets: int | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> SpecificationCurve:
    """Estimate one coefficient under every subset of some covariates, on one sample.

    The curve shows how much the choice of covariates matters. It cannot say which choice is
    right: leave out of `covariates` whatever a causal diagram rules out.

    Parameters
    ----------
    formula : str
        The outcome, the term, and whatever every specification keeps.
    data : DataFrame
        Rows with a gap in any covariate are dropped from all specifications.
    covariates : list or mapping
        Terms, each in or out as a whole: ``"age"``, ``"C(region)"``, ``"x + I(x**2)"``. A mapping
        gives them names.
    term : str, optional
        One column. It may be left out if the formula has only one.
    family, link, cov_type, **options
        As in `glm` and `Model.fit`.
    subsets, seed : int, optional
        Fit only this many subsets, drawn at random. Without it, more than 65,536 are refused, or
        4,096 with robust errors or outside least squares.

    Examples
    --------
    >>> import regcompare as rc
    >>> sat = rc.datasets.load("sat")
    >>> curve = rc.specification_curve("sat ~ expend", sat, covariates=["log(frac)", "ratio"])
    >>> curve.tidy()[["covariates", "estimate"]].round(1)
              covariates  estimate
    0                        -20.9
    1          log(frac)      11.1
    2              ratio     -22.3
    3  log(frac) + ratio      11.7
    """
    named = _named(covariates)
    formulas = [nested(formula, [terms]).popitem()[1] for terms in named.values()]
    models = build_models([formula, *formulas], data, family, link, options)
    base = models[0].likelihood
    designs = {name: model.likelihood.design for name, model in zip(named, models[1:], strict=True)}
    j = _target(base, term)
    groups = _groups(base.design, j, designs)
    kind = choose_cov_type(base, cov_type)
    quick = base.is_linear and kind == "nonrobust"
    included, seed = _choose(len(named), subsets, seed, MOST_LINEAR if quick else MOST_REFITTED)

    columns = list(dict.fromkeys(column for group in groups for column in group))
    member = np.array([[column in group for column in columns] for group in groups], dtype=float)
    chosen = included @ member > 0
    found = (
        _solved(base, j, columns, chosen) if quick else _refitted(base, j, columns, chosen, kind)
    )
    if failed := int(np.isnan(found[0]).sum()):
        warn(
            f"{base.design.names[j]} is not estimable (NaN) in {failed:,} of {len(chosen):,} "
            "specifications: it is collinear or separated there, or the fit has no maximum.",
            EstimabilityWarning,
        )
    table = pd.DataFrame(included, columns=list(named))
    return SpecificationCurve(base, base.design.names[j], table, found, kind, seed)


def _named(covariates: Any) -> dict[str, str]:
    named = isinstance(covariates, Mapping)
    listed = isinstance(covariates, list | tuple | pd.Index | np.ndarray)
    terms = list(covariates.values() if named else covariates if listed else [])
    if not terms or not all(isinstance(x, str) and x.strip() and "~" not in x for x in terms):
        raise RegcompareError("covariates= must be a list of terms, such as ['age', 'C(region)'].")
    if repeated := {x for x in terms if terms.count(x) > 1}:
        raise RegcompareError(f"covariates= repeats {listing(sorted(repeated))}. List each once.")
    return dict(zip(map(str, covariates), terms, strict=True))


def _target(base: Likelihood, term: str | None) -> int:
    design = base.design
    keys = [column.key for column in design.columns]
    found = list(range(design.has_intercept, len(keys)))
    if term is not None:
        found = [keys.index(key) for key in coefficient_names(term, {"base": base})]
    if len(found) != 1:
        raise RegcompareError(
            "A specification curve follows one coefficient of the formula. Pass term= as one of "
            f"{listing([design.names[j] for j in found] or design.names, 12)}."
        )
    return found[0]


def _groups(base: Design, j: int, designs: Mapping[str, Design]) -> list[list[Column]]:
    """Return the columns that each covariate adds, having checked that the term survives it."""
    groups = []
    for name, design in designs.items():
        groups.append([column for column in design.columns if column not in base.columns])
        if not groups[-1]:
            raise RegcompareError(f"The covariate {name!r} is in the formula already. Drop one.")
        if lost := [column.name for column in base.columns if column not in design.columns]:
            raise RegcompareError(
                f"Adding {name!r} removes or recodes {listing(lost)}. Put it in the formula, or "
                "leave it out."
            )
        pair = {base.formula.text: base, design.formula.text: design}
        if base.columns[j].key in differing_meanings(pair):
            warn(
                f"Beside {name}, the coefficient of {base.names[j]} is not its whole effect, so "
                "the curve mixes two different quantities."
            )
    return groups


def _choose(k: int, subsets: Any, seed: Any, most: int) -> tuple[np.ndarray, int | None]:
    """Return (subsets, k) marks, the smallest subsets first, and the seed if they are a sample."""
    if subsets is None and 2**k > most:
        raise RegcompareError(
            f"{k} covariates make {2**k:,} subsets, and the limit for this model is {most:,}. Pass "
            "subsets=1000 for a random sample, or join covariates, as in 'age + sex'."
        )
    if subsets is not None and not (isinstance(subsets, Integral) and 1 < int(subsets) <= most):
        raise RegcompareError(f"subsets={subsets!r} must be a whole number from 2 to {most:,}.")
    count = 2**k if subsets is None else int(subsets)
    if count >= 2**k:
        marks, seed = (np.arange(2**k)[:, None] >> np.arange(k) & 1).astype(bool), None
    else:
        seed = settle_seed(seed)
        random, marks = np.random.default_rng(seed), np.zeros((0, k), dtype=bool)
        while len(marks) < count:
            marks = np.vstack([marks, random.integers(2, size=(count, k), dtype=bool)])
            marks = marks[~pd.DataFrame(marks).duplicated().to_numpy()][:count]
    return marks[np.lexsort([*~marks.T[::-1], marks.sum(axis=1)])], seed


def _solved(base: Likelihood, j: int, columns: list[Column], chosen: np.ndarray) -> np.ndarray:
    """Return the estimates, errors and degrees of freedom of least squares."""
    design, triangle = base.design, base.triangle
    fixed = [column for i, column in enumerate(design.columns) if i != j]
    ordered = [*fixed, *columns, design.columns[j]]
    raw = triangle.rows(ordered)
    X, y = raw.copy(), triangle.response(design)
    if design.has_intercept and j:  # it takes the first row with it, and the means' rounding too
        X[0, 1:] = 0.0
    floors = 1e-14 * np.linalg.norm(raw, axis=0)
    f = len(fixed)
    slope, spread, rank = subset_slopes(X[:, :f], X[:, f:-1], X[:, -1], y, chosen, floors)
    df = np.where(base.outcome.nobs > rank, base.outcome.nobs - rank, np.nan)
    return np.array([np.where(np.isnan(df), np.nan, slope), spread / np.sqrt(df), df])


def _refitted(
    base: Likelihood, j: int, columns: list[Column], chosen: np.ndarray, kind: str
) -> np.ndarray:
    """Return the estimates, errors and degrees of freedom from one fit for each subset."""
    found = np.full((3, len(chosen)), np.nan)
    with Progress(len(chosen), "Specifications") as progress:
        for i, marks in enumerate(chosen):
            own = (*base.design.columns, *(c for c, m in zip(columns, marks, strict=True) if m))
            try:
                best = estimate(Likelihood(replace(base.design, columns=own), base.family))
            except RegcompareError:
                if not marks.any():
                    raise
            else:
                fit = Fit(best, covariance(best, kind))
                one = fit.infer(Linear(np.eye(1, len(own), j)), 0.95)
                found[:, i] = one.estimate[0], one.std_error[0], fit.df_test
            progress.step()
    return found
