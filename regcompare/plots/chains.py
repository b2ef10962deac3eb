"""The sampler's walkers, and the joint distribution of its draws."""

from __future__ import annotations

import warnings
from itertools import combinations
from typing import Any, Unpack

import numpy as np
from scipy import special

from regcompare.errors import RegcompareError, check_choice
from regcompare.plots import canvas
from regcompare.plots.canvas import colour
from regcompare.plots.densities import curve_of_fit
from regcompare.plots.look import Look
from regcompare.plots.sheet import Sheet
from regcompare.plots.smoothing import span
from regcompare.plots.sources import (
    Levels,
    as_list,
    check_levels,
    interval_name,
    kind_of,
    parameters,
    single,
)
from regcompare.wording import percents

_RANK_BINS, _MOST_STEPS, _COLOURED = 10, 500, 4
_MOST_CORNER = 8
_CORNER_BINS = 22
_SMOOTH = 0.7  # bins
_BARE = {"color": colour(1), "plot_datapoints": False, "plot_density": False, "quiet": True}


def trace(source: Any, terms: Any = None, *, kind: str = "both", **look: Unpack[Look]) -> Any:
    """Draw each walker's path, and how its draws rank among all the draws.

    Walkers that have mixed make one even band, and their ranks are level. Four have colours.

    Parameters
    ----------
    source : Posterior
        From `Model.sample`.
    terms : str or list of str, optional
        Columns, terms, variables or parameters such as ``"sigma"``. Left out, all.
    kind : {"both", "trace", "rank"}, default "both"
    **look
        See `Look`.
    """
    post = single(source, look, "posteriors")
    check_choice("kind", kind, ("both", "trace", "rank"))
    if kind_of(post) != "posterior":
        raise RegcompareError("Only draws from the sampler have walkers: pass model.sample().")
    picked, chains, table = parameters(post, terms), post.chains, post.diagnostics()
    kinds = ["trace", "rank"] if kind == "both" else [kind]
    count = len(picked) * len(kinds)
    sheet = Sheet(look, count, (3.5, 1.6), columns=min(count, 2), fixed=True, rows=True)
    panels = iter(sheet.axes)
    for name in picked:
        values, found = chains[:, :, post.names.index(name)], table.loc[name]
        for each in kinds:
            ax = next(panels)
            words = (_paths if each == "trace" else _ranks)(sheet, ax, values)
            title = [sheet.name(name)] * (each == kinds[0])
            if each == kinds[-1]:
                title.append(f"R-hat {found['r_hat']:.3f}, bulk ESS {found['ess_bulk']:,.0f}")
            sheet.describe(ax, *words, ": ".join(title))
    sheet.say(f"There are {len(chains)} walkers; {_COLOURED} have colours.")
    sheet.caution({"": post})
    return sheet.finish()


