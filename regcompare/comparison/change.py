"""How far an estimate moved between two models, with an interval for the move itself.

Two models on the same rows err together, so the error of their difference is far smaller than
their own errors suggest. `change_sandwich` and `change_bootstrap` supply it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.comparison.change_bootstrap import bootstrap
from regcompare.comparison.change_sandwich import sandwich
from regcompare.comparison.change_statistics import Averaged, Coefficients, Plan, Statistic
from regcompare.comparison.terms import Terms, differing_links, select, select_effects
from regcompare.design import Sample
from regcompare.errors import EstimabilityWarning, RegcompareError, check_choice, listing, warn
from regcompare.frequentist.estimate import estimate
from regcompare.results import Inference
from regcompare.results.quantity import check_level
from regcompare.solve import Likelihood

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

PREVIOUS = "previous"
FEW_ROWS = 15  # for each column; the Bayesian bootstrap has no correction for leverage
_NOTES = {
    None: "May be rescaling alone: see decompose()",
    "ratio": "In the log of the ratio",
    "odds_ratio": "In the log of the odds ratio",
}

# The name of each key that was asked for, and the statistics with the keys of their numbers.
Picked = tuple[dict[str, str], list[tuple[Statistic, list[str]]]]


def change(
    self: "Comparison",
    term: Terms,
    *,
    against: str | None = None,
    scale: str | None = None,
    step: float = 1,
    level: float = 0.95,
) -> pd.DataFrame:
    """Return how far a term's estimate moved in each model, with an interval for the move.

    The frequentist error is the joint HC3 sandwich of the two fits, or the cluster sandwich with
    ``cluster=``. The Bayesian one refits both models under the same Bayesian-bootstrap row
    weights, with the priors as penalties. The models need not nest.

    Parameters
    ----------
    term : str or list of str
        Columns, whole terms or variables. A model without one has no row for it.
    against : str, optional
        The model to measure from, by default the first. ``"previous"`` measures each step.
    scale : {"difference", "ratio", "odds_ratio"}, optional
        Follow the variable's averaged `effect`, over `step`, in place of its coefficient. A ratio
        changes on the log scale.
    level : float, default 0.95
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        ``model, against, method, term, estimate, std_error, conf_low, conf_high, p_value,
        percent, inference, note``. The estimate is model minus `against` on the link scale, and
        `percent` is its share of the `against` estimate: -100 took it to 0. `inference` names how
        the interval was found. With informative priors, the Bayesian estimate need not equal the
        gap between two posterior means.

    Examples
    --------
    >>> import regcompare as rc
    >>> models = rc.nested("sat ~ expend + log(frac)", ["ratio"])
    >>> cmp = rc.compare(models, rc.datasets.load("sat"), method="frequentist")
    >>> cmp.change("expend")[["model", "estimate", "std_error", "inference"]].round(2)
         model  estimate  std_error           inference
    0  + ratio      0.53       1.03  joint HC3 sandwich
    """
    level, likelihoods = check_level(level), self.likelihoods
    self.check_one_sample()
    pairs = _pairs(self.models, against)
    if scale is None and step != 1:
        raise RegcompareError("step= applies to an averaged effect. Pass scale='difference' too.")
    names, found_in = (
        _coefficients(term, likelihoods)
        if scale is None
        else _effects(term, likelihoods, step, scale)
    )
    has = {(each.model, key) for each, keys in found_in for key in keys}
    rows = [(a, b, key) for a, b in pairs for key in names if {(a, key), (b, key)} <= has]
    if not rows:
        having = dict.fromkeys(each.model for each, _ in found_in)
        raise RegcompareError(
            f"A change needs {listing(names.values())} in a model and in the one that it is "
            f"measured from, but it is only in {listing(having)}. Choose another with against=."
        )
    models, bases, keys = map(list, zip(*rows, strict=True))
    for model, base in dict.fromkeys(zip(models, bases, strict=True)):
        check_pair(model, base, likelihoods, link=scale is None)

    found_in = [(each, own) for each, own in found_in if each.model in models + bases]
    slots = [(each.model, key) for each, own in found_in for key in own]
    start, end = (
        np.eye(len(slots))[[slots.index(slot) for slot in zip(side, keys, strict=True)]]
        for side in (bases, models)
    )
    plan = Plan([each for each, _ in found_in], np.vstack([end - start, start]))

    tables, terms = [], [names[key] for key in keys]
    for method, found, inference in infer(self, plan, level):
        notes = [_note(likelihoods[a], likelihoods[b], method, scale) for a, b, _ in rows]
        head = {"model": models, "against": bases, "method": method, "term": terms}
        tables.append(
            pd.DataFrame({**head, **_numbers(found), "inference": inference, "note": notes})
        )
    table = pd.concat(tables).sort_values(
        "model", key=lambda names: names.map(self.models.index), kind="stable", ignore_index=True
    )
    table.attrs = {"level": level, "scale": scale}
    return table


def _numbers(found: Inference) -> dict[str, np.ndarray]:
    """Return the table's numbers from the changes, followed by the estimates they start from."""
    moved, before = (Inference(*half) for half in np.split(np.array(found), 2, axis=1))
    # Two spellings of one model differ by rounding alone, which must not pass a test.
    same = np.hypot(moved.estimate, moved.std_error) < 1e-9 * before.std_error
    numbers = {name: np.where(same, 0.0, getattr(moved, name)) for name in Inference._fields[:4]}
    with np.errstate(divide="ignore", invalid="ignore"):
        percent = 100 * numbers["estimate"] / before.estimate
    return {**numbers, "p_value": np.where(same, np.nan, moved.p_value), "percent": percent}


