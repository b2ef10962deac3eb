"""Numbers and lists as a reader sees them, shared by plots and tables."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regcompare.errors import RegcompareError


def check_digits(digits: Any) -> None:
    """Refuse a user's decimal places, unless they are left to `decimals`."""
    if digits is not None and not (isinstance(digits, Integral) and 0 <= int(digits) <= 15):
        raise RegcompareError(f"digits={digits!r} must be a whole number from 0 to 15.")


def decimals(estimate: ArrayLike, low: ArrayLike, high: ArrayLike, *, ratio: bool = False) -> int:
    """Choose the decimal places for estimates of one quantity and their intervals.

    The last digit resolves a fortieth of the narrowest interval, so the choice follows the
    precision and not the units. Ratios get the customary two places, and more when an
    interval spans less than 5%. The result is never negative.

    >>> decimals(-20.892, -35.627, -6.158), decimals(1.762, 1.230, 2.525, ratio=True)
    (1, 2)
    """
    with np.errstate(all="ignore"):
        ends = np.asarray([low, high], dtype=float)
        widths = np.diff(np.log(ends) if ratio else ends, axis=0)[0]
    sizes = np.abs(np.asarray(estimate, dtype=float))
    if ratio:
        sizes = np.ones_like(sizes)
    # A perfect fit has intervals of rounding error alone: fall back on the estimates' size.
    for spans in (widths[widths > 1e-12 * sizes], sizes[sizes > 0] / 2.5):
        if (spans := spans[np.isfinite(spans)]).size:
            places = math.ceil(-math.log10(spans.min() / (5 if ratio else 40)) - 1e-9)
            return max(places, 2 if ratio else 0)
    return 2


def number(value: float, places: int, *, ratio: bool = False) -> str:
    """Write a number for print, with a true minus sign; a missing one is empty.

    Very large and very small numbers take an exponent, and a ratio keeps two figures or more.

    >>> number(-1234.56, 1), number(3.14e-9, 11), number(0.0004, 2, ratio=True)
    ('−1,234.6', '3.14e−9', '0.00040')
    """
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    power = math.floor(math.log10(abs(value))) if value else 0
    if ratio:
        places = max(places, 1 - power) if power < 2 or places > 2 else 0
    if power >= 9 or (places > 6 and power < -3):
        digits = 2 if power >= 9 else min(max(places + power, 0), 6)
        mantissa, exponent = f"{value:.{digits}e}".split("e")
        text = f"{mantissa}e{int(exponent)}"
    else:
        text = f"{value:z,.{places}f}" if value or places <= 6 else "0"
    return text.replace("-", "−")


def interval(low: float, high: float, places: int, *, ratio: bool = False) -> str:
    """Write an interval in brackets; only ratios take a dash, as they have no minus signs.

    >>> interval(-35.627, -6.158, 1), interval(1.230, 2.525, 2, ratio=True)
    ('(−35.6, −6.2)', '(1.23–2.52)')
    """
    limits = [number(limit, places, ratio=ratio) for limit in (low, high)]
    if not all(limits):
        return ""
    separator, clash = ("–", "e") if ratio else (", ", ",")
    if clash in "".join(limits):
        separator = " to "
    return f"({separator.join(limits)})"


def with_interval(value: float, low: float, high: float, places: int) -> str:
    """Write an estimate and its interval, leaving out what is missing.

    >>> with_interval(2.0, 1.5, 2.5, 1), with_interval(2.0, math.nan, math.nan, 1)
    ('2.0 (1.5, 2.5)', '2.0')
    """
    return f"{number(value, places)} {interval(low, high, places)}".strip()


def short(value: Any) -> str:
    """Write a number to three figures, or a whole one in full.

    >>> [short(x) for x in (2007.0, -0.04321, 1234.56, 25000, 3e-17)]
    ['2007', '−0.0432', '1235', '25,000', '3e−17']
    """
    size = abs(value)
    text = f"{value:,.0f}" if size >= 1e4 else f"{value:.0f}" if size >= 100 else f"{value:z.3g}"
    return (f"{value:.3g}" if size >= 1e12 else text).replace("-", "−")


def p_value(p: float) -> str:
    """Write a p-value as journals ask, never rounded onto 0.05, 0 or 1; a missing one is empty.

    >>> [p_value(p) for p in (0.0004, 0.0496, 0.234, 0.999)]
    ['<0.001', '0.0496', '0.23', '>0.99']
    """
    if p < 0.001 or p > 0.99:
        return "<0.001" if p < 0.001 else ">0.99"
    return number(p, 4 if 0.0495 <= p < 0.05 else 3 if p < 0.1 else 2)


def percents(*levels: float) -> str:
    """Write one level or several for a note.

    >>> percents(0.95), percents(0.9, 0.5, 0.1)
    ('95%', '10%, 50% and 90%')
    """
    return in_words([f"{100 * level:g}%" for level in sorted(levels)])


def in_words(items: Sequence[str]) -> str:
    """Join one item or several as a sentence would."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def first_sentence(note: str, names: Iterable[str] = ()) -> str:
    """Keep a note's fact. What to do about it is not for the reader of a figure or a table.

    >>> first_sentence("1. Crude lost rows. Refit it.", names=["1. Crude"])
    '1. Crude lost rows.'
    """
    masked = note
    for name in names:  # a full stop in a name ends nothing
        masked = masked.replace(name, "_" * len(name))
    return note[: masked.find(". ") + 1 or None].removesuffix(".") + "."
