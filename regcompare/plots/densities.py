"""Densities of parameters, contrasts and group means, and of priors beside their posteriors.

A fit has a density too: the t or normal curve whose areas give its confidence intervals.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from regcompare.bayes.joint import CENTRED
from regcompare.bayes.priors import Flat, Prior
from regcompare.errors import RegcompareError
from regcompare.plots import canvas
from regcompare.plots.canvas import GUIDE, colour, stroke
from regcompare.plots.line_settings import say_averaged
from regcompare.plots.look import Look
from regcompare.plots.sheet import Sheet
from regcompare.plots.smoothing import bandwidth, density, span
from regcompare.plots.sources import (
    Levels,
    as_list,
    check_levels,
    interval_name,
    kind_of,
    named,
    outcome_of,
    parameters,
    single,
)
from regcompare.results import Linear
from regcompare.results.groups import marginal_means
from regcompare.results.hypothesis import evaluate, linear_hypotheses
from regcompare.wording import percents

_MOST_ROWS = 40


class Curve(NamedTuple):
    """A density with its estimate, and the (low, high) of each level, the widest first."""

    x: np.ndarray
    height: np.ndarray
    estimate: float
    limits: np.ndarray

    @property
    def is_known(self) -> bool:
        return bool(np.isfinite(self.height).all() and np.isfinite(self.limits).all())


def curve_of_draws(values: np.ndarray, levels: list[float]) -> Curve:
    limits = np.array([np.quantile(values, [(1 - x) / 2, (1 + x) / 2]) for x in levels])
    reach = np.r_[span(values), limits.ravel()]
    x, height = density(values, (reach.min(), reach.max()), 1.3 * bandwidth(values))
    return Curve(x, height, float(values.mean()), limits)


def curve_of_fit(fit: Any, estimate: float, error: float, levels: Any, link: Any = None) -> Curve:
    """Return the sampling curve about an estimate, carried through the inverse of a `link`."""
    from scipy import stats

    law = stats.t(min(fit.df_test, 1e12), estimate, error if error > 0 else np.nan)
    x = np.linspace(*law.interval(max(0.998, *levels)), 256)
    height, limits = law.pdf(x), np.array([law.interval(level) for level in levels])
    if link is None or link.name == "identity":
        return Curve(x, height, estimate, limits)
    order = np.argsort(link.inverse(x))
    height = (height / abs(link.slope(x)))[order]
    return Curve(
        link.inverse(x)[order], height, link.inverse(estimate), np.sort(link.inverse(limits))
    )


def _curves(result: Any, quantity: Linear, levels: list[float], link: Any = None) -> list[Curve]:
    if kind_of(result) == "fit":
        found = result.infer(quantity, 0.95)
        pairs = zip(found.estimate, found.std_error, strict=True)
        return [curve_of_fit(result, *pair, levels, link) for pair in pairs]
    values = quantity.value(result.beta).T
    return [curve_of_draws(x if link is None else link.inverse(x), levels) for x in values]


def _term_curves(result: Any, term: str | None, levels: list[float]) -> dict[str, Curve]:
    """Return the curves that one name or expression picks. It may pick none of a model's."""
    is_fit, names = kind_of(result) == "fit", result.design.names
    if is_fit and term in result.likelihood.extra_names:
        raise RegcompareError(f"A fit has no curve for {term}. Use plots.forest, or a posterior.")
    if term is None or term in result.likelihood.extra_names or result.design.find(term):
        picked = parameters(result, term, extras=not is_fit)
        if is_fit:
            params, errors = result.params, result.bse
            return {x: curve_of_fit(result, params[x], errors[x], levels) for x in picked}
        return {
            name: curve_of_draws(each.to_numpy(), levels)
            for name, each in result.draws[picked].items()
        }
    if is_fit:
        quantity, texts = linear_hypotheses(term, names)
        return dict(zip(texts, _curves(result, quantity, levels), strict=True))
    values = evaluate(term, result.names, result.draws.to_numpy())
    if values.dtype == bool or not np.isfinite(values).all():
        raise RegcompareError(
            f"{term!r} must give a number in every draw. For a statement, use probability()."
        )
    return {term: curve_of_draws(values, levels)}


