"""A Plotly figure redrawn by Matplotlib, for `ktmodels.plots.files`. All lengths here are printer's points.

Plotly needs a browser to write a file, and then writes heat maps as bitmaps. Its figure stays the one definition.
"""