def _note(model: Likelihood, base: Likelihood, method: str, scale: str | None) -> str:
    notes = [_NOTES.get(scale, "") if scale or model.family.link.name != "identity" else ""]
    columns = max(model.basis.rank, base.basis.rank)
    if method == "bayesian" and model.outcome.nobs < FEW_ROWS * columns:
        notes.append("Few rows: may be too narrow")
    return ". ".join(filter(None, notes))


def _coefficients(term: Terms, likelihoods: Mapping[str, Likelihood]) -> Picked:
    names, found = coefficient_names(term, likelihoods), list[tuple[Statistic, list[str]]]()
    keys = {m: [column.key for column in each.design.columns] for m, each in likelihoods.items()}
    # A coefficient of one model has no change, and each that is kept costs a number for every row.
    counts = Counter(key for own in keys.values() for key in own)
    wanted = [key for key in names if counts[key] > 1] or list(names)
    for model in likelihoods:
        if own := [key for key in wanted if key in keys[model]]:
            found.append((Coefficients(model, [keys[model].index(key) for key in own]), own))
    return names, found


def _effects(term: Terms, likelihoods: Mapping[str, Likelihood], step: float, scale: str) -> Picked:
    names, effects = select_effects(term, likelihoods, step, scale)
    return names, [(Averaged(model, x), x.keys) for model, own in effects.items() for x in own]


def infer(
    comparison: "Comparison", plan: Plan, level: float
) -> Iterator[tuple[str, Inference, str]]:
    """Yield each method that all the plan's models have, its estimates, and how they were found."""
    sample, needed = _one_sample(comparison, plan.models), set(plan.models)
    fits, posteriors = comparison.fits, comparison.posteriors
    if not (needed <= fits.keys() or needed <= posteriors.keys()):
        raise RegcompareError(
            f"Of {listing(plan.models)}, some have only a fit and others only a posterior. Pass "
            "method= to compare(), to run them all the same way."
        )
    if needed <= fits.keys():
        yield "frequentist", *sandwich(fits, sample, plan, level)
    if needed <= posteriors.keys():
        for name in plan.models:
            if posteriors[name].kind == "prior":
                raise RegcompareError(f"{name!r} holds draws from a prior. Use sample() instead.")
        _warn_of_separation(comparison.likelihoods, plan)
        yield "bayesian", *bootstrap(posteriors, sample, plan, level)


def coefficient_names(term: Terms, likelihoods: Mapping[str, Likelihood]) -> dict[str, str]:
    """Return the key and name of each coefficient that `term` picks, refusing other parameters."""
    names = select(term, likelihoods)
    keys = {column.key for each in likelihoods.values() for column in each.design.columns}
    if others := [name for key, name in names.items() if key not in keys]:
        raise RegcompareError(
            f"{listing(others)} is not a coefficient. See it in each model with tidy() or plot()."
        )
    return names


def check_pair(model: str, base: str, likelihoods: Mapping[str, Likelihood], *, link: bool) -> None:
    """Refuse two models whose estimates are not in the same units."""
    a, b = likelihoods[base], likelihoods[model]
    if a.design.outcome != b.design.outcome:
        raise RegcompareError(
            f"{base!r} models {a.outcome.name} and {model!r} models {b.outcome.name}, so the "
            "difference of their estimates has no units. Compare models of one outcome."
        )
    if link and (note := differing_links({base: a, model: b})):
        raise RegcompareError(note)


def _pairs(models: list[str], against: str | None) -> list[tuple[str, str]]:
    """Return each model with the one that it is measured from."""
    if len(models) < 2:
        raise RegcompareError("A change needs two models, and this comparison has one.")
    base = models[0] if against is None else against
    check_choice("against", base, dict.fromkeys([*models, PREVIOUS]))
    if base not in models:
        return list(zip(models[1:], models, strict=False))
    return [(model, base) for model in models if model != base]


def _one_sample(comparison: "Comparison", models: list[str]) -> Sample:
    """Return the shared rows, with the clusters that all of `models` must have in common."""
    sample = comparison.sample
    for name in models:
        own = comparison.designs[name].sample
        if own is not sample and not np.array_equal(own.rows.cluster, sample.rows.cluster):  # type: ignore[arg-type]
            raise RegcompareError(
                f"{comparison.models[0]!r} and {name!r} have different clusters, so they have no "
                "joint covariance. Give them the same cluster=."
            )
    return sample


def _warn_of_separation(likelihoods: Mapping[str, Likelihood], plan: Plan) -> None:
    """Reweighting never shows an outcome that the data lack, so it cannot see this doubt."""
    for each in plan.statistics:
        likelihood = likelihoods[each.model]
        if not likelihood.family.discrete:
            continue
        runaway = np.zeros((0, 0))
        with suppress(RegcompareError):  # the posterior may exist where the fit does not
            found = estimate(likelihood)
            runaway = found.runaway
        if runaway.size and isinstance(each, Coefficients) and runaway[each.positions].any():
            warn(
                f"In {each.model!r}, the term predicts some outcomes perfectly. The prior then "
                "decides its coefficient, and the Bayesian bootstrap's interval is too narrow.",
                EstimabilityWarning,
            )
