"""What needs a teacher's attention, each with its reason and how sure it is."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ktmodels.data.lists import split_list
from ktmodels.data.lookups import places_in, rows_in
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS
from ktmodels.insights.teaching.certainty import FACT, SOME, STRONG, share_range, strong_where
from ktmodels.insights.teaching.class_groups import NO_CLASS
from ktmodels.insights.teaching.classwork import LEAST_CLASSMATES, Classwork, missed_rounds
from ktmodels.insights.teaching.keys import check_keys
from ktmodels.insights.teaching.levels import TEACH_AGAIN, Thresholds
from ktmodels.insights.teaching.next_steps import accepted_prerequisites
from ktmodels.insights.teaching.questions import CHECK_KEY
from ktmodels.insights.teaching.shifts import movers
from ktmodels.insights.teaching.trends import MARKS_FELL, MARKS_ROSE, ROSE, SERIES, Trends
from ktmodels.insights.teaching.wrong_answers import popular_sentence, popular_wrong_answers, who_gave
from ktmodels.wording import counted, listed, quoted

RETEACH, WRONG_ANSWER, SLIPPING, STUCK, HELD_BACK, INACTIVE = (
    *("Reteach", "Wrong answer", "Slipping"),
    *("Stuck", "Held back", "Inactive"),
)
MEANINGS = {
    CHECK_KEY: "a question may have been marked by a wrong key. Read it before you act on its marks.",
    RETEACH: "many need help with this concept. It lifts once the class's marks have recovered.",
    WRONG_ANSWER: "many gave the same wrong answer to a question. Ask them why.",
    SLIPPING: "lately well under their usual place among classmates, on the same questions.",
    STUCK: "far behind classmates over all their work, for more than one week or quiz, and not catching up.",
    HELD_BACK: "far behind on a concept, and weak on another that builds on it. Go back to the first.",
    INACTIVE: "missed the last two or more weeks or quizzes that most of the class took part in.",
}
KINDS = tuple(MEANINGS)
RETEACH_SHARE, STRONG_RETEACH_SHARE = 0.5, 0.4
_REMARKS = {
    ROSE: " It has risen, but not far enough.",
    MARKS_ROSE: " The latest marks were higher.",
    MARKS_FELL: " The latest marks were much lower: check that those questions were fair.",
}
LATEST_ANSWERS = 10
MISSED_ROUNDS = 2
STUCK_ANSWERS = 6
LEAST_LAG = 0.25  # of the marks
# Standard deviations.
OVERALL_GAP, STRONG_OVERALL_GAP = 4.0, 5.0
GAP, STRONG_GAP, FOLLOWING_GAP = 3.6, 4.4, 1.5
_CELL = ["student", "concept"]


class Alert(NamedTuple):
    """One about a `question` has no student, and lists the `students` who gave the answer that it is about."""

    kind: str
    student: str
    concept: str
    reason: str
    how_sure: str
    question: str = ""
    students: str = ""


COLUMNS = list(Alert._fields)


def class_alerts(
    work: Classwork, table: pd.DataFrame, trends: Callable[[], Trends], thresholds: Thresholds
) -> list[Alert]:
    """Those about a concept or a question. `table` is the group's `with_levels`.

    The `trends` are slow, and are asked for only if many need help with something.
    """
    keys, counts = check_keys(work.choices), _widely_needed(work, table)
    keys = keys[keys["doubted"]].reset_index()
    again = _reteach(work, counts, trends(), thresholds) if len(counts) else []
    return [*_wrong_keys(work, keys), *again, *_wrong_answers(work, keys)]


def student_alerts(work: Classwork, table: pd.DataFrame) -> list[Alert]:
    """`table` is the group's `with_levels`. A student has at most one alert of a kind."""
    needs = table.loc[table["advice"] == TEACH_AGAIN, _CELL]
    cells = standing(work.compared.merge(work.tags, on="question"))
    weak = cells[(rows_in(cells, needs, _CELL) >= 0) & (cells["answers"] >= ENOUGH_ANSWERS)]
    return [*slipping(work), *_stuck(work, weak), *_held_back(work, weak), *_inactive(work)]


