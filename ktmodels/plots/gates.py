"""A gate's weights, and what predictions lose without each modality."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ktmodels.data.signals import MODALITIES
from ktmodels.plots import palette
from ktmodels.plots.captions import RUN, STUDENT, captioned, dot, line
from ktmodels.plots.text import in_figure

COLOURS = dict(zip(MODALITIES, (palette.NEUTRAL, *palette.SERIES), strict=True))
WEIGHTS, LOSSES = "Weight that the gate gives it", "AUC lost when it is hidden"
_LEGEND = {"orientation": "h", "yanchor": "bottom", "y": 1.02, "traceorder": "normal"}
_MARGIN = {"t": 40, "b": 10}
_ROW_HEIGHT = 34
_NAME_LENGTH = 32


def weights_and_losses(modalities: pd.DataFrame, panels: Sequence[str] = (WEIGHTS, LOSSES)) -> go.Figure:
    """Draw each of the `modalities` of `modality_gates` in these `panels`: its weight, and its AUC drop."""
    figure = make_subplots(
        cols=len(panels), shared_yaxes=True, horizontal_spacing=0.05, subplot_titles=panels
    )
    drops = pd.concat([modalities[name] for name in ("auc_drop_low", "auc_drop", "auc_drop_high")])
    least, most = min(0, drops.min()), max(0.005, drops.max())
    for column, panel in enumerate(panels, 1):
        for place, row in enumerate(modalities.itertuples()):
            if panel == WEIGHTS:
                values, digits = [row.weight_low, row.weight, row.weight_high], ".1%"
                label = f"{row.weight:.0%}" + f" ({row.weight_when_present:.0%} when present)" * (
                    row.present < 0.9
                )
            else:
                values, digits = [row.auc_drop_low, row.auc_drop, row.auc_drop_high], ".4f"
                label = row.verdict if pd.isna(row.auc_drop) else f"{row.auc_drop:z.4f}, {row.verdict}"
            # Above the line, where a narrow screen has room for it.
            figure.add_annotation(
                x=0,
                y=place,
                text=label if row.present else f"<i>{row.verdict}</i>",
                xanchor="left",
                xshift=4,
                yshift=16 if row.present else 0,
                showarrow=False,
                row=1,
                col=column,
            )
            if row.present:
                figure.add_scatter(
                    x=values,
                    y=[place] * len(values),
                    mode="lines+markers",
                    line={"color": COLOURS[row.modality], "width": 3},
                    marker={"size": [0, 13, 0], "opacity": 1, "line": {"width": 0}},
                    hovertemplate=f"%{{x:{digits}}}<extra></extra>",
                    row=1,
                    col=column,
                )
        if panel == WEIGHTS:
            figure.update_xaxes(range=[-0.03, 1.03], dtick=0.25, tickformat=".0%", col=column)
        else:
            margin = 0.05 * (most - least)
            figure.update_xaxes(range=[least - margin, most + margin], nticks=5, col=column)
    figure.update_xaxes(showgrid=True, zeroline=True, zerolinecolor=palette.RULE, fixedrange=True)
    figure.update_yaxes(
        tickvals=list(range(len(modalities))),
        ticktext=modalities["modality"].str.capitalize(),
        range=[len(modalities) - 0.6, -0.7],
        showgrid=False,
        zeroline=False,
        fixedrange=True,
    )
    figure.update_layout(height=350, margin=_MARGIN | {"r": 10}, showlegend=False)
    spans = {WEIGHTS: "Middle 80% of predictions' weights", LOSSES: "95% interval of the AUC lost"}
    key = {"Mean": dot(palette.NEUTRAL)} | {spans[panel]: line(palette.NEUTRAL, 3) for panel in panels}
    title = (
        panels[0].replace(" it", " a modality")
        if len(panels) == 1
        else "Weight and importance of each modality"
    )
    return captioned(figure, title, key)


def auc_as_signals_go(missing: pd.DataFrame) -> go.Figure:
    """Draw the AUC as more signals are removed, from the table `missing` of `modality_gates`."""
    figure = go.Figure()
    figure.add_scatter(
        x=missing["missing"],
        y=missing["auc"],
        error_y={
            "array": missing["auc_drop"] - missing["auc_drop_low"],
            "arrayminus": missing["auc_drop_high"] - missing["auc_drop"],
        },
        mode="lines+markers",
        line={"color": palette.NEUTRAL},
        marker={"size": 9},
        hovertemplate="AUC %{y:.4f} with %{x:.0%} missing<extra></extra>",
    )
    figure.update_xaxes(title="Share of signals removed", tickformat=".0%", tickvals=missing["missing"])
    figure.update_yaxes(title="AUC", tickformat=".4f")
    figure.update_layout(height=280, margin=_MARGIN | {"t": 10})
    key = {"AUC": dot(palette.NEUTRAL), "95% interval of the change from none removed": line(palette.NEUTRAL)}
    return captioned(figure, "AUC as signals go missing", key)


def weights_by_group(groups: pd.DataFrame, grouping: str = "group") -> go.Figure:
    """Draw a stacked bar of mean weights for each of the `groups` of `weights_by`, made by this `grouping`."""
    figure = go.Figure()
    for name in _weighted(groups):
        figure.add_bar(
            x=groups[name],
            orientation="h",
            name=name.capitalize(),
            marker_color=COLOURS[name],
            texttemplate="%{x:.0%}",
            textposition="inside",
            insidetextanchor="middle",
            insidetextfont={"color": "black"},
            textangle=0,
            hovertemplate="%{x:.1%}",
        )
    labels = [f"{in_figure(row.group, _NAME_LENGTH)} ({row.answers:,})" for row in groups.itertuples()]
    figure.update_xaxes(title="Mean weight", tickformat=".0%", range=[0, 1])
    figure.update_yaxes(tickvals=list(range(len(groups))), ticktext=labels, autorange="reversed")
    figure.update_layout(
        barmode="stack",
        uniformtext={"minsize": 10, "mode": "hide"},
        height=130 + _ROW_HEIGHT * len(groups),
        margin=_MARGIN,
        legend=_LEGEND,
    )
    return captioned(
        figure, f"Weights by {grouping.lower()}", {"Number of answers": {"mode": "text", "text": "(n)"}}
    )


def weights_over_answers(answers: pd.DataFrame) -> go.Figure:
    """Draw a column of weights under each result, from one student's rows of the gates' table `answers`."""
    figure = go.Figure()
    for name in _weighted(answers):
        figure.add_bar(
            x=answers["step"],
            y=answers[name],
            name=name.capitalize(),
            marker={"color": COLOURS[name], "line": {"width": 0}},
            hovertemplate="%{y:.0%}",
        )
    for correct, result, symbol, colour in (
        (1, "Right", "circle", palette.HIGH),
        (0, "Wrong", "x", palette.LOW),
    ):
        marked = answers[answers["correct"] == correct]
        figure.add_scatter(
            x=marked["step"],
            y=[1.05 + 0.06 * correct] * len(marked),
            name=f"{result} answer",
            mode="markers",
            marker={"symbol": symbol, "color": colour, "size": 6},
            hovertext=[in_figure(question, 60) for question in marked["question"]],
            hovertemplate="question %{hovertext}",
        )
    figure.update_xaxes(title="Answer being predicted", tickformat="d", range=[0.5, len(answers) + 0.5])
    figure.update_yaxes(title="Weight", tickformat=".0%", tickvals=[0, 0.25, 0.5, 0.75, 1], range=[0, 1.15])
    figure.update_layout(
        barmode="stack",
        bargap=0,
        hovermode="x unified",
        hoverdistance=1,
        height=340,
        margin=_MARGIN,
        legend=_LEGEND,
    )
    return captioned(figure, "Weight of each modality, answer by answer", of=(RUN, STUDENT))


def _weighted(table: pd.DataFrame) -> list[str]:
    return [name for name in MODALITIES if table[name].any()]
