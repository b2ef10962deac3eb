"""Place a forest plot's panels and the text round them.

Text has a fixed size in points and the panels take what is left. Measuring first gives the
figure its size, and is much faster than a layout engine. The page is the box of one Axes, the
user's or ours, and panels find their place in it at each draw, so they follow a resize.
"""

from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation, Transform

from regcompare.plots import canvas
from regcompare.plots.forest.axis import choose_ticks
from regcompare.plots.forest.marks import Pen
from regcompare.plots.forest.rows import Arrangement, Panel
from regcompare.plots.typography import SLACK, Font

MARGIN = 4.0


class Track:
    """One direction of the page: fixed gaps, and cells that stretch to fill the rest."""

    def __init__(self) -> None:
        self.fixed, self.natural = 2 * MARGIN, 0.0
        self.cells: list[tuple[float, float, float]] = []

    def gap(self, points: float) -> None:
        self.fixed += points

    def cell(self, points: float) -> None:
        self.cells.append((self.fixed - MARGIN, self.natural, points))
        self.natural += points

    def stretch(self, total: float) -> float:
        return (total - self.fixed) / self.natural

    def span(self, index: int, total: float) -> tuple[float, float]:
        """Return a cell's start and length on a page `total` points long."""
        fixed, before, points = self.cells[index]
        stretch = max(self.stretch(total), 0.1)
        return fixed + stretch * before, stretch * points


@dataclass
class Words:
    """The texts around the panels."""

    title: str
    axis_label: str | None
    interval: str
    legend: dict[str, str]
    note: str
    numbers: bool
    counts: bool


def points_from(ax: Axes, x: float, y: float) -> Transform:
    """Return coordinates in points from a corner of the Axes."""
    corner = ScaledTranslation(x, y, ax.transAxes)  # type: ignore[arg-type]
    return Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans + corner


