"""Time every public call at three sizes and on three kinds of design.

    python benchmarks/calls.py [--rows N ...] [--designs NAME ...] [--calls WORD ...]

With any option, only that part is run and nothing is written. Each call is timed once on a fresh
result, so that nothing it caches can flatter it.
"""

import argparse
import copy
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
from common import machine, publish, regression_data, seconds

import regcompare as rc

SIZES = [100, 10_000, 1_000_000]
# The family, the number of levels of g, and how x1 enters.
DESIGNS = {
    "linear, 5 levels": ("gaussian", 5, "x1"),
    "linear, 300 levels": ("gaussian", 300, "x1"),
    "linear, splines": ("gaussian", 5, "bs(x1, df=5) + cr(x3, df=4, constraints='center')"),
    "logit, 5 levels": ("binomial", 5, "x1"),
    "logit, 300 levels": ("binomial", 300, "x1"),
}
CALLS = {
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
    "post.summary": lambda s: repr(s.post),
    "post.predict": lambda s: s.post.predict(),
    "post.predict_interval": lambda s: s.post.predict_interval(),
    "post.effect": lambda s: s.post.effect("x0"),
    "post.r2": lambda s: s.post.r2(),
    "post.loo": lambda s: s.post.loo(),
    "post.predictive_check": lambda s: s.post.predictive_check("sd"),
    "post.prior_sensitivity": lambda s: s.post.prior_sensitivity(),
    "cmp.tidy, glance, anova": lambda s: (s.cmp.tidy(), s.cmp.glance(), s.cmp.anova()),
    "cmp.change": lambda s: s.cmp.change("x0"),
    "cmp.decompose": lambda s: s.cmp.decompose("x0"),
    "cmp.sample_shift": lambda s: s.cmp.sample_shift("x0"),
    "cmp.agreement": lambda s: s.cmp.agreement(),
    "cmp.plot": lambda s: s.cmp.plot("x0", path=s.folder / "forest.pdf"),
    "cmp.table().save": lambda s: s.cmp.table("x0").save(s.folder / "table.docx"),
    "cmp.report": lambda s: s.cmp.report(s.folder / "report.html"),
}


def once(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def column(design, rows, calls, folder):
    family, levels, x1 = DESIGNS[design]
    data = regression_data(rows, 5, family, levels=levels)
    models = {"Crude": "y ~ x0", "Adjusted": f"y ~ x0 + {x1} + x2 + x4 + g"}
    took, cmp = once(lambda: rc.compare(models, data, family=family, seed=1))
    yield "compare, two models, both methods", took
    for name in calls:
        fits, posteriors = (
            {k: copy.copy(x) for k, x in each.items()} for each in (cmp.fits, cmp.posteriors)
        )
        setting = SimpleNamespace(
            data=data,
            family=family,
            linear=family == "gaussian",
            formula=models["Adjusted"],
            folder=folder,
            model=rc.Model(fits["Adjusted"].likelihood),
            fit=fits["Adjusted"],
            post=posteriors["Adjusted"],
            cmp=rc.Comparison(cmp.models, fits, posteriors),
        )
        try:
            took, result = once(lambda: CALLS[name](setting))  # noqa: B023
        except rc.RegcompareError:
            yield name, "refused"
        else:
            yield name, "" if result is False else took
        plt.close("all")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--designs", nargs="+")
    parser.add_argument("--calls", nargs="+")
    chosen = parser.parse_args()
    calls = [name for name in CALLS if any(word in name for word in chosen.calls or [""])]
    warnings.simplefilter("ignore")
    tables = []
    with tempfile.TemporaryDirectory() as folder:
        dict(column("logit, 5 levels", 100, calls, Path(folder)))  # imports and font caches
        for design in (d for d in DESIGNS if any(word in d for word in chosen.designs or [""])):
            table = {}
            for rows in chosen.rows or SIZES:
                if rows > DESIGNS[design][1]:
                    for name, took in column(design, rows, calls, Path(folder)):
                        shown = took if isinstance(took, str) else seconds(took)
                        table.setdefault(f"{rows:,} rows", {})[f"`{name}`"] = shown
                        print(design, rows, name, shown, sep=" | ", flush=True)
            shown = pd.DataFrame(table).rename_axis("call").to_markdown(disable_numparse=True)
            tables.append(f"### {design.capitalize()}\n\n{shown}")
    if not any(vars(chosen).values()):
        publish("calls", "\n\n".join([*tables, f"Measured on {machine()}."]))


if __name__ == "__main__":
    main()