def areas(
    source: Any,
    terms: Any = None,
    *,
    groups: Any = None,
    level: Levels = (0.5, 0.95),
    share: bool = False,
    **look: Unpack[Look],
) -> Any:
    """Draw densities with their intervals shaded, and the estimate and widest interval in figures.

    Parameters
    ----------
    source : Fit, Posterior, mapping of names to them, or Comparison
        Several get a row each. A comparison gives its posteriors, if it has them.
    terms : str or list of str, optional
        Columns, terms, variables, parameters such as ``"sigma"``, or expressions such as
        ``"a - b"``; a fit takes linear ones. Left out, every parameter.
    groups : str or list of str, optional
        Draw the `group_means` of this factor in place of terms.
    level : float or list of float, default (0.5, 0.95)
        The equal-tailed intervals to shade.
    share : bool, default False
        Put all terms on one axis, with a panel for each model.
    **look
        See `Look`.
    """
    results, levels = named(source, look, "posteriors"), check_levels(as_list(level))
    if groups is not None and terms is not None:
        raise RegcompareError("Give terms or groups=, not both.")
    found: dict[tuple[str, str], Curve] = {}
    for term in [None] if terms is None else map(str, as_list(terms)):
        refusals = []
        for model, result in results.items():
            try:
                own = _own_curves(result, term, groups, levels)
            except RegcompareError as refusal:  # another model may have the term
                refusals.append(refusal)
            else:
                found |= {(model, name): curve for name, curve in own.items()}
        if len(refusals) == len(results):
            raise refusals[-1]
    by_model = share or groups is not None
    panels: dict[str, dict[str, Curve]] = {}
    for (model, name), curve in found.items():
        panels.setdefault(model if by_model else name, {})[name if by_model else model] = curve
    rows = list(dict.fromkeys(row for panel in panels.values() for row in panel))
    rows = rows if by_model else list(results)
    if len(rows) > _MOST_ROWS:
        raise RegcompareError(
            f"That is {len(rows)} rows, and the limit is {_MOST_ROWS}. Name fewer."
        )
    bare = rows == [""]
    size = (4.8 if len(panels) == 1 else 2.5 if bare else 3.4, 1.3 + 0.52 * len(rows))
    columns = 3 if bare else 2
    sheet = Sheet(look, len(panels), size, columns=columns, rows=True, sharex=by_model)
    known = {name for result in results.values() for name in parameters(result, None)}
    for ax, (title, panel) in zip(sheet.axes, panels.items(), strict=True):
        tallest = max(np.nan_to_num(curve.height.max()) for curve in panel.values())
        for row, curve in panel.items():
            _ridge(ax, curve, rows.index(row), tallest if groups is not None else None)
        if groups is None:
            words = [_worded(sheet, row, known) if by_model else sheet.model(row) for row in rows]
            axis, side = "" if by_model else _worded(sheet, title, known), ""
            if ax.get_xlim()[0] < 0 < ax.get_xlim()[1]:
                at = np.arange(len(rows))  # in pieces, so that it crosses no figures
                ax.vlines(0 * at, at - 0.3, at + 0.3, **GUIDE)
        else:
            factors = as_list(groups)
            words = [sheet.level(factors[0], row) for row in rows]
            axis = f"Mean {sheet.name(outcome_of(results[title].design))}"
            side = ", ".join(map(sheet.name, factors))
            say_averaged(sheet, title, results[title], factors)
        sheet.categories(ax.yaxis, words)
        ax.set_ylim(len(rows) - 0.62, -0.72)
        ax.tick_params(left=False)
        ax.spines["left"].set_visible(not sheet.own)
        sheet.describe(ax, axis, side, sheet.model(title) if by_model else "")
        sheet.last += [
            partial(_figures, sheet, ax, panel.get(row), i) for i, row in enumerate(rows)
        ]
    if left_out := [sheet.model(name) for name in results if by_model and name not in panels]:
        sheet.say(f"Not in {', '.join(left_out)}.")
    sheet.say(f"Shading marks {percents(*levels)} {interval_name(results.values())} intervals.")
    centre = "estimate" if interval_name(results.values()) == "confidence" else "mean"
    sheet.say(f"Figures are the {centre} and the {percents(levels[0])} interval.")
    sheet.caution(results)
    return sheet.finish()


def _own_curves(
    result: Any, term: str | None, groups: Any, levels: list[float]
) -> dict[str, Curve]:
    if groups is None:
        return _term_curves(result, term, levels)
    quantity, names = marginal_means(result.design, groups, _MOST_ROWS)
    return dict(zip(names, _curves(result, quantity, levels, result.family.link), strict=True))


def _worded(sheet: Sheet, text: str, names: set[str]) -> str:
    """Return a parameter's label, or an expression with each parameter's label in its place."""
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    worded = re.sub(rf"(?<!\w)({pattern})(?!\w)", lambda match: sheet.name(match[0]), text)
    return sheet.model(text) if text in (sheet.labels or {}) and text not in names else worded


