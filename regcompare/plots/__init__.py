"""Pictures of results. They fit nothing, and Matplotlib loads on first use."""

from regcompare.plots.change import change, waterfall
from regcompare.plots.forest import forest
from regcompare.plots.sensitivity import sensitivity
from regcompare.plots.specification import specification

__all__ = ["change", "forest", "sensitivity", "specification", "waterfall"]
