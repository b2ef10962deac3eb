"""Split a change among the added terms, in a way that does not depend on their order.

Leaving out columns X2 moves a least-squares coefficient by G b, where b holds their coefficients
and G comes from regressing them on the smaller model. Each term's part of G b is its share
(Gelbach 2016). Under another link the same product is the part of the change that is confounding
(Karlson, Holm and Breen 2012), and a last row holds the rest.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import linalg

from regcompare.comparison.change import check_pair, coefficient_names, infer
from regcompare.comparison.change_bootstrap import penalised
from regcompare.comparison.change_statistics import (
    Coefficients,
    Expansion,
    Moves,
    Plan,
    Reweighted,
    Statistic,
    grams,
)
from regcompare.comparison.nesting import spans
from regcompare.comparison.terms import Terms
from regcompare.design import Design, Rows, Sample
from regcompare.design.matrix import Matrix, cross, gram, squared_lengths
from regcompare.design.sample import add_tuples
from regcompare.errors import RegcompareError, check_choice, listing
from regcompare.frequentist.covariance import FULL_LEVERAGE
from regcompare.results.quantity import check_level
from regcompare.solve import Likelihood, triangle_of
from regcompare.solve.newton import inverse_root

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison


def decompose(
    self: "Comparison",
    term: Terms,
    *,
    model: str | None = None,
    against: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Split a term's change between two nested models into one share for each added term.

    The shares do not depend on the order of adding, and a factor or a spline counts as one. They
    sum to `change`, whose errors they share. They say what moved the estimate, not whether it
    should have moved: a mediator takes a share just as a confounder does.

    Parameters
    ----------
    term : str or list of str
        Columns, whole terms or variables.
    model, against : str, optional
        The larger and the smaller model, by default the last and the first.
    level : float, default 0.95
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        ``term, covariate, method, estimate, std_error, conf_low, conf_high, inference``, on the
        link scale. Outside plain least squares a last row holds the rest of the change:
        ``(nonlinearity)`` with any link but the identity, ``(reweighting)`` if the models weigh
        the rows differently, and ``(priors)`` if given priors pull them differently.

    Examples
    --------
    >>> import regcompare as rc
    >>> models = rc.nested("sat ~ expend", ["log(frac) + salary"])
    >>> cmp = rc.compare(models, rc.datasets.load("sat"), method="frequentist")
    >>> cmp.decompose("expend")[["covariate", "estimate"]].round(1)
       covariate  estimate
    0  log(frac)      32.6
    1     salary      -4.6
    """
    level, likelihoods = check_level(level), self.likelihoods
    model = self.models[-1] if model is None else model
    against = self.models[0] if against is None else against
    check_choice("model", model, self.models)
    check_choice("against", against, self.models)
    larger, smaller = likelihoods[model], likelihoods[against]
    check_pair(model, against, likelihoods, link=True)
    added = _added_terms(larger.design, smaller.design)
    _check_nested(model, against, larger, smaller, self.sample, bool(added))

    names = coefficient_names(term, {against: smaller, model: larger})
    before, after = ([c.key for c in each.design.columns] for each in (smaller, larger))
    keys = [key for key in names if key in before and key in after]
    if not keys:
        raise RegcompareError(
            f"{listing(names.values())} must be in both {against!r} and {model!r} to have a change."
        )
    positions = [before.index(key) for key in keys]
    statistics: list[Statistic] = [
        Coefficients(model, [after.index(key) for key in keys]),
        Coefficients(against, positions),
        Shares(model, larger.design, smaller, self.sample, positions, list(added.values())),
    ]
    t, g = len(keys), len(added)
    end, start, shares = np.split(np.eye(t * (2 + g)), [t, 2 * t])
    shares = shares.reshape(t, g, -1)
    rest = end - start - shares.sum(axis=1)
    C = np.concatenate([shares, rest[:, None]], axis=1).reshape(t * (g + 1), -1)
    # A collinear term has no change to split, though its G is finite: 0 for the later column.
    known = np.repeat(np.where(smaller.basis.dependent[positions], np.nan, 1.0), g + 1)

    terms, tables, ends = [names[key] for key in keys], [], {}
    for method, found, inference in infer(self, Plan(statistics, np.r_[C, start, end]), level):
        pairs = found.estimate[len(C) :].reshape(2, t).T.tolist()
        ends[method] = dict(zip(terms, pairs, strict=True))
        pulled = method == "bayesian" and any(
            penalised(self.posteriors[x]) for x in (model, against)
        )
        last = _remainder(larger, smaller, pulled)
        heads = {
            "term": np.repeat(terms, g + 1),
            "covariate": [*added, last] * t,
            "method": method,
        }
        numbers = {name: x[: len(C)] * known for name, x in found._asdict().items()}
        table = pd.DataFrame({**heads, **numbers, "inference": inference})
        tables.append(table.dropna(subset="covariate").drop(columns=["statistic", "p_value"]))
    table = pd.concat(tables, ignore_index=True)
    table.attrs = {"level": level, "against": against, "model": model, "ends": ends}  # to draw it
    return table


