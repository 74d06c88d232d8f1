"""A case study's figure: the graph beside the knowledge states, above load and predictions.

Concepts keep the heat map's rows, and edges are arcs between them, so the two halves share their labels.
"""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.data.form import PREREQUISITE, REJECTED
from ktmodels.graph.rules import edge_name
from ktmodels.insights.research.replays import ABSENT, STATUSES, Case
from ktmodels.insights.teaching.answer_counts import NO_DOMAIN
from ktmodels.plots import palette
from ktmodels.plots.captions import RUN, STUDENT, captioned
from ktmodels.plots.load import load_bars
from ktmodels.plots.mastery import COLOUR_AXIS
from ktmodels.plots.strokes import STROKES, Stroke
from ktmodels.plots.text import in_figure, label_width, wrapped

Trace = dict[str, Any]

# In pixels.
_ROW, _LINE, _LEAST_ROWS, _PANEL, _GAP, _TOP, _AXIS, _KEY_ROW = 18, 12, 120, 42, 14, 24, 46, 20
_HEAVIEST_LINE, _ARC_POINTS, _FAINT = 5, 17, 0.4
_LEAST_CHANGE = 0.02
_RESULTS = {1: ("Right", "circle", "white", "black"), 0: ("Wrong", "x", "black", "white")}
_STROKES = STROKES | {
    ABSENT: Stroke(palette.SERIES[2], 1, (8, 3, 2, 3)),
    # The Graph page's is too faint for an edge that a run still uses.
    REJECTED: Stroke(palette.LOW, 1, (2, 3)),
}
_CHOSEN = {"color": palette.SELECTED, "width": 2}
_RULE = {"color": palette.RULE, "width": 1}


def case_figure(
    case: Case,
    step: int,
    load: pd.DataFrame,
    chances: Mapping[str, Case] | None = None,
    against: Case | None = None,
    *,
    narrow: bool = False,
) -> go.Figure:
    """Draw `case`, with the graph as it stands after answer `step`, above the student's `relative_load`.

    `load` must be of that student alone. `chances` names up to two cases whose predictions are drawn, by default
    this one. With `against`, the cells show this case's mastery minus that one's. `narrow` fits it on a phone.
    """
    values = case.mastery if against is None else 100 * (case.mastery - against.mastery)
    unit = "{:.1%}" if against is None else "{:+.1f} points"
    traces = [
        *_states(case, values, unit),
        *_graph(case, step, values.loc[step], unit, narrow),
        *load_bars(load[load["step"].isin(case.mastery.index)], yaxis="y2"),
        *_chances(chances or {"Prediction": case}),
    ]
    figure = go.Figure(traces)
    _lay_out(figure, case, step, cells_title(case, against), narrow)
    scale: dict[str, Any] = COLOUR_AXIS
    if against is not None:
        most = max(100 * _LEAST_CHANGE, values.abs().max(axis=None))
        scale = {"colorscale": [(0, palette.LOW), (0.5, "#f4f4f4"), (1, palette.HIGH)]}
        scale |= {
            "cmin": -most,
            "cmax": most,
            "colorbar": {"title_text": "Difference, points", "tickformat": "+"},
        }
    figure.update_layout(coloraxis=scale | {"showscale": True})
    kind = "What-if" if case.is_what_if else "Case study" if against is None else "Case study, difference"
    return captioned(figure, f"{kind}, answers {values.index[0]} to {values.index[-1]}", of=(RUN, STUDENT))


def cells_title(case: Case, against: Case | None = None) -> str:
    """Say what the cells of `case_figure` show, for the same `case` and `against`."""
    if against is None:
        return "Mastery in the what-if" if case.is_what_if else f"Mastery by {case.model} after each answer"
    if case.is_what_if:
        return "Mastery: what-if minus actual"
    other = "the first run" if against.model == case.model else against.model
    return f"Mastery: {case.model} minus {other}"


