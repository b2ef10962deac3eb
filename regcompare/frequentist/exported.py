"""Hand a fit to statsmodels. This module imports it, and so loads on first use.

statsmodels builds a real results object at our estimate and takes our covariance. It predicts
from a frame through a Patsy `DesignInfo`, whose factors here return our own columns: Patsy would
not know our functions, and would learn other centres and knots from the same formula.
"""

import warnings
from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import patsy
from statsmodels.base.data import PandasData
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import (
    OLS,
    WLS,
    OLSResults,
    RegressionResults,
    RegressionResultsWrapper,
)
from statsmodels.tools.sm_exceptions import DomainWarning

from regcompare.design import Design
from regcompare.design.coding import Term
from regcompare.errors import RegcompareError
from regcompare.frequentist.estimate import is_joint

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit


def export(fit: "Fit") -> Any:
    """Return a statsmodels result with the estimates and covariance of `fit`."""
    if is_joint(fit.likelihood):
        raise RegcompareError(
            "statsmodels has no regression result for student_t or dispersion=. Use params, "
            "cov_params() and predict() of this fit."
        )
    if fit.estimate.runaway.size:
        raise RegcompareError(
            "Under separation, statsmodels would show finite estimates for coefficients that have "
            "none. Merge the levels or drop the terms that the fit's notes name."
        )
    basis = fit.likelihood.basis
    design, beta = fit.design.keeping(basis.kept.tolist()), fit.beta[basis.kept]
    model = _model(fit, design)
    model.df_resid, model.df_model = fit.df_resid, basis.rank - model.k_constant
    model.formula, model.data.frame = fit.formula, design.sample.raw.frame()
    model.data.__class__ = _Data
    # statsmodels takes an offset as an argument of predict, so new rows need no such column.
    model.data.design = replace(design, sample=replace(design.sample, options={}))

    root = (basis.T @ fit.estimate.bread)[basis.kept]
    if isinstance(model, GLM):
        wrapper = model.fit(start_params=beta, maxiter=0)
        wrapper._results.converged = True
    else:  # its own fit would lose the rank of a column such as a Unix time
        model.rank, model.pinv_wexog = basis.rank, root @ (model.wexog @ root).T
        kind = OLSResults if isinstance(model, OLS) else RegressionResults
        wrapper = RegressionResultsWrapper(kind(model, beta))
    result = wrapper._results
    result.normalized_cov_params = model.normalized_cov_params = root @ root.T
    result.use_t = bool(np.isfinite(fit.df_test))
    if fit.cov_type != "nonrobust":
        result.cov_type = fit.cov_type
        result.cov_params_default = fit.cov_params().to_numpy()[np.ix_(basis.kept, basis.kept)]
        result.cov_kwds = {"description": f"Standard errors are {fit.cov_type}, from regcompare."}
        result.df_resid_inference = fit.df_test if result.use_t else fit.df_resid
    return wrapper


def _model(fit: "Fit", design: Design) -> Any:
    rows, index, name = design.sample.rows, design.sample.raw.index, fit.family.name
    X = pd.DataFrame(rows.matrix(design.columns), index, design.names)
    values, w = design.response(rows)
    y: Any = pd.Series(values, index, name=design.outcome_name)
    if fit.likelihood.is_linear and rows.freq is None and rows.offset is None:
        return OLS(y, X) if w is None else WLS(y, X, weights=w)

    if name == "binomial" and w is not None and "sampling_weights" not in design.sample.options:
        y, w = pd.DataFrame({"successes": y * w, "failures": (1 - y) * w}), None
    link = fit.family.link.statsmodels
    if name == "negative_binomial" and np.isfinite(fit.theta):
        family = families.NegativeBinomial(link, alpha=1 / fit.theta, check_link=False)
    else:
        kind = "Poisson" if name == "negative_binomial" else name.capitalize()
        family = getattr(families, kind)(link, check_link=False)
    with warnings.catch_warnings(action="ignore", category=DomainWarning):  # the fit checked it
        model = GLM if rows.offset is None else OffsetGLM
        return model(y, X, family, offset=rows.offset, freq_weights=rows.freq, var_weights=w)


class OffsetGLM(GLM):
    """A GLM that refuses to predict new rows without their offset, which statsmodels takes as 0."""

    def predict(
        self, params: Any, exog: Any = None, exposure: Any = None, offset: Any = None, **rest: Any
    ) -> Any:
        if exog is not None and exposure is None and offset is None:
            raise RegcompareError(
                "The model has an offset or exposure, so pass offset= or exposure= with new rows."
            )
        return super().predict(params, exog, exposure, offset, **rest)


@dataclass(frozen=True)
class _Columns:
    """A Patsy factor that gives all the columns of one term."""

    design: Design
    term: Term
    origin = None

    def name(self) -> str:
        return self.term.name

    def eval(self, state: dict, data: Any) -> np.ndarray:
        new = self.design.new_rows(data)
        block = np.full((len(new.complete), len(self.term.positions)), np.nan)
        block[new.complete] = new.rows.matrix([self.design.columns[j] for j in self.term.positions])
        return block


class _Term(patsy.Term):
    """A term's own columns come last. Those before are its margins, which `anova_lm` looks for."""

    def name(self) -> str:
        return self.factors[-1].name() if self.factors else "Intercept"


class _Data(PandasData):
    """Builds its `DesignInfo` on demand, because Patsy's cannot be pickled."""

    design: Design

    @property
    def model_spec(self) -> patsy.DesignInfo:
        own = {term: _Columns(self.design, term) for term in self.design.terms if term.factors}
        codings = OrderedDict()
        for term in self.design.terms:
            last = [own[term]] if term.factors else []
            margins = [factor for other, factor in own.items() if term.contains(other)]
            codings[_Term(margins + last)] = [patsy.SubtermInfo(last, {}, len(term.positions))]
        infos = {
            factor: patsy.FactorInfo(factor, "numerical", {}, num_columns=len(term.positions))
            for term, factor in own.items()
        }
        return patsy.DesignInfo(self.design.names, infos, codings)

    design_info = model_spec  # its name before statsmodels 0.15
