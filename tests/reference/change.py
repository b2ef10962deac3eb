"""Write change.json: Gelbach shares from pyfixest, and sensitivity figures from PySensemakr.

    pip install pyfixest PySensemakr && python tests/reference/change.py

Neither package is needed to run the tests.
"""

import json
from pathlib import Path

HERE = Path(__file__).parent
COVARIATES = ["age", "sex", "C(education)", "smokeintensity", "wt71"]


def shares(data, outcome, term, controls, added):
    import pyfixest

    fit = pyfixest.feols(f"{outcome} ~ {' + '.join([term, *controls, *added])}", data)
    groups = {x: [name for name in fit.coef().index if name.split("[")[0] == x] for x in added}
    found = fit.decompose(
        decomp_var=term, x1_vars=controls or None, combine_covariates=groups, only_coef=True
    )
    values = found.tidy(panels="levels")["coefficients"]
    return {
        "smaller": f"{outcome} ~ {' + '.join([term, *controls])}",
        "term": term,
        "shares": {x: float(values[x]) for x in added},
    }


def sensitivity(data, formula, term, benchmark, kd, ky, q=1.0, alpha=0.05):
    import sensemakr
    from statsmodels.formula.api import ols

    fit = ols(formula, data).fit()
    t, df = float(fit.tvalues[term]), int(fit.df_resid)
    columns = [name for name in fit.params.index if name.split("[")[0] == benchmark]
    bounds = sensemakr.ovb_bounds(fit, term, {benchmark: columns}, kd=kd, ky=ky, alpha=alpha)
    names = {"r2dz_x": "r2_term", "r2yz_dx": "r2_outcome"}
    names |= {"adjusted_estimate": "estimate", "adjusted_se": "std_error"}
    return {
        "formula": formula,
        "term": term,
        "q": q,
        "level": 1 - alpha,
        "partial_r2": sensemakr.partial_r2(t_statistic=t, dof=df),
        **{
            name: sensemakr.robustness_value(t_statistic=t, dof=df, q=q, alpha=a).item()
            for name, a in (("robustness_value", 1.0), ("robustness_value_alpha", alpha))
        },
        "benchmark": benchmark,
        "kd": kd,
        "ky": ky,
        "bounds": {ours: bounds[theirs].astype(float).tolist() for theirs, ours in names.items()},
    }


def main():
    from importlib.metadata import version

    import pandas as pd

    sat, nhefs = (pd.read_csv(HERE.parents[1] / "data" / f"{x}.csv") for x in ("sat", "nhefs"))
    nhefs = nhefs.dropna(subset="wt82_71")
    gain = f"wt82_71 ~ qsmk + {' + '.join(COVARIATES)}"
    scores = "sat ~ expend + frac + ratio"
    reference = {
        "versions": {name: version(name) for name in ("pyfixest", "PySensemakr")},
        "decompose": [
            {"data": "sat", **shares(sat, "sat", "expend", [], ["frac", "ratio", "salary"])},
            {"data": "sat", **shares(sat, "sat", "expend", ["frac"], ["ratio", "salary"])},
            {"data": "nhefs", **shares(nhefs, "wt82_71", "qsmk", [], COVARIATES)},
        ],
        "sensitivity": [
            {"data": "nhefs", **sensitivity(nhefs, gain, "qsmk", "age", [1, 2, 3], [1, 2, 3])},
            {
                "data": "nhefs",
                **sensitivity(nhefs, gain, "qsmk", "C(education)", [5], [2], 0.5, 0.1),
            },
            {"data": "sat", **sensitivity(sat, scores, "expend", "ratio", [1, 2], [3, 1])},
            {"data": "sat", **sensitivity(sat, scores, "ratio", "frac", [1], [0.1])},
            {"data": "sat", **sensitivity(sat, scores, "frac", "ratio", [1], [1], 3.0, 0.01)},
        ],
    }
    (HERE / "change.json").write_text(json.dumps(reference, indent=1) + "\n")


if __name__ == "__main__":
    main()
