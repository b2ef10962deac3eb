"""A block that looks up a wide factor by level gives what the dense block gives."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import regcompare as rc
from regcompare.design import matrix, rows, sample


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 30), st.integers(0, 3), st.integers(1, 6), st.integers(0, 99))
def test_each_product_matches_plain_algebra(n, plain, coded, seed):
    rng, k = np.random.default_rng(seed), plain + coded
    order, table = rng.permutation(k), rng.normal(size=(coded + 1, coded))
    dense, codes = rng.normal(size=(n, plain)), rng.integers(coded + 1, size=n)
    X, full = matrix.Indexed(dense, order[:plain], table, order[plain:], codes), np.empty((n, k))
    full[:, order] = np.c_[dense, table[codes]]
    M, W, w = rng.normal(size=(k, 2)), rng.normal(size=(3, n)), rng.integers(3, size=n) / 2
    groups, few = matrix.grouping(codes % 2, 2, w), matrix.equivalent_rows(X, w)
    pairs = [
        (np.asarray(X), full),
        (np.asarray(abs(X)[::2]), abs(full)[::2]),
        (X @ M, full @ M),
        (X @ M[:, 0], full @ M[:, 0]),
        (M.T @ X.T, M.T @ full.T),
        (W @ X, W @ full),
        (matrix.sums(W, matrix.narrowed(X)), W @ full),
        (M.T @ matrix.narrowed(X).T, M.T @ full.T),
        (matrix.sums(w, X), w @ full),
        (matrix.sums(groups, X), groups.toarray() @ full),
        (matrix.gram(X), full.T @ full),
        (matrix.gram(X, W[0]), full.T * W[0] @ full),
        (matrix.cross(X, W.T, w), full.T * w @ W.T),
        (matrix.lengths(X, M), np.linalg.norm(full @ M, axis=1)),
        (few.T @ few, full.T * w @ full),
        (np.asarray(matrix.beside(X, W.T, w)), np.c_[full, W.T, w]),
    ]
    for ours, expected in pairs:
        np.testing.assert_allclose(ours, expected, atol=1e-11)


def panel(n, levels):
    rng = np.random.default_rng(1)
    g, x = rng.integers(levels, size=n), rng.normal(size=n)
    eta = 0.4 * x + np.sin(g) / 2
    return pd.DataFrame(
        {
            "g": [f"g{i:02}" for i in g],
            "x": x + g / levels,
            "time": 1.7e9 + 1e5 * rng.normal(size=n),
            "size": np.cos(g),  # the level decides it
            "y": eta + rng.standard_t(5, size=n),
            "event": rng.binomial(1, 1 / (1 + np.exp(-eta))),
            "count": rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, n)),
            "w": rng.integers(1, 4, size=n),
            "id": rng.integers(30, size=n),
        }
    )


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3", "cluster"])
def test_sixty_levels_against_statsmodels(cov_type):
    data, clustered = panel(20_000, 60), cov_type == "cluster"
    fit = rc.ols("y ~ x + g", data, cluster="id" if clustered else None).fit(cov_type=cov_type)
    assert isinstance(fit.likelihood.block(fit.design.sample.rows).Z, matrix.Indexed)
    options = {"cov_kwds": {"groups": data["id"]}} if clustered else {}
    theirs = smf.ols("y ~ x + g", data).fit(cov_type=cov_type, **options)
    np.testing.assert_allclose(fit.params, theirs.params, rtol=1e-9)
    np.testing.assert_allclose(fit.bse, theirs.bse, rtol=1e-9)


def test_a_logit_with_sixty_levels_against_statsmodels():
    data = panel(20_000, 60)
    model = rc.glm("event ~ x + g", data, "binomial")
    fit, post = model.fit(), model.sample(seed=1)
    theirs = smf.glm("event ~ x + g", data, family=sm.families.Binomial()).fit(tol=1e-13)
    np.testing.assert_allclose(fit.params, theirs.params, rtol=1e-7)
    np.testing.assert_allclose(fit.bse, theirs.bse, rtol=1e-7)
    assert post.converged
    assert ((post.params - theirs.params).abs() < 0.3 * theirs.bse).all()
    np.testing.assert_allclose(post.bse, theirs.bse, rtol=0.1)


def every_call(data, outcome, terms, options):
    models = {"a": f"{outcome} ~ x", "b": f"{outcome} ~ x + g", "c": f"{outcome} ~ x + {terms}"}
    cmp = rc.compare(models, data, method="frequentist", **options)
    fit = cmp.fits["c"]
    found = [cmp.tidy(), cmp.glance(), cmp.change("x"), cmp.decompose("x"), fit.influence()]
    found += [fit.check(), fit.predict_interval(data), fit.effect("g"), fit.effect("x")]
    found += [cmp.change("x", scale="difference")]
    if "size" not in terms:
        found += [cmp.decompose("x", against="b")]
    if "cluster" not in options:
        found += [rc.Model(fit.likelihood).fit(cov_type="HC3").predict_interval(data)]
    return found


@pytest.mark.parametrize(
    ("outcome", "terms", "options"),
    [
        ("y", "g + time", {}),
        ("y", "g + size", {"weights": "w"}),
        ("y", "g + g:w", {"freq_weights": "w", "cluster": "id"}),
        ("y", "g + time", {"family": "student_t"}),
        ("event", "g + time", {"family": "binomial"}),
        ("count", "g + time", {"family": "negative_binomial", "exposure": "w"}),
    ],
)
def test_every_call_is_the_same_by_level(outcome, terms, options, monkeypatch):
    data = panel(600, 6)
    if outcome == "y" and not options:
        data.loc[0, "g"] = "lone"  # a row of leverage 1
    if outcome == "event":
        data.loc[data["g"] == "g03", "event"] = 0  # separation
    with warnings.catch_warnings(action="ignore", category=rc.RegcompareWarning):
        dense = every_call(data, outcome, terms, options)
        monkeypatch.setattr(rows, "INDEXED_COLUMNS", 2)
        monkeypatch.setattr(sample, "BLOCK_ROWS", 256)
        indexed = every_call(data, outcome, terms, options)
    for ours, expected in zip(indexed, dense, strict=True):
        pd.testing.assert_frame_equal(ours, expected, rtol=1e-6, atol=1e-8)
