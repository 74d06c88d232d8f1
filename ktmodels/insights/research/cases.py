"""Case studies (Figure 5 of LT-MKT's paper): one student's span of answers as a run sees it, and finding such
spans.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, cast

import numpy as np
import pandas as pd

from ktmodels.data.form import ACCEPTED, EDGE_COLUMNS, PROPOSED, REJECTED, SET_ASIDE
from ktmodels.data.log import Log, some_students
from ktmodels.errors import NotFoundError, UserError
from ktmodels.graph.rules import DISPUTED, edge_identity, edge_name, shown_statuses
from ktmodels.insights.research.runs import held_out_students, model_with, split_is_unknown
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS, concepts_by_domain
from ktmodels.models.abilities.attention import ATTENTION_COLUMNS, AttendsToEdges
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.models.contract import Model, ReadsProposals, TracesMastery
from ktmodels.progress import Progress, Step, silent
from ktmodels.training.run import Run
from ktmodels.wording import percent, quoted

# So many answers and concepts fit on a laptop's screen, and on a paper's page.
_USUAL_SPAN, _STEPS_AFTER = 12, 3
_USUAL_CONCEPTS, _LEAST_NEIGHBOURS = 13, 2
_ATTENTION = "attention along the graph's edges"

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
_DOUBT = {status: place for place, status in enumerate(STATUSES)}

ANALYSIS = "cases"
TRANSFER, OVERLOAD, SURPRISE = KINDS = ("Transfer", "Overload", "Surprise")
_CANDIDATE = ["kind", "student", "step", "concept", "practised", "size", "finding"]
_MOST_ANSWERS, _MOST_TIMELINES = 50_000, 60
_MasteryAfter = Callable[[np.ndarray, np.ndarray], np.ndarray]  # `mastery_after` for one student
_CASES_A_KIND = 12
_LEAST_RISE, STRONG = 0.01, 0.7
_NAME_CONCEPTS = ("concept", "practised", "focus", "sender", "receiver")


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
        return _with_edges(self.attention.reset_index(drop=True), "sender", "receiver", self.all_edges)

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
                max(status, found[pair][1], key=_DOUBT.__getitem__),
            )
        found[pair] = words, status
    return found


def _with_edges(table: pd.DataFrame, one: str, other: str, edges: pd.DataFrame) -> pd.DataFrame:
    """Add the `edge` and `status` of the `links` between the concepts in two columns."""
    known = links(edges)
    pairs = map(frozenset, zip(table[one].tolist(), table[other].tolist(), strict=True))
    found = pd.DataFrame(
        [known.get(pair, ("", "")) for pair in pairs], table.index, ["edge", "status"], "str"
    )
    return table.assign(**found)


def _edges_of(model: Model) -> pd.DataFrame:
    edges = pd.DataFrame(list(model.curriculum.edges), columns=list(EDGE_COLUMNS), dtype="str")
    return edges if isinstance(model, ReadsProposals) else edges[edges["status"] == ACCEPTED]


def case_study(
    run: Run,
    log: Log,
    student: str,
    step: int,
    *,
    span: tuple[int, int] | None = None,
    focus: str = "",
    flipped: Sequence[int] = (),
    dropped: Sequence[Sequence[str]] = (),
    like: Case | None = None,
) -> Case:
    """Show how `run` sees the answers of one `student` of `log`, around their answer number `step`.

    Steps count from 1. `span` gives the first and last step to show, and `focus` a concept to show and mark.
    For a what-if, the results of the steps in `flipped` are reversed, and the edges between the pairs of
    concepts in `dropped` are removed. With `like`, another run's case of the same span, it shows that case's
    concepts. Edges have the status that they have in `log`.
    """
    model, own = model_with(run, TracesMastery, "mastery"), log.of_students([student])
    if own.answers.empty:
        raise NotFoundError(f"The log has no student {quoted(student)}. Choose one of `log.students`.")
    view = View(*span, step, focus) if span else View.around(step, focus)
    if not (1 <= view.first <= step <= view.last and step <= len(own.answers)):
        raise UserError(
            f"This student's steps run from 1 to {len(own.answers):,}. Give one of them, inside the span."
        )
    view = replace(view.within(len(own.answers)), flipped=flipped, dropped=dropped)
    view = replace(view, focus=focus or (like.focus if like else ""))
    actual = replay(model, own, view, like.concepts if like else None)
    if not (flipped or dropped):
        return actual
    return what_if(model_with(run, AttendsToEdges, _ATTENTION), own, view, actual)


def replay(model: TracesMastery, log: Log, view: View, concepts: pd.DataFrame | None = None) -> Case:
    """Make the case that `view` describes, from `model` and one student's `log`.

    Give another case's `concepts` to line this one up with it.
    """
    assert isinstance(model, Model)
    log = replace(log, answers=log.answers.iloc[: view.last])
    answers = _answers(model, log, view).assign(p=model.predict(log)[view.first - 1 :])
    mastery = _timeline_in(view, model, log)
    names = _involved(answers, _edges_of(model), mastery, view) if concepts is None else concepts["concept"]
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
        for table in (_under_present_names(model, stored, name) for name in ("states", "attention"))
    )
    if states.empty:
        return None
    answers = _answers(model, log, view).assign(p=states.drop_duplicates("step")["p"].to_numpy())
    mastery = states.pivot(index="step", columns="concept", values="mastery")
    return _case(model, log, view, answers, mastery, attention[ATTENTION_COLUMNS])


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
    concepts, edges = concepts_by_domain(log, mastery.columns.sort_values()), _edges_of(model)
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


def side_by_side(case: Case, other: Case, suffix: str) -> pd.DataFrame:
    """Give the table of `case`, with the `other`'s result, prediction and mastery in columns that end in `suffix`."""
    theirs = other.table()[["step", "concept", "correct", "p", "mastery"]]
    return case.table().merge(theirs, on=["step", "concept"], suffixes=("", f"_{suffix}"))


