"""The Class page's other views: what changed, concepts over time, small groups, and classes side by side."""

from datetime import date
from functools import partial

import pandas as pd
import streamlit as st

from components.shell import selection, viewing
from components.shell.text import plain
from components.widgets import figure, tables
from components.widgets.editing import saving
from components.widgets.paging import page_of, show_first
from ktmodels.caches import cached
from ktmodels.data.log import Reteaching
from ktmodels.errors import UserError
from ktmodels.insights.teaching.answer_counts import beside_marks
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.changes import Changes, concept_rows, marks_sentence
from ktmodels.insights.teaching.class_comparison import (
    KEY,
    MOST_ACROSS,
    class_lags,
    class_table,
    lag_sentences,
    no_lag_sentence,
    side_by_side,
)
from ktmodels.insights.teaching.class_groups import NO_CLASS
from ktmodels.insights.teaching.class_mastery import natural, sorted_names
from ktmodels.insights.teaching.differences import with_reasons
from ktmodels.insights.teaching.next_steps import GROUP_SIZE, small_groups, ungrouped
from ktmodels.insights.teaching.reports import classes_html
from ktmodels.insights.teaching.rounds import STRETCH, day_name
from ktmodels.insights.teaching.trends import FELL, ROSE
from ktmodels.plots.trends import trend_panels
from ktmodels.services.gateway import Gateway
from ktmodels.services.teaching import GROUPS_CACHED
from ktmodels.wording import listed, quoted

_MOST_MOVERS = 8

_CLASSES_A_PAGE = 4

_A_PAGE = 12

_ROWS_A_PAGE, _LAGS_IN_VIEW = 40, 3


def show_changes(gateway: Gateway, briefing: Briefing) -> None:
    changes = briefing.changes
    if changes is None:
        undated = briefing.work.rounds.unit == STRETCH
        why = (
            "These answers have no dates and name no quizzes"
            if undated
            else "There is only one round of answers"
        )
        st.info(f"{why}, so there is nothing to compare yet. Add the next quiz on the Data page.")
        return
    st.markdown(plain(marks_sentence(changes)))
    if changes.absent:
        st.markdown(f"**Missed it:** {plain(listed(changes.absent, most=12))}")
    _show_movers(gateway, changes.movers)
    if len(changes.concepts):
        _show_concepts(gateway, changes)


def _show_movers(gateway: Gateway, movers: pd.DataFrame) -> None:
    titles = {ROSE: "Gained on classmates", FELL: "Lost ground to classmates"}
    for column, (direction, title) in zip(st.columns(2), titles.items(), strict=True):
        moved = movers[movers["direction"] == direction]
        with column.container(border=True, gap="xxsmall"):
            st.markdown(f"**{title}**")
            for mover in moved.head(_MOST_MOVERS).itertuples():
                st.markdown(f":small[**{plain(mover.student)}** &ensp;{plain(mover.reason)}]")
            if moved.empty:
                st.caption("Nobody, beyond the usual ups and downs.")
            elif len(moved) > _MOST_MOVERS:
                st.caption(f"And {len(moved) - _MOST_MOVERS:,} more, in the download.")
    if len(movers):
        figure.download(movers, gateway.course, "students who moved", "Download these students")


def _show_concepts(gateway: Gateway, changes: Changes) -> None:
    st.markdown("**The concepts that were asked about**")
    tables.show(concept_rows(changes).drop(columns="Why"))
    st.caption("**Over time** has each concept's marks from the start, and the reason for each verdict.")
    figure.download(changes.concepts, gateway.course, "concept changes")
    if len(changes.levels):
        rises = int((changes.levels["direction"] == ROSE).sum())
        with st.expander(f"Levels that moved: {rises:,} up, {len(changes.levels) - rises:,} down"):
            tables.show(changes.levels)
            figure.download(changes.levels, gateway.course, "level changes")


