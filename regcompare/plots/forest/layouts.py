"""The forest plot's two layouts, and the search for a type size at which one fits.

The horizontal layout is a table with a picture in it: labels, counts, intervals, numbers. The
vertical one is a grid of small panels with the models along the bottom.
"""

from collections.abc import Iterator
from itertools import accumulate, product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.transforms import blended_transform_factory as blend

from regcompare.errors import RegcompareError, warn
from regcompare.plots import canvas
from regcompare.plots.forest.axis import choose_ticks, linear
from regcompare.plots.forest.marks import Pen
from regcompare.plots.forest.page import MARGIN, Page, Words, points_from
from regcompare.plots.forest.rows import Arrangement, Mark, Panel, Row
from regcompare.plots.typography import BREAKS, SLACK, Font

_WIDEST = 72 * canvas.inches("double")
_DENSITY = 1.1  # the room for a density, in font sizes


def _lines(row: Row) -> list[float]:
    """Return the height of each mark's line, in font sizes."""
    return [1.3 + _DENSITY * (mark.draws is not None) for mark in row.marks]


class Horizontal(Page):
    """Rows down the page, between a column of labels and a column of numbers."""

    least = 0.47, 0.88

    def __init__(
        self, plan: Arrangement, words: Words, font: Font, columns: int, label_room: float
    ) -> None:
        super().__init__(plan, words, font, columns)
        em, rows = self.em, [row for band in self.bands for row in band[0].rows]
        self.counts = words.counts and any(row.counts for row in rows)
        self.label_room = label_room * em
        self.stub = font.wrap(plan.stub, self.label_room, bold=True)
        widths = [font.width(self._label(row), not row.marks) + em * row.indent for row in rows]
        self.left = max(*widths, font.width(self.stub, True)) + 1.2 * em
        if self.counts:
            counts = max(font.width(row.counts) for row in rows)
            self.left += max(counts, font.width(plan.counts, True)) + 1.2 * em
        self.across.gap(self.left)
        self.rights = []
        for column in range(self.columns):
            panels = [band[column] for band in self.bands if column < len(band)]
            numbers = max(
                x + font.width(text) for p in panels for text, x in self._starts(p).items()
            )
            numbers = max(numbers, font.width(words.interval, True), font.width("Estimate", True))
            self.rights.append(1.2 * em + numbers * words.numbers)
            self.across.cell(em * (23 if self.columns == 1 else 16))
            self.across.gap(self.rights[-1] + 1.5 * em * (column < self.columns - 1))

    def _label(self, row: Row) -> str:
        return self.font.wrap(row.label, self.label_room - self.em * row.indent, not row.marks)

    def _starts(self, panel: Panel) -> dict[str, float]:
        """Indent each line of numbers so that the decimal points and brackets line up."""
        texts = [mark.text for mark in panel.marks]
        leads = {
            text: self.font.width(text.split(" (")[0]) / SLACK for text in texts if "(" in text
        }
        widest = max(leads.values(), default=0)
        return {text: widest - leads.get(text, widest) for text in texts}

    def _header(self, band: int, column: int) -> str:
        """Head the numbers, at the top and wherever their meaning changes."""
        names = [
            above[column].quantity if above[column].ratio else "Estimate"
            for above in self.bands[max(band - 1, 0) : band + 1]
        ]
        if not self.words.numbers or (band and names[0] == names[1]):
            return ""
        room = self.rights[column] - 1.2 * self.em
        if self.font.width(text := f"{names[-1]} {self.words.interval}", True) <= room:
            return text
        return f"{self.font.wrap(names[-1], room, True)}\n{self.words.interval}"

    def _title(self, panel: Panel) -> str:
        room = self.length + self.left * (self.columns == 1 and not self.stub and not self.counts)
        return self.font.wrap(panel.title, room, bold=True)

    def _axis_label(self, band: int, column: int) -> str:
        """Label the bottom axis, and any other whose meaning the next does not share."""
        texts = [self.axis_label(b[column]) for b in self.bands[band : band + 2] if column < len(b)]
        spare = min(self.rights[column], self.left if self.columns == 1 else 1.2 * self.em)
        return "" if texts[1:] == texts[:1] else self.font.wrap(texts[0], self.length + 2 * spare)

    def _heights(self, band: int) -> list[float]:
        heights = []
        for rows in zip(*(panel.rows for panel in self.bands[band]), strict=True):
            lines = max(map(_lines, rows), key=sum)
            # A row's marks must lie closer to each other than to those of the next row.
            padding = max(lines) - 0.55 if len(lines) > 1 else 0.45
            label = self.font.height(self._label(rows[0]))
            heights.append(max(label, self.em * sum(lines)) + self.em * padding)
        # A figure of very few rows would be all margin.
        spare = max(9 * self.em - sum(heights), 0) / len(heights) * (len(self.bands) == 1)
        return [height + min(spare, self.em) for height in heights]

    def lay_out_bands(self) -> None:
        for band, panels in enumerate(self.bands):
            columns = range(len(panels))
            above = [*map(self._title, panels), *(self._header(band, c) for c in columns)]
            above += [self.stub, self.plan.counts * self.counts] if band == 0 else []
            tallest = max(map(self.font.height, above))
            self.down.gap(tallest + 0.6 * self.em * bool(tallest))
            self.down.cell(sum(self._heights(band)))
            below = max(self.font.height(self._axis_label(band, c)) for c in columns)
            self.down.gap(2.1 * self.em + below + 0.3 * self.em * bool(below))

    def draw_panel(self, ax: Axes, pen: Pen, band: int, column: int, height: float) -> None:
        panel, em = self.bands[band][column], self.em
        edges = [0.0, *accumulate(self._heights(band))]
        middles = np.add(edges[1:], edges[:-1]) / 2
        placed: list[tuple[float, Mark]] = []
        for row, middle in zip(panel.rows, middles, strict=True):
            lines = em * np.array(_lines(row))
            places = middle - lines.sum() / 2 + lines.cumsum() - 0.65 * em
            placed += zip(places, row.marks, strict=True)

        self.value_axis(ax, panel, "x", self.length, self._axis_label(band, column))
        ax.spines["bottom"].set_visible(True)
        self._labels(ax, panel, middles, first=column == 0)
        ax.set_ylim(edges[-1], 0)
        pen.draw(ax, panel, placed, rise=-(_DENSITY + 0.45) * em)
        self._stripes(ax, panel, edges, column)
        self._headers(ax, band, column)
        beside = blend(points_from(ax, 1, 0), ax.transData)
        starts = self._starts(panel)
        for at, mark in placed:
            if self.words.numbers:
                look = self.font.style(va="center", **_look(mark))
                ax.text(1.2 * em + starts[mark.text], at, mark.text, transform=beside, **look)
            elif np.isnan(mark.estimate):
                side = _free_side(panel, ax.get_xlim())
                look = self.small.style(va="center", ha=("left", "right")[side], **_look(mark))
                ax.text(side, at, mark.text, transform=ax.get_yaxis_transform(), **look)

    def _labels(self, ax: Axes, panel: Panel, middles: np.ndarray, first: bool) -> None:
        rows = list(zip(panel.rows, middles, strict=True)) if first else []
        marked = [(row, middle) for row, middle in rows if row.marks]
        ax.tick_params(axis="y", which="both", length=0, pad=self.left)
        look = self.font.style(ha="left", va="center")
        ax.set_yticks([at for _, at in marked], [self._label(row) for row, _ in marked], **look)
        beside = blend(points_from(ax, 0, 0), ax.transData)
        for text, (row, _) in zip(ax.get_yticklabels(), marked, strict=True):
            text.set(transform=beside, x=self.em * row.indent - self.left)
        for row, at in rows:
            if not row.marks:
                x = self.em * row.indent - self.left
                look = self.font.style(bold=True, va="center")
                ax.text(x, at, self._label(row), transform=beside, **look)
            elif self.counts and row.counts:
                look = self.font.style(ha="right", va="center")
                ax.text(-1.2 * self.em, at, row.counts, transform=beside, **look)

    def _headers(self, ax: Axes, band: int, column: int) -> None:
        panel, em = self.bands[band][column], self.em
        top = band == column == 0
        flush = self.columns == 1 and not self.stub and not self.counts
        for text, corner, x, align in [
            (self.stub * top, 0, -self.left, "left"),
            (self.plan.counts * (top and self.counts), 0, -1.2 * em, "right"),
            (self._title(panel), 0, -self.left * flush, "left"),
            (self._header(band, column), 1, 1.2 * em, "left"),
        ]:
            if text:
                look = self.font.style(bold=True, ha=align, va="bottom")
                ax.text(x, 0.4 * em, text, transform=points_from(ax, corner, 1), **look)

    def _stripes(self, ax: Axes, panel: Panel, edges: list[float], column: int) -> None:
        """Shade every other row, or group of rows, to lead the eye from label to number."""
        starts = [edges[i] for i, row in enumerate(panel.rows) if not row.indent] + edges[-1:]
        spans = list(zip(starts[::2], starts[1::2], strict=False))
        left = self.left + MARGIN / 2 if column == 0 else 0.5 * self.em
        # Three overlapping pieces, as the middle stretches with the page and the sides do not.
        for across, start, stop in [
            (points_from(ax, 0, 0), -left, 1),
            (ax.transAxes, 0, 1),
            (points_from(ax, 1, 0), -1, self.rights[column] + MARGIN / 2),
        ]:
            stripes = PolyCollection(
                [[(start, a), (stop, a), (stop, b), (start, b)] for a, b in spans],
                transform=blend(across, ax.transData),
                facecolors=canvas.FAINT,
                linewidths=0,
                zorder=0,
                clip_on=False,
                in_layout=False,
            )
            ax.add_collection(stripes, autolim=False)


