"""What teachers see of their classes, the same on pages and from commands.

A group is a class or a part of one, and goes by its name in the gateway's `groups`. `run` gives the mastery, and
`at` is a moment to look back to, or None for now.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import pandas as pd

from ktmodels.access.roles import Right
from ktmodels.access.typed_text import Typed, shown_names
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.cognitive_load import WINDOW
from ktmodels.errors import UserError
from ktmodels.insights.teaching.alerts import whole_reasons
from ktmodels.insights.teaching.answer_counts import met_concepts, without_unmet
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.choices import Misconception
from ktmodels.insights.teaching.class_mastery import sorted_names
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.insights.teaching.levels import Thresholds, level_grid
from ktmodels.insights.teaching.reports import CourseDetails
from ktmodels.models.contract import TracesMastery
from ktmodels.services.gateway import Gateway
from ktmodels.services.service import Service, requires
from ktmodels.store.courses import Course, read_preference, save_preference
from ktmodels.store.logs import course_log
from ktmodels.store.run_rows import StoredRun
from ktmodels.store.workspace import Workspace

GROUPS_CACHED = 32
ALERT_COLUMNS = ["alert", "class", "student", "concept", "evidence", "reason"]
LEAST_ANSWERS_TO_WARM_UP = 500_000  # Below this, no page waits for more than a moment.
_SECONDS_FOR_THE_PAGE = 5.0  # A new browser needs the cores for that long.
_THRESHOLDS = "levels"


class Teaching(Service):
    @requires(Right.GRAPH)
    def thresholds(self) -> Thresholds:
        """The course's levels of mastery, with their names and thresholds."""
        return Thresholds(**read_preference(*self._place, _THRESHOLDS, {}))

    @requires(Right.MANAGE)
    def save_thresholds(self, thresholds: Thresholds) -> None:
        """Use these `thresholds` for the whole course."""
        save_preference(*self._place, _THRESHOLDS, asdict(thresholds))

    @requires(Right.GRAPH)
    def course_details(self) -> CourseDetails:
        """What a report says of this course."""
        course = self._course
        return CourseDetails(course.name, course.zone, course.simulated, course.credit)

    @requires(Right.STUDENTS)
    def classwork(self, groups: frozenset[str], at: pd.Timestamp | None) -> Classwork:
        """The answers that these `groups` had given by `at`. It is cached between clicks and pages."""
        return _cached_classwork(self._gateway, groups, at, self._misconceptions())

    @requires(Right.STUDENTS)
    def briefing(self, run: StoredRun, groups: frozenset[str], at: pd.Timestamp | None) -> Briefing:
        """All that is said of these `groups` together. It is cached between clicks and pages."""
        return _cached_briefing(self.classwork(groups, at), *self._basis(run, at))

    @requires(Right.STUDENTS)
    def briefings(self, run: StoredRun, class_name: str | None = None) -> Iterator[Briefing]:
        """The briefing of each group in turn, or of each that the class with this name is shown in."""
        roster = self._gateway.groups.roster
        if class_name is not None:
            roster = roster[roster["class"] == class_name]
        basis, named = self._basis(run, None), self._misconceptions()
        for group in sorted_names(roster["group"]):
            yield Briefing(_classwork(self._gateway, frozenset([group]), None, named), *basis)

    @requires(Right.STUDENTS)
    def mastery_parts(
        self, run: StoredRun, at: pd.Timestamp | None, student: str | None = None
    ) -> Iterator[pd.DataFrame]:
        """Everyone's mastery, or one `student`'s, in parts that fit in memory.

        A concept that nobody in the student's class has met has no figure.
        """
        gateway = self._gateway
        tracer, classes = gateway.tracer(run, at), gateway.roster.set_index("student")["class"]
        concepts = gateway.syllabus.tags["concept"].nunique()
        met = met_concepts(gateway.log, classes, at)
        for some in gateway.student_batches(rows_each=concepts) if student is None else [[student]]:
            log = gateway.log_for(some) if at is None else gateway.log_for(some).until(at)
            if len(log.answers):
                yield without_unmet(tracer.mastery(log, at or gateway.now), classes, met)

    @requires(Right.STUDENTS)
    def level_parts(
        self, run: StoredRun, at: pd.Timestamp | None, student: str | None = None
    ) -> Iterator[pd.DataFrame]:
        """Everyone's level on each concept, or one `student`'s, a group at a time."""
        for _, briefing in self._briefings(run, at, student):
            yield level_grid(_rows_of(briefing.mastery, student), self._gateway.roster)

    @requires(Right.STUDENTS)
    def alert_parts(
        self, run: StoredRun, at: pd.Timestamp | None, student: str | None = None
    ) -> Iterator[pd.DataFrame]:
        """All alerts, or one `student`'s, a group at a time.

        An alert about a concept has no student. Where its class is shown in parts, it names its part.
        """
        yield pd.DataFrame(columns=ALERT_COLUMNS)
        sizes = self._gateway.groups.roster.groupby("class").size()
        for group, briefing in self._briefings(run, at, student):
            found = _rows_of(briefing.alerts, student).assign(reason=whole_reasons)
            found = found.rename(columns={"kind": "alert", "how_sure": "evidence"})
            classes = briefing.work.classes
            whole = classes.iloc[0] if sizes[classes.iloc[0]] == len(classes) else group
            yield found.assign(**{"class": found["student"].map(classes).fillna(whole)})[ALERT_COLUMNS]

    @requires(Right.STUDENTS)
    def warm_up(self, run: StoredRun) -> threading.Thread | None:
        """On a large course, fill the caches of the other pages while someone reads the first.

        It happens once for these answers and this `run`. Returns the thread, which shows nothing to anyone.
        """
        return _warm_up(self._workspace, self._course, run)

    def _misconceptions(self) -> tuple[Misconception, ...]:
        """Two teachers of one class share a cache, but each reads their own names whole."""
        gateway = self._gateway
        with self._workspace.reading() as db:
            sql = "SELECT question, option, name, author FROM misconceptions WHERE course = ? ORDER BY rowid"
            rows = db.execute(sql, [self._course.key]).fetchall()
        typed = [Typed(name, author == gateway.viewer.email) for *_, name, author in rows]
        return tuple(
            Misconception(self._aliases.shown(question), self._aliases.shown(option), name)
            for (question, option, *_), name in zip(
                rows, shown_names(gateway, typed, prose=True), strict=True
            )
        )

    def _basis(
        self, run: StoredRun, at: pd.Timestamp | None
    ) -> tuple[TracesMastery, Thresholds, pd.Timestamp | None]:
        return self._gateway.tracer(run, at), self.thresholds(), at or self._gateway.now

    def _briefings(
        self, run: StoredRun, at: pd.Timestamp | None, student: str | None
    ) -> Iterator[tuple[str, Briefing]]:
        """Of each group that had answers by then. None is cached, so that a district fits in memory."""
        groups, basis, named = self._gateway.groups, self._basis(run, at), self._misconceptions()
        for group in groups.names if student is None else _rows_of(groups.roster, student)["group"]:
            work = _classwork(self._gateway, frozenset([group]), at, named)
            if len(work.answers):
                yield group, Briefing(work, *basis)


