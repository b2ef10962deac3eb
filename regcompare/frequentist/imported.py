"""Turn a finished statsmodels result into a `Fit`.

The model is rebuilt from the result's formula or arrays and fitted again. It is accepted only if
its columns, estimates and errors are those of the result, so no option can be lost unnoticed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regcompare.design import Design, RowOptions, build_designs
from regcompare.design.formula import quoted
from regcompare.errors import RegcompareError, listing, warn
from regcompare.families import Family, make_family
from regcompare.frequentist.covariance import COV_TYPES, covariance
from regcompare.frequentist.fit import Fit, fit
from regcompare.solve import Likelihood
from regcompare.solve.newton import inverse_root

_MODELS = {
    "OLS": ("gaussian", None),
    "WLS": ("gaussian", None),
    "GLM": (None, None),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "Poisson": ("poisson", None),
    "NegativeBinomial": ("negative_binomial", None),
}
# What statsmodels' optimisers leave undone: in standard errors, and as a share of one.
_ESTIMATES, _ERRORS = 0.02, 0.005
_WAY_OUT = "Give compare() the formula and the data instead."


def is_statsmodels(result: Any) -> bool:
    """Tell whether `result` is one of statsmodels' objects, without importing it."""
    return type(result).__module__.partition(".")[0] == "statsmodels"


def from_statsmodels(result: Any) -> Fit:
    """Return the `Fit` with the rows, weights, offset, estimates and errors of `result`.

    It may come from OLS, WLS, GLM, Logit, Probit, Poisson or NegativeBinomial, with a formula or
    arrays, and have nonrobust, HC0 to HC3 or one-way cluster errors. Intervals, p-values and AIC
    then follow regcompare's conventions.
    """
    model: Any = getattr(result, "model", None)
    if type(model).__name__ not in _MODELS or not hasattr(result, "cov_type"):
        what = type(model if hasattr(result, "cov_type") else result).__name__
        raise RegcompareError(
            f"From statsmodels, only the result of fit() on {listing(_MODELS, 7)} can be carried "
            f"over, not {what}."
        )
    if model.exog is None:
        raise RegcompareError(f"This result has had its data removed. {_WAY_OUT}")
    family, kind = _family(model), _cov_type(result)
    formula, frame, names = _formula_and_rows(model)
    options = _options(result, frame, family, kind)
    (design,) = build_designs([formula], frame, options, missing="drop")
    if gaps := [name for name in design.sample.missing if name in frame.columns]:
        raise RegcompareError(
            f"statsmodels kept rows where {listing(gaps)} is missing, as it does for I(x > 0), "
            f"which it takes as False there. {_WAY_OUT}"
        )
    likelihood = Likelihood(design, family)
    likelihood.check()
    theirs = _match_columns(model, design, names)
    return _agreeing(fit(likelihood, kind), result, theirs)


def _family(model: Any) -> Family:
    name, link = _MODELS[type(model).__name__]
    if getattr(model, "loglike_method", "nb2") != "nb2":
        raise RegcompareError(
            f"Only the nb2 negative binomial can be carried over, not {model.loglike_method}."
        )
    if type(getattr(model, "family", None)).__name__ == "NegativeBinomial":
        return make_family("negative_binomial", model.family.link)
    return make_family(name or model.family, link)


def _cov_type(result: Any) -> str:
    kind = result.cov_type.upper() if result.cov_type.lower().startswith("hc") else result.cov_type
    if kind not in COV_TYPES or np.ndim(result.cov_kwds.get("groups")) > 1:
        raise RegcompareError(
            f"{'Two-way cluster' if kind == 'cluster' else kind} errors cannot be carried over. "
            "Fit it with nonrobust, HC0 to HC3 or one-way cluster errors."
        )
    if kind in ("HC1", "HC2", "HC3") and not hasattr(result, "cov_HC1"):
        warn(
            f"Outside least squares, statsmodels' {kind} errors are HC0 under another name, and "
            f"are shown as HC0. For real {kind} errors, give compare() the formula and the data."
        )
        return "HC0"
    return kind


def _formula_and_rows(model: Any) -> tuple[str, pd.DataFrame, list[str]]:
    """Return a formula, the rows that were used, and what it calls each of the model's columns."""
    data, names = model.data, [str(name) for name in model.exog_names[: model.exog.shape[1]]]
    if isinstance(getattr(model, "formula", None), str):
        frame = pd.DataFrame(data.frame)
        if frame.index.is_unique and data.row_labels.isin(frame.index).all():
            frame = frame.loc[data.row_labels]
        else:
            lost = getattr(data, "missing_row_idx", [])
            frame = frame[~np.isin(np.arange(len(frame)), lost)]
        if len(frame) != len(model.exog):
            raise RegcompareError(f"The frame has lost rows since this was fitted. {_WAY_OUT}")
        return model.formula, frame, names

    frame = pd.DataFrame(model.exog, data.row_labels, names)
    outcome = np.asarray(data.orig_endog, dtype=float)
    if outcome.shape[1:] == (2,):
        successes = np.rint(model.endog * model.n_trials)
        left = {"successes": successes, "failures": model.n_trials - successes}
    else:
        left = {str(model.endog_names): model.endog}
    if len({*names, *left}) < len(names) + len(left):
        raise RegcompareError("Two of this model's columns have the same name. Rename one.")
    ones = np.flatnonzero((model.exog == 1).all(axis=0))[:1]
    names = ["Intercept" if j in ones else quoted(name) for j, name in enumerate(names)]
    right = ["1" if len(ones) else "0", *(x for j, x in enumerate(names) if j not in ones)]
    return f"{' + '.join(map(quoted, left))} ~ {' + '.join(right)}", frame.assign(**left), names


