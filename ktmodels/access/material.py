"""A course's classes, quizzes, questions and runs as they are shown to whoever may not see some students' names."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.data.lists import join_list, split_list
from ktmodels.data.log import Log
from ktmodels.store.courses import Course
from ktmodels.store.logs import course_log
from ktmodels.store.students import read_labels
from ktmodels.store.workspace import Workspace
from ktmodels.training import run_file
from ktmodels.training.run import Run

if TYPE_CHECKING:  # They are slow to import, and whoever sees all names needs neither.
    from ktmodels.data.material_names import StruckMaterial
    from ktmodels.data.readers import Reading

Labels = tuple[tuple[str, str], ...]
_CLASSES_CACHED = 64
_MATERIAL = ("question", "assessment", "response", "text", "options", "key")


@cached(COURSES_CACHED, one_per=lambda workspace, course: (workspace, course.key))
def course_aliases(workspace: Workspace, course: Course) -> Aliases:
    """For each text of the `course`'s material that names one of its students."""
    return _of_everyone(course, course_log(workspace, course), _labels(workspace, course))


def class_aliases(workspace: Workspace, course: Course, classes: frozenset[str]) -> Aliases:
    """For each text that names a student outside these `classes`, as their teacher sees it.

    What only their own students answered stays whole. Otherwise an upload could try out who else is in the course.
    A question has the alias that it has for everyone, so that anyone can import their mark sheet.
    """
    everyone = course_aliases(workspace, course)
    return _of_others(everyone, classes, workspace, course) if everyone else NO_ALIASES


def _labels(workspace: Workspace, course: Course) -> Labels:
    with workspace.reading() as db:
        return tuple(read_labels(db, course.key))


def _basis(course: Course, log: Log, labels: Labels) -> tuple:
    """A vote or a tag changes the course's revision, but none of this."""
    wording = (tuple(log.questions[column].tolist()) for column in ("question", "text", "options", "key"))
    subjects = tuple(log.concepts[["concept", "domain"]].to_numpy().ravel())
    return course.data_version, course.teaching_version, labels, subjects, *wording


@cached(COURSES_CACHED, by=_basis, one_per=lambda course, *_: course.key)
def _of_everyone(course: Course, log: Log, labels: Labels) -> Aliases:
    from ktmodels.data.material_names import struck_material

    return _with_keys(_aliases(struck_material(log, labels), log, labels), log)


@cached(_CLASSES_CACHED, by=lambda everyone, classes, *_: (everyone, classes))
def _of_others(everyone: Aliases, classes: frozenset[str], workspace: Workspace, course: Course) -> Aliases:
    """Made again whenever the aliases of `everyone` are."""
    from ktmodels.data.material_names import struck_material

    log, labels = course_log(workspace, course), _labels(workspace, course)
    seen = {label for label, name in labels if name in classes}
    own = log.of_students(seen).answers

    def theirs_alone(column: str) -> set[str]:
        if column not in own:
            return set()
        counts = own[column].value_counts()
        return {*counts.index[counts == log.answers[column].value_counts()[counts.index]]}

    shared = replace(log, questions=log.questions[~log.questions["question"].isin(theirs_alone("question"))])
    struck = struck_material(shared, labels, only={label for label, _ in labels} - seen)
    whole = theirs_alone("assessment")
    quizzes = {old: new for old, new in struck.quizzes.items() if old not in whole}
    named = _aliases(replace(struck, classes={}, quizzes=quizzes), log, labels)
    return _with_keys({old: everyone.names[old] for old in named if old in everyone.names}, log)


def _aliases(struck: "StruckMaterial", log: Log, labels: Labels) -> dict[str, str]:
    from ktmodels.data.matching.quizzes import free_name
    from ktmodels.data.readers.formats.quiz import ending_of, quiz_of, within_quiz

    if not (struck.classes or struck.quizzes or struck.headings or struck.options):
        return {}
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
    return names


def _with_keys(names: dict[str, str], log: Log) -> Aliases:
    """A key that lists several options must list them as they are shown."""
    keys = {
        key: join_list(names.get(option, option) for option in options)
        for key in (log.questions["key"].unique().tolist() if names else ())
        if len(options := split_list(key)) > 1 and not names.keys().isdisjoint(options)
    }
    return Aliases(keys | names) if names else NO_ALIASES


def may_have_aliases(reading: "Reading") -> bool:
    """Whether the file may be one that was downloaded under aliases, such as a mark sheet."""
    from ktmodels.data.mentions import STRUCK

    tables = (reading.questions, None if reading.answers is None else reading.coded_answers)
    columns = (table[name] for table in tables if table is not None for name in _MATERIAL if name in table)
    return any(STRUCK in text for column in columns for text in column.dropna().unique().tolist())


def as_stored(reading: "Reading", aliases: Aliases) -> "Reading":
    """The `reading` with what these `aliases` stand for, or it would bring the course's questions a second time."""
    stored = aliases.reversed
    if (questions := reading.questions) is not None and "options" in questions:
        reading = replace(reading, questions=questions.assign(**stored.in_table(questions[["options"]])))
    return reading.renamed(**{name: stored.names for name in _MATERIAL if name != "options"})


@cached(_CLASSES_CACHED)
def run_under(aliases: Aliases, run: Run) -> Run:
    """The same `run`, for a log that is under these `aliases`."""
    twin = Run.from_bytes(run_file_under(aliases, run.to_bytes()), type(run.model))
    return replace(run, model=twin.model)


def run_file_under(aliases: Aliases, content: bytes) -> bytes:
    """As `run_under`, for the `content` of a run's file."""
    if not aliases:
        return content
    description, arrays = run_file.unpack(content)
    facts = {part: aliases.in_json(description[part]) for part in description.keys() - {"report"}}
    return run_file.pack(description | facts, run_file.with_renamed_digests(arrays, aliases.names))
