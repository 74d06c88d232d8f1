"""One student's span of answers as a run sees it, and as it would have been with other results or fewer edges."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
import pandas as pd

from ktmodels.data.form import ACCEPTED, EDGE_COLUMNS, PROPOSED, REJECTED, SET_ASIDE
from ktmodels.data.log import Log
from ktmodels.graph.rules import DISPUTED, edge_identity, edge_name, shown_statuses
from ktmodels.insights.teaching.answer_counts import concepts_by_domain
from ktmodels.models.abilities.attention import ATTENTION_COLUMNS, AttendsToEdges
from ktmodels.models.contract import Model, ReadsProposals, TracesMastery

# So many answers and concepts fit on a laptop's screen, and on a paper's page.
_USUAL_SPAN, _STEPS_AFTER = 12, 3
_USUAL_CONCEPTS, _LEAST_NEIGHBOURS = 13, 2
_NAME_CONCEPTS = ("concept", "practised", "focus", "sender", "receiver")

# What can have become of an edge that a run uses, the most trusted first.
ABSENT = "absent"
STATUSES = {
    ACCEPTED: "accepted",
    PROPOSED: "proposed, unreviewed",
    DISPUTED: "in dispute",
    SET_ASIDE: "set aside",
    ABSENT: "not in the course's graph",
    REJECTED: "rejected",
}
DOUBT = {status: place for place, status in enumerate(STATUSES)}


@dataclass(frozen=True)
class View:
    """What a case shows. Steps count from 1; `focus` is the concept that it is about."""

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

    @classmethod
    def of_results(cls, log: Log) -> Self:
        """Around one student's latest change between right and wrong, so that it shows both."""
        changes = np.flatnonzero(np.diff(log.answers["correct"])) + 2
        step = int(changes[-1]) if len(changes) else len(log.answers)
        return cls.around(step, log.answers[["question"]].iloc[[step - 1]].merge(log.tags)["concept"].iloc[0])

    def at(self, step: int) -> Self:
        """At this `step`. The span follows if it must, and keeps its length."""
        shift = min(step - self.first, 0) + max(step - self.last, 0)
        return replace(self, first=self.first + shift, last=self.last + shift, step=step)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With other `names` for some of its concepts."""
        dropped = [[names.get(end, end) for end in pair] for pair in self.dropped]
        return replace(self, focus=names.get(self.focus, self.focus), dropped=dropped)

    def within(self, answers: int) -> Self:
        """For a history of this length."""
        first, last, step = (min(number, answers) for number in (self.first, self.last, self.step))
        flipped = [number for number in self.flipped if number <= answers]
        return replace(self, first=first, last=last, step=step, flipped=flipped)

    @property
    def concepts(self) -> list[str]:
        """Those that it names, which must be in view."""
        return [name for name in (self.focus, *(end for pair in self.dropped for end in pair)) if name]

    @property
    def steps(self) -> range:
        return range(self.first, self.last + 1)


@dataclass(frozen=True, eq=False)
class Case:
    """One student's span of answers, as a run sees it.

    concepts: `concept, domain`, in the order shown.
    mastery: just after each answer; a row a step, a column a concept. NaN where the run has no such concept.
    answers: `step, question, text, concepts, correct, p`, where `concepts` is a list.
    all_edges: `source, target, kind, status` of the run's edges that touch the concepts. The status is a key of
        STATUSES, and is the course's present one, not the one at training.
    attention: `AttendsToEdges.attention` for these concepts as receivers; empty for other models.
    model: the name of the run's model.
    focus: the concept that the case is about, if any.
    flipped, dropped: the steps and the pairs of concepts that a what-if changed.
    """

    concepts: pd.DataFrame
    mastery: pd.DataFrame
    answers: pd.DataFrame
    all_edges: pd.DataFrame
    attention: pd.DataFrame
    model: str
    focus: str = ""
    flipped: Sequence[int] = ()
    dropped: Sequence[Sequence[str]] = ()

    @property
    def edges(self) -> pd.DataFrame:
        """Those of `all_edges` that have both ends in view."""
        return self.all_edges[self.all_edges[["source", "target"]].isin([*self.mastery]).all(axis="columns")]

    @property
    def is_what_if(self) -> bool:
        return bool(self.flipped or self.dropped)

    def reviewed(self, graph: pd.DataFrame) -> Self:
        """With the statuses that its edges have in `graph`, a table of edges."""
        return replace(self, all_edges=present_statuses(self.all_edges, graph))

    def table(self) -> pd.DataFrame:
        """A row for each step and concept, with that step's answer."""
        states = self.mastery.stack().rename("mastery").reset_index()
        rows = self.answers.drop(columns="text").merge(states)
        asked = [concept in tags for concept, tags in zip(rows["concept"], rows.pop("concepts"), strict=True)]
        return rows.assign(asked=asked)

    def attention_table(self) -> pd.DataFrame:
        """`attention`, with the `edge` that each weight lies on and its `status`. A concept's own has neither."""
        return with_edges(self.attention.reset_index(drop=True), "sender", "receiver", self.all_edges)

    def senders_at(self, step: int) -> pd.DataFrame:
        """The rows of `attention_table` for the concepts of this step's question, the strongest first."""
        asked, rows = self.answers.set_index("step").at[step, "concepts"], self.attention_table()
        rows = rows[(rows["step"] == step) & rows["receiver"].isin(asked)]
        return rows.sort_values(["receiver", "layer", "weight"], ascending=[True, False, False])