def largest_change(actual: Case, changed: Case) -> str:
    """Say in a sentence where the `changed` case's mastery differs most from the `actual` one's."""
    change = (changed.mastery - actual.mastery).stack()
    if not change.abs().max() >= 0.0005:
        return "The what-if changes no state in this span."
    step, concept = change.abs().idxmax()
    before, after = (case.mastery.at[step, concept] for case in (actual, changed))
    return f"The what-if differs most in {concept} after answer {step}: {after:.1%}, against an actual {before:.1%}."


def _involved(answers: pd.DataFrame, edges: pd.DataFrame, mastery: pd.DataFrame, view: View) -> pd.Index:
    """The concepts that were asked or that `view` names, and those of their neighbours whose mastery moved most."""
    known = mastery.columns.union(pd.concat([edges["source"], edges["target"]]).unique())
    asked = pd.Index(answers["concepts"].explode().unique()).union(known.intersection([view.focus]))
    touching = edges[edges["source"].isin(asked) | edges["target"].isin(asked)]
    ends = pd.Index(pd.concat([touching["source"], touching["target"]])).difference(asked)
    moved = (mastery.max() - mastery.min()).reindex(ends).fillna(-1)
    neighbours = moved.nlargest(max(_USUAL_CONCEPTS - len(asked), _LEAST_NEIGHBOURS)).index
    return asked.union(neighbours).union(known.intersection(view.concepts))


def find_cases(run: Run, log: Log, *, held_out: Iterable[str] | None = None) -> pd.DataFrame:
    """Find the moments in `log` that are most worth a case study of `run`: transfer, overload and surprises.

    It searches the students in `held_out`, by default those whom `train` held out, or everyone if there are none.
    The table is that of `found_cases`. Each row is the most striking of many, so it illustrates what the model
    does and proves nothing.
    """
    model = model_with(run, AttendsToEdges, _ATTENTION)
    return found_cases(
        run.model, _search(model, log, held_out_students(run, log, held_out), silent), log.edges
    )


def found_cases(model: Model, stored: Mapping[str, pd.DataFrame], graph: pd.DataFrame) -> pd.DataFrame:
    """Choose among the candidates that `analyse` has `stored`, by the present statuses of the edges in `graph`.

    The table has `kind, student, step, concept, size, finding`, the `edge` that a transfer rests on, its `status`,
    and whether the answers around it are `mixed`: some right and some wrong. Within a kind, cases on accepted
    edges come first, then the mixed, then the largest.
    """
    return best_of(candidates(model, stored, graph))


def candidates(model: Model, stored: Mapping[str, pd.DataFrame], graph: pd.DataFrame) -> pd.DataFrame:
    """All that `found_cases` chooses among, in its order and with its columns."""
    cases = _under_present_names(model, stored, "cases")
    cases = _with_edges(cases, "practised", "concept", present_statuses(_edges_of(model), graph))
    findings = [
        row.finding.format(concept=row.concept, practised=row.practised)
        + (f" It rests on {row.edge}." if row.edge else "")
        for row in cases.itertuples()
    ]
    cases = cases.assign(
        finding=findings, place=cases["kind"].map(KINDS.index), doubt=cases["status"].map(_DOUBT)
    ).sort_values(["place", "doubt", "mixed", "size"], ascending=[True, True, False, False])
    columns = ["kind", "student", "step", "concept", "size", "finding", "edge", "status", "mixed"]
    return cases[columns]


