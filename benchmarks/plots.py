"""Time each picture of a model of a million rows, saved as a PDF, and weigh the file.

It fails if one takes 3 s or weighs 2 MB.

    python benchmarks/plots.py
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
from common import machine, publish, regression_data, seconds, timed

import regcompare as rc
from regcompare import plots

ROWS, FAMILIES = 1_000_000, ("gaussian", "binomial", "poisson")
MOST_SECONDS, MOST_BYTES = 3, 2e6


def pictures(family):
    """Return each picture of one model, as a call that still takes `path`."""
    data = regression_data(ROWS, 5, family, levels=3)
    model = rc.glm("y ~ x0 + x1 + x2 + x3 + x4 + g", data, family)
    fit, prior = model.fit(), model.sample_prior(seed=1)
    post = model.sample(draws=1000, seed=1)
    ladder = rc.nested("y ~ g", ["x0", "x1", "x2", "x3 + x4"])
    cmp = rc.compare(ladder, data, family=family, method="frequentist", cov_type="HC3")
    calls = {
        "forest, a factor": partial(cmp.plot, "g"),
        "forest, one slope": partial(cmp.plot, "x0"),
        "forest, all terms": cmp.plot,
        "distribution": partial(plots.distribution, model),
        "correlations": partial(plots.correlations, model),
        "pairs": partial(plots.pairs, model, ["y", "x0", "x1", "x2"], by="g"),
        "missing": partial(plots.missing, data),
        "groups": partial(plots.groups, fit, "g"),
        "lines, each variable": partial(plots.lines, fit),
        "lines, posterior by group": partial(plots.lines, post, "x0", by="g", kind="both"),
        "lines, prior": partial(plots.lines, prior, "x0"),
        "surface": partial(plots.surface, post, "x0", "x1"),
        "link": partial(plots.link, fit),
        "added_variable": partial(plots.added_variable, fit),
        "checks": partial(plots.checks, fit),
        "checks, posterior": partial(plots.checks, post),
        "residuals": partial(plots.residuals, fit),
        "residuals, ranked": partial(plots.residuals, fit, "rank"),
        "predicted": partial(plots.predicted, post),
        "predictive": partial(plots.predictive, post, by="g"),
        "predictive, statistics": partial(plots.predictive, post, ["median", "sd"], by="g"),
        "areas": partial(plots.areas, post),
        "areas, group means": partial(plots.areas, post, groups="g"),
        "prior_posterior": partial(plots.prior_posterior, post),
        "trace": partial(plots.trace, post, ["x0", "x1", "g"]),
        "corner": partial(plots.corner, post, ["x0", "x1", "g"], fit=fit),
    }
    if family == "gaussian":
        calls["variance_partition"] = partial(plots.variance_partition, fit)
    return calls


def measure(call, path):
    """Return the seconds that a picture takes and the bytes of its file."""
    took, _ = timed(lambda: (call(path=path), plt.close("all")), most=0)
    return took, path.stat().st_size


if __name__ == "__main__":
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for family in FAMILIES:
            for name, call in pictures(family).items():
                found.setdefault(name, []).append(measure(call, Path(folder, "picture.pdf")))
    lines = [f"| picture | {' | '.join(FAMILIES)} | largest PDF |", "|---|" + "--:|" * 4]
    for name, each in found.items():
        times = [seconds(took) for took, _ in each] + [""] * (len(FAMILIES) - len(each))
        lines.append(f"| {name} | {' | '.join(times)} | {max(s for _, s in each) / 1e3:.0f} kB |")
    publish("plots", "\n".join([*lines, "", f"{machine()}."]))
    every = [pair for each in found.values() for pair in each]
    sys.exit(any(took >= MOST_SECONDS or size >= MOST_BYTES for took, size in every))
