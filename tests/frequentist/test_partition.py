import functools
import itertools

import numpy as np
import pandas as pd
import pytest
from r_fits import SIM, aliased

import regcompare as rc


def by_brute_force(terms, **options):
    """Return each term's gains in R² over all the orders that put x:g after x and g."""

    @functools.cache
    def r2(subset):
        return rc.ols(" + ".join(["y ~ 1", *sorted(subset)]), SIM, **options).fit().rsquared

    gains = {term: [] for term in terms}
    for order in itertools.permutations(terms):
        if "x:g" not in order or {"x", "g"} <= set(order[: order.index("x:g")]):
            for i, term in enumerate(order):
                gains[term].append(r2(frozenset(order[: i + 1])) - r2(frozenset(order[:i])))
    return gains


@pytest.mark.parametrize("terms", [["x", "g", "z", "h"], ["x", "g", "z", "x:g"]])
def test_lmg_is_the_average_over_orders(terms):
    options = {"weights": "w", "freq_weights": "f", "offset": "o"}
    fit = rc.ols(f"y ~ {' + '.join(terms)}", SIM, **options).fit()
    table, gains = fit.variance_partition(), by_brute_force(terms, **options)
    assert table["lmg"].to_dict() == pytest.approx({k: np.mean(v) for k, v in gains.items()})
    assert table["lmg"].sum() == pytest.approx(fit.rsquared)
    total = fit.deviance / (1 - fit.rsquared)
    np.testing.assert_allclose(table["unique"], fit.anova()["sum_sq"][:4] / total)
    assert table.loc["z", "alone"] == pytest.approx(rc.ols("y ~ z", SIM, **options).fit().rsquared)
    np.testing.assert_allclose(table["shared"], table["alone"] - table["unique"])


def test_coding_and_units_do_not_matter():
    a = rc.ols("y ~ x * g + z", SIM).fit().variance_partition()
    b = rc.ols("y ~ I(1e9 * (x + 2000)) * C(g, Sum) + z", SIM).fit().variance_partition()
    np.testing.assert_allclose(a, b, rtol=1e-6)


def test_collinear_terms_share_and_have_nothing_unique():
    fit = aliased()
    table = fit.variance_partition()
    assert table["lmg"].sum() == pytest.approx(fit.rsquared)
    assert table.loc[["z", "both"], "unique"].tolist() == pytest.approx([0, 0], abs=1e-9)


def test_groups_count_as_one_term():
    fit = rc.ols("y ~ x + z + g", SIM).fit()
    table = fit.variance_partition(groups={"numbers": ["x", "z"]})
    expected = [np.mean(gains) for gains in by_brute_force(["x + z", "g"]).values()]
    assert table["lmg"].to_dict() == pytest.approx({"numbers": expected[0], "g": expected[1]})


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"a": ["nope"]}, "no term 'nope'"),
        ({"a": "g[T.b]"}, "whole terms"),
        ({"a": "x", "b": ["x", "z"]}, "no other group"),
        ({"x": "z"}, "both a group and a term"),
        ({"a": ["x", "z:h"], "b": ["z", "x:g"]}, "cannot be put in an order"),
        (["x"], "mapping"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(rc.RegcompareError, match=message):
        rc.ols("y ~ x * g + z * h", SIM).fit().variance_partition(groups=groups)


def test_too_many_terms_are_refused():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 22))).add_prefix("v")
    with pytest.raises(rc.RegcompareError, match="the limit is 20"):
        rc.ols("v0 ~ .", data).fit().variance_partition()
