"""A course's classes, quizzes, questions and runs as they are shown to whoever sees no student's name."""

from dataclasses import replace

import numpy as np

from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.data.log import Log
from ktmodels.store.courses import Course
from ktmodels.store.logs import course_log
from ktmodels.store.students import read_labels
from ktmodels.store.workspace import Workspace
from ktmodels.training import run_file
from ktmodels.training.run import Run


@cached(COURSES_CACHED, one_per=lambda workspace, course: (workspace, course.key))
def course_aliases(workspace: Workspace, course: Course) -> Aliases:
    """For each text of the `course`'s material that names one of its students."""
    with workspace.reading() as db:
        labels = tuple(read_labels(db, course.key))
    return _aliases(course, course_log(workspace, course), labels)


def _basis(course: Course, log: Log, labels: tuple[tuple[str, str], ...]) -> tuple:
    """A vote or a tag changes the course's revision, but none of this."""
    wording = (tuple(log.questions[column].tolist()) for column in ("question", "text", "options", "key"))
    subjects = tuple(log.concepts[["concept", "domain"]].to_numpy().ravel())
    return course.data_version, course.teaching_version, labels, subjects, *wording


@cached(COURSES_CACHED, by=_basis, one_per=lambda course, *_: course.key)
def _aliases(course: Course, log: Log, labels: tuple[tuple[str, str], ...]) -> Aliases:
    # Slow to import, and whoever sees names needs none of them.
    from ktmodels.data.matching.quizzes import free_name
    from ktmodels.data.material_names import struck_material
    from ktmodels.data.readers.formats.quiz import ending_of, quiz_of, within_quiz

    struck = struck_material(log, labels)
    if not (struck.classes or struck.quizzes or struck.headings or struck.options):
        return NO_ALIASES
    questions, subjects = (
        log.questions["question"].tolist(),
        {*log.concepts["concept"], *log.concepts["domain"]},
    )
    quizzes = log.answers["assessment"].dropna().unique().tolist() if "assessment" in log.answers else []
    taken = {*questions, *map(quiz_of, questions), *quizzes, *subjects, *(name for _, name in labels)}
    names: dict[str, str] = {}

    def add(old: str, new: str) -> None:
        if new != old and old not in names and old not in subjects:
            names[old] = free_name(new, taken)
            taken.add(names[old])

    for old, new in (*struck.classes.items(), *struck.quizzes.items()):
        add(old, new)
    for question in questions:
        quiz, ending = quiz_of(question), ending_of(question)
        heading = struck.headings.get(ending, ending)
        add(question, within_quiz(names.get(quiz, quiz), heading) if ending != question else heading)
    for old, new in (*struck.headings.items(), *struck.options.items()):
        add(old, new)
    return Aliases(names)


@cached(COURSES_CACHED)
def run_under(aliases: Aliases, run: Run) -> Run:
    """The same `run`, for a log that is under these `aliases`. It knows classes and quizzes by their digests."""
    from ktmodels.models.filter.sittings import digests  # Numba is slow to import.

    description, arrays = run_file.unpack(run.to_bytes())
    renamed = dict(arrays)
    keys = dict(zip(digests(aliases.names).tolist(), digests(aliases.names.values()).tolist(), strict=True))
    for name, values in arrays.items():
        if values.dtype == np.int64 and (found := np.isin(values, list(keys))).any():
            renamed[name] = values.copy()
            renamed[name][found] = [keys[key] for key in values[found].tolist()]
    facts = {part: aliases.in_json(description[part]) for part in description.keys() - {"report"}}
    twin = Run.from_bytes(run_file.pack(description | facts, renamed), type(run.model))
    return replace(run, model=twin.model)
