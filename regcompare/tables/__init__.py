"""Tables for print. They lay out estimates that they are given, and fit nothing.

The work runs one way: tidy estimates, their rows of text (layout), a grid that knows no format
(grid), and one writer for each format (plain, markup, latex, word, sheets).
"""

from regcompare.tables.table import Table

__all__ = ["Table"]
