"""From formulas and a frame to blocks of numbers.

Rows are chosen once (`sample`), each factor is evaluated once (`factors`), Patsy decides
how the terms are coded (`coding`), and blocks of the design are built on demand (`rows`).
"""

from regcompare.design.design import Design, build_designs
from regcompare.design.factors import Factor
from regcompare.design.plan import RowOptions
from regcompare.design.rows import Column, Rows
from regcompare.design.sample import Sample

__all__ = ["Column", "Design", "Factor", "RowOptions", "Rows", "Sample", "build_designs"]
