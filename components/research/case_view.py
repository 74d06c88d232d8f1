"""The Case study page: the case on show, which the URL keeps, its controls, and the panels under its figure."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from components.shell import selection, viewing
from components.shell.text import plain
from components.widgets import analysis, figure, subject, tables
from components.widgets.editing import edits_saved, saving, when_pressed
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.log import Log
from ktmodels.insights.research.cases import (
    OVERLOAD,
    SURPRISE,
    TRANSFER,
    best_of,
    candidates,
    largest_change,
    opening_case,
    side_by_side,
)
from ktmodels.insights.research.replays import STATUSES, Case, View, links
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.plots.captions import RUN
from ktmodels.plots.cases import case_figure, cells_title
from ktmodels.services.cases import LONGEST_NOTE
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredRun
from ktmodels.wording import percent

_MEANINGS = {
    TRANSFER: "a concept rises without practice",
    OVERLOAD: "a miss on a strong concept after switching",
    SURPRISE: "one of the least expected results",
}
# Student, first, last and chosen answer, concept, other run, flipped answers, and the ends of dropped edges.
_STEP = r"[1-9][0-9]{0,8}"
_KEPT = re.compile(rf"(\w+)\.({_STEP})\.({_STEP})\.({_STEP})\.(\w*)\.(\w*)\.((?:-{_STEP})*)\.((?:-\w+-\w+)*)")
_SAVED_LIST, _SET_ASIDE = "saved_cases", "cases_set_aside"


def open_case(gateway: Gateway, run: str, student: str, view: View) -> None:
    """Select all that the Case study page needs to show this view. Teachers' pages keep their run."""
    key = gateway.roster.set_index("student").at[student, "key"]
    selection.choose(selection.RESEARCH_RUN, run)
    selection.choose("student", key)
    _turn_to(key)
    _keep(gateway, key, view)


