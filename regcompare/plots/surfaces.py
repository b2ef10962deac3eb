"""The predicted mean over two variables, and the curve that takes a link scale to the mean."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from regcompare.errors import RegcompareError, check_choice
from regcompare.families import make_family
from regcompare.plots import canvas
from regcompare.plots.canvas import colour, dots, stroke
from regcompare.plots.columns import say_thinned, table_of, thin
from regcompare.plots.line_settings import (
    check_swept,
    held_values,
    say_held,
    settings_of,
    wants_log,
)
from regcompare.plots.look import Look, check_look
from regcompare.plots.sheet import Sheet
from regcompare.plots.smoothing import bin_edges, span
from regcompare.plots.sources import kind_of, outcome_of, single

_SIDE = 41
_FAMILY_OF = {"logit": "binomial", "probit": "binomial", "cloglog": "binomial"}
_FAMILY_OF |= {"log": "poisson", "identity": "gaussian", "inverse": "gamma"}


def surface(
    source: Any,
    x: str,
    y: str,
    *,
    at: Mapping[str, Any] | None = None,
    others: str = "median",
    kind: str = "contour",
    points: bool = True,
    **look: Unpack[Look],
) -> Any:
    """Draw the predicted mean over two numeric variables, with the others held fixed.

    Parameters
    ----------
    source : Fit or Posterior
    x, y : str
        The variables, as the data name them.
    at, others
        As in `lines`, with one value for each variable.
    kind : {"contour", "3d"}, default "contour"
        A map, or a view in perspective.
    points : bool, default True
        Show the data. Where there are none, the surface is an extrapolation.
    **look
        See `Look`.
    """
    result = single(source, look)
    check_choice("kind", kind, ("contour", "3d"))
    results, table = {"": result}, table_of(result)
    asked = held_values(results, at)
    held = settings_of(result, asked, others)
    if check_swept(results, x, asked) == check_swept(results, y, asked) or len(held) > 1:
        raise RegcompareError("A surface takes two different variables, and one value of the rest.")
    sides, logs = [], []
    for name, ends in ((x, look.get("xlim")), (y, look.get("ylim"))):
        logs.append(kind == "contour" and wants_log(results, name, None, ends))
        low, high = (table.columns[name].min(), table.columns[name].max()) if ends is None else ends
        sides.append((np.geomspace if logs[-1] else np.linspace)(low, high, _SIDE))
    X, Y = np.meshgrid(*sides)
    grid = held.iloc[[0] * X.size].assign(**{x: X.ravel(), y: Y.ravel()})
    Z = result.predict(grid).to_numpy().reshape(X.shape)
    if not np.isfinite(Z).any():
        raise RegcompareError("The data do not determine this surface. See the fit's summary().")

    from matplotlib.ticker import MaxNLocator

    options: dict[str, Any] = {"subplot_kw": {"projection": "3d"}} if kind == "3d" else {}
    sheet = Sheet(look, size=(4.8, 3.8), **options)
    (ax,), outcome = sheet.axes, outcome_of(result.design)
    if (ax.name == "3d") != (kind == "3d"):
        raise RegcompareError("kind='3d' goes with an ax= made with projection='3d', and only so.")
    shown = thin(len(table.index), 2000)[: None if points else 0]
    data = [table.columns[name][shown] for name in (x, y, outcome)]
    if kind == "3d":
        ax.plot_surface(
            X, Y, Z, rcount=10, ccount=10, cmap="viridis", alpha=0.65, edgecolor="white"
        )
        ax.scatter(*data, depthshade=False, label="_points", **dots(len(shown)))
        ax.set_zlabel(sheet.font.wrap(sheet.name(outcome), 150), **sheet.font.style())
        ax.set_box_aspect(None, zoom=0.88)
        ax.xaxis.labelpad = ax.yaxis.labelpad = 9
        # Look from the lowest corner, so that the surface faces the viewer.
        falls = [1 if (Z.take(0, k) - Z.take(-1, k)).mean() > 0 else -1 for k in (0, 1)]
        ax.view_init(25, np.degrees(np.arctan2(1.5 * falls[0], falls[1])))
        for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        ax.set(xscale="log" if logs[0] else "linear", yscale="log" if logs[1] else "linear")
        filled = ax.contourf(X, Y, Z, 10, cmap="viridis")
        style = dots(len(shown)) | {"color": "white", "edgecolors": canvas.INK, "linewidths": 0.4}
        ax.scatter(
            *data[:2], label="_points", clip_on=bool(look.keys() & {"xlim", "ylim"}), **style
        )
        sheet.colour_bar(filled, ax, f"Predicted {sheet.name(outcome)}")
    sheet.describe(ax, sheet.name(x), sheet.name(y))
    if points:
        say_thinned(sheet, len(shown), len(table.index))
    say_held(sheet, "", held, result, [[x, y]])
    sheet.caution(results)
    return sheet.finish()


def link(source: Any, **look: Unpack[Look]) -> Any:
    """Draw the curve from the linear predictor to the mean.

    Parameters
    ----------
    source : str, Fit or Posterior
        The name of a link, such as ``"logit"``. A result adds, in the margins, where its linear
        predictors lie and what means they give. For a prior, these are over its draws too.
    **look
        See `Look`. `xlim` sets the range.
    """
    eta = None
    if isinstance(source, str):
        check_look(look)
        check_choice("link", source, _FAMILY_OF)
        curve = make_family(_FAMILY_OF[source], source).link
        low, high = {"log": (-3.0, 3.0), "inverse": (0.2, 5.0)}.get(source, (-6.0, 6.0))
    else:
        result = single(source, look)
        curve, beta = result.family.link, np.atleast_2d(result.beta)
        beta = beta[:1000] if kind_of(result) == "prior" else beta.mean(axis=0)
        rows = result.design.sample.pilot(200 if beta.ndim == 2 else 50_000)
        eta = result.predictor(rows).value(beta).ravel()
        low, high = span(eta)
        if _FAMILY_OF.get(curve.name) == "binomial":
            low, high = min(low, -4), max(high, 4)
    if (given := look.get("xlim")) is not None:
        low, high = sorted(given)
    along = np.linspace(low, high, 300)
    sheet = Sheet(look, size=(4.2, 3.2))
    (ax,) = sheet.axes
    ax.plot(along, curve.inverse(along), label="_line", **stroke(0))
    if eta is not None:
        inside = eta[(eta >= low) & (eta <= high)]
        _margin(ax, inside, "vertical", ax.get_xaxis_transform())
        _margin(ax, curve.inverse(inside), "horizontal", ax.get_yaxis_transform())
        over = "rows and draws" if kind_of(result) == "prior" else "rows"
        sheet.say(f"Bars show where the model's {over} lie on each scale.")
        if rows.size < result.design.sample.size:
            sheet.say(f"They use {rows.size:,} random rows.")
        sheet.caution({"": result})
    sheet.describe(ax, f"Linear predictor ({curve.name} scale)", "Mean")
    return sheet.finish()


def _margin(ax: Any, values: np.ndarray, orientation: Any, transform: Any) -> None:
    """Stand a histogram on an axis, a fifth of the panel high."""
    from matplotlib.patches import StepPatch

    if len(values := values[np.isfinite(values)]):
        counts, edges = np.histogram(values, bin_edges(values) if np.ptp(values) else 1)
        style = {"color": colour(1), "alpha": 0.35, "linewidth": 0, "transform": transform}
        ax.add_artist(
            StepPatch(0.2 * counts / counts.max(), edges, orientation=orientation, **style)
        )
