"""Learning paths for a stored course: fitting its planner, and planning for one student or a whole class."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from ktmodels.access.view import CourseView
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.aliases import Aliases
from ktmodels.data.log import Log
from ktmodels.insights.research.load_estimate import ANALYSIS
from ktmodels.insights.teaching.answer_counts import met_concepts
from ktmodels.models.contract import TracesMastery
from ktmodels.models.curriculum import Curriculum
from ktmodels.planning.class_plan import assignments
from ktmodels.planning.path import Path, WhatIf, plan_path
from ktmodels.planning.planner import Planner, sample_to_fit
from ktmodels.planning.request import Request
from ktmodels.progress import Progress, silent
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.logs import course_log
from ktmodels.store.practice import spare_questions
from ktmodels.store.results import save_results
from ktmodels.store.run_rows import StoredRun, find_run
from ktmodels.store.shown_runs import load_estimator
from ktmodels.store.workspace import Workspace


class CoursePlanner:
    """The planner for a course as it stands, with mastery from `run`."""

    def __init__(self, workspace: Workspace, view: CourseView, run: StoredRun) -> None:
        source = load_estimator(workspace, view.course)
        self._workspace, self._view, self.run = workspace, view, run
        self.load_source = source.key if source and view.results(source, ANALYSIS, students=()) else None
        self.planner = _planner(
            workspace, view.course, CourseView(workspace, view.course).tracer(run), self.load_source
        )
        if view.aliases:
            self.planner = _as_shown(self.planner, view.aliases, view.tracer(run))

    def path(self, student: str, request: Request, results: Mapping[int, bool] | None = None) -> Path:
        """The `student`'s path for this `request`, supposing these `results` at some steps. Nothing is stored."""
        log, now = _standing(self._workspace, self._view, self._view.log_of(student)), self._view.now
        loads = _loads(self._workspace, self._view, self.load_source, log)
        (learner,) = self.planner.learners(log, now, loads, self._met)
        return plan_path(self.planner, learner, request, WhatIf(log, results or {}, now))

    def assignments(
        self, students: Sequence[str], request: Request, progress: Progress = silent
    ) -> dict[str, pd.DataFrame]:
        """The tables of `class_plan.assignments` for this `request`, for the `students` with these keys."""
        workspace, view = self._workspace, self._view
        chosen = view.roster.loc[view.roster["key"].isin(list(students)), "student"]
        log = _standing(workspace, view, view.log_for(chosen))
        loads = _loads(workspace, view, self.load_source, log)
        return assignments(self.planner, log, request, view.now, loads, progress, self._met)

    def job_arguments(self, students: Sequence[str], request: Request) -> dict[str, Any]:
        """The arguments of `plan_class` for these `students`' keys and this `request`.

        Their `name` changes with anything that changes the paths.
        """
        wishes = self._view.aliases.reversed.in_json(asdict(request))
        arguments = {"run": self.run.key, "students": sorted(students), "request": wishes}
        basis = json.dumps([arguments, self._view.course.revision, self.load_source])
        return arguments | {"name": f"plans {hashlib.sha256(basis.encode()).hexdigest()}"}

    @property
    def _met(self) -> pd.DataFrame:
        return self._view.aliases.in_table(_met(self._workspace, self._view.course))


def plan_class(
    workspace: Workspace,
    course: str,
    *,
    run: str,
    students: Sequence[str],
    request: Mapping[str, Any],
    name: str,
    progress: Progress = silent,
) -> str:
    """Store the tables of `assignments` as the run's analysis of this name."""
    with workspace.reading() as db:
        view = CourseView(workspace, course_with_key(db, course))
    planning = CoursePlanner(workspace, view, find_run(workspace, course, run))
    keys = view.roster.set_index("student")["key"]
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in request.items()
    }
    tables = planning.assignments(students, Request(**fields), progress)
    keyed = {title: table.assign(student=table["student"].map(keys)) for title, table in tables.items()}
    save_results(workspace, view.course, planning.run, name, keyed)
    return ""


def _basis(workspace: Workspace, course: Course, *rest: object) -> tuple:
    """What a planner rests on. A vote that accepts nothing, or an edit of the roster, is no part of it."""
    log = course_log(workspace, course)
    names = (
        tuple(log.concepts["concept"].tolist()),
        len(log.questions),
        withdrawn_questions(workspace, course),
    )
    return workspace, course.data_version, course.graph_version, names, *rest


@cached(COURSES_CACHED, by=_basis)
def _planner(workspace: Workspace, course: Course, tracer: TracesMastery, load_source: str | None) -> Planner:
    """Fitted on the whole course, so that a path is the same whoever asks. It holds nothing of any one student."""
    view = CourseView(workspace, course)
    log = _standing(workspace, view, view.log)
    return Planner.fit(log, tracer, _loads(workspace, view, load_source, sample_to_fit(log)))


withdrawn_questions = cached(COURSES_CACHED)(spare_questions)


@cached(COURSES_CACHED)
def _as_shown(planner: Planner, aliases: Aliases, tracer: TracesMastery) -> Planner:
    """With the same numbers for questions and concepts, and so with the same paths."""
    curriculum = Curriculum.from_facts(aliases.in_json(planner.material.curriculum.to_facts()))
    return replace(planner, tracer=tracer, material=replace(planner.material, curriculum=curriculum))


def _standing(workspace: Workspace, view: CourseView, log: Log) -> Log:
    withdrawn = list(map(view.aliases.shown, withdrawn_questions(workspace, view.course)))
    return (
        replace(log, questions=log.questions[~log.questions["question"].isin(withdrawn)])
        if withdrawn
        else log
    )


@cached(COURSES_CACHED)
def _met(workspace: Workspace, course: Course) -> pd.DataFrame:
    log = course_log(workspace, course)
    return met_concepts(log, log.classes)


def _loads(workspace: Workspace, view: CourseView, source: str | None, log: Log) -> pd.DataFrame | None:
    return (
        view.results(find_run(workspace, view.course.key, source), ANALYSIS, log.students).get("answers")
        if source
        else None
    )
