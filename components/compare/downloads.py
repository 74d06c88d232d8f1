"""What a researcher takes away from a study. Each file is made when its button is pressed."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from components import downloading, figure
from ktmodels.store.gateway import Gateway
from ktmodels.store.studies import StoredStudy, keeps_its_split, pykt_export, study_results
from ktmodels.training.studies.readable import READABLE, to_latex
from ktmodels.training.studies.results import PREDICTIONS, Results
from ktmodels.training.studies.study_file import to_toml


def study_file(gateway: Gateway, stored: StoredStudy) -> None:
    about = "Run it again here, in any workspace, or with `masterylens study COURSE FILE`."
    _button(
        gateway, "Study file", "study", "toml", lambda: to_toml(stored.study), help=about, type="secondary"
    )


def table(gateway: Gateway, stored: StoredStudy, results: Results, name: str) -> None:
    with st.container(horizontal=True):
        figure.download(results[name], gateway.course, f"study {name}")
        if name in READABLE:
            title = stored.title(gateway.course)
            _button(gateway, "As LaTeX", f"study {name}", "tex", lambda: to_latex(results, name, title))


def exports(gateway: Gateway, stored: StoredStudy) -> None:
    st.subheader("For your own analysis", anchor=False)
    with st.container(horizontal=True):
        figure.download(
            lambda: study_results(gateway, stored, [PREDICTIONS])[PREDICTIONS],
            gateway.course,
            "study predictions",
            "Every prediction",
        )
        _button(
            gateway,
            "This split in pyKT's form",
            "pykt",
            "zip",
            lambda: pykt_export(gateway, stored.study, by_researcher=stored.by_researcher),
            disabled=not keeps_its_split(stored, gateway.course),
            help="For running pyKT's models on the same students. It needs the answers that the study had.",
        )
    st.caption("Both carry pseudonyms." if gateway.anonymous else "Both carry the students' own ids.")


def _button(
    gateway: Gateway, label: str, name: str, extension: str, content: Callable[[], str | bytes], **looks: Any
) -> None:
    file = figure.file_name(gateway.course, name, extension)
    downloading.button(label, content, file, key=f"download_{name}_{extension}", **looks)
