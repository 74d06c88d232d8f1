"""A study's figures. An entry has the same colour and mark in all of them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ktmodels.errors import NotFoundError
from ktmodels.plots import palette
from ktmodels.plots.captions import captioned, line
from ktmodels.plots.text import in_figure
from ktmodels.training.studies.results import COLD_START, METRICS, Results
from ktmodels.wording import listed

_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "star", "cross")
_DASHES = ("solid", "dash", "dot")
_LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom"}
_MARGIN = {"t": 30, "b": 10}
_LONGEST_LABEL = 40
_INTERVALS = {"95% interval, in the colour of its model": line(palette.SERIES[0], 1.5)}


def all_figures(results: Results, metric: str = "auc") -> dict[str, go.Figure]:
    """Draw every figure that `results` has rows for, by a name for its file. Most are of one `metric`."""
    found = {f"differences-{metric}": differences(results["differences"], metric)}
    for kind in results["slices"]["kind"].unique():
        found[f"slices-{kind.replace(' ', '-')}-{metric}"] = slices(results["slices"], kind, metric)
    if len(results["sensitivity"]):
        found[f"sensitivity-{metric}"] = sensitivity(results["sensitivity"], metric)
    curves = {"roc": roc, "calibration": calibration}
    return found | {name: draw(results[name]) for name, draw in curves.items() if len(results[name])}


def differences(table: pd.DataFrame, metric: str = "auc") -> go.Figure:
    """Draw each entry's `metric` beside its paired difference, from a study's `table` of differences."""
    rows = table[table["metric"] == metric]
    figure = _intervals(rows.assign(place=range(len(rows))), metric)
    captioned(figure, f"{METRICS[metric]} of each model, and its difference", _INTERVALS)
    _name_rows(figure, [in_figure(label, _LONGEST_LABEL) for label in rows["label"]])
    return figure.update_layout(showlegend=False, height=110 + 38 * len(rows))


def slices(table: pd.DataFrame, kind: str = COLD_START, metric: str = "auc") -> go.Figure:
    """Draw `metric` and its differences on each slice of one `kind`, from a study's `table` of slices."""
    rows = table[(table["metric"] == metric) & (table["kind"] == kind)]
    if rows.empty:
        raise NotFoundError(
            f"The study has no slices by {kind}. It has: {listed(table['kind'].unique()) or 'none'}."
        )
    groups, labels = rows.drop_duplicates("slice"), _labels(rows)
    within = (rows["label"].map(labels.index) + 0.5) / len(labels) - 0.5
    figure = _intervals(rows.assign(place=pd.factorize(rows["slice"])[0] + 0.7 * within), metric)
    captioned(figure, f"{METRICS[metric]} by {kind}", _INTERVALS)
    names = zip(groups["slice"], groups["answers"], strict=True)
    _name_rows(
        figure, [f"{in_figure(name, _LONGEST_LABEL)}<br>{answers:,} answers" for name, answers in names]
    )
    return figure.update_layout(height=140 + len(groups) * max(50, 18 * len(labels)))


def sensitivity(table: pd.DataFrame, metric: str = "auc") -> go.Figure:
    """Draw `metric` against each setting that varies, from a study's `table` of sensitivity."""
    rows = table[table["metric"] == metric]
    if rows.empty:
        raise NotFoundError("The study varies no setting over three values. Use `designs.sensitivity`.")
    figure = make_subplots(cols=rows["setting"].nunique(), shared_yaxes=True)
    for column, (setting, points) in enumerate(rows.groupby("setting", sort=False), 1):
        figure.add_scatter(
            x=points["at"].map("{:g}".format),
            y=points["value"],
            error_y=_bars(points, "difference", "difference_low", "difference_high"),
            mode="lines+markers",
            line={"color": palette.SERIES[0]},
            hovertemplate="%{x}: %{y:.4f}<extra></extra>",
            row=1,
            col=column,
        )
        figure.update_xaxes(title=str(setting), type="category", col=column)
    versus = (rows["value"] - rows["difference"]).dropna()
    if len(versus):
        name = in_figure(rows["versus"].iloc[0])
        figure.add_hline(versus.iloc[0], name=name, line={"color": palette.RULE, "dash": "dash", "width": 1})
    figure.update_yaxes(title=METRICS[metric], col=1)
    meaning = f"{METRICS[metric]}, with the 95% interval of its difference from the dashed line"
    key = {meaning: {"mode": "lines+markers", "line": {"color": palette.SERIES[0]}}}
    captioned(figure, f"Sensitivity of {METRICS[metric]} to settings", key)
    return figure.update_layout(height=340, margin=_MARGIN, showlegend=False)


