"""Case studies (Figure 5 of LT-MKT's paper): finding the moments that are worth one, and showing one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ktmodels.data.form import ACCEPTED
from ktmodels.data.log import Log, some_students
from ktmodels.errors import NotFoundError, UserError
from ktmodels.insights.research.replays import (
    DOUBT,
    Case,
    View,
    edges_of,
    present_statuses,
    replay,
    under_present_names,
    what_if,
    with_edges,
)
from ktmodels.insights.research.runs import held_out_students, model_with, split_is_unknown
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.progress import Progress, Step, silent
from ktmodels.training.run import Run
from ktmodels.wording import percent, quoted

_ATTENTION = "attention along the graph's edges"

ANALYSIS = "cases"
TRANSFER, OVERLOAD, SURPRISE = KINDS = ("Transfer", "Overload", "Surprise")
_CANDIDATE = ["kind", "student", "step", "concept", "practised", "size", "finding"]
_MOST_ANSWERS, _MOST_TIMELINES = 50_000, 60
_MasteryAfter = Callable[[np.ndarray, np.ndarray], np.ndarray]  # `mastery_after` for one student
_CASES_A_KIND = 12
_LEAST_RISE, STRONG = 0.01, 0.7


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
    cases = under_present_names(model, stored, "cases")
    cases = with_edges(cases, "practised", "concept", present_statuses(edges_of(model), graph))
    findings = [
        row.finding.format(concept=row.concept, practised=row.practised)
        + (f" It rests on {row.edge}." if row.edge else "")
        for row in cases.itertuples()
    ]
    cases = cases.assign(
        finding=findings, place=cases["kind"].map(KINDS.index), doubt=cases["status"].map(DOUBT)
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
    best = with_edges(best, "practised", "concept", present_statuses(edges_of(model), log.edges))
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
