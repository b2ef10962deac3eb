"""Read expressions over column names, such as ``2 * C(g)[T.x] - log(z) = 1``.

A name may hold any character, so the text is not Python. The longest name that fits at each
point is swapped for a placeholder; what is left is parsed, and is never executed.
"""

import ast
import difflib
import functools
import itertools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from regcompare.errors import RegcompareError, listing
from regcompare.labels import label
from regcompare.results.quantity import Linear

_SYMBOL = re.compile(
    r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?!\w)|[<>=!]=|\*\*|[-+*/()<>=,&|]"
    r"|(abs|exp|log|sqrt)(?=\s*\()|(and|or|not)\b"
)
_SPELT = {"=": "==", "&": "and", "|": "or"}
_OPERATIONS: dict[Any, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}


def evaluate(text: str, names: Sequence[str], values: np.ndarray) -> np.ndarray:
    """Evaluate an expression in each row of `values`, which has a column for each name.

    It may use arithmetic, ``abs``, ``exp``, ``log``, ``sqrt``, inequalities, ``and``, ``or`` and
    ``not``. An inequality gives booleans.

    >>> evaluate("abs(g[T.a b]) > x > 0", ["x", "g[T.a b]"], np.array([[1, -2], [3, 2]]))
    array([ True, False])
    """

    def walk(node: ast.AST) -> Any:
        match node:
            case ast.Name(name) if name[0] == "_":
                return values[..., int(name[1:])]
            case ast.Constant(int(number) | float(number)):
                return np.float64(number)
            case ast.UnaryOp(ast.Not(), operand):
                return ~statement(operand)
            case ast.UnaryOp(op, operand):
                return _OPERATIONS[type(op)](walk(operand) * 1.0)
            case ast.BinOp(left, op, right):
                return _OPERATIONS[type(op)](walk(left) * 1.0, walk(right))
            case ast.BoolOp(op, parts):
                return functools.reduce(_OPERATIONS[type(op)], map(statement, parts))
            case ast.Call(ast.Name(name), [argument], []) if name[0] != "_":
                return getattr(np, name)(walk(argument))
            case ast.Compare(left, ops, rest) if all(type(op) in _OPERATIONS for op in ops):
                sides = [walk(side) for side in (left, *rest)]
                if any(np.isnan(side).any() for side in sides):
                    raise RegcompareError(f"{text!r} is undefined in some draws, as log(-1) is.")
                each = (_OPERATIONS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
                return functools.reduce(np.logical_and, each)
        raise RegcompareError(
            f"{text!r} must be one expression of arithmetic, abs, exp, log, sqrt and inequalities, "
            "such as 'a > b'. An exact equality has probability 0: ask for 'abs(a - b) < 0.1'."
        )

    def statement(node: ast.AST) -> Any:
        if (found := walk(node)).dtype != bool:
            raise RegcompareError(f"In {text!r}, and/or/not need inequalities: 'a > 0 and b > 0'.")
        return found

    with np.errstate(all="ignore"):
        return np.broadcast_to(walk(_parse(text, names)[0]), values.shape[:-1])


def linear_hypotheses(given: Any, names: Sequence[str]) -> tuple[Linear, list[str]]:
    """Return the quantity that is 0 under the hypotheses, and a label for each of its rows.

    `given` is text (``"a - b"``, ``"a = 1, b = 2"``, ``"a = b = 0"``), a list of texts, a mapping
    from label to text, a matrix R, or a pair (R, q) for ``R @ beta = q``.

    >>> found, labels = linear_hypotheses("2 * C(g)[T.x] = 1 + z", ["z", "C(g)[T.x]"])
    >>> found.L, found.shift
    (array([[-1.,  2.]]), array([-1.]))
    """
    texts = list(given.values()) if isinstance(given, Mapping) else given
    texts = [texts] if isinstance(texts, str) else texts
    if np.iterable(texts) and {isinstance(text, str) for text in texts} == {True}:
        found = [row for text in texts for row in _read_linear(text, names)]
        rows, labels = np.array([row for row, _ in found]), [name for _, name in found]
        if isinstance(given, Mapping):
            if len(given) != len(rows):
                raise RegcompareError("Each label must name one contrast, such as 'a - b'.")
            labels = [str(name) for name in given]
    else:
        rows = _read_matrix(given, len(names))
        labels = [f"c{i}" for i in range(len(rows))]
    for row, name in zip(rows, labels, strict=True):
        if not (np.isfinite(row).all() and row[:-1].any()):
            raise RegcompareError(f"{name!r} must give some coefficient a finite, nonzero weight.")
    return Linear(rows[:, :-1], rows[:, -1]), labels


def _read_matrix(given: Any, p: int) -> np.ndarray:
    paired = isinstance(given, tuple) and len(given) == 2 and np.ndim(given[0]) > 0
    R, q = given if paired else (given, 0.0)
    try:
        R = np.atleast_2d(np.asarray(R, dtype=float))
        return np.c_[R.reshape(len(R), p), -np.broadcast_to(np.ravel(q), len(R))]
    except (TypeError, ValueError):
        raise RegcompareError(
            f"A hypothesis is text such as 'a - b = 0', or a matrix with {p} columns, one for each "
            "coefficient."
        ) from None


def _read_linear(text: str, names: Sequence[str]) -> list[tuple[np.ndarray, str]]:
    """Return each hypothesis as its weights followed by a constant, with its own text."""

    def walk(node: ast.AST) -> np.ndarray:
        match node:
            case ast.Name(name) if name[0] == "_":
                return np.eye(1, len(names) + 1, int(name[1:]))[0]
            case ast.Constant(int(number) | float(number)):
                return np.r_[np.zeros(len(names)), number]
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                return _OPERATIONS[type(op)](walk(operand))
            case ast.BinOp(left, op, right):
                a, b, apply = walk(left), walk(right), _OPERATIONS[type(op)]
                if isinstance(op, ast.Add | ast.Sub):
                    return apply(a, b)
                if isinstance(op, ast.Mult | ast.Div) and not b[:-1].any():
                    return apply(a, b[-1])
                if not a[:-1].any() and isinstance(op, ast.Mult):
                    return a[-1] * b
                if not (a[:-1].any() or b[:-1].any()):
                    return np.r_[a[:-1], apply(a[-1], b[-1])]
        raise RegcompareError(
            f"{text!r} is not linear in the coefficients. Add or subtract multiples of them, as "
            "in '2 * a - b = 1'. An interaction's column is written 'a:b'."
        )

    tree, source = _parse(text, names)
    found = []
    with np.errstate(all="ignore"):
        for part in tree.elts if isinstance(tree, ast.Tuple) and tree.elts else [tree]:
            if isinstance(part, ast.Compare) and all(isinstance(op, ast.Eq) for op in part.ops):
                sides = [part.left, *part.comparators]
                for a, b in itertools.pairwise(sides):
                    found.append((walk(a) - walk(b), f"{source(a)} = {source(b)}"))
            else:
                found.append((walk(part), source(part)))
    return [(found[0][0], text.strip())] if len(found) == 1 else found


def _parse(text: str, names: Sequence[str]) -> tuple[ast.expr, Callable[[ast.expr], str]]:
    """Return the tree, with name j as ``_j``, and a function that writes a branch as text."""
    if not isinstance(text, str):
        raise RegcompareError(f"Give an expression as text, such as 'a > b', not {text!r}.")
    # Looser spellings are tried only if the verbatim ones fail, so they never change a meaning.
    for loose in (False, True):
        tokens, rest = _tokens(text, names, loose)
        with suppress(SyntaxError):
            if not rest:
                tree = ast.parse(" ".join(tokens), mode="eval").body
                return tree, lambda node: re.sub(
                    r"_(\d+)", lambda found: names[int(found[1])], ast.unparse(node)
                )
    if not rest:
        raise RegcompareError(
            f"{text!r} is not a whole expression. Check its brackets, and write products with *."
        )
    close = difflib.get_close_matches(re.split(r"\s[-+*/<>=]", rest)[0], names, n=1, cutoff=0.5)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    raise RegcompareError(
        f"In {text!r}, no coefficient's name fits at {rest!r}. {hint}The names are "
        f"{listing(names, 12)}."
    )


def _tokens(text: str, names: Sequence[str], loose: bool) -> tuple[list[str], str]:
    """Split the text into Python tokens, and return what could not be read."""
    tokens, rest = [], text.strip()
    while rest:
        fits = [(_fit(name, rest, loose), j) for j, name in enumerate(names)]
        size, j = max(fits)
        symbol = _SYMBOL.match(rest)
        if symbol and symbol.end() >= size + (not symbol[1]):  # a number wins a tie
            size, token = symbol.end(), _SPELT.get(symbol[0], symbol[0])
        elif size and sum(other == size for other, _ in fits) == 1:
            token = f"_{j}"
        else:
            break
        tokens.append(token)
        rest = rest[size:].lstrip()
    return tokens, rest


def _fit(name: str, text: str, loose: bool) -> int:
    """Return how many characters at the start of `text` spell `name`."""
    size = len(name) if text.startswith(name) else 0
    if loose and not size:
        pieces = re.findall(r"\w+|\S", name.replace("np.", ""))
        pattern = r"\s*(?:np\.)?".join("['\"]" if x in "'\"" else re.escape(x) for x in pieces)
        found = re.match(rf"(?:np\.)?{pattern}|{re.escape(label(name))}", text)
        size = found.end() if found else 0
    return 0 if re.match(r"[\w.(\[:]", text[size:]) else size
