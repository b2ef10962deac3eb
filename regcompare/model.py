"""A model: a formula, its rows and a family, ready for either kind of inference."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack

import pandas as pd

from regcompare import bayes, describe, frequentist
from regcompare.bayes import Posterior
from regcompare.bayes.joint import Priors, check_keys
from regcompare.design import RowOptions, build_designs
from regcompare.errors import RegcompareError
from regcompare.families import make_family
from regcompare.frequentist import Fit
from regcompare.frequentist.covariance import check_whole_counts
from regcompare.parallel import single_blas
from regcompare.results import variables
from regcompare.solve import Likelihood


class Options(TypedDict, total=False):
    """The options of `ols`, `glm` and `compare`; `glm` describes them."""

    weights: Any
    freq_weights: Any
    sampling_weights: Any
    offset: Any
    exposure: Any
    cluster: Any
    dispersion: str | None
    missing: Literal["warn", "drop", "raise"]


class Model:
    """A formula on its rows, from `ols` or `glm`. It keeps its own copy of the columns it uses."""

    def __init__(self, likelihood: Likelihood) -> None:
        likelihood.check()
        self.likelihood = likelihood

    def fit(self, *, cov_type: str | None = None) -> Fit:
        """Fit by maximum likelihood.

        Parameters
        ----------
        cov_type : {"nonrobust", "HC0", "HC1", "HC2", "HC3"}, optional
            The kind of standard errors. Left out, it follows the model: cluster errors with
            ``cluster=``, HC1 with ``sampling_weights=``, HC0 for a 0/1 outcome under Poisson,
            and otherwise nonrobust.
        """
        with single_blas(len(self.likelihood.design.columns)):
            return frequentist.fit(self.likelihood, cov_type)

    def sample(
        self, *, priors: Priors | None = None, draws: int = 4000, seed: int | None = None
    ) -> Posterior:
        """Sample the posterior with emcee.

        Sampling goes on until every parameter has bulk ESS of at least ``draws / 2``, tail ESS of
        at least ``draws / 4`` and R-hat of at most 1.01. If it cannot get there, it warns.

        Parameters
        ----------
        priors : mapping, optional
            From a column, a term, a parameter such as ``"sigma"``, ``"Intercept"``,
            ``"Intercept_centered"`` or ``"*"`` (the other slopes) to a prior such as
            ``rc.Normal(0, 1)``. What is not named gets a weak default scaled to the data.
        draws : int, default 4000
            How many draws to return.
        seed : int, optional
            The same seed gives the same draws. NumPy's global state is never touched.
        """
        self.check_bayesian()
        check_keys(priors, [self.likelihood])
        with single_blas(len(self.likelihood.design.columns)):
            return bayes.sample(self.likelihood, priors, draws, seed)

    def sample_prior(
        self, *, priors: Priors | None = None, draws: int = 4000, seed: int | None = None
    ) -> Posterior:
        """Draw from the prior alone, to see what it implies before the data speak.

        The options are those of `sample`. Defaults are still scaled to the data, and a `Flat`
        prior is refused.
        """
        check_keys(priors, [self.likelihood])
        return bayes.sample_prior(self.likelihood, priors, draws, seed)

    def laplace(
        self, *, priors: Priors | None = None, draws: int = 4000, seed: int | None = None
    ) -> Posterior:
        """Approximate the posterior by a normal distribution at its mode.

        The mode is that of the parameters as named (sigma, not its log), as in ``quap``, and
        `params` holds it. This is quick, but poor with few rows or events. The options are those
        of `sample`.
        """
        self.check_bayesian()
        check_keys(priors, [self.likelihood])
        return bayes.laplace(self.likelihood, priors, draws, seed)

    def check_bayesian(self) -> None:
        """Refuse a model whose plain posterior would have the wrong width."""
        if robust := frequentist.needs_robust(self.likelihood):
            raise RegcompareError(
                f"A plain posterior would have the wrong width, because {robust[1]}. Use fit(), "
                "which takes robust errors, or method='frequentist' in a comparison."
            )
        check_whole_counts(self.likelihood)

    @property
    def formula(self) -> str:
        """The formula, as it was written."""
        return self.likelihood.design.formula.text

    @property
    def nobs(self) -> int:
        """The number of rows used, each counted by its frequency weight."""
        return self.likelihood.outcome.nobs

    @property
    def design(self) -> pd.DataFrame:
        """The design matrix, with the index of the rows used."""
        design = self.likelihood.design
        X = design.sample.rows.matrix(design.columns)
        return pd.DataFrame(X, index=design.sample.raw.index, columns=design.names, copy=False)

    @property
    def dropped(self) -> pd.DataFrame:
        """The rows left out for a missing value or a zero weight, in the columns in use."""
        return self.likelihood.design.sample.left_out.frame()

    correlations = describe.correlations
    describe = describe.describe
    grid = variables.grid

    def __repr__(self) -> str:
        family = self.likelihood.family
        return (
            f"Model({self.formula!r}, {family.name}, {family.link.name} link, {self.nobs:,} rows)"
        )


def build_models(
    formulas: Sequence[str], data: Any, family: Any, link: Any, options: Options
) -> list[Model]:
    """Return one model for each formula, all on the same rows."""
    rest: dict[str, Any] = dict(options)
    for name in rest.keys() - Options.__annotations__.keys():
        raise TypeError(
            f"unexpected keyword argument {name!r}; a model's options are "
            + ", ".join(Options.__annotations__)
        )
    chosen = make_family(family, link)
    if rest.get("exposure") is not None and chosen.link.name not in ("log", "cloglog"):
        raise RegcompareError(
            f"exposure= multiplies a rate, which needs a log link, not {chosen.link.name}. "
            "To add a known term to the linear predictor, use offset=."
        )
    settings = {name: rest.pop(name) for name in ("dispersion", "missing") if name in rest}
    designs = build_designs(formulas, data, RowOptions(**rest), **settings)
    return [Model(Likelihood(design, chosen)) for design in designs]


def glm(
    formula: str, data: Any, family: Any, link: Any = None, **options: Unpack[Options]
) -> Model:
    """Define a generalized linear model.

    Parameters
    ----------
    formula : str
        A Patsy formula. It is Python code, so never pass one from a source you do not trust.
    data : DataFrame
        A pandas frame; also Polars, Arrow, or a dict of columns.
    family : str or statsmodels family
        ``"gaussian"``, ``"binomial"``, ``"poisson"``, ``"negative_binomial"``, ``"gamma"`` or
        ``"student_t"``. A statsmodels family keeps its own link.
    link : str, optional
        ``"identity"``, ``"log"``, ``"logit"``, ``"probit"``, ``"cloglog"`` or ``"inverse"``. The
        default is logit for binomial, log for counts and gamma, and otherwise identity.
    weights : str or Series, optional
        As in R: precisions, or the trials behind a binomial proportion. This and the next five
        options take a column name, or a Series that is aligned by index.
    freq_weights : str or Series, optional
        How many times each row occurred.
    sampling_weights : str or Series, optional
        Survey or inverse-probability weights. The errors become robust.
    offset, exposure : str or Series, optional
        A known term of the linear predictor; an exposure enters as its log.
    cluster : str or Series, optional
        The groups within which rows may be correlated. The errors become cluster errors.
    dispersion : str, optional
        A formula for log sigma, such as ``"~ group"``, for gaussian and student_t.
    missing : {"warn", "drop", "raise"}, default "warn"
        What to do about incomplete rows: drop them with a warning, drop them silently, or raise.

    Examples
    --------
    >>> import regcompare as rc
    >>> rc.glm("death ~ age + sex", rc.datasets.load("nhefs"), "binomial")
    Model('death ~ age + sex', binomial, logit link, 1,629 rows)
    """
    return build_models([formula], data, family, link, options)[0]


def ols(formula: str, data: Any, **options: Unpack[Options]) -> Model:
    """Define a linear model: `glm` with the gaussian family, and the same options.

    Examples
    --------
    >>> import regcompare as rc
    >>> rc.ols("sat ~ expend", rc.datasets.load("sat")).fit().params.round(3).to_dict()
    {'Intercept': 1089.294, 'expend': -20.892}
    """
    return glm(formula, data, "gaussian", **options)