def _options(result: Any, frame: pd.DataFrame, family: Family, kind: str) -> RowOptions:
    model = result.model

    def read(name: str, neutral: float) -> np.ndarray | None:
        values = getattr(model, name, None)
        if values is None or np.all(values == neutral):
            return None
        return np.broadcast_to(np.asarray(values, dtype=float), len(frame))

    weights = read("weights" if type(model).__name__ == "WLS" else "var_weights", 1)
    # With robust errors, weights on a 0/1 outcome are survey or inverse-probability weights.
    sampled = family.name == "binomial" and kind != "nonrobust" and not np.any(model.endog % 1)
    log_exposure = read("exposure", 0)
    given = {
        "sampling_weights" if sampled else "weights": weights,
        "freq_weights": read("freq_weights", 1),
        "offset": read("offset", 0),
        "exposure": None if log_exposure is None else np.exp(log_exposure),
    }
    named = {option: _column(frame, x) for option, x in given.items() if x is not None}
    if kind == "cluster":  # by position, as statsmodels matched them
        named["cluster"] = np.asarray(result.cov_kwds["groups"])
    return RowOptions(**named)


def _column(frame: pd.DataFrame, values: np.ndarray) -> Any:
    """Return the name of a column that holds `values`, so that new rows can give it, or them."""
    for name, column in frame.select_dtypes("number").items():
        if np.allclose(column.to_numpy(float, na_value=np.nan), values, rtol=1e-12, atol=0):
            return name if isinstance(name, str) else values
    return values


def _match_columns(model: Any, design: Design, names: list[str]) -> np.ndarray:
    """Return the model's position of each of our columns, or -1 for one that is all zeros."""
    rows, theirs = design.sample.rows, np.full(len(design.columns), -1)
    used = design.sample.kept  # all but rows of weight 0
    X, differing = rows.matrix(design.columns), []
    for j, name in enumerate(names):
        found, column = design.find(name)[:1], model.exog[used, j]
        ours = X[:, found[0]] if found else 0.0
        if np.abs(ours - column).max() > 1e-6 * np.abs(column).max():
            differing.append(name)
        theirs[found] = j
    differing += [design.names[j] for j in np.flatnonzero((theirs < 0) & X.any(axis=0))]
    if differing:
        raise RegcompareError(
            f"Built again from the formula, the values of {listing(differing)} differ from "
            "statsmodels'. The frame may have been edited; or centres, knots or levels came from "
            f"rows that were dropped; or standardize() divided by n, not n - 1. {_WAY_OUT}"
        )
    if not np.allclose(design.response(rows)[0], model.endog[used], rtol=1e-6, atol=0):
        raise RegcompareError(
            f"Built again, {design.outcome_name} differs from statsmodels' outcome. Of True/False "
            f"or text, statsmodels models the first level, not the event. {_WAY_OUT}"
        )
    return theirs


def _agreeing(ours: Fit, result: Any, theirs: np.ndarray) -> Fit:
    """Return the fit with the errors of `result`, having checked its estimates."""
    known = ours.estimable(np.eye(len(theirs))) & (ours.bse.to_numpy() > 0)
    estimates, errors = (np.asarray(x)[theirs[known]] for x in (result.params, result.bse))
    names = np.array(ours.design.names)[known]
    slack = _ESTIMATES * ours.bse.to_numpy()[known] + 1e-9 * np.abs(estimates)
    fixed = ours.family.name == "negative_binomial" and hasattr(result.model, "family")
    cause = "it fixed the negative binomial's alpha, which is estimated here" if fixed else ""
    if not (close := np.abs(ours.beta[known] - estimates) <= slack).all():
        cause = cause or "it stopped short of the maximum, or was penalised or constrained"
        raise RegcompareError(
            f"statsmodels' estimate of {listing(names[~close].tolist())} is not the maximum-"
            f"likelihood one: {cause}. {_WAY_OUT}"
        )

    def agrees(candidate: Fit) -> bool:
        return np.allclose(candidate.bse.to_numpy()[known], errors, rtol=_ERRORS, atol=0)

    if agrees(ours):
        return ours
    if not (ours.likelihood.is_linear or fixed):
        observed = _observed(ours)
        if agrees(observed):
            return observed
    cause = cause or (
        "it has a scale= or cov_kwds= of its own, counts rows of weight 0, or takes robust errors "
        "with freq_weights, which statsmodels gets wrong"
    )
    raise RegcompareError(f"statsmodels' standard errors cannot be repeated: {cause}. {_WAY_OUT}")


def _observed(ours: Fit) -> Fit:
    """Return the fit with errors from the observed information of all parameters, theta too.

    statsmodels takes these for Probit and NegativeBinomial, and for a GLM's robust errors.
    """
    found = ours.estimate
    bread = inverse_root(ours.likelihood.evaluate(found.point)[2])
    errors = covariance(replace(found, bread=bread), ours.cov_type)
    if ours.cov_type == "cluster":  # its small-sample factor counts theta
        factor = np.sqrt(found.df_resid / (ours.nobs - len(bread)))
        errors = replace(errors, root=errors.root * factor)
    return Fit(found, errors)
