"""Time forest plots of five logistic models on a million rows, and weigh their PDFs."""

import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import regcompare as rc

ROWS = 1_000_000
rng = np.random.default_rng(1)
data = pd.DataFrame(rng.normal(size=(ROWS, 20))).add_prefix("x")
data["group"] = pd.Categorical.from_codes(rng.integers(4, size=ROWS), list("abcd"))
data["y"] = rng.random(ROWS) < 1 / (1 + np.exp(1 - 0.3 * data["x0"] - 0.2 * (data["group"] == "b")))
steps = {f"Step {i + 1}": " + ".join(f"x{5 * i + j}" for j in range(5)) for i in range(4)}
cmp = rc.compare(rc.nested("y ~ group", steps), data, family="binomial", method="frequentist")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "forest.pdf")
    for name, terms in {"a factor, with events/N": "group", "one slope": "x0", "all": None}.items():
        wall, cpu = time.perf_counter(), time.process_time()
        cmp.plot(terms, path=path)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{name:24} {wall:5.2f} s ({cpu:.2f} s CPU) {path.stat().st_size / 1e3:5.0f} kB")
        plt.close("all")
