"""Five nested linear models, both methods, on Parquet files, against reading and summing them.

    python benchmarks/larger_than_memory.py

It writes about 4 GB to a temporary folder.
"""

import statistics
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from common import machine, publish, regression_data, seconds
from distributed import Client, LocalCluster

import regcompare as rc

FILE_ROWS = 500_000
MODELS = rc.nested("y ~ x0", ["x1 + x2", "x3 + x4", "x5 + x6", "x7 + x8"])


def uncached(call, client):
    """Return the median seconds of three calls, none of which finds a result on the workers."""
    times = []
    for _ in range(3):
        while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
            time.sleep(0.1)
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def measure(files, client):
    data = dd.read_parquet(files)
    reading, _ = uncached(lambda: data.sum().compute(), client)
    fitting, table = uncached(lambda: rc.compare(MODELS, data, seed=1).tidy("x0"), client)
    # The last model is the true one, in which the slope is -0.4 / sqrt(3).
    assert (abs(table["estimate"] + 0.4 / 3**0.5) < 5 * table["std_error"]).iloc[-2:].all()
    return {
        "rows": f"{len(files) * FILE_ROWS:,}",
        "read and sum": seconds(reading),
        "five models, both methods": seconds(fitting),
        "ratio": f"{fitting / reading:.2f}",
    }


def main():
    options = {"threads_per_worker": 1, "memory_limit": "1GB", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, f"{i}.parquet")) for i in range(50_000_000 // FILE_ROWS)]
        for seed, file in enumerate(files):
            regression_data(FILE_ROWS, 9, seed=seed).to_parquet(file)
        with (
            LocalCluster(n_workers=2, host="127.0.0.1", **options) as cluster,
            Client(cluster) as client,
        ):
            rows = [measure(files[: len(files) // share], client) for share in (10, 1)]
    table = pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True)
    publish("dask", f"{table}\n\nMeasured on {machine()}.")


if __name__ == "__main__":
    main()
