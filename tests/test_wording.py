import numpy as np
import pytest

from regcompare.wording import decimals, interval, number, p_value


@pytest.mark.parametrize("power", range(-12, 12))
def test_printed_numbers_resolve_the_interval_in_any_units(power):
    values = np.array([-20.892, -35.627, -6.158]) * 10.0**power
    texts = [number(value, decimals(*values)) for value in values]
    read = [float(text.replace("−", "-").replace(",", "")) for text in texts]
    assert np.abs(read - values).max() <= (values[2] - values[1]) / 80


def test_awkward_numbers():
    assert number(-0.001, 1) == "0.0"
    assert interval(0.002, np.inf, 2, ratio=True) == "(0.0020–∞)"
    assert interval(-1200, 3400, 0) == "(−1,200 to 3,400)"
    assert interval(2.3e-6, 0.0052, 2, ratio=True) == "(2.3e−6 to 0.0052)"
    assert interval(np.nan, np.nan, 2) == ""
    assert decimals([np.nan], [np.nan], [np.nan]) == 2
    assert decimals(2.0, 2 - 1e-15, 2 + 1e-15) == 2
    assert decimals(1.003, 1.001, 1.005, ratio=True) == 4
    assert p_value(np.nan) == ""