def alert_table(found: Sequence[Alert]) -> pd.DataFrame:
    """The most pressing of each kind comes first, then the second of each, so that a short list has several kinds."""
    table = pd.DataFrame(found, columns=COLUMNS, dtype="str")
    return table.take(table.groupby("kind").cumcount().argsort(kind="stable")).reset_index(drop=True)


def whole_reasons(found: pd.DataFrame) -> pd.Series:
    """The reason for each of the alerts that were `found`, followed by the students whom it lists."""
    return found["reason"].mask(
        found["students"] != "", found["reason"] + " Given by " + found["students"] + "."
    )


def _wrong_keys(work: Classwork, keys: pd.DataFrame) -> list[Alert]:
    if keys.empty:
        return []
    students = who_gave(work.choices, keys["question"])
    gave = [students.get(pair, []) for pair in zip(keys["question"], keys["likely_key"], strict=True)]
    found = _question_alerts(CHECK_KEY, work, keys, keys["reason"].tolist(), gave)
    return sorted(found, key=lambda alert: alert.how_sure == SOME)


def _wrong_answers(work: Classwork, keys: pd.DataFrame) -> list[Alert]:
    if (found := popular_wrong_answers(work)).empty:
        return []
    found = found[
        found["question"].map(keys.set_index("question")["likely_key"]).astype("str") != found["option"]
    ]
    reasons = [popular_sentence(work, row) for row in found.itertuples()]
    rows = found.assign(how_sure=strong_where(found["strong"]))
    return _question_alerts(WRONG_ANSWER, work, rows, reasons, found["chose"].tolist())


def _question_alerts(
    kind: str, work: Classwork, rows: pd.DataFrame, reasons: list[str], students: list[list[str]]
) -> list[Alert]:
    """An alert's concept is its question's primary one."""
    questions = work.log.questions
    tags = questions["concepts"].take(places_in(rows["question"], questions["question"]))
    concepts = [next(iter(split_list(cell)), "") for cell in tags]
    return [
        Alert(kind, "", concept, f"{question}: {reason}", how_sure, question, listed(own, most=len(own)))
        for question, how_sure, concept, reason, own in zip(
            rows["question"], rows["how_sure"], concepts, reasons, students, strict=True
        )
    ]


def _alerts(kind: str, rows: pd.DataFrame, reasons: Sequence[str], how_sure: Iterable[str]) -> list[Alert]:
    students, concepts = (rows.get(name, [""] * len(rows)) for name in _CELL)
    found = (Alert(kind, *fields) for fields in zip(students, concepts, reasons, how_sure, strict=True))
    return sorted(found, key=lambda alert: alert.how_sure != STRONG)


def _reteach(work: Classwork, counts: pd.DataFrame, trends: Trends, thresholds: Thresholds) -> list[Alert]:
    """From `_widely_needed`, the most pressing first.

    Each class is judged by itself. One whose marks have risen out of Needs help is left alone.
    """
    counts = counts.join(_latest_rounds(trends))
    share = counts["needing"] / counts["students"]
    # Marks that are too new to judge have to be well clear of Needs help.
    enough = counts["verdict"].map(
        {ROSE: thresholds.shaky, MARKS_ROSE: (thresholds.shaky + thresholds.secure) / 2}
    )
    recovered = (100 * counts["marks"] >= enough.astype(float)) & (counts["answers_each"] >= ENOUGH_ANSWERS)
    least, _ = share_range(share, counts["students"])
    settled = (
        (counts["rounds"] > 1)
        & (100 * counts["marks"] < thresholds.shaky)
        & ~counts["verdict"].isin(list(_REMARKS))
    )
    counts["strong"] = (least >= STRONG_RETEACH_SHARE) & settled
    found = counts[~recovered]

    leaning, several = (
        accepted_prerequisites(work.log)["prerequisite"].value_counts(),
        work.classes.nunique() > 1,
    )
    rows = [
        (
            concept,
            _reteach_reason(own, leaning.get(concept, 0), named=several),
            own["strong"].any(),
            own["needing"].sum() / own["students"].sum(),
        )
        for concept, own in found.reset_index().groupby("concept")
    ]
    alerts = pd.DataFrame(rows, columns=["concept", "reason", "strong", "share"]).sort_values(
        "share", ascending=False, kind="stable"
    )
    return _alerts(RETEACH, alerts, alerts["reason"].tolist(), strong_where(alerts["strong"].astype(bool)))


