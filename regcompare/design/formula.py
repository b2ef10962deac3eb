"""Read a formula with Patsy, refusing spellings that would silently mean something else."""

import keyword
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import patsy
from patsy.parse_formula import ParseNode, parse_formula

from regcompare.design.expression import Expression
from regcompare.design.scope import Scope
from regcompare.errors import RegcompareError

MAX_COLUMNS = 5000

_PLAIN = ("PYTHON_EXPR", ":", "*")  # operands that cannot add or remove the intercept
_STRINGS = r"""("[^"]*"|'[^']*')"""
_DOT = re.compile(_STRINGS + r"""|(?<![\w.)\]"'])\.(?![\w.])""")


@dataclass(frozen=True)
class Formula:
    """The outcome's factors, and the terms as tuples of factors. The intercept is ``()``."""

    text: str
    outcome: tuple[Expression, ...]
    terms: tuple[tuple[Expression, ...], ...]
    slashes: tuple[tuple[str, str], ...] = ()  # the keys either side of each a / b

    @property
    def predictors(self) -> list[Expression]:
        return [factor for term in self.terms for factor in term]


def quoted(name: str) -> str:
    """Spell a column as a formula must.

    >>> quoted("age"), quoted("my x")
    ('age', 'Q("my x")')
    """
    if name.isidentifier() and not keyword.iskeyword(name):
        return name
    return f"Q({name!r})" if '"' in name or "\\" in name else f'Q("{name}")'


def read_formula(
    text: str, scope: Scope, *, taken: Collection[str] = (), one_sided: bool = False
) -> Formula:
    """Parse `text`. A dot stands for every column but the outcome's and those in `taken`."""
    if not isinstance(text, str):
        raise RegcompareError(
            f"A formula is text such as 'y ~ x', not {type(text).__name__}. It comes before data."
        )
    try:
        return _read(text, scope, taken, one_sided)
    except (patsy.PatsyError, RegcompareError) as error:
        unquoted = re.sub(_STRINGS, "", text)
        for name in sorted(scope.columns, key=len, reverse=True):
            awkward = quoted(name) != name and name == name.strip() and re.search(r"[^\d.]", name)
            if awkward and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", unquoted):
                raise RegcompareError(
                    f"The column {name!r} is not a Python name. Write it as {quoted(name)}."
                ) from None
        if isinstance(error, RegcompareError):
            raise
        raise RegcompareError(f"{error}\nArithmetic goes inside I(), as in I(x / 10).") from None


def _read(text: str, scope: Scope, taken: Collection[str], one_sided: bool) -> Formula:
    left, tilde, _ = text.partition("~")
    if one_sided and left.strip() and tilde:
        raise RegcompareError(f"{text!r} must have no outcome: write it like '~ group'.")
    if not one_sided and not (tilde and left.strip()):
        raise RegcompareError(f"{text!r} has no outcome: write it like 'y ~ x'.")

    expressions: dict[str, Expression] = {}

    def resolve(terms: list[Any]) -> tuple[tuple[Expression, ...], ...]:
        distinct: dict[frozenset[str], tuple[Expression, ...]] = {}
        for term in terms:
            for code in (f.code for f in term.factors if f.code not in expressions):
                expressions[code] = Expression(code, scope)
            factors = {expressions[f.code].key: expressions[f.code] for f in term.factors}
            distinct.setdefault(frozenset(factors), tuple(factors.values()))
        return tuple(distinct.values())

    full = text
    if any(match[1] is None for match in _DOT.finditer(text)):
        first = resolve(patsy.ModelDesc.from_formula(f"{left} ~ 1").lhs_termlist)
        used = {c for term in first for factor in term for c in factor.columns} | set(taken)
        # Patsy removes a term only if it is spelt alike, so follow the formula's own quotes.
        spelt = {c: f"Q({c!r})" if f"Q({c!r})" in text else quoted(c) for c in scope.columns}
        rest = " + ".join(spelt[c] for c in scope.columns if c not in used) or "1"
        full = _DOT.sub(lambda match: match[1] or f"({rest})", text)

    tree = _balanced(parse_formula(full))
    if len(tree.args) == 2:
        _check_outcome(tree.args[0], left.strip())
    _count_terms(tree.args[-1])
    description = patsy.ModelDesc.from_formula(tree)
    outcome = tuple(term[0] for term in resolve(description.lhs_termlist))
    terms = resolve(description.rhs_termlist)
    pairs = [pair for pair in _slashes(tree) if expressions.keys() >= set(pair)]
    slashes = tuple((expressions[a].key, expressions[b].key) for a, b in pairs)
    formula = Formula(text, outcome, terms, slashes)
    if not terms:
        raise RegcompareError(f"{text!r} has no terms. For the mean alone, write '~ 1'.")
    check_outcome_absent(outcome, formula)
    for name in (c for x in formula.predictors for c in x.columns if c not in text):
        if re.fullmatch(r"Unnamed: \d+", name):
            raise RegcompareError(
                f"The dot in {text!r} takes in the column {name!r}, which had no header and is "
                "likely a saved row number. Drop or rename it, or use read_csv(..., index_col=0)."
            )
    return formula


