"""The two plain tables of a comparison: one row for each estimate, and one for each model."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regcompare.comparison import nesting
from regcompare.comparison.terms import Terms, select, select_effects
from regcompare.errors import RegcompareError
from regcompare.results import Inference, Result
from regcompare.results.effects import Effect
from regcompare.results.quantity import check_level

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

Estimates = Iterator[tuple[str, Any]]  # each key with its numbers, in the order of Inference


def tidy(
    self: "Comparison",
    terms: Terms = None,
    *,
    level: float = 0.95,
    exponentiate: bool = False,
    standardize: str | None = None,
    scale: str | None = None,
    step: float = 1,
) -> pd.DataFrame:
    """Return one row for each model, method and term, in the user's order.

    Parameters
    ----------
    terms : str or list of str, optional
        Columns, whole terms, variables (``"exercise"`` picks ``C(exercise)``) or parameters such
        as ``"sigma"``. Left out, all coefficients. A model without a term has no row for it.
    level, exponentiate, standardize
        As in a result's `tidy`. They leave parameters such as sigma on their own scale.
    scale, step
        As in a result's `effect`. With a `scale`, each variable's averaged effect takes the
        place of its coefficients.

    Returns
    -------
    DataFrame
        ``model, method``, then the columns of a result's `tidy`. A fitted slope that is collinear
        with others is NaN, since it is not adjusted for the column that was dropped.
    """
    level = check_level(level)
    if scale is None:
        if step != 1:
            raise RegcompareError("step= applies to an averaged effect. Pass scale= too.")
        names = select(terms, self.likelihoods)
    else:
        if standardize or (exponentiate and scale == "difference"):
            raise RegcompareError(
                "An averaged effect is neither standardized nor exponentiated. Use step= for other "
                "units, and scale='ratio' for a ratio."
            )
        names, effects = select_effects(terms, self.likelihoods, step, scale)

    labels, numbers = [], []
    for model, result in self.results():
        if scale is None:
            found = dict(_coefficients(result, names, level, exponentiate, standardize))
        else:
            found = dict(_effects(result, effects[model], level))
        for key in filter(found.__contains__, names):
            labels.append((model, result.method, names[key]))
            numbers.append(found[key])
    models, methods, shown = zip(*labels, strict=True)
    table = Inference(*np.transpose(numbers)).table(shown, level)
    table.insert(0, "method", list(methods))
    table.insert(0, "model", list(models))
    return table


def _coefficients(
    result: Result, wanted: dict[str, str], level: float, exponentiate: bool, standardize: Any
) -> Estimates:
    table = result.tidy(level=level, exponentiate=exponentiate, standardize=standardize)
    numbers = np.transpose([table[name].to_numpy() for name in Inference._fields])
    if result.method == "frequentist":
        slopes = slice(int(result.design.has_intercept), None)
        numbers[slopes][result.likelihood.basis.dependent[slopes]] = np.nan
    yield from zip((column.key for column in result.design.columns), numbers, strict=True)
    if wanted.keys() & (extras := result.likelihood.extra_names):
        yield from zip(extras, np.transpose(result.infer_extra(level)), strict=True)


def _effects(result: Result, effects: list[Effect], level: float) -> Estimates:
    for effect in effects:
        found = result.infer(effect, level)
        found = found.exponentiated() if effect.is_ratio else found
        yield from zip(effect.keys, np.transpose(found), strict=True)


def glance(self: "Comparison") -> pd.DataFrame:
    """Return one row of fit statistics for each model, with NaN where one does not apply.

    Returns
    -------
    DataFrame
        ``model, nobs, df_resid, r2, adj_r2, delta_r2, pseudo_r2, bayes_r2, sigma, loglik, aic,
        bic``. `delta_r2` is the gain over the latest earlier model that nests in this one, and
        `pseudo_r2` is the deviance R². Where the models differ in rows or outcome, their
        likelihoods cannot be ranked, and `loglik`, `aic` and `bic` are NaN. So are a weighted
        gamma's beside another family, since R's takes the weights as counts.
    """
    columns = "model nobs df_resid r2 adj_r2 delta_r2 pseudo_r2 bayes_r2 sigma loglik aic bic"
    rankable = self.unrankable() is None
    earlier = nesting.predecessors(self.likelihoods, self.sample) if rankable else {}
    mixed = len({each.family.name for each in self.likelihoods.values()}) > 1

    def describe(name: str) -> dict[str, Any]:
        likelihood, row = self.likelihoods[name], dict.fromkeys(columns.split(), np.nan)
        nobs = likelihood.outcome.nobs
        row |= {"nobs": nobs, "df_resid": nobs - likelihood.basis.rank}
        if (posterior := self.posteriors.get(name)) is not None:
            if posterior.kind != "prior":
                row["bayes_r2"] = posterior.r2().mean()
            if "sigma" in likelihood.family.extra[likelihood.n_spread :]:
                row["sigma"] = np.exp(posterior.log_extra[:, 0]).mean()
        if (fit := self.fits.get(name)) is not None:
            row.update(r2=fit.rsquared, adj_r2=fit.rsquared_adj, sigma=fit.sigma)
            row["pseudo_r2"] = fit.pseudo_rsquared
            before = self.fits.get(earlier.get(name) or "")
            if before is not None and before.design.has_intercept == fit.design.has_intercept:
                row["delta_r2"] = fit.rsquared - before.rsquared
            counted = fit.family.name == "gamma" and likelihood.outcome.has_weights
            if rankable and not (mixed and counted):
                row.update(loglik=fit.llf, aic=fit.aic, bic=fit.bic)
        return {**row, "model": name}

    first = self.designs[self.models[0]].sample
    return pd.DataFrame(first.each([partial(describe, name) for name in self.models]))
