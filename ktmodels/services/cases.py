"""Case studies: replaying one, and saving it with a note. That goes when its student, run or course is deleted."""

import json
import threading
from dataclasses import replace

import pandas as pd

from ktmodels.access.roles import Right
from ktmodels.access.typed_text import Typed, shown_texts
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.log import Log
from ktmodels.errors import NotFoundError, UserError
from ktmodels.insights.research.cases import ANALYSIS
from ktmodels.insights.research.replays import Case, View, replay, stored_replay, what_if
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.services.gateway import Gateway
from ktmodels.services.service import Service, requires
from ktmodels.store.curriculum import concept_names
from ktmodels.store.run_rows import StoredRun, list_runs
from ktmodels.store.workspace import new_key, timestamp

LONGEST_NOTE = 2000
_VISIBLE = "course = ? AND (? OR author = ?)"
_CASES_CACHED, _SECONDS_FOR_THE_PAGE = 64, 3


class Cases(Service):
    """A note may name a student, so only its author and owners see a case."""

    @requires(Right.RESEARCH)
    def replay(self, run: StoredRun, student: str, view: View) -> Case:
        """How the `run` traces the `student` in this `view`. Its edges have the statuses that they have now."""
        return _replayed(
            self._gateway, run, student, replace(view, step=view.first, other_run="", flipped=())
        )

    @requires(Right.RESEARCH)
    def what_if(self, run: StoredRun, student: str, view: View) -> Case:
        """As `replay`, with the answers flipped and the edges dropped that `view` names."""
        gateway, actual = self._gateway, self.replay(run, student, view)
        changed = what_if(gateway.model(run, AttendsToEdges), gateway.log_of(student), view, actual)
        return changed.reviewed(gateway.graph.read().edges)

    @requires(Right.RESEARCH)
    def through(self, other: StoredRun, student: str, view: View, case: Case) -> Case:
        """The same `student`, `view` and concepts as in `case`, through an `other` run."""
        gateway = self._gateway
        seen = replay(gateway.model(other, TracesMastery), gateway.log_of(student), view, case.concepts)
        return seen.reviewed(gateway.graph.read().edges)

    @requires(Right.RESEARCH)
    def warm_up(self, run: StoredRun, student: str) -> None:
        """Load the `run`'s network while someone reads a stored case of this `student`. That takes seconds."""
        _warm_up(run, self._gateway.model(run, Model), self._gateway.log_of(student))

    @requires(Right.RESEARCH)
    def save(self, run: StoredRun, student: str, view: View, note: str) -> None:
        """Save this `view` of how the `run` traces the `student`, with a `note`."""
        if len(note) > LONGEST_NOTE:
            raise UserError(f"The note has {len(note):,} characters. Shorten it to {LONGEST_NOTE:,}.")
        self._gateway.require_own(run.course)
        key = self._gateway.roster.set_index("student")["key"].get(student)
        view = view.renamed({name: self._aliases.stored(name) for name in view.concepts})
        with self._workspace.writing() as db:
            if not (
                db.table("students").count_where("key = ?", [key])
                and db.table("runs").count_where("key = ?", [run.key])
            ):
                raise NotFoundError("This student or run is no longer in the course. Choose another.")
            named = {
                concept: name
                for concept, name in concept_names(db, self._course.key).items()
                if name in view.concepts
            }
            db.table("cases").insert(
                {"key": new_key(), "course": self._course.key, "student": key, "run": run.key}
                | {
                    "view": {
                        "shown": vars(view),
                        "concepts": named,
                        "data_version": self._course.data_version,
                    }
                }
                | {"note": note.strip(), "created": timestamp(), "author": self._author}
            )

    @requires(Right.RESEARCH)
    def all(self) -> pd.DataFrame:
        """The saved cases, the newest first, as `key, student, run, view, note, created, dated`.

        A view's concepts have their present names. `dated` says that the course's answers have changed since, so a
        step may now be another answer.
        """
        columns = ["key", "student", "run", "view", "note", "created"]
        sql = f"SELECT {', '.join(columns)} FROM cases WHERE {_VISIBLE} ORDER BY rowid DESC"
        with self._workspace.reading() as db:
            cases = pd.DataFrame(db.execute(sql, self._asker).fetchall(), columns=columns)
            now = concept_names(db, self._course.key)
        stored = [json.loads(view) for view in cases["view"]]
        # A case from before format 5 kept no concept's key. Its run knows most of their names.
        old = any("concepts" not in each for each in stored)
        of_runs = {run.key: run.concept_names for run in list_runs(*self._place)} if old else {}
        then = [
            each.get("concepts", of_runs.get(run, {})) for each, run in zip(stored, cases["run"], strict=True)
        ]
        cases = cases.assign(
            student=cases["student"].map(self._gateway.active_students.set_index("key")["student"]),
            view=[
                View(**each["shown"])
                .renamed({name: now.get(key, name) for key, name in names.items()})
                .renamed(self._aliases.names)
                for each, names in zip(stored, then, strict=True)
            ],
            dated=[each["data_version"] != self._course.data_version for each in stored],
            note=shown_texts(self._gateway, (Typed(note, is_own=True) for note in cases["note"])),
        )
        return cases.dropna(subset="student")

    @requires(Right.RESEARCH)
    def delete(self, key: str) -> None:
        """Delete the case with this `key`, if the viewer can see it."""
        with self._workspace.writing() as db:
            db.execute(f"DELETE FROM cases WHERE {_VISIBLE} AND key = ?", [*self._asker, key])

    @property
    def _author(self) -> str:
        """With the role: what someone wrote as an owner is not for them to read as a researcher."""
        viewer = self._gateway.viewer
        return f"{viewer.role} {viewer.email}" if viewer.person else ""

    @property
    def _asker(self) -> list[object]:
        return [self._course.key, self._gateway.viewer.is_owner, self._author]


@cached(_CASES_CACHED, by=lambda gateway, run, student, view: (gateway, run.key, student, repr(view)))
def _replayed(gateway: Gateway, run: StoredRun, student: str, view: View) -> Case:
    model, log = gateway.model(run, TracesMastery), gateway.log_of(student)
    case = stored_replay(model, log, view, gateway.results(run, ANALYSIS, [student])) or replay(
        model, log, view
    )
    return case.reviewed(gateway.graph.read().edges)


@cached(COURSES_CACHED, by=lambda run, *_: run.key)
def _warm_up(run: StoredRun, model: Model, log: Log) -> None:
    thread = threading.Timer(
        _SECONDS_FOR_THE_PAGE, model.predict, [replace(log, answers=log.answers.iloc[:1])]
    )
    thread.daemon = True
    thread.start()
