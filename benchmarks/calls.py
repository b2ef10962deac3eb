"""Time every public call at four sizes, on linear and logit models of three kinds of design.

    python benchmarks/calls.py [--rows N ...] [--designs NAME ...] [--calls WORD ...]

With any option, only that part is run and nothing is written. Each call gets a fresh result, so
that nothing it caches can flatter it. At the largest size it is run again for its peak memory.
"""

import argparse
import copy
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
from common import machine, publish, regression_data, seconds

import regcompare as rc
from regcompare import plots

SIZES = [100, 10_000, 100_000, 1_000_000]
SPLINES = "bs(x1, df=5) + cr(x3, df=4, constraints='center')"
# The family, the number of levels of g, and how x1 enters.
DESIGNS = {
    f"{name}, {kind}": (family, *design)
    for name, family in [("linear", "gaussian"), ("logit", "binomial")]
    for kind, design in {
        "5 levels": (5, "x1"),
        "300 levels": (300, "x1"),
        "splines": (5, SPLINES),
    }.items()
}
CALLS = {
    "compare, both methods": lambda s: rc.compare(s.models, s.data, family=s.family, seed=1),
    "glm().fit()": lambda s: rc.glm(s.formula, s.data, s.family).fit(),
    "fit(cov_type='HC3')": lambda s: s.model.fit(cov_type="HC3"),
    "laplace": lambda s: s.model.laplace(seed=1),
    "sample_prior": lambda s: s.model.sample_prior(seed=1),
    "describe, correlations": lambda s: (s.model.describe(), s.model.correlations()),
    "fit.summary": lambda s: repr(s.fit),
    "fit.conf_int(method='profile')": lambda s: s.fit.conf_int(method="profile"),
    "fit.tidy(standardize='refit')": lambda s: s.fit.tidy(standardize="refit"),
    "fit.vif": lambda s: s.fit.vif(),
    "fit.anova": lambda s: s.fit.anova(),
    "fit.partial_correlations": lambda s: s.linear and s.fit.partial_correlations(),
    "fit.variance_partition": lambda s: s.linear and s.fit.variance_partition(),
    "fit.influence": lambda s: s.fit.influence(),
    "fit.check": lambda s: s.fit.check(),
    "fit.sensitivity": lambda s: s.fit.sensitivity("x0"),
    "fit.predict": lambda s: s.fit.predict(s.data),
    "fit.predict_interval": lambda s: s.fit.predict_interval(kind="observation"),
    "fit.simulate(draws=10)": lambda s: s.fit.simulate(draws=10, seed=1),
    "fit.group_means, pairwise": lambda s: (s.fit.group_means("g"), s.fit.pairwise("g")),
    "fit.effect": lambda s: s.fit.effect("g"),
    "fit.contrast, t_test, f_test": lambda s: [
        f("x0 - x2") for f in (s.fit.contrast, s.fit.t_test, s.fit.f_test)
    ],
    "post.summary": lambda s: repr(s.post),
    "post.predict": lambda s: s.post.predict(),
    "post.predict_interval": lambda s: s.post.predict_interval(),
    "post.effect": lambda s: s.post.effect("x0"),
    "post.simulate(draws=10)": lambda s: s.post.simulate(draws=10, seed=1),
    "post.group_means, pairwise": lambda s: (s.post.group_means("g"), s.post.pairwise("g")),
    "post.r2": lambda s: s.post.r2(),
    "post.loo": lambda s: s.post.loo(),
    "post.predictive_check": lambda s: s.post.predictive_check("sd"),
    "post.prior_sensitivity": lambda s: s.post.prior_sensitivity(),
    "cmp.tidy, glance, anova": lambda s: (s.cmp.tidy(), s.cmp.glance(), s.cmp.anova()),
    "cmp.loo": lambda s: s.cmp.loo(),
    "cmp.change(scale='difference')": lambda s: s.cmp.change("x0", scale="difference"),
    "cmp.change": lambda s: s.cmp.change("x0"),
    "cmp.decompose": lambda s: s.cmp.decompose("x0"),
    "cmp.sample_shift": lambda s: s.cmp.sample_shift("x0"),
    "cmp.agreement": lambda s: s.cmp.agreement(),
    "cmp.plot": lambda s: s.cmp.plot("x0", path=s.pdf),
    "cmp.table().save": lambda s: s.cmp.table("x0").save(s.folder / "table.docx"),
    "cmp.report": lambda s: s.cmp.report(s.folder / "report.html"),
    "specification_curve, plot": lambda s: (
        s.linear
        and rc.specification_curve(
            "y ~ x0", s.data, covariates=[s.x1, "x2", "x4", "g"], term="x0"
        ).plot(path=s.pdf)
    ),
    "plots.change": lambda s: plots.change(s.cmp, "x0", path=s.pdf),
    "plots.waterfall": lambda s: plots.waterfall(s.cmp, "x0", path=s.pdf),
    "plots.sensitivity": lambda s: s.linear and plots.sensitivity(s.fit, "x0", path=s.pdf),
    "plots.distribution": lambda s: plots.distribution(s.model, "x0", path=s.pdf),
    "plots.pairs": lambda s: plots.pairs(s.model, ["y", "x0", "x2"], path=s.pdf),
    "plots.lines": lambda s: plots.lines(s.post, "x1", path=s.pdf),
    "plots.surface": lambda s: plots.surface(s.post, "x0", "x1", path=s.pdf),
    "plots.added_variable": lambda s: plots.added_variable(s.fit, "x0", path=s.pdf),
    "plots.checks": lambda s: plots.checks(s.fit, path=s.pdf),
    "plots.predictive": lambda s: plots.predictive(s.post, path=s.pdf),
    "plots.trace": lambda s: plots.trace(s.post, ["x0", "x2"], path=s.pdf),
    "plots.corner": lambda s: plots.corner(s.post, ["x0", "x2"], path=s.pdf),
}


