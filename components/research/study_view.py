"""A finished study: its scores, the views behind them, and its downloads."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from components.research import forms
from components.shell import bar, selection
from components.shell.text import plain, show_error
from components.widgets import downloads, figure, subject, tables
from ktmodels.errors import UserError
from ktmodels.plots import studies
from ktmodels.plots.captions import RUN
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import Damaged, StoredStudy
from ktmodels.training.studies.exports import LATEX_TABLES, to_latex
from ktmodels.training.studies.results import (
    CLASS,
    COLD_START,
    DOMAIN,
    HIGHER_IS_BETTER,
    LEAST_SEEDS,
    METRICS,
    PREDICTIONS,
    TABLES,
    TOO_FEW_SEEDS,
    Results,
    conclusion,
    correction,
    readable_scores,
)
from ktmodels.training.studies.study_file import to_toml
from ktmodels.wording import quoted

_MEANINGS = {
    "Δ AUC": "Its AUC minus that of the best or reference model, on the same resampled students.",
    "p": "The chance of a gap this large if there were none, corrected for the number of comparisons.",
    "Verdict": "No clear difference does not mean equal: read the interval's width. With fewer than "
    f"{LEAST_SEEDS} seeds, a gap may be the luck of training, so no model is called better or worse.",
    "Calibration error": "Chance alone makes this about 0.02 on 2,000 answers, and more on fewer.",
    "Moves against": "How often a right answer lowered its concept's mastery, or a wrong one raised it.",
    "Seconds": "Training time of its median run, on one thread.",
    "kB": "Size of the saved model.",
}
_TWO_PANELS = 560  # pixels
_OTHER_METRICS = [title for metric, title in METRICS.items() if metric != "auc"]
_SLICES_MEAN = {
    COLD_START: "First meetings: the student has not met one of the question's concepts. Rare: the fifth of "
    "questions with the fewest training answers. Unseen: one of its concepts is in no training answer.",
    DOMAIN: "By the domain of each question's primary concept.",
    CLASS: "By each scored student's class.",
}


def pick_study(gateway: Gateway) -> StoredStudy | None:
    found = {stored.key: stored for stored in gateway.studies.all()}
    if (chosen := selection.chosen("study")) and chosen not in found:
        st.bottom.warning("The study that was chosen has been deleted.")
        selection.choose("study", None)
    if not found:
        return None
    labels = {key: stored.label + " · not finished" * (not stored.finished) for key, stored in found.items()}
    with bar.row():
        stored = found[selection.pick("study", "Study", labels)]
    selection.choose("study", stored.key)  # So that someone else's new study does not take its place.
    subject.note(RUN, f"Study: {stored.label}", stored.name or "study")
    return stored


def show_damaged_studies(gateway: Gateway) -> None:
    forms.show_damaged(gateway, gateway.studies.damaged(), partial(_delete_button, gateway))


def stored_results(gateway: Gateway, stored: StoredStudy) -> Results:
    """If it has none that can be shown, the page ends with what can be done about that."""
    results = None
    if stored.finished:
        try:
            results = gateway.studies.results(stored, [name for name in TABLES if name != PREDICTIONS])
        except UserError as error:
            show_error(error)
    if results is None:
        actions(gateway, stored)
        st.stop()
    return results


def scores(gateway: Gateway, stored: StoredStudy, results: Results) -> None:
    st.markdown(f"**{plain(conclusion(results))}**")
    for failure in results.failures:
        st.warning(plain(failure))
    # The other metrics have a tab, because side by side the last columns would be out of sight.
    _score_table(readable_scores(results).drop(columns=_OTHER_METRICS))
    st.caption(plain(results.protocol))
    with st.container(horizontal=True, vertical_alignment="center"):
        actions(gateway, stored)
        _table_downloads(gateway, stored, results, "scores")


def actions(gateway: Gateway, stored: StoredStudy) -> None:
    about = "Run it again here, in any workspace, or with `masterylens study COURSE FILE`."
    with st.container(horizontal=True, width="content"):
        _button(
            gateway,
            "Study file",
            "study",
            "toml",
            lambda: to_toml(stored.study),
            help=about,
            type="secondary",
        )
        if gateway.may_discard(stored.author):
            forms.name_button(stored, "study", partial(gateway.studies.rename, stored))
            _delete_button(gateway, stored)


def _delete_button(gateway: Gateway, stored: StoredStudy | Damaged) -> None:
    def delete() -> None:
        gateway.studies.delete(stored)
        selection.choose("study", None)

    forms.delete_button(stored, "study", delete, "Its results and imported predictions go with it.")


def _score_table(table: pd.DataFrame) -> None:
    columns = {name: st.column_config.TextColumn(name, help=meaning) for name, meaning in _MEANINGS.items()}
    tables.show(table, columns, height="content")


def details(gateway: Gateway, stored: StoredStudy, results: Results) -> None:
    metric = st.session_state.get("study_metric") or "auc"
    views: dict[str, tuple[str, Callable[[pd.DataFrame, str], None]]] = {
        "sensitivity": ("Sensitivity", _sensitivity),
        "differences": ("Differences", _differences),
        "slices": ("Slices", partial(_slices, results)),
        "trials": ("Search", _trials),
        "runs": ("Runs", _runs),
    }
    views = {name: view for name, view in views.items() if not results[name].empty}
    titles = [*(title for title, _ in views.values()), "Other metrics", "ROC and calibration"]
    *tabs, metrics_tab, curves_tab = st.tabs(titles)
    with metrics_tab:
        _score_table(readable_scores(results)[["Model", *_OTHER_METRICS]])
    for tab, (name, (_, draw)) in zip(tabs, views.items(), strict=True):
        with tab:
            table = results[name]
            draw(table[table["metric"] == metric] if "metric" in table else table, metric)
            _table_downloads(gateway, stored, results, name, metric)
    for column, name, curve in zip(
        curves_tab.columns(2, gap="large"),
        ("roc", "calibration"),
        (studies.roc, studies.calibration),
        strict=True,
    ):
        with column:
            figure.show(curve(results[name]), key=f"study_{name}")
            _table_downloads(gateway, stored, results, name)
    st.segmented_control(
        "Metric of the figures",
        list(METRICS),
        default="auc",
        format_func=METRICS.__getitem__,
        required=True,
        key="study_metric",
    )
    for line in (results.method, *results.notes):
        st.caption(plain(line))


def _differences(rows: pd.DataFrame, metric: str) -> None:
    _show_panels(studies.differences(rows, metric), "study_differences")
    st.caption(f"{_reading(rows, metric)} It can be clear even where the bars on the left overlap.")


def _slices(results: Results, rows: pd.DataFrame, metric: str) -> None:
    kinds = rows["kind"].unique().tolist()
    kind = st.segmented_control("By", kinds, default=kinds[0], format_func=str.capitalize, required=True)
    st.caption(_SLICES_MEAN[kind])
    st.caption(f"{_reading(rows, metric)} {correction(results, kind)}")
    _show_panels(studies.slices(rows, kind, metric), "study_slices")


def _show_panels(drawn: go.Figure, key: str) -> None:
    """On a phone, two panels beside the models' names scroll sideways."""
    figure.show(drawn.update_layout(meta=dict(drawn.layout.meta or {}, least_width=_TWO_PANELS)), key=key)


