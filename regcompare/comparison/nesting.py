"""Decide whether models can be compared, and test one against another.

One model nests in another when its design columns lie in the other's span. Term names cannot
settle this: ``I(a + b)`` nests in ``a + b`` under a new name.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regcompare.design import Design, Sample
from regcompare.errors import RegcompareError
from regcompare.frequentist import Fit
from regcompare.frequentist.hypotheses import Test
from regcompare.solve import Likelihood, triangle_of
from regcompare.solve.basis import make_basis

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison


class CodedDifferently(RegcompareError):
    """Two models have the same rows, but put the levels of a factor in different orders."""


def common_sample(designs: Mapping[str, Design]) -> Sample:
    """Return a sample with every model's factors, or refuse if their rows differ."""
    (first, design), *others = designs.items()
    merged, reordered = design.sample, None
    for name, other in ((name, design.sample) for name, design in others):
        if other is design.sample:
            continue
        if not (merged.in_memory and other.in_memory):
            raise RegcompareError(
                f"{first!r} and {name!r} were built separately, and only rows in memory can be "
                "matched. Give compare() the formulas and the Dask frame, with rows='common'; "
                "rows='each' shows the estimates as they are."
            )
        ours, theirs = merged.rows, other.rows
        if ours.size != theirs.size or not merged.raw.index.equals(other.raw.index):
            raise RegcompareError(
                f"{first!r} and {name!r} were fitted to different rows ({ours.size:,} and "
                f"{theirs.size:,}{', or in another order' * (ours.size == theirs.size)}), so a "
                "coefficient could move just because the sample did. Give "
                "compare() the formulas and the data, with rows='common', to use one sample; "
                "rows='each' shows the estimates as they are."
            )
        pairs = {}
        for key in (key for key in theirs.values if key in ours.values):
            factor, levels, values = (
                merged.factors[key],
                other.factors[key].levels,
                theirs.values[key],
            )
            if factor.levels != levels and set(factor.levels or ()) == set(levels or ()):
                reordered, values = factor.expression.name, factor.recoded(values, levels)
            pairs[factor.expression.name] = ours.values[key], values
        pairs |= {x: (getattr(ours, x), getattr(theirs, x)) for x in ("weights", "freq", "offset")}
        for what, (a, b) in pairs.items():
            if not np.array_equal(a, b):
                raise RegcompareError(
                    f"{first!r} and {name!r} differ in the values or coding of {what}, so they are "
                    "not on one sample. rows='each' shows the estimates as they are."
                )
        columns = dict.fromkeys([*merged.columns, *other.columns])
        merged = replace(
            merged,
            raw=replace(
                merged.raw,
                columns={**merged.raw.columns, **other.raw.columns},
                text=merged.raw.text | other.raw.text,
            ),
            rows=replace(ours, values={**theirs.values, **ours.values}),
            factors=other.factors | merged.factors,
            columns={column: j for j, column in enumerate(columns)},
            memo={},
        )
    if reordered:
        raise CodedDifferently(
            f"The models put the levels of {reordered} in different orders, so they are not "
            f"tested or ranked. Fit them to one frame, and write C({reordered}, Treatment(...)) "
            "for another reference level."
        )
    return merged


def check_same_outcome(likelihoods: Mapping[str, Likelihood], *, family: bool = True) -> None:
    """Refuse to rank models of different outcomes, or with `family`, of different families."""
    (first, a), *others = likelihoods.items()
    for name, b in others:
        if a.design.outcome != b.design.outcome:
            raise RegcompareError(
                f"{first!r} models {a.outcome.name} and {name!r} models {b.outcome.name}. Models "
                "of different outcomes cannot be ranked or tested against each other."
            )
        if a.family != b.family and (family or a.family.discrete != b.family.discrete):
            raise RegcompareError(
                f"{first!r} is {a.family.name} with the {a.family.link.name} link and {name!r} is "
                f"{b.family.name} with {b.family.link.name}, so they cannot be compared this way."
            )


def spans(larger: Likelihood, smaller: Likelihood, sample: Sample) -> bool:
    """Tell whether every column of `smaller` is a combination of those of `larger`."""
    spread = [x.design.dispersion.columns if x.design.dispersion else () for x in (smaller, larger)]
    if not set(spread[0]) <= set(spread[1]):
        return False
    if set(smaller.design.columns) <= set(larger.design.columns):
        return True
    triangle, basis = triangle_of(sample), smaller.basis
    own = larger.basis if larger.design.sample is sample else None
    Q = (own or make_basis(larger.design.columns, triangle, sample.size)).Q
    M = triangle.rows([basis.columns[j] for j in basis.kept], basis.shift)
    left = np.linalg.norm(M - Q @ (Q.T @ M), axis=0)
    return bool((left <= 1e-8 * np.linalg.norm(M, axis=0)).all())


def predecessors(likelihoods: Mapping[str, Likelihood], sample: Sample) -> dict[str, str | None]:
    """Return, for each model after the first, the latest earlier one that nests in it."""
    names = list(likelihoods)
    return {
        name: next(
            (x for x in names[i::-1] if spans(likelihoods[name], likelihoods[x], sample)), None
        )
        for i, name in enumerate(names[1:])
    }


def nested_test(larger: Fit, smaller: Fit, sample: Sample) -> Test:
    """Return the F or likelihood-ratio test, or with robust errors the Wald test."""
    df = larger.n_parameters - smaller.n_parameters
    if df == 0:
        return Test(np.nan, 0, np.nan, np.nan)
    if larger.cov_type != "nonrobust":
        triangle, own = triangle_of(sample), larger.likelihood.basis
        # Express the smaller model's columns in the larger one's, then in its own triangle.
        big, small = (
            triangle.rows([basis.columns[j] for j in basis.kept], basis.shift)
            for basis in (own, smaller.likelihood.basis)
        )
        Z = big if own.A is None else big @ own.A
        return larger.test_against(own.Q @ np.linalg.solve(own.R.T, Z.T @ small))
    if larger.estimate.has_scale:
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = float(np.divide(smaller.deviance - larger.deviance, larger.scale))
    else:
        gain = 2 * (larger.llf - smaller.llf)
    return Test.of(max(gain, 0.0), df, larger.df_test)


def anova(self: "Comparison") -> pd.DataFrame:
    """Test each model against the latest earlier one whose columns it spans.

    The test is F for gaussian and gamma, the likelihood ratio for other families, and Wald's with
    robust errors. A model in which no earlier one nests gets NaN.

    Returns
    -------
    DataFrame
        ``model, against, statistic, df, p_value``, for each model after the first.
    """
    if len(self.fits) < len(self.models):
        raise RegcompareError(
            "anova() needs frequentist fits: pass method='both', or use loo() on posteriors."
        )
    fits, likelihoods, sample = self.fits, self.likelihoods, self.sample
    check_same_outcome(likelihoods)
    rows = []
    for name, against in predecessors(likelihoods, sample).items():
        row: list = [name, against, np.nan, np.nan, np.nan]
        if against is not None:
            test = nested_test(fits[name], fits[against], sample)
            row[2:] = test.statistic, test.df, test.p_value
        rows.append(row)
    return pd.DataFrame(rows, columns=["model", "against", "statistic", "df", "p_value"])