def _states(case: Case, values: pd.DataFrame, unit: str) -> Iterator[Trace]:
    yield {
        "type": "heatmap",
        "x": values.index,
        "y": np.arange(len(values.columns)),
        "z": values.T.to_numpy(),
        "coloraxis": "coloraxis",
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "hovertemplate": f"{unit.replace('{', '%{z')} after answer %{{x}}<extra></extra>",
    }
    asked = case.answers.explode("concepts")
    asked = asked.assign(row=values.columns.get_indexer(asked["concepts"])).query("row >= 0")
    if len(flipped := asked[asked["step"].isin(case.flipped)]):
        behind = {"symbol": "diamond", "size": 14, "color": "white", "line": {"color": "black", "width": 1}}
        place = {"x": flipped["step"], "y": flipped["row"], "hoverinfo": "skip"}
        yield place | {"name": "Flipped", "mode": "markers", "marker": behind}
    for result, (name, symbol, fill, outline) in _RESULTS.items():
        marked = asked[asked["correct"] == result]
        yield {
            "x": marked["step"],
            "y": marked["row"],
            "name": name,
            "mode": "markers",
            "marker": {"symbol": symbol, "color": fill, "size": 9, "line": {"color": outline, "width": 1}},
            "hovertext": [
                f"<b>Answer {row.step}: {in_figure(row.question, 60)}</b><br>{wrapped(row.text)}"
                for row in marked.itertuples()
            ],
            "hoverinfo": "text",
        }
    if values.isna().any(axis=None):
        yield _in_key("No estimate", marker={"symbol": "square-open", "size": 11, "color": palette.RULE})


def _graph(case: Case, step: int, values: pd.Series, unit: str, narrow: bool) -> Iterator[Trace]:
    """Each half of an arc is as heavy as the attention that the concept at its end pays to the other."""
    names, edges = values.index, case.edges
    now = case.attention[case.attention["step"] == step]
    weights = now.groupby(["receiver", "sender"])["weight"].sum().to_dict()
    asked = case.answers.set_index("step").at[step, "concepts"]
    half, heads = np.linspace(0, np.pi / 2, _ARC_POINTS), dict[tuple[str, str, float], list]()
    on_graph = {"xaxis": "x2", "showlegend": False, "hoverinfo": "text"}
    edges = edges.assign(in_play=edges["source"].isin(asked) | edges["target"].isin(asked))
    for source, target, kind, status, in_play in edges.sort_values("in_play").itertuples(index=False):
        start, end = names.get_loc(source), names.get_loc(target)
        # A correlation lies inside a prerequisite between the same concepts.
        reach = (0.15 + 0.78 * np.sqrt(abs(start - end) / len(names))) * (1 if kind == PREREQUISITE else 0.88)
        opacity = 1 if in_play else _FAINT
        for receiver, sender, near, far in ((source, target, start, end), (target, source, end, start)):
            weight = weights.get((receiver, sender), 0)
            paid = f"<br>{in_figure(receiver)} pays it {weight:.0%} of its attention" if weight else ""
            yield on_graph | {
                "x": -reach * np.sin(half),
                "y": (near + far + (near - far) * np.cos(half)) / 2,
                "mode": "lines",
                "line": _line(status, 1 + (_HEAVIEST_LINE - 1) * weight),
                "opacity": opacity,
                "hovertext": f"{in_figure(edge_name(source, target, kind))}: {STATUSES[status]}{paid}",
            }
        if kind == PREREQUISITE:
            look = (status, "triangle-down" if end > start else "triangle-up", opacity)
            heads.setdefault(look, []).append((-reach, (start + end) / 2))
    for (status, symbol, opacity), points in heads.items():
        head = {"symbol": symbol, "size": 7 if narrow else 10, "color": _STROKES[status].colour}
        x, y = np.transpose(points)
        yield on_graph | {
            "x": x,
            "y": y,
            "mode": "markers",
            "marker": head,
            "opacity": opacity,
            "hoverinfo": "skip",
        }
    in_play = names.isin(asked)
    yield on_graph | {
        "x": np.zeros(len(names)),
        "y": np.arange(len(names)),
        "mode": "markers",
        "marker": {
            "color": values.to_numpy(),
            "coloraxis": "coloraxis",
            "size": np.where(in_play, 15, 10),
            "opacity": 1,
            "line": {
                "color": np.where(in_play, palette.SELECTED, palette.NEUTRAL),
                "width": 1 + 1.5 * in_play,
            },
        },
        "hovertext": [f"{in_figure(name)}: {unit.format(value)}" for name, value in values.items()],
    }

    chosen = "Chosen answer, concept" if case.focus else "Chosen answer"
    yield _in_key(
        chosen, marker={"symbol": "square-open", "size": 11, "color": palette.SELECTED, "line_width": 2}
    )
    yield _in_key("Asked in that answer", marker={"size": 11, "color": "white", "line": _CHOSEN})
    for status, words in STATUSES.items():
        if (edges["status"] == status).any():
            yield _in_key(f"Edge {words}", line=_line(status, 2))
    if heads:
        yield _in_key(
            "Arrow: prerequisite", marker={"symbol": "triangle-down", "size": 10, "color": palette.NEUTRAL}
        )
    if (edges["kind"] != PREREQUISITE).any():
        yield _in_key("No arrow: correlation", line=_RULE)
    if weights and len(edges):
        yield _in_key("Thick: much attention", line={"color": palette.NEUTRAL, "width": _HEAVIEST_LINE})
    if not edges["in_play"].all():
        yield _in_key("Faint: concepts not asked", line=_RULE | {"width": 2}, opacity=_FAINT)


