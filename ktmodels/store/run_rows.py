"""A course's trained models, as the catalogue's rows describe them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database

from ktmodels.errors import UserError
from ktmodels.models.contract import ReadsProposals, TracesMastery
from ktmodels.models.registry import model_class
from ktmodels.models.settings import changed_settings, written_settings
from ktmodels.store import naming
from ktmodels.store.courses import Course
from ktmodels.store.files import DamagedError
from ktmodels.store.records import Records
from ktmodels.store.workspace import Workspace
from ktmodels.training.report import Report
from ktmodels.training.splits import split_name

TRAINED, UPDATED, LOADED = "trained", "updated", "loaded"
_JSON_COLUMNS = ("report", "abilities", "concept_names", "chosen_settings")


@dataclass(frozen=True)
class StoredRun:
    """A run's row. The versions are those of the course that it saw; a loaded run has none.

    `abilities` names its model's base classes, so that a page can ask what it offers without importing torch.
    `concept_names` are by key, as they were then. One `by_researcher` reaches teachers only if it is published.
    `author` is the address of whoever trained or loaded it on a page with sign-in.
    """

    key: str
    course: str
    report: Report
    origin: str
    abilities: Sequence[str]
    concept_names: Mapping[str, str]
    created: str
    data_version: str | None = None
    graph_version: str | None = None
    proposals_version: str | None = None
    by_researcher: bool = False
    teaching_version: str | None = None
    replacement_begun: bool = False
    name: str = ""
    author: str = ""
    chosen_settings: Mapping[str, object] | None = None
    _seen: str = field(default="[]", repr=False)

    @property
    def seen_students(self) -> list[str]:
        """The keys of those that it learned from. Decoded on demand: pages list runs often, and never ask."""
        with suppress(TypeError, ValueError):
            keys = json.loads(self._seen)
            if all(isinstance(key, str) for key in keys):
                return keys
        raise DamagedError(
            f"The catalogue's record of the run {self.id} is damaged. Train it again, and delete this one."
        )

    @property
    def id(self) -> str:
        return naming.short_id(self.key)

    @property
    def changes(self) -> str:
        """The settings that are not the model's defaults. Only a run from before 0.3.0 needs its model's code."""
        if self.chosen_settings is not None or self.report.default_settings:
            return written_settings(self.chosen_settings or {})
        try:
            return written_settings(changed_settings(model_class(self.report.model), self.report.settings))
        except UserError:
            return "other settings"

    @property
    def split(self) -> str:
        return split_name(self.report.protocol)

    @property
    def label(self) -> str:
        made = f"{self.origin}{' by a researcher' * self.by_researcher} {naming.to_the_minute(self.created)}"
        details = [f"seed {self.report.seed}", self.changes, self.split, made]
        return naming.label_of(self, self.report.model, details)

    @property
    def is_old(self) -> bool:
        """Trained here by release 0.2.0 or an earlier one, whose mastery did not follow the class."""
        return self.teaching_version is None and self.origin != LOADED

    @property
    def code_warning(self) -> str:
        """A sentence if the run is of a researcher's own model, whose code has since changed or gone."""
        try:
            return self.report.code and self.report.code_warning(model_class(self.report.model))
        except UserError:
            return f"The code of {self.report.model} is not in this workspace, or does not load. An owner can add it."

    def offers(self, ability: type) -> bool:
        """Whether the run's model has this `ability`, such as TracesMastery."""
        return ability.__name__ in self.abilities

    def changes_since(self, course: Course) -> list[str]:
        """What has changed in the course since this run was trained on it."""
        changed = {
            "answers": self.data_version != course.data_version,
            "graph": self.graph_version != course.graph_version
            or (self.offers(ReadsProposals) and self.proposals_version != course.proposals_version),
        }
        # New students bring their classes, which is no news beside their answers.
        if self.offers(TracesMastery) and self.teaching_version and not changed["answers"]:
            changed["classes, time zone or reteaching"] = course.teaching_version not in (
                "",
                self.teaching_version,
            )
        return [part for part in changed if changed[part] and self.origin != LOADED]


def _decode(db: Database, row: dict[str, Any]) -> StoredRun:
    report, abilities, names, chosen = (json.loads(row[column] or "null") for column in _JSON_COLUMNS)
    if not (
        isinstance(abilities, list)
        and all(isinstance(text, str) for text in (*abilities, *names.values()))
        and isinstance(chosen, dict | None)
        and {row["by_researcher"], row["replacement_begun"]} <= {0, 1}
        and row["seen_students"].endswith("]")
    ):
        raise ValueError("a cell does not fit its column")
    row["_seen"] = row.pop("seen_students")
    row |= zip(_JSON_COLUMNS, (Report.from_dict(report), abilities, names, chosen), strict=True)
    return StoredRun(**row)


RUNS = Records(
    "runs",
    "run",
    "Models",
    "To get it back, train it again, or load its file, runs/{key}.zip in the workspace.",
    _decode,
    lambda run: run.seen_students,
)


def list_runs(workspace: Workspace, course: str) -> list[StoredRun]:
    """The `course`'s runs, the newest first."""
    with workspace.reading() as db:
        return RUNS.sound(db, course)


def find_run(workspace: Workspace, course: str, key: str) -> StoredRun:
    with workspace.reading() as db:
        return RUNS.find(db, course, key)
