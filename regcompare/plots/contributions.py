"""What each term adds once the others are in: added-variable plots and shares of R²."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from regcompare.design import Rows
from regcompare.design.sample import map_blocks
from regcompare.errors import RegcompareError
from regcompare.frequentist.influence import fitted_block, mean_part
from regcompare.plots import canvas
from regcompare.plots.canvas import colour, stroke
from regcompare.plots.columns import table_of
from regcompare.plots.look import Look
from regcompare.plots.residual_marks import cloud, largest, name_points
from regcompare.plots.sheet import Sheet
from regcompare.plots.sources import check_count, kind_of, outcome_of, parameters, single
from regcompare.wording import number, percents


def _only_fit(source: Any, look: Look) -> Any:
    if kind_of(fit := single(source, look)) != "fit":
        raise RegcompareError(
            "This picture takes apart a maximum-likelihood fit: pass model.fit()."
        )
    return fit


def added_variable(
    source: Any,
    terms: Any = None,
    *,
    level: float = 0.95,
    names: Any = None,
    extremes: int = 2,
    **look: Unpack[Look],
) -> Any:
    """Draw the outcome against each column, with the other columns regressed out of both.

    The slope through the points is the column's coefficient. A GLM uses its working outcome and
    weights, so the vertical axis is on the link scale.

    Parameters
    ----------
    source : Fit
    terms : str or list of str, optional
        Columns, terms or variables. Left out, all but the intercept.
    level : float, default 0.95
        The ribbon holds the slopes in the coefficient's confidence interval.
    names, extremes
        As in `residuals`.
    **look
        See `Look`.
    """
    fit = _only_fit(source, look)
    design, basis, table = fit.design, fit.likelihood.basis, fit.tidy(level=level)
    extremes = check_count("extremes", extremes, 0, 20)
    picked = [design.names.index(name) for name in parameters(fit, terms, extras=False)]
    if terms is None and design.has_intercept and len(picked) > 1:
        picked = picked[1:]
    rows = design.sample.raw.index if names is None else table_of(fit).get(names, "names").array
    found = mean_part(fit.estimate)
    # With V the inverse information, X V[:, j] / V[j, j] is column j less its fit on the others.
    root = (basis.T @ found.bread)[picked]
    with np.errstate(invalid="ignore"):
        weights = found.bread @ root.T / (root**2).sum(axis=1)

    def residualise(part: Rows) -> np.ndarray:
        at = fitted_block(found, part)
        with np.errstate(all="ignore"):
            return np.vstack([weights.T @ at.block.Z.T, at.score / at.weight])

    sheet = Sheet(look, len(picked))
    *columns, working = np.hstack(list(map_blocks(residualise, design.sample.rows, len(fit.beta))))
    outcome, link = sheet.name(outcome_of(design)), fit.family.link.name
    outcome = outcome if link == "identity" else f"{link}({outcome})"
    for ax, j, x in zip(sheet.axes, picked, columns, strict=True):
        slope, low, high = table.loc[j, ["estimate", "conf_low", "conf_high"]]
        title = "not estimable"
        if np.isnan(slope) or basis.dependent[j]:
            ax.set(xticks=[], yticks=[])
        else:
            y, ends = working + slope * x, np.array([x.min(), 0, x.max()])
            cloud(sheet, ax, x, y, abs(x * working))
            ax.fill_between(ends, low * ends, high * ends, color=colour(0), alpha=0.17, linewidth=0)
            ax.plot(ends, slope * ends, label="_line", **stroke(0))
            which = largest(abs(x * working), extremes)
            name_points(sheet, ax, x, y, which, rows)
            title = sheet.estimate(slope, low, high)
        sheet.describe(ax, f"{sheet.name(design.names[j])} | others", f"{outcome} | others", title)
    sheet.say(f"Titles give the slope and its {percents(level)} confidence interval.")
    if not fit.likelihood.is_linear or {"weights", "freq_weights", "sampling_weights"} & {
        *design.sample.options
    }:
        sheet.say("The points do not all weigh the same.")
    sheet.caution({"": fit})
    return sheet.finish()


def variance_partition(source: Any, *, groups: Any = None, **look: Unpack[Look]) -> Any:
    """Draw the share of the outcome's variance that each term explains, uniquely and in all.

    Parameters
    ----------
    source : Fit
        A linear model with an intercept.
    groups : mapping, optional
        As in `Fit.variance_partition`.
    **look
        See `Look`.
    """
    fit = _only_fit(source, look)
    table = 100 * fit.variance_partition(groups=groups)
    whole, unique, at = table["lmg"].sum(), table["unique"].sum(), np.arange(len(table))
    sheet = Sheet(look, size=(5.2, 1.4 + 0.4 * len(table)), rows=True)
    (ax,), pale = sheet.axes, {"color": canvas.PALETTE[5], "alpha": 0.6}
    # A term's bars lie side by side, since a masked one explains less first than it does last.
    for rows, values, name, style in (
        (at - 0.19, table["alone"], "Entered first", pale),
        (at + 0.19, table["unique"], "Unique: entered last", {"color": colour(0)}),
        (len(at) + np.arange(2), [whole - unique, 100 - whole], "", {"color": canvas.PALETTE[7]}),
    ):
        bars = ax.barh(rows, values, 0.38, **style)
        ax.bar_label(bars, [number(value, 1) for value in values], padding=2, **sheet.text())
        if name:
            sheet.key(name, bars[0])
    ax.axhline(len(at) - 0.5, color=canvas.MUTED, linewidth=0.5)
    ax.margins(x=0.14)
    sheet.categories(ax.yaxis, [*map(sheet.name, table.index), "Shared", "Unexplained"])
    sheet.describe(ax, f"Variance of {sheet.name(outcome_of(fit.design))} (%)")
    sheet.say(f"The unique and shared parts sum to R², which is {number(whole, 1)}%.")
    if (table["shared"] < -0.05).any():
        sheet.say("A term that explains more last than first is masked by the others.")
    sheet.caution({"": fit})
    return sheet.finish()
