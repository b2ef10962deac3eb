"""How much of a move comes from the rows that the larger models dropped.

A comparison fits every model on the rows that all can use. Here one model is fitted again on all
the rows that it could have used alone. Its centring, knots and reference levels stay as they
were, so that nothing but the rows differs between the two estimates.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import patsy

from regcompare import bayes, frequentist
from regcompare.bayes import Posterior
from regcompare.comparison.change import coefficient_names
from regcompare.comparison.terms import Terms
from regcompare.design import Design, RowOptions, Sample
from regcompare.design.coding import code_terms
from regcompare.design.plan import Plan
from regcompare.design.rows import INTERCEPT
from regcompare.design.sample import draw_sample
from regcompare.design.scope import Scope
from regcompare.errors import RegcompareError, about, check_choice, listing
from regcompare.frequentist import Fit
from regcompare.results import Result
from regcompare.solve import Likelihood

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison


def sample_shift(
    self: "Comparison",
    term: Terms,
    *,
    model: str | None = None,
    method: str | None = None,
    level: float = 0.95,
    exponentiate: bool = False,
) -> pd.DataFrame:
    """Show a term's estimate on all the rows that one model can use, then on the common rows.

    The gap between the two is owed to the dropped rows alone. If it is large, the common sample
    is not like the whole, and the comparison speaks only for the rows that are complete.

    Parameters
    ----------
    term : str or list of str
        Columns, whole terms or variables.
    model : str, optional
        The model to refit, by default the first.
    method : {"frequentist", "bayesian"}, optional
        Left out, it is frequentist if the model has a fit.
    level, exponentiate
        As in `tidy`.

    Returns
    -------
    DataFrame
        ``rows`` (``"own"``, then ``"common"``), ``nobs``, and the columns of a result's `tidy`.

    Examples
    --------
    >>> import regcompare as rc
    >>> models = rc.nested("death ~ qsmk", ["alcoholhowmuch"])
    >>> options = dict(family="binomial", method="frequentist", missing="drop")
    >>> cmp = rc.compare(models, rc.datasets.load("nhefs"), **options)
    >>> cmp.sample_shift("qsmk", exponentiate=True)[["rows", "nobs", "estimate"]].round(2)
         rows  nobs  estimate
    0     own  1629      1.43
    1  common  1212      1.55
    """
    self.check_one_sample()
    model = self.models[0] if model is None else model
    check_choice("model", model, self.models)
    results = {result.method: result for name, result in self.results() if name == model}
    method = next(iter(results)) if method is None else method
    check_choice("method", method, results)
    common = results[method]
    with about(f"Model {model!r}"):
        picked = coefficient_names(term, {model: common.likelihood})
    keys = [column.key for column in common.design.columns]
    positions = [keys.index(key) for key in picked]
    names = [common.design.names[j] for j in positions]

    def table(rows: str, result: Result) -> pd.DataFrame:
        tidy = result.tidy(level=level, exponentiate=exponentiate)
        tidy = tidy.iloc[[result.design.names.index(name) for name in names]]
        return pd.DataFrame({"rows": rows, "nobs": result.nobs, **tidy})

    last = table("common", common)
    with about(f"Model {model!r} on all its own rows"):
        design = _widened(common.design, positions)
        own = common if design is None else _again(common, Likelihood(design, common.family))
    return pd.concat([table("own", own), last], ignore_index=True)


def _again(result: Result, likelihood: Likelihood) -> Result:
    """Run another likelihood the way that `result` was run."""
    likelihood.check()
    if isinstance(result, Fit):
        return frequentist.fit(likelihood, result.cov_type)
    assert isinstance(result, Posterior)
    prior = result.joint_prior
    given = {prior.names[j]: prior.priors[j] for j in np.flatnonzero(prior.given)}
    run = {"posterior": bayes.sample, "laplace": bayes.laplace, "prior": bayes.sample_prior}
    return run[result.kind](likelihood, given, len(result.beta), result.seed)


def _widened(design: Design, positions: list[int]) -> Design | None:
    """Return the design on every row that it can use, or None if it has them all already."""
    old = design.sample
    frame = _whole_frame(old)
    parts = [design] if design.dispersion is None else [design, design.dispersion]
    # The formulas' factors remember what they learnt, so only the levels are learnt afresh.
    options = RowOptions(**old.options)
    plan = Plan([x.formula for x in parts], options, Scope(list(frame.columns), len(frame)), "drop")
    sample, contrasts = draw_sample(plan, frame, options)
    if sample.size == old.size:
        return None

    for key, factor in sample.factors.items():
        _check_same_values(key, old, sample)
        was, contrast = old.factors[key], contrasts[key]
        if was.levels is None:
            continue
        if contrast is None or contrast is patsy.Treatment or isinstance(contrast, patsy.Treatment):
            contrasts[key] = patsy.Treatment(was.levels[was.reference])
        if factor.levels != was.levels:
            _check_new_levels(design, positions, key, factor.levels or (), contrasts[key])

    def recoded(part: Design, **changes: Any) -> Design:
        columns, terms = code_terms(part.formula, sample.factors, contrasts)
        for column in (INTERCEPT, *columns, *part.outcome):
            sample.columns.setdefault(column, len(sample.columns))
        return replace(part, sample=sample, columns=columns, terms=terms, **changes)

    return recoded(design, dispersion=design.dispersion and recoded(design.dispersion))


def _whole_frame(sample: Sample) -> pd.DataFrame:
    """Put the kept and the dropped rows together again, in their first order."""
    frame = pd.concat([sample.raw.frame(), sample.left_out.frame()])
    order = np.argsort(np.argsort(~sample.kept, kind="stable"))
    return frame.iloc[order].astype(dict.fromkeys(sample.raw.text, object))


def _check_same_values(key: str, old: Sample, new: Sample) -> None:
    """Refuse code such as ``x - x.mean()``, which gives the common rows other values now."""
    before, after = old.rows.values[key], new.rows.values[key][old.kept[new.kept]]
    was, now = old.factors[key].levels, new.factors[key].levels
    if was is not None and now is not None:
        place = {level: i for i, level in enumerate(now)}
        before = np.array([place.get(level, -1) for level in was])[before]
    if before.shape != after.shape or np.abs(before - after).max() > 1e-9 * np.abs(before).max():
        raise RegcompareError(
            f"{old.factors[key].expression.name} depends on the other rows, so it would not mean "
            "the same on both samples. Write center(x) or standardize(x), which remember the "
            "fitted rows, or compute the column before fitting."
        )


def _check_new_levels(
    design: Design, positions: list[int], key: str, levels: tuple, contrast: Any
) -> None:
    """Refuse levels seen only in the dropped rows, where they change what is estimated."""
    factor = design.sample.factors[key]
    coding = [set(term.factors) - {key} for term in design.terms if key in term.factors]
    asked = [set(t.factors) - {key} for t in design.terms if set(t.positions) & set(positions)]
    own = any(key in t.factors and set(t.positions) & set(positions) for t in design.terms)
    # Sum coding and its like make a coefficient an average over the levels of its partners.
    averaged = not isinstance(contrast, patsy.Treatment) and (
        own or any(a <= c for a in asked for c in coding)
    )
    if averaged or any(key == y.key for y in design.formula.outcome):
        raise RegcompareError(
            f"{factor.expression.name} has the level "
            f"{listing(x for x in levels if x not in (factor.levels or ()))} only in the dropped "
            "rows, which changes the meaning of this estimate. Use treatment coding for a "
            "predictor, or drop that level's rows first."
        )
