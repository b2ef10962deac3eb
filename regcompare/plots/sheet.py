"""The page under every picture but the forest plot: its panels and the words round them.

A picture opens a `Sheet`, draws in its panels and calls `finish`. The title, the legend and the
note are measured and the figure grows to hold them, so they never squeeze or cover the data.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from regcompare.errors import RegcompareError
from regcompare.files import PathLike
from regcompare.labels import label, model_label
from regcompare.plots import canvas
from regcompare.plots.look import Look, check_look
from regcompare.wording import decimals, first_sentence, short, with_interval

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from regcompare.results import Result

MOST_PANELS = 36
_MARGIN = 5.0  # points


class Sheet:
    """`count` panels of about `size` inches each, in rows of at most `columns`.

    A narrow ``width=`` puts fewer panels in a row, unless the grid is `fixed`. With `rows`, the
    panels list names downwards, so their height does not follow the width.
    """

    def __init__(
        self,
        look: Look,
        count: int = 1,
        size: tuple[float, float] | None = None,
        *,
        columns: int = 3,
        fixed: bool = False,
        rows: bool = False,
        most: int = MOST_PANELS,
        **options: Any,
    ) -> None:
        from matplotlib import rcParams

        from regcompare.plots.typography import Font

        check_look(look)
        if count > most:
            raise RegcompareError(
                f"That would be {count:,} panels, and the limit is {most}. Name fewer."
            )
        self.look, self.labels = look, look.get("labels")
        self.keys: dict[str, Any] = {}
        self.notes: list[str] = []
        self.last: list[Callable[[], None]] = []  # to be drawn once the axes' ends are known
        self.own = look.get("ax") is None
        size = size or ((4.8, 3.3) if count == 1 else (3.3, 2.8) if count == 2 else (2.5, 2.2))
        if self.own:
            self._open(count, size, columns, fixed, rows, options)
        else:
            self._adopt(count)
        points = 9 * math.sqrt(self.room[0] / (72 * size[0]))
        self.font = Font(tuple(rcParams["font.family"]), float(np.clip(points, 6, 9)))
        for ax in self.axes if self.own else ():
            if ax.name != "3d":
                ax.spines[["top", "right"]].set_visible(False)
            ax.tick_params(labelsize=self.font.size - 1, length=2.5)

    def _open(
        self,
        count: int,
        size: tuple[float, float],
        columns: int,
        fixed: bool,
        tall: bool,
        options: Any,
    ) -> None:
        given = self.look.get("width")
        width = None if given is None else canvas.inches(given)
        if width is not None and not fixed:
            columns = min(columns, max(int(width / (0.65 * size[0])), 1))
        rows = math.ceil(count / columns)
        self.columns = columns = columns if fixed else math.ceil(count / rows)
        across = size[0] if width is None else width / columns
        down = size[1] * (1.0 if tall else max(across / size[0], 0.0 if fixed else 0.8))
        self.figure: Any = canvas.figure((columns * across, rows * down))
        grid = self.figure.subplots(rows, columns, squeeze=False, **options).ravel()
        for spare in grid[count:]:
            spare.remove()
        self.axes: list[Any] = list(grid[:count])
        for ax in self.axes[-columns:] if count % columns else ():
            ax.tick_params(labelbottom=True)
        self.room = (72 * across, 72 * down)

    def _adopt(self, count: int) -> None:
        self.axes = list(np.ravel(np.array(self.look["ax"], dtype=object)))
        if len(self.axes) != count or not all(hasattr(ax, "xaxis") for ax in self.axes):
            raise RegcompareError(
                f"This picture has {count} panel{'s' * (count > 1)}, so ax= takes {count} "
                "Matplotlib Axes. Leave it out for a new figure."
            )
        first = canvas.axes(self.axes[0], width=self.look.get("width"))
        self.figure, self.columns = first.figure, 0
        self.room = tuple(1.2 * 72 / self.figure.dpi * first.bbox.size)

    def name(self, name: str) -> str:
        """Return a variable, term or column in the reader's words."""
        return label(name, self.labels)

    def level(self, variable: str, value: Any) -> str:
        """Return one value of a variable in the reader's words."""
        renamed = (self.labels or {}).get(variable)
        if isinstance(renamed, Mapping):
            for key, text in renamed.items():
                if key == value or str(key) == str(value):
                    return str(text)
        return short(value) if isinstance(value, float | np.floating) else str(value)

    def model(self, name: str) -> str:
        return model_label(name, self.labels)

    def text(self, **changes: Any) -> dict[str, Any]:
        """Return the style of small text inside a panel."""
        return self.font.style(**{"fontsize": self.font.size - 1.5, **changes})

    def describe(self, ax: Axes, x: str = "", y: str = "", title: str = "") -> None:
        """Label a panel. Of panels that share an axis, only the outer ones repeat its label."""
        at, (across, down) = self.axes.index(ax), self.room
        if self.own and len(ax.get_shared_x_axes().get_siblings(ax)) == len(self.axes):
            x = x if at >= len(self.axes) - self.columns else ""
        if self.own and len(ax.get_shared_y_axes().get_siblings(ax)) == len(self.axes):
            y = "" if at % self.columns else y
        ax.set_xlabel(self.font.wrap(x, 0.88 * across), **self.font.style())
        ax.set_ylabel(self.font.wrap(y, 0.8 * down), **self.font.style())
        if title:
            ax.set_title(self.font.wrap(title, 0.8 * across), **self.font.style())

    def categories(
        self, axis: Any, names: Sequence[str], slot: float | None = None, lines: int = 2
    ) -> None:
        """Put names at 0, 1, 2... Along x they wrap into a `slot` of points, or stand on end.

        Otherwise a name that is too long for so many `lines` is cut short.
        """
        font, style = self.font, self.font.style(fontsize=self.font.size - 1)
        slot = slot or 0.8 * self.room[0] / len(names)
        words = [word for name in names for word in name.split(" ")]
        if axis.axis_name == "x" and max(map(font.width, words)) <= slot:
            names = [font.wrap(name, slot) for name in names]
        else:
            wrapped = [font.wrap(name, 0.45 * self.room[0]).split("\n") for name in names]
            names = ["\n".join(each[:lines]) + "…" * (len(each) > lines) for each in wrapped]
            style["rotation"] = 90 * (axis.axis_name == "x")
        axis.set_ticks(range(len(names)), names, **style)
        ends = (-0.6, len(names) - 0.4)
        axis.axes.set(**{"xlim": ends} if axis.axis_name == "x" else {"ylim": ends[::-1]})

    def colour_bar(self, mapped: Any, ax: Axes, name: str, **options: Any) -> None:
        bar = self.figure.colorbar(mapped, ax=ax, aspect=25, **options)
        bar.set_label(self.font.wrap(name, 0.7 * self.room[1]), **self.font.style())
        bar.ax.tick_params(labelsize=self.font.size - 1, length=2)
        bar.outline.set_visible(False)

    def marker(self, style: Mapping[str, Any], area: float = 20) -> Artist:
        """Return a legend's likeness of `dots`, which is never as faint as they can be."""
        from matplotlib.lines import Line2D

        look = {"color": style["color"], "marker": style["marker"], "markeredgewidth": 0}
        return Line2D([], [], linestyle="", markersize=math.sqrt(area), alpha=0.7, **look)

    def key(self, name: str, handle: Artist) -> None:
        """Add an entry to the legend. Marks of different kinds under one name share an entry."""
        kind = type(handle), getattr(handle, "get_marker", str)()
        self.keys.setdefault(name, {}).setdefault(kind, handle)

    def say(self, sentence: str) -> None:
        """Add a sentence to the note, once."""
        if sentence and sentence not in self.notes:
            self.notes.append(sentence)

    def caution(self, results: Mapping[str, Result]) -> None:
        """Note what a reader of these results must be told, without the advice."""
        for name, result in results.items():
            for note in result.notes():
                sentence = first_sentence(note)
                shared = all(note in other.notes() for other in results.values())
                self.say(sentence if shared else f"{self.model(name)}: {sentence}")

    def finish(self) -> Any:
        """Add the words, save, and return the Axes, or the Figure if there are several panels."""
        from regcompare.plots.ticks import plain_ticks

        for ax in self.axes:
            ax.set(
                **{k: v for k, v in self.look.items() if k in ("xlim", "ylim") and v is not None}
            )
            plain_ticks(ax, self.font, self.room[0])
        for draw in self.last:
            draw()
        title, note = self.look.get("title"), self.look.get("note")
        note = " ".join(self.notes) if note is None else str(note)
        (self._surround if self.own else self._attach)("" if title is None else str(title), note)
        if (path := self.look.get("path")) is not None:
            self._save(path)
        return self.axes[0] if len(self.axes) == 1 else self.figure

    def estimate(self, value: float, low: float, high: float) -> str:
        """Write an estimate and its interval, on two lines if a panel is too narrow for one."""
        text = with_interval(value, low, high, decimals(value, low, high))
        return text if self.font.width(text) < 0.9 * self.room[0] else text.replace(" ", "\n", 1)

    def _save(self, path: PathLike) -> None:
        engine = self.figure.get_layout_engine()
        if self.own:  # with an engine in place, Matplotlib would write the whole file twice
            with canvas.saving():  # text is measured as it will be saved, or its end is cut
                engine.execute(self.figure)
            self.figure.set_layout_engine(None)
        canvas.save(self.figure, path, dpi=self.look.get("dpi", 300))
        if self.own:
            self.figure.set_layout_engine(engine)

    def _legend(self, parent: Any, across: float, **options: Any) -> Any:
        font = self.font
        names = [font.wrap(name, across - 5 * font.size) for name in self.keys]
        each = max(map(font.width, names)) + 3 * font.size
        rows = math.ceil(len(names) / max(int(across / each), 1))
        options = {"ncols": math.ceil(len(names) / rows), "columnspacing": 1.2, **options}
        options |= {"fontsize": font.size - 1, "handletextpad": 0.5, "handlelength": 2.2}
        handles: Any = [tuple(each.values()) for each in self.keys.values()]
        return canvas.legend(parent, handles, names, **options)

    def _surround(self, title: str, note: str) -> None:
        """Stack the title and the legend above the panels and the note below, in added height."""
        figure, font = self.figure, self.font
        across, down = 72 * figure.get_size_inches()
        inside, above = across - 2 * _MARGIN, []
        if title:
            style = font.style(bold=True, fontsize=font.size + 1, va="top")
            above.append(figure.text(0, 0, font.wrap(title, inside / 1.2, True), **style))
        if self.keys:
            above.append(self._legend(figure, inside, loc="upper center", borderaxespad=0))
        style = self.text(color=canvas.MUTED, va="bottom")
        wrapped = font.wrap(
            note, inside * font.size / style["fontsize"] / 1.1
        )  # screens widen small type
        below = [figure.text(0, 0, wrapped, **style)] if note else []
        tops, bottoms = (
            [72 / figure.dpi * each.get_window_extent().height + _MARGIN for each in side]
            for side in (above, below)
        )
        whole = down + sum(tops) + sum(bottoms)
        figure.set_size_inches(across / 72, whole / 72)
        for i, each in enumerate(above):
            y = 1 - (sum(tops[:i]) + _MARGIN) / whole
            if each in figure.legends:
                each.set_bbox_to_anchor((0.5, y))
            else:
                each.set_position((_MARGIN / across, y))
        for each in below:
            each.set_position((_MARGIN / across, _MARGIN / whole))
        rect = (0, sum(bottoms) / whole, 1, down / whole)
        figure.set_layout_engine("constrained", rect=rect, wspace=0.05)

    def _attach(self, title: str, note: str) -> None:
        """Keep the words with the user's Axes, as the rest of the figure is not ours."""
        first, last, across = self.axes[0], self.axes[-1], self.room[0] / 1.2
        if title:
            lines = [self.font.wrap(title, across), first.get_title()]
            first.set_title("\n".join(filter(None, lines)), **self.font.style())
        if self.keys:
            self._legend(first, across, ncols=1)
        if note:
            last.annotate(
                self.font.wrap(note, across),
                (0, 0),
                (0, -_MARGIN),
                ("axes fraction", last.xaxis.label),
                "offset points",
                **self.text(color=canvas.MUTED, va="top"),
            )
