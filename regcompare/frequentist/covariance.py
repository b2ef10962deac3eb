"""Sandwich covariances for every family, with the corrections of R's sandwich package.

A covariance is kept as a root L, with LL' the matrix, because the standard error of a
combination is then a length and loses no digits to cancellation.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from regcompare.design import Rows
from regcompare.design.matrix import Matrix, Scaled, beside, gram, grouping, squared_lengths, sums
from regcompare.design.sample import add_tuples
from regcompare.errors import EstimabilityWarning, RegcompareError, check_choice, warn
from regcompare.frequentist.estimate import Estimate
from regcompare.solve import Block, Likelihood
from regcompare.solve.triangle import product

COV_TYPES = ("nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster")
FEW_CLUSTERS = 10
FULL_LEVERAGE = 1 - 1e-10


@dataclass(frozen=True)
class Covariance:
    """The root of a covariance in working coordinates.

    `unknown` holds directions whose variance is undefined, from rows of leverage 1.
    """

    kind: str
    root: np.ndarray
    unknown: np.ndarray
    clusters: int | None = None


def needs_robust(likelihood: Likelihood) -> tuple[str, str] | None:
    """Return the errors that the model calls for and why, if the classical ones would be wrong."""
    options = likelihood.design.sample.options
    if "cluster" in options:
        return "cluster", "the rows are clustered"
    if "sampling_weights" in options:
        return "HC1", "the rows have sampling weights"
    if likelihood.family.name == "poisson" and likelihood.outcome.binary:
        return "HC0", "a 0/1 outcome is not Poisson"
    return None


def choose_cov_type(likelihood: Likelihood, cov_type: str | None) -> str:
    """Settle the kind of standard errors."""
    needed, reason = needs_robust(likelihood) or ("nonrobust", "")
    cov_type = needed if cov_type is None else cov_type
    check_choice("cov_type", cov_type, COV_TYPES)
    if cov_type == "cluster" != needed:
        raise RegcompareError("Cluster errors need cluster=, given with the formula and the data.")
    if cov_type == "nonrobust":
        check_whole_counts(likelihood)
    if cov_type != needed and (cov_type == "nonrobust" or needed == "cluster"):
        warn(f"cov_type={cov_type!r} gives errors of the wrong size here, because {reason}.")
    return cov_type


def check_whole_counts(likelihood: Likelihood) -> None:
    """Refuse fractional counts where the Poisson variance would be believed."""
    if likelihood.family.name == "poisson" and not likelihood.outcome.whole:
        raise RegcompareError(
            f"{likelihood.outcome.name} has fractions, so it is not a Poisson count. For a rate, "
            "give the count and exposure=. Otherwise fit it with cov_type='HC0'."
        )


def covariance(estimate: Estimate, kind: str) -> Covariance:
    """Return the covariance of the kind asked for."""
    bread, likelihood = estimate.bread, estimate.likelihood
    sample, n, d = likelihood.design.sample, likelihood.outcome.nobs, len(bread)
    if kind == "nonrobust":
        return Covariance(kind, bread * np.sqrt(estimate.scale), np.zeros((d, 0)))
    if estimate.df_resid < 1:
        raise RegcompareError("Robust errors need more rows than columns. Drop terms.")

    clusters, pinned = None, np.zeros((0, d))
    if kind == "cluster":
        totals = sample.reduce(
            lambda rows: ClusterSums.of(rows, *scores(estimate, likelihood.block(rows))),
            width=likelihood.width,
        ).total()
        clusters, meat = len(totals), gram(totals)
        meat *= cluster_correction(clusters) * (n - 1) / estimate.df_resid
    else:
        meat, found = sample.reduce(
            lambda rows: _meat(estimate, rows, kind), add_tuples, width=likelihood.width
        )
        meat *= n / estimate.df_resid if kind == "HC1" else 1.0
        pinned = np.vstack(found)
    if len(pinned):
        warn(
            f"{len(pinned):,} rows have leverage 1, as a level with one row does, so the {kind} "
            "errors of the coefficients that they decide are NaN. Merge or drop such levels.",
            EstimabilityWarning,
        )
    values, vectors = linalg.eigh(bread.T @ meat @ bread)
    root = bread @ (vectors * np.sqrt(np.maximum(values, 0)))
    whitened = (pinned @ bread).T
    return Covariance(kind, root, bread @ (whitened / linalg.norm(whitened, axis=0)), clusters)


def cluster_correction(clusters: int) -> float:
    """Return G / (G - 1), having checked that there are clusters enough."""
    if clusters < 2:
        raise RegcompareError("All rows are in one cluster, and cluster errors need several.")
    if clusters < FEW_CLUSTERS:
        warn(f"With only {clusters} clusters, cluster errors tend to be too small.")
    return clusters / (clusters - 1)


def scores(estimate: Estimate, block: Block) -> Scaled:
    """Return each row's score, (rows, len(bread)), counting the row once."""
    likelihood = estimate.likelihood
    with np.errstate(all="ignore"):
        terms = likelihood.family.terms(
            block.y, block.w, *likelihood.predictors(block, estimate.point), value=False
        )
    if len(estimate.bread) == block.Z.shape[1]:
        return Scaled(block.Z, terms.score)
    matrices = likelihood.extra_matrices(block, len(terms.extra_scores))
    pairs = zip([np.asarray(block.Z), *matrices], [terms.score, *terms.extra_scores], strict=True)
    return Scaled(beside(*(M * s[:, None] for M, s in pairs)), np.ones(len(block.y)))


