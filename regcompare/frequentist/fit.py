"""The frequentist result."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from regcompare.design.matrix import lengths
from regcompare.design.sample import remembered
from regcompare.errors import check_choice, warn
from regcompare.frequentist import (
    anova,
    checks,
    collinearity,
    hypotheses,
    influence,
    partition,
    refit,
    sensitivity,
    summary,
)
from regcompare.frequentist.cautions import cautions
from regcompare.frequentist.covariance import Covariance, choose_cov_type, covariance
from regcompare.frequentist.estimate import Estimate, estimate, is_joint
from regcompare.frequentist.hypotheses import Test
from regcompare.frequentist.profile import profile_limits
from regcompare.results import Inference, Quantity, Result
from regcompare.results.quantity import Transform, check_level, moves_along
from regcompare.solve import Likelihood
from regcompare.solve.newton import inverse_root


def fit(likelihood: Likelihood, cov_type: str | None = None) -> "Fit":
    """Fit by maximum likelihood, and warn of anything that the reader must know."""
    kind = choose_cov_type(likelihood, cov_type)
    found = estimate(likelihood)
    for message, category in cautions(found, kind).items():
        warn(message, category)
    return Fit(found, covariance(found, kind))


class Fit(Result):
    """A maximum-likelihood fit, from `Model.fit`. Where R and statsmodels differ, R holds.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).fit()
    >>> print(f"{fit.params['expend']:.3f} ({fit.bse['expend']:.3f}), AIC {fit.aic:.2f}")
    11.130 (3.264), AIC 471.76
    """

    method = "frequentist"

    def __init__(self, estimate: Estimate, covariance: Covariance) -> None:
        self.estimate, self.covariance = estimate, covariance
        self.likelihood = likelihood = estimate.likelihood
        T, k = likelihood.basis.T, likelihood.basis.rank
        self.beta = T @ estimate.gamma
        self.root = T @ covariance.root[:k]  # of the covariance of beta

        fitted = len(estimate.point) - k
        self.log_extra = np.full(len(likelihood.extra_names), np.inf)
        self.log_extra[:fitted] = likelihood.extra_T[:fitted, :fitted] @ estimate.point[k:]
        if estimate.has_scale:
            with np.errstate(divide="ignore"):
                self.log_extra[0] = np.log(self.scale) * self._scale_power

    @property
    def _scale_power(self) -> float:
        """The extra parameter is the dispersion to this power."""
        return -1.0 if self.family.name == "gamma" else 0.5

    # Inference

    @property
    def cov_type(self) -> str:
        """The kind of standard errors: "nonrobust", "HC0" to "HC3", or "cluster"."""
        return self.covariance.kind

    @property
    def df_test(self) -> float:
        """The degrees of freedom of t and F tests; infinite where z and chi-square hold."""
        if not self.estimate.has_scale:
            return np.inf
        clusters = self.covariance.clusters
        return self.df_resid if clusters is None else clusters - 1

    def estimable(self, L: np.ndarray) -> np.ndarray:
        return ~(moves_along(L, self.likelihood.basis.null) | self.runs_away(L))

    def runs_away(self, L: np.ndarray) -> np.ndarray:
        """Mark the rows of `L` for which separation sends ``L @ beta`` to infinity."""
        if not self.estimate.runaway.size:
            return np.zeros(len(L), dtype=bool)
        # An average over rows gives the perfectly fitted ones a weight that is tiny but not 0.
        return moves_along(L, self.estimate.runaway, 1e-4 * lengths(L, self.root))

    def errors(self, L: np.ndarray) -> np.ndarray:
        """Return the standard errors of ``L @ beta``; NaN where a row of leverage 1 decides it."""
        errors = lengths(L, self.root)
        if self.covariance.unknown.size:
            basis = self.likelihood.basis
            reach = lengths(L, basis.T @ self.estimate.bread[: basis.rank])
            moves = np.abs(L @ (basis.T @ self.covariance.unknown[: basis.rank])).max(axis=1)
            errors[moves > 1e-7 * reach] = np.nan
        return errors

    def wald(self, values: np.ndarray, errors: np.ndarray, level: float) -> Inference:
        """Return intervals and tests for estimates with known standard errors."""
        return Inference.wald(values, errors, self.df_test, level)

    def infer(
        self, quantity: Quantity, level: float, transform: Transform | None = None
    ) -> Inference:
        L = quantity.jacobian(self.beta)
        mask = np.where(self.estimable(L), 1.0, np.nan)
        found = self.wald(quantity.value(self.beta) * mask, self.errors(L) * mask, level)
        if transform is None:
            return found
        step = 1e-4 * found.std_error
        error = np.abs(transform(found.estimate + step) - transform(found.estimate - step)) / 2e-4
        low, high = found.limits_through(transform)
        return Inference(transform(found.estimate), error, low, high, *found[4:])

    def infer_coefficients(self, level: float) -> Inference:
        # As in R, the earlier of two collinear columns keeps the estimate of the model without
        # the later one.
        L = np.eye(len(self.beta))
        mask = np.full(len(L), np.nan)
        mask[self.likelihood.basis.kept] = 1.0
        mask[self.estimate.runaway.any(axis=1)] = np.nan
        return self.wald(self.beta * mask, self.errors(L) * mask, level)

    def infer_extra(self, level: float) -> Inference:
        likelihood, found = self.likelihood, self.estimate
        k, n = likelihood.basis.rank, likelihood.n_spread
        untested = np.full(len(self.log_extra), np.nan)
        if found.has_scale:
            df, value = self.df_resid, np.exp(self.log_extra)
            ratios = df / special.chdtri(df, np.array([[1 - level], [1 + level]]) / 2)
            low, high = np.sort(value * ratios**self._scale_power, axis=0)
            error = value * abs(self._scale_power) * np.sqrt(2 / df)
            return Inference(value, error, low, high, untested, untested)
        fitted, errors = len(found.point) - k, untested.copy()
        if fitted:
            joint = is_joint(likelihood)
            root = self.covariance.root[k:] if joint else inverse_root(found.curvature[k:, k:])
            errors[:fitted] = np.linalg.norm(likelihood.extra_T[:fitted, :fitted] @ root, axis=1)
        table = np.array(self.wald(self.log_extra, errors, level))
        table[[0, 2, 3], n:] = np.exp(table[[0, 2, 3], n:])
        table[1, n:] *= table[0, n:]
        table[4:, n:] = np.nan
        return Inference(*table)

    def conf_int(
        self, *, level: float | None = None, alpha: float | None = None, method: str = "wald"
    ) -> pd.DataFrame:
        """Return 95% confidence intervals, or those of `level` or ``1 - alpha``.

        Parameters
        ----------
        method : {"wald", "profile"}, default "wald"
            "wald" is the estimate plus and minus a multiple of its error. "profile" inverts the
            likelihood-ratio test, as R's ``confint`` does for a ``glm``. It is the better one for
            a GLM with few rows or events, and needs nonrobust errors.
        """
        check_choice("method", method, ("wald", "profile"))
        if method == "wald":
            return super().conf_int(level=level, alpha=alpha)
        return self._limits(*profile_limits(self, check_level(level, alpha)))

    def cov_params(self) -> pd.DataFrame:
        """Return the covariance matrix of the coefficients."""
        root = np.where(np.isnan(self.bse.to_numpy())[:, None], np.nan, self.root)
        return pd.DataFrame(root @ root.T, index=self.design.names, columns=self.design.names)

    @property
    def tvalues(self) -> pd.Series:
        """Each estimate over its standard error."""
        return pd.Series(self.infer_coefficients(0.95).statistic, index=self.design.names)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values: from t for gaussian and gamma, else from the normal."""
        return pd.Series(self.infer_coefficients(0.95).p_value, index=self.design.names)

    # Fit statistics

    @property
    def df_resid(self) -> int:
        """`nobs` less the number of estimated coefficients."""
        return self.estimate.df_resid

    @property
    def df_model(self) -> int:
        """The number of estimated coefficients besides the intercept."""
        return self.likelihood.basis.rank - self.design.has_intercept

    @property
    def scale(self) -> float:
        """The Pearson dispersion for gaussian (sigma squared) and gamma, else 1."""
        return self.estimate.scale

    @property
    def sigma(self) -> float:
        """The SD of gaussian errors or scale of Student-t ones; NaN if there is no single one."""
        single = self.family.extra[:1] == ("sigma",) and self.design.dispersion is None
        return float(np.exp(self.log_extra[0])) if single else np.nan

    @property
    def theta(self) -> float:
        """The negative binomial's theta: the variance is ``mu + mu**2 / theta``."""
        return self._extra("theta")

    @property
    def nu(self) -> float:
        """The degrees of freedom of Student-t errors; infinite if they look normal."""
        return self._extra("nu")

    def _extra(self, name: str) -> float:
        if name not in self.family.extra:
            raise AttributeError(f"A {self.family.name} fit has no {name}.")
        return float(np.exp(self.log_extra[-1]))

    @property
    def deviance(self) -> float:
        """Twice the log likelihood lost against a perfect fit; for OLS, the residual squares."""
        return self.estimate.deviance

    @remembered
    def llf(self) -> float:
        """The log likelihood. NaN with sampling weights or fractional counts, which have none."""
        fractional = self.family.name == "poisson" and not self.likelihood.outcome.whole
        if fractional or "sampling_weights" in self.design.sample.options:
            return np.nan
        return float(self.estimate.log_likelihood())

    @property
    def n_parameters(self) -> int:
        """The coefficients estimated, plus sigma, theta and their like."""
        return self.likelihood.basis.rank + len(self.log_extra)

    @property
    def aic(self) -> float:
        """Akaike's criterion, counting sigma as R does."""
        return -2 * self.llf + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        """Schwarz's criterion, counting sigma as R does."""
        return -2 * self.llf + float(np.log(self.nobs)) * self.n_parameters

    @property
    def rsquared(self) -> float:
        """R² of a linear model, about 0 if it has no intercept; NaN for other models."""
        if not self.likelihood.is_linear:
            return np.nan
        y = self.likelihood.triangle.response(self.design)[int(self.design.has_intercept) :]
        return 1 - self.deviance / float(y @ y)

    @property
    def rsquared_adj(self) -> float:
        """R² with each sum of squares over its degrees of freedom; NaN where `rsquared` is."""
        if not self.likelihood.is_linear:
            return np.nan
        return 1 - (1 - self.rsquared) * (self.df_resid + self.df_model) / self.df_resid

    null_deviance = remembered(refit.null_deviance)

    @property
    def pseudo_rsquared(self) -> float:
        """The deviance R² of a GLM, ``1 - deviance / null_deviance``: McFadden's for 0/1 data."""
        if self.likelihood.is_linear:
            return np.nan
        share = 1 - self.deviance / self.null_deviance
        return 0.0 if abs(share) < 1e-13 else share  # the null model itself, but for rounding

    @remembered
    def _overall(self) -> Test:
        base = self.likelihood.triangle.rows(self.design.columns[: int(self.design.has_intercept)])
        return self.test_against(base) if self.df_model else Test(np.nan, 0, np.nan, np.nan)

    @property
    def fvalue(self) -> float:
        """The Wald F statistic for all coefficients but the intercept."""
        return self._overall.F

    @property
    def f_pvalue(self) -> float:
        """The p-value of `fvalue`: from F for gaussian and gamma, else from chi-square."""
        return self._overall.p_value

    @property
    def fittedvalues(self) -> pd.Series:
        """The fitted mean of each row used."""
        return self.predict()

    @property
    def resid(self) -> pd.Series:
        """The outcome less its fitted mean; for a binomial, as proportions."""
        return self.design.response(self.design.sample.rows)[0] - self.predict()

    # Tests and diagnostics

    joint_test = hypotheses.joint_test
    test_against = hypotheses.wald_against
    t_test = hypotheses.t_test
    f_test = hypotheses.f_test
    anova = anova.anova
    vif = collinearity.vif
    partial_correlations = collinearity.partial_correlations
    variance_partition = partition.variance_partition
    influence = influence.influence
    check = checks.check
    sensitivity_bounds = sensitivity.sensitivity_bounds
    sensitivity = sensitivity.sensitivity

    def to_statsmodels(self) -> Any:
        """Return a statsmodels OLS, WLS or GLM result with these estimates and this covariance.

        It predicts from a frame, and takes the new rows' ``offset=`` or ``exposure=`` as an
        argument of `predict`. Aliased columns are left out.
        """
        from regcompare.frequentist.exported import export

        return export(self)

    # Display

    def notes(self) -> list[str]:
        """Return what a reader of this fit must be told."""
        return list(cautions(self.estimate, self.cov_type))

    summary = summary.summary