def _classwork(
    gateway: Gateway, groups: frozenset[str], at: pd.Timestamp | None, named: tuple[Misconception, ...]
) -> Classwork:
    roster = gateway.groups.roster
    members = roster[roster["group"].isin(groups)]
    log = gateway.log_for(members["student"])
    return Classwork.of(log if at is None else log.until(at), members.set_index("student")["class"], named)


_cached_classwork = cached(GROUPS_CACHED)(_classwork)


@cached(GROUPS_CACHED)
def _cached_briefing(
    work: Classwork, tracer: TracesMastery, thresholds: Thresholds, at: pd.Timestamp | None
) -> Briefing:
    return Briefing(work, tracer, thresholds, at)


def _rows_of(table: pd.DataFrame, student: str | None) -> pd.DataFrame:
    return table if student is None else table[table["student"] == student]


@cached(COURSES_CACHED, by=lambda workspace, course, run: (workspace, course.data_version, run.key))
def _warm_up(workspace: Workspace, course: Course, run: StoredRun) -> threading.Thread | None:
    if len(course_log(workspace, course).answers) < LEAST_ANSWERS_TO_WARM_UP:
        return None
    thread = threading.Timer(_SECONDS_FOR_THE_PAGE, fill_caches, (Gateway(workspace, course), run))
    thread.daemon = True
    thread.start()
    return thread


def fill_caches(gateway: Gateway, run: StoredRun) -> None:
    """What teachers need comes first. A page that meets the same error will show it."""
    with suppress(UserError):
        student = gateway.log.students[0]
        gateway.load.table([student])
        gateway.planning.planner(run).path(student, gateway.planning.request(steps=1))
        gateway.evidence.of(gateway.syllabus.edges)
        gateway.imports.leaks()
        gateway.load.overview()
        gateway.load.switch_effect(WINDOW)