def roc(table: pd.DataFrame) -> go.Figure:
    """Draw each entry's ROC curve, from a study's `table` of that name."""
    axes = {
        "false_positive_rate": "False positive rate",
        "true_positive_rate": "True positive rate",
    }
    return captioned(_against_diagonal(table, axes, "lines", "Chance"), "ROC curves")


def calibration(table: pd.DataFrame) -> go.Figure:
    """Draw the share right against each entry's predicted chance, from a study's `table` of calibration."""
    axes = {"predicted": "Predicted chance", "observed": "Share answered right"}
    return captioned(_against_diagonal(table, axes, "lines+markers", "Perfect"), "Calibration of each model")


def _against_diagonal(table: pd.DataFrame, axes: dict[str, str], mode: str, diagonal: str) -> go.Figure:
    (x, x_title), (y, y_title) = axes.items()
    labels = _labels(table)
    figure = go.Figure().add_shape(
        type="line", name=diagonal, x0=0, y0=0, x1=1, y1=1, line={"color": palette.RULE, "width": 1}
    )
    for label, points in table.groupby("label", sort=False):
        figure.add_scatter(x=points[x], y=points[y], mode=mode, **_look(str(label), labels))
    figure.update_xaxes(title=x_title, tickformat=".0%", hoverformat=".1%", range=[0, 1])
    figure.update_yaxes(title=y_title, tickformat=".0%", hoverformat=".1%", range=[0, 1.01])
    return figure.update_layout(height=440, margin=_MARGIN, legend=_LEGEND, showlegend=True)


def _intervals(rows: pd.DataFrame, metric: str) -> go.Figure:
    """Each row's figure on the left, and its paired difference on the right, at the height `place`."""
    figure = make_subplots(cols=2, shared_yaxes=True, horizontal_spacing=0.05)
    labels = _labels(rows)
    panels = (("value", "low", "high"), ("difference", "difference_low", "difference_high"))
    for label, own in rows.groupby("label", sort=False):
        for column, (value, low, high) in enumerate(panels, 1):
            figure.add_scatter(
                x=own[value],
                y=own["place"],
                error_x=_bars(own, value, low, high),
                customdata=own[[low, high]],
                hovertemplate="%{x:.4f} [%{customdata[0]:.4f}, %{customdata[1]:.4f}]",
                mode="markers",
                legendgroup=str(labels.index(str(label))),
                showlegend=column == 1,
                row=1,
                col=column,
                **_look(str(label), labels),
            )
    figure.add_vline(0, name="No difference", line={"color": palette.RULE, "width": 1}, col=2)
    # With room beyond 0, which would otherwise be the frame and lose its label.
    ends = pd.Series([0, *rows[list(panels[1])].to_numpy(float).ravel()])
    room = 0.08 * (ends.max() - ends.min()) or 0.01
    figure.update_xaxes(range=[ends.min() - room, ends.max() + room], col=2)
    figure.update_xaxes(title=METRICS[metric], col=1, showgrid=True)
    figure.update_xaxes(title=f"Difference from {in_figure(rows['versus'].iloc[0], _LONGEST_LABEL)}", col=2)
    return figure.update_layout(margin=_MARGIN, legend=_LEGEND)


def _name_rows(figure: go.Figure, names: Sequence[str]) -> None:
    places = list(range(len(names)))
    figure.update_yaxes(
        tickvals=places, ticktext=names, range=[len(names) - 0.5, -0.5], showgrid=False, zeroline=False
    )
    for place in places[1::2]:
        figure.add_hrect(place - 0.5, place + 0.5, fillcolor=palette.NEUTRAL, opacity=0.08, line_width=0)


def _bars(rows: pd.DataFrame, value: str, low: str, high: str) -> dict[str, Any]:
    above, below = (rows[high] - rows[value]).fillna(0), (rows[value] - rows[low]).fillna(0)
    return {"array": above, "arrayminus": below, "thickness": 1.5, "width": 0}


def _labels(table: pd.DataFrame) -> list[str]:
    """Every table of a study lists its entries in the same order."""
    return table["label"].unique().tolist()


def _look(label: str, labels: Sequence[str]) -> dict[str, Any]:
    place = labels.index(label)
    colour = palette.SERIES[place % len(palette.SERIES)]
    return {
        "name": in_figure(label, _LONGEST_LABEL),
        "marker": {"color": colour, "symbol": _SYMBOLS[place % len(_SYMBOLS)], "size": 9},
        "line": {"color": colour, "dash": _DASHES[place // len(palette.SERIES) % len(_DASHES)]},
    }