def check_outcome_absent(outcome: tuple[Expression, ...], formula: Formula) -> None:
    """Refuse a predictor that is the outcome, or a function of its one column."""
    for y in outcome:
        for x in formula.predictors:
            alone = len(outcome) == 1 and len(y.columns) == 1 and x.columns == y.columns
            if x.key == y.key or alone:
                raise RegcompareError(
                    f"The outcome {y.name} is also a predictor in {formula.text!r}. Remove "
                    f"{x.name}; if it is a lag, compute it as a column first."
                )


def _slashes(node: Any) -> Iterator[tuple[str, str]]:
    if node.type == "/" and all(arg.type == "PYTHON_EXPR" for arg in node.args):
        yield node.args[0].token.extra, node.args[1].token.extra
    for arg in node.args:
        yield from _slashes(arg)


def _balanced(node: Any) -> Any:
    """Regroup long sums as shallow trees, since Patsy recurses once for each plus sign."""
    plain, plus = [], node
    while node.type == "+" and len(node.args) == 2 and node.args[1].type in _PLAIN:
        node, last = node.args
        plain.append(last)
    node.args = [_balanced(arg) for arg in node.args]

    def added(a: Any, b: Any) -> Any:
        return ParseNode("+", plus.token, [a, b], patsy.Origin.combine([a, b]))

    def summed(nodes: list[Any]) -> Any:
        half = len(nodes) // 2
        return added(summed(nodes[:half]), summed(nodes[half:])) if half else nodes[0]

    return added(node, summed(plain[::-1])) if plain else node


def _check_outcome(node: Any, text: str) -> None:
    parts = node.args if node.type == "+" and len(node.args) == 2 else [node]
    if any(part.type != "PYTHON_EXPR" for part in parts):
        raise RegcompareError(
            f"Left of ~, {text!r} is read as formula operators, not arithmetic. Write I({text})."
        )


def _count_terms(node: Any) -> int:
    """Bound the terms that `node` expands to, and refuse operators that would do nothing."""
    if not node.args:
        return int(node.type == "PYTHON_EXPR")
    counts = [_count_terms(arg) for arg in node.args]
    count = sum(counts)
    if len(node.args) == 2 and node.type != "+":
        left, right = node.args
        written = [arg.origin.relevant_code() for arg in node.args]
        if node.type == "**" and counts[0] == 1:
            raise RegcompareError(
                f"In a formula ** crosses terms, so {'**'.join(written)} is just {written[0]}. "
                f"For a power, write I({'**'.join(written)})."
            )
        if node.type in ("*", ":") and counts[0] == 1 and written[0] == written[1]:
            raise RegcompareError(
                f"{node.type.join(written)} is just {written[0]}. Write I({written[0]}**2)."
            )
        if node.type == "-" and counts[1] and not set(_terms(right)) & set(_terms(left)):
            raise RegcompareError(
                f"In a formula - removes a term, and {written[1]} is not among those before it. "
                f"For a difference, write I(a - {written[1]})."
            )
        if node.type in ("*", ":"):
            count = math.prod(counts) + (count if node.type == "*" else 0)
        elif node.type == "**" and right.type == "NUMBER" and written[1].isdigit():
            orders = range(1, min(int(written[1]), counts[0]) + 1)
            count = sum(math.comb(counts[0], order) for order in orders)
    if count > MAX_COLUMNS:
        raise RegcompareError(
            f"The formula expands to more than {MAX_COLUMNS:,} terms, which is the limit. "
            "Use fewer interactions."
        )
    return count


def _terms(node: Any) -> tuple:
    return patsy.desc.Evaluator().eval(node).terms
