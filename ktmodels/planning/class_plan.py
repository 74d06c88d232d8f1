"""A path for each of several students, what to teach them first, and the plan as a table that a teacher can read."""

from dataclasses import replace
from itertools import chain

import pandas as pd

from ktmodels.data.lists import join_list, split_list
from ktmodels.data.log import Log
from ktmodels.data.lookups import places_in
from ktmodels.insights.teaching.class_mastery import natural
from ktmodels.planning.learner import Learner
from ktmodels.planning.path import BLOCKED, COLUMNS, MET, Path, plan_path
from ktmodels.planning.planner import Planner
from ktmodels.planning.reasons import TEACH_FIRST
from ktmodels.planning.request import Request
from ktmodels.progress import Progress, Step, silent
from ktmodels.wording import percent

_STUDENTS_AT_ONCE = 200
_STEP_COLUMNS = [*COLUMNS, "seen"]
_OUT_OF_REACH = 0.999  # No estimate of mastery is this high.
_EXTRA = {
    MET: "Extra practice: this student has already met the goal.",
    BLOCKED: "For after teaching: it is too hard for this student today.",
}


def assignments(
    planner: Planner,
    log: Log,
    request: Request,
    at: pd.Timestamp | None = None,
    loads: pd.DataFrame | None = None,
    progress: Progress = silent,
    met: pd.DataFrame | None = None,
) -> dict[str, pd.DataFrame]:
    """Plan the path that `request` asks for, for each student of `log`, as they would get it alone.

    A student whose path is empty still gets questions: extra ones if they are secure, and ones for after the
    teaching if all are too hard. `at`, `loads` and `met` are as for `Planner.learners`.

    The table `steps` has `student`, a path's `COLUMNS` and `seen`. The table `students` has `student, teach_first,
    goals, steps, ending, notes`, with concepts joined by "|".
    """
    students, at = log.students, log.now if at is None else at
    groups = (students[start:][:_STUDENTS_AT_ONCE] for start in range(0, len(students), _STUDENTS_AT_ONCE))
    learners = chain.from_iterable(
        planner.learners(log.of_students(group), at, loads, met) for group in groups
    )
    steps, summaries = [], []
    for done, (student, learner) in enumerate(zip(students, learners, strict=True)):
        progress(Step(done / len(students), "Planning"))
        path = plan_path(planner, learner, request)
        own = path.steps if len(path.steps) else _extra_steps(planner, learner, request, path)
        steps += [(student, *row) for row in own[_STEP_COLUMNS].itertuples(index=False)]
        concepts = map(join_list, (path.teach_first, path.goals))
        summaries.append((student, *concepts, len(own), path.ending, " ".join(path.notes)))
    return {
        "steps": pd.DataFrame(steps, columns=["student", *_STEP_COLUMNS]),
        "students": pd.DataFrame(
            summaries, columns=["student", "teach_first", "goals", "steps", "ending", "notes"]
        ),
    }


def _extra_steps(planner: Planner, learner: Learner, request: Request, path: Path) -> pd.DataFrame:
    if path.ending == MET:
        request = replace(request, secure=_OUT_OF_REACH)
    elif not path.teach_first:
        return path.steps
    steps = plan_path(planner, learner, replace(request, bounded=False)).steps
    return steps.drop_duplicates("question").assign(
        step=lambda kept: range(1, len(kept) + 1), reason=_EXTRA[path.ending]
    )


def concepts_in(students: pd.DataFrame, column: str) -> pd.DataFrame:
    """Give `student, concept` for each concept in this `column` of the `students` of `assignments`."""
    named = students[students[column] != ""]
    concepts = named[column].map(split_list)
    return pd.DataFrame({"student": named["student"], "concept": concepts}).explode("concept").astype("str")


def to_teach(students: pd.DataFrame) -> dict[str, list[str]]:
    """Give each concept to teach first with the `students` who need that, the most needed first."""
    needs = concepts_in(students, "teach_first").groupby("concept", sort=False)["student"].agg(list)
    return dict(sorted(needs.items(), key=lambda need: -len(need[1])))


def readable_path(student: str, path: Path, questions: pd.DataFrame) -> pd.DataFrame:
    """Lay out this `student`'s `path` as `readable` does."""
    teach_first = pd.DataFrame({"student": student, "concept": list(path.teach_first)})
    return readable(path.steps.assign(student=student), teach_first, questions)


def readable(steps: pd.DataFrame, teach_first: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """Lay out `steps` as `student, step, concept, question, text, chance_right, reason`, by name.

    Each student's rows start with their concepts in `teach_first`, which has `student, concept`. `text` comes from
    the course's `questions`. It and `concept` are empty where the id says the same.
    """
    texts = questions["text"].array.take(places_in(steps["question"], questions["question"]), allow_fill=True)
    table = steps.assign(
        step=steps["step"].astype("str"),
        text=[
            "" if text in question else text for question, text in zip(steps["question"], texts, strict=True)
        ],
        concept=steps["concept"].mask(steps["concept"] == steps["question"], ""),
        chance_right=steps["p"].map(percent, na_action="ignore"),
    )
    table = pd.concat([teach_first.assign(step=TEACH_FIRST), table], ignore_index=True)
    columns = ["student", "step", "concept", "question", "text", "chance_right", "reason"]
    return table[columns].astype("str").fillna("").sort_values("student", key=natural, kind="stable")
