"""Let Patsy decide how terms are coded, and turn its answer into columns.

Patsy is shown a stand-in for each factor that carries only its levels or width, so its choice
of full or reduced contrasts and its column names cost nothing on long data.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import patsy
import patsy.builtins

from regcompare.design.factors import Factor
from regcompare.design.formula import MAX_COLUMNS, Formula
from regcompare.design.rows import INTERCEPT, Column, Part
from regcompare.errors import RegcompareError, warn


@dataclass(frozen=True)
class Term:
    """A term's name, the keys of its factors, and the positions of its columns."""

    name: str
    factors: tuple[str, ...]
    positions: tuple[int, ...]

    def contains(self, inner: "Term") -> bool:
        """Tell whether this is an interaction of `inner` with something more."""
        return set(inner.factors) < set(self.factors)


@dataclass(frozen=True)
class _StandIn:
    """Patsy's factor protocol, without data."""

    key: str
    code: str = field(compare=False)
    factor: Factor = field(compare=False)
    contrast: Any = field(compare=False)
    origin = None

    def name(self) -> str:
        return self.code

    def memorize_passes_needed(self, state: dict, environment: Any) -> int:
        return 0

    def eval(self, state: dict, data: Any) -> Any:
        if self.factor.levels is None:
            return np.zeros((1, self.factor.width))
        return patsy.builtins.C([], self.contrast, self.factor.levels)

    def part(self, j: int, contrast: Any) -> tuple[Part, str]:
        """Return this factor's column `j`, and its share of a column's key."""
        if contrast is None:
            return Part(self.key, j if self.factor.width > 1 else -1), f"{self.key}[{j}]"
        coding = contrast.matrix[:, j].astype(float).tobytes()
        identity = self.key
        if self.contrast is None and self.factor.expression.variable is not None:
            identity = self.factor.expression.variable  # g and C(g) are one factor
        return Part(self.key, contrast=coding), identity + contrast.column_suffixes[j]


def code_terms(
    formula: Formula, factors: Mapping[str, Factor], contrasts: Mapping[str, Any]
) -> tuple[tuple[Column, ...], tuple[Term, ...]]:
    """Return the design's columns and terms, in Patsy's order."""
    _check_size(formula, factors)
    for pair in formula.slashes:
        if all(key in factors and factors[key].levels is None for key in pair):
            a, b = (factors[key].expression.name for key in pair)
            warn(
                f"In a formula, {a} / {b} means {a} + {a}:{b}. Write that if you mean it, or "
                f"I({a} / {b}) for the ratio."
            )
    termlist = [
        patsy.Term([_StandIn(x.key, x.name, factors[x.key], contrasts[x.key]) for x in term])
        for term in formula.terms
    ]
    try:
        (info,) = patsy.design_matrix_builders([termlist], lambda: [{}], patsy.EvalEnvironment([]))
    except (patsy.PatsyError, ValueError, AttributeError, IndexError) as error:
        raise RegcompareError(
            f"The factors of {formula.text!r} could not be coded: {error}. Name a reference level "
            "as C(g, Treatment('a'))."
        ) from None

    columns: list[Column] = []
    terms = []
    names = info.column_names
    for term, subterms in info.term_codings.items():
        first = len(columns)
        for subterm in subterms:
            choices = []
            for factor in subterm.factors:
                contrast = subterm.contrast_matrices.get(factor)
                width = factor.factor.width if contrast is None else contrast.matrix.shape[1]
                choices.append([factor.part(j, contrast) for j in range(width)])
            # Patsy lets the leftmost factor vary fastest.
            for picked in itertools.product(*reversed(choices)):
                parts = tuple(sorted(part for part, _ in picked))
                key = ":".join(sorted(piece for _, piece in picked))
                columns.append(Column(parts, names[len(columns)], key) if parts else INTERCEPT)
        keys = tuple(factor.key for factor in term.factors)
        terms.append(Term(term.name(), keys, tuple(range(first, len(columns)))))
    return tuple(columns), tuple(terms)


def _check_size(formula: Formula, factors: Mapping[str, Factor]) -> None:
    def fewest(key: str) -> int:
        levels = factors[key].levels
        return factors[key].width if levels is None else len(levels) - 1

    for x in formula.predictors:
        levels = factors[x.key].levels
        if levels is not None and len(levels) == 1:
            raise RegcompareError(
                f"{x.name} has the single level {levels[0]!r} in the rows used, so there is "
                "nothing to compare. Remove it from the formula."
            )
        if x.name == "Intercept":
            raise RegcompareError('A column called Intercept must be written Q("Intercept").')
    count = sum(math.prod(fewest(x.key) for x in term) for term in formula.terms)
    if count > MAX_COLUMNS:
        raise RegcompareError(
            f"{formula.text!r} needs at least {count:,} columns, and the limit is "
            f"{MAX_COLUMNS:,}. Use fewer interactions, or merge levels."
        )
