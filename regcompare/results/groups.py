"""Estimated marginal means and their pairwise differences, with the conventions of R's emmeans.

A group's mean is the linear predictor averaged over every combination of the other factors, with
the numbers at their means. A term's average needs only the factors that it reads, so the whole
grid, which can be vast, is never built.
"""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from regcompare.design import Design
from regcompare.design.factors import plain_level
from regcompare.errors import RegcompareError, check_choice
from regcompare.results.quantity import Inference, Linear, check_level, difference
from regcompare.results.variables import (
    crossed,
    levels_of,
    mean_of,
    population,
    two_values,
    variable_named,
)

if TYPE_CHECKING:
    from regcompare.results.result import Result

ADJUSTMENTS = ("holm", "bonferroni", "tukey", "fdr", "none")
MAX_GROUPS, MAX_PAIRED_GROUPS = 2000, 500
MAX_TUKEY_GROUPS = 100  # each of its p-values is an integral
_PAIRS = 1000  # at a time, so that memory never holds draws × pairs

Factors = str | Sequence[str]


def marginal_means(
    design: Design, factors: Factors, most: int = MAX_GROUPS
) -> tuple[Linear, list[str]]:
    """Return the linear predictor of each group, the last factor varying fastest, and its name."""
    sample, weights = design.sample, population(design.sample)
    listed: Any = factors if isinstance(factors, list | tuple) else [factors]
    chosen = list(dict.fromkeys(variable_named(design, name) for name in listed))
    offsets = list(sample.offsets.values())
    axes: dict[str, Any] = {}
    names: dict[str, Any] = {}
    for name in (*design.variables, *offsets):
        raw = sample.raw.columns[name]
        if (levels := levels_of(design, name)) is not None:
            axes[name], names[name] = levels.values, levels.names
        elif name in design.variables and (two := two_values(raw)) is not None:
            axes[name], names[name] = two, [f"{plain_level(x):.15g}" for x in two]
        elif name in chosen:
            raise RegcompareError(
                f"{name} is a number in the model, so it has no groups. Write C({name}) in the "
                f"formula, or use effect({name!r}), or predict on grid({name}=[...])."
            )
        else:
            axes[name] = [mean_of(raw, weights)]
    count = int(np.prod([len(axes[name]) for name in chosen], dtype=float))
    if not 1 < count <= most:
        raise RegcompareError(f"This needs from 2 to {most:,} groups, not {count:,}.")

    def rows_over(varied: set[str]) -> Any:
        order = dict.fromkeys([*chosen, *axes])
        grid = {k: axes[k] if k in chosen or k in varied else axes[k][:1] for k in order}
        return design.new_rows(crossed(grid)).rows

    L = np.empty((count, len(design.columns)))
    for term in design.terms:
        X = rows_over(design.variables_of(term)).matrix([design.columns[j] for j in term.positions])
        L[:, term.positions] = X.reshape(count, -1, X.shape[1]).mean(axis=1)
    shift = np.zeros(count)
    if offsets:
        shift = rows_over(set(offsets)).offset.reshape(count, -1).mean(axis=1)
    cells = itertools.product(*(names[name] for name in chosen))
    return Linear(L, shift), [", ".join(map(str, cell)) for cell in cells]


def group_means(
    self: "Result", factor: Factors, *, level: float = 0.95, scale: str = "response"
) -> pd.DataFrame:
    """Return the model's mean for each level of a factor, adjusted for the other variables.

    As in R's emmeans, the other factors (and numbers with just two values) have their levels
    weighted equally, and other numbers stand at their means. To average over the sample as it is,
    use `effect`.

    Parameters
    ----------
    factor : str or list of str
        A factor, or several for a mean in each of their cells.
    level : float, default 0.95
        The coverage of the intervals.
    scale : {"response", "link"}, default "response"
        The average is taken on the link scale, and then carried back unless this is ``"link"``.

    Returns
    -------
    DataFrame
        The columns of `tidy`, with the level as `term`. The test is against 0 on the link scale.
    """
    check_choice("scale", scale, ("response", "link"))
    level, link = check_level(level), self.family.link
    quantity, names = marginal_means(self.design, factor)
    transform = None if scale == "link" or link.name == "identity" else link.inverse
    return self.infer(quantity, level, transform).table(names, level)


