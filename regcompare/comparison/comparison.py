"""The result of `compare`: every model's results, and the tables that set them side by side."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regcompare import plots
from regcompare.bayes import Posterior
from regcompare.comparison import figure, nesting, summary, table
from regcompare.comparison.terms import Terms, differing_meanings, select
from regcompare.design import Design, Sample
from regcompare.errors import RegcompareError
from regcompare.frequentist import Fit
from regcompare.results import Result
from regcompare.results.quantity import check_level
from regcompare.solve import Likelihood


class Comparison:
    """Several models' results, from `compare`.

    Attributes
    ----------
    models : list of str
        The models' names, in the user's order.
    fits, posteriors : dict
        The results by name. One is empty if its method was not run.
    """

    def __init__(
        self, models: Sequence[str], fits: Mapping[str, Fit], posteriors: Mapping[str, Posterior]
    ) -> None:
        self.models = list(models)
        self.fits = {name: fits[name] for name in models if name in fits}
        self.posteriors = {name: posteriors[name] for name in models if name in posteriors}

    def results(self) -> Iterator[tuple[str, Result]]:
        """Yield each model's name with its fit, then with its posterior."""
        for name in self.models:
            yield from ((name, each[name]) for each in (self.fits, self.posteriors) if name in each)

    @property
    def likelihoods(self) -> dict[str, Likelihood]:
        return {name: result.likelihood for name, result in self.results()}

    @property
    def designs(self) -> dict[str, Design]:
        return {name: result.design for name, result in self.results()}

    @cached_property
    def sample(self) -> Sample:
        """The rows that all models share. Reading it refuses if they differ."""
        return nesting.common_sample(self.designs)

    def check_one_sample(self) -> Sample:
        """Return the shared rows, or refuse if the models' rows differ."""
        return self.sample

    def tidy(
        self,
        terms: Terms = None,
        *,
        level: float = 0.95,
        exponentiate: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """Return one row for each model, method and term, in the user's order.

        Parameters
        ----------
        terms : str or list of str, optional
            Columns, whole terms, variables (``"exercise"`` picks ``C(exercise)``) or parameters
            such as ``"sigma"``. Left out, all coefficients. A model without a term has no row.
        level, exponentiate, standardize
            As in a result's `tidy`.

        Returns
        -------
        DataFrame
            ``model, method``, then the columns of a result's `tidy`. A slope that is collinear
            with others is NaN, since it is not adjusted for the column that was dropped.
        """
        level, picked = check_level(level), select(terms, self.likelihoods)
        order = {key: i for i, key in enumerate(picked)}
        tables = []
        for name, result in self.results():
            table = result.tidy(level=level, exponentiate=exponentiate, **options)
            keys = [column.key for column in result.design.columns]
            if isinstance(result, Fit) and result.likelihood.basis.null.size:
                dependent = result.likelihood.basis.dependent
                dependent[0] &= not result.design.has_intercept
                table.loc[dependent, table.columns.drop(["term", "level"])] = np.nan
            if order.keys() & (extras := result.likelihood.extra_names):
                table = pd.concat([table, result.infer_extra(level).table(extras, level)])
                keys += extras
            rows = sorted(
                (j for j, key in enumerate(keys) if key in order), key=lambda j: order[keys[j]]
            )
            table = table.iloc[rows].assign(term=[picked[keys[j]] for j in rows])
            table.insert(0, "method", result.method)
            table.insert(0, "model", name)
            tables.append(table)
        return pd.concat([table for table in tables if len(table)], ignore_index=True)

    def glance(self) -> pd.DataFrame:
        """Return one row of fit statistics for each model, with NaN where one does not apply.

        `delta_r2` is the gain over the latest earlier model that nests in this one, and
        `pseudo_r2` is the deviance R². Where the models differ in rows or outcome, the
        likelihoods cannot be ranked, and `loglik`, `aic` and `bic` are NaN.
        """
        columns = "model nobs df_resid r2 adj_r2 delta_r2 pseudo_r2 bayes_r2 sigma loglik aic bic"
        rankable = self._unrankable() is None
        earlier = nesting.predecessors(self.likelihoods, self.sample) if rankable else {}
        rows = []
        for name, likelihood in self.likelihoods.items():
            nobs = likelihood.outcome.nobs
            row: dict[str, Any] = dict.fromkeys(columns.split(), np.nan)
            row.update(model=name, nobs=nobs, df_resid=nobs - likelihood.basis.rank)
            if (
                name in self.posteriors
                and "sigma" in likelihood.family.extra[likelihood.n_spread :]
            ):
                row["sigma"] = np.exp(self.posteriors[name].log_extra[:, 0]).mean()
            if (fit := self.fits.get(name)) is not None:
                row.update(r2=fit.rsquared, pseudo_r2=fit.pseudo_rsquared, sigma=fit.sigma)
                row["adj_r2"] = fit.rsquared_adj
                before = self.fits.get(earlier.get(name) or "")
                if before is not None and before.design.has_intercept == fit.design.has_intercept:
                    row["delta_r2"] = fit.rsquared - before.rsquared
                if rankable:
                    row.update(loglik=fit.llf, aic=fit.aic, bic=fit.bic)
            rows.append(row)
        return pd.DataFrame(rows)

    def anova(self) -> pd.DataFrame:
        """Test each model against the latest earlier one whose columns it spans.

        The test is F for gaussian and gamma, the likelihood ratio for other families, and Wald's
        with robust errors. A model in which no earlier one nests gets NaN.

        Returns
        -------
        DataFrame
            ``model, against, statistic, df, p_value``, for each model after the first.
        """
        if len(self.fits) < len(self.models):
            raise RegcompareError(
                "anova() needs frequentist fits: pass method='both', or use loo() on posteriors."
            )
        return nesting.anova_table(self.fits, self.sample)

    plot = figure.plot
    table = table.table

    def _unrankable(self) -> str | None:
        """Say why the models' likelihoods cannot be ranked, if they cannot."""
        with suppress(RegcompareError):
            self.check_one_sample()
            try:
                nesting.check_same_outcome(self.likelihoods, family=False)
            except RegcompareError as error:
                return str(error)
            return None
        return "The models use different rows, so an estimate may move just because the sample did."

    def notes(self, terms: Terms = None) -> list[str]:
        """Return what a reader of these terms must be told, for the foot of a table or figure."""
        picked, meanings = select(terms, self.likelihoods), differing_meanings(self.designs)
        notes = [self._unrankable(), *(note for key, note in meanings.items() if key in picked)]
        notes += [f"{name}: {note}" for name, result in self.results() for note in result.notes()]
        return list(dict.fromkeys(filter(None, notes)))

    summary = summary.summary

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


plots.forest.register(Comparison, figure.plot)
