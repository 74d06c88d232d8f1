"""A path's projected mastery and load."""

from itertools import cycle

import pandas as pd
import plotly.graph_objects as go

from ktmodels.planning.learner import NOTICEABLE
from ktmodels.planning.path import Path
from ktmodels.plots import palette
from ktmodels.plots.captions import RUN, STUDENT, captioned
from ktmodels.plots.text import in_figure

MOST_LINES = 8
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross")
_LEGEND_ROW = 22


def shown_concepts(path: Path) -> list[str]:
    """List the goals of `path`, then the concepts that it moves most, leaving out any that the class has not met."""
    rise = (path.mastery.max() - path.mastery.min()).sort_values(ascending=False, kind="stable")
    practised = [concept for concept in rise.index if concept in set(path.steps["concept"])]
    concepts = dict.fromkeys([*path.goals, *practised])
    return [concept for concept in concepts if path.mastery[concept].notna().any()][:MOST_LINES]


def mastery_table(path: Path) -> pd.DataFrame:
    """Give the projected mastery of `path` as `step, concept, mastery`."""
    return path.mastery.round(4).stack().rename("mastery").reset_index()


def projected_mastery(path: Path, secure: float) -> go.Figure:
    """Draw the mastery expected after each step of `path`, with a line at the share that counts as `secure`."""
    figure, concepts = go.Figure(), shown_concepts(path)
    for concept, colour, symbol in zip(concepts, cycle(palette.SERIES), cycle(_SYMBOLS)):
        is_goal = concept in path.goals
        figure.add_scatter(
            x=path.mastery.index,
            y=path.mastery[concept],
            name=in_figure(concept, 40) + " (goal)" * is_goal + " (a guess)" * (concept in path.unanswered),
            mode="lines+markers",
            line={"color": colour, "width": 2.5 if is_goal else 1.5, "dash": "solid" if is_goal else "dot"},
            marker={"symbol": symbol, "size": 6},
            hovertemplate="%{fullData.name}: %{y:.0%} after step %{x}<extra></extra>",
        )
    _rule(figure, secure, "Goal")
    figure.update_yaxes(range=[0, 1.02], tickformat=".0%", title="Mastery")
    legend = {"y": 1.02, "yanchor": "bottom", "x": 0}
    figure.update_layout(height=290 + _LEGEND_ROW * len(concepts), showlegend=True, legend=legend)
    return captioned(_by_step(figure, path), "Mastery projected along a learning path", of=(RUN, STUDENT))


def projected_load(path: Path) -> go.Figure:
    """Draw the load of each step of `path`, against the student's best load and their limit."""
    steps, comfort = path.steps, path.comfort
    figure = go.Figure(
        go.Scatter(
            x=steps["step"],
            y=steps["load"],
            name="Load of the step",
            mode="lines+markers",
            line={"color": palette.SERIES[1], "width": 2},
            hovertext=[
                f"Step {step.step}, {in_figure(step.question, 40)}: {step.feels} ({step.load:.2f})"
                for step in steps.itertuples()
            ],
            hoverinfo="text",
        )
    )
    margin = NOTICEABLE * comfort.tolerance
    figure.add_hrect(
        max(comfort.best - margin, 0),
        comfort.best + margin,
        name="About right",
        fillcolor=palette.TOO_FEW,
        line_width=0,
        layer="below",
        annotation={"text": "About right"},
        annotation_position="top left",
    )
    _rule(figure, comfort.high, "This student's limit")
    figure.update_yaxes(range=[0, 1.2 * max(comfort.high, steps["load"].max())], title="Load", showgrid=False)
    figure.update_layout(height=250)
    return captioned(_by_step(figure, path), "Load projected along a learning path", of=(RUN, STUDENT))


def _rule(figure: go.Figure, height: float, name: str) -> None:
    line = {"color": palette.RULE, "dash": "dash", "width": 1}
    figure.add_hline(height, name=name, line=line, annotation={"text": name}, annotation_position="top left")


def _by_step(figure: go.Figure, path: Path) -> go.Figure:
    ticks = list(range(0, len(path.steps) + 1, 1 + len(path.steps) // 13))
    figure.update_xaxes(
        title="Step",
        range=[-0.4, len(path.steps) + 0.4],
        tickvals=ticks,
        ticktext=["Now", *map(str, ticks[1:])],
        tickangle=0,
        fixedrange=True,
    )
    return figure.update_yaxes(fixedrange=True).update_layout(margin={"t": 10, "b": 10})
