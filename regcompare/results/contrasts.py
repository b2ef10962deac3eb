"""Linear combinations of the coefficients."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from regcompare.results.hypothesis import linear_hypotheses
from regcompare.results.quantity import check_level

if TYPE_CHECKING:
    from regcompare.results.result import Result


def contrast(
    self: "Result", expression: Any, *, level: float = 0.95, exponentiate: bool = False
) -> pd.DataFrame:
    """Estimate linear combinations of the coefficients, on the link scale.

    Parameters
    ----------
    expression : str, list of str, or mapping from label to str
        Such as ``"a - b"`` or ``"2 * C(g)[T.x] = 1"``, with the names of `params` as they are.
        An equation estimates its left side less its right. A matrix of weights works too.
    level, exponentiate
        As in `tidy`.

    Returns
    -------
    DataFrame
        The columns of `tidy`. A combination that the data do not determine is NaN.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + salary", rc.datasets.load("sat")).fit()
    >>> fit.contrast("expend - salary")["term"].tolist()
    ['expend - salary']
    """
    level = check_level(level)
    quantity, labels = linear_hypotheses(expression, self.design.names)
    return self.tabulate(self.infer(quantity, level), labels, level, exponentiate)
