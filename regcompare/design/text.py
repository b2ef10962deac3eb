"""Catch text columns that are not the factors they appear to be.

One "?" among numbers, or a stray space in a label, would otherwise add dummies without a word.
Only the distinct values are read, so the checks cost nothing on long data.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from regcompare.design.formula import quoted
from regcompare.errors import RegcompareError, listing

_NUMBER = re.compile(
    r"""['(<>]?\s*[-+\u2212]?\s*[$€£¥]?\s*[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*
        ([eE][-+]?\d+)?\s*[%$€£¥)-]?""",
    re.VERBOSE,
)
_MEASURE = re.compile(r"[-+]?[\d.,]+\s*[^\W\d]+\.?")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\w{1,3}[-/.]\d{2,4})([ T].*)?|\d+:\d\d.*")
_NO_VALUE = {"na", "n/a", "nan", "null", "#n/a", "<na>", "?", ".", "-", "--"}
_MANY = 20  # "10 mg" and "20 mg" are doses; this many such values are measurements


def check_not_numbers(name: str, levels: Sequence[str], counts: np.ndarray) -> None:
    """Refuse text that mostly holds numbers or dates."""

    def mostly(pattern: re.Pattern[str]) -> bool:
        hits = np.array([bool(pattern.fullmatch(level.strip())) for level in levels])
        return bool(hits.mean() > 0.5 or counts[hits].sum() > counts.sum() / 2)

    dummies = f"For one dummy per value, write C({quoted(name)})."
    if mostly(_DATE):
        raise RegcompareError(
            f"{name!r} holds dates or times as text, such as {levels[0]!r}. Make it a number, as "
            f"with (pd.to_datetime(data[{name!r}]) - pd.Timestamp('2000-01-01')).dt.days. {dummies}"
        )
    if not (mostly(_NUMBER) or (len(levels) > _MANY and mostly(_MEASURE))):
        return
    odd = [level for level in levels if not _is_float(level)]
    if not odd:
        cause, way_out = f"such as {listing(levels, 3)}", f"Use pd.to_numeric(data[{name!r}])."
    else:
        cause = f"because of {listing(odd)}"
        if name in map(str.strip, odd):
            way_out = "The header line is repeated among the rows: drop those rows."
        elif any(re.search(r"\d,\d", level) for level in odd):
            way_out = "Read the file with decimal=',' or thousands=',', whichever the comma is."
        else:
            way_out = (
                "Correct them, strip units and signs, or name those that mean missing in "
                "pandas.read_csv(..., na_values=[...])."
            )
    raise RegcompareError(f"{name!r} holds numbers as text, {cause}. {way_out} {dummies}")


def check_spelling(name: str, levels: Sequence[str]) -> None:
    """Refuse labels that differ only in case or spaces, or that stand for a missing value."""
    groups: dict[str, list[str]] = {}
    for level in levels:
        folded = "".join(unicodedata.normalize("NFKC", level).casefold().split())
        groups.setdefault("".join(filter(str.isprintable, folded)), []).append(level)
    meant = f"If they are meant, use a Categorical or write C({quoted(name)}, levels=[...])."
    if alike := [level for group in groups.values() if len(group) > 1 for level in group]:
        raise RegcompareError(
            f"{name!r} has levels that differ only in case or spaces: {listing(alike)}. "
            f"Merge them, as with data[{name!r}].str.strip().str.lower(). {meant}"
        )
    # A minus beside a plus is a test result, and Na beside K an element.
    gaps = [g[0] for key, g in groups.items() if key in _NO_VALUE and g[0].strip() != "Na"]
    if gaps := [gap for gap in gaps if not (gap.strip().startswith("-") and "+" in groups)]:
        raise RegcompareError(
            f"{name!r} has levels that look like missing values: {listing(gaps)}. Read the file "
            f"with pandas.read_csv(..., na_values={gaps}). {meant}"
        )


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
