"""Standardized coefficients, as linear functions of the fitted ones.

Standardizing a model's inputs does not change the model, only its coordinates: put x = m + s z
into each column and multiply out. So nothing is refitted, and a posterior keeps its priors.
"""

import ast
import copy
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from regcompare.design import Column, Design, Rows
from regcompare.design.rows import Part
from regcompare.errors import RegcompareError, check_choice
from regcompare.results.quantity import Inference, Linear
from regcompare.results.variables import population
from regcompare.solve.triangle import Triangle, reduce_rows, triangle_of

if TYPE_CHECKING:
    from regcompare.results.result import Result

KINDS = ("basic", "2sd", "refit")

# A product of factors (a + b z), each given as (the key of input z, a, b).
Product = list[tuple[str, float, float]]


def scales_outcome(result: "Result", kind: str) -> bool:
    """Whether the outcome is standardized too, as it is in a linear model but for "2sd"."""
    family = result.family
    return kind != "2sd" and family.link.name == "identity" and family.extra[:1] == ("sigma",)


def standardized(result: "Result", kind: str, level: float) -> Inference:
    """Estimate the standardized coefficients, taking the means and SDs as known."""
    check_choice("standardize", kind, KINDS)
    design, nobs = result.design, result.nobs
    triangle = triangle_of(design.sample, precision=False)
    centre, unit = 0.0, 1.0
    if scales_outcome(result, kind):
        centre, unit = triangle.means(design.outcome)[0], _sds(triangle, design.outcome, nobs)[0]
        centre -= triangle.mean[-1] if len(triangle.mean) > len(triangle.position) else 0.0
    if kind != "basic":
        K, constant = _change_of_inputs(design, nobs, kind)
        known = np.where(np.isnan(K[:, 0]), np.nan, 1.0)
        found = result.infer(Linear(np.nan_to_num(K) / unit, -centre * constant / unit), level)
        return Inference(*(np.array(found) * known))
    table = np.array(result.infer_coefficients(level))
    table[:4] *= _sds(triangle, design.columns, nobs) / unit
    if design.has_intercept:  # that of the centred columns
        at_means = Linear(triangle.means(design.columns)[None] / unit, -centre / unit)
        table[:, :1] = result.infer(at_means, level)
    return Inference(*table)


def _sds(triangle: Triangle, columns: Sequence[Column], nobs: int) -> np.ndarray:
    lengths = np.hypot.reduce(triangle.centred(columns), axis=0, initial=0.0)
    return lengths * np.sqrt(nobs / triangle.total / max(nobs - 1, 1))