def show_over_time(gateway: Gateway, briefing: Briefing) -> None:
    trends = briefing.trends
    if trends.verdicts.empty:
        st.info("A course over time belongs to a concept. Tag the questions, and it appears here.")
        return
    summary = trends.by_concept()
    with st.container(horizontal=True, vertical_alignment="center"):
        concept = _chosen_concept(gateway, summary.index)
        verdicts = trends.verdicts[trends.verdicts["concept"] == concept].set_index("class")
        classes = sorted_names(verdicts.index.to_series())
        points = trends.points[trends.points["concept"] == concept]
        _offer_marking(gateway, briefing, concept, classes)
    shown = classes[page_of(len(classes), 1 if viewing.on_phone() else _CLASSES_A_PAGE, "Classes")]
    several = briefing.work.classes.nunique() > 1
    lines = [
        f"**{plain(name or NO_CLASS) + ': ' if several else ''}{verdicts.at[name, 'verdict']}.** "
        + plain(verdicts.at[name, "reason"])
        for name in shown
    ]
    if len(shown) == 1:
        st.markdown(lines[0])
    draw = partial(trend_panels, points, verdicts["verdict"][shown], briefing.thresholds)
    figure.show(draw(narrow=viewing.on_phone()), key="over_time", wide=draw)
    st.caption("Dots are the marks earned. The line is the class's average mastery, in its likely range.")
    if len(shown) > 1:
        st.markdown("  \n".join(f":small[{line}]" for line in lines))
    _show_reteaching(gateway, briefing, concept, classes)
    figure.download(trends.points, gateway.course, "concepts over time")

    st.markdown("**All concepts**")
    table = summary.drop(columns="since").rename_axis("concept").reset_index()
    tables.show(table.drop(columns=["reason"] * several))
    figure.download(trends.verdicts, gateway.course, "verdicts", "Download the verdicts")


def _chosen_concept(gateway: Gateway, concepts: pd.Index) -> str:
    """Starts on the most notable. The list is by name, so that a new verdict moves nobody's choice."""
    key = f"concept_over_time_{gateway.course.key}"
    chosen = st.session_state.get(key)
    st.session_state[key] = chosen if chosen in concepts else concepts[0]
    names = sorted_names(concepts.to_series())
    return st.selectbox(
        "Concept", names, key=key, label_visibility="collapsed", width=280, persist_state="session"
    )


def _offer_marking(gateway: Gateway, briefing: Briefing, concept: str, classes: list[str]) -> None:
    allowed = [name for name in classes if gateway.may_mark(name)]
    answers = briefing.work.log.answers
    quizzes = answers["assessment"].sort_index().dropna().unique().tolist() if "assessment" in answers else []
    if not allowed or not (gateway.days or quizzes):
        return

    def mark(day: date | None, after: str | None, chosen: list[str] | None) -> None:
        if chosen == []:
            raise UserError("Choose at least one class.")
        for name in chosen or allowed:
            gateway.reteaching.add(Reteaching(concept, day, after or "", name))

    # Keys without the dates and classes on offer, which a colleague's import changes.
    form = f"retaught_{gateway.course.key}_{concept}_{selection.chosen('class')}"
    day, after, to = (f"{form}_{part}" for part in ("day", "after", "to"))
    with st.popover("I retaught this on…", icon=":material/school:"), st.form(form, border=False):
        st.markdown(f"Higher marks on **{plain(concept)}** from then on are sooner taken for learning.")
        if days := gateway.days:
            today = pd.Timestamp.now(gateway.course.zone).date()
            st.date_input(
                "Day",
                min(today, days[1]),
                days[0],
                max(today, days[1]),
                key=day,
                format="YYYY-MM-DD",
                help="A quiz on that same day counts as coming after the lesson.",
            )
        else:
            st.selectbox("After which quiz?", quizzes[::-1], key=after)
        if len(allowed) > 1:
            st.multiselect("To", allowed, allowed, format_func=lambda name: name or NO_CLASS, key=to)
        st.form_submit_button("Save", type="primary", on_click=saving(mark, day, after, to, done="Saved."))


