"""The rows that a comparison's forest plot and regression table display.

Every estimate comes from `Comparison.tidy`. This adds what a reader needs beside them: what
the numbers are, each factor's reference level, and the counts at each level.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regcompare.bayes import Posterior
from regcompare.comparison.terms import Terms, select
from regcompare.design import Design, Rows
from regcompare.design.coding import Term
from regcompare.errors import RegcompareError, check_choice
from regcompare.solve import Likelihood

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

Record = dict[Any, Any]


def only(cmp: Comparison, method: str) -> Comparison:
    """Return the comparison with one method's results, or "both"."""
    check_choice("method", method, ("both", "frequentist", "bayesian"))
    if method == "both":
        return cmp
    fits = cmp.fits if method == "frequentist" else {}
    posteriors = cmp.posteriors if method == "bayesian" else {}
    if len(fits) + len(posteriors) < len(cmp.models):
        raise RegcompareError(f"Not every model has a {method} result. Compare with method='both'.")
    return type(cmp)(cmp.models, fits, posteriors, cmp.dag)


def estimates(
    cmp: Comparison,
    terms: Terms,
    level: float,
    inner: float | None,
    exponentiate: bool | None,
    **options: Any,
) -> pd.DataFrame:
    """Return the tidy table, with its inner intervals and the name of what it holds."""
    chosen = {name: value for name, value in options.items() if value is not None}
    scale, likelihoods = chosen.get("scale"), cmp.likelihoods.values()
    if exponentiate is None:
        links = {each.family.link.name for each in likelihoods}
        exponentiate = scale is None and links <= {"logit", "log"}
    table = cmp.tidy(terms, level=level, exponentiate=exponentiate, **chosen)
    if inner is not None:
        within = cmp.tidy(terms, level=inner, exponentiate=exponentiate, **chosen)
        table = table.assign(
            inner_low=within["conf_low"], inner_high=within["conf_high"], inner_level=inner
        )
    names = {_ratio_name(each) for each in likelihoods}
    if scale is not None:
        risks = all(has_events(each) for each in likelihoods)
        averaged = {"difference": "risk difference", "ratio": "risk ratio"} if risks else {}
        quantity = "Average " + averaged.get(scale, scale.replace("_", " "))
    elif exponentiate:
        quantity = names.pop() if len(names) == 1 else "Ratio"
    else:
        quantity = "Coefficient"
    if "standardize" in chosen:
        quantity = f"Standardized {quantity.lower()}"
    ratio = bool(exponentiate) or scale in ("ratio", "odds_ratio")
    table = table.assign(quantity=quantity, ratio=ratio, null=float(ratio))
    return table if terms is not None else table[table["term"] != "Intercept"]


def has_events(likelihood: Likelihood) -> bool:
    family = likelihood.family.name
    return family == "binomial" or (likelihood.outcome.binary and not _has_exposure(likelihood))


def _has_exposure(likelihood: Likelihood) -> bool:
    return bool({"exposure", "offset"} & likelihood.design.sample.options.keys())


def _ratio_name(likelihood: Likelihood) -> str:
    """Say what the exponential of a coefficient is."""
    link = likelihood.family.link.name
    if link != "log":
        return {"logit": "Odds ratio", "cloglog": "Hazard ratio"}.get(link, "Ratio")
    if has_events(likelihood):
        return "Risk ratio"
    return "Rate ratio" if likelihood.family.discrete else "Mean ratio"


