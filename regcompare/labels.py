"""Names as a reader sees them, shared by plots and tables.

A Patsy column is factors joined by colons, each some Python code and perhaps a level:
``C(species)[T.Gentoo]:np.log(mass)``. Levels are free text and may hold colons and brackets,
so a level ends at the first bracket after which the rest still reads as factors.
"""

import ast
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from regcompare.errors import RegcompareError

Labels = Mapping[str, str | Mapping[Any, str]]

_SPLINES = {"bs", "cr", "cc", "te"}
_CODINGS = {"Sum": "sum", "Helmert": "Helmert", "Diff": "difference"}
_POWERS = {2: "²", 3: "³", 4: "⁴"}
_FACTOR_END = re.compile(r"(\.(?:Constant|Linear|Quadratic|Cubic)|(?<=\))\^\d+)?(?=:|$)|\[")
_LEVEL_END = re.compile(r"\](?=:|$)")


class _Factor(NamedTuple):
    code: str
    level: str | None


def label(name: str, labels: Labels | None = None) -> str:
    """Return a readable label for a Patsy column or term.

    Parameters
    ----------
    name : str
        A column, a term or a parameter.
    labels : mapping, optional
        The user's own words. A key is a column, a term, a variable or a default label. A
        value is text, or a mapping that renames the levels of a factor.

    Examples
    --------
    >>> label("C(species)[T.Gentoo]:np.log(mass)")
    'species: Gentoo × log(mass)'
    >>> label("I(age ** 2)", {"age": "Age"}), label("C(sex)[T.1]", {"sex": {1: "female"}})
    ('Age²', 'sex: female')
    """
    labels = _checked(labels)
    if (own := _own(name, labels)) is not None:
        return own
    if name.startswith("log_sigma[") and name.endswith("]"):
        return f"log sigma: {label(name[10:-1], labels)}"
    factors = _factors(name)
    if not factors:
        return name
    if len(factors) > 1 and (own := _own(":".join(f.code for f in factors), labels)) is not None:
        levels = level_label(name, labels)
        return f"{own}: {levels}" if levels else own
    parts = []
    for factor in factors:
        text, level = _code(factor.code, labels), _level(factor, labels)
        # A lone True is the variable itself, as a 0/1 column would be.
        plain = level is None or (factor.level == "T.True" and level == "True")
        parts.append(text if plain else f"{text}: {level}")
    return " × ".join(parts)


def level_label(name: str, labels: Labels | None = None) -> str:
    """Return a column's label without its term, for a row under that term's heading.

    >>> level_label("C(species)[T.Gentoo]"), level_label("mass")
    ('Gentoo', '')
    """
    labels = _checked(labels)
    levels = [_level(factor, labels) for factor in _factors(name) if factor.level is not None]
    own = _own(name, labels) if levels else None
    return " × ".join(map(str, levels)) if own is None else own


def model_label(name: str, labels: Labels | None = None) -> str:
    """Return a model's name as typed, unless the user's `labels` rename it."""
    own = _checked(labels).get(name, name)
    return name if isinstance(own, Mapping) else str(own)


def _checked(labels: Labels | None) -> Labels:
    if labels is None:
        return {}
    if not isinstance(labels, Mapping):
        raise RegcompareError('labels= takes a mapping, such as {"expend": "Spending per pupil"}.')
    return labels


def _own(name: str, labels: Labels) -> str | None:
    """Return the user's text for this very name, keyed as Patsy or as we would write it."""
    for key in (name, label(name)) if labels else ():
        if key in labels and not isinstance(labels[key], Mapping):
            return str(labels[key])
    return None


def _parse(code: str) -> ast.expr | None:
    try:
        return ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError):
        return None


@lru_cache(maxsize=4096)
def _factors(name: str) -> tuple[_Factor, ...]:
    """Split a name into its factors; there are none if it is not a Patsy name."""
    for end in _FACTOR_END.finditer(name):
        code = name[: end.start()]
        if _parse(code) is None:
            continue
        stops = [(end[0].lstrip(".") or None, end.end())]
        if end[0] == "[":
            closes = _LEVEL_END.finditer(name, end.end())
            stops = [(name[end.end() : close.start()], close.end()) for close in closes]
        for level, stop in stops:
            rest = _factors(name[stop + 1 :]) if stop < len(name) else ()
            if rest or stop == len(name):
                return (_Factor(code, level), *rest)
    return ()


def _called(node: ast.expr | None) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) and node.args else ""


def _code(code: str, labels: Labels) -> str:
    """Reword one factor's code: drop Patsy's wrappers and put in the user's names."""
    if (own := _own(code, labels)) is not None:
        return own

    def reword(node: Any) -> Any:
        called = _called(node)
        if called == "Q" and isinstance(node.args[0], ast.Constant):
            node = ast.Name(str(node.args[0].value))
        elif called in ("C", "I"):
            return reword(node.args[0])
        elif called in _SPLINES:
            return ast.Name(", ".join(ast.unparse(reword(a)) for a in node.args if _has_name(a)))
        if isinstance(node, ast.Name):
            own = labels.get(node.id, node.id)
            return ast.Name(node.id if isinstance(own, Mapping) else str(own))
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("np", "numpy"):
            return ast.Name(node.attr)
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, field, [reword(item) for item in value])
            elif isinstance(value, ast.AST) and not (field == "func" and type(value) is ast.Name):
                setattr(node, field, reword(value))
        match node:
            case ast.BinOp(ast.Name(base), ast.Pow(), ast.Constant(int(power))) if power in _POWERS:
                return ast.Name(base + _POWERS[power])
        return node

    tree = _parse(code)
    # Only calls are reworded: a name such as "10-20" from elsewhere stays as typed.
    return ast.unparse(reword(tree)) if isinstance(tree, ast.Call) else code


def _has_name(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Name) for part in ast.walk(node))


def _level(factor: _Factor, labels: Labels) -> str | None:
    code, level = factor
    if level is None:
        return None
    if _called(_parse(code)) in _SPLINES and level.isdigit():
        return f"spline {int(level) + 1}"
    # Other codings are not differences from a reference, so the label must say what they are.
    coding = next((c for c in _CODINGS if re.search(rf",\s*(contrast\s*=\s*)?{c}\b", code)), "")
    if level.startswith("T."):
        coding = ""
    level = level.removeprefix(f"{coding[:1] or 'T'}.")
    for key in (code, _code(code, {})):
        if isinstance(renamed := labels.get(key), Mapping):
            names = {_whole(str(old)): str(new) for old, new in renamed.items()}
            level = names.get(_whole(level), _whole(level))
            break
    else:
        level = _whole(level)
    return f"{level} ({_CODINGS[coding]} contrast)" if coding else level


def _whole(level: str) -> str:
    """Write the code 2.0 as 2: one missing value is enough to turn codes into floats."""
    return level[:-2] if re.fullmatch(r"-?\d+\.0", level) else level
