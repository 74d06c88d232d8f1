"""Figures for pages, commands and notebooks alike: tables go in, and a Plotly figure comes out.

`save` writes any of them as a PDF or SVG file for a paper.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ktmodels.plots.files import save
else:

    def __getattr__(name: str) -> object:
        # On first use, since Matplotlib is slow to import.
        if name != "save":
            raise AttributeError(f"module 'ktmodels.plots' has no attribute {name!r}")
        return resolve_name("ktmodels.plots.files:save")


__all__ = ["save"]
