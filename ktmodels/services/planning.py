"""Learning paths and practice: what a teacher asks for, the plans, and the files to hand out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ktmodels.access.pseudonyms import HIDDEN
from ktmodels.access.roles import Right, refusal
from ktmodels.access.view import CourseView
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.matching.practice_order import marks_to_set
from ktmodels.errors import UserError
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.insights.teaching.levels import SECURE
from ktmodels.insights.teaching.questions import CHECK_KEY, question_table
from ktmodels.jobs import starting
from ktmodels.jobs.planning import CoursePlanner, withdrawn_questions
from ktmodels.planning.handouts import paper, quizzes
from ktmodels.planning.handouts.handout import Handout
from ktmodels.planning.handouts.items import items_of
from ktmodels.planning.request import Request
from ktmodels.services.service import Service, requires
from ktmodels.store import jobs
from ktmodels.store.courses import Course, change_preference, read_preference
from ktmodels.store.logs import course_log
from ktmodels.store.practice import save_quizzes
from ktmodels.store.run_rows import StoredRun
from ktmodels.store.shown_runs import load_estimator
from ktmodels.store.workspace import Workspace
from ktmodels.wording import quoted

__all__ = ["EXCLUDED", "PINNED", "CoursePlanner", "Planning"]

PINNED, EXCLUDED = "pinned", "excluded"
_OF_THE_COURSE = "excluded_questions"
# A page can wait for so many paths.
_STUDENTS_AT_ONCE = 40


class Planning(Service):
    @requires(Right.GRAPH)
    def questions(self) -> pd.DataFrame:
        """The course's questions that a path may use: none is left by an undone import, or is a spare copy."""
        questions, withdrawn = (
            self._gateway.syllabus.questions,
            withdrawn_questions(self._workspace, self._course),
        )
        shown = list(map(self._aliases.shown, withdrawn))
        return questions[~questions["question"].isin(shown)] if shown else questions

    @requires(Right.GRAPH)
    def excluded_questions(self) -> list[str]:
        """The questions that no path of the course may use."""
        return self._still_there(read_preference(*self._place, _OF_THE_COURSE, []))

    @requires(Right.MANAGE)
    def exclude_questions(self, questions: Sequence[str], allowed: Collection[str] = ()) -> None:
        """Keep these `questions` out of every path too, and let those that are `allowed` back in."""
        change_preference(*self._place, _OF_THE_COURSE, partial(self._changed, questions, allowed), [])

    @requires(Right.STUDENTS)
    def wishes(self) -> dict[str, Any]:
        """What the viewer last asked for on the page, with their own `PINNED` and `EXCLUDED` questions.

        A pin lapses while its question is excluded.
        """
        saved = read_preference(*self._place, self._own_wishes(), {})
        excluded = self._still_there(saved.get(EXCLUDED, []))
        barred = {*excluded, *self.excluded_questions()}
        pinned = [question for question in self._still_there(saved.get(PINNED, [])) if question not in barred]
        return self._aliases.in_json(saved) | {PINNED: pinned, EXCLUDED: excluded}

    @requires(Right.STUDENTS)
    def save_wishes(self, **wishes: object) -> None:
        """Keep these `wishes` for the viewer's next visit."""
        stored = self._aliases.reversed.in_json(wishes)  # A goal may be an untagged question.
        change_preference(*self._place, self._own_wishes(), lambda saved: saved | stored, {})

    @requires(Right.STUDENTS)
    def change_list(self, name: str, added: Sequence[str], removed: Collection[str] = ()) -> None:
        """Change the viewer's own list of questions with this `name`, which is `PINNED` or `EXCLUDED`."""

        def change(saved: dict[str, Any]) -> dict[str, Any]:
            return saved | {name: self._changed(added, removed, saved.get(name, []))}

        change_preference(*self._place, self._own_wishes(), change, {})

    @requires(Right.STUDENTS)
    def request(self, *, excluded: Sequence[str] = (), **wishes: Any) -> Request:
        """A `Request` of these `wishes`, with the course's thresholds, and its exclusions added to `excluded`."""
        thresholds = self._gateway.teaching.thresholds()
        # Mastery bands go by the rounded percentage.
        shaky, secure = ((whole - 0.5) / 100 for whole in (thresholds.shaky, thresholds.secure))
        level = thresholds.names[thresholds.starts.index(thresholds.secure)]
        word = Request.secure_word if level == SECURE else f"at the level {quoted(level)}"
        excluded = (*self.excluded_questions(), *excluded)
        return Request(shaky=shaky, secure=secure, secure_word=word, excluded=excluded, **wishes)

    @requires(Right.STUDENTS)
    def load_estimator(self) -> StoredRun | None:
        """The run whose estimate of load paths use, once it has analysed the present answers."""
        run = load_estimator(self._workspace, self._course)
        return run and self._as_shown([run])[0]

    @requires(Right.STUDENTS)
    def planner(self, run: StoredRun) -> CoursePlanner:
        """The planner for the viewer's students, with mastery from this `run`."""
        return CoursePlanner(self._workspace, self._gateway, run)

    @requires(Right.STUDENTS)
    def class_plan(
        self, run: StoredRun, students: Sequence[str], request: Request
    ) -> dict[str, pd.DataFrame]:
        """The tables of `CoursePlanner.assignments`. For very many `students` there are none until a job has run."""
        planner = self.planner(run)
        name = planner.job_arguments(students, request)["name"]
        if len(students) > _STUDENTS_AT_ONCE:
            return self._gateway.results(run, name)
        return _assignments(self._gateway, name, planner, students, request)

    @requires(Right.STUDENTS)
    def start_class_plan(self, run: StoredRun, students: Sequence[str], request: Request) -> jobs.Job:
        """Start a job that plans this `request` for the `students` with these keys, with mastery from `run`."""
        if not set(students) <= set(self._gateway.roster["key"]):
            raise refusal("plan for other students than your own")
        arguments = self.planner(run).job_arguments(students, request)
        return starting.start_job(
            *self._place, jobs.PLAN, author=self._gateway.viewer.email, once=True, **arguments
        )

    @requires(Right.STUDENTS)
    def handout(self, plan: Mapping[str, pd.DataFrame], format: str, *, together: bool) -> Handout:
        """The practice in a `plan`, in this `format`. With `together`, all get the same questions."""
        gateway, course = self._gateway, self._course
        everyone = gateway.groups.students
        groups = everyone.loc[everyone["student"].isin(plan["students"]["student"]), "group"]
        work, marks = gateway.teaching.classwork(frozenset(groups), None), _marks(self._workspace, course)
        marks = {self._aliases.shown(question): most for question, most in marks.items()}
        items = items_of(self.questions(), plan["steps"]["question"], work.log.answers, marks, self._aliases)
        items |= {each: replace(items[each], doubted=True) for each in _doubted_keys(work) if each in items}
        details, basis = gateway.teaching.course_details(), course.key + course.data_version
        return Handout.of(
            details, plan, items, format=format, together=together, basis=basis, aliases=self._aliases
        )

    @requires(Right.NAMES)
    def mark_sheet(self, handout: Handout) -> bytes:
        """The workbook in which to type the marks for a `handout` on paper. It is dated now."""
        gateway = self._gateway
        if gateway.anonymous:
            raise UserError("A mark sheet has the students' ids. Switch off Hide names to download it.")
        # The practice must come after the answers that it was planned from.
        time = gateway.now and max(pd.Timestamp.now("UTC"), gateway.now + pd.Timedelta(minutes=1))
        ids = gateway.roster.set_index("student")["id"].to_dict()
        return paper.mark_sheet(handout, ids, time and time.tz_convert(self._course.zone))

    @requires(Right.STUDENTS)
    def quiz_file_refusal(self, handout: Handout) -> str:
        """Why there is no `quiz_file`, or "". Its results would come back under aliases."""
        for item in handout.items:
            if self._aliases.stand_for_any([item.question, item.text, *item.options, *item.right]):
                cure = "Switch off Hide names, or exclude" if self._gateway.naming == HIDDEN else "Exclude"
                return f"A student's name is hidden in {quoted(item.question)}. {cure} it to get the quiz."
        return ""

    @requires(Right.STUDENTS)
    def quiz_file(self, handout: Handout) -> bytes:
        """The file for Moodle or Canvas. Its quizzes are recorded, so that their results will be known."""
        if fault := self.quiz_file_refusal(handout):
            raise UserError(fault)
        keys = self._gateway.roster.set_index("student")["key"]
        given = {handout.quiz_of(items): keys[students].tolist() for items, students in handout.sets.items()}
        save_quizzes(*self._place, given)
        return quizzes.quiz_file(handout)

    def _own_wishes(self) -> str:
        return f"path_wishes {self._gateway.viewer.email}"

    def _still_there(self, saved: list[str]) -> list[str]:
        questions, saved = self.questions()["question"], list(map(self._aliases.shown, saved))
        there = set(questions[questions.isin(saved)]) if saved else set()
        return [question for question in saved if question in there]

    def _changed(self, added: Sequence[str], removed: Collection[str], saved: list[str]) -> list[str]:
        added, removed = self._aliases.all_stored(added), self._aliases.all_stored(removed)
        return [question for question in dict.fromkeys([*saved, *added]) if question not in removed]


@cached(64, by=lambda view, name, *_: (view, name))
def _assignments(
    view: CourseView, name: str, planner: CoursePlanner, students: Sequence[str], request: Request
) -> dict[str, pd.DataFrame]:
    return planner.assignments(students, request)


@cached(COURSES_CACHED)
def _doubted_keys(work: Classwork) -> list[str]:
    table = question_table(work.choices)
    return table.loc[table["verdict"] == CHECK_KEY, "question"].tolist()


@cached(COURSES_CACHED, by=lambda workspace, course: (workspace, course.data_version))
def _marks(workspace: Workspace, course: Course) -> dict[str, float]:
    return marks_to_set(course_log(workspace, course).answers)
