"""Time a specification curve of all 16,384 subsets of 14 covariates on 100,000 rows.

    python benchmarks/specification.py

The time runs from the frame to the tidy table. The script checks some subsets against NumPy's
least squares, and fails if they differ or the median of five runs takes 2 s.
"""

import sys
import time

import numpy as np
import pandas as pd
from common import publish

import regcompare as rc

ROWS, COVARIATES, LIMIT = 100_000, 14, 2.0


def main():
    random = np.random.default_rng(0)
    Z = random.normal(size=(ROWS, COVARIATES)) + random.normal(size=(ROWS, 1))
    x = Z @ random.normal(0, 0.3, COVARIATES) + random.normal(size=ROWS)
    y = x + Z @ random.normal(size=COVARIATES) + random.normal(size=ROWS)
    names = [f"z{j}" for j in range(COVARIATES)]
    data = pd.DataFrame(Z, columns=names).assign(x=x, y=y)

    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        curve = rc.specification_curve("y ~ x", data, covariates=names, term="x")
        table = curve.tidy()
        seconds.append(time.perf_counter() - start)

    for i in random.choice(len(table), 5):
        X = np.c_[x, np.ones(ROWS), Z[:, curve.included.iloc[i]]]
        np.testing.assert_allclose(
            table["estimate"][i], np.linalg.lstsq(X, y, rcond=None)[0][0], 1e-10
        )
    took = f"{np.median(seconds):.2f} s (median of 5)"
    publish("specification", f"All {len(table):,} subsets on {ROWS:,} rows: {took}.")
    return int(np.median(seconds) >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
