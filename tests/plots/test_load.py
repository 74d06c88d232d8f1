import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.plots.load import _number_clusters


def test_a_cluster_is_numbered_on_its_main_part_and_not_on_a_dense_islet():
    spread = np.random.default_rng(0).uniform(0.1, 0.4, (500, 2))
    points = pd.DataFrame(np.vstack([spread, np.full((150, 2), 0.9)]), columns=["x", "y"]).assign(cluster=1)
    _number_clusters(figure := go.Figure(), points, {"xaxis": "x", "yaxis": "y"})
    (number,) = figure.layout.annotations
    assert abs(number.x - 0.25) < 0.08
    assert abs(number.y - 0.25) < 0.08
