"""Measure and wrap text in points, so that a figure can be sized before it is drawn."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from regcompare.plots import canvas

SLACK = 1.04  # screens round each letter's width, which can lengthen a line
# Lines break at spaces, but "+ age" and "(log scale)" stay whole.
BREAKS = re.compile(r"(?<!^[+=]) (?<! [+=] )(?!scale\))")
LEADING = 1.3  # the height of a line, in font sizes


@lru_cache(maxsize=8192)
def _width(text: str, family: tuple[str, ...], bold: bool) -> float:
    """Measure a line in font sizes."""
    font = FontProperties(family=list(family), size=10, weight="bold" if bold else "normal")
    return 0.1 * SLACK * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


@dataclass(frozen=True)
class Font:
    """A typeface at one size, which measures and wraps text in points."""

    family: tuple[str, ...]
    size: float

    def style(self, *, bold: bool = False, **changes: Any) -> dict[str, Any]:
        weight = "bold" if bold else "normal"
        look = {"fontfamily": list(self.family), "fontsize": self.size, "fontweight": weight}
        return canvas.LITERAL | look | {"color": canvas.INK} | changes

    def width(self, text: str, bold: bool = False) -> float:
        return self.size * max(_width(line, self.family, bold) for line in text.split("\n"))

    def height(self, text: str) -> float:
        return LEADING * self.size * (text.count("\n") + 1) if text else 0.0

    def wrap(self, text: str, width: float, bold: bool = False) -> str:
        """Break text at spaces, and inside a word only if it is too long for any line."""
        lines = []
        for paragraph in text.split("\n"):
            line: list[str] = []
            used = 0.0
            space = self.width("n n", bold) - self.width("nn", bold)
            for word in BREAKS.split(paragraph):
                if line and used + self.width(word, bold) > width:
                    lines.append(" ".join(line))
                    line, used = [], 0.0
                while len(word) > 1 and self.width(word, bold) > width + 1e-6:
                    cut = max(int(0.9 * len(word) * width / self.width(word, bold)), 1)
                    cut = max(word.rfind(mark, cut // 2, cut) + 1 for mark in "_.-/(") or cut
                    lines.append(word[:cut])
                    word = word[cut:]
                line.append(word)
                used += self.width(word, bold) + space
            lines.append(" ".join(line))
        return "\n".join(lines)
