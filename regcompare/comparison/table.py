"""A comparison's regression table. It shares its rows and its note with the forest plot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.comparison.caption import caption, listed, outcomes, regression_name
from regcompare.comparison.display import count, described, estimates, has_events, only
from regcompare.comparison.terms import Terms
from regcompare.errors import RegcompareError, check_choice
from regcompare.labels import Labels
from regcompare.tables import Table
from regcompare.tables.grid import clean
from regcompare.tables.layout import Layout, Style
from regcompare.wording import check_digits, decimals, number

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

# Each statistic's heading and decimal places; sigma's follow its units.
_STATISTICS = {
    "nobs": ("N", 0),
    "events": ("Events", 0),
    "clusters": ("Clusters", 0),
    "df_resid": ("Residual df", 0),
    "r2": ("R²", 3),
    "adj_r2": ("Adjusted R²", 3),
    "delta_r2": ("Change in R²", 3),
    "pseudo_r2": ("Deviance R²", 3),
    "bayes_r2": ("Bayesian R²", 3),
    "sigma": ("Sigma", None),
    "loglik": ("Log likelihood", 1),
    "aic": ("AIC", 1),
    "bic": ("BIC", 1),
}
_USUAL = {
    "columns": ("nobs", "events", "clusters", "r2", "adj_r2", "pseudo_r2", "bayes_r2", "aic"),
    "rows": ("nobs", "r2", "aic"),
}
_TIDY = "model method term estimate std_error conf_low conf_high level statistic p_value"


def table(
    self: Comparison,
    terms: Terms = None,
    *,
    layout: str = "columns",
    uncertainty: str = "interval",
    level: float = 0.95,
    exponentiate: bool | None = None,
    standardize: str | None = None,
    scale: str | None = None,
    method: str = "both",
    labels: Labels | None = None,
    digits: int | None = None,
    stars: bool = False,
    p_values: bool = False,
    statistics: Sequence[str] | bool = True,
    stack: bool | None = None,
    title: str | None = None,
    note: str | bool = True,
) -> Table:
    """Return the regression table. It prints, shows in a notebook, and has ``.save(path)``.

    Parameters
    ----------
    terms : str or list of str, optional
        As in `tidy`; the note lists the terms left out. By default, every coefficient, with the
        intercept last (or omitted, if the others are ratios, standardized or averaged).
    layout : {"columns", "rows"}, default "columns"
        Whether each model has a column or a row.
    uncertainty : {"interval", "se"}, default "interval"
        What stands in brackets. For a posterior, "se" is its standard deviation.
    level, standardize, scale
        As in `tidy`.
    exponentiate : bool, optional
        Show ratios. Left out, it does if every model has a logit or log link, except with
        ``uncertainty="se"``, as standard errors belong to the link scale.
    method : {"both", "frequentist", "bayesian"}, default "both"
        Which of the comparison's results to show.
    labels : mapping, optional
        Your words for a column, term, variable or model, as in `plot`.
    digits : int, optional
        Decimal places. Left out, each term gets those that its intervals can resolve.
    stars, p_values : bool, default False
        Add stars at 0.05, 0.01 and 0.001, or p-values, to the frequentist estimates.
    statistics : list of str or bool, default True
        Columns of `glance`, ``"events"`` or ``"clusters"``. True gives the usual ones that apply.
    stack : bool, optional
        Put each interval under its estimate. Left out, it does where the page is too narrow.
    title : str, optional
        Left out, it names the regression and its outcome; ``""`` omits it.
    note : str or bool, default True
        The note gives n, what each model adjusts for and any cautions. Text replaces it; False
        omits it. The key to abbreviations and marks always stays.

    Examples
    --------
    >>> import regcompare as rc
    >>> models = rc.nested("sat ~ expend", {"Adjusted": "log(frac)"})
    >>> cmp = rc.compare(models, rc.datasets.load("sat"), method="frequentist")
    >>> table(cmp, "expend", statistics=["r2"]).to_frame()
         Term                Crude          Adjusted
    0  expend  −20.9 (−35.6, −6.2)  11.1 (4.6, 17.7)
    1      R²                0.145             0.886
    """
    check_choice("layout", layout, _USUAL)
    check_choice("uncertainty", uncertainty, ("interval", "se"))
    check_choice("stack", stack, (None, True, False))
    check_choice("stars", stars, (False, True))
    check_choice("p_values", p_values, (False, True))
    check_digits(digits)
    cmp = only(self, method)
    if (stars or p_values) and not cmp.fits:
        raise RegcompareError("A posterior has no p-values. Leave out stars= and p_values=.")
    if uncertainty == "se" and exponentiate is None:
        exponentiate = False
    terms = terms if terms is None or isinstance(terms, str) else list(terms)

    found = estimates(cmp, terms, level, None, exponentiate, standardize=standardize, scale=scale)
    wanted = found.empty or not (standardize or scale or found["ratio"].any())
    if terms is None and wanted and any(d.has_intercept for d in cmp.designs.values()):
        intercepts = estimates(cmp, "Intercept", level, None, exponentiate)
        found = intercepts if found.empty else pd.concat([found, intercepts])
    rows = described(cmp, terms, found, False)
    if terms is None:
        rows = rows.sort_values("term", key=lambda names: names == "Intercept", kind="stable")

    cells = Layout(rows, cmp.models, Style(uncertainty, digits, stars, p_values, labels))
    fit = _statistics(cmp, statistics, _USUAL[layout])
    grid = cells.across(fit) if layout == "columns" else cells.down(fit)
    title = _title(cmp, labels) if title is None else title
    if note is True:
        note = caption([cmp], terms, labels, standardize, scale, cells.ratio)
        note = note.removeprefix(f"{title}; ")
    grid = replace(
        grid,
        title=clean(title),
        notes=tuple(clean(text) for text in (note, cells.legend()) if text),
        stack=stack,
    )
    return Table(grid, found[_TIDY.split()].reset_index(drop=True), cells.quantity)


def _title(cmp: Comparison, labels: Labels | None) -> str:
    kinds = {regression_name(each) for each in cmp.likelihoods.values()}
    return f"{kinds.pop() if len(kinds) == 1 else 'Regression'} of {listed(outcomes(cmp, labels))}"


def _statistics(
    cmp: Comparison, wanted: Sequence[str] | bool, usual: Sequence[str]
) -> dict[str, list[str]]:
    """Return each statistic's heading and its text for each model, if any model has it."""
    if isinstance(wanted, bool):
        wanted = usual if wanted else []
    names = list(wanted) if isinstance(wanted, list | tuple) else [str(wanted)]
    for name in names:
        check_choice("statistics", name, _STATISTICS)
    if not names:
        return {}
    glance = cmp.glance()
    glance["events"] = [
        count(x)[0, 0] if has_events(x) else np.nan for x in cmp.likelihoods.values()
    ]
    clusters = {name: fit.covariance.clusters for name, fit in cmp.fits.items()}
    glance["clusters"] = [clusters.get(name) or np.nan for name in cmp.models]
    found = {}
    for name in names:
        (heading, places), values = _STATISTICS[name], glance[name].to_numpy(float)
        places = decimals(values, values, values) + 1 if places is None else places
        if not np.isnan(values).all():
            found[heading] = [number(value, places) for value in values]
    return found
