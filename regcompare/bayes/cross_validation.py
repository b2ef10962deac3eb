"""Leave-one-out cross-validation: how well each row is predicted by the others.

Importance sampling gets this from the one posterior. A row that moves the posterior too far for
that is refitted. On long data most rows barely move it, so a cheap expansion serves for them,
and a random subsample measures and removes its error.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regcompare.bayes import psis
from regcompare.bayes.refit import left_out_density
from regcompare.design import Rows
from regcompare.design.matrix import lengths
from regcompare.design.sample import map_blocks
from regcompare.errors import RegcompareError, listing, warn
from regcompare.progress import Progress
from regcompare.results import Summarised, Summary

if TYPE_CHECKING:
    from regcompare.bayes.posterior import Posterior

LONG = 20_000  # rows, beyond which the default is to subsample
SUBSAMPLE, MIN_SUBSAMPLE = 4000, 100
REFITS = 20
_REACH = 4.0  # in SDs. Nearer the centre, a separated row seems to have no influence at all.


@dataclass(frozen=True, repr=False, eq=False)
class Loo(Summarised):
    """What `Posterior.loo` returns.

    Attributes
    ----------
    elpd, se : float
        The sum of each row's log density when it is left out, and its standard error. Higher is
        better, and only differences between models on the same rows have a meaning.
    p : float
        The effective number of parameters. Far more than the model has suggests misfit.
    pointwise : Series
        Each row's term of `elpd`, before its frequency weight.
    pareto_k : Series
        Each row's diagnostic, before any refit. NaN for a row outside a subsample.
    k_limit : float
        Above this k, importance sampling fails: 0.7, or less with under 2,200 draws.
    refitted : Index
        The rows above the limit that were refitted.
    bad_k : int
        How many rows above the limit were not. If there are any, `elpd` is probably too high.
    subsample_se : float
        The standard error that subsampling adds to `elpd`; 0 if every row was used.
    notes : list of str
        What a reader must be told.
    """

    elpd: float
    se: float
    p: float
    pointwise: pd.Series
    pareto_k: pd.Series
    k_limit: float
    refitted: pd.Index
    bad_k: int
    subsample_se: float
    notes: list[str]

    def summary(self) -> Summary:
        """Return the estimates and the state of the diagnostic, for reading."""
        facts = {
            "elpd": f"{self.elpd:.1f} (SE {self.se:.1f})",
            "p": f"{self.p:.1f}",
            "Pareto k": f"at most {self.pareto_k.max():.2f}; rows above {self.k_limit:.2f}: "
            f"{len(self.refitted)} refitted, {self.bad_k} not",
        }
        return Summary("Leave-one-out cross-validation", facts, [], self.notes)


def loo(
    self: "Posterior", *, max_refits: int | None = None, subsample: int | bool | None = None
) -> Loo:
    """Estimate how well the model predicts new rows, by leave-one-out cross-validation.

    A row of frequency weight f counts as f observations, each left out alone. A binomial row is
    left out with all its trials.

    Parameters
    ----------
    max_refits : int, optional
        How many rows with a bad Pareto k to refit, the worst first. The default is 20, or 0 for
        a model of over 20,000 rows that is not linear. Any that remain raise a warning.
    subsample : int or False, optional
        How many rows get importance sampling, while the rest are approximated; False is all of
        them. The default is all up to 20,000 rows, and beyond that 4,000 with a warning that
        gives the error.

    Returns
    -------
    Loo
        With ``elpd, se, p, pareto_k`` and more.

    Examples
    --------
    >>> import regcompare as rc
    >>> post = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).sample(seed=1)
    >>> round(post.loo().elpd)
    -236
    """
    self.check_fitted("loo()")
    rows, index = self.design.sample.rows, self.design.sample.raw.index
    if max_refits is None:
        max_refits = REFITS if rows.size <= LONG or self.likelihood.is_linear else 0
    _check_count("max_refits", max_refits, 0)
    size = _subsample_size(subsample, rows.size)
    freq = rows.counts

    values = np.full((3, rows.size), np.nan)  # left out, in sample, k
    certain, drawn = np.arange(rows.size), np.arange(0)
    if size < rows.size:
        values[:2] = _expansion(self, rows)
        certain, drawn = _choose(values[1] - values[0], size, self.seed)
    rough, used = values[:2, drawn], np.r_[certain, drawn]
    values[:, used] = _importance_sample(self, rows.select(used))
    left_out, fitted, k = values

    limit = psis.k_limit(len(self.beta))
    bad = np.flatnonzero(k > limit)
    bad = bad[np.argsort(-k[bad], kind="stable")]
    exact = _refit_each(self, bad[:max_refits])
    left_out[list(exact)] = list(exact.values())
    bad = bad[~np.isin(bad, list(exact))]

    notes, subsample_se = [], 0.0
    if len(drawn):
        subsample_se = _correct(values[:2], rough, drawn, np.isnan(k), freq)
        notes.append(
            f"LOO sampled {len(used):,} of {rows.size:,} rows and approximated the rest, which "
            f"adds a standard error of {subsample_se:.2g} to elpd. subsample=False uses them all."
        )
        if subsample is None:
            warn(notes[-1])
    if len(bad):
        notes.append(_unreliable(index[bad], limit, len(exact) + len(bad), max_refits))
        warn(notes[-1])
    self.warn_if_unconverged()
    return Loo(
        elpd=float(freq @ left_out),
        se=error_of_sum(left_out, freq),
        p=float(freq @ (fitted - left_out)),
        pointwise=pd.Series(left_out, index=index, name="elpd"),
        pareto_k=pd.Series(k, index=index, name="pareto_k"),
        k_limit=limit,
        refitted=index[list(exact)],
        bad_k=len(bad),
        subsample_se=subsample_se,
        notes=notes + self.notes(),
    )


def error_of_sum(values: np.ndarray, freq: np.ndarray) -> float:
    """Return the standard error of ``freq @ values``, taking the observations as a sample."""
    n = freq.sum()
    return float(np.sqrt(freq @ (values - freq @ values / n) ** 2 * n / max(n - 1, 1)))


def _check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise RegcompareError(f"{name}={value!r} must be a whole number, {least} or more.")


def _subsample_size(subsample: int | bool | None, rows: int) -> int:
    if subsample is None:
        return rows if rows <= LONG else SUBSAMPLE
    if subsample is False:
        return rows
    _check_count("subsample", subsample, MIN_SUBSAMPLE)
    return subsample


def _unreliable(labels: pd.Index, limit: float, total: int, max_refits: int) -> str:
    way_out = f"max_refits={total} refits them all"
    if total <= max_refits:
        way_out = "Refitting without them failed; tighter priors would help"
    return (
        f"elpd is unreliable and probably too high: Pareto k is above {limit:.2f}, with no refit, "
        f"for {len(labels):,} of the rows ({listing(labels, 4)}). {way_out}. "
        "Many such rows suggest a family with too little spread."
    )


def _importance_sample(posterior: "Posterior", rows: Rows) -> np.ndarray:
    width = 16 * len(posterior.beta)  # so that a block stays in the cache
    blocks = map_blocks(lambda block: psis.leave_one_out(posterior.log_density(block)), rows, width)
    found = []
    with Progress(rows.size, "LOO") as progress:
        for block in blocks:
            found.append(block)
            for _ in block[0]:
                progress.step()
    return np.concatenate(found, axis=1)


def _expansion(posterior: "Posterior", rows: Rows) -> np.ndarray:
    """Return each row's left-out and in-sample log density to second order.

    Those are the mean of its log density, less or plus half the variance. The density reads only
    eta and the m extra parameters, so the centre and two points on each of m + 1 axes give both.
    """
    extra, beta = posterior.log_extra, posterior.beta
    m, centre = extra.shape[1], posterior.values.mean(axis=0)
    # In this order, m rows of the root move the extra parameters, and the others eta alone.
    root: Any = np.linalg.qr(np.c_[extra - extra.mean(axis=0), beta - beta.mean(axis=0)], mode="r")
    reach = max(_REACH, np.sqrt(m + 1))
    root *= reach / np.sqrt(len(beta))
    steps = np.vstack([np.roll(root[:m], -m, axis=1), np.zeros_like(centre)])
    points = posterior.at(np.vstack([centre + steps, centre - steps, centre]))
    masses = np.r_[np.full(2 * (m + 1), 0.5), reach**2 - m - 1] / reach**2

    def moments(block: Rows) -> np.ndarray:
        predictor = posterior.predictor(block)
        eta = predictor.value(points.beta)
        eta[[m, 2 * m + 1]] += np.outer([1, -1], lengths(predictor.L, root[m:, m:].T))
        y, w = posterior.design.response(block)
        with np.errstate(all="ignore"):  # a point may give an impossible mean
            density = posterior.family.log_density(y, w, eta, points.extra_at(block))
            mean = masses @ density
            return mean + np.outer([-0.5, 0.5], masses @ (density - mean) ** 2)

    width = posterior.likelihood.width + 8 * len(steps)
    return np.concatenate(list(map_blocks(moments, rows, width)), axis=1)


def _choose(influence: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the most influential rows, where the expansion is worst, and a sample of the rest."""
    certain = ~np.isfinite(influence)
    certain[np.argpartition(influence, -(size // 2))[-(size // 2) :]] = True
    rest = np.flatnonzero(~certain)
    count = min(size - size // 2, len(rest))
    return np.flatnonzero(certain), np.random.default_rng(seed).choice(rest, count, replace=False)


def _correct(
    values: np.ndarray, rough: np.ndarray, drawn: np.ndarray, unseen: np.ndarray, freq: np.ndarray
) -> float:
    """Add the expansion's estimated error to the unseen rows, and return its standard error.

    This is the difference estimator of Magnusson et al. (2020).
    """
    errors, n, rest = (values[:, drawn] - rough) * freq[drawn], len(drawn), unseen.sum()
    if not rest:
        return 0.0
    values[:, unseen] += errors.mean(axis=1, keepdims=True) / freq[unseen].mean()
    return float(np.sqrt(errors[0].var(ddof=1) * (n + rest) * rest / n))


def _refit_each(posterior: "Posterior", positions: np.ndarray) -> dict[int, float]:
    """Return the left-out log density of those rows for which a refit settles it."""
    exact = {}
    with Progress(len(positions), "Refitting") as progress:
        for i in positions.tolist():
            if (density := left_out_density(posterior, i)) is not None:
                exact[i] = density
            progress.step()
    return exact