def best_of(candidates: pd.DataFrame) -> pd.DataFrame:
    """The first few of each kind."""
    distinct = candidates.drop_duplicates(["kind", "student", "step"])
    return distinct.groupby("kind").head(_CASES_A_KIND).reset_index(drop=True)


def opening_case(found: pd.DataFrame) -> pd.Series:
    """The row of `found_cases` to show first: one with right and wrong answers, and on no doubtful edge."""
    return found.loc[(2 * found["mixed"] + found["status"].isin([ACCEPTED, ""])).idxmax()]


def training_note(stored: Mapping[str, pd.DataFrame], student: str) -> str:
    """Say whether the run of this `stored` analysis learned from the `student`. Nothing, until there is one."""
    if "held_out" not in stored:
        return ""
    if split_is_unknown(stored):
        return "It is not known whether the run learned from this student."
    if student in stored["held_out"]["student"].array:
        return "The run never learned from this student."
    return "This student was in the run's training or validation set, so it may fit them unusually well."


def analyse(
    model: AttendsToEdges, log: Log, held_out: list[str], progress: Progress
) -> dict[str, pd.DataFrame]:
    """Make the tables that a job stores: what `found_cases`, `stored_replay` and `training_note` need.

    None holds an edge's status, which a review can change at any time.
    """
    assert isinstance(model, Model)
    assert isinstance(model, TracesMastery)
    tables, states, attention = _search(model, log, held_out, progress), [], []
    progress(Step(0.8, "Replaying the cases"))
    shown = set()
    for found in found_cases(model, tables, log.edges).itertuples():
        own = log.of_students([found.student])
        view = View.around(found.step, found.concept).within(len(own.answers))
        which = {"student": found.student, "first": view.first, "last": view.last, "focus": view.focus}
        if tuple(which.values()) not in shown:
            shown.add(tuple(which.values()))
            case = replay(model, own, view)
            states.append(case.table()[["step", "concept", "mastery", "p"]].assign(**which))
            attention.append(case.attention.assign(**which))
    tables["held_out"] = pd.DataFrame({"student": held_out}, dtype="str")
    return tables | {"states": pd.concat(states), "attention": pd.concat(attention)}


def _under_present_names(model: Model, stored: Mapping[str, pd.DataFrame], name: str) -> pd.DataFrame:
    """A stored table. Concepts may have been renamed since, but keep their places in the run."""
    names = zip(stored["concepts"]["concept"].tolist(), model.curriculum.domains, strict=True)
    renames = {old: new for old, new in names if old != new}
    return stored[name].replace(dict.fromkeys(_NAME_CONCEPTS, renames)) if renames else stored[name]


def _search(
    model: AttendsToEdges, log: Log, held_out: list[str], progress: Progress
) -> dict[str, pd.DataFrame]:
    """A candidate's `finding` has `{concept}` and `{practised}` in place of names."""
    assert isinstance(model, Model)
    assert isinstance(model, TracesMastery)
    log = some_students(log.of_students(held_out) if held_out else log, _MOST_ANSWERS)
    progress(Step(0.05, "Replaying the answers"))
    history = model.history(log)
    history["earlier"] = history.groupby(["student", "concept"]).cumcount()
    answers = history.drop_duplicates(["student", "step"]).assign(p=model.predict(log))
    found = [surprises(answers)]
    if isinstance(model, StatesUnderLoad):
        found.append(overloads(answers, model.load_index(log)))
    moments = pd.concat(found).sort_values("size", ascending=False).drop_duplicates(["kind", "student"])
    found = [moments.groupby("kind").head(_CASES_A_KIND).assign(practised="")]
    if model.curriculum.edges:
        found.append(_transfers_along_edges(model, log, history, progress))
    cases = pd.concat([table[_CANDIDATE] for table in found if len(table)], ignore_index=True)
    results = answers.set_index("step").groupby("student")["correct"]
    mixed = [
        results.get_group(case.student).reindex(View.around(case.step).steps).nunique() > 1
        for case in cases.itertuples()
    ]
    return {
        "cases": cases.assign(mixed=mixed),
        "concepts": model.curriculum.concepts.to_frame(False, "concept"),
    }


