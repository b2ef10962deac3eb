"""Pictures that check a model against its own rows."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from regcompare.errors import RegcompareError, check_choice
from regcompare.plots import residual_marks as marks
from regcompare.plots.canvas import GUIDE, colour
from regcompare.plots.columns import table_of
from regcompare.plots.look import Look
from regcompare.plots.replications import overlay
from regcompare.plots.residual_marks import Residuals
from regcompare.plots.sheet import Sheet
from regcompare.plots.sources import as_list, check_count, kind_of, named, outcome_of, single
from regcompare.wording import number

_MOST_SORTED, _MOST_NAMED, _MOST_TERMS = 60, 20, 10


def residuals(
    source: Any,
    against: Any = "fitted",
    *,
    kind: str | None = None,
    names: Any = None,
    extremes: int = 3,
    **look: Unpack[Look],
) -> Any:
    """Draw residuals against the fitted values, a variable, their rank or normal quantiles.

    Parameters
    ----------
    source : Fit, Posterior, mapping of names to them, or Comparison
        Each gets a panel. A posterior is judged at the means of its parameters.
    against : str, Series or list of them, default "fitted"
        ``"fitted"`` or any numeric column, with a lowess curve; ``"normal"``, for a quantile
        plot; ``"leverage"``, for a fit; or ``"rank"``, for the rows sorted and named (of more
        than 60, the 30 at each end).
    kind : {"response", "quantile"}, optional
        Observed less fitted, or residuals that are standard normal if the model is right
        (randomised for a discrete outcome). Left out, "response" for unweighted least squares.
    names : str or Series, optional
        What to call the rows. Left out, the index.
    extremes : int, default 3
        How many of the furthest points to name, where there is room.
    **look
        See `Look`.
    """
    results = named(source, look)
    check_choice("kind", kind, (None, "response", "quantile"))
    extremes = check_count("extremes", extremes, 0, _MOST_NAMED)
    views = as_list(against) if isinstance(against, list | tuple) else [against]
    cells = []
    for name, result in results.items():
        found = Residuals.of(result, kind, names)
        for view in views:
            if not (isinstance(view, str) and view in ("fitted", "normal", "leverage", "rank")):
                view = table_of(result).numbers(view, "against")
            elif view == "leverage" and kind_of(result) != "fit":
                raise RegcompareError("Leverage needs a fit. For a posterior, see loo().pareto_k.")
            cells.append((name, found, view))
    ranked = any(isinstance(view, str) and view == "rank" for view in views)
    longest = min(max(result.design.sample.size for result in results.values()), _MOST_SORTED)
    size = (3.5, 0.9 + 0.135 * longest) if ranked else None
    alike = len({(found.kind, outcome_of(found.result.design)) for _, found, _ in cells}) == 1
    shared = alike and len(views) == 1
    sheet = Sheet(
        look, len(cells), size, rows=ranked, sharex=shared and ranked, sharey=shared and not ranked
    )
    for ax, (name, found, view) in zip(sheet.axes, cells, strict=True):
        sheet.describe(ax, *_panel(sheet, ax, found, view, extremes), sheet.model(name))
        found.say(sheet)
    sheet.caution(results)
    return sheet.finish()


def _panel(sheet: Sheet, ax: Any, found: Residuals, view: Any, count: int) -> tuple[str, str]:
    """Draw one view of the residuals, and return the labels of its axes."""
    if not isinstance(view, str):
        marks.against(sheet, ax, found, view.to_numpy()[found.row], count)
        return sheet.name(view.name), found.caption
    if view == "fitted":
        marks.against(sheet, ax, found, found.fitted, count)
        return "Fitted value", found.caption
    if view == "normal":
        marks.normal_quantiles(sheet, ax, found)
        return "Normal quantile", "Quantile residual"
    if view == "leverage":
        marks.leverage(sheet, ax, found, count)
        return "Leverage", "Standardized residual"
    first = np.flatnonzero(np.diff(found.row, prepend=-1))
    values = found.values[first]
    order, half = np.argsort(-values, kind="stable"), _MOST_SORTED // 2
    if len(order) > _MOST_SORTED:
        sheet.say(f"These are the {half} highest and {half} lowest of {len(order):,} rows.")
        order = np.r_[order[:half], order[-half:]]
    ax.axvline(0, **GUIDE)
    ax.hlines(range(len(order)), 0, values[order], colour(0), linewidth=0.8)
    ax.plot(values[order], range(len(order)), "o", color=colour(0), markersize=3.5, label="_points")
    sheet.categories(ax.yaxis, list(map(str, found.names[found.row[first[order]]])), lines=1)
    return found.caption, ""


def predicted(source: Any, *, names: Any = None, extremes: int = 3, **look: Unpack[Look]) -> Any:
    """Draw the observed outcome against the predicted one; for a 0/1 outcome, its calibration.

    The prediction runs along x, since only then does a right model scatter about the diagonal.

    Parameters
    ----------
    source, names, extremes
        As in `residuals`.
    **look
        See `Look`.
    """
    results = named(source, look)
    extremes = check_count("extremes", extremes, 0, _MOST_NAMED)
    each = {name: Residuals.of(result, None, names) for name, result in results.items()}
    alike = len({outcome_of(result.design) for result in results.values()}) == 1
    sheet = Sheet(
        look, len(each), (3.8, 3.4) if len(each) == 1 else None, sharex=alike, sharey=alike
    )
    for ax, (name, found) in zip(sheet.axes, each.items(), strict=True):
        sheet.describe(ax, *_agreement(sheet, ax, found, extremes), sheet.model(name))
        found.say(sheet)
    sheet.caution(results)
    return sheet.finish()


def _agreement(sheet: Sheet, ax: Any, found: Residuals, count: int) -> tuple[str, str]:
    outcome = sheet.name(outcome_of(found.result.design))
    if found.result.likelihood.outcome.binary:
        marks.calibration(sheet, ax, found)
        return f"Predicted probability of {outcome}", "Observed share"
    marks.observed_against_fitted(sheet, ax, found, count)
    return f"Predicted {outcome}", f"Observed {outcome}"


def checks(
    source: Any, *, names: Any = None, extremes: int = 2, seed: int = 0, **look: Unpack[Look]
) -> Any:
    """Draw one page of checks: the pictures to go with `Fit.check`.

    A posterior gets simulated against observed data, observed against predicted, linearity,
    spread, and two views of the residuals' shape. A fit adds outliers, influence and, with an
    intercept and two terms, collinearity.

    Parameters
    ----------
    source : Fit or Posterior
    names, extremes
        As in `residuals`.
    seed : int, default 0
        For the simulated data.
    **look
        See `Look`.
    """
    result = single(source, look)
    found = Residuals.of(result, None, names)
    extremes = check_count("extremes", extremes, 0, _MOST_NAMED)
    is_fit = kind_of(result) == "fit"
    inflated = is_fit and result.design.has_intercept and len(result.design.terms) > 2
    sheet = Sheet(look, 6 + 2 * is_fit + inflated, (2.45, 2.15))
    panels = iter(sheet.axes)

    ax = next(panels)
    sheet.describe(ax, *overlay(sheet, ax, result, seed), "Simulated data")
    ax = next(panels)
    sheet.describe(ax, *_agreement(sheet, ax, found, 0), "Prediction")
    ax = next(panels)
    sheet.describe(ax, *_panel(sheet, ax, found, "fitted", extremes), "Linearity")
    ax = next(panels)
    marks.against(sheet, ax, found, found.fitted, 0, np.sqrt(abs(found.normal)))
    sheet.describe(ax, "Fitted value", "√|quantile residual|", "Spread")
    ax = next(panels)
    marks.normal_histogram(ax, found)
    sheet.describe(ax, "Quantile residual", "Density", "Shape")
    ax = next(panels)
    sheet.describe(ax, *_panel(sheet, ax, found, "normal", 0), "Tails")
    if is_fit:
        ax = next(panels)
        marks.leverage(sheet, ax, found, extremes)
        sheet.describe(ax, "Leverage", "Standardized residual", "Outliers")
        ax, cook = next(panels), found.influence["cooks_distance"].to_numpy()
        position, which = np.arange(1.0, len(cook) + 1), marks.largest(cook, extremes)
        marks.cloud(sheet, ax, position, cook, cook)
        marks.name_points(sheet, ax, position, cook, which, found.names)
        sheet.describe(ax, "Row", "Cook's distance", "Influence")
    if inflated:
        _inflation(sheet, next(panels), result)
    found.say(sheet)
    sheet.caution({"": result})
    return sheet.finish()


def _inflation(sheet: Sheet, ax: Any, fit: Any) -> None:
    table = fit.vif()
    each = (table["vif"] ** (1 / table["df"].clip(lower=1))).sort_values(ascending=False)
    if len(each) > _MOST_TERMS:
        sheet.say(f"The VIFs are the largest {_MOST_TERMS} of {len(each)}.")
    if (table["df"] > 1).any():
        sheet.say("A term of several columns shows its VIF to the power 1/df.")
    each = each.iloc[:_MOST_TERMS]
    top = max(each[np.isfinite(each)].max(), 10, key=np.nan_to_num)
    bars = ax.barh(range(len(each)), each.clip(upper=top).fillna(0), 0.6, color=colour(0))
    ax.bar_label(bars, [number(x, int(x < 100)) or "–" for x in each], padding=2, **sheet.text())
    ax.set_xlim(0, 1.35 * top)
    ax.axvline(10, **GUIDE)
    sheet.categories(ax.yaxis, [sheet.name(term) for term in each.index], lines=1)
    sheet.describe(ax, "VIF", "", "Collinearity")
