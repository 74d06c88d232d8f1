"""A course as one viewer may read it: only their students, and only under the names that they may see."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import TypeVar

import pandas as pd

from ktmodels.access.grants import confirm, confirm_viewer
from ktmodels.access.material import class_aliases, course_aliases, run_under
from ktmodels.access.pseudonyms import ANONYMOUS, IDS, NAMES, PSEUDONYMS, by_label, labelled
from ktmodels.access.roles import AT_THE_MACHINE, ForbiddenError, Right, Viewer, refusal
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.data.form import ANSWER_COLUMNS
from ktmodels.data.log import Log
from ktmodels.data.spreadsheet import ROWS_AT_ONCE
from ktmodels.errors import NotFoundError, UserError
from ktmodels.insights.teaching.class_groups import Groups, largest_group
from ktmodels.models.contract import FollowsClasses, TracesMastery
from ktmodels.store import jobs
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.logs import course_log, stored_course
from ktmodels.store.results import read_results
from ktmodels.store.run_files import open_run
from ktmodels.store.run_rows import LOADED, StoredRun
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace
from ktmodels.training.run import Run

Ability = TypeVar("Ability")
_MOST_ANSWERS_TO_REFIT = 500_000
_TO_CANCEL = {
    jobs.PROPOSE: Right.CURATE,
    jobs.TAG: Right.CURATE,
    jobs.PLAN: Right.STUDENTS,
    jobs.ANALYSE: Right.RESEARCH,
    jobs.COMPILE: Right.MANAGE,
}


@dataclass(frozen=True)
class CourseView:
    """In every table from here, `student` is an id, a name or a pseudonym, as `naming` says. It is unique.

    A class, quiz or question that names a student whom they may not see goes by its entry in `aliases`.

    Two views are equal only if they show the same, so a cache that is keyed by one can't leak.
    """

    _workspace: Workspace
    course: Course
    naming: str = IDS
    viewer: Viewer = field(default=AT_THE_MACHINE, compare=False)
    rights: frozenset[Right] = field(init=False)
    classes: frozenset[str] | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rights", self.viewer.rights(self.course.key))
        object.__setattr__(self, "classes", self.viewer.classes(self.course.key))
        self.require(Right.GRAPH)
        if not self.may(Right.NAMES):
            object.__setattr__(self, "naming", PSEUDONYMS)

    def may(self, right: Right) -> bool:
        """Whether the viewer had this `right` when the view was made. A page asks, to know what to offer."""
        return right in self.rights

    def require(self, right: Right) -> None:
        """Raise ForbiddenError unless the viewer `may` do this."""
        self.viewer.require(right, self.course.key)

    def confirm(self) -> None:
        """Refuse a viewer who has lost a role since this view was made."""
        confirm_viewer(self._workspace, self.viewer)

    def require_own(self, course: str) -> None:
        """Refuse a run, study or job that belongs to another `course`, given by its key."""
        if course != self.course.key:
            raise refusal("use what belongs to another course")

    def may_undo(self, importer: str) -> bool:
        """Whether the viewer may undo a file of this `importer`. Someone else's takes the right to erase."""
        return self.may(Right.ERASE) or (self.may(Right.UPLOAD) and importer == self.viewer.email)

    def may_mark(self, class_name: str | None) -> bool:
        """Whether the viewer may record reteaching for this class. None stands for all classes."""
        return self.may(Right.RETEACH) and (self.classes is None or class_name in self.own_classes)

    def may_discard(self, author: str) -> bool:
        """Whether the viewer may cancel or delete research by this `author`: their own, or any for an owner."""
        return self.viewer.is_owner or (self.may(Right.RESEARCH) and author == self.viewer.email)

    def may_cancel(self, job: jobs.Job) -> bool:
        """Whether the viewer may stop this `job`."""
        if job.is_refresh:
            return self.may(Right.MANAGE)
        if job.kind in (jobs.TRAIN, jobs.STUDY):
            return self.may_discard(job.author)
        return self.may(_TO_CANCEL[job.kind])

    def sees_class(self, name: str | None) -> bool:
        """Whether the viewer sees the class with this stored `name`. None, for all classes, concerns everyone."""
        return name is None or self.classes is None or name in self.classes

    def later_check(self) -> Callable[[], None]:
        """A function that raises once the role has ended, or a student now in view is deleted or in another's class."""
        shown = self.roster["key"] if self.may(Right.STUDENTS) else None

        def check() -> None:
            with self._workspace.reading() as db:
                confirm(db, self.viewer)
                present = replace(self, course=course_with_key(db, self.course.key))
            if shown is not None and present != self and not shown.isin(present.roster["key"]).all():
                raise ForbiddenError("The list of students has changed since this page was drawn. Reload it.")

        return check

    @property
    def anonymous(self) -> bool:
        return self.naming in ANONYMOUS

    @cached_property
    def aliases(self) -> Aliases:
        """Services show what they read from the store under these, and turn what they are given back."""
        if self.anonymous:
            return course_aliases(self._workspace, self.course)
        return class_aliases(self._workspace, self.course, self.classes) if self.classes else NO_ALIASES

    @property
    def own_classes(self) -> list[str]:
        """The `classes`, as they are shown. It is empty for a viewer who sees all."""
        return sorted(map(self.aliases.shown, self.classes or ()))

    @property
    def syllabus(self) -> Log:
        """The course's questions, concepts and edges, with no answers."""
        return _syllabus(self._workspace, self.course, self.aliases)

    @property
    def span(self) -> tuple[pd.Timestamp, pd.Timestamp] | None:
        """The times of the course's first and latest answers, whoever gave them."""
        self.require(Right.STUDENTS)
        return _span(self._workspace, self.course)

    @property
    def days(self) -> tuple[date, date] | None:
        """`span`, as days of the course's zone."""
        if self.span is None:
            return None
        first, latest = (time.tz_convert(self.course.zone).date() for time in self.span)
        return first, latest

    @property
    def now(self) -> pd.Timestamp | None:
        """The time of the course's latest answer, which pages take for the present."""
        return self.span[1] if self.span else None

    @property
    def roster(self) -> pd.DataFrame:
        """Every student in view, as `key, student, id, name, class`. Hidden ids and names are empty."""
        return _shown_roster(self)

    @property
    def active_students(self) -> pd.DataFrame:
        """The rows of `roster` that have answers."""
        return _active_students(self)

    @property
    def groups(self) -> Groups:
        """The classes in view. One that is too large for a page is cut into parts."""
        return _groups(self)

    @property
    def answer_count(self) -> int:
        """About how many answers the `active_students` gave."""
        return len(self.active_students) * self._answers_each

    def student_batches(self, *, rows_each: int = 1) -> Iterator[list[str]]:
        """The `active_students` a few at a time, in the order of `log`, for tables that are too large whole.

        A student is taken to have a row for each answer, or `rows_each` rows if that is more.
        """
        shown, size = self.active_students, max(ROWS_AT_ONCE // max(rows_each, self._answers_each, 1), 1)
        if not self.anonymous:
            stored = course_log(self._workspace, self.course).students
            shown = shown.sort_values("id", key=stored.get_indexer)
        students = shown["student"].tolist()
        return (students[start : start + size] for start in range(0, len(students) or 1, size))

    @property
    def _answers_each(self) -> int:
        log = course_log(self._workspace, self.course)
        return -(-len(log.answers) // max(len(log.students), 1))

    @property
    def log(self) -> Log:
        """The log of all `active_students`. On a large course, ask `log_for` for the few that are needed."""
        return _whole_log(self)

    def log_for(self, students: Iterable[str]) -> Log:
        """The log of these `students`. Any who are not in `active_students` are left out.

        While names are hidden, so is what students typed.
        """
        roster = _roster(self)
        chosen = roster[roster["student"].isin(list(students))]
        log = course_log(self._workspace, self.course).of_students(chosen["id"], in_this_order=self.anonymous)
        if self.classes is not None:
            log = log.taught_to(
                log.roster, [mark for mark in log.retaught if self.sees_class(mark.class_name)]
            )
        log = self.aliases.in_log(log.without_typed_text() if self.anonymous else log, self.syllabus)
        return log if self.naming == IDS else log.relabelled(chosen.set_index("id")["student"])

    def log_of(self, student: str) -> Log:
        """The log of one `student`. One who is out of view is refused like one who does not exist."""
        log = self.log_for([student])
        if log.answers.empty:
            raise NotFoundError(f"The course '{self.course.name}' has no student '{student}'.")
        return log

    def answers(self, students: Iterable[str] | None = None) -> pd.DataFrame:
        """The answers of these `students`, or of all, in the data form, with concepts, domain and class if known."""
        log = self.log if students is None else self.log_for(students)
        answers = stored_course(self._workspace, self.course).as_given(log.answers)
        if "assessment" in answers:
            answers["assessment"] = self.aliases.in_column(answers["assessment"])
        tags = log.questions.set_index("question")["concepts"]
        if (tags != "").any():
            answers = answers.assign(concepts=answers["question"].map(tags))
        domains = log.tags.merge(log.concepts).groupby("question")["domain"]
        shared = domains.first().where(domains.nunique() == 1, "")
        if (shared != "").any():
            answers = answers.assign(domain=answers["question"].map(shared))
        classes = self.roster.set_index("student")["class"]
        if (classes != "").any():
            answers = answers.assign(**{"class": answers["student"].map(classes)})
        in_form = [column for column in ANSWER_COLUMNS if column in answers]
        return answers[[*in_form, *answers.columns.difference(in_form)]]

    def opened(self, run: StoredRun) -> Run:
        """This `run`, which knows the classes, quizzes and questions as they are shown."""
        self.require(Right.STUDENTS)
        self.require_own(run.course)
        opened = open_run(self._workspace, run)
        return run_under(self.aliases, opened) if self.aliases else opened

    def model(self, run: StoredRun, ability: type[Ability]) -> Ability:
        """The model of this `run`, which must offer this `ability`."""
        model = self.opened(run).model
        if not isinstance(model, ability):
            raise UserError(f"A {run.report.model} run does not offer this. Choose another model.")
        return model

    def tracer(self, run: StoredRun, at: pd.Timestamp | None = None) -> TracesMastery:
        """The model behind every figure of mastery that teachers see, as of `at` or else now."""
        if not run.offers(TracesMastery):
            raise UserError(
                f"{run.report.model} predicts answers but gives no mastery. Choose another model."
            )
        model = self.model(run, TracesMastery)
        if at is not None and run.origin != LOADED and isinstance(model, FollowsClasses):
            return _as_known_then(self._workspace, self.course, self.aliases, model, at)
        return model

    def mastery(
        self, run: StoredRun, students: Iterable[str] | None = None, at: pd.Timestamp | None = None
    ) -> pd.DataFrame:
        """Mastery by this `run`, for these `students` or all, as of `at` or else the course's latest answer."""
        log = self.log if students is None else self.log_for(students)
        return self.tracer(run, at).mastery(log, at or self.now)

    def history(self, run: StoredRun, students: Iterable[str] | None = None) -> pd.DataFrame:
        """Mastery by this `run` after each answer of these `students`, or of all."""
        return self.tracer(run).history(self.log if students is None else self.log_for(students))

    def results(
        self, run: StoredRun, analysis: str, students: Iterable[str] | None = None
    ) -> dict[str, pd.DataFrame]:
        """The tables of this `analysis` of the `run`, for these `students` or all. Empty until it is made."""
        self.require_own(run.course)
        labels = self.roster.set_index("key")["student"]
        labels = labels if students is None else labels[labels.isin(list(students))]
        return {
            name: self.aliases.in_table(self.visible_rows(table, labels) if "student" in table else table)
            for name, table in read_results(self._workspace, run, analysis, labels.index).items()
        }

    def visible_rows(self, table: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
        """The rows of a stored `table` whose `student` key is in `labels`, under those labels."""
        shown = table.assign(student=table["student"].map(labels).astype("str")).dropna(subset="student")
        return (by_label(shown) if self.anonymous else shown).reset_index(drop=True)

    def predict(self, run: StoredRun, log: Log, device: str = "cpu") -> pd.DataFrame:
        """Predict the answers of a `log` that is not stored. The course's tags come before those that `log` brings."""
        self.require(Right.RESEARCH)
        own, log = self.syllabus, self.aliases.in_log(log)
        tagged = own.questions[own.questions["concepts"] != ""]
        questions = pd.concat([tagged, log.questions, own.questions]).drop_duplicates("question")
        concepts = pd.concat([own.concepts, log.concepts]).drop_duplicates("concept")
        known = Log.build(log.answers.sort_index(), questions, concepts, own.edges)
        known = replace(known, levels=own.levels, zone=own.zone, stored_texts=own.stored_texts)
        return self.opened(run).on(device).predict(known)


@cached(COURSES_CACHED)
def _as_known_then(
    workspace: Workspace, course: Course, aliases: Aliases, model: FollowsClasses, at: pd.Timestamp
) -> TracesMastery:
    """Fitted again without the later answers. On a larger course, a page could not wait for that, and the
    levels that the run kept for each round come near it.
    """
    log = course_log(workspace, course)
    if (
        len(log.answers) > _MOST_ANSWERS_TO_REFIT
        or (earlier := log.until(at)) is log
        or earlier.answers.empty
    ):
        return model
    return model.following(aliases.in_log(earlier))


@cached(COURSES_CACHED)
def _syllabus(workspace: Workspace, course: Course, aliases: Aliases) -> Log:
    return aliases.in_log(course_log(workspace, course).of_students([]).taught_to(None, ()))


@cached(COURSES_CACHED, one_per=lambda workspace, course: (workspace, course.key))
def _span(workspace: Workspace, course: Course) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    log = course_log(workspace, course)
    return None if log.now is None else (log.answers["timestamp"].min(), log.now)


@cached(COURSES_CACHED)
def _stored_students(workspace: Workspace, course: Course) -> pd.DataFrame:
    with workspace.reading() as db:
        return read_students(db, course.key)


@cached(64)
def _roster(view: CourseView) -> pd.DataFrame:
    """Every table of students starts here. It has their real ids, so it never leaves this file."""
    view.require(Right.STUDENTS)
    students = _stored_students(view._workspace, view.course)
    if view.classes is not None:
        students = students[students["class"].isin(view.classes)]
    roster = labelled(students, view.naming).assign(**{"class": view.aliases.in_column(students["class"])})
    return (by_label(roster) if view.anonymous else roster).reset_index(drop=True)


@cached(64)
def _shown_roster(view: CourseView) -> pd.DataFrame:
    return _roster(view).assign(id="", name="") if view.anonymous else _roster(view)


@cached(64)
def _active_students(view: CourseView) -> pd.DataFrame:
    ids = _roster(view)["id"]
    return view.roster[ids.isin(course_log(view._workspace, view.course).students)]


@cached(64)
def _groups(view: CourseView) -> Groups:
    roster, log = view.roster, course_log(view._workspace, view.course)
    # Hiding names must not move anyone to another part.
    named = replace(view, naming=NAMES).roster.set_index("key")["student"]
    largest = largest_group(log.tags["concept"].nunique(), len(log.answers) / max(len(log.students), 1))
    answered = roster["key"].isin(view.active_students["key"])
    return Groups.of(roster, answered, roster["key"].map(named).astype("str"), largest)


@cached(2)
def _whole_log(view: CourseView) -> Log:
    roster = _roster(view)
    if view.classes is None and view.naming == IDS:
        return course_log(view._workspace, view.course)
    return view.log_for(roster["student"])
