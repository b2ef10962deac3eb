"""One factor of a formula, such as ``np.log(x)``, as Python code over columns."""

import ast
from collections.abc import Mapping
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from regcompare.design.frames import Array
from regcompare.design.resolver import Resolver, column_in
from regcompare.design.scope import Scope
from regcompare.design.transforms import Unlearnt
from regcompare.errors import RegcompareError


class Expression:
    """A factor's code, ready to run on any rows.

    Attributes
    ----------
    name : str
        The code as written, with Patsy's spacing.
    key : str
        The same for all spellings of one factor, such as ``log(x)`` and ``np.log(x)``.
    columns, required : tuple of str
        The columns read, and those of them whose missing values drop a row.
    variable : str or None
        The column, if the code is only ``x`` or ``C(x, ...)``.
    """

    def __init__(self, code: str, scope: Scope) -> None:
        try:
            tree = ast.parse(code, mode="eval").body
        except SyntaxError as error:
            raise RegcompareError(f"{code!r} is not a Python expression: {error.msg}.") from None
        if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.BitOr):
            raise RegcompareError(
                f"In {code!r}, | is Python's bitwise or: there are no random or absorbed effects. "
                "Add the group as C(g), pass cluster='g', or write I(a | b) for a logical or."
            )
        if any(isinstance(node, ast.Lambda | ast.comprehension) for node in ast.walk(tree)):
            raise RegcompareError(f"{code!r} holds a lambda or a loop. Use a named function.")
        names = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
        resolver = Resolver(code, scope)
        resolved = resolver.visit(tree)
        if not resolver.required:
            raise scope.unknown(names[-1] if names else code, f" {code!r} must read a column.")
        self.name, self.key = code, ast.unparse(resolved)
        self.columns = tuple(resolver.required)
        self.required = tuple(c for c in self.columns if resolver.required[c])
        self.compared, self.reckoned = resolver.compared, resolver.reckoned
        self.namespace = resolver.namespace
        self.bare = column_in(resolved) is not None
        match resolved:
            case ast.Call(ast.Name("C"), [first, *_]):
                resolved = first
        self.variable = column_in(resolved)

    def evaluate(
        self,
        columns: Mapping[str, Array],
        text: frozenset[str],
        freq: np.ndarray | None = None,
        partial: bool = False,
    ) -> Any:
        """Run the code on `columns`, of which those in `text` stand for plain strings."""
        if self.bare:
            return columns[self.columns[0]]
        data = {name: self._operand(name, columns[name], name in text) for name in self.columns}
        try:
            with np.errstate(all="ignore"):
                return eval(
                    self.key, {**self.namespace, "_data": data, "_context": (freq, partial)}
                )
        except Unlearnt:
            raise
        except NotImplementedError:
            raise RegcompareError(
                f"Some rows lie outside the range on which {self.name} was built. Fit it with "
                "lower_bound= and upper_bound=, or use cr(), which continues in a straight line."
            ) from None
        except Exception as error:
            raise RegcompareError(
                f"{self.name!r} could not be evaluated: {type(error).__name__}: {error}"
            ) from error

    def learn(self, unlearnt: Unlearnt) -> None:
        """Teach a transform what all the partitions had for it."""
        self.namespace[unlearnt.name].learn(unlearnt.lessons)

    def _operand(self, name: str, values: Array, is_text: bool) -> pd.Series:
        if name != self.variable:
            if is_text:
                return pd.Series(np.asarray(values, dtype=object), dtype=object)
            if values.dtype.kind in "iu":  # x**3 overflows even int64
                return pd.Series(values, dtype=float)
        return pd.Series(values, copy=True)  # the caller's function may write to it

    # The caller's functions may live in __main__ or a closure, which pickle cannot reach.
    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))

    def __setstate__(self, saved: bytes) -> None:
        vars(self).update(cloudpickle.loads(saved))
