"""Ticks that are written out as plain numbers, and only as many as fit."""

import math
from typing import Any

import numpy as np
from matplotlib import ticker

from regcompare.plots.typography import Font
from regcompare.wording import short


def plain_ticks(ax: Any, font: Font, room: float) -> None:
    """Set the ticks of a panel that is `room` points wide."""
    for axis, limits in ((ax.xaxis, ax.get_xlim()), (ax.yaxis, ax.get_ylim())):
        locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
        if axis.get_scale() == "log":
            axis.set_major_locator(_log_locator(min(limits), max(limits), font, room))
            axis.set_major_formatter(lambda value, _: short(value))
            axis.set_minor_locator(ticker.NullLocator())
        elif isinstance(formatter, ticker.ScalarFormatter):
            formatter.set_useOffset(False)
            axis.get_offset_text().set_fontsize(font.size - 1)
            if axis is ax.xaxis and isinstance(locator, ticker.AutoLocator):
                longest = max(map(font.width, formatter.format_ticks(list(locator()))))
                fitting = int(0.7 * room / (longest + font.size))
                locator.set_params(nbins=int(np.clip(fitting, 2, 7)))


def _log_locator(low: float, high: float, font: Font, room: float) -> ticker.Locator:
    """Tick at 1, 2 and 5, or at powers of ten; within a decade, at even steps."""
    longest = font.width(max(short(low), short(high), key=len))
    fitting = max(int(0.75 * room / (longest + font.size)), 2)
    if math.log10(high / low) <= 0.9:
        return ticker.MaxNLocator(min(fitting, 4))
    powers = 10.0 ** np.arange(math.floor(math.log10(low)), math.log10(high) + 1)
    fine, coarse = (
        x[(x >= low) & (x <= high)] for x in (np.outer(powers, [1, 2, 5]).ravel(), powers)
    )
    ticks = fine if len(fine) <= fitting or len(coarse) < 2 else coarse
    return ticker.FixedLocator(list(ticks[:: math.ceil(len(ticks) / fitting) or 1]))
