"""The one way by which pages and commands read students' data, under the names that the reader may see."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeVar

import pandas as pd

from ktmodels.data.form import ANSWER_COLUMNS
from ktmodels.data.log import Log
from ktmodels.errors import NotFoundError, UserError
from ktmodels.graph.evidence import edge_evidence, suggest_edges
from ktmodels.insights.evidence import with_evidence
from ktmodels.models.contract import TracesMastery
from ktmodels.store.answers import combined_imports, stored_answers
from ktmodels.store.courses import Course
from ktmodels.store.logs import course_log
from ktmodels.store.results import read_results
from ktmodels.store.runs import StoredRun, open_run
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace
from ktmodels.training.forecast import forecast

IDS, NAMES, HIDDEN = "ids", "names", "hidden"

Ability = TypeVar("Ability")


@dataclass(frozen=True)
class Gateway:
    """In every table from here, `student` is an id, a name or a pseudonym, as `naming` says. It is unique."""

    workspace: Workspace
    course: Course
    naming: str = IDS

    @property
    def log(self) -> Log:
        return _labelled_log(self)

    @property
    def roster(self) -> pd.DataFrame:
        """`key, student, id, name, class`, those without answers included. Hidden ids and names are empty."""
        roster = _roster(self)
        return roster.assign(id="", name="") if self.naming == HIDDEN else roster

    @property
    def students(self) -> pd.DataFrame:
        """The rows of `roster` that have answers."""
        return self.roster[self.roster["student"].isin(self.log.students)]

    @property
    def upload_numbers(self) -> pd.Series:
        """Which upload brought each of `log.answers`, counting from 0."""
        with self.workspace.reading() as db:
            answers = stored_answers(self.workspace, db, self.course.key)
        return pd.Series(dtype=int) if answers is None else answers["batch"].reindex(self.log.answers.index)

    def answers(self, students: Iterable[str] | None = None) -> pd.DataFrame:
        """In the data form, with each question's concepts and one domain, and each student's class, if any."""
        answers = (self.log if students is None else self.log.of_students(students)).answers
        tags = self.log.questions.set_index("question")["concepts"]
        if (tags != "").any():
            answers = answers.assign(concepts=answers["question"].map(tags))
        domains = self.log.tags.merge(self.log.concepts).groupby("question")["domain"]
        shared = domains.first().where(domains.nunique() == 1, "")
        if (shared != "").any():
            answers = answers.assign(domain=answers["question"].map(shared))
        classes = self.roster.set_index("student")["class"]
        if (classes != "").any():
            answers = answers.assign(**{"class": answers["student"].map(classes)})
        in_form = [column for column in ANSWER_COLUMNS if column in answers]
        return answers[[*in_form, *answers.columns.difference(in_form)]]

    def log_of(self, student: str) -> Log:
        if student not in self.log.students:
            raise NotFoundError(f"The course '{self.course.name}' has no student '{student}'.")
        return self.log.of_students([student])

    def model(self, run: StoredRun, ability: type[Ability]) -> Ability:
        model = open_run(self.workspace, run).model
        if not isinstance(model, ability):
            raise UserError(f"A {run.report.model} run does not offer this. Choose another model.")
        return model

    def mastery(
        self, run: StoredRun, students: Iterable[str] | None = None, at: pd.Timestamp | None = None
    ) -> pd.DataFrame:
        """As of `at`, or else of the course's latest answer, whoever gave it."""
        chosen = None if students is None else tuple(students)
        return _mastery(self, self._tracer(run), chosen, at or self.log.now)

    def mastery_with_evidence(
        self, run: StoredRun, students: Iterable[str], at: pd.Timestamp | None = None
    ) -> pd.DataFrame:
        return with_evidence(self.mastery(run, students, at), self.log if at is None else self.log.until(at))

    def history(self, run: StoredRun, student: str | None = None) -> pd.DataFrame:
        return self._tracer(run).history(self.log if student is None else self.log_of(student))

    def timeline(self, run: StoredRun, student: str) -> pd.DataFrame:
        return self._tracer(run).timeline(self.log_of(student))

    def results(self, run: StoredRun, analysis: str) -> dict[str, pd.DataFrame]:
        """The tables of a stored analysis; none if it is still to be made."""
        labels = self.roster.set_index("key")["student"]
        return {
            name: table.assign(student=table["student"].map(labels)) if "student" in table else table
            for name, table in read_results(self.workspace, run, analysis).items()
        }

    def with_evidence(self, edges: pd.DataFrame) -> pd.DataFrame:
        """These edges with what the answers say of them. A vote changes none of that, so it is kept."""
        wanted = edges[["source", "target", "kind"]]
        basis = (
            self.course.data_version,
            tuple(self.log.questions["concepts"]),
            tuple(map(tuple, wanted.to_numpy())),
        )
        return edges.join(_evidence(_Keyed(basis, self.log, wanted)).set_axis(edges.index))

    def suggested_edges(self, false_discovery_rate: float) -> pd.DataFrame:
        return _suggestions(self, false_discovery_rate)

    def predict(self, run: StoredRun, log: Log) -> pd.DataFrame:
        """For answers that are not stored. The course's tags come before those that `log` brings."""
        tagged = self.log.questions[self.log.questions["concepts"] != ""]
        questions = pd.concat([tagged, log.questions, self.log.questions]).drop_duplicates("question")
        concepts = pd.concat([self.log.concepts, log.concepts]).drop_duplicates("concept")
        known = Log.build(log.answers.sort_index(), questions, concepts, self.log.edges)
        return forecast(open_run(self.workspace, run), replace(known, levels=self.log.levels))

    def _tracer(self, run: StoredRun) -> TracesMastery:
        if not run.offers(TracesMastery):
            raise UserError(
                f"{run.report.model} predicts answers but gives no mastery. Choose another model."
            )
        return self.model(run, TracesMastery)