def _walkers(ax: Any, x: np.ndarray, values: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    grey = [np.c_[x, each] for each in values[_COLOURED:]]
    style: dict[str, Any] = {"linewidth": 0.4, "rasterized": values.size > 10_000}
    ax.add_collection(LineCollection(grey, color="#BBBBBB", label="_walkers", **style))
    for i, each in enumerate(values[:_COLOURED]):
        ax.plot(x, each, color=colour(i), linewidth=0.8, label="_walker")


def _paths(sheet: Sheet, ax: Any, values: np.ndarray) -> tuple[str, str]:
    every = -(-values.shape[1] // _MOST_STEPS)
    _walkers(ax, np.arange(1, values.shape[1] + 1)[::every], values[:, ::every])
    if every > 1:
        sheet.say(f"The paths show one step in {every}.")
    return "Step", ""


def _ranks(sheet: Sheet, ax: Any, values: np.ndarray) -> tuple[str, str]:
    from scipy import stats

    share = (stats.rankdata(values).reshape(values.shape) - 0.5) / values.size
    counts = np.array([np.histogram(each, _RANK_BINS, (0, 1))[0] for each in share])
    edges = np.linspace(0, 100, _RANK_BINS + 1)
    band = stats.binom(values.shape[1], 1 / _RANK_BINS).interval(0.99)
    ax.axhspan(*band, color=canvas.FAINT, zorder=0)
    _walkers(ax, np.repeat(edges, 2)[1:-1], np.repeat(counts, 2, axis=1))
    ax.set_ylim(bottom=0)
    sheet.say("Of independent draws, 99% of the counts would fall in the shaded band.")
    return "Rank among all draws (%)", "Draws"


def corner(
    source: Any,
    terms: Any = None,
    *,
    fit: Any = None,
    level: Levels = (0.5, 0.95),
    **look: Unpack[Look],
) -> Any:
    """Draw up to 8 parameters in pairs with `corner`, and a fit's estimate and ellipses on top.

    Parameters
    ----------
    source : Posterior
        Or draws from a prior, or a comparison of one model, which brings its own fit.
    terms : str or list of str, optional
        Columns, terms, variables or parameters such as ``"sigma"``. Left out, all.
    fit : Fit, optional
        Adds its estimates, and for coefficients, their curves and joint confidence ellipses.
    level : float or list of float, default (0.5, 0.95)
        The probability inside the contours and ellipses. Titles give the widest interval.
    **look
        See `Look`. `ax` takes all k × k Axes of a figure, and no others.
    """
    post, levels = single(source, look, "posteriors"), check_levels(as_list(level))
    if kind_of(post) == "fit":
        raise RegcompareError("A corner plot needs draws: corner(model.sample(), fit=model.fit()).")
    fit = next(iter(getattr(source, "fits", {}).values()), None) if fit is None else fit
    picked = parameters(post, terms)
    if (k := len(picked)) > _MOST_CORNER:
        raise RegcompareError(f"A corner plot takes up to {_MOST_CORNER} parameters: name some.")
    if fit is not None:
        same = kind_of(single(fit, look)) == "fit" and fit.design.names == post.design.names
        if not same or (fit.family, fit.design.outcome_name) != (
            post.family,
            post.design.outcome_name,
        ):
            raise RegcompareError("fit= must be the fit of the same model: pass model.fit().")
    from matplotlib.ticker import AutoLocator, ScalarFormatter

    side = {1: 3.2, 2: 2.1, 3: 1.8}.get(k, max(7.2 / k, 1.3) if k > 4 else 1.6)
    sheet = Sheet(look, k * k, (side, side), columns=k, fixed=True, most=k * k)
    if sheet.figure.axes != sheet.axes:
        raise RegcompareError(f"ax= must be all the Axes of a figure with {k} rows of {k}.")
    grid = np.array(sheet.axes).reshape(k, k)
    _draw_corner(grid, post.draws[picked].to_numpy(), levels)
    limits = np.quantile(post.draws[picked], [(1 - levels[0]) / 2, (1 + levels[0]) / 2], axis=0)
    for i, mean in enumerate(post.draws[picked].mean()):
        grid[i, i].set_title(sheet.estimate(mean, *limits[:, i]), **sheet.text())
        for j in range(i + 1):
            grid[i, j].tick_params(labelrotation=0, labelbottom=i == k - 1, labelleft=j == 0 < i)
            grid[i, j].xaxis.set_major_locator(AutoLocator())
            grid[i, j].xaxis.set_major_formatter(ScalarFormatter())  # so a column's ticks line up
            sheet.describe(
                grid[i, j],
                sheet.name(picked[j]) * (i == k - 1),
                sheet.name(picked[i]) * (j == 0 < i),
            )
    sheet.figure.align_labels()
    sheet.key(post.title, grid[0, 0].plot([], [], color=colour(1))[0])
    if fit is not None:
        _add_fit(sheet, grid, fit, picked, levels)
    sheet.say(f"Contours hold {percents(*levels)} of the draws." * (k > 1))
    sheet.say(
        f"Titles give the mean and the {percents(levels[0])} {interval_name([post])} interval."
    )
    for each in [post] if fit is None else [post, fit]:
        sheet.caution({"": each})
    return sheet.finish()


def _draw_corner(grid: np.ndarray, draws: np.ndarray, levels: list[float]) -> None:
    import corner as library

    ends, figure = [span(column) for column in draws.T], grid[0, 0].figure
    with warnings.catch_warnings():  # corner sets margins, which the layout overrides
        warnings.filterwarnings("ignore", "This figure was using a layout engine")
        options = {"plot_contours": False, "hist_kwargs": {"density": True}}
        library.corner(draws, _CORNER_BINS, fig=figure, range=ends, **options, **_BARE)
    for j, i in combinations(range(len(grid)), 2):
        # A narrow ridge needs finer bins, or smoothing would make it look wider than it is.
        narrow = np.sqrt(max(1 - np.corrcoef(draws[:, [j, i]].T)[0, 1] ** 2, 0.003))
        bins = round(_CORNER_BINS * min(len(draws) / 4000, 4) ** 0.2 / narrow)
        pair, box = draws[:, [j, i]], np.array([ends[j], ends[i]])
        library.hist2d(
            *pair.T,
            bins=bins,
            range=box,
            levels=_smoothed_shares(pair, bins, box, sorted(levels)),
            smooth=_SMOOTH,
            ax=grid[i, j],
            fill_contours=True,
            contour_kwargs={"linewidths": 0.9},
            **_BARE,
        )


def _smoothed_shares(pair: np.ndarray, bins: int, box: np.ndarray, levels: list[float]) -> list:
    """Return the shares of corner's smoothed histogram whose contours hold `levels` of the draws.

    Smoothing spreads the mass, so a contour round 95% of it would hold about 97% of the draws.
    """
    from scipy import ndimage

    counts = np.histogram2d(pair[:, 0], pair[:, 1], bins, box)[0]
    smoothed = ndimage.gaussian_filter(counts, _SMOOTH)
    places = (pair - box[:, 0]) / (box[:, 1] - box[:, 0]) * bins - 0.5
    heights = ndimage.map_coordinates(smoothed, places.T, order=1)
    cuts = np.quantile(heights, 1 - np.array(levels))
    return [smoothed[smoothed > cut].sum() / smoothed.sum() for cut in cuts]


def _add_fit(sheet: Sheet, grid: np.ndarray, fit: Any, picked: list[str], levels: Any) -> None:
    extras = dict(zip(fit.likelihood.extra_names, fit.infer_extra(0.95).estimate, strict=True))
    estimates, errors, V = {**fit.params, **extras}, fit.bse, fit.cov_params()
    dashed: dict[str, Any] = {"color": colour(0), "linestyle": "--", "linewidth": 1}
    df, turn = min(fit.df_test, 1e9), np.linspace(0, 2 * np.pi, 101)
    reach = [list(grid[i, i].get_xlim()) for i in range(len(picked))]
    for i, name in enumerate(picked):
        ax = grid[i, i]
        sheet.key("Fit", ax.axvline(estimates[name], **dashed))
        if name in errors:
            curve = curve_of_fit(fit, estimates[name], errors[name], levels)
            ax.plot(curve.x, curve.height, label="_curve", **dashed)
            ax.set_ylim(0, np.nanmax([ax.get_ylim()[1], 1.05 * curve.height.max()]))
        reach[i].append(estimates[name])
    for (j, x), (i, y) in combinations(enumerate(picked), 2):
        centre = np.array([[estimates[x]], [estimates[y]]])
        mark = grid[i, j].plot(*centre, "s", color=colour(0), markersize=3.5, label="_estimate")
        sheet.key("Fit", mark[0])
        if x in V and y in V and np.isfinite(pair := V.loc[[x, y], [x, y]].to_numpy()).all():
            sd = np.sqrt(pair.diagonal())[:, None]
            phase = np.arccos(np.clip(pair[0, 1] / sd.prod(), -1, 1))
            for level in levels:
                radius = np.sqrt(2 * special.fdtri(2, df, level))
                ring = centre + radius * sd * np.cos([turn, turn + phase])
                grid[i, j].plot(*ring, label="_ellipse", **dashed)
                reach[j] += list(ring[0])
                reach[i] += list(ring[1])
            sheet.say(
                f"Dashed ellipses are the fit's {percents(*levels)} joint confidence regions."
            )
    # A strong prior can put the posterior far from the fit, which must stay in view.
    for i, values in enumerate(map(np.array, reach)):
        low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
        ends = low - 0.03 * (high - low), high + 0.03 * (high - low)
        for ax in grid[i:, i]:
            ax.set_xlim(ends)
        for ax in grid[i, :i]:
            ax.set_ylim(ends)