def _widely_needed(work: Classwork, table: pd.DataFrame) -> pd.DataFrame:
    """For each class and concept where many need help: its `students` with a level, those `needing` help, and
    what was asked.
    """
    rated = table[table["level"] != ""]
    series = [rated["student"].map(work.classes).rename("class"), rated["concept"]]
    counts = (rated["advice"] == TEACH_AGAIN).groupby(series).agg(needing="sum", students="size")
    counts = counts[
        (counts["students"] > LEAST_CLASSMATES) & (counts["needing"] / counts["students"] >= RETEACH_SHARE)
    ]
    if counts.empty:
        return counts
    asked = work.answers.merge(work.tags, on="question").groupby(SERIES)
    counts = counts.join(
        asked.agg(questions=("question", "nunique"), begun=("student", "nunique")), how="inner"
    )
    return counts[(counts["students"] >= counts["begun"] / 2) & (counts["questions"] >= ENOUGH_ANSWERS)]


def _latest_rounds(trends: Trends) -> pd.DataFrame:
    whole = trends.points[trends.points["whole"]]
    series = whole.assign(answers_each=whole["answers"] / whole["students"]).groupby(SERIES)
    latest = series[["marks", "answers_each"]].last().assign(rounds=series.size())
    return latest.join(trends.verdicts.set_index(SERIES)["verdict"])


def _reteach_reason(classes: pd.DataFrame, leads_to: int, *, named: bool) -> str:
    where = f"In {listed(classes['class'].replace('', NO_CLASS), most=4)}, " if named else ""
    onward = f", and it leads on to {counted(leads_to, 'concept')}" if leads_to else ""
    check = f" Check first that its {classes['questions'].max():,} questions were fair."
    remark = _REMARKS.get(classes["verdict"].iloc[0], check) if classes["verdict"].nunique() == 1 else check
    needing, students = classes[["needing", "students"]].sum()
    return f"{where}{needing:,} of the {students:,} with enough answers need help{onward}.{remark}"


def slipping(work: Classwork) -> list[Alert]:
    moved = movers(work)
    found = moved[moved["fell"]]
    return _alerts(SLIPPING, found, found["reason"].tolist(), strong_where(found["strong"]))


def standing(compared: pd.DataFrame) -> pd.DataFrame:
    """From `Classwork.compared` with a `concept` column: each student and concept, furthest behind first.

    `earned` and `classmates` are shares of the marks on its `answers`, and `gap` is their difference in
    standard deviations. `late_lag` is the share by which the student trails over the later half of them, and
    `latest_lag` over the last ten. `earlier_answers` counts those before the last round with any.
    """
    cell = compared.groupby(["student", "concept"], sort=False)
    from_end, marks = cell.cumcount(ascending=False), compared["max_marks"]
    late, latest = (
        marks * (from_end < cell["credit"].transform("size") / 2),
        marks * (from_end < LATEST_ANSWERS),
    )
    lag = compared["classmates"] - compared["credit"]
    terms = {
        "answers": 1,
        "earlier_answers": compared["back"] > cell["back"].transform("min"),
        "marks": marks,
        "earned": marks * compared["credit"],
        "classmates": marks * compared["classmates"],
        "variance": marks**2 * compared["variance"],
        "late": late,
        "late_lag": late * lag,
        "latest": latest,
        "latest_lag": latest * lag,
    }
    sums = pd.DataFrame(terms).groupby(cell.ngroup()).sum().set_axis(cell.size().index)
    table = sums[["answers", "earlier_answers"]].assign(
        earned=sums["earned"] / sums["marks"],
        classmates=sums["classmates"] / sums["marks"],
        late_lag=sums["late_lag"] / sums["late"],
        latest_lag=sums["latest_lag"] / sums["latest"],
        gap=(sums["earned"] - sums["classmates"]) / np.sqrt(sums["variance"]),
    )
    return table.reset_index().sort_values("gap")


