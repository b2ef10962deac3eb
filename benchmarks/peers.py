"""Run regcompare and its peers side by side, check that they agree, and write the results.

    python benchmarks/peers.py [WORD ...]

With words, only the cases whose names contain one are run, and nothing is written. It needs
Rscript with rstanarm and fixest, and bambi, nutpie and pyfixest; see docs/performance.md.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import DOCS, machine, publish, regression_data, seconds, timed

import regcompare as rc

VERSIONS = {name: version(name) for name in ("bambi", "nutpie", "pyfixest", "statsmodels")}
STEPS = [
    "x0",
    *(" + ".join(f"x{j}" for j in range(a, b)) for a, b in [(1, 7), (7, 13), (13, 20)]),
    "g",
]
SAT = [f"sat ~ expend{more}" for more in ("", " + lfrac", " + lfrac + ratio", " + lfrac + salary")]
SAT.append("sat ~ expend + lfrac + ratio + salary")


class Run(NamedTuple):
    """One tool's time, and its answer for the first slope."""

    seconds: float
    estimate: float
    error: float
    ess: float = 1.0

    @property
    def rate(self):
        return self.ess / self.seconds


def in_r(tool, data, **job):
    with tempfile.TemporaryDirectory() as folder:
        for name, column in data.items():
            values = column.str[-3:].astype(int) if name == "g" else column
            values.to_numpy(dtype=float).tofile(Path(folder, name))
        job |= {"tool": tool, "folder": folder, "columns": list(data), "rows": len(data)}
        command = ["Rscript", Path(__file__).with_suffix(".R"), json.dumps(job)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    found = json.loads(output.splitlines()[-1])
    VERSIONS[tool] = found.pop("version")
    return Run(**found)


def in_python(call, **options):
    took, answer = timed(call, **options)
    return Run(took, *answer)


def posterior_case(rows, predictors, kind):
    import arviz
    import bambi

    data = regression_data(rows, predictors, kind)
    formula = "y ~ " + " + ".join(data.columns[1:])
    # Under separation the prior decides the answer, so all three get the same one.
    separated, family = kind == "separated", kind.replace("separated", "binomial")
    wide = rc.Normal(0, 2.5)

    def ours():
        priors = {"*": wide, "Intercept_centered": wide} if separated else None
        post = rc.glm(formula, data, family).sample(priors=priors, seed=1)
        post.conf_int()
        return post.params["x0"], post.bse["x0"], post.diagnostics()["ess_bulk"].min()

    def with_bambi():
        name = {"binomial": "bernoulli", "negative_binomial": "negativebinomial"}.get(
            family, family
        )
        priors = {key: bambi.Prior("Normal", mu=0, sigma=2.5) for key in ("common", "Intercept")}
        link = "log" if family == "gamma" else None
        model = bambi.Model(
            formula, data, family=name, link=link, priors=priors if separated else None
        )
        trace = model.fit(
            inference_method="nutpie", chains=4, cores=2, progressbar=False, random_seed=1
        )
        table = arviz.summary(trace, round_to="none")
        return *table.loc["x0", ["mean", "sd"]], table["ess_bulk"].min()

    return {
        "regcompare": in_python(ours),
        "rstanarm": in_r("rstanarm", data, formula=formula, family=family, same_priors=separated),
        "Bambi": in_python(with_bambi),
    }


def ladder_case(family, errors):
    import pyfixest
    import statsmodels.api as sm

    data = regression_data(1_000_000, 20, family, levels=8, clusters=1000 * (errors == "cluster"))
    formulas = rc.nested("y ~ x0", STEPS[1:])
    options = {"HC3": {"cov_type": "HC3"}, "cluster": {"cluster": "id"}}.get(errors, {})

    def ours():
        table = rc.compare(formulas, data, family=family, method="frequentist", **options).tidy()
        return table.query("term == 'x0'")[["estimate", "std_error"]].iloc[-1]

    def with_pyfixest():
        vcov = {"HC3": "HC3", "cluster": {"CRV1": "id"}}.get(errors, "iid")
        formula, lean = f"y ~ csw({', '.join(STEPS)})", {"store_data": False, "copy_data": False}
        lean["ssc"] = pyfixest.ssc(k_adj=errors != "HC3")  # else it scales HC3 by n / (n - k)
        if family == "gaussian":
            fits = pyfixest.feols(formula, data, vcov=vcov, **lean)
        else:
            fits = pyfixest.feglm(formula, data, family="logit", vcov=vcov, **lean)
        return [fit.tidy() for fit in fits.to_list()][-1].loc["x0"].iloc[:2]

    def with_statsmodels():
        settings = {"cov_kwds": {"groups": data["id"]}} if errors == "cluster" else {}
        for formula in formulas.values():
            kind = sm.formula.ols if family == "gaussian" else sm.formula.logit
            fit = kind(formula, data).fit(cov_type=errors, disp=0, **settings)
            fit.conf_int()
        return fit.params["x0"], fit.bse["x0"]

    runs = {
        "regcompare": in_python(ours),
        "fixest": in_r("fixest", data, steps=STEPS, family=family, errors=errors),
    }
    if family == "gaussian" or errors != "HC3":  # for a logit, neither of these has a true HC3
        runs |= {"pyfixest": in_python(with_pyfixest), "statsmodels": in_python(with_statsmodels)}
    tracemalloc.start()
    ours()
    ASIDES[family] = max(
        ASIDES.get(family, 0),
        tracemalloc.get_traced_memory()[1] / data.memory_usage(deep=True).sum(),
    )
    tracemalloc.stop()
    return runs


def small_fit_case():
    import statsmodels.formula.api as smf

    data = regression_data(50, 3)

    def with_tool(ols):
        fit = ols("y ~ x0 + x1 + x2", data).fit()
        fit.conf_int()
        return fit.params["x0"], fit.bse["x0"]

    tools = {"regcompare": rc.ols, "statsmodels": smf.ols}
    return {name: in_python(lambda ols=ols: with_tool(ols)) for name, ols in tools.items()}


NEW_PROCESS = {
    "regcompare": """
import regcompare as rc
cmp = rc.compare(formulas, data, seed=1)
cmp.plot("expend", path="sat.pdf")
print(*cmp.tidy("expend")[["estimate", "std_error"]].iloc[-1])
""",
    "Bambi": """
import bambi, matplotlib.pyplot as plt, statsmodels.formula.api as smf
for i, formula in enumerate(formulas):
    model = bambi.Model(formula, data)
    trace = model.fit(inference_method="nutpie", progressbar=False, random_seed=1)
    draws = trace.posterior["expend"].values.ravel()
    plt.plot(np.quantile(draws, [0.025, 0.975]), [i, i])
    plt.plot(smf.ols(formula, data).fit().conf_int().loc["expend"], [i + 0.2] * 2)
plt.savefig("sat.pdf")
print(draws.mean(), draws.std())
""",
}


# What any program on this stack pays before it fits a model.
BARE_PROCESS = """
import emcee, pandas, matplotlib.pyplot as plt
plt.rcParams["pdf.fonttype"] = 42
plt.plot([0, 1])
plt.savefig("bare.pdf")
"""


def new_process_case():
    start = f"import numpy as np, pandas as pd\nformulas, data = {SAT}, pd.read_csv('sat.csv')\n"
    # The warm-up run fills the caches on disk, bytecode among them, as an install does.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder:

        def run(script):
            command = [sys.executable, "-c", script]
            output = subprocess.check_output(
                command, cwd=folder, env=env, stderr=subprocess.DEVNULL
            )
            return map(float, output.split()[-2:])

        sat = rc.datasets.load("sat")
        sat.assign(lfrac=np.log(sat["frac"])).to_csv(Path(folder, "sat.csv"))
        ASIDES["bare"] = timed(lambda: run(BARE_PROCESS), budget=8)[0]
        return {
            name: in_python(lambda script=script: run(start + script), budget=10)
            for name, script in NEW_PROCESS.items()
        }


ASIDES = {}  # figures for the lines under the table
# The name, the target ratio, how closely answers must agree (in standard errors), and the run.
CASES = [
    ("posterior, linear 50 × 3", 5, 0.2, lambda: posterior_case(50, 3, "gaussian")),
    ("posterior, separated logit 25 × 3", 5, 0.2, lambda: posterior_case(25, 3, "separated")),
    ("posterior, logit 3,000 × 5", 20, 0.2, lambda: posterior_case(3000, 5, "binomial")),
    ("posterior, logit 5,000 × 50", 15, 0.2, lambda: posterior_case(5000, 50, "binomial")),
    ("posterior, linear 100,000 × 20", 500, 0.2, lambda: posterior_case(100_000, 20, "gaussian")),
    ("posterior, logit 100,000 × 10", 15, 0.2, lambda: posterior_case(100_000, 10, "binomial")),
    ("posterior, Poisson 3,000 × 5", 15, 0.2, lambda: posterior_case(3000, 5, "poisson")),
    (
        "posterior, negative binomial 3,000 × 5",
        15,
        0.2,
        lambda: posterior_case(3000, 5, "negative_binomial"),
    ),
    ("posterior, gamma 3,000 × 5", 15, 0.2, lambda: posterior_case(3000, 5, "gamma")),
    ("five linear fits, 1M rows", 8, 1e-6, lambda: ladder_case("gaussian", "nonrobust")),
    ("five linear fits, 1M rows, HC3", 4, 1e-6, lambda: ladder_case("gaussian", "HC3")),
    (
        "five linear fits, 1M rows, 1,000 clusters",
        4,
        1e-6,
        lambda: ladder_case("gaussian", "cluster"),
    ),
    ("five logits, 1M rows", 10, 1e-3, lambda: ladder_case("binomial", "nonrobust")),
    ("five logits, 1M rows, HC3", 4, 1e-3, lambda: ladder_case("binomial", "HC3")),
    ("five logits, 1M rows, 1,000 clusters", 4, 1e-3, lambda: ladder_case("binomial", "cluster")),
    ("one linear fit, 50 rows", 1, 1e-6, small_fit_case),
    ("new process: five SAT models, both methods, a PDF", 10, 0.2, new_process_case),
]


def measure(name, target, tolerance, case):
    runs = case()
    ours = runs.pop("regcompare")
    for tool, run in runs.items():
        gap = max(abs(run.estimate - ours.estimate), abs(run.error - ours.error)) / ours.error
        if not gap < tolerance:
            sys.exit(f"{name}: {tool} gives {run} and regcompare gives {ours}")

    def shown(run):
        return f"{float(f'{run.rate:.3g}'):,.0f} ESS/s" if run.ess != 1 else seconds(run.seconds)

    ranked = sorted(runs, key=lambda tool: -runs[tool].rate)
    row = {
        "work": name,
        "regcompare": shown(ours),
        "peers, fastest first": "; ".join(f"{tool} {shown(runs[tool])}" for tool in ranked),
        "ratio": ours.rate / runs[ranked[0]].rate,
        "target": target,
    }
    print(*row.values(), sep=" | ", flush=True)
    return row


def times(ratio):
    return f"{float(f'{ratio:.3g}'):,g}×"


def chart(table):
    import matplotlib.pyplot as plt

    _, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    ax.barh(table["work"], table["ratio"] - 1, left=1, color="#9ecae1")
    for row in table.itertuples():
        ax.text(1.15 * max(row.ratio, row.target), row.work, times(row.ratio), va="center")
    ax.plot(table["target"], table["work"], "k|", markersize=12, label="target")
    ax.set(xscale="log", xlim=(0.8, 4 * table["ratio"].max()), xlabel="Speed over the fastest peer")
    ax.xaxis.set_major_formatter("{x:,g}×")
    ax.invert_yaxis()
    ax.legend(frameon=False, loc="lower right")
    ax.spines[["top", "right"]].set_visible(False)
    plt.savefig(DOCS / "figures" / "peers.png", dpi=110)


def main(words):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    chosen = [case for case in CASES if not words or any(word in case[0] for word in words)]
    table = pd.DataFrame([measure(*case) for case in chosen])
    if words:
        return
    chart(table)
    shown = table.assign(ratio=table["ratio"].map(times), target=table["target"].map("{}×".format))
    versions = ", ".join(f"{name} {number}" for name, number in VERSIONS.items())
    publish(
        "peers",
        f"{shown.to_markdown(index=False)}\n\nBeyond the frame itself, the million-row comparisons "
        f"peak at {ASIDES['gaussian']:.2f} times the frame's size, and {ASIDES['binomial']:.2f} "
        f"times for the logits. A process that only imports the stack and saves a bare plot "
        f"takes {seconds(ASIDES['bare'])}.\n\nMeasured on {machine()}; {versions}.",
    )


if __name__ == "__main__":
    main(sys.argv[1:])
