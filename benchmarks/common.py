"""What the benchmarks share: data, a clock, and writing a table into the performance page."""

import os
import platform
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

DOCS = Path(__file__).resolve().parents[1] / "docs"


def regression_data(rows, predictors, family="gaussian", *, levels=0, clusters=0, seed=1):
    """Return y and x0, x1, ..., which correlate at 0.5, with a text factor g and a cluster id."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    columns = {f"x{j}": (shared + rng.normal(size=rows)) / np.sqrt(2) for j in range(predictors)}
    eta = sum(x * (0.6 if j % 2 else -0.4) for j, x in enumerate(columns.values()))
    eta = 0.2 + eta / np.sqrt(max(predictors / 3, 1))
    if levels:
        codes = rng.integers(levels, size=rows)
        columns["g"] = np.array([f"level{i:03}" for i in range(levels)], dtype=object)[codes]
        eta += 0.3 * codes / levels
    if clusters:
        columns["id"] = rng.integers(clusters, size=rows)
    draw = {
        "gaussian": lambda: eta + rng.normal(size=rows),
        "binomial": lambda: rng.binomial(1, special.expit(eta)),
        "separated": lambda: (eta > 0.2).astype(int),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negative_binomial": lambda: rng.negative_binomial(2, 2 / (2 + np.exp(eta + 1))),
        "gamma": lambda: rng.gamma(3, np.exp(eta) / 3),
    }
    return pd.DataFrame({"y": draw[family](), **columns})


def timed(call, *, budget=3.0, most=15):
    """Return the median seconds of warm calls, and the last result.

    The first call only warms up, unless it takes so long that warming up cannot matter.
    """
    times = []
    while len(times) <= most and (sum(times[1:]) < budget and sum(times[:1]) < 60):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times)), result


def seconds(value):
    return f"{1000 * value:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def machine():
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = found[1] if found else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"


def publish(section, text, name="performance.md"):
    """Print `text`, and put it between that section's markers in a page of the manual."""
    print(text)
    page = DOCS / name
    marker = f"<!-- {section} -->"
    before, _, after = page.read_text(encoding="utf-8").split(marker)
    page.write_text(f"{before}{marker}\n{text}\n{marker}{after}", encoding="utf-8")