def _line(status: str, width: float) -> dict[str, Any]:
    return _STROKES[status].line(width, scale=0.6)


def _in_key(name: str, **look: Any) -> Trace:
    return {"x": [None], "y": [None], "name": name, "mode": "lines" if "line" in look else "markers", **look}


def _chances(chances: Mapping[str, Case]) -> Iterator[Trace]:
    lines = ({"color": palette.SERIES[2]}, {"color": palette.SERIES[1], "dash": "dot"})
    for (name, case), line in zip(chances.items(), lines, strict=False):
        yield {
            "x": case.answers["step"],
            "y": case.answers["p"],
            "name": in_figure(name),
            "mode": "lines+markers",
            "line": line,
            "marker": {"symbol": np.where(case.answers["correct"] == 1, "circle", "x"), "size": 7},
            "hovertemplate": "%{y:.0%} chance of a right answer, before answer %{x}<extra></extra>",
            "yaxis": "y3",
        }


def _lay_out(figure: go.Figure, case: Case, step: int, title: str, narrow: bool) -> None:
    """Shares of the width are worked out for the least width, so that whole names fit on any wider screen."""
    steps, rows = case.mastery.index, len(case.concepts)
    least, arcs, letters = (350, 54, 18) if narrow else (900, 190, 36)
    names = [textwrap.wrap(name, letters) or [""] for name in case.concepts["concept"]]
    starts = np.flatnonzero(case.concepts["domain"].ne(case.concepts["domain"].shift()))
    domains = {row: textwrap.wrap(case.concepts["domain"].iloc[row], 24) for row in starts}
    if narrow or set(case.concepts["domain"]) == {NO_DOMAIN}:
        domains = {}
    right = 6 + label_width((line for lines in domains.values() for line in lines), 24)
    labels = 12 + max(
        label_width((line for lines in names for line in lines), letters), 0 if narrow else 95, 55
    )
    graph, states = arcs / (least - right), min((arcs + labels) / (least - right), 0.6)

    height = max(rows * max(_ROW, _LINE * max(map(len, names))), _LEAST_ROWS) + 2 * (_PANEL + _GAP)
    panel, gap = _PANEL / height, _GAP / height
    shapes = [
        {
            "type": "rect",
            "x0": step - 0.5,
            "x1": step + 0.5,
            "y0": 0,
            "y1": 1,
            "yref": "paper",
            "line": _CHOSEN,
        }
    ]
    if case.focus:
        row = case.mastery.columns.get_loc(case.focus)
        across = {"x0": steps[0] - 0.5, "x1": steps[-1] + 0.5}
        shapes.append({"type": "rect", "y0": row - 0.5, "y1": row + 0.5, "line": _CHOSEN} | across)
    rule = {"type": "line", "name": "Between domains", "xref": "paper", "x0": graph, "x1": 1, "line": _RULE}
    shapes[:0] = [
        rule | {"y0": row - 0.5, "y1": row - 0.5, "showlegend": bool(row == starts[1] and narrow)}
        for row in starts[1:]
    ]

    label = {"xref": "paper", "xanchor": "left", "align": "left", "showarrow": False, "borderpad": 0}
    heading = label | {"y": 1, "yref": "paper", "yanchor": "bottom", "yshift": 5}
    changes = [line for change in _changes(case) for line in textwrap.wrap(change, 50)]
    text = "<br>".join([f"<b>{in_figure(title)}</b>", *map(in_figure, changes)])
    notes = [heading | {"x": 0 if narrow else states, "text": text}]
    if not narrow:
        what = f"Attention after {step}" if len(case.attention) else "Graph"
        notes.append(heading | {"x": 0, "text": f"<b>{what}</b>"})
    beside = label | {"x": 1, "xshift": 4, "yanchor": "top", "font": {"size": 10}}
    notes += [beside | {"y": row - 0.5, "text": _broken(lines)} for row, lines in domains.items()]

    ticks = [
        f"<b>{_broken(lines)}</b>" if name == case.focus else _broken(lines)
        for name, lines in zip(case.concepts["concept"], names, strict=True)
    ]
    keyed = sum(trace.showlegend is not False and bool(trace.name) for trace in figure.data)
    top, bottom = (
        _TOP + 16 * len(changes),
        _AXIS + 20 * narrow + _KEY_ROW * -(-(keyed + narrow) // (least // 170)),
    )
    fixed = {
        "fixedrange": True,
        "zeroline": False,
        "showgrid": False,
        "tickfont": {"size": 10 if narrow else 11},
    }
    bar = {
        "orientation": "h",
        "thickness": 10,
        "lenmode": "pixels",
        "len": 130 if narrow else 170,
        "nticks": 4,
    }
    bar |= {
        "x": 0,
        "xanchor": "left",
        "y": 0,
        "yanchor": "top" if narrow else "bottom",
        "xpad": 12,
        "ypad": 6,
    }
    figure.update_layout(
        xaxis=fixed
        | {"domain": (states, 1), "anchor": "y3", "range": [steps[0] - 0.5, steps[-1] + 0.5], "tickangle": 0}
        | {"title": {"text": "Answer", "standoff": 10, "font": {"size": 12}}}
        | {"dtick": 1 + len(steps) // (5 if narrow else 20)},
        xaxis2=fixed | {"domain": (0, graph), "range": [-1, 9 / (arcs - 9)], "visible": False},
        yaxis=fixed
        | {"domain": [2 * (panel + gap), 1], "range": [rows - 0.5, -0.5]}
        | {"tickvals": list(range(rows)), "ticktext": ticks},
        yaxis2=fixed
        | {"domain": [panel + gap, 2 * panel + gap], "range": [0, 3], "tickvals": [0, 1.5, 3]}
        | {"ticktext": ["0", "<b>Load</b>" if narrow else "<b>Relative load</b>", "3"]},
        yaxis3=fixed
        | {"domain": [0, panel], "range": [-0.1, 1.1], "tickvals": [0, 0.5, 1], "showgrid": True}
        | {"ticktext": ["0%", "<b>Chance</b>" if narrow else "<b>Predicted chance</b>", "100%"]},
        shapes=shapes,
        annotations=notes,
        coloraxis={
            "colorbar": bar | {"title": {"side": "top", "font": {"size": 11}}, "tickfont": {"size": 10}}
        },
        height=height + top + bottom,
        margin={"t": top, "b": bottom, "l": 0, "r": right},
        barmode="stack",
        hovermode="closest",
        legend={"orientation": "h", "x": 0, "y": -(_AXIS + 20 * narrow) / height, "yanchor": "top"}
        | {"traceorder": "normal", "font": {"size": 10 if narrow else 11}, "maxheight": 400}
        | {"itemclick": False, "itemdoubleclick": False},
        meta={"least_width": least},
    )


def _changes(case: Case) -> Iterator[str]:
    """What a what-if changed. A dropped edge is not drawn, and a flipped answer may lie outside the span."""
    if case.flipped:
        yield f"Flipped answers: {', '.join(map(str, sorted(case.flipped)))}"
    if case.dropped:
        yield f"Dropped edges: {'; '.join(' — '.join(pair) for pair in case.dropped)}"


def _broken(lines: list[str]) -> str:
    return "<br>".join(map(in_figure, lines))