def _added_terms(larger: Design, smaller: Design) -> dict[str, list[int]]:
    """Return each term's columns that the smaller model lacks, in the order written."""
    old = {column.key for column in smaller.columns}
    terms = larger.terms_as_written
    new = {t.name: [j for j in t.positions if larger.columns[j].key not in old] for t in terms}
    return {name: positions for name, positions in new.items() if positions}


def _check_nested(
    model: str, against: str, larger: Likelihood, smaller: Likelihood, sample: Sample, adds: bool
) -> None:
    if not spans(larger, smaller, sample):
        reverse = spans(smaller, larger, sample)
        raise RegcompareError(
            f"{against!r} does not nest in {model!r}, so the change has no split by added term. "
            + (f"Swap them: model={against!r}, against={model!r}." if reverse else "")
            + ("" if reverse else "Name a nested pair with model= and against=, or use change().")
        )
    if not adds:
        raise RegcompareError(
            f"{model!r} adds no term to {against!r}, so there is nothing to split. Name a larger "
            "and a smaller model with model= and against=."
        )


def _remainder(larger: Likelihood, smaller: Likelihood, pulled: bool) -> str | None:
    """Name what the shares leave over; None where they leave nothing."""
    if larger.family.link.name != "identity":
        return "(nonlinearity)"
    if not (larger.is_linear and smaller.is_linear):
        return "(reweighting)"
    return "(priors)" if pulled else None


class Shares:
    """Minus G b, for the smaller model's columns `positions` and each group of added columns."""

    def __init__(
        self,
        model: str,
        design: Design,
        smaller: Likelihood,
        sample: Sample,
        positions: list[int],
        groups: list[list[int]],
    ) -> None:
        self.model, self.smaller = model, smaller
        self.added = [j for group in groups for j in group]
        self.columns = [design.columns[j] for j in self.added]
        self.member = linalg.block_diag(*(np.ones((len(group), 1)) for group in groups))
        self.T = smaller.basis.T[positions]
        # Centring the added columns keeps their digits, and only the intercept's G must undo it.
        self.shift = triangle_of(sample).means(self.columns) * smaller.design.has_intercept
        self.undo = np.outer(np.equal(positions, 0), self.shift)

        def summarise(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
            Z, X, w = self._block(rows)
            return gram(Z, w * rows.counts), cross(Z, X, w * rows.counts)

        own, mixed = sample.reduce(summarise, add_tuples, width=len(design.columns))
        self.root = inverse_root(own)
        self.slopes = self.root @ (self.root.T @ mixed)  # of the added columns on Z

    def _block(self, rows: Rows) -> tuple[Matrix, Matrix, np.ndarray]:
        block = self.smaller.block(rows)
        w = np.ones(rows.size) if block.w is None else block.w
        return block.Z, rows.compact(self.columns, self.shift), w

    def expand(self, beta: np.ndarray) -> Expansion:
        G = self.T @ self.slopes + self.undo
        jacobian = np.zeros((len(G) * self.member.shape[1], len(beta)))
        jacobian[:, self.added] = -(G[:, None, :] * self.member.T).reshape(len(jacobian), -1)

        response, added = self.root @ (self.T @ self.root).T, np.eye(len(beta))[self.added]
        split = beta[self.added, None] * self.member

        def direct(rows: Rows, moved: Moves | None) -> np.ndarray:
            Z, X, w = self._block(rows)
            pull, by_group = Z @ response * w[:, None], X @ split - Z @ (self.slopes @ split)
            if moved is not None:  # leaving a row out moves G and b at once
                h = w * squared_lengths(Z, self.root)
                pull /= np.where(h > FULL_LEVERAGE, np.inf, 1 - h)[:, None]
                left = Z @ self.slopes
                left -= np.asarray(X)
                left *= moved(added)
                by_group += left @ self.member
            return -(pull[:, :, None] * by_group[:, None, :]).reshape(rows.size, -1)

        return Expansion(jacobian @ beta, jacobian, direct)

    def reweighted(self, rows: Rows) -> Reweighted:
        Z, X, w = map(np.asarray, self._block(rows))

        def shares(beta: np.ndarray, weights: np.ndarray) -> np.ndarray:
            weights = weights * w
            picks = np.linalg.solve(grams(Z, weights), self.T.T[None])  # (draws, k, positions)
            G = np.stack([(pick @ Z.T * weights) @ X for pick in picks.transpose(2, 0, 1)], axis=1)
            products = (G + self.undo) * beta[:, None, self.added]
            return -(products @ self.member).reshape(len(beta), -1)

        return shares