class Page:
    """What both directions share: the tracks, the title, the legend and the note."""

    # How far cells may shrink below their natural size, across and down.
    least: tuple[float, float]

    def __init__(self, plan: Arrangement, words: Words, font: Font, columns: int) -> None:
        self.plan, self.words, self.font, self.em = plan, words, font, font.size
        self.across, self.down = Track(), Track()
        self.bands = plan.bands
        if plan.wraps:
            panels = [panel for band in plan.bands for panel in band]
            self.bands = [panels[i : i + columns] for i in range(0, len(panels), columns)]
        self.columns = len(self.bands[0])
        self.legend_width = sum(font.width(name) + 3.4 * self.em for name in words.legend.values())

    def lay_out(self, width: float) -> None:
        """Fill the track down the page, whose wrapped texts depend on its `width`."""
        self.width, inside = width, width - 2 * MARGIN
        self.length = self.across.span(0, width)[1]
        self.title = self.font.wrap(self.words.title, inside / 1.15, bold=True)
        self.down.gap(self.font.height(self.title) * 1.15 + 0.6 * self.em * bool(self.title))
        self.lay_out_bands()
        self.small = Font(self.font.family, max(0.875 * self.em, min(self.em, 6)))
        names = self.words.legend.values()
        in_a_row = self.legend_width <= inside
        self.legend = [self.font.wrap(name, inside - 2.7 * self.em) for name in names]
        self.legend_columns = len(names) if in_a_row else 1
        heights = [self.font.height(name) + 0.2 * self.em for name in self.legend]
        self.legend_height = (max if in_a_row else sum)([0, *heights]) + 0.5 * self.em * bool(names)
        self.note = self.small.wrap(self.words.note, inside / SLACK)
        self.footer_at = self.down.fixed - MARGIN - self.down.cells[-1][0] + 0.4 * self.em
        self.down.gap(0.4 * self.em + self.legend_height + self.small.height(self.note))

    def lay_out_bands(self) -> None:
        raise NotImplementedError

    def draw_panel(self, ax: Axes, pen: Pen, band: int, column: int, height: float) -> None:
        raise NotImplementedError

    def axis_label(self, panel: Panel) -> str:
        if self.words.axis_label is not None:
            return self.words.axis_label
        joint = "of" if panel.quantity.lower().endswith(("coefficient", "estimate")) else "for"
        subject = f" {joint} {self.plan.subject}" if self.plan.subject else ""
        return panel.quantity + subject + " (log scale)" * panel.ratio

    def value_axis(self, ax: Axes, panel: Panel, which: str, length: float, text: str) -> None:
        """Set the scale, limits, ticks and label of the "x" or "y" axis."""
        extent = self.font.width if which == "x" else self.font.height
        limits, ticks = choose_ticks(panel, length, extent, 0.8 * self.em)
        axis = getattr(ax, f"{which}axis")
        if panel.ratio:
            ax.set(**{f"{which}scale": "log"})
        axis.set_minor_locator(NullLocator())
        axis.set_tick_params(length=0.35 * self.em, width=0.6, pad=0.25 * self.em, direction="out")
        axis.set_ticks(list(ticks), list(ticks.values()), **self.font.style())
        ax.set(**{f"{which}lim": limits})
        axis.set_label_text(text, **self.font.style())
        axis.labelpad = 0.4 * self.em

    def draw(self, host: Axes, pen: Pen, height: float) -> None:
        """Draw the page in the box of `host`, which becomes the first panel."""
        firsts = []
        for band, panels in enumerate(self.bands):
            for column in range(len(panels)):
                ax = self._place(host, band, column)
                self.draw_panel(ax, pen, band, column, self.down.span(band, height)[1])
                if column == 0:
                    firsts.append(ax)
        left = MARGIN - self.across.cells[0][0]
        if self.title:
            look = self.font.style(bold=True, fontsize=1.15 * self.em, va="top")
            top = self.down.cells[0][0] - MARGIN
            host.text(left, top, self.title, transform=points_from(host, 0, 1), **look)
        last = firsts[-1]
        corner = points_from(last, 0, 0)
        if self.legend:
            drawn = canvas.legend(
                last,
                [pen.handle(method) for method in self.words.legend],
                self.legend,
                prop={"family": list(self.font.family), "size": self.em},
                labelcolor=canvas.INK,
                ncols=self.legend_columns,
                loc="upper left",
                borderpad=0,
                borderaxespad=0,
                labelspacing=0.35,
                columnspacing=1.5,
                handlelength=2,
                handletextpad=0.6,
            )
            drawn.set_bbox_to_anchor((left, -self.footer_at), corner)
        if self.note:
            look = self.small.style(color=canvas.MUTED, va="top")
            last.text(
                left, -self.footer_at - self.legend_height, self.note, transform=corner, **look
            )

    def _place(self, host: Axes, band: int, column: int) -> Axes:
        if band == column == 0:
            ax = host
        elif cell := host.get_subplotspec():
            ax = host.figure.add_subplot(cell)
        else:
            ax = host.figure.add_axes(host.get_position(original=True).bounds)
        locator = _Locator(host, self.across, self.down, column, band)
        ax.set_axes_locator(locator)
        ax.apply_aspect(locator(ax, None))
        ax.set_facecolor("none")
        ax.grid(False)
        ax.tick_params(
            which="both", top=False, right=False, left=True, bottom=True, color=canvas.INK
        )
        ax.spines[:].set(visible=False, linewidth=0.6, color=canvas.INK)
        return ax


def box(ax: Axes) -> tuple[float, float]:
    """Return the width and height, in points, of the room that an Axes was given."""
    room = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return room.width * 72 / ax.figure.dpi, room.height * 72 / ax.figure.dpi


@dataclass
class _Locator:
    """A panel's place within the host's box, as Matplotlib asks for it at each draw."""

    host: Axes
    across: Track
    down: Track
    column: int
    band: int

    def get_subplotspec(self) -> Any:
        """Tell tight_layout which cell the panel belongs to."""
        return self.host.get_subplotspec()

    def __call__(self, ax: Any, renderer: Any) -> Bbox:
        room, (width, height) = self.host.get_position(original=True), box(self.host)
        left, wide = self.across.span(self.column, width)
        top, tall = self.down.span(self.band, height)
        x, y = room.width / width, room.height / height
        return Bbox.from_bounds(room.x0 + x * left, room.y1 - y * (top + tall), x * wide, y * tall)
