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

_CURRENCY = r"[$£¤¥\u20a0-\u20c0]"
_NUMBER = re.compile(
    rf"""['(]?\s*[-+\u2212]?\s*([A-Z]{{0,2}}{_CURRENCY})?\s*[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*
        ([eE][-+]?\d+)?\s*([%)-]|{_CURRENCY})?""",
    re.VERBOSE,
)
# A number with its unit after it, or with decimals and anything before it, or beyond a limit.
_MEASURE = re.compile(
    rf"{_CURRENCY}?[-+]?[\d.,]+\s*[^\d\s.,+\u2013_-]\D*[23]?|\D+\s\d+[.,]\d+|[<>≤≥]=?\s*[\d.,]+"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""(\d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\w{{1,3}}[-/.]\d{{2,4}} | \d\d?{_MONTH}\d{{2,4}}
        | (\w+,\s)?({_MONTH}\s\d\d?\w* | \d\d?\w*\s{_MONTH}),?\s\d{{4}})([\sT].*)?
        | \d+:[0-5]\d(\D.*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_NO_VALUE = {"na", "n/a", "n.a.", "nan", "null", "<na>", "?", ".", "..", "-", "--", "\u2013"}
_NO_VALUE |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # spreadsheets
_MANY = 20  # "10 mg" and "20 mg" are doses; this many such values are measurements


def check_not_numbers(name: str, levels: Sequence[str], counts: np.ndarray) -> None:
    """Refuse text that mostly holds numbers or dates."""

    def mostly(*patterns: re.Pattern[str]) -> bool:
        hits = np.array([any(p.fullmatch(level.strip()) for p in patterns) for level in levels])
        return bool(hits.mean() > 0.5 or counts[hits].sum() > counts.sum() / 2)

    if not len(levels):
        return
    dummies = f"For one dummy per value, write C({quoted(name)})."
    if mostly(_DATE):
        raise RegcompareError(
            f"{name!r} holds dates or times as text, such as {levels[0]!r}. Make it a number, as "
            f"with (pd.to_datetime(data[{name!r}]) - pd.Timestamp('2000-01-01')).dt.days. {dummies}"
        )
    if not (mostly(_NUMBER) or (len(levels) > _MANY and mostly(_NUMBER, _MEASURE))):
        return
    odd = [level for level in levels if not _is_float(level)]
    if not odd:
        cause, way_out = (
            f"such as {listing(levels, 3)}",
            f"Use pd.to_numeric(data[{name!r}], errors='coerce').",
        )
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
        groups.setdefault(_folded(level), []).append(level)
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


def check_labels(name: str, levels: Sequence[str], labels: set[str]) -> None:
    """Refuse a test such as ``sex == "Male"`` that fails only by its case or spaces."""
    if absent := {_folded(label): label for label in labels.difference(levels)}:
        for level in levels:
            if (label := absent.get(_folded(level))) is not None:
                raise RegcompareError(
                    f"The formula looks for {label!r} in {name!r}, but the data have {level!r}, "
                    "which differs in case or spaces. Spell them alike."
                )


def _folded(text: str) -> str:
    folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return "".join(filter(str.isprintable, folded))


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
