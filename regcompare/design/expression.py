"""One factor of a formula, such as ``np.log(x)``, as Python code over columns.

Every name is settled when the formula is read: it is a column, or a function or constant of
ours or the caller's. So we know which columns decide the rows, a column may be called ``log``
or ``C``, and a stray Python variable can never stand in for data.
"""

import ast
import builtins
import copy
import difflib
import unicodedata
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from regcompare.design.frames import Array
from regcompare.design.transforms import BUILTINS, Moments, Standardize
from regcompare.errors import RegcompareError, caller, listing

_HANDLES_MISSING = {"fillna", "isna", "notna", "isnull", "notnull", "isnan"}
_FROM_R = {
    "factor": "C(x)",
    "relevel": "C(x, Treatment('level'))",
    "poly": "x + I(x**2)",
    "ns": "cr(x, df=4, constraints='center')",
    "cbind": "successes + failures ~ ...",
    "offset": "the offset= or exposure= option",
    "ifelse": "np.where(condition, a, b)",
}


class Scope:
    """What a name can mean: the data's columns, then our functions and the caller's variables."""

    def __init__(self, columns: Sequence[str], n_rows: int | None) -> None:
        frame, _ = caller()
        self.columns, self.n_rows = list(columns), n_rows
        # Python's parser normalises names, so the micro sign in a formula arrives as a mu.
        self.spelt = {unicodedata.normalize("NFKC", c): c for c in columns}
        self.spelt.update(zip(columns, columns, strict=True))
        self.variables = {**frame.f_globals, **frame.f_locals}

    def outside(self, name: str, called: bool) -> Any:
        """Return the function, module or constant called `name`."""
        if name in self.variables:
            value = self.variables[name]
            origin = str(getattr(value, "__module__", "")).partition(".")[0]
            # A logger called log, a constant called C or math.log must not hide our functions.
            unfit = (called and not callable(value)) or origin in ("math", "patsy")
            if not (unfit and name in BUILTINS):
                return value
        if name in BUILTINS:
            return BUILTINS[name]
        if name == "pd":
            return pd
        if hasattr(builtins, name):
            return getattr(builtins, name)
        if not called:
            raise self.unknown(name)
        way_out = f"Use {_FROM_R[name]}." if name in _FROM_R else "Define or import it first."
        raise RegcompareError(f"The formula calls {name}(), which is not defined. {way_out}")

    def unknown(self, name: str, aside: str = "") -> RegcompareError:
        """Return the error for a missing column, with the likeliest cause."""
        bare = {c.strip().strip("\ufeff\"'").strip(): c for c in self.columns}
        packed = [s for s in ";\t|," if any(name in c and s in c for c in self.columns)]
        lowered = {c.lower(): c for c in self.columns}
        close = difflib.get_close_matches(name.lower(), lowered, n=1)
        unnamed = sum(c.startswith("Unnamed: ") for c in self.columns)
        if name in bare:
            hint = (
                f"The header {bare[name]!r} has stray characters round it. Remove them, as with "
                "data.columns = data.columns.str.strip(), or read_csv(..., skipinitialspace=True)."
            )
        elif packed:
            hint = (
                f"The file was not split into columns: one is called {self.columns[0][:60]!r}. "
                f"Read it with pandas.read_csv(..., sep={packed[0]!r})"
                + (", adding decimal=',' if it has decimal commas." if packed[0] == ";" else ".")
            )
        elif close:
            hint = f"Did you mean {lowered[close[0]]!r}?"
        elif len(self.columns) == 1 or unnamed > len(self.columns) / 2 or "sep=" in self.columns:
            hint = (
                f"The columns are {listing(self.columns)}, so the file's first line may not be its "
                "header. Skip the lines above that with pandas.read_csv(..., skiprows=...)."
            )
        else:
            hint = f"The columns are {listing(self.columns, 12)}."
        return RegcompareError(f"The data have no column {name!r}.{aside} {hint}")


class Unlearnt(Exception):
    """A stateful transform met only part of the rows. It carries what they have to teach."""

    def __init__(self, name: str, lessons: list[Any]) -> None:
        super().__init__(name, lessons)
        self.name, self.lessons = name, lessons

    def merged(self, other: "Unlearnt") -> "Unlearnt":
        return Unlearnt(self.name, self.lessons + other.lessons)


class _Remembered:
    """A stateful transform that learns from the fitted rows and replays that ever after."""

    def __init__(self, name: str, kind: type) -> None:
        self.name, self.state, self.learnt = name, kind(), False

    def learn(self, lessons: list[Any]) -> None:
        for args, kwargs in lessons:
            self.state.memorize_chunk(*args, **kwargs)
        self.state.memorize_finish()
        self.learnt = True

    def __call__(self, context: tuple[Any, bool], /, *args: Any, **kwargs: Any) -> Any:
        if not self.learnt:
            freq, partial = context
            lesson = (args, kwargs)  # a spline's knots need every value
            if isinstance(self.state, Standardize):
                lesson = ((Moments.of(args[0], freq),), {})
            if partial:
                raise Unlearnt(self.name, [lesson])
            self.learn([lesson])
        return self.state.transform(*args, **kwargs)

    # Patsy's splines refuse to be pickled, though their state is plain arrays.
    def __getstate__(self) -> tuple:
        return self.name, type(self.state), vars(self.state), self.learnt

    def __setstate__(self, saved: tuple) -> None:
        self.name, kind, state, self.learnt = saved
        self.state = kind()
        self.state.__dict__ = state


