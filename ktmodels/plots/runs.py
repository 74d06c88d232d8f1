"""How a run learned, and how well its chances match what happened."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ktmodels.plots import palette
from ktmodels.plots.captions import captioned

_LAYOUT = {"height": 340, "margin": {"t": 30, "b": 10}, "legend": {"orientation": "h", "y": 1.12}}


def learning_curves(curve: Sequence[Mapping[str, float]]) -> go.Figure:
    """Draw the loss and AUC by epoch, from the `curve` of a run's report."""
    points = pd.DataFrame(curve)
    figure = make_subplots(cols=2, horizontal_spacing=0.16)
    training, validation = palette.SERIES[:2]
    for column, name, colour, panel in (
        ("train_loss", "Training students", training, 1),
        ("validation_loss", "Validation students", validation, 1),
        ("validation_auc", "Validation students", validation, 2),
    ):
        figure.add_scatter(
            x=points.get("epoch"),
            y=points.get(column),
            name=name,
            mode="lines+markers",
            line={"color": colour, "dash": "dot" if colour == training else "solid"},
            showlegend=panel == 1,
            row=1,
            col=panel,
        )
    figure.update_xaxes(title="Epoch", tickformat="d", dtick=max(1, len(points) // 5))
    figure.update_yaxes(title="Log loss", col=1).update_yaxes(title="AUC", col=2)
    return captioned(figure.update_layout(_LAYOUT), "Loss and AUC by epoch")


def calibration_plot(bins: pd.DataFrame) -> go.Figure:
    """Draw the share right against the predicted chance, from a table of the `bins` in a report's `calibration`."""
    figure = go.Figure()
    figure.add_scatter(
        x=[0, 1], y=[0, 1], name="Perfect", mode="lines", line={"color": palette.NEUTRAL, "dash": "dash"}
    )
    figure.add_scatter(
        x=bins["predicted"],
        y=bins["observed"],
        customdata=bins["answers"],
        name="This run",
        mode="lines+markers",
        line={"color": palette.SERIES[0]},
        hovertemplate="Predicted %{x:.1%}<br>Right %{y:.1%} of %{customdata:,} answers<extra></extra>",
    )
    figure.update_xaxes(title="Predicted chance", tickformat=".0%", range=[0, 1])
    figure.update_yaxes(title="Share answered right", tickformat=".0%", range=[0, 1])
    return captioned(figure.update_layout(_LAYOUT), "Calibration on held-out students")