def settings(design, rows, folder):
    """Return a function that gives the design's data, models and results, with nothing cached."""
    family, levels, x1 = DESIGNS[design]
    data = regression_data(rows, 5, family, levels=levels)
    models = {"Crude": "y ~ x0", "Adjusted": f"y ~ x0 + {x1} + x2 + x4 + g"}
    cmp = rc.compare(models, data, family=family, seed=1)

    def fresh():
        fits = {name: copy.copy(fit) for name, fit in cmp.fits.items()}
        posteriors = {name: post.at(post.values) for name, post in cmp.posteriors.items()}
        return SimpleNamespace(
            data=data,
            family=family,
            linear=family == "gaussian",
            x1=x1,
            models=models,
            formula=models["Adjusted"],
            folder=folder,
            pdf=folder / "figure.pdf",
            model=rc.Model(fits["Adjusted"].likelihood),
            fit=fits["Adjusted"],
            post=posteriors["Adjusted"],
            cmp=rc.Comparison(cmp.models, fits, posteriors),
        )

    return fresh


def least_seconds(call, fresh):
    """Return the best of three runs, or of fewer if they are slow; None if it does not apply."""
    times = []
    while len(times) < 3 and sum(times) < 0.2:
        setting, start = fresh(), time.perf_counter()
        if call(setting) is False:
            return None
        times.append(time.perf_counter() - start)
        plt.close("all")
    return min(times)


def peak_bytes(call, fresh):
    setting = fresh()
    tracemalloc.start()
    call(setting)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    plt.close("all")
    return peak


def measure(design, sizes, calls, folder):
    """Return the design's table, as text."""
    found, table = {}, {}
    for rows in (rows for rows in sizes if rows > DESIGNS[design][1]):
        fresh = settings(design, rows, folder)
        for name in calls:
            if (took := least_seconds(CALLS[name], fresh)) is None:
                continue
            found[name, rows], line = took, table.setdefault(f"`{name}`", {})
            line[f"{rows:,} rows"] = seconds(took)
            if rows == SIZES[-1]:
                if (name, rows // 10) in found:
                    line["growth"] = f"{took / found[name, rows // 10]:.1f}×"
                line["peak"] = f"{peak_bytes(CALLS[name], fresh) / 1e6:,.0f} MB"
            print(design, name, *line.values(), sep=" | ", flush=True)
    return pd.DataFrame(table).T.rename_axis("call").to_markdown(disable_numparse=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--designs", nargs="+")
    parser.add_argument("--calls", nargs="+")
    chosen = parser.parse_args()
    calls = [name for name in CALLS if any(word in name for word in chosen.calls or [""])]
    designs = [name for name in DESIGNS if any(word in name for word in chosen.designs or [""])]
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        fresh = settings("logit, 5 levels", 100, Path(folder))
        for name in calls:  # imports and font caches
            CALLS[name](fresh())
        tables = []
        for design in designs:
            table = measure(design, chosen.rows or SIZES, calls, Path(folder))
            tables.append(f"## {design.capitalize()}\n\n{table}")
    if not any(vars(chosen).values()):
        publish("calls", "\n\n".join([f"Measured on {machine()}.", *tables]), "timings.md")


if __name__ == "__main__":
    main()