def _sensitivity(rows: pd.DataFrame, metric: str) -> None:
    st.caption(
        "One setting varies, and the others stay. A bar is the 95% interval of the difference from "
        f"{_versus(rows)}, the dashed line. Choose values by a search, not from these test students."
    )
    figure.show(studies.sensitivity(rows, metric), key="study_sensitivity")


def _trials(rows: pd.DataFrame, metric: str) -> None:
    st.caption(
        "Trials saw training and validation students only. The first is the model unchanged, and the one "
        "with the highest validation AUC was then trained with each seed and scored."
    )
    auc = st.column_config.NumberColumn(format="%.4f")
    tables.show(rows, {"label": "Model", "changes": "Settings tried", "validation_auc": auc})


def _runs(rows: pd.DataFrame, metric: str) -> None:
    st.caption("One row for each model, seed and fold. The download also has all their settings.")
    columns = {name: st.column_config.NumberColumn(title, format="%.4f") for name, title in METRICS.items()}
    named = {"label": "Model", "model": "Kind", "kilobytes": "kB"}
    against = st.column_config.NumberColumn("Moves against", format="percent")
    tables.show(rows.drop(columns="settings", errors="ignore"), columns | named | {"against": against})


def _reading(rows: pd.DataFrame, metric: str) -> str:
    return (
        f"{'Higher' if metric in HIGHER_IS_BETTER else 'Lower'} is better. The left panel has each model's "
        f"figure, and the right its difference from {_versus(rows)}, which is clear if its bar misses 0"
        + (", but only with more seeds than these." if TOO_FEW_SEEDS in rows["verdict"].array else ".")
    )


def _versus(rows: pd.DataFrame) -> str:
    return plain(quoted(rows["versus"].iloc[0]))


def _table_downloads(
    gateway: Gateway, stored: StoredStudy, results: Results, name: str, metric: str = "auc"
) -> None:
    with st.container(horizontal=True, width="content"):
        figure.download(results[name], gateway.course, f"study {name}")
        if name in LATEX_TABLES:
            title = stored.title(gateway.course)
            _button(
                gateway, "As LaTeX", f"study {name}", "tex", lambda: to_latex(results, name, title, metric)
            )


def exports(gateway: Gateway, stored: StoredStudy, results: Results) -> None:
    def pykt_zip() -> bytes:
        gateway.studies.pykt_export(stored.study, file := io.BytesIO(), by_researcher=stored.by_researcher)
        return file.getvalue()

    st.subheader("For your own analysis", anchor=False)
    with st.container(horizontal=True):
        figure.download_parts(
            lambda: gateway.studies.prediction_parts(stored),
            results["differences"]["answers"].max()
            + results["differences"]["students"].max(),  # with first answers
            gateway.course,
            "study predictions",
            "Every prediction",
        )
        _button(
            gateway,
            "This split in pyKT's form",
            "pykt",
            "zip",
            pykt_zip,
            disabled=not stored.keeps_its_split(gateway.course) or stored.study.ahead > 1,
            help="For running pyKT's models on the same students. It needs the answers that the study had, "
            "and a study of one step ahead.",
        )
    st.caption("Both carry pseudonyms." if gateway.anonymous else "Both carry the students' own ids.")


def _button(
    gateway: Gateway, label: str, name: str, extension: str, content: Callable[[], str | bytes], **looks: Any
) -> None:
    file = figure.file_name(gateway.course, name, extension)
    downloads.button(label, content, file, key=f"download_{name}_{extension}", **looks)
