"""Redraw the figures of forest.md: run its code, and save each figure that a picture follows."""

import contextlib
import re
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

from regcompare.plots import canvas

docs = Path(__file__).resolve().parents[1]
blocks = r"```python\n(.*?)```\n(?:\n!\[[^\n]*\]\((.*?)\))?"
namespace = {}
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for code, picture in re.findall(blocks, (docs / "forest.md").read_text("utf-8"), re.DOTALL):
        exec(code, namespace)
        if picture:
            canvas.save(plt.gcf(), docs / picture, dpi=144)
        plt.close("all")
