"""A spreadsheet's summary rows are refused, and observations that resemble them are not."""

import pandas as pd
import pytest

import regcompare as rc


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    "footer",
    [
        {"Average": ["mean", "mean"]},
        {"U.S. mean": ["mean", "mean"]},
        {"TOTAL:": ["mean", "sum"]},
        {"Total": ["sum", "sum"], "Mean": ["mean", "mean"]},
    ],
)
def test_labelled_sums_and_means_are_refused(sat, footer, indexed):
    data = sat[["state", "sat", "expend"]]
    rows = [
        [label, round(data.sat.agg(a)), round(data.expend.agg(b), 2)]
        for label, (a, b) in footer.items()
    ]
    saved = pd.concat([data, pd.DataFrame(rows, columns=data.columns)], ignore_index=True)
    with pytest.raises(rc.RegcompareError, match="not an observation"):
        rc.ols("sat ~ expend", saved.set_index("state") if indexed else saved)


def test_a_label_alone_or_a_chance_sum_is_an_observation(sat):
    sat.loc[49, "state"] = "Total Recall"
    assert rc.ols("sat ~ expend", sat).nobs == 50
    assert rc.ols("y ~ g", {"y": [2, 1, 3, 1, 2, 9], "g": list("aaabbb")}).nobs == 6
    doubling = [2**i for i in range(12)]
    assert rc.ols("log(time) ~ log(n)", {"time": doubling, "n": doubling}).nobs == 12
