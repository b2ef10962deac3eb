"""One offline page that holds a comparison and what a reader needs in order to judge it.

Each part comes from the public method that gives it alone. Where that method refuses, as a test
does for models on different rows, the page gives its reason in the part's place.
"""

from regcompare.comparison.report.page import report

__all__ = ["report"]
