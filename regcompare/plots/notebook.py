"""A Figure that a notebook shows once.

A notebook shows a cell's last value, and then every figure that pyplot still has open. A Figure
that is both would appear twice, so ours leaves pyplot as it is shown.
"""

import matplotlib.figure
import matplotlib.pyplot as plt


class Figure(matplotlib.figure.Figure):
    """Matplotlib's Figure in every other respect."""

    def _repr_mimebundle_(self, **_: object) -> None:
        """Return nothing, so that IPython goes on to draw the figure in its usual way."""
        if plt.get_backend().endswith("inline"):  # a window or a widget must stay open
            plt.close(self)