class Vertical(Page):
    """Rows along the bottom, and the estimates up the page."""

    least = 0.999, 0.5

    def __init__(
        self, plan: Arrangement, words: Words, font: Font, columns: int, label_room: float
    ) -> None:
        super().__init__(plan, words, font, columns)
        em, panels = self.em, [panel for band in self.bands for panel in band]
        labels = [row.label for panel in panels for row in panel.rows]
        self.tall = em * (19 if len(panels) == 1 else 14)
        # With little room the labels stand on end; otherwise each gets a slot that fits its words.
        self.upright = label_room < 10
        if self.upright:
            self.labels = {text: font.wrap(text, 14 * em) for text in labels}
            marks = max(len(row.marks) for panel in panels for row in panel.rows)
            slot = max(*map(font.height, self.labels.values()), 1.1 * em * marks) + 0.2 * em
        else:
            longest = max(font.width(word) for text in labels for word in BREAKS.split(text))
            room = max(min(longest, label_room * em / 1.5), label_room * em / 2.5)
            self.labels = {text: font.wrap(text, room) for text in labels}
            # A wide label may borrow from narrow neighbours.
            widths = [font.width(self.labels[text]) for text in [labels[0], *labels, labels[-1]]]
            slot = max(*np.add(widths[1:], widths[:-1]) / 2, 2.6 * em) + 0.8 * em
        ticks = [choose_ticks(p, self.tall, font.height, 0.8 * em)[1].values() for p in panels]
        left = max(font.width(text) for texts in ticks for text in ["0", *texts]) + 2.2 * em
        left += max(font.height(self._axis_label(panel, self.tall)) for panel in panels)
        for _ in range(self.columns):
            self.across.gap(left)
            self.across.cell(max(slot * max(len(panel.rows) for panel in panels), 9 * em))

    def _axis_label(self, panel: Panel, height: float) -> str:
        return self.font.wrap(self.axis_label(panel), height)

    def _title(self, panel: Panel) -> str:
        return self.font.wrap(panel.title, self.length, bold=True)

    def lay_out_bands(self) -> None:
        extent = self.font.width if self.upright else self.font.height
        for panels in self.bands:
            self.down.gap(max(self.font.height(self._title(p)) for p in panels) + 0.7 * self.em)
            self.down.cell(self.tall)
            labels = [self.labels[row.label] for panel in panels for row in panel.rows]
            self.down.gap(max(map(extent, labels)) + 1.2 * self.em)

    def draw_panel(self, ax: Axes, pen: Pen, band: int, column: int, height: float) -> None:
        panel = self.bands[band][column]
        self.value_axis(ax, panel, "y", height, self._axis_label(panel, min(height, self.tall)))
        ax.spines[["left", "bottom"]].set_visible(True)
        ax.tick_params(axis="x", which="both", length=0, pad=0.5 * self.em)
        labels = [self.labels[row.label] for row in panel.rows]
        ax.set_xticks(range(len(labels)), labels, **self.font.style(rotation=90 * self.upright))
        ax.set_xlim(-0.5, len(labels) - 0.5)
        step = min(1.3 * self.em * len(labels) / self.length, 0.48)
        placed = [
            (at + step * (i - (len(row.marks) - 1) / 2), mark)
            for at, row in enumerate(panel.rows)
            for i, mark in enumerate(row.marks)
        ]
        pen.draw(ax, panel, placed, rise=0.48 - step / 2)
        if panel.title:
            ax.set_title(self._title(panel), pad=0.6 * self.em, y=1, **self.font.style(bold=True))
        side = _free_side(panel, ax.get_ylim())
        for at, mark in placed:
            if np.isnan(mark.estimate):
                look = self.small.style(rotation=90, ha="center", va=("bottom", "top")[side])
                look |= _look(mark)
                ax.text(
                    at, (0.03, 0.97)[side], mark.text, transform=ax.get_xaxis_transform(), **look
                )


