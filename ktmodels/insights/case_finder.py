"""Moments worth a case study, as a stored analysis: transfer, overload and surprises.

Each is the most striking of many, so it illustrates what the model does and proves nothing.
"""

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.sampling import some_students
from ktmodels.insights.evidence import ENOUGH_ANSWERS
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.progress import Progress, Step
from ktmodels.wording import percent

ANALYSIS = "cases"
TRANSFER, OVERLOAD, SURPRISE = KINDS = ("Transfer", "Overload", "Surprise")
COLUMNS = ["kind", "student", "step", "concept", "size", "finding"]
_MOST_ANSWERS, _MOST_TIMELINES = 50_000, 60
_CASES_A_KIND = 12
_LEAST_RISE, STRONG = 0.01, 0.7


def analyse(
    model: AttendsToEdges, log: Log, held_out: list[str], progress: Progress
) -> dict[str, pd.DataFrame]:
    """`cases` has `COLUMNS`: the largest of each kind first, with one of a kind for a student at most."""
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

    edges = [edge[:2] for edge in model.curriculum.edges]
    alone, students = model.without_edges(edges), log.students[: _MOST_TIMELINES if edges else 0]
    for place, student in enumerate(students):
        progress(Step(0.2 + 0.8 * place / len(students), "Looking for transfer"))
        own = log.of_students([student])
        steps = history[history["student"] == student]
        found.append(transfers(steps, model.timeline(own), alone.timeline(own), edges))
    cases = pd.concat([table[COLUMNS] for table in found if len(table)]).sort_values("size", ascending=False)
    return {"cases": cases.drop_duplicates(["kind", "student"]).groupby("kind").head(_CASES_A_KIND)}


def transfers(
    history: pd.DataFrame, timeline: pd.DataFrame, without_graph: pd.DataFrame, edges: list[tuple[str, ...]]
) -> pd.DataFrame:
    """One student's largest rise at a right answer on a neighbour, as far as it is due to the graph."""
    pairs = pd.DataFrame([*edges, *(edge[::-1] for edge in edges)], columns=["practised", "concept"])
    right = history.loc[history["correct"] == 1, ["student", "step", "concept"]]
    near = right.rename(columns={"concept": "practised"}).merge(pairs)
    asked = pd.MultiIndex.from_frame(history[["step", "concept"]])
    cells = pd.MultiIndex.from_frame(near[["step", "concept"]])
    rise, anyway = (table.diff().stack().reindex(cells).to_numpy() for table in (timeline, without_graph))
    near = near.assign(rise=rise, anyway=anyway, size=np.minimum(rise, rise - anyway))
    near = near[(near["size"] >= _LEAST_RISE) & ~cells.isin(asked)].nlargest(1, "size")
    findings = [
        f"{row.concept} rose {100 * row.rise:.1f} points at a right answer on {row.practised} "
        f"({100 * row.anyway:+.1f} without the graph)."
        for row in near.itertuples()
    ]
    return near.assign(kind=TRANSFER, finding=findings)


def overloads(answers: pd.DataFrame, load: pd.DataFrame) -> pd.DataFrame:
    """Misses on a strong, practised concept, straight after a switch that follows more than most."""
    switched = load["domain"].ne(load["domain"].shift()) & (load["step"] > 1)
    busy = (switched & (load["switches"] >= max(load["switches"].quantile(2 / 3), 2))).to_numpy()
    rows = answers.assign(switches=load["switches"].to_numpy())
    rows = rows[
        busy & (rows["correct"] == 0) & (rows["before"] >= STRONG) & (rows["earlier"] >= ENOUGH_ANSWERS)
    ]
    findings = [
        f"Missed {row.concept} at mastery {percent(row.before)}, straight after a change of domain, "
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
        f"{'Right' if row.correct else 'Wrong'} on {row.concept}, where the chance of a right answer was "
        f"{percent(row.p)}."
        for row in rows.itertuples()
    ]
    return rows.assign(kind=SURPRISE, finding=findings)