def pairwise(
    self: "Result",
    factor: Factors,
    *,
    adjust: str = "holm",
    level: float = 0.95,
    exponentiate: bool = False,
) -> pd.DataFrame:
    """Return the difference, on the link scale, between each pair of `group_means`.

    Parameters
    ----------
    factor : str or list of str
        As in `group_means`.
    adjust : {"holm", "bonferroni", "tukey", "fdr", "none"}, default "holm"
        How a fit's p-values and intervals allow for the number of pairs. Holm's and the false
        discovery rate have no intervals of their own and take Bonferroni's, as in emmeans.
        A posterior is never adjusted.
    level, exponentiate
        As in `tidy`.

    Returns
    -------
    DataFrame
        The columns of `tidy`, with terms such as ``"a - b"``, or ``"a / b"`` for ratios.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("body_mass_g ~ species", rc.datasets.load("penguins"), missing="drop").fit()
    >>> fit.pairwise("species", adjust="tukey")[["term", "estimate", "p_value"]].round(2)
                     term  estimate  p_value
    0  Adelie - Chinstrap    -32.43     0.88
    1     Adelie - Gentoo  -1375.35     0.00
    2  Chinstrap - Gentoo  -1342.93     0.00
    """
    check_choice("adjust", adjust, ADJUSTMENTS)
    level = check_level(level)
    means, names = marginal_means(self.design, factor, MAX_PAIRED_GROUPS)
    a, b = np.triu_indices(len(names), 1)
    if adjust == "tukey" and len(names) > MAX_TUKEY_GROUPS and self.method == "frequentist":
        raise RegcompareError(
            f"adjust='tukey' takes up to {MAX_TUKEY_GROUPS} groups, not {len(names)}. Use 'holm'."
        )

    def infer(at: int) -> Inference:
        i, j = a[at : at + _PAIRS], b[at : at + _PAIRS]
        gaps = Linear(difference(means.L[i], means.L[j]), means.shift[i] - means.shift[j])
        return self.infer(gaps, level)

    found = Inference(*np.hstack([infer(at) for at in range(0, len(a), _PAIRS)]))
    tested = ~np.isnan(found.p_value)
    if adjust != "none" and tested.sum() > 1:
        groups = len({*a[tested], *b[tested]})
        found = _adjusted(found, tested, adjust, groups, self.df_test, level)
    sign = "/" if exponentiate else "-"
    terms = [f"{names[i]} {sign} {names[j]}" for i, j in zip(a, b, strict=True)]
    return self.tabulate(found, terms, level, exponentiate)


def _adjusted(
    found: Inference, tested: np.ndarray, adjust: str, groups: int, df: float, level: float
) -> Inference:
    from scipy import stats
    from statsmodels.stats.multitest import multipletests

    p_value = found.p_value.copy()
    if adjust == "tukey":
        ranges = stats.studentized_range(groups, df)
        reach = ranges.ppf(level) / np.sqrt(2)
        # SciPy's integral is noise below 1e-10 or so, where these two bounds hold it in.
        tail = ranges.sf(np.sqrt(2) * np.abs(found.statistic[tested]))
        bound = p_value[tested] * groups * (groups - 1) / 2
        p_value[tested] = np.clip(np.where(bound < 1e-10, bound, tail), p_value[tested], bound)
    else:
        reach = -special.stdtrit(df, (1 - level) / 2 / tested.sum())
        method = "fdr_bh" if adjust == "fdr" else adjust
        with np.errstate(divide="ignore"):
            p_value[tested] = multipletests(p_value[tested], method=method)[1]
    half = reach * found.std_error
    low, high = found.estimate - half, found.estimate + half
    return found._replace(conf_low=low, conf_high=high, p_value=p_value)