def described(cmp: Comparison, terms: Terms, table: pd.DataFrame, density: bool) -> pd.DataFrame:
    """Group the columns by term, and add reference rows, counts and draws."""
    if table.empty:
        raise RegcompareError("The models have only an intercept. To draw it, name 'Intercept'.")
    picked = select(terms, cmp.likelihoods)
    order = list(picked.values())
    if not table["term"].isin(order).all():  # averaged effects are named for their variables
        order = list(table["term"].unique())
    variables: dict[str, str] = {}
    rows: list[Record] = []
    for model, result in cmp.results():
        own = table[(table["model"] == model) & (table["method"] == result.method)]
        found: dict[str, Record] = {row["term"]: row for row in own.to_dict("records")}
        rows += found.values()
        names = [picked.get(column.key, "") for column in result.design.columns]
        for term in result.design.terms:
            shown = {j: found[names[j]] for j in term.positions if names[j] in found}
            if not shown:
                continue
            # Models may spell a term differently, and the first spelling names the group.
            variable = next(filter(None, (variables.get(names[j]) for j in shown)), term.name)
            variables |= {names[j]: variable for j in shown}
            if reference := _describe_term(result.likelihood, term, shown, picked, variable):
                name, code = reference["term"], reference.pop("code")
                rows.append(reference)
                variables[name] = variable
                if name not in order:
                    earlier = [
                        order.index(names[j]) + 1 for j in shown if j < term.positions[0] + code
                    ]
                    order.insert(max(earlier, default=order.index(names[min(shown)])), name)
        extras = result.likelihood.extra_names
        for name in found.keys() & extras:
            effect = name.startswith("log_sigma[") and name != "log_sigma[Intercept]"
            found[name].update(quantity="Estimate", ratio=False, null=0.0 if effect else np.nan)
        if isinstance(result, Posterior):
            for name, row in found.items():
                row["converged"] = result.converged
                if density:
                    draws = result.draws.iloc[:, [*names, *extras].index(name)].to_numpy()
                    row["draws"] = np.exp(draws) if row["ratio"] else draws
    rows.sort(key=lambda row: order.index(row["term"]))
    return pd.DataFrame([{**row, "variable": variables.get(row["term"])} for row in rows])


def _describe_term(
    likelihood: Likelihood,
    term: Term,
    shown: dict[int, Record],
    picked: dict[str, str],
    variable: str,
) -> Record | None:
    """Add counts to the rows `shown` of a term, and return its reference row if it has one."""
    design, levels = likelihood.design, _levels(likelihood.design, term)
    if not term.factors or (levels and None not in levels):
        for row in shown.values():  # an intercept or a group's own mean is compared with nothing
            row.update(null=np.nan, quantity=row["quantity"].removesuffix(" ratio"))
    reference: Record = {}
    if levels and len(shown) == len(term.positions):
        for j, (events, n) in zip(levels, count(likelihood, term.factors[0]).T, strict=True):
            (reference if j is None else shown[j]).update(events=events, n=n)
    if None not in levels:
        return None
    # Name it as a model that estimates this level would, so that the two share a row.
    code, column = levels.index(None), design.columns[term.positions[0]]
    suffix = f"[T.{(design.sample.factors[term.factors[0]].levels or ())[code]}]"
    key = column.key.removesuffix(column.name.removeprefix(term.name)) + suffix
    kept = ("model", "method", "level", "quantity", "ratio", "null")
    reference |= {name: shown[min(shown)][name] for name in kept}
    return reference | {"term": picked.get(key, variable + suffix), "reference": True, "code": code}


def _levels(design: Design, term: Term) -> list[int | None]:
    """Return the position of the column that indicates each level; None for the reference.

    The list is empty for any other term, and for codings such as Sum that have no such columns.
    """
    if len(term.factors) != 1 or design.sample.factors[term.factors[0]].levels is None:
        return []
    coding = np.array([design.columns[j].parts[0].coding for j in term.positions])
    if not (np.isin(coding, (0, 1)).all() and (coding.sum(axis=1) == 1).all()):
        return []
    return [term.positions[int(level.argmax())] if level.any() else None for level in coding.T]


def count(likelihood: Likelihood, factor: str | None = None) -> np.ndarray:
    """Return the events and the observations at each level of a factor, or in all.

    Frequency weights and trials count; other weights do not. Events are NaN if there are none.
    """
    design, binomial = likelihood.design, likelihood.family.name == "binomial"
    size = len(design.sample.factors[factor].levels or ()) if factor else 1

    def summarise(rows: Rows) -> np.ndarray:
        y = rows.matrix(design.outcome)
        mass = rows.counts
        if binomial and likelihood.outcome.has_weights and rows.weights is not None:
            mass = mass * rows.weights
        trials = y.sum(axis=1) if likelihood.outcome.paired else 1.0
        codes = rows.values[factor] if factor else np.zeros(rows.size, dtype=int)
        return np.array([np.bincount(codes, mass * each, size) for each in (y[:, 0], trials)])

    key = "counts", design.outcome, binomial, factor
    if key not in design.sample.memo:
        design.sample.memo[key] = design.sample.reduce(summarise)
    return design.sample.memo[key] * [[1 if has_events(likelihood) else np.nan], [1]]
