"""Share a linear model's R² among its terms.

Everything follows from the R² of each subset of terms. All of them come from the triangle at
once: term by term, the stack of subsets doubles into those without the term and those with it
regressed out of what is left.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regcompare.design import Design
from regcompare.design.coding import Term
from regcompare.errors import RegcompareError, listing
from regcompare.frequentist.collinearity import check_explains_variance, constant_columns
from regcompare.solve.basis import ALIASED

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

MAX_TERMS = 20
_MAX_CELLS = 2**25  # of the stack, which wide terms fill sooner

Groups = Mapping[str, str | Sequence[str]]


def variance_partition(self: "Fit", *, groups: Groups | None = None) -> pd.DataFrame:
    """Split a linear model's R² among its terms, of which there may be at most 20.

    An interaction always enters after the terms that it contains, so no share depends on how
    factors are coded or numbers centred.

    Parameters
    ----------
    groups : mapping, optional
        Terms to count as one, such as ``{"ses": ["income", "education"]}``. The rest stay single.

    Returns
    -------
    DataFrame
        By term, in units of R²: `alone`, what it adds when it enters first; `unique`, when it
        enters last; `shared`, the difference, which is negative where other terms mask it; and
        `lmg`, the average over all orders, which sums to R².

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).fit()
    >>> fit.variance_partition().loc["expend"].round(3).to_dict()
    {'alone': 0.145, 'unique': 0.028, 'shared': 0.117, 'lmg': 0.086}
    """
    check_explains_variance(self, "variance_partition")
    parts = _parts(self.design, groups or {})
    columns = {name: [j for term in terms for j in term.positions] for name, terms in parts.items()}
    names = sorted(parts, key=lambda name: -len(columns[name]))  # wide ones while the stack is low
    r2 = _all_r2(self, [columns[name] for name in names])

    def before(name: str, other: str) -> bool:
        return other != name and any(a.contains(b) for a in parts[name] for b in parts[other])

    needs = [sum(1 << i for i, other in enumerate(names) if before(name, other)) for name in names]
    ways_in, ways_on = _count_orders(needs)
    if not ways_in[-1]:
        raise RegcompareError(
            "These groups cannot be put in an order, because each holds an interaction of terms "
            "in another. Put each interaction in a group with its terms, or on its own."
        )
    rows, subsets = {}, np.flatnonzero(ways_in)
    for i, name in enumerate(names):
        prior = _open_to(subsets, i, needs)  # from the smallest to the largest
        gains = np.maximum(r2[prior | 1 << i] - r2[prior], 0.0)
        average = gains @ (ways_in[prior] * ways_on[prior | 1 << i]) / ways_in[-1]
        rows[name] = gains[0], gains[-1], gains[0] - gains[-1], average
    index = pd.Index(list(parts), name="term")
    return pd.DataFrame([rows[name] for name in parts], index, ["alone", "unique", "shared", "lmg"])


def _parts(design: Design, groups: Groups) -> dict[str, list[Term]]:
    """Return the terms of each group, then each other term on its own."""
    if not isinstance(groups, Mapping):
        raise RegcompareError("groups= must be a mapping, such as {'ses': ['income', 'educ']}.")
    terms, parts = design.tested_terms, {}
    left = list(terms)
    for group, members in groups.items():
        picked: set[int] = set()
        for member in [members] if isinstance(members, str) else members:
            if not (found := set(design.find(member)) - {0}):
                raise RegcompareError(
                    f"The model has no term {member!r}. It has {listing(t.name for t in terms)}."
                )
            picked |= found
        parts[group] = [term for term in left if picked.issuperset(term.positions)]
        if not picked or len(picked) != sum(len(term.positions) for term in parts[group]):
            raise RegcompareError(f"The group {group!r} must list whole terms, in no other group.")
        left = [term for term in left if term not in parts[group]]
    if clashes := [term.name for term in left if term.name in parts]:
        raise RegcompareError(f"{listing(clashes)} names both a group and a term. Rename it.")
    return parts | {term.name: [term] for term in left}


def _all_r2(fit: "Fit", parts: list[list[int]]) -> np.ndarray:
    """Return the R² of every subset of `parts`; bit i of a position says that part i is in it."""
    widths = [len(part) for part in parts]
    if len(parts) > MAX_TERMS or any(
        2**i * (sum(widths[i:]) + 1) ** 2 > _MAX_CELLS for i in range(len(parts))
    ):
        raise RegcompareError(
            f"variance_partition() fits every subset of terms, and {len(parts)} terms with "
            f"{sum(widths):,} columns are too many: the limit is {MAX_TERMS}, or fewer if they are "
            "wide. Join some with groups={'name': ['a', 'b']}."
        )
    triangle, basis = fit.likelihood.triangle, fit.likelihood.basis
    order = [j for part in parts for j in part]
    M = np.c_[triangle.centred(basis.columns)[:, order], triangle.response(fit.design)[1:]]
    size = np.linalg.norm(M, axis=0)
    size[:-1][np.isin(order, constant_columns(basis))] = np.inf
    stack: Any = (M / size)[None]
    for width in widths:
        stack = np.linalg.qr(stack, mode="r")
        U, singular, _ = np.linalg.svd(stack[..., :width], full_matrices=False)
        U *= singular[:, None] > ALIASED
        rest = stack[..., width:]
        stack = np.concatenate([rest, rest - U @ (U.mT @ rest)])
    return 1 - np.sum(stack[..., 0] ** 2, axis=1)


def _open_to(subsets: np.ndarray, i: int, needs: list[int]) -> np.ndarray:
    """Return the subsets that lack part `i` and have all that it needs."""
    return subsets[subsets & (needs[i] | 1 << i) == needs[i]]


def _count_orders(needs: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Count, for each subset, the allowed orders that lead to it and that lead on from it."""
    m = len(needs)
    sizes = np.bitwise_count(np.arange(2**m))
    layers = [np.flatnonzero(sizes == size) for size in range(m)]
    ways_in, ways_on = np.zeros((2, 2**m))
    ways_in[0] = ways_on[-1] = 1.0
    for rising, falling in zip(layers, layers[::-1], strict=True):
        for i in range(m):
            up, down = _open_to(rising, i, needs), _open_to(falling, i, needs)
            ways_in[up | 1 << i] += ways_in[up]
            ways_on[down] += ways_on[down | 1 << i]
    return ways_in, ways_on
