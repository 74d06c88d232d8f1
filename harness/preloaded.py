"""What every dashboard loads. The process that tests fork their servers from imports this, once."""

import gc
import importlib
import pkgutil

import numba
import plotly.graph_objects as go

import ktmodels.plots
import ktmodels.services

# Not `components`, which must be imported by a running Streamlit.
_MODULES = [
    "ktmodels.cli.serving",
    "streamlit.web.cli",
    "uvicorn",
    "networkx",
    "scipy.stats",
    "torch._dynamo",
]
for package in (ktmodels.services, ktmodels.plots):
    _MODULES += [module.name for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
for name in _MODULES:
    importlib.import_module(name)

# Each of these loads most of itself on first use.
numba.njit(lambda: 0)()
go.Figure(go.Heatmap()).to_json()
gc.freeze()
