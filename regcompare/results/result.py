"""The part of a result that is the same for a fit and for a posterior."""

import re
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from regcompare.design import Design, Rows
from regcompare.errors import RegcompareError
from regcompare.families import Family
from regcompare.labels import label
from regcompare.results import contrasts, effects, groups, prediction, simulation, variables
from regcompare.results.quantity import (
    RATIO_LINKS,
    Inference,
    Linear,
    Quantity,
    Transform,
    check_level,
)
from regcompare.results.standardize import scales_outcome, standardized
from regcompare.results.summary import Summarised, Summary
from regcompare.solve import Likelihood


def check_ratios(likelihood: Likelihood) -> None:
    """Refuse to exponentiate coefficients that are not logs of ratios."""
    link = likelihood.family.link.name
    # A natural log by its name: log(y), log_y or lnwage, but not biology or log10(y).
    logged = re.search(r"(?<![a-z])(log|ln)(?!10|2)", likelihood.design.outcome_name.lower())
    if link not in RATIO_LINKS and not logged:
        raise RegcompareError(
            f"With the {link} link, the exponential of a coefficient is not a ratio. Leave "
            "out exponentiate=, ask for effect(variable, scale='ratio'), or if the outcome is a "
            "log, write it as log(y)."
        )


class Result(Summarised):
    """A fitted model.

    Attributes
    ----------
    beta : ndarray
        The coefficients, (p,) for a fit and (draws, p) for a posterior. Always finite: `params`
        is the place to learn which are estimable.
    log_extra : ndarray
        Likewise the coefficients of a dispersion formula, then the logs of the other parameters.
    """

    method: ClassVar[str]
    likelihood: Likelihood
    beta: np.ndarray
    log_extra: np.ndarray

    @abstractmethod
    def infer(
        self, quantity: Quantity, level: float, transform: Transform | None = None
    ) -> Inference:
        """Estimate a quantity, or a monotone `transform` of it such as the inverse link."""

    @abstractmethod
    def infer_extra(self, level: float) -> Inference:
        """Estimate the parameters that are not coefficients, such as sigma."""

    @abstractmethod
    def cov_params(self) -> pd.DataFrame:
        """Return the covariance matrix of the coefficients."""

    @abstractmethod
    def summary(self, *, level: float = 0.95) -> Summary:
        """Return the model, its estimates and any cautions, for reading."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Return what a reader of this result must be told."""

    def warn_if_unconverged(self) -> None:
        """Warn that these numbers must not be reported. Only a posterior can be in that state."""

    @abstractmethod
    def infer_coefficients(self, level: float) -> Inference:
        """Return the estimates and intervals of the coefficients."""

    def estimable(self, L: np.ndarray) -> np.ndarray:
        """Mark the rows of `L` for which the data determine ``L @ beta``."""
        return np.ones(len(L), dtype=bool)

    @property
    def df_test(self) -> float:
        """The degrees of freedom of t and F tests; infinite where there are none."""
        return np.inf

    def predictor(self, rows: Rows) -> Linear:
        """Return eta in `rows` as a quantity."""
        return Linear(
            rows.compact(self.design.columns), 0.0 if rows.offset is None else rows.offset
        )

    def extra_at(self, rows: Rows, log_extra: np.ndarray | None = None) -> list[np.ndarray]:
        """Return the log extra parameters (or some draws of them) for `rows`, for the family."""
        n, log_extra = self.likelihood.n_spread, self.log_extra if log_extra is None else log_extra
        logs = [log_extra[..., j : j + 1] for j in range(n, log_extra.shape[-1])]
        if self.design.dispersion is None:
            return logs
        return [log_extra[..., :n] @ rows.matrix(self.design.dispersion.columns).T, *logs]

    @property
    def design(self) -> Design:
        return self.likelihood.design

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def formula(self) -> str:
        """The formula, as it was written."""
        return self.design.formula.text

    @property
    def nobs(self) -> int:
        """The number of rows used, each counted by its frequency weight."""
        return self.likelihood.outcome.nobs

    @property
    def params(self) -> pd.Series:
        """The coefficients: estimates, or posterior means. NaN is not estimable."""
        return pd.Series(self.infer_coefficients(0.95).estimate, index=self.design.names)

    @property
    def bse(self) -> pd.Series:
        """The coefficients' standard errors, or posterior SDs."""
        return pd.Series(self.infer_coefficients(0.95).std_error, index=self.design.names)

    def conf_int(self, *, level: float | None = None, alpha: float | None = None) -> pd.DataFrame:
        """Return 95% confidence or credible intervals, or those of `level` or ``1 - alpha``."""
        found = self.infer_coefficients(check_level(level, alpha))
        return self._limits(found.conf_low, found.conf_high)

    def _limits(self, low: Any, high: Any) -> pd.DataFrame:
        return pd.DataFrame({"conf_low": low, "conf_high": high}, index=self.design.names)

    def tidy(
        self, *, level: float = 0.95, exponentiate: bool = False, standardize: str | None = None
    ) -> pd.DataFrame:
        """Return one row for each coefficient.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.
        exponentiate : bool, default False
            Give odds or rate ratios. This applies to the estimate and its limits; `std_error`
            stays on the link scale.
        standardize : {"basic", "2sd", "refit"}, optional
            ``"basic"`` multiplies each coefficient by its column's SD. ``"refit"`` gives the
            coefficients of the model with its numeric inputs standardized before interactions and
            powers are formed. In a linear model, both standardize the outcome too. ``"2sd"`` is
            Gelman's: numeric inputs are centred and divided by two SDs, while binary inputs and
            the outcome are left alone.

        Returns
        -------
        DataFrame
            ``term, estimate, std_error, conf_low, conf_high, level, statistic, p_value``.
            The last two are NaN for a posterior.
        """
        level = check_level(level)
        if standardize is None:
            found = self.infer_coefficients(level)
        else:
            found = standardized(self, standardize, level)
            if exponentiate and scales_outcome(self, standardize):
                raise RegcompareError(
                    f"standardize={standardize!r} rescales the outcome, so the exponential of a "
                    "coefficient is not a ratio. Use standardize='2sd', or leave one option out."
                )
        return self.tabulate(found, self.design.names, level, exponentiate)

    def tabulate(
        self, found: Inference, terms: list[str], level: float, exponentiate: bool
    ) -> pd.DataFrame:
        """Return the tidy table of estimates on the link scale, or of their ratios."""
        if exponentiate:
            check_ratios(self.likelihood)
            found = found.exponentiated()
        return found.table(terms, level)

    predict = prediction.predict
    predict_interval = prediction.predict_interval
    simulate = simulation.simulate
    grid = variables.grid
    contrast = contrasts.contrast
    group_means = groups.group_means
    pairwise = groups.pairwise
    effect = effects.effect

    def facts(self) -> dict[str, str]:
        """Describe the model and its rows, for the head of a summary."""
        design, sample = self.design, self.design.sample
        facts = {"Formula": self.formula}
        if design.dispersion is not None:
            facts["Dispersion"] = design.dispersion.formula.text
        facts["Family"] = f"{self.family.name}, {self.family.link.name} link"
        if design.event is not None or self.family.name == "binomial":
            name, event = design.outcome[0].name, 1 if design.event is None else design.event
            counted = not (self.likelihood.outcome.binary or design.event is not None)
            facts["Event"] = label(name) if counted else f"{label(name)} = {event}"
        lost = ", ".join(f"{name} {count:,}" for name, count in sample.missing.items())
        facts["Rows"] = f"{self.nobs:,}" + (
            f" ({sample.dropped:,} dropped: {lost})" if lost else ""
        )
        for option, name in sample.options.items():
            facts[option.replace("_", " ").capitalize()] = name
        return facts