def _transfers_along_edges(
    model: AttendsToEdges, log: Log, history: pd.DataFrame, progress: Progress
) -> pd.DataFrame:
    """The largest transfer each way along an edge: for the best accepted edges, and as many others."""
    assert isinstance(model, Model)
    assert isinstance(model, TracesMastery)
    edges = [edge[:2] for edge in model.curriculum.edges]
    alone, students, found = model.without_edges(edges), log.students[:_MOST_TIMELINES], []
    for place, student in enumerate(students):
        progress(Step(0.2 + 0.5 * place / len(students), "Looking for transfer"))
        own, steps = log.of_students([student]), history[history["student"] == student]
        found.append(
            transfers(steps, partial(model.mastery_after, own), partial(alone.mastery_after, own), edges)
        )
    best = pd.concat(found).sort_values("size", ascending=False).drop_duplicates(["practised", "concept"])
    best = _with_edges(best, "practised", "concept", present_statuses(_edges_of(model), log.edges))
    best = best.groupby(best["status"] == ACCEPTED).head(2 * _CASES_A_KIND)

    # The rise may have come by another way, such as the question's second concept. So drop this edge alone.
    anyway = []
    for case in best.itertuples():
        own = log.of_students([case.student])
        own = replace(own, answers=own.answers.iloc[: case.step])
        changed, steps = model.without_edges([(case.practised, case.concept)]), case.step + np.array([-1, 0])
        before, after = changed.mastery_after(own, steps, np.array([case.concept] * 2))
        anyway.append(after - before)
    findings = [
        f"{{concept}} rose {100 * rise:.1f} points at a right answer on {{practised}} "
        f"({100 * without:+.1f} without their edge)."
        for rise, without in zip(best["rise"], anyway, strict=True)
    ]
    best = best.assign(kind=TRANSFER, size=best["rise"] - np.clip(anyway, 0, None), finding=findings)
    return best[best["size"] >= _LEAST_RISE]


def transfers(
    history: pd.DataFrame, mastery: _MasteryAfter, without_graph: _MasteryAfter, edges: list[tuple[str, ...]]
) -> pd.DataFrame:
    """One student's rises at a right answer on a neighbour. `size` is the part that is due to the graph."""
    pairs = pd.DataFrame([*edges, *(edge[::-1] for edge in edges)], columns=["practised", "concept"])
    right = history.loc[history["correct"] == 1, ["student", "step", "concept"]]
    near = right.rename(columns={"concept": "practised"}).merge(pairs)
    asked = pd.MultiIndex.from_frame(history[["step", "concept"]])
    cells = pd.MultiIndex.from_frame(near[["step", "concept"]])
    steps, concepts = np.r_[near["step"], near["step"] - 1], np.tile(near["concept"], 2)
    rise, anyway = (np.subtract(*np.split(read(steps, concepts), 2)) for read in (mastery, without_graph))
    near = near.assign(rise=rise, size=np.minimum(rise, rise - anyway))
    return near[(near["size"] >= _LEAST_RISE) & ~cells.isin(asked)]


def overloads(answers: pd.DataFrame, load: pd.DataFrame) -> pd.DataFrame:
    """Misses on a strong, practised concept, straight after a switch that follows more than most."""
    switched = load["domain"].ne(load["domain"].shift()) & (load["step"] > 1)
    busy = (switched & (load["switches"] >= max(load["switches"].quantile(2 / 3), 2))).to_numpy()
    rows = answers.assign(switches=load["switches"].to_numpy())
    rows = rows[
        busy & (rows["correct"] == 0) & (rows["before"] >= STRONG) & (rows["earlier"] >= ENOUGH_ANSWERS)
    ]
    findings = [
        f"Missed {{concept}} at mastery {percent(row.before)}, straight after a change of domain, "
        f"the last of {row.switches} lately."
        for row in rows.itertuples()
    ]
    return rows.assign(kind=OVERLOAD, size=rows["before"] * rows["switches"], finding=findings)


def surprises(answers: pd.DataFrame) -> pd.DataFrame:
    """The least expected right answers, and the least expected wrong ones."""
    rows = answers.assign(size=(answers["correct"] - answers["p"]).abs()).sort_values("size", ascending=False)
    rows = rows.drop_duplicates(["student", "correct"])
    rows = rows.groupby("correct").head(_CASES_A_KIND // 2)
    findings = [
        f"{'Right' if row.correct else 'Wrong'} on {{concept}}, where the chance of a right answer was "
        f"{percent(row.p)}."
        for row in rows.itertuples()
    ]
    return rows.assign(kind=SURPRISE, finding=findings)
