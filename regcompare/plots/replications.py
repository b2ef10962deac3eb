"""The observed outcome against outcomes simulated from a fit, a posterior or a prior."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from regcompare.bayes.predictive import replicated_statistics, replicates
from regcompare.errors import RegcompareError, check_choice
from regcompare.plots import canvas
from regcompare.plots.canvas import colour
from regcompare.plots.columns import Groups, table_of
from regcompare.plots.look import Look
from regcompare.plots.residual_marks import Residuals, calibration
from regcompare.plots.sheet import MOST_PANELS, Sheet
from regcompare.plots.smoothing import bandwidth, bin_edges, density, span
from regcompare.plots.sources import check_count, kind_of, named, outcome_of

_CURVES, _BARS, _STATISTICS = 50, 200, 1000  # replicates by default
_CELLS = 10**7  # replicates × observations in one picture of one result
_MOST_BINS = 40
_WORDS = {"sd": "SD", "iqr": "IQR", "var": "variance", "zeros": "share of zeros"}
_OBSERVED: dict[str, Any] = {"color": canvas.INK, "linewidth": 1.6, "label": "_observed"}


def predictive(
    source: Any,
    statistic: Any = None,
    *,
    by: Any = None,
    kind: str | None = None,
    draws: int | None = None,
    seed: int | None = None,
    **look: Unpack[Look],
) -> Any:
    """Draw the observed outcome, or a statistic of it, over data simulated from the model.

    Parameters
    ----------
    source : Fit, Posterior, mapping of names to them, or Comparison
        Each gets its own panels. A comparison gives its posteriors, if it has them. Draws from a
        prior give a prior predictive check.
    statistic : str, callable, or a list or mapping of them, optional
        As in `Posterior.predictive_check`: a histogram of each, with the share of replicates
        above the observed value. Left out, the whole distribution is shown.
    by : str or Series, optional
        A panel for each group.
    kind : {"density", "rootogram", "calibration"}, optional
        How to show the whole distribution. Left out, a rootogram for counts, calibration for a
        0/1 outcome (but for a prior) and densities otherwise.
    draws : int, optional
        How many replicates: by default 50 densities, 200 for a rootogram and 1,000 for a
        statistic. On long data, random rows are used to keep to ten million simulated values.
    seed : int, optional
        Left out, a posterior's own.
    **look
        See `Look`.
    """
    results = named(source, look, "posteriors")
    check_choice("kind", kind, (None, "density", "rootogram", "calibration"))
    if draws is not None:
        check_count("draws", draws, 2, 200 if statistic is None and kind == "density" else 10_000)
    if statistic is not None and kind is not None:
        raise RegcompareError("kind= shows the whole distribution. Leave out it or the statistic.")
    splits = {name: table_of(result).split(by, MOST_PANELS) for name, result in results.items()}
    if statistic is not None:
        return _statistics(results, splits, statistic, draws or _STATISTICS, seed, look)
    kinds = {name: _settle_kind(result, kind) for name, result in results.items()}
    counts = [len(split.levels) for split in splits.values()]
    crossed = len(results) > 1 and max(counts) > 1 and min(counts) == max(counts) <= 4
    alike = len({(kinds[name], outcome_of(each.design)) for name, each in results.items()}) == 1
    shared = alike and all(kind_of(result) != "prior" for result in results.values())
    columns = counts[0] if crossed else 3
    sheet = Sheet(look, sum(counts), columns=columns, fixed=crossed, sharex=shared)
    panels = iter(sheet.axes)
    for name, result in results.items():
        split, axes = splits[name], [next(panels) for _ in splits[name].levels]
        words = _distributions(sheet, axes, result, split, kinds[name], draws, seed)
        for i, ax in enumerate(axes):
            title = ", ".join(filter(None, [sheet.model(name), split.caption(sheet, i)]))
            sheet.describe(ax, *words, title)
    sheet.caution(results)
    return sheet.finish()


def overlay(sheet: Sheet, ax: Any, result: Any, seed: int) -> tuple[str, str]:
    """Draw the whole distribution in one panel, and return the labels of its axes."""
    kind = _settle_kind(result, None).replace("calibration", "rootogram")
    return _distributions(sheet, [ax], result, table_of(result).split(None), kind, 50, seed)


def _settle_kind(result: Any, kind: str | None) -> str:
    outcome, binomial = result.likelihood.outcome, result.family.name == "binomial"
    counted = result.family.discrete and (outcome.binary or (outcome.whole and not binomial))
    calibrated = (binomial or outcome.binary) and kind_of(result) != "prior"
    if kind == "rootogram" and not counted:
        raise RegcompareError("A rootogram needs a family for counts. Use kind='density'.")
    if kind == "calibration" and not calibrated:
        raise RegcompareError("Calibration needs a fit or posterior of a 0/1 or binomial outcome.")
    usual = (
        "calibration" if outcome.binary and calibrated else "rootogram" if counted else "density"
    )
    return kind or usual


def _options(result: Any, split: Groups, draws: int, seed: int | None) -> dict[str, Any]:
    codes = pd.Series(split.codes, result.design.sample.raw.index)
    most = min(_CELLS // draws, 20_000)
    return {"by": codes.where(codes >= 0), "draws": draws, "seed": seed, "most": most}


def _say(sheet: Sheet, result: Any, size: int) -> None:
    if size < result.nobs:
        sheet.say(f"Simulated and observed data are for a random {size:,} of {result.nobs:,} rows.")
    if "sampling_weights" in result.design.sample.options:
        sheet.say("Simulated and observed data ignore the sampling weights.")


def _distributions(
    sheet: Sheet, axes: list, result: Any, split: Groups, kind: str, draws: Any, seed: Any
) -> tuple[str, str]:
    outcome = sheet.name(outcome_of(result.design))
    if kind == "calibration":
        found = Residuals.of(result, None, None)
        for i, ax in enumerate(axes):
            calibration(sheet, ax, found, split.codes == i)
        return f"Predicted probability of {outcome}", "Observed share"
    count = min(draws or _CURVES, 200) if kind == "density" else draws or _BARS
    y, members, chunks = replicates(result, **_options(result, split, count, seed))
    simulated = np.vstack(list(chunks))
    _say(sheet, result, len(y))
    known = ~np.isnan(simulated).all(axis=0)
    if not known.all():
        sheet.say("Rows whose mean is not estimable are left out of the simulation.")
    for i, rows in members.items():
        if not len(own := rows[known[rows]]):
            continue
        if kind == "density":
            _densities(sheet, axes[int(i)], y[own], simulated[:, own], result.family.mean_range)
        else:
            _rootogram(sheet, axes[int(i)], y[own], simulated[:, own])
    return outcome, "Density" if kind == "density" else "Rows (square-root scale)"


def _densities(sheet: Sheet, ax: Any, y: np.ndarray, simulated: np.ndarray, bounds: Any) -> None:
    from matplotlib.collections import LineCollection

    reach = np.r_[span(simulated[:, :: max(len(y) // 2000, 1)].ravel()), span(y)]
    pad = 2 * bandwidth(y[:5000])
    ends = max(reach.min() - pad, bounds[0]), min(reach.max() + pad, bounds[1])
    # Each has its own bandwidth, as a prior's replicates differ vastly in spread.
    curves = [
        np.c_[density(each, ends, bandwidth(each[:5000]))] for each in map(_finite, simulated)
    ]
    faint: dict[str, Any] = {"color": canvas.PALETTE[5], "alpha": 0.45, "linewidth": 0.6}
    ax.add_collection(LineCollection(curves, label="_simulated", **faint))
    (line,) = ax.plot(*density(y, ends, bandwidth(y[:5000])), **_OBSERVED)
    peaks = [curve[:, 1].max() for curve in curves]  # a prior can give a few needles
    ax.set_ylim(0, 1.05 * max(line.get_ydata().max(), min(max(peaks), 3 * np.median(peaks))))
    ax.set_yticks([])
    sheet.key("Observed", line)
    sheet.key("Simulated", ax.plot([], [], color=faint["color"], linewidth=0.8)[0])


def _finite(values: np.ndarray) -> np.ndarray:
    """Keep a replicate's impossible values in its total, but off the axis."""
    return np.clip(np.nan_to_num(values, nan=np.inf), -1e150, 1e150)


