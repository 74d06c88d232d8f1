"""A case study (the paper's Figure 5): one student's span of answers, as a run sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.form import EDGE_COLUMNS
from ktmodels.data.log import Log
from ktmodels.insights.evidence import concepts_by_domain
from ktmodels.models.abilities.attention import ATTENTION_COLUMNS, AttendsToEdges
from ktmodels.models.contract import Model, TracesMastery

_USUAL_SPAN, _STEPS_AFTER = 16, 3
_MOST_NEIGHBOURS = 8


@dataclass(frozen=True)
class View:
    """What a case shows. Steps count from 1; `focus` is a concept that must be in view."""

    first: int
    last: int
    step: int
    focus: str = ""
    other_run: str = ""
    flipped: Sequence[int] = ()
    dropped: Sequence[Sequence[str]] = ()

    @classmethod
    def around(cls, step: int, focus: str = "") -> Self:
        first = max(step + _STEPS_AFTER - _USUAL_SPAN, 0) + 1
        return cls(first, first + _USUAL_SPAN - 1, step, focus)

    def within(self, answers: int) -> Self:
        """For a history of this length."""
        first, last, step = (min(number, answers) for number in (self.first, self.last, self.step))
        return replace(self, first=first, last=last, step=step)

    @property
    def steps(self) -> range:
        return range(self.first, self.last + 1)


@dataclass(frozen=True, eq=False)
class Case:
    """concepts: `concept, domain`, in the order shown.
    mastery: just after each answer; a row a step, a column a concept. NaN where the run has no such concept.
    answers: `step, question, text, concepts, correct, p`, where `concepts` is a list.
    edges: `source, target, kind` among the concepts, in the graph that the run uses.
    attention: `AttendsToEdges.attention` for these concepts as receivers; empty for other models.
    """

    concepts: pd.DataFrame
    mastery: pd.DataFrame
    answers: pd.DataFrame
    edges: pd.DataFrame
    attention: pd.DataFrame

    def table(self) -> pd.DataFrame:
        """A row for each step and concept, with that step's answer."""
        states = self.mastery.stack().rename("mastery").reset_index()
        rows = self.answers.drop(columns="text").merge(states)
        asked = [concept in tags for concept, tags in zip(rows["concept"], rows.pop("concepts"), strict=True)]
        return rows.assign(asked=asked)

    def senders_at(self, step: int) -> pd.DataFrame:
        """The attention that the concepts of this step's question pay, the strongest first."""
        asked = self.answers.set_index("step").at[step, "concepts"]
        rows = self.attention[(self.attention["step"] == step) & self.attention["receiver"].isin(asked)]
        return rows.sort_values(["receiver", "layer", "weight"], ascending=[True, False, False])


def study(model: TracesMastery, log: Log, view: View, concepts: pd.DataFrame | None = None) -> Case:
    """`log` is one student's. Give another case's `concepts` to line this one up with it."""
    assert isinstance(model, Model)
    log = replace(log, answers=log.answers.iloc[: view.last])
    answers = log.answers[["question", "correct"]].assign(p=model.predict(log)).iloc[view.first - 1 :]
    tags = model.curriculum.including(log).tags
    answers = answers.assign(
        step=view.steps,
        text=answers["question"].map(log.questions.set_index("question")["text"]),
        concepts=[list(tags[question]) for question in answers["question"]],
    )[["step", "question", "text", "concepts", "correct", "p"]]
    mastery = model.timeline(log).loc[view.first :]
    edges = pd.DataFrame(list(model.curriculum.edges), columns=list(EDGE_COLUMNS)).drop(columns="status")
    if concepts is None:
        concepts = concepts_by_domain(log, _involved(answers, edges, mastery, view.focus))
    names = pd.Index(concepts["concept"], name="concept")
    attention = pd.DataFrame(columns=ATTENTION_COLUMNS)
    if isinstance(model, AttendsToEdges):
        attention = model.attention(log, view.steps)
    return Case(
        concepts,
        mastery.reindex(columns=names),
        answers,
        edges[edges["source"].isin(names) & edges["target"].isin(names)],
        attention[attention["receiver"].isin(names)],
    )


def what_if(model: AttendsToEdges, log: Log, view: View, actual: Case) -> Case:
    """The same case with the view's answers flipped and its edges dropped. The weights stay as trained."""
    answers = log.answers
    flip = np.isin(np.arange(1, len(answers) + 1), view.flipped)
    answers = answers.assign(correct=answers["correct"].mask(flip, 1 - answers["correct"]))
    if "score" in answers:
        answers = answers.assign(score=answers["score"].mask(flip))
    changed = model.without_edges(view.dropped)
    assert isinstance(changed, TracesMastery)
    return study(changed, replace(log, answers=answers), view, actual.concepts)


def side_by_side(case: Case, other: Case, suffix: str) -> pd.DataFrame:
    """`case.table()`, with the other's result, prediction and mastery beside its own."""
    theirs = other.table()[["step", "concept", "correct", "p", "mastery"]]
    return case.table().merge(theirs, on=["step", "concept"], suffixes=("", f"_{suffix}"))


def largest_change(actual: Case, changed: Case) -> str:
    change = (changed.mastery - actual.mastery).stack()
    if not change.abs().max() >= 0.0005:
        return "No state in this span changes."
    step, concept = change.abs().idxmax()
    before, after = (case.mastery.at[step, concept] for case in (actual, changed))
    return f"The largest change is in {concept} after answer {step}: from {before:.1%} to {after:.1%}."


def _involved(answers: pd.DataFrame, edges: pd.DataFrame, mastery: pd.DataFrame, focus: str) -> pd.Index:
    """The concepts that were asked, and those of their neighbours whose mastery moved most."""
    asked = pd.Index(answers["concepts"].explode().unique())
    touching = edges[edges["source"].isin(asked) | edges["target"].isin(asked)]
    ends = pd.Index(pd.concat([touching["source"], touching["target"]])).difference(asked)
    moved = (mastery.max() - mastery.min()).reindex(ends).fillna(-1).nlargest(_MOST_NEIGHBOURS)
    return asked.union(moved.index).union(mastery.columns.intersection([focus]))