def leverages(estimate: Estimate, block: Block) -> np.ndarray:
    """Return the diagonal of the weighted hat matrix, counting each row once."""
    likelihood = estimate.likelihood
    with np.errstate(all="ignore"):
        weight = likelihood.family.information(
            block.w, *likelihood.predictors(block, estimate.point)
        )
    return weight * squared_lengths(block.Z, estimate.bread[: block.Z.shape[1]])


def _meat(estimate: Estimate, rows: Rows, kind: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return a block's sum of outer products, and its rows of Z that have leverage 1."""
    block = estimate.likelihood.block(rows)
    S, factor = scores(estimate, block)
    weights = factor * factor if block.freq is None else factor * factor * block.freq
    pinned = np.zeros((0, S.shape[1]))
    if kind in ("HC2", "HC3"):
        left = 1 - leverages(estimate, block)
        if (full := left < 1 - FULL_LEVERAGE).any():
            left[full] = np.inf
            pinned = np.pad(np.asarray(block.Z[full]), [(0, 0), (0, S.shape[1] - block.Z.shape[1])])
        weights /= left if kind == "HC2" else left * left
    return gram(S, weights, spend=True), [pinned]


@dataclass(frozen=True)
class ClusterSums:
    """Sums by cluster that merge across blocks, in memory that grows with the clusters."""

    labels: list[np.ndarray]
    sums: list[np.ndarray]

    @classmethod
    def of(cls, rows: Rows, values: Matrix, factor: np.ndarray | None = None) -> "ClusterSums":
        """Sum (rows, d) values by cluster, each row times its `factor` and its frequency."""
        return cls._grouped(rows.cluster, values, product(factor, rows.freq))

    @classmethod
    def _grouped(cls, labels: object, values: Matrix, weights: np.ndarray | None) -> "ClusterSums":
        codes, distinct = pd.factorize(np.asarray(labels))
        weights = np.ones(len(codes)) if weights is None else weights
        return cls([np.asarray(distinct)], [sums(grouping(codes, len(distinct), weights), values)])

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        both = ClusterSums(self.labels + other.labels, self.sums + other.sums)
        # Regrouping only when the pile has tripled keeps the whole pass linear in the rows.
        return both._compact() if sum(map(len, both.sums)) > 3 * len(both.sums[0]) else both

    def _compact(self) -> "ClusterSums":
        return self._grouped(np.concatenate(self.labels), np.vstack(self.sums), None)

    def total(self) -> np.ndarray:
        """Return one row of sums for each cluster."""
        return self._compact().sums[0]