def _show_reteaching(gateway: Gateway, briefing: Briefing, concept: str, classes: list[str]) -> None:
    marks, log, points = gateway.reteaching.all(), briefing.work.log, briefing.trends.points
    if briefing.at and briefing.at != gateway.now:
        marks = marks.loc[
            [day is None or day <= briefing.at.tz_convert(log.zone).date() for day in marks["day"]]
        ]
    latest = points[points["concept"] == concept].iloc[-1]
    for mark in marks[marks["concept"] == concept].itertuples():
        if mark.class_name is None or mark.class_name in classes:
            with st.container(horizontal=True, vertical_alignment="center"):
                waits = (
                    pd.Timestamp(mark.day) > latest["day"]
                    if mark.day
                    else quoted(mark.after) == latest["round"]
                )
                words = _described(mark.day, mark.after, mark.class_name, mark.author)
                st.caption(
                    plain(words + waits * " The next quiz on it will show whether that worked."),
                    width="content",
                )
                if mark.removable:
                    remove = saving(partial(gateway.reteaching.remove, mark.key))
                    st.button("Remove", key=f"remove_{mark.key}", on_click=remove, type="tertiary")


def _described(day: date | None, after: str, class_name: str | None, author: str) -> str:
    when = f"on {day_name(pd.Timestamp(day))}" if day else f"after {quoted(after)}"
    return f"Retaught {f'to {quoted(class_name)} ' if class_name else ''}{when}{f', says {author}' if author else ''}."


def show_groups(gateway: Gateway, briefing: Briefing) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = st.number_input("Largest group", 2, 12, GROUP_SIZE, width=140)
        st.caption(
            "Each student is in one group, on one of their weakest concepts. A concept that others build on "
            "comes first. Where mastery and marks disagree, the question mark says why.",
            width=700,
        )
    groups = small_groups(briefing.mastery, briefing.work.log, size)
    numbers = groups["group"].unique()
    shown = groups[groups["group"].isin(numbers[page_of(len(numbers), _A_PAGE, "Groups")])]
    shown = with_reasons(briefing, shown).sort_values("student", key=natural)
    with st.container(horizontal=True):
        for (number, concept, advice), members in shown.groupby(["group", "concept", "advice"]):
            with st.container(border=True, width=234, gap="xxsmall"):
                st.markdown(f"**{plain(concept)}**")
                st.caption(f"Group {number} · {advice}")
                for member in members.itertuples():
                    line = f"{plain(member.student)} :small[:gray[{beside_marks(member)}]]"
                    st.markdown(line, help=plain(member.why) or None)
    secure, unknown = ungrouped(briefing.mastery, groups)
    for title, students in (
        ("Doing well so far, and ready for more", secure),
        ("Too few answers to place", unknown),
    ):
        if students:
            st.markdown(f"**{title}:** {plain(listed(students))}")
    figure.download(lambda: with_reasons(briefing, groups), gateway.course, "small groups")


def show_classes(gateway: Gateway, briefing: Briefing) -> None:
    table, lags = _compared(briefing)
    lines = [
        f":small[▼ **{plain(name)}** &ensp;{plain(where)} :gray[*{sure}.*]]"
        for name, where, sure in lag_sentences(lags)
    ]
    with st.container(gap="xxsmall"):
        show_first(lines or [f":small[{no_lag_sentence(lags)}]"], _LAGS_IN_VIEW, key="lags")
        if table.empty:
            st.caption("Once the questions are tagged, each class's mastery of each concept shows here.")
            return
    grid = side_by_side(table)
    down, across = ("Classes", "Concepts") if grid.index.name == "class" else ("Concepts", "Classes")
    rows, columns = (
        page_of(len(grid), _ROWS_A_PAGE, down),
        page_of(len(grid.columns), MOST_ACROSS, across),
    )
    st.html(f'<div style="overflow-x: auto">{classes_html(grid.iloc[rows, columns])}</div>')
    st.caption(KEY)
    figure.download(table, gateway.course, "classes by concept")


@cached(GROUPS_CACHED)
def _compared(briefing: Briefing) -> tuple[pd.DataFrame, pd.DataFrame]:
    lags = class_lags(briefing.work)
    return class_table(briefing.work, briefing.mastery, lags), lags
