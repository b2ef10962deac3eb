"""Redraw the manual's figures: run a page's code, and save each figure that a picture follows.

python docs/figures/redraw.py forest gallery
"""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

from regcompare.plots import canvas

docs = Path(__file__).resolve().parents[1]
blocks = r"```python\n(.*?)```\n(?:\n!\[[^\n]*\]\((.*?)\))?"
for page in sys.argv[1:]:
    namespace, text = {}, (docs / f"{page}.md").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for code, picture in re.findall(blocks, text, re.DOTALL):
            exec(code, namespace)
            if picture:
                drawn = Image.open(io.BytesIO(canvas.render(plt.gcf(), ".png", dpi=120)))
                # A palette makes the file a third of the size.
                drawn.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(
                    docs / picture
                )
            plt.close("all")