def far_behind(cells: pd.DataFrame, gap: float = GAP) -> pd.Series:
    """For rows of `standing`."""
    return (cells["gap"] <= -gap) & (cells["late_lag"] >= LEAST_LAG)


def stuck(work: Classwork) -> pd.DataFrame:
    """The `standing` over all their work of those who are stuck.

    Being far behind on one concept is not enough: real students who were did no worse than their marks foretold.
    """
    overall = standing(work.compared.assign(concept=""))
    practised = (overall["answers"] >= STUCK_ANSWERS) & (overall["earlier_answers"] >= ENOUGH_ANSWERS)
    return overall[practised & far_behind(overall, OVERALL_GAP) & (overall["latest_lag"] >= LEAST_LAG)]


def _stuck(work: Classwork, weak: pd.DataFrame) -> list[Alert]:
    if (found := stuck(work)).empty:
        return []
    behind = weak[weak["student"].isin(found["student"]) & (weak["gap"] <= -FOLLOWING_GAP)]
    concepts = behind.groupby("student")["concept"].agg(list)
    reasons = [
        f"Earned {row.earned:.0%} of the marks on {row.answers:,} answers (classmates {row.classmates:.0%}), "
        "and is not catching up."
        + (f" Above all on {listed(concepts[row.student][:2])}." if row.student in concepts else "")
        for row in found.itertuples()
    ]
    return _alerts(STUCK, found, reasons, strong_where(found["gap"] <= -STRONG_OVERALL_GAP))


def _held_back(work: Classwork, weak: pd.DataFrame) -> list[Alert]:
    """`concept` is the prerequisite: the deepest, where one weak prerequisite rests on another."""
    if (behind := weak[far_behind(weak)]).empty:
        return []
    following = weak.loc[weak["gap"] <= -FOLLOWING_GAP, ["student", "concept"]]
    links = following.merge(accepted_prerequisites(work.log))
    links = links.rename(columns={"concept": "later", "prerequisite": "concept"})
    pairs = behind.merge(links)
    cell = pd.MultiIndex.from_frame(pairs[["student", "concept"]])
    found = pairs[~cell.isin(pd.MultiIndex.from_frame(pairs[["student", "later"]]))].drop_duplicates(
        "student"
    )
    later = pairs.groupby(["student", "concept"])["later"].agg(list)
    reasons = [
        f"By {quoted(cell.concept)} ({cell.earned:.0%} of the marks; classmates {cell.classmates:.0%}). Also weak on "
        f"{listed(later[cell.student, cell.concept], most=2)}, for which it is needed."
        for cell in found.itertuples()
    ]
    return _alerts(HELD_BACK, found, reasons, strong_where(found["gap"] <= -STRONG_GAP))


def _inactive(work: Classwork) -> list[Alert]:
    missed = missed_rounds(work)
    found = missed[missed["missed"] >= MISSED_ROUNDS].sort_values("missed", kind="stable")
    reasons = [
        ("No answers yet" if pd.isna(last) else f"No answers since {work.rounds.names[int(last)]}")
        + f": missed {count:,} {work.rounds.plural} of classmates' work."
        for count, last in zip(found["missed"], found["last"], strict=True)
    ]
    return _alerts(INACTIVE, found, reasons, [FACT] * len(found))