def _look(mark: Mark) -> dict[str, Any]:
    return {"color": canvas.MUTED} if np.isnan(mark.estimate) else {}


def _free_side(panel: Panel, limits: tuple[float, float]) -> int:
    """Return the end of the axis, 0 or 1, where words stand clear of the null line."""
    low, null, high = linear([limits[0], panel.null, limits[1]], panel.ratio)
    return int(high - null > null - low)


def fit(
    plan: Arrangement,
    words: Words,
    *,
    vertical: bool,
    width: float | None,
    height: float | None,
    font: str | None,
    fontsize: float | None,
) -> tuple[Page, float, float]:
    """Return the roomiest page that fits, with its width and height in points.

    A size of None follows the content. Labels wrap more tightly before the type shrinks.
    """
    if font is not None:
        try:
            findfont(FontProperties(family=[font]), fallback_to_default=False)
        except ValueError:
            raise RegcompareError(
                f"The font {font!r} is not installed. Install it, or leave out font=."
            ) from None
    family = tuple(matplotlib.rcParams["font.family"] if font is None else [font])
    sizes: list[float] = [fontsize] if fontsize else [8, 7, 6] if width else [8, 7]
    widest = _WIDEST * max(sizes[0] / 8, 1)
    best = None
    for size, columns, label_room in _attempts(plan, vertical, sizes):
        page = (Vertical if vertical else Horizontal)(
            plan, words, Font(family, size), columns, label_room
        )
        across, down = page.across, page.down
        narrowest = across.fixed + page.least[0] * across.natural
        natural = max(across.fixed + across.natural * (1.15 if vertical else 1), 31.5 * size)
        if not vertical:
            natural = max(natural, page.legend_width + 2 * MARGIN + 1)
        # A user's Axes cannot grow, but our own figure can, and that is better than cut text.
        wide = width if width and height else max(width or min(natural, widest), narrowest)
        page.lay_out(wide)
        lowest = down.fixed + page.least[1] * down.natural
        excess = max(narrowest / (width or widest), lowest / (height or np.inf))
        if best is None or excess < best[0]:
            best = excess, page, wide, height or down.fixed + down.natural, narrowest, lowest
        if excess <= 1:
            break
    assert best is not None
    excess, page, wide, tall, narrowest, lowest = best
    if excess > 1 and width:
        warn(
            f"This forest plot needs {narrowest / 72:.2f} by {lowest / 72:.2f} inches, so it is "
            f"{'cramped in its Axes' if height else 'wider than width='}. Give it more room, "
            "choose fewer terms, or pass numbers=False."
        )
    return page, wide, tall


def _attempts(
    plan: Arrangement, vertical: bool, sizes: list[float]
) -> Iterator[tuple[float, int, float]]:
    """Yield a font size, a number of columns and the room for labels, the most wanted first."""
    panels = [panel for band in plan.bands for panel in band]
    counts = [1]
    if vertical:
        counts = [n for n in (3, 2, 1) if n <= len(panels) and (n, len(panels)) != (3, 4)]
    elif plan.wraps and len(panels) > 2 and sum(len(p.marks) + 3 for p in panels) > 32:
        counts = [2, 1]
    # Tiny type, and labels that wrap hard or stand on end, are the last resorts.
    for chosen, rooms in [(sizes[:2], [22, 14]), (sizes[:2], [9]), (sizes[2:], [22, 14, 9])]:
        for columns, size, room in product(counts, chosen, rooms):
            yield size, columns, room