def _change_of_inputs(design: Design, nobs: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Return K with X = X* K, for the design X* of standardized inputs, and c with 1 = X* c."""
    products = _products(design, nobs, kind)
    expansions: list[dict[Column, float]] = []
    starred = []
    for column in design.columns:
        fixed = [part for part in column.parts if part.factor not in products]
        pieces = [piece for part in column.parts for piece in products.get(part.factor, [])]
        starred.append(_column(fixed + [Part(key) for key, _, _ in pieces]))
        expansions.append(defaultdict(float))
        for picks in itertools.product((False, True), repeat=len(pieces)):
            pairs = list(zip(pieces, picks, strict=True))
            if weight := math.prod(b if picked else a for (_, a, b), picked in pairs):
                parts = [Part(key) for (key, _, _), picked in pairs if picked]
                expansions[-1][_column(fixed + parts)] += weight

    # Each monomial is some combination of X*'s columns whatever the data, so made-up rows find it.
    monomials = list(dict.fromkeys([_column([]), *(c for each in expansions for c in each)]))
    rows = _generic_rows(design)
    X, M = rows.matrix(starred), rows.matrix(monomials)
    inverse = np.linalg.pinv(X, rcond=1e-10)
    shares = inverse @ M
    shares[np.abs(shares) < 1e-10] = 0.0
    if np.abs(X @ shares - M).max() > 1e-6:
        raise RegcompareError(
            f"Centring its inputs would turn {design.formula.text!r} into another model, since it "
            "lacks an intercept or a term that lies under an interaction or a power. Add that, or "
            "use standardize='basic'."
        )
    weights = np.array([[each.get(c, 0.0) for each in expansions] for c in monomials])
    K = shares @ weights
    K[np.einsum("ij,ji->i", inverse, X) < 1 - 1e-6] = np.nan  # an input that appears twice
    return K, shares[:, 0]


def _column(parts: list[Part]) -> Column:
    return Column(tuple(sorted(parts)), "", "")


def _generic_rows(design: Design) -> Rows:
    """Make up rows with random numbers and, for each term, every combination of its levels."""
    rng, factors = np.random.default_rng(0), design.factors
    blocks = []
    for term in design.terms:
        levels = {key: len(own) for key in term.factors if (own := factors[key].levels)}
        repeats = 2 + math.prod(factors[key].width for key in term.factors)
        cells = np.indices([repeats, *levels.values()]).reshape(len(levels) + 1, -1)
        block = {
            key: rng.integers(len(factor.levels), size=cells.shape[1])
            if factor.levels
            else rng.uniform(-1.5, 1.5, (cells.shape[1], factor.width)).squeeze()
            for key, factor in factors.items()
        }
        blocks.append((cells.shape[1], block | dict(zip(levels, cells[1:], strict=True))))
    values = {key: np.concatenate([block[key] for _, block in blocks]) for key in factors}
    return Rows(sum(size for size, _ in blocks), values)


def _products(design: Design, nobs: int, kind: str) -> dict[str, Product]:
    """Write each numeric factor that is to be standardized in terms of standardized inputs.

    An input is a factor as written, such as ``log(x)``. But a product or power of other inputs,
    such as ``I(x**2)``, follows them, and a spline's basis has no units and is left alone.
    """
    sample = design.sample
    used = dict.fromkeys(key for term in design.terms for key in term.factors)
    keys = [k for k in used if design.factors[k].levels is None and design.factors[k].width == 1]
    pieces = {key: _pieces(ast.parse(key, mode="eval").body) for key in keys}
    inputs: dict[str, tuple[float, float]] = {}
    products: dict[str, Product] = {}

    def as_input(key: str, piece: ast.expr) -> tuple[str, float, float] | None:
        """Return a piece of factor `key` as a + b z, if it is that for some input z."""
        expression = copy.copy(design.factors[key].expression)
        expression.key = ast.unparse(piece)
        for other, (mean, sd) in inputs.items():
            if set(design.factors[other].expression.columns) <= set(expression.columns):
                value = np.asarray(expression.evaluate(sample.raw.columns, sample.raw.text), float)
                z = (sample.rows.values[other] - mean) / sd
                if value.shape == z.shape and np.ptp(z) > 0:
                    b, a = np.polyfit(z, value, 1)
                    if np.abs(a + b * z - value).max() <= 1e-9 * abs(b) + 1e-13 * abs(a):
                        return other, a, b
        return None

    for key in sorted(keys, key=lambda key: len(pieces[key][1])):
        multiple, nodes = pieces[key]
        found = [as_input(key, node) for node in nodes]
        if found and all(found):
            products[key] = [piece for piece in found if piece]
            first, a, b = products[key][0]
            products[key][0] = first, a * multiple, b * multiple
            continue
        mean, sd = _moments(design, key, nobs)
        if kind == "2sd":
            mean, sd = (0.0, 1.0) if _is_binary(design, key) else (mean, 2 * sd)
        inputs[key] = mean * (abs(mean) > 1e-10 * sd), sd or 1.0
        products[key] = [(key, *inputs[key])]
    return products


def _pieces(node: ast.expr) -> tuple[float, list[ast.expr]]:
    """Split code such as ``I(x**2 * z / 10)`` into a number and the pieces that it multiplies."""
    match node:
        case ast.Constant(int(number) | float(number)):
            return number, []
        case ast.Call(ast.Name("I"), [inner]):
            return _pieces(inner)
        case ast.Call(ast.Attribute(ast.Name("np"), "square"), [base]):
            return _pieces(ast.BinOp(base, ast.Mult(), base))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power) | float(power))) | ast.Call(
            ast.Attribute(ast.Name("np"), "power"), [base, ast.Constant(int(power))]
        ) if power in range(1, 13):
            multiple, nodes = _pieces(base)
            return multiple**power, nodes * int(power)
        case ast.BinOp(left, ast.Mult(), right):
            (a, first), (b, second) = _pieces(left), _pieces(right)
            return a * b, first + second
        case ast.BinOp(left, ast.Div(), ast.Constant(int(number) | float(number))):
            multiple, nodes = _pieces(left)
            return multiple / number, nodes
    return 1.0, [node]


def _moments(design: Design, key: str, nobs: int) -> tuple[float, float]:
    sample, column = design.sample, [_column([Part(key)])]
    triangle = triangle_of(sample, precision=False)
    if column[0] not in triangle.position:  # as x in g + g:x
        triangle = reduce_rows(
            sample, [_column([]), *column], lambda rows: population(sample, rows)
        )
    return triangle.means(column)[0], _sds(triangle, column, nobs)[0]


def _is_binary(design: Design, key: str) -> bool:
    def first_three(values: np.ndarray) -> np.ndarray:
        return np.unique(values)[:3]

    sample = design.sample
    if len(first_three(sample.pilot(100).values[key])) > 2:
        return False
    return len(sample.reduce(lambda rows: first_three(rows.values[key]), np.union1d)) == 2
