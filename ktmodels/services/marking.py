"""Putting marks right, by a new key or one at a time, and naming the misconceptions behind wrong answers.

Every change to marks is recorded, can be undone, and refreshes mastery.
"""

from typing import Any

import numpy as np
import pandas as pd
from sqlite_utils import Database

from ktmodels.access.grants import confirm
from ktmodels.access.roles import Right, refusal
from ktmodels.access.typed_text import Typed, require_shown_whole, shown_texts
from ktmodels.data.log import credit_of
from ktmodels.data.responses import Options
from ktmodels.errors import NotFoundError, UserError
from ktmodels.services.service import Service, requires
from ktmodels.store.answers import stored_answers
from ktmodels.store.grading import Grading, answer_cells, responses_to, right_in_files
from ktmodels.store.journal import ChangedMeanwhileError, survivors
from ktmodels.store.logs import changing, course_answers, stored_course
from ktmodels.store.students import read_students
from ktmodels.store.workspace import new_key, timestamp
from ktmodels.wording import counted, out_of, quoted

LONGEST_MISCONCEPTION = 120
_CHANGES = ["key", "question", "student", "change", "author", "created", "undone", "undone_by", "in_force"]


class Marking(Service):
    @requires(Right.STUDENTS)
    def changes(self) -> pd.DataFrame:
        """The changes to keys, and to the marks of students in view, the newest first.

        The columns are `key, question, student, change, author, created, undone, undone_by, in_force, undoable`.
        A change of key has no student. One that is not `in_force` was undone, or its answers have since been
        taken out or regraded by a file.
        """
        gateway, course = self._gateway, self._course.key
        with self._workspace.reading() as db:
            keys, marks = (
                list(db.table(name).rows_where("course = ?", [course]))
                for name in ("key_changes", "corrections")
            )
            survivor = survivors(db, "students", course) if marks else {}
        labels = gateway.roster.set_index("key")["student"]
        rows = [row | {"student": "", "change": self._key_change(row)} for row in keys] + [
            row | {"student": labels[survivor[row["student"]]], "change": _correction(row)}
            for row in marks
            if survivor[row["student"]] in labels.index
        ]
        table = pd.DataFrame(rows, columns=_CHANGES).astype("str").fillna("")
        table["question"] = self._aliases.in_column(table["question"])
        if not gateway.may(Right.NAMES):
            table = table.assign(author="", undone_by="")
        allowed = np.where(table["student"] == "", gateway.may(Right.MANAGE), gateway.may(Right.CORRECT))
        return (
            table.assign(
                in_force=table["key"].isin(stored_course(self._workspace, self._course).changes_in_force),
                undoable=allowed & (table["undone"] == ""),
            )
            .sort_values("created", kind="stable")
            .iloc[::-1]
        )

    @requires(Right.MANAGE)
    def change_key(self, question: str, option: str, *, keep_old: bool = False) -> str:
        """Give full marks for this `option` of the `question` in every class, and say what that changed.

        Unless `keep_old`, the answers that had full marks lose them. The change also holds for later files that
        were marked by the old key. Marks that were corrected one by one stay as they are.
        """
        (workspace, course), (question, option) = self._place, self._aliases.all_stored([question, option])
        with changing(workspace, course) as db:
            confirm(db, self._gateway.viewer)
            answers, given, options = self._responses(db, question, option)
            own = answers[answers["question"] == question]
            before = credit_of(Grading.of(db, course).applied(own)[0])
            key = new_key()
            row = {
                "question": question,
                "option": options.as_listed(option),
                "keeps_old": keep_old,
                "file_key": db.execute(
                    "SELECT answer_key FROM questions WHERE course = ? AND question = ?", [course, question]
                ).fetchone()[0],
                "old": sorted({name for _, name in right_in_files(given)}),
            }
            self._insert(db, "key_changes", key, row)
            gain = credit_of(Grading.of(db, course).applied(own)[0]) - before
            if not gain.any():
                raise ChangedMeanwhileError(
                    f"{quoted(option)} is marked right already, so no mark would change."
                )
            counts = {"gained": int((gain > 0).sum()), "lost": int((gain < 0).sum())}
            db.table("key_changes").update(key, counts)
        self._queue_refresh()
        unknown = len(own) - len(given) - own.reindex(columns=["blank"])["blank"].eq(True).sum()
        left = f" The files don't say what was given in {counted(unknown, 'answer')}, whose marks stay."
        return self._key_change(row | counts) + (left if unknown else "")

    @requires(Right.CORRECT)
    def correct(
        self, student: str, question: str, marks: float, *, attempt: int = 1, seen: float | None = None
    ) -> None:
        """Give these `marks` to the `student`, by key, for their answer to the `question` at this `attempt`.

        It is refused if the answer no longer has the marks that were `seen`. It holds until a later file gives
        that answer another mark.
        """
        (workspace, course), question = self._place, self._aliases.stored(question)
        with changing(workspace, course) as db:
            confirm(db, self._gateway.viewer)
            own = course_answers(workspace, db, course).log.of_students([self._id_in_view(db, student)])
            places = np.flatnonzero(own.answers["question"] == question)
            if not 1 <= attempt <= len(places):
                raise NotFoundError(
                    f"This student has no such answer to {quoted(question)}. It may just have been removed."
                )
            place = places[attempt - 1]
            was, maximum = own.credit[place], own.max_marks[place]
            if not 0 <= marks <= maximum:
                raise UserError(f"Give from 0 to {maximum:g} marks for {quoted(question)}.")
            if np.isclose(marks, was * maximum):
                raise UserError(f"That answer has {out_of(marks, maximum)} already.")
            if seen is not None and not np.isclose(seen, was * maximum):
                raise ChangedMeanwhileError(
                    f"Someone has just changed this mark to {out_of(was * maximum, maximum)}. Look at it again."
                )
            stored: pd.DataFrame = stored_answers(workspace, db, course)
            answer = stored.iloc[[own.answers.index[place]]]
            (cells,) = answer_cells(answer).to_dict("records")
            (known,) = db.table("students").rows_where(
                "course = ? AND student = ?", [course, cells["student"]]
            )
            shares = {
                "in_file": credit_of(answer)[0],
                "was": was,
                "credit": marks / maximum,
                "out_of": maximum,
            }
            self._insert(db, "corrections", new_key(), cells | shares | {"student": known["key"]})
        self._queue_refresh()

    @requires(Right.CORRECT)
    def undo(self, key: str) -> None:
        """Take back the change with this `key`. It stays in the record. A change of key takes the right to make one."""
        course, viewer = self._course.key, self._gateway.viewer
        with changing(*self._place) as db:
            confirm(db, viewer)
            table = "corrections" if db.table("corrections").count_where("key = ?", [key]) else "key_changes"
            rows = list(
                db.table(table).rows_where("key = ? AND course = ? AND undone IS NULL", [key, course])
            )
            if not rows:
                raise ChangedMeanwhileError("That has already been undone.")
            if table == "corrections":
                self._id_in_view(db, survivors(db, "students", course)[rows[0]["student"]])
            else:
                self._gateway.require(Right.MANAGE)
            db.table(table).update(key, {"undone": timestamp(), "undone_by": viewer.email})
        self._queue_refresh()

    @requires(Right.CORRECT)
    def name_misconception(self, question: str, option: str, name: str) -> None:
        """Give the mistake behind this wrong `option` of the `question` a `name`. An empty one removes its name.

        To change a colleague's takes the right to manage the course.
        """
        name, course = " ".join(name.split()), self._course.key
        question, option = self._aliases.all_stored([question, option])
        if len(name) > LONGEST_MISCONCEPTION:
            raise UserError(f"Keep the misconception's name to {LONGEST_MISCONCEPTION} characters.")
        with changing(*self._place) as db:
            confirm(db, self._gateway.viewer)
            options = self._responses(db, question, option)[2]
            rows, others = list(db.table("misconceptions").rows_where("course = ?", [course])), []
            require_shown_whole(self._gateway, name, [row["name"] for row in rows])
            for row in rows:
                if (row["question"], options.name(row["option"])) != (question, options.name(option)):
                    others.append(row["name"])
                elif self._gateway.may(Right.MANAGE) or row["author"] == self._gateway.viewer.email:
                    db.table("misconceptions").delete((course, row["question"], row["option"]))
                else:
                    raise refusal("change a misconception that someone else named")
            if name:
                # A colleague's spelling must not confirm a guess at a student whom the viewer can't see.
                known = {*others} & {*shown_texts(self._gateway, map(Typed, others))}
                alike = [other for other in others if other.casefold() == name.casefold()]
                name = next((other for other in alike if other in known), name)
                row = {"question": question, "option": options.as_listed(option), "name": name}
                db.table("misconceptions").insert(
                    row | {"course": course, "author": self._gateway.viewer.email}
                )

    def _responses(
        self, db: Database, question: str, option: str
    ) -> tuple[pd.DataFrame, pd.DataFrame, Options]:
        """The stored answers, and `responses_to` the `question`, which must have this `option`."""
        answers = stored_answers(self._workspace, db, self._course.key)
        for row in db.table("questions").rows_where(
            "course = ? AND question = ?", [self._course.key, question]
        ):
            if answers is not None:
                given, options = responses_to(answers, question, row["options"])
                if options.name(option) in {*given["option"], *map(options.name, options.listed)}:
                    return answers, given, options
        raise NotFoundError(
            f"Nobody gave {quoted(option)} for {quoted(question)}, and it is not one of its options."
        )

    def _id_in_view(self, db: Database, student: str) -> str:
        """Read afresh, since the student may have moved to another class."""
        students = read_students(db, self._course.key).set_index("key")
        if student not in students.index or not self._gateway.sees_class(students.at[student, "class"]):
            raise NotFoundError("That student is not in your classes.")
        return students.at[student, "student"]

    def _insert(self, db: Database, table: str, key: str, row: dict[str, Any]) -> None:
        stamp = {
            "key": key,
            "course": self._course.key,
            "author": self._gateway.viewer.email,
            "created": timestamp(),
        }
        db.table(table).insert(stamp | row)

    def _sees(self, question: str, response: str) -> bool:
        gateway = self._gateway
        if gateway.anonymous or gateway.classes is None:
            return not gateway.anonymous
        question, response = map(self._aliases.shown, (question, response))
        listed = gateway.syllabus.questions.set_index("question")["options"].get(question, "")
        given, options = responses_to(gateway.log.answers, question, listed)
        return options.name(response) in {*given["option"], *map(options.name, options.listed)}

    def _key_change(self, row: dict[str, Any]) -> str:
        # What was only accepted may be one student's own words.
        hidden = not row["option"] or (
            row["keeps_old"] and len(row["option"]) > 1 and not self._sees(row["question"], row["option"])
        )
        option = "A typed answer" if hidden else quoted(self._aliases.shown(row["option"]))
        return (
            f"{option} is {'right too' if row['keeps_old'] else 'the key'}: "
            f"{counted(row['gained'], 'answer')} gained marks, and {row['lost']:,} lost them."
        )


def _correction(row: dict[str, Any]) -> str:
    was, now = (out_of(row[share] * row["out_of"], row["out_of"]) for share in ("was", "credit"))
    return f"The mark was corrected from {was} to {now}."
