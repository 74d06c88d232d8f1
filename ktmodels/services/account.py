"""What one viewer does across a workspace: opening and starting courses, giving roles, and backups."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from ktmodels.access import accounts, grants
from ktmodels.access.pseudonyms import IDS
from ktmodels.access.roles import AT_THE_MACHINE, Grant, Right, Viewer
from ktmodels.errors import NotFoundError, UserError
from ktmodels.models.registry import added_models
from ktmodels.store.added_models import add_model, remove_model
from ktmodels.store.courses import Course, course_named, find_course
from ktmodels.store.workspace import Workspace

if TYPE_CHECKING:  # Slow to import, and not every command needs them.
    from ktmodels.data.aliases import Aliases
    from ktmodels.data.readers import Reading
    from ktmodels.services.gateway import Gateway
    from ktmodels.store.importing import Receipt
    from ktmodels.store.restoring import Restored


@dataclass(frozen=True)
class Account:
    """A workspace as one viewer may use it. A page gets it from `Server.accounts`."""

    _workspace: Workspace
    viewer: Viewer = AT_THE_MACHINE

    @classmethod
    def at_the_machine(cls, folder: str | None = None, *, create: bool = True) -> Self:
        """All rights in the workspace in `folder`, for a command. Without `create`, nothing is read or made yet."""
        return cls(Workspace.open(folder) if create else Workspace.at(folder))

    @staticmethod
    def has_workspace(folder: str | None = None) -> bool:
        """Whether the workspace in `folder` has been made yet."""
        return Workspace.at(folder).catalogue.exists()

    @staticmethod
    def leaving_no_empty_workspace(folder: str | None = None) -> AbstractContextManager[None]:
        """If the block fails, take away a workspace in `folder` that it made and left empty."""
        return Workspace.at(folder).removed_if_made_in_vain()

    def courses(self, right: Right = Right.GRAPH) -> list[Course]:
        """The courses in which the viewer has this `right`: real ones first, and then the newest first."""
        grants.confirm_viewer(self._workspace, self.viewer)
        return grants.visible_courses(self._workspace, self.viewer, right)

    def course_names(self, courses: Sequence[Course], naming: str = IDS) -> dict[str, str]:
        """By key, what these `courses` are called without any student whom the viewer or the `naming` hides."""
        from ktmodels.access.typed_text import shown_course_name
        from ktmodels.access.view import CourseView

        grants.confirm_viewer(self._workspace, self.viewer)
        names: dict[str, str] = {}
        for course in courses:
            name = shown_course_name(CourseView(self._workspace, course, naming, self.viewer))
            # A page tells its choices apart by their words.
            is_taken = name != course.name and name in {*names.values(), *(each.name for each in courses)}
            names[course.key] = f"{name} ({len(names) + 1})" if is_taken else name
        return names

    def find(self, name: str) -> Course:
        """The course with this `name`. If there is none, the error lists them all, so this is for owners."""
        self._require_owner("look up any course")
        return find_course(self._workspace, name)

    def open(self, course: Course, naming: str = IDS) -> "Gateway":
        """Open a `course`. Its students are labelled as `naming` says, if the viewer may see who they are."""
        from ktmodels.services.gateway import Gateway

        grants.confirm_viewer(self._workspace, self.viewer)
        return Gateway(self._workspace, course, naming, self.viewer)

    def import_files(
        self,
        name: str,
        readings: Sequence["Reading"],
        *,
        repeats: str | None = None,
        namesakes: str | None = None,
        shared_ids: str | None = None,
        same_words: str | None = None,
        practice: str | None = None,
        order: str | Mapping[str, str] | None = None,
        must_be_new: bool = False,
        simulated: bool = False,
        credit: str = "",
        zone: str | None = None,
        browser_zone: str | None = None,
        refresh: bool = True,
    ) -> tuple[Course, list["Receipt"]]:
        """Add all of the `readings`, or none, to the course with this `name`. It is created if need be.

        `repeats`, `namesakes`, `shared_ids`, `practice` and `order` are replies to an earlier AmbiguityError. `order`
        is for every file, or has one for each by its name. `same_words` says whether questions worded like another
        quiz's are the "same" or "different". `must_be_new` refuses a name that is taken, and `simulated` and `credit`
        describe a new course. `zone` sets the course's time zone, and `browser_zone` is the one to fall back on.
        With `refresh`, a job then brings mastery up to date.
        The teacher of only some classes adds only their students' answers.
        """
        from ktmodels.jobs import starting
        from ktmodels.store.class_imports import add_class_files
        from ktmodels.store.importing import EVERY_FILE, Uploader, add_files
        from ktmodels.store.logs import record_change, save_zone
        from ktmodels.store.mentions import rename_quizzes_named_after_students

        workspace = self._workspace
        orders = {EVERY_FILE: order} if isinstance(order, str) else order or {}
        uploader = Uploader(self.viewer.email, repeats, namesakes, shared_ids, same_words, practice, orders)
        readings, aliases = self._as_stored(name, readings)
        with aliases.in_refusals(), workspace.sweeping(), workspace.writing() as db:
            if must_be_new and course_named(db, name):
                raise UserError(
                    "This server has a course with that name already. Choose another name, or if the course "
                    "is yours, pick it under Add to."
                )
            key = grants.course_to_fill(db, self.viewer, name, simulated=simulated, credit=credit).key
            # A teacher who has just started the course has no grant for it in `viewer` yet, and so no classes.
            if classes := self.viewer.classes(key):
                if zone is not None:
                    self.viewer.require(Right.MANAGE, key)
                receipts = add_class_files(workspace, db, key, readings, uploader, classes)
            else:
                save_zone(db, key, chosen=zone, browser=browser_zone)
                receipts = add_files(workspace, db, key, readings, uploader)
                rename_quizzes_named_after_students(workspace, db, key)
            course = record_change(db, key)
        if refresh:
            starting.refresh_if_behind(workspace, key)
        return course, [
            replace(
                each,
                notes=[*map(aliases.in_sentence, each.notes)],
                warnings=[*map(aliases.in_sentence, each.warnings)],
            )
            for each in receipts
        ]

    def grants(self) -> pd.DataFrame:
        """Who has which role, with the columns of `access.grants.list_grants`."""
        return grants.list_grants(self._workspace, self.viewer)

    def grant(
        self, emails: Sequence[str], role: str, course: str | None = None, classes: Sequence[str] = ()
    ) -> None:
        """Give these `emails` a `role` in the `course` with this key. A teacher's can be limited to `classes`."""
        grants.grant(self._workspace, self.viewer, emails, role, course, classes)

    def revoke(
        self, email: str, role: str | None = None, course: str | None = None, classes: Sequence[str] = ()
    ) -> int:
        """Take back the grants of this `email` that match `role`, `course` and `classes`, and count them."""
        return grants.revoke(self._workspace, self.viewer, email, role, course, classes)

    def revoke_grants(self, held: Sequence[Grant]) -> None:
        """Take back exactly the grants in `held`."""
        grants.revoke_grants(self._workspace, self.viewer, held)

    def hand_over(self, email: str, *, keep_roles: bool = False) -> int:
        """Free this `email` for another person, who gets none of its work, and its roles only with `keep_roles`.

        Returns how many roles it had.
        """
        return accounts.hand_over(self._workspace, self.viewer, email, keep_roles=keep_roles)

    def rebind(self, email: str | None) -> int:
        """Let the holder of this `email`, or of every address, come back with a new account. Returns how many."""
        return accounts.rebind(self._workspace, self.viewer, email)

    def added_models(self) -> dict[str, str]:
        """Where the code is of each model that was added to the workspace, by name."""
        self._require_owner("see where models' code is")
        return added_models(self._workspace.added_models)

    def add_model(self, reference: str) -> str:
        """Run the code at a `reference` such as `mine.py:MyModel`, offer its model to all, and return its name."""
        self._require_owner("add a model, whose code would run on this server")
        return add_model(self._workspace, reference)

    def remove_model(self, name: str) -> None:
        """Stop offering the added model with this `name`."""
        self._require_owner("remove a model")
        remove_model(self._workspace, name)

    def back_up(self, file: str | Path, *, overwrite: bool = False) -> list[Course]:
        """Write the workspace to `file`, which may exist only with `overwrite`, and return its courses."""
        from ktmodels.store.backup import back_up

        self._require_owner("back up this server")
        folder = self._workspace.folder
        # A mistyped folder must not give an empty backup.
        if not self._workspace.catalogue.exists():
            raise NotFoundError(f"There is no workspace in {folder}. Name yours with --workspace.")
        return back_up(Workspace.open(folder), file, overwrite=overwrite)

    def restore(
        self,
        file: str | Path,
        *,
        replace: bool = False,
        keep: str | None = None,
        discard: bool = False,
        deletions_from: Sequence[str | Path] = (),
        skip_damaged: bool = False,
    ) -> "Restored":
        """Make the workspace hold the backup in `file`. `store.restoring.restore` explains most other parameters.

        A backup with records that can't be read is refused, unless `skip_damaged` leaves those out.
        """
        from ktmodels.services.vetting import vet
        from ktmodels.store.restoring import restore

        self._require_owner("restore a backup")
        return restore(
            file,
            self._workspace.folder,
            replace=replace,
            keep=keep,
            discard=discard,
            deletions_from=deletions_from,
            vet=lambda backup, verdicts: vet(backup, verdicts, skip_damaged=skip_damaged),
        )

    def _as_stored(self, name: str, readings: Sequence["Reading"]) -> tuple[Sequence["Reading"], "Aliases"]:
        """The `readings` without any aliases of the course with this `name`, and those that the viewer has there."""
        from ktmodels.access import material
        from ktmodels.data.aliases import NO_ALIASES

        with self._workspace.reading() as db:
            grants.confirm(db, self.viewer)
            course = course_named(db, name)
        if course is None or Right.UPLOAD not in self.viewer.rights(course.key):
            return readings, NO_ALIASES
        classes = self.viewer.classes(course.key)
        own = material.class_aliases(self._workspace, course, classes) if classes else NO_ALIASES
        if any(map(material.may_have_aliases, readings)):
            known = own if classes else material.course_aliases(self._workspace, course)
            readings = [material.as_stored(reading, known) for reading in readings]
        return readings, own

    def _require_owner(self, wish: str) -> None:
        self.viewer.require_owner(wish)
        grants.confirm_viewer(self._workspace, self.viewer)
