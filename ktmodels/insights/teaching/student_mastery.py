"""One student's mastery over time, and the answers behind each figure."""

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.lookups import places_in
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS, MARKS, concepts_by_domain, marks_of
from ktmodels.insights.teaching.choices import question_labels
from ktmodels.insights.teaching.class_mastery import natural
from ktmodels.models.contract import INTERVAL
from ktmodels.models.filter.sittings import sitting_numbers
from ktmodels.wording import counted, out_of, percent

RIGHT, PARTLY_RIGHT, WRONG = "right", "partly right", "wrong"
_NOTICEABLE = 0.05


def answer_trail(history: pd.DataFrame, timeline: pd.DataFrame, log: Log) -> pd.DataFrame:
    """One student's history, with each answer's `time, quiz, sitting, text, marks, out_of` and `result`.

    A sitting of several answers is one step, since their order means nothing: `after` is mastery once it was
    over, and `before` is that after the concept's previous sitting, if there was one.
    """
    steps = pd.Series(np.arange(1, len(log.answers) + 1))
    sittings = steps.groupby(sitting := sitting_numbers(log))
    answers = (
        marks_of(log)[MARKS]
        .reset_index(drop=True)
        .assign(
            step=steps,
            time=log.local_times.array,
            quiz=log.answers["assessment"].fillna("").array if "assessment" in log.answers else "",
            sitting=sitting + 1,
            last_step=sittings.transform("max"),
            alone=sittings.transform("size") == 1,
        )
    )
    trail, questions = history.merge(answers, on="step"), log.questions
    trail["text"] = questions["text"].array.take(places_in(trail["question"], questions["question"]))
    trail["result"] = np.select([trail["correct"] == 1, trail["marks"] > 0], [RIGHT, PARTLY_RIGHT], WRONG)

    alone = trail.pop("alone")
    places = trail["last_step"] - 1, timeline.columns.get_indexer(trail["concept"])
    trail["after"] = trail["after"].where(alone | (places[1] < 0), timeline.to_numpy()[places])
    previous = trail.groupby(["concept", "sitting"])["after"].last().groupby("concept").shift()
    earlier = trail.join(previous.rename("previous"), on=["concept", "sitting"])["previous"]
    return trail.assign(before=trail["before"].where(alone, earlier))


def answers_behind(trail: pd.DataFrame, concept: str) -> pd.DataFrame:
    """That concept's part of `answer_trail`, oldest first, with each sitting's questions by name."""
    own = trail[trail["concept"] == concept].sort_values("question", key=natural, kind="stable")
    columns = ["sitting", "time", "quiz", "question", "text", "result", *MARKS, "before", "after"]
    return own.sort_values("sitting", kind="stable", ignore_index=True)[["student", "concept", *columns]]


def marked_answers(log: Log) -> pd.DataFrame:
    """One student's answers, the latest first: `question, attempt, marks, out_of, response`, and a unique `label`."""
    answers = marks_of(log).assign(
        response=log.answers.reindex(columns=["response"])["response"].astype("str").fillna("")
    )
    attempt = answers.groupby("question").cumcount() + 1
    labels = answers["question"].map(question_labels(log.questions).set_axis(log.questions["question"]))
    labels = labels.mask(attempt > 1, "Try " + attempt.astype("str") + " at " + labels)
    return answers.assign(attempt=attempt, label=labels).iloc[::-1]


def mastery_over_time(timeline: pd.DataFrame, trail: pd.DataFrame, log: Log, steps: range) -> pd.DataFrame:
    """`domain, concept, step, time, mastery, answers, result` for these steps and the concepts met so far.

    `answers` counts those on the concept so far; `result` is set where the step is one of them.
    All steps of a sitting have the mastery and the count with which it ended.
    """
    so_far = trail[trail["step"] < steps.stop]
    concepts = concepts_by_domain(log, so_far["concept"].unique())
    # (concepts, the timeline's steps): the row of `so_far` that is this answer on this concept, or -1.
    rows = np.full((len(concepts), len(timeline)), -1)
    rows[places_in(so_far["concept"], concepts["concept"]), so_far["step"] - 1] = np.arange(len(so_far))
    shown = trail.drop_duplicates("step").set_index("step").loc[list(steps)]
    ends, answer = shown["last_step"].to_numpy() - 1, rows[:, shown.index - 1].ravel()
    concept, step = np.indices((len(concepts), len(steps))).reshape(2, -1)
    return (
        concepts.take(concept)
        .reset_index(drop=True)
        .assign(
            step=shown.index.to_numpy()[step],
            mastery=timeline[concepts["concept"]].to_numpy()[ends].T.ravel(),
            answers=(rows >= 0).cumsum(axis=1)[:, ends].ravel(),
            time=shown["time"].array.take(step),
            **{name: so_far[name].array.take(answer, allow_fill=True) for name in ("question", "result")},
        )
    )


def weakest_concept(current: pd.DataFrame) -> str:
    """Among the concepts with enough answers, or failing that with the most."""
    ranked = current.assign(answers=current["answers"].clip(upper=ENOUGH_ANSWERS))
    return ranked.sort_values(["answers", "mastery"], ascending=[False, True])["concept"].iloc[0]


def explain(current: pd.Series, behind: pd.DataFrame) -> list[str]:
    """Plain sentences on one row of `with_reasons`, from its `answers_behind`."""
    if np.isnan(current["mastery"]):
        return ["Not met yet: nobody in this class has answered on this concept, so there is no figure."]
    value, answers = percent(current["mastery"]), len(behind)
    if not answers:
        return ["This student has no answers on this concept yet, so there is no level."]
    sentences = [
        f"On a typical question of this concept, expect this student to earn about {value} of the marks."
        if answers >= ENOUGH_ANSWERS
        else f"Too few answers to say. A rough guess, from the class and the student's other work, is {value}."
    ]
    if not np.isnan(current["low"]):
        sentences.append(
            f"The true figure is likely between {percent(current['low'])} and {percent(current['high'])} "
            f"(a range meant to be right {INTERVAL:.0%} of the time)."
        )
    sentences.append(f"It rests on {counted(answers, 'answer')}, which earned {_marks(behind)} marks.")
    if answers < ENOUGH_ANSWERS:
        return sentences
    if current["why"]:
        return [*sentences, current["why"]]
    # Whole sittings, so that the order of a quiz's questions changes nothing.
    latest = behind[behind["sitting"] >= behind["sitting"].iloc[-ENOUGH_ANSWERS]]
    if len(latest) < answers:
        sentences.append(f"The latest {len(latest):,} earned {_marks(latest)}.")
    last = behind["after"].iloc[-1]
    if abs(current["mastery"] - last) > _NOTICEABLE:
        sentences.append(
            f"It was {percent(last)} when last practised, and has "
            f"{'fallen' if current['mastery'] < last else 'risen'} since, with time or with later work."
        )
    return sentences


def _marks(answers: pd.DataFrame) -> str:
    return out_of(*answers[MARKS].sum())