@dataclass(frozen=True)
class _Keyed:
    """Tables for a cached function, which are told apart by `key` alone."""

    key: tuple
    log: Log = field(compare=False)
    edges: pd.DataFrame = field(compare=False)


def forget_cached_data() -> None:
    """After a deletion, so that this process holds nothing of what was deleted."""
    for cache in (combined_imports, course_log, _roster, _labelled_log, _mastery, _evidence, _suggestions):
        cache.cache_clear()


@lru_cache(maxsize=4)
def _roster(gateway: Gateway) -> pd.DataFrame:
    with gateway.workspace.reading() as db:
        roster = read_students(db, gateway.course.key)
    labels = ids = roster["student"]
    if gateway.naming == HIDDEN:
        # Keys are random, so the number gives away neither the alphabet nor the order of a file.
        labels = "Student " + roster["key"].rank().astype(int).astype("str")
    elif gateway.naming == NAMES:
        names = roster["name"].replace("", None).fillna(ids)
        labels = names.mask(names.duplicated(keep=False), names + " (" + ids + ")")
    return roster.assign(id=ids, student=labels)[["key", "student", "id", "name", "class"]]


@lru_cache(maxsize=2)
def _labelled_log(gateway: Gateway) -> Log:
    log, roster = course_log(gateway.workspace, gateway.course), _roster(gateway)
    return (
        log if roster["student"].equals(roster["id"]) else log.relabelled(roster.set_index("id")["student"])
    )


@lru_cache(maxsize=8)
def _mastery(
    gateway: Gateway, tracer: TracesMastery, students: tuple[str, ...] | None, at: pd.Timestamp | None
) -> pd.DataFrame:
    return tracer.mastery(gateway.log if students is None else gateway.log.of_students(students), at)


@lru_cache(maxsize=2)
def _evidence(asked: _Keyed) -> pd.DataFrame:
    return edge_evidence(asked.log, asked.edges)


@lru_cache(maxsize=2)
def _suggestions(gateway: Gateway, false_discovery_rate: float) -> pd.DataFrame:
    return suggest_edges(gateway.log, false_discovery_rate)