def _counted(value: Any) -> Any:
    """Let True + True be 2, where NumPy makes it True."""
    return value * 1.0 if getattr(getattr(value, "dtype", None), "kind", "") == "b" else value


def _logical(value: Any) -> Any:
    """Let a 0/1 column, widened to float, stand beside &, | and ~."""
    is_float = getattr(getattr(value, "dtype", None), "kind", "") == "f"
    return value == 1 if is_float and np.isin(value, (0, 1)).all() else value


class _Resolver(ast.NodeTransformer):
    """Rewrite columns as ``_data['x']`` and note everything else that the code refers to."""

    def __init__(self, code: str, scope: Scope) -> None:
        self.code, self.scope = code, scope
        self.namespace: dict[str, Any] = {}
        self.required: dict[str, bool] = {}  # column: does a missing value drop the row?
        self.compared: set[str] = set()  # columns that are tested for their labels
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
        if value is np or (callable(value) and getattr(np, name, None) is value):
            self.namespace["np"] = np
            return ast.parse("np" if value is np else f"np.{name}", mode="eval").body
        self.namespace[name] = value
        return ast.Name(name, ast.Load())

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.scope.spelt:
            return self.column(node.id)
        value = self.scope.outside(node.id, called=False)
        if callable(value) or isinstance(value, ModuleType):
            return self.bind(node.id, value)
        listed = isinstance(value, list | tuple | range | pd.Index) or np.ndim(value) > 0
        per_row = listed and (len(value) == self.scope.n_rows or isinstance(value, pd.Series))
        if isinstance(value, pd.DataFrame) or (per_row and not self._setting):
            raise self.scope.unknown(
                node.id, " A Python variable has that name, but per-row values come only from data."
            )
        return self.bind(node.id, copy.deepcopy(value))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        base = node.value
        # With a column called np, np.log still means NumPy's.
        if isinstance(base, ast.Name) and base.id == "np" and hasattr(np, node.attr):
            return ast.Attribute(self.bind("np", np), node.attr, ast.Load())
        return self.generic_visit(node)

    def visit_keyword(self, node: ast.keyword) -> ast.AST:
        before, self._setting = self._setting, node.arg in ("levels", "knots", "bins", "labels")
        self.generic_visit(node)
        self._setting = before
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function, before = node.func, self._guarded
        if isinstance(function, ast.Attribute):
            self._guarded = before or function.attr in _HANDLES_MISSING
            self.generic_visit(node)
            self._guarded = before
            if function.attr == "isin":
                self.compared |= _columns_among([function.value])
            return node
        if not isinstance(function, ast.Name):
            return self.generic_visit(node)
        if function.id == "Q" and len(node.args) == 1:
            name = eval(ast.unparse(node.args[0]), self.scope.variables)
            return self.column(str(name))
        value = self.scope.outside(function.id, called=True)
        node.args = [self.visit(arg) for arg in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if hasattr(value, "__patsy_stateful_transform__"):
            name = f"_{function.id}_{len(self.namespace)}"
            node.func = self.bind(name, _Remembered(name, value.__patsy_stateful_transform__))
            node.args.insert(0, ast.Name("_context", ast.Load()))
        else:
            node.func = self.bind(function.id, value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        self.compared |= _columns_among(sides)
        if any(isinstance(x, ast.Constant) and not isinstance(x.value, str) for x in sides):
            self.reckoned |= _columns_among(sides)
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
            cast = _counted if isinstance(node.op, ast.Add | ast.Sub) else _logical
            node.left, node.right = self._cast(cast, node.left), self._cast(cast, node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Invert):
            node.operand = self._cast(_logical, node.operand)
        return node

    def _cast(self, function: Any, node: ast.expr) -> ast.expr:
        return ast.Call(self.bind(function.__name__, function), [node], [])


def _columns_among(nodes: list[ast.expr]) -> set[str]:
    return {name for name in map(_column_in, nodes) if name is not None}


def _column_in(node: ast.expr) -> str | None:
    match node:
        case ast.Subscript(ast.Name("_data"), ast.Constant(str(name))):
            return name
    return None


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
        resolver = _Resolver(code, scope)
        resolved = resolver.visit(tree)
        if not resolver.required:
            names = [node.id for node in ast.walk(resolved) if isinstance(node, ast.Name)]
            raise scope.unknown(names[-1] if names else code, f" {code!r} must read a column.")
        self.name, self.key = code, ast.unparse(resolved)
        self.columns = tuple(resolver.required)
        self.required = tuple(c for c in self.columns if resolver.required[c])
        self.compared, self.reckoned = resolver.compared, resolver.reckoned
        self.namespace = resolver.namespace
        self.bare = _column_in(resolved) is not None
        match resolved:
            case ast.Call(ast.Name("C"), [first, *_]):
                resolved = first
        self.variable = _column_in(resolved)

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
