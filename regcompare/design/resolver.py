"""Settle what each name in a factor's code means, and rewrite the code to say so.

Every name is settled when the formula is read: it is a column, or a function or constant of
ours or the caller's. So we know which columns decide the rows, a column may be called ``log``
or ``C``, and a stray Python variable can never stand in for data.
"""

import ast
import copy
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from regcompare.design import operands
from regcompare.design.scope import Scope
from regcompare.design.transforms import BUILTINS, Remembered
from regcompare.errors import RegcompareError

_HANDLES_MISSING = {"fillna", "isna", "notna", "isnull", "notnull", "isnan"}
_LOOK_UP = {"map", "replace", "isin"}  # methods whose arguments are tables, not rows
_COLLECTIONS = list | tuple | range | np.ndarray | pd.Index | pd.api.extensions.ExtensionArray


class Resolver(ast.NodeTransformer):
    """Rewrite columns as ``_data['x']`` and note everything else that the code refers to."""

    def __init__(self, code: str, scope: Scope) -> None:
        self.code, self.scope = code, scope
        self.namespace: dict[str, Any] = {}
        self.required: dict[str, bool] = {}  # column: does a missing value drop the row?
        self.compared: dict[str, set[str]] = {}  # column: the labels that it is tested for
        self.reckoned: set[str] = set()  # columns that are used as numbers
        self._guarded = self._setting = False

    def column(self, name: str) -> ast.expr:
        if name not in self.scope.spelt:
            raise self.scope.unknown(name)
        name = self.scope.spelt[name]
        self.required[name] = self.required.get(name, False) or not self._guarded
        return ast.Subscript(ast.Name("_data", ast.Load()), ast.Constant(name), ast.Load())

    def bind(self, name: str, value: Any) -> ast.expr:
        """Refer to `value`, spelling NumPy's functions alike however they were imported."""
        if value is np or (callable(value) and vars(np).get(name) is value):
            self.namespace["np"] = np
            return ast.parse("np" if value is np else f"np.{name}", mode="eval").body
        self.namespace[name] = value
        return ast.Name(name, ast.Load())

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
            value = self._worked_out(node)
            is_table = isinstance(value, _COLLECTIONS | pd.Series | pd.DataFrame | dict)
            if is_table or (value is not None and pd.api.types.is_scalar(value)):
                code = ast.unparse(node)
                return self._constant("_" + code.replace("np.", "").encode().hex(), code, value)
        return super().visit(node)

    def _worked_out(self, node: ast.expr) -> Any:
        """Return the value of code that reads no column, such as ``train.x.mean()``, else None."""
        called = {id(x.func) for x in ast.walk(node) if isinstance(x, ast.Call)}
        names = [(x.id, id(x) in called) for x in ast.walk(node) if isinstance(x, ast.Name)]
        if any(name == "Q" if call else name in self.scope.spelt for name, call in names):
            return None
        namespace = {name: self.scope.outside(name, call) for name, call in names}
        try:
            return eval(ast.unparse(node), namespace)
        except Exception:  # it fails again, and is reported, when the factor is evaluated
            return None

    def _constant(self, name: str, code: str, value: Any) -> ast.expr:
        """Refer to a copy of `value`, unless it has a value for each row."""
        listed = isinstance(value, _COLLECTIONS) or hasattr(value, "shape")
        per_row = listed and getattr(value, "shape", None) != () and len(value) == self.scope.n_rows
        if isinstance(value, pd.DataFrame) or (
            (per_row or isinstance(value, pd.Series)) and not self._setting
        ):
            raise self.scope.unknown(
                code, " A Python variable has that name, but per-row values come only from data."
            )
        return self.bind(name, copy.deepcopy(value))

    def _visit_setting(self, node: ast.AST, is_setting: bool) -> Any:
        """Visit an argument. A setting, such as a list of levels, may have any length."""
        before, self._setting = self._setting, self._setting or is_setting
        visited = self.visit(node)
        self._setting = before
        return visited

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.scope.spelt:
            return self.column(node.id)
        value = self.scope.outside(node.id, called=False)
        if callable(value) or isinstance(value, ModuleType):
            return self.bind(node.id, value)
        return self._constant(node.id, node.id, value)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        base = node.value
        # With a column called np, np.log still means NumPy's.
        if isinstance(base, ast.Name) and base.id == "np" and hasattr(np, node.attr):
            return ast.Attribute(self.bind("np", np), node.attr, ast.Load())
        return self.generic_visit(node)

    def visit_keyword(self, node: ast.keyword) -> ast.AST:
        is_setting = node.arg in ("levels", "knots", "bins", "labels")
        node.value = self._visit_setting(node.value, is_setting)
        return node

    def _visit_method(self, node: ast.Call, name: str) -> ast.AST:
        before, self._guarded = self._guarded, self._guarded or name in _HANDLES_MISSING
        node.func = method = self.visit(node.func)
        node.args = [
            self._visit_setting(arg, name in _LOOK_UP or (name, i) == ("cut", 1))
            for i, arg in enumerate(node.args)
        ]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        self._guarded = before
        if name == "isin" and node.args:
            self._note_labels([method.value], getattr(node.args[0], "elts", []))
        elif name == "fillna" and node.args and column_in(method.value):
            method.value = self._cast(operands.fillable, method.value, node.args[0])
        elif ast.unparse(method.value) == "np":
            self._check_arguments(getattr(np, name, None), node)
        return node

    def _check_arguments(self, function: Any, node: ast.Call) -> None:
        """Refuse ``log(x, base)``, which NumPy reads as a place to put the answer."""
        if isinstance(function, np.ufunc) and len(node.args) > function.nin:
            raise RegcompareError(
                f"In {self.code!r}, {function.__name__}() has more arguments than its "
                f"{function.nin}. For a logarithm's base, write log2(x), log10(x) or "
                "I(log(x) / log(base))."
            )

    def _note_labels(self, sides: list[ast.expr], values: list[ast.expr]) -> None:
        constants = [x.value for x in values if isinstance(x, ast.Constant)]
        for name in _columns_among(sides):
            self.compared.setdefault(name, set()).update(c for c in constants if isinstance(c, str))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        if isinstance(function, ast.Attribute):
            return self._visit_method(node, function.attr)
        if not isinstance(function, ast.Name):
            return self.generic_visit(node)
        if function.id == "Q" and len(node.args) == 1:
            name = eval(ast.unparse(node.args[0]), self.scope.variables)
            return self.column(str(name))
        value = self.scope.outside(function.id, called=True)
        self._check_arguments(value, node)
        # In C(g, Sum), Sum is the contrast even if a column has that name.
        hidden = BUILTINS.keys() & self.scope.spelt.keys()
        node.args = [
            self.bind(arg.id, BUILTINS[arg.id])
            if (function.id, i) == ("C", 1) and isinstance(arg, ast.Name) and arg.id in hidden
            else self.visit(arg)
            for i, arg in enumerate(node.args)
        ]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if hasattr(value, "__patsy_stateful_transform__"):
            count = sum(isinstance(x, Remembered) for x in self.namespace.values())
            name = f"_{function.id}_{count}"
            node.func = self.bind(name, Remembered(name, value.__patsy_stateful_transform__))
            node.args.insert(0, ast.Name("_context", ast.Load()))
        else:
            node.func = self.bind(function.id, value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        for side in (node.left, *node.comparators):
            if isinstance(side, ast.BinOp) and isinstance(side.op, ast.BitAnd | ast.BitOr):
                ends = (side.left, side.right)
                if any(isinstance(x, ast.Constant | ast.UnaryOp) for x in ends):
                    raise RegcompareError(
                        f"In {self.code!r}, Python works out {ast.unparse(side)} before it "
                        "compares. Put each comparison in brackets, as in I((a > 1) & (b == 2))."
                    )
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        self._note_labels(sides, sides if isinstance(node.ops[0], ast.Eq | ast.NotEq) else [])
        if any(isinstance(x, ast.Constant) and not isinstance(x.value, str) for x in sides):
            self.reckoned |= _columns_among(sides)
        if column_in(sides[0]) and isinstance(sides[1], ast.Constant | ast.UnaryOp | ast.Name):
            node.left = self._cast(operands.comparable, sides[0], sides[1])
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.BitXor) and not isinstance(node.right, ast.Compare):
            power = ast.unparse(node).replace(" ^ ", "**")
            raise RegcompareError(
                f"In {self.code!r}, ^ is Python's exclusive or, not a power. Write I({power})."
            )
        self.generic_visit(node)
        self.reckoned |= _columns_among([node.left, node.right])
        if isinstance(node.op, ast.Add | ast.Sub | ast.BitAnd | ast.BitOr):
            adds = isinstance(node.op, ast.Add | ast.Sub)
            cast = operands.counted if adds else operands.logical
            node.left, node.right = self._cast(cast, node.left), self._cast(cast, node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Invert):
            node.operand = self._cast(operands.logical, node.operand)
        elif isinstance(node.op, ast.USub) and not isinstance(node.operand, ast.Constant):
            node.operand = self._cast(operands.counted, node.operand)
        return node

    def _cast(self, function: Any, *nodes: ast.expr) -> ast.expr:
        return ast.Call(self.bind(f"_{function.__name__}", function), list(nodes), [])


def _columns_among(nodes: list[ast.expr]) -> set[str]:
    return {name for name in map(column_in, nodes) if name is not None}


def column_in(node: ast.expr) -> str | None:
    match node:
        case ast.Subscript(ast.Name("_data"), ast.Constant(str(name))):
            return name
    return None