def present_statuses(edges: pd.DataFrame, graph: pd.DataFrame) -> pd.DataFrame:
    """Give a run's `edges` the status that each has in `graph` now. A run keeps those that it was trained with."""

    def identities(table: pd.DataFrame) -> Iterable[tuple[str, ...]]:
        return map(edge_identity, *(table[column].tolist() for column in ("source", "target", "kind")))

    now = dict(zip(identities(graph), shown_statuses(graph).tolist(), strict=True))
    return edges.assign(status=[now.get(edge, ABSENT) for edge in identities(edges)])


def links(edges: pd.DataFrame) -> dict[frozenset[str], tuple[str, str]]:
    """For each pair of concepts that `edges` join: those edges in words, and the least trusted of their statuses."""
    found: dict[frozenset[str], tuple[str, str]] = {}
    for source, target, kind, status in edges.to_numpy().tolist():
        pair, words = frozenset((source, target)), f"{edge_name(source, target, kind)} ({STATUSES[status]})"
        if pair in found:
            words, status = (
                f"{found[pair][0]} and {words}",
                max(status, found[pair][1], key=DOUBT.__getitem__),
            )
        found[pair] = words, status
    return found


def with_edges(table: pd.DataFrame, one: str, other: str, edges: pd.DataFrame) -> pd.DataFrame:
    """Add the `edge` and `status` of the `links` between the concepts in two columns."""
    known = links(edges)
    pairs = map(frozenset, zip(table[one].tolist(), table[other].tolist(), strict=True))
    found = pd.DataFrame(
        [known.get(pair, ("", "")) for pair in pairs], table.index, ["edge", "status"], "str"
    )
    return table.assign(**found)


def edges_of(model: Model) -> pd.DataFrame:
    edges = pd.DataFrame(list(model.curriculum.edges), columns=list(EDGE_COLUMNS), dtype="str")
    return edges if isinstance(model, ReadsProposals) else edges[edges["status"] == ACCEPTED]


def replay(model: TracesMastery, log: Log, view: View, concepts: pd.DataFrame | None = None) -> Case:
    """Make the case that `view` describes, from `model` and one student's `log`.

    Give another case's `concepts` to line this one up with it.
    """
    assert isinstance(model, Model)
    log = replace(log, answers=log.answers.iloc[: view.last])
    answers = _answers(model, log, view).assign(p=model.predict(log)[view.first - 1 :])
    mastery = _timeline_in(view, model, log)
    names = _involved(answers, edges_of(model), mastery, view) if concepts is None else concepts["concept"]
    attention = pd.DataFrame(columns=ATTENTION_COLUMNS)
    if isinstance(model, AttendsToEdges):
        attention = model.attention(log, view.steps)
    return _case(model, log, view, answers, mastery.reindex(columns=names), attention)


def _timeline_in(view: View, model: TracesMastery, log: Log) -> pd.DataFrame:
    if not isinstance(model, AttendsToEdges):
        return model.timeline(log).loc[view.first :]
    curriculum = cast(Model, model).curriculum.including(log)
    steps = pd.RangeIndex(view.first, len(log.answers) + 1, name="step")
    concepts = curriculum.concepts.take(curriculum.shown(log)).rename("concept")
    cells = model.mastery_after(log, steps.to_numpy().repeat(len(concepts)), np.tile(concepts, len(steps)))
    return pd.DataFrame(cells.reshape(len(steps), -1), steps, concepts)


