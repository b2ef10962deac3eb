"""What a name in a formula can mean, and why a column was not found."""

import builtins
import difflib
import unicodedata
from collections.abc import Sequence
from types import FrameType
from typing import Any

import pandas as pd

from regcompare.design.transforms import BUILTINS
from regcompare.errors import RegcompareError, caller, listing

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

    def __init__(self, columns: Sequence[str], n_rows: int | None, index: Sequence = ()) -> None:
        self.columns, self.n_rows, self.index = list(columns), n_rows, index
        # Python's parser normalises names, so the micro sign in a formula arrives as a mu.
        self.spelt = {unicodedata.normalize("NFKC", c): c for c in columns}
        self.spelt.update(zip(columns, columns, strict=True))
        self.variables = _visible(caller()[0])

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
        holding = [c for c in self.columns if name in c]
        packed = [s for s in ";\t|," if any(s in c for c in holding)]
        lowered = {c.lower(): c for c in self.columns}
        close = difflib.get_close_matches(name.lower(), lowered, n=1)
        unnamed = sum(c.startswith("Unnamed: ") for c in self.columns)
        if name in bare:
            hint = (
                f"The header {bare[name]!r} has stray characters round it. Remove them, as with "
                "data.columns = data.columns.str.strip(), or read_csv(..., skipinitialspace=True)."
            )
        elif name in self.index:
            hint = "It is in the index. Make it a column with data.reset_index()."
        elif any(c.startswith(f"({name!r}, ") for c in holding):
            hint = "The header has several levels. Give each column one name."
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


def _visible(frame: FrameType) -> dict[str, Any]:
    """Return the variables that code written at the call would see.

    A lambda, comprehension or inner function captures no name that is only inside a string, so
    the running functions that enclose it are read too.
    """
    found, code, outer = dict(frame.f_locals), frame.f_code, frame.f_back
    while outer is not None and code.co_name != "<module>":
        if any(constant is code for constant in outer.f_code.co_consts):
            found, code = {**outer.f_locals, **found}, outer.f_code
        outer = outer.f_back
    return {**frame.f_globals, **found}