def _ridge(ax: Any, curve: Curve, row: int, tallest: float | None) -> None:
    """Draw a curve in its row, on an axis that runs downwards."""
    if not curve.is_known:
        return
    x, base = curve.x, row + 0.3
    top = base - 0.6 * curve.height / (tallest or curve.height.max())
    for low, high in curve.limits:
        inside = np.r_[low, x[(x > low) & (x < high)], high]
        shade = {"color": colour(0), "alpha": 0.25, "linewidth": 0, "label": "_interval"}
        ax.fill_between(inside, base, np.interp(inside, x, top), **shade)
    ax.plot(x, top, color=colour(0), linewidth=1, label="_density")
    if x[0] <= curve.estimate <= x[-1]:  # the mean of a prior's long tail can lie far out
        peak = np.interp(curve.estimate, x, top)
        ax.plot([curve.estimate] * 2, [base, peak], color=canvas.INK, lw=1, label="_estimate")


def _figures(sheet: Sheet, ax: Any, curve: Curve | None, row: int) -> None:
    """Write a row's estimate and interval above its peak, or say why it has none."""
    ax.axhline(row + 0.3, color=canvas.MUTED, linewidth=0.4)
    text, x, y = "not available" if curve is None else "not estimable", 0.5, row + 0.15
    if curve is not None and curve.is_known:
        low, high = ax.get_xlim()
        text, y = sheet.estimate(curve.estimate, *curve.limits[0]).replace("\n", " "), row - 0.33
        x = (curve.x[curve.height.argmax()] - low) / (high - low)
    side, x = ("left", 0.01) if x < 0.3 else ("right", 1.0) if x > 0.7 else ("center", x)
    style = sheet.text(ha=side, va="bottom", transform=ax.get_yaxis_transform())
    ax.text(x, y, text, bbox={"color": "white", "pad": 0, "linewidth": 0}, **style)


def prior_posterior(source: Any, terms: Any = None, **look: Unpack[Look]) -> Any:
    """Draw each parameter's prior and posterior on one scale of density.

    A prior that is nearly level under its posterior has had little say. Where the prior was put
    on the centred intercept, that is the one shown.

    Parameters
    ----------
    source : Posterior
    terms : str or list of str, optional
        Columns, terms, variables or parameters such as ``"sigma"``. Left out, all.
    **look
        See `Look`.
    """
    post = single(source, look, "posteriors")
    if kind_of(post) in ("fit", "prior"):
        raise RegcompareError("This picture needs a posterior: pass model.sample().")
    joint, priors, draws = post.joint_prior, post.priors, post.draws
    picked = parameters(post, terms)
    sheet = Sheet(look, len(picked))
    for ax, name in zip(sheet.axes, picked, strict=True):
        j, values = post.names.index(name), draws[name].to_numpy()
        centred = joint.names[j] == CENTRED
        if centred:
            values = np.linalg.solve(joint.B, post.values.T).T @ joint.F[j]
        prior, curve = priors[joint.names[j]], curve_of_draws(values, [0.95])
        ax.fill_between(curve.x, curve.height, color=colour(0), alpha=0.25, linewidth=0)
        sheet.key(post.title, ax.plot(curve.x, curve.height, label="_posterior", **stroke(0))[0])
        if not isinstance(prior, Flat):
            x, height = _prior_curve(prior, curve.x, 0.0 if joint.logged[j] else -np.inf)
            sheet.key("Prior", ax.plot(x, height, label="_prior", **stroke(1))[0])
        ax.set_ylim(0, min(ax.get_ylim()[1], 3 * curve.height.max()))
        ax.set_yticks([])
        title = f"{prior}{'' if joint.given[j] else ', default'}".replace("-", "−")
        sheet.describe(ax, "Intercept, centred" if centred else sheet.name(name), "", title)
    sheet.caution({"": post})
    return sheet.finish()


def _prior_curve(prior: Prior, near: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the prior's density over its bulk, but not so far from `near` as to dwarf it."""
    low, first, third, high = prior.quantile(np.array([0.01, 0.25, 0.75, 0.99]), floor)
    reach = 2.5 * np.ptp(near)
    low, high = np.clip([low, high], near[0] - reach, near[-1] + reach)
    x = np.linspace(min(low, near[0]), max(high, near[-1]), 400)
    # The log density lacks its constant, but half the mass lies between the quartiles.
    middle = (
        np.geomspace(max(first, 1e-300), third, 2000)
        if floor == 0
        else np.linspace(first, third, 2000)
    )
    with np.errstate(all="ignore"):
        logs = prior.log_density(middle)[0]
        mass = 2 * np.trapezoid(np.exp(logs - logs.max()), middle)
        height = np.exp(prior.log_density(x)[0] - logs.max()) / mass
    return x, np.where((x >= max(prior.support[0], floor)) & (x <= prior.support[1]), height, 0.0)
