"""Pictures of results. They fit nothing, and Matplotlib loads on first use."""

from regcompare.plots.forest import forest

__all__ = ["forest"]