def _rootogram(sheet: Sheet, ax: Any, y: np.ndarray, simulated: np.ndarray) -> None:
    """Draw how often each count occurs, against the replicates' mean and 90% interval."""
    from matplotlib.ticker import MaxNLocator

    low = 0 if y.min() < 0.3 * y.max() else np.floor(max(y.min() - 0.1 * np.ptp(y), 0))
    high = max(min(y.max(), 1.5 * np.quantile(y, 0.99)), low + 1)
    step = np.ceil((high - low + 1) / _MOST_BINS)
    count = int((high - low) // step) + 1

    def tally(values: np.ndarray) -> np.ndarray:
        bins = np.clip((_finite(values[~np.isnan(values)]) - low) // step, 0, count - 1).astype(int)
        return np.bincount(bins, minlength=count)

    at, counts = low + (step - 1) / 2 + step * np.arange(count), np.array([*map(tally, simulated)])
    bars = ax.bar(at, tally(y), 0.85 * step, color=canvas.MUTED, alpha=0.4, label="_observed")
    ax.vlines(at, *np.quantile(counts, [0.05, 0.95], axis=0), colour(0), linewidth=1)
    mean = {"color": colour(0), "markersize": 3, "label": "_simulated"}
    sheet.key("Observed", bars[0])
    sheet.key("Simulated", ax.plot(at, counts.mean(axis=0), "o", **mean)[0])
    ax.set_yscale("function", functions=(lambda v: np.sqrt(np.maximum(v, 0)), np.square))
    ax.set_ylim(bottom=0)
    top = ax.get_ylim()[1]
    ticks = {0.0, *(float(f"{top * share**2:.1g}") for share in (0.25, 0.5, 0.75))}
    ax.set_yticks(sorted({round(tick) for tick in ticks}))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    sheet.say("Lines through the simulated means hold 90% of the replicates.")
    if step > 1:
        sheet.say("Each bar pools neighbouring counts.")
    if max(y.max(), np.nanmax(simulated)) >= low + step * count or np.nanmin(simulated) < low:
        sheet.say("The end bars include all counts beyond them.")


def _statistics(
    results: dict, splits: dict[str, Groups], statistic: Any, draws: int, seed: Any, look: Look
) -> Any:
    cells: dict[tuple[str, str, int], tuple[float, np.ndarray]] = {}
    sizes = {}
    for name, result in results.items():
        options = _options(result, splits[name], draws, seed)
        found = replicated_statistics(result, statistic, **options)
        sizes[name] = found.size
        for j, (word, group) in enumerate(found.labels.itertuples(index=False)):
            cells[word, name, int(group)] = found.observed[j], found.values[:, j]
    words = list(dict.fromkeys(word for word, _, _ in cells))
    across = max(len(split.levels) for split in splits.values())
    across = across if across > 1 else len(results) if len(results) > 1 else len(words)
    fixed = across <= 4 and not len(cells) % across
    sheet = Sheet(look, len(cells), columns=across if fixed else 3, fixed=fixed)
    order, first = sorted(cells, key=lambda cell: words.index(cell[0])), dict[Any, Any]()
    for ax, (word, name, group) in zip(sheet.axes, order, strict=True):
        outcome = outcome_of(results[name].design)
        if first.setdefault((word, group, outcome), ax) is not ax and sheet.own:
            ax.sharex(first[word, group, outcome])
        title = [sheet.model(name), splits[name].caption(sheet, group)]
        chance = _statistic(sheet, ax, *cells[word, name, group])
        heading = "\n".join(filter(None, [", ".join(filter(None, title)), chance]))
        sheet.describe(
            ax, f"{_WORDS.get(word) or sheet.model(word)} of {sheet.name(outcome)}", "", heading
        )
        _say(sheet, results[name], sizes[name])
    sheet.say(f"p is the share of {draws:,} replicates above the observed value; ties count half.")
    sheet.caution(results)
    return sheet.finish()


def _statistic(sheet: Sheet, ax: Any, observed: float, values: np.ndarray) -> str:
    ax.set_yticks([])
    ax.spines["left"].set_visible(not sheet.own)
    finite = values[np.isfinite(values)]
    if not (np.isfinite(observed) and finite.size):
        return "not defined"
    counts = np.histogram(finite, bin_edges(finite, span(finite)))
    bars = ax.stairs(*counts, fill=True, color=canvas.PALETTE[5], label="_simulated")
    sheet.key("Observed", ax.axvline(observed, **_OBSERVED))
    sheet.key("Simulated", bars)
    p = (1 + np.sign(values[~np.isnan(values)] - observed).mean()) / 2
    return "p < 0.01" if p < 0.01 else "p > 0.99" if p > 0.99 else f"p = {p:.2f}"
