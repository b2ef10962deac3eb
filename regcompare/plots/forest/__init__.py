"""The forest plot: estimates and their intervals, beside their labels and their numbers.

The work runs one way: a tidy table (plot), its rows (rows), their axes (axis), a measured page
(page, layouts) and the marks on it (marks). The comparison layer registers its own types with
`forest`, since plots do not import it.
"""

from regcompare.plots.forest.plot import draw, forest

__all__ = ["draw", "forest"]