def candidates_of(gateway: Gateway, run: StoredRun, stored: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The run's `candidates`, once it has any. The first visit opens on a found case, unless a student was picked."""
    if not stored:
        return pd.DataFrame(columns=["kind", "student", "step", "concept"])
    found = candidates(gateway.model(run, Model), stored, gateway.graph.read().edges)
    # Other pages start on a class's first student by themselves.
    unpicked = [None, *gateway.groups.students.drop_duplicates("group")["key"]]
    if len(found) and not selection.chosen("case") and selection.chosen("student") in unpicked:
        first = opening_case(best_of(found))
        open_case(gateway, run.key, first["student"], _view_of(first))
    return found


def show_found(gateway: Gateway, candidates: pd.DataFrame) -> None:
    found = best_of(candidates)
    tables.show(
        found.assign(status=found["status"].map(STATUSES).fillna("")),
        row_height=52,
        column_order=["kind", "student", "step", "status", "finding"],
        columns={
            "kind": "Kind",
            "student": "Student",
            "step": "Answer",
            "status": "Its edge is",
            "finding": st.column_config.TextColumn("Finding", width=680),
        },
    )
    st.caption(
        " ".join(f"{kind}: {meaning}." for kind, meaning in _MEANINGS.items())
        + " Transfer needs edges in the graph, and overload two domains. Cases on accepted edges come first. Each "
        "is the most striking of many, so it illustrates what the model does and proves nothing."
    )
    figure.download(found, gateway.course, "found cases")


@dataclass(frozen=True, eq=False)
class CasePage:
    """`key`, `log` and `load` are the student's. Each control shows `view`, and changes it in the selection."""

    gateway: Gateway
    run: StoredRun
    student: str
    key: str
    candidates: pd.DataFrame
    log: Log
    load: pd.DataFrame
    view: View
    case: Case

    @classmethod
    def of(cls, gateway: Gateway, run: StoredRun, student: str, candidates: pd.DataFrame) -> Self:
        key, log = gateway.roster.set_index("student").at[student, "key"], gateway.log_of(student)
        own = best_of(candidates).loc[lambda found: found["student"] == student]
        _turn_to(key)
        view = _kept(gateway, key) or (_view_of(opening_case(own)) if len(own) else View.of_results(log))
        view = view.within(len(log.answers))
        with st.spinner("Replaying this student's answers…"):
            case = gateway.cases.replay(run, student, view)
        # Another run may not have the same edges.
        dropped = [sorted(pair) for pair in view.dropped if frozenset(pair) in links(case.edges)]
        view = replace(view, dropped=dropped)
        return cls(gateway, run, student, key, candidates, log, gateway.load.table([student]), view, case)

    def show_controls(self, training_note: str) -> None:
        view, answers = self.view, len(self.log.answers)
        above = st.container() if viewing.on_phone() else None
        row = st.container(horizontal=True, vertical_alignment="center", key="case_controls")
        with above or row:
            finding = self._pick_found()
        with row:
            with st.popover("Saved cases", key=_SAVED_LIST, on_change="rerun"):
                self._show_saved()
            with st.popover("Span"):
                if answers > 1:
                    span = self._control("span", (view.first, view.last), _with_span)
                    st.slider("Answers shown", 1, answers, **span)
                st.selectbox(
                    "Marked concept",
                    self.case.mastery.columns,
                    index=None,
                    **self._control(
                        "focus", self.case.focus or None, lambda view, name: replace(view, focus=name or "")
                    ),
                )
        with row.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall"):
            st.button("Previous", on_click=self._step_by, args=(-1,), disabled=view.step == 1)
            step = self._control("step", view.step, View.at)
            st.number_input("Answer", 1, answers, label_visibility="collapsed", width=80, **step)
            st.button("Next", on_click=self._step_by, args=(1,), disabled=view.step == answers)
        st.markdown(f"{finding} :small[{training_note}]" if training_note else finding)

    def show_figure(self) -> None:
        _show(partial(case_figure, self.case, self.view.step, self.load), "case")
        st.caption(
            "Each half of an arc is as thick as the attention that the concept at its end pays to the other. "
            "Attention is a weight inside the model, not a measured effect. The run uses every edge that is "
            "drawn, whatever its status, which is as the review stands now."
            if len(self.case.attention)
            else "This run passes nothing along the graph to these concepts."
        )
        with st.container(horizontal=True):
            course = self.gateway.course
            figure.download(lambda: self.case.table().merge(self.load), course, "case", "Download the states")
            figure.download(self.case.attention_table, course, "case attention", "Download the attention")

    def show_answer(self) -> None:
        step = self.view.step
        answer, load = (table.set_index("step").loc[step] for table in (self.case.answers, self.load))
        asked, attending = st.columns((1, 2), gap="large")
        with asked:
            st.markdown(
                f"**Answer {step}: {'right' if answer['correct'] else 'wrong'}**, where a right answer "
                f"had a chance of {percent(answer['p'])}. Its load was {load['group']} ({load['load']:.2f})."
            )
            st.text(f"Question {answer['question']} ({', '.join(answer['concepts'])})\n{answer['text']}")
        senders = self.case.senders_at(step)
        if senders.empty:
            attending.caption("This question's concepts receive nothing along the run's graph.")
            return
        with attending:
            tables.show(
                senders[["receiver", "sender", "weight", "status", "layer"]].assign(
                    sender=senders["sender"].mask(senders["sender"] == senders["receiver"], "(itself)"),
                    weight=100 * senders["weight"],
                    status=senders["status"].map(STATUSES).fillna(""),
                ),
                columns={
                    "receiver": st.column_config.TextColumn("Concept", width=170),
                    "sender": st.column_config.TextColumn("Attends to", width=170),
                    "weight": st.column_config.NumberColumn("Attention", format="%.0f%%"),
                    "status": st.column_config.TextColumn("Their edge is", width=150),
                    "layer": "Layer",
                },
            )

    def show_what_if(self) -> None:
        view, results = self.view, self.log.answers["correct"].tolist()
        edges = {tuple(sorted(pair)): words for pair, (words, _) in links(self.case.edges).items()}
        flipping, dropping = st.columns(2, gap="large")
        flipping.multiselect(
            "Flip answers",
            sorted({*view.steps, *view.flipped}),
            format_func=lambda step: (
                f"Answer {step}: {'right to wrong' if results[step - 1] else 'wrong to right'}"
            ),
            **self._control("flipped", list(view.flipped), lambda view, steps: replace(view, flipped=steps)),
        )
        dropping.multiselect(
            "Drop edges",
            list(edges),
            format_func=edges.__getitem__,
            **self._control(
                "dropped", list(map(tuple, view.dropped)), lambda view, pairs: replace(view, dropped=pairs)
            ),
        )
        if view.flipped or view.dropped:
            changed = self.gateway.cases.what_if(self.run, self.student, view)
            st.markdown(plain(largest_change(self.case, changed)))
            self._show_beside(changed, "what-if", ("Predicted, actual", "Predicted, what-if"))
        st.caption(
            "This shows how the trained model responds, not what the student would have done. "
            "Nothing stored is changed."
        )

    def show_comparison(self) -> None:
        runs = {run.key: run for run in self.gateway.runs.all(TracesMastery) if run.key != self.run.key}
        if not runs:
            analysis.offer_training(self.gateway, "lens", label="Train a run to compare with")
            return
        other = runs.get(self.view.other_run)
        st.selectbox(
            "Other run",
            list(runs),
            index=None,
            format_func=lambda key: runs[key].label,
            placeholder="Choose a run to see the same answers through it",
            **self._control(
                "other_run", other and other.key, lambda view, key: replace(view, other_run=key or "")
            ),
        )
        if other:
            seen = self.gateway.cases.through(other, self.student, self.view, self.case)
            words = f"Other run: {other.label}. First run: {self.run.label}"
            subject.note(RUN, words, f"{other.report.model} and {self.run.report.model}")
            self._show_beside(seen, "other run", ("Predicted, first run", "Predicted, other run"))

    def show_saving(self) -> None:
        with st.form("save_case", border=False):
            # A note is about one student, and must not pass to whoever takes a deleted one's place.
            note = f"case_note_{self.key}_{edits_saved()}"
            st.text_area(
                "Note",
                key=note,
                max_chars=LONGEST_NOTE,
                help="Only you and owners see it.",
            )
            save = partial(self.gateway.cases.save, self.run, self.student, self.view)
            done = "Saved, with its span, what-if and comparison. It is under Saved cases, at the top."
            st.form_submit_button("Save case", on_click=saving(save, note, done=done))

    def _pick_found(self) -> str:
        """Returns, as Markdown, what was found in the case on show."""
        every, view = self.candidates, self.view

        def on_show(cases: pd.DataFrame) -> pd.Series:
            same = (cases["student"] == self.student) & (cases["concept"] == view.focus)
            return same & cases["step"].isin(view.steps)

        # The one on show stays, though a review has put others before it.
        found = best_of(every)
        if not on_show(found).any():
            found = pd.concat([found, every[on_show(every)]], ignore_index=True)
        labels = {
            row.Index: f"{row.kind}: {row.concept}, {row.student}, answer {row.step}"
            + (f" (edge {STATUSES[row.status]})" if row.status else "")
            for row in found.itertuples()
        }
        # By its words, not its place: a review can reorder the list between two clicks.
        rows = {label: found.loc[row] for row, label in labels.items()}
        matching = [labels[row] for row in found.index[on_show(found)]]
        picked = st.session_state.get("case_found")
        st.session_state["case_found"] = shown = picked if picked in matching else next(iter(matching), None)

        def chosen() -> None:
            if (row := rows.get(st.session_state["case_found"])) is not None:
                open_case(self.gateway, self.run.key, row["student"], _view_of(row))

        st.selectbox(
            "Found case",
            list(rows),
            index=None if shown is None else 0,
            key="case_found",
            on_change=chosen,
            placeholder="Open a found case",
            label_visibility="collapsed",
        )
        if shown is None:
            return f"Answers {view.first:,} to {view.last:,} of {len(self.log.answers):,}."
        return f"**{rows[shown]['kind']} at answer {rows[shown]['step']}.** {plain(rows[shown]['finding'])}"

    def _show_saved(self) -> None:
        def reopen(run: str, student: str, view: View) -> None:
            open_case(self.gateway, run, student, view)
            st.session_state[_SAVED_LIST] = False

        cases = self.gateway.cases.all()
        if cases.empty:
            st.info("No case has been saved yet. Save one with a note, further down this page.")
        for case in cases.itertuples():
            with st.container(border=True):
                st.markdown(
                    f"**{plain(case.student)}**, answers {case.view.first} to {case.view.last}, "
                    f"saved {case.created[:10]}"
                )
                st.text(case.note)
                if case.dated:
                    st.caption("The course's answers have changed since, so it may look different now.")
                buttons = st.container(horizontal=True)
            buttons.button(
                "Reopen", key=f"open_{case.key}", on_click=reopen, args=(case.run, case.student, case.view)
            )
            with buttons.popover("Delete", key=f"ask_{case.key}"):
                delete = when_pressed(partial(self.gateway.cases.delete, case.key))
                st.button("Delete for good", key=f"delete_{case.key}", on_click=delete)

    def _show_beside(self, other: Case, name: str, predictions: tuple[str, str]) -> None:
        key, titles = (
            re.sub(r"\W", "_", name),
            {False: cells_title(other), True: cells_title(other, self.case)},
        )
        as_difference = st.radio(
            "Cells show",
            list(titles),
            int(other.is_what_if),
            titles.__getitem__,
            key=f"cells_of_{key}",
            horizontal=True,
            persist_state="session",
        )
        chances = dict(zip(predictions, (self.case, other), strict=True))
        against = self.case if as_difference else None
        _show(partial(case_figure, other, self.view.step, self.load, chances, against), f"case_{key}")
        table = partial(side_by_side, self.case, other, key)
        figure.download(table, self.gateway.course, f"case {name}", f"Download the {name}")

    def _control(self, name: str, value: object, change: Callable[[View, Any], View]) -> dict[str, Any]:
        """The arguments of a widget that shows this `value`, and makes this `change` to the view."""
        widget = f"case_control_{name}"
        st.session_state[widget] = value
        return {
            "key": widget,
            "on_change": lambda: self._change(lambda view: change(view, st.session_state[widget])),
        }

    def _step_by(self, steps: int) -> None:
        self._change(lambda view: view.at(min(max(view.step + steps, 1), len(self.log.answers))))

    def _change(self, change: Callable[[View], View]) -> None:
        """From the view as it is kept, since two controls can change between two drawings of the page."""
        view = _kept(self.gateway, self.key) or self.view
        _keep(self.gateway, self.key, change(view.within(len(self.log.answers))))


def _show(draw: Callable[..., go.Figure], key: str) -> None:
    figure.show(draw(narrow=viewing.on_phone()), key=key, wide=draw)


def _view_of(found: pd.Series) -> View:
    return View.around(int(found["step"]), found["concept"])


def _with_span(view: View, span: tuple[int, int]) -> View:
    first, last = span
    return replace(view, first=first, last=last, step=min(max(view.step, first), last))


def _turn_to(student: str) -> None:
    """The URL has room for one student's view. The tab sets the others aside, until their student is picked again."""
    aside, present = st.session_state.setdefault(_SET_ASIDE, {}), selection.chosen("case") or ""
    aside[present.partition(".")[0]] = present
    if student in aside:
        selection.choose("case", aside[student])


def _keep(gateway: Gateway, student: str, view: View) -> None:
    """Put the view in the selection, and so in the URL, with keys in place of all names."""
    keys = _concept_keys(gateway)
    ends = chain(*([keys[end] for end in pair] for pair in view.dropped if keys.keys() >= set(pair)))
    lists = ("".join(f"-{item}" for item in items) for items in (view.flipped, ends))
    parts = (student, view.first, view.last, view.step, keys.get(view.focus, ""), view.other_run, *lists)
    selection.choose("case", ".".join(map(str, parts)))


def _kept(gateway: Gateway, student: str) -> View | None:
    """None if it is of another student, or a link was mangled."""
    if not (match := _KEPT.fullmatch(selection.chosen("case") or "")) or match[1] != student:
        return None
    first, last, step = map(int, match.group(2, 3, 4))
    names = {key: name for name, key in _concept_keys(gateway).items()}
    flipped, ends = (match[place].split("-")[1:] for place in (7, 8))
    pairs = zip(ends[::2], ends[1::2], strict=True)
    dropped = [[names[one], names[other]] for one, other in pairs if one in names and other in names]
    view = View(first, last, step, names.get(match[5], ""), match[6], sorted(set(map(int, flipped))), dropped)
    return view if first <= step <= last else None


@cached(COURSES_CACHED)
def _concept_keys(gateway: Gateway) -> dict[str, str]:
    """By name. An untagged question, which stands in for a concept, has no key of its own."""
    digests = {
        name: hashlib.sha256(f"{gateway.course.key}{name}".encode()).hexdigest()[:16]
        for name in gateway.syllabus.tags["concept"].unique()
    }
    return digests | gateway.graph.read().concepts.set_index("concept")["key"].to_dict()
