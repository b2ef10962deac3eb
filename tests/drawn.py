"""Read marks back from an Axes by the hidden labels that pictures give them."""

import matplotlib.pyplot as plt
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def closed():
    yield
    plt.close("all")


def marks(ax, label):
    return [each for each in ax.get_children() if str(each.get_label()).startswith(label)]


def xy(ax, label):
    """Return the (2, n) positions of each line or set of points with this label."""
    found = marks(ax, label)
    return [np.array(m.get_xydata() if m in ax.lines else m.get_offsets()).T for m in found]


def ticks(axis):
    """Return each tick's position by its text."""
    pairs = zip(axis.get_ticklabels(), axis.get_ticklocs(), strict=True)
    return {text.get_text().replace("\n", " "): at for text, at in pairs}


def edges(ribbon, x):
    """Return the bottom and top of a filled band at `x`."""
    corners = ribbon.get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], x), 1]
    return heights.min(), heights.max()