def stored_replay(
    model: TracesMastery, log: Log, view: View, stored: Mapping[str, pd.DataFrame]
) -> Case | None:
    """As `replay`, from this student's rows of what `analyse` stored, so that no network is loaded.

    None unless `view` is that of a found case, and the course has no question or concept that is new to the run.
    """
    assert isinstance(model, Model)
    if not stored or view.dropped or model.curriculum.including(log) is not model.curriculum:
        return None
    states, attention = (
        table[(table["first"] == view.first) & (table["last"] == view.last) & (table["focus"] == view.focus)]
        for table in (under_present_names(model, stored, name) for name in ("states", "attention"))
    )
    if states.empty:
        return None
    answers = _answers(model, log, view).assign(p=states.drop_duplicates("step")["p"].to_numpy())
    mastery = states.pivot(index="step", columns="concept", values="mastery")
    return _case(model, log, view, answers, mastery, attention[ATTENTION_COLUMNS])


def under_present_names(model: Model, stored: Mapping[str, pd.DataFrame], name: str) -> pd.DataFrame:
    """A stored table. Concepts may have been renamed since, but keep their places in the run."""
    names = zip(stored["concepts"]["concept"].tolist(), model.curriculum.domains, strict=True)
    renames = {old: new for old, new in names if old != new}
    return stored[name].replace(dict.fromkeys(_NAME_CONCEPTS, renames)) if renames else stored[name]


def _answers(model: Model, log: Log, view: View) -> pd.DataFrame:
    answers, tags = log.answers.iloc[view.first - 1 : view.last], model.curriculum.including(log).tags
    return answers[["question", "correct"]].assign(
        step=view.steps,
        text=answers["question"].map(log.questions.set_index("question")["text"]),
        concepts=[list(tags[question]) for question in answers["question"]],
    )[["step", "question", "text", "concepts", "correct"]]


def _case(
    model: Model, log: Log, view: View, answers: pd.DataFrame, mastery: pd.DataFrame, attention: pd.DataFrame
) -> Case:
    concepts, edges = concepts_by_domain(log, mastery.columns.sort_values()), edges_of(model)
    names = pd.Index(concepts["concept"], name="concept")
    return Case(
        concepts,
        mastery[names].rename_axis(columns="concept"),
        answers,
        present_statuses(edges[edges["source"].isin(names) | edges["target"].isin(names)], log.edges),
        attention[attention["receiver"].isin(names)],
        model.name,
        view.focus if view.focus in names else "",
    )


def what_if(model: AttendsToEdges, log: Log, view: View, actual: Case) -> Case:
    """Replay the `actual` case with the answers flipped and edges dropped that `view` names. Nothing is retrained."""
    answers = log.answers
    flip = np.isin(np.arange(1, len(answers) + 1), view.flipped)
    answers = answers.assign(correct=answers["correct"].mask(flip, 1 - answers["correct"]))
    if "score" in answers:
        answers = answers.assign(score=answers["score"].mask(flip))
    changed = model.without_edges(view.dropped)
    assert isinstance(changed, TracesMastery)
    case = replay(changed, replace(log, answers=answers), view, actual.concepts)
    return replace(case, flipped=view.flipped, dropped=view.dropped)


def _involved(answers: pd.DataFrame, edges: pd.DataFrame, mastery: pd.DataFrame, view: View) -> pd.Index:
    """The concepts that were asked or that `view` names, and those of their neighbours whose mastery moved most."""
    known = mastery.columns.union(pd.concat([edges["source"], edges["target"]]).unique())
    asked = pd.Index(answers["concepts"].explode().unique()).union(known.intersection([view.focus]))
    touching = edges[edges["source"].isin(asked) | edges["target"].isin(asked)]
    ends = pd.Index(pd.concat([touching["source"], touching["target"]])).difference(asked)
    moved = (mastery.max() - mastery.min()).reindex(ends).fillna(-1)
    neighbours = moved.nlargest(max(_USUAL_CONCEPTS - len(asked), _LEAST_NEIGHBOURS)).index
    return asked.union(neighbours).union(known.intersection(view.concepts))
