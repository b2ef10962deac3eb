"""Read a figure back as a reader would: by where things are on the canvas."""

from itertools import combinations

import numpy as np
from matplotlib.text import Text


def texts(figure):
    """Return each text that is really drawn, with its box in pixels."""
    drawn = []
    original = Text.draw

    def record(self, renderer):
        original(self, renderer)
        if self.get_visible() and self.get_text().strip():
            drawn.append((self.get_text(), self.get_window_extent(renderer)))

    figure.draw_without_rendering()
    Text.draw = record
    try:
        figure.set_layout_engine("none")
        figure.draw_without_rendering()
    finally:
        Text.draw = original
    return drawn


def words(figure):
    """Return all the figure's text on one line, with wrapping undone."""
    return " | ".join(text.replace("\n", " ") for text, _ in texts(figure))


def assert_tidy(figure):
    """Fail if two texts overlap or one leaves the canvas."""
    found = texts(figure)
    assert found
    page = figure.bbox.padded(0.5)
    for text, box in found:
        assert page.contains(box.x0, box.y0) and page.contains(box.x1, box.y1), f"{text!r} is cut"
    shrunk = [(text, box.padded(-0.5)) for text, box in found]
    for (a, first), (b, second) in combinations(shrunk, 2):
        assert not first.overlaps(second), f"{a!r} overlaps {b!r}"


def read_forest(ax):
    """Return (heading, label, method, estimate, low, high, text) for each line of a panel.

    Labels, numbers and marks are matched by their height on the canvas and nothing else.
    """
    ax.figure.draw_without_rendering()

    def middle(text):
        box = text.get_window_extent()
        return (box.y0 + box.y1) / 2

    def height(y):
        return ax.transData.transform((1, y))[1]

    level = [other for other in ax.figure.axes if abs(other.bbox.y0 - ax.bbox.y0) < 1]
    first = min(level, key=lambda other: other.bbox.x0)
    inside = [t for t in {*ax.texts, *first.texts} if ax.bbox.y0 < middle(t) < ax.bbox.y1]
    headings = [t for t in inside if t.get_fontweight() == "bold"]
    numbers = [t for t in inside if t.axes is ax and t.get_window_extent().x0 > ax.bbox.x1]
    points = [
        (line.get_label(), x, height(y))
        for line in ax.lines
        if not line.get_label().startswith("_")
        for x, y in line.get_xydata()
    ]
    spans = [
        (*segment[:, 0], height(segment[0, 1]))
        for collection in ax.collections
        if collection.get_label().endswith("limits")
        for segment in collection.get_segments()
    ]
    lines = []
    for text in sorted(numbers, key=middle, reverse=True):
        y, near = middle(text), 0.3 * text.get_window_extent().height
        label = min(first.get_yticklabels(), key=lambda t: abs(middle(t) - y))
        heading = min((t for t in headings if middle(t) > y), key=middle, default=Text())
        point = next((p[:2] for p in points if abs(p[2] - y) < near), (None, np.nan))
        span = next((s[:2] for s in spans if abs(s[2] - y) < near), (np.nan, np.nan))
        names = [t.get_text().replace("\n", " ") for t in (heading, label)]
        lines.append((*names, *point, *span, text.get_text()))
    return lines
