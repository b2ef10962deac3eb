import numpy as np
import pytest
from checking import ALL_FLAT, FLAT, R
from simulated import simulated

import regcompare as rc


def test_matches_rstanarm(sat, nhefs):
    posteriors = {
        "crude": rc.ols("sat ~ expend", sat).sample(priors=ALL_FLAT, seed=1),
        "adjusted": rc.ols("sat ~ expend + log(frac)", sat).sample(priors=ALL_FLAT, seed=1),
        "logit": rc.glm("death ~ age + sex", nhefs, "binomial").sample(priors=FLAT, seed=1),
    }
    for name, post in posteriors.items():
        r2, expected = post.r2(), R["flat_priors"][name]
        assert len(r2) == 4000
        assert r2.mean() == pytest.approx(expected["r2_mean"], abs=0.1 * expected["r2_sd"])
        assert r2.std() == pytest.approx(expected["r2_sd"], rel=0.08)


@pytest.mark.parametrize("family", ["gaussian", "student_t"])
@pytest.mark.parametrize("dispersion", [None, "~ x"])
def test_follows_its_definition_with_an_offset_and_repeated_rows(family, dispersion):
    data = simulated(60)
    model = rc.glm("y ~ x", data, family, offset="z", freq_weights="w", dispersion=dispersion)
    post = model.sample(draws=1000, seed=1)
    long, draws = data.loc[data.index.repeat(data["w"])], post.draws.to_numpy()
    X = np.c_[np.ones(len(long)), long["x"]]
    explained = (draws[:, :2] @ X.T + long["z"].to_numpy()).var(axis=1, ddof=1)
    noise = np.exp(2 * draws[:, 2:4] @ X.T).mean(axis=1) if dispersion else draws[:, 2] ** 2
    with np.errstate(divide="ignore"):
        noise = noise / np.maximum(1 - 2 / draws[:, -1], 0) if family == "student_t" else noise
    np.testing.assert_allclose(post.r2(), explained / (explained + noise), rtol=1e-9)


def test_precision_weights_give_the_weighted_r2_in_any_units():
    data = simulated(3000)
    model = rc.ols("I(y + 1e8) ~ x + z", data.assign(w=data["w"] * 1000), weights="w")
    assert model.sample(seed=1).r2().mean() == pytest.approx(model.fit().rsquared, abs=0.002)


def test_long_data_use_fewer_draws_unless_asked():
    post = rc.glm("n ~ x", simulated(20_000), "poisson").laplace(seed=1)
    assert 32 <= len(post.r2()) < 4000
    assert len(post.r2(draws=50)) == 50
    edited = post.r2()
    edited[:] = 0
    assert post.r2().min() > 0
