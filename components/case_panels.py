"""The parts of a case study under its figure: one answer, another run, and what if."""

import re
from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from components import analysis, figure
from components.case_choices import widget_key
from components.case_figures import case_figure
from components.text import plain
from ktmodels.data.form import PREREQUISITE
from ktmodels.data.log import Log
from ktmodels.insights.cases import Case, View, largest_change, side_by_side, study, what_if
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.contract import TracesMastery
from ktmodels.store.gateway import Gateway
from ktmodels.store.runs import StoredRun
from ktmodels.wording import percent


@dataclass(frozen=True, eq=False)
class Panels:
    """`log` and `load` are the student's."""

    gateway: Gateway
    run: StoredRun
    log: Log
    load: pd.DataFrame
    case: Case

    def show_answer(self, step: int) -> None:
        answer, load = (table.set_index("step").loc[step] for table in (self.case.answers, self.load))
        asked, attending = st.columns((2, 3), gap="large")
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
        attending.dataframe(
            senders[["receiver", "layer", "sender", "weight"]].assign(
                sender=senders["sender"].mask(senders["sender"] == senders["receiver"], "(itself)"),
                weight=100 * senders["weight"],
            ),
            hide_index=True,
            column_config={
                "receiver": "Concept",
                "layer": "Layer",
                "sender": "Attends to",
                "weight": st.column_config.NumberColumn("Attention", format="%.0f%%"),
            },
        )

    def compare(self, view: View) -> View:
        """Returns the view with the run that was chosen."""
        runs = {
            run.key: run for run in analysis.runs_offering(self.gateway, TracesMastery) if run != self.run
        }
        if not runs:
            analysis.offer_training(self.gateway, "lens", label="Train a run to compare with")
            return replace(view, other_run="")
        key = st.selectbox(
            "Other run",
            list(runs),
            list(runs).index(view.other_run) if view.other_run in runs else None,
            lambda key: runs[key].label,
            key=widget_key("other_run"),
            placeholder="Choose a run to see the same answers through it",
        )
        if key:
            other = study(self.gateway.model(runs[key], TracesMastery), self.log, view, self.case.concepts)
            self._show_beside(other, view.step, "other run", difference_first=False)
        return replace(view, other_run=key or "")

    def what_if(self, view: View) -> View:
        """Returns the view with the changes that were chosen."""
        results = self.log.answers["correct"].tolist()
        edges = {
            (source, target): f"{source} {'→' if kind == PREREQUISITE else '↔'} {target}"
            for source, target, kind in self.case.edges.itertuples(index=False)
        }
        flipping, dropping = st.columns(2, gap="large")
        flipped = flipping.multiselect(
            "Flip answers",
            view.steps,
            [step for step in view.flipped if step in view.steps],
            lambda step: f"Answer {step}: {'right to wrong' if results[step - 1] else 'wrong to right'}",
            key=widget_key("flipped"),
        )
        dropped = dropping.multiselect(
            "Drop edges",
            list(edges),
            [pair for pair in edges if list(pair) in map(list, view.dropped)],
            edges.__getitem__,
            key=widget_key("dropped"),
        )
        view = replace(view, flipped=flipped, dropped=dropped)
        if flipped or dropped:
            changed = what_if(self.gateway.model(self.run, AttendsToEdges), self.log, view, self.case)
            st.markdown(plain(largest_change(self.case, changed)))
            self._show_beside(changed, view.step, "what-if", difference_first=True)
        st.caption(
            "This shows how the trained model responds, not what the student would have done. "
            "Nothing stored is changed."
        )
        return view

    def _show_beside(self, other: Case, step: int, name: str, *, difference_first: bool) -> None:
        views = (f"Mastery in the {name}", "Its difference from the case above")
        shown = st.radio("Cells show", views, int(difference_first), horizontal=True)
        against, key = None if shown == views[0] else self.case, re.sub(r"\W", "_", name)
        chances = {"The case above": self.case, f"The {name}": other}
        figure.show(case_figure(other, step, self.load, chances, against), key=f"case_{key}")
        table = side_by_side(self.case, other, key)
        figure.download(table, self.gateway.course, f"case {name}", f"Download the {name}")
