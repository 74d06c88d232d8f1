"""Adding files to a course: all of them, or nothing."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.banks.bank import Bank
from ktmodels.data.coding import coded_alike, decoded_column
from ktmodels.data.form import ACCEPTED, STATEMENT
from ktmodels.data.leaks import repeated_per_concept
from ktmodels.data.log import Log
from ktmodels.data.matching.answers import REGRADE, SAME_ROW, Addition, compare, digest_of
from ktmodels.data.matching.practice import as_practice, earlier_exports
from ktmodels.data.matching.practice_order import OrderError
from ktmodels.data.matching.quizzes import (
    is_one_export,
    place_quiz,
    related_answers,
    with_known_maxima,
    with_stored_assignments,
    with_stored_questions,
    without_student_names,
)
from ktmodels.data.matching.rosters import match_roster
from ktmodels.data.matching.struck import with_struck_ids
from ktmodels.data.matching.students import match_shared_ids, match_students
from ktmodels.data.matching.withdrawals import withdrawn_by
from ktmodels.data.matching.wordings import with_own_wordings
from ktmodels.data.readers import FORMAT_NAMES, Reading
from ktmodels.data.readers.formats.question_ids import asked_in, with_known_questions
from ktmodels.data.readers.parts import letters
from ktmodels.errors import AmbiguityError, UnusableFileError
from ktmodels.store import journal
from ktmodels.store.answers import AnswerReader, packed, write_packed
from ktmodels.store.banks import save_bank, with_bank_descriptions
from ktmodels.store.curriculum import IMPORTED, read_questions, save_concepts, save_edges, save_questions
from ktmodels.store.grading import Grading
from ktmodels.store.layouts import layout_to_store
from ktmodels.store.logs import data_versions
from ktmodels.store.practice import read_quizzes
from ktmodels.store.students import (
    adopt_ids,
    merged_ids,
    merges_joining,
    read_students,
    save_other_ids,
    save_students,
    stored_ids,
    students_of,
)
from ktmodels.store.workspace import Workspace, query_table
from ktmodels.wording import counted, listed

EVERY_FILE = ""

_REGRADES_STAND = (
    "It was imported before. If a later file regraded it, those marks stand until that is undone."
)
_TO_CORRECT = "To correct a date, undo this import and import the corrected file."
_NONE_MATCHED = (
    "None of its columns holds an id that the course has, so all of its students are new. If they should be the "
    "course's, undo this import and add a column with the ids that the Students tab shows."
)
_MOST_SCREENED = 200_000
_SURPRISING_GAP = pd.Timedelta(days=240)
# A list of concepts sets their spelling and order, so it goes first.
_ORDER = ("concepts", "questions", "answers", "edges", "students")


@dataclass(frozen=True)
class Receipt:
    """What one file brought to the course. `warnings` are notes on what may be a mistake in it.

    `answers` counts those that it added or updated, and `withdrawn` those that it took back.
    """

    name: str
    summary: str
    notes: Sequence[str]
    skipped: pd.DataFrame
    warnings: Sequence[str] = ()
    table: str = "answers"
    answers: int = 0
    withdrawn: int = 0

    @staticmethod
    def outcome(course: str, receipts: Sequence["Receipt"]) -> str:
        """Say what the files with these `receipts` did to the `course` of this name. Only answers are “imported”."""
        if any(receipt.answers for receipt in receipts):
            return f"Imported into {course}."
        if withdrawn := sum(receipt.withdrawn for receipt in receipts):
            return f"Withdrew {counted(withdrawn, 'answer')} from {course}. No answers were added."
        if tables := dict.fromkeys(receipt.table for receipt in receipts if receipt.table != "answers"):
            return f"Saved {' and '.join(tables)} in {course}. No answers were added."
        return f"No answers were added to {course}."


@dataclass(frozen=True)
class Uploader:
    """`email` is empty without sign-in. The rest are their replies to an AmbiguityError, apart from `same_words`,
    which says what questions are that are worded like another quiz's. `orders` has a reply by file name, and
    under `EVERY_FILE` that for the others.
    """

    email: str
    repeats: str | None
    namesakes: str | None
    shared_ids: str | None = None
    same_words: str | None = None
    practice: str | None = None
    orders: Mapping[str, str] = field(default_factory=dict)


def add_files(
    workspace: Workspace, db: Database, course: str, readings: Sequence[Reading], uploader: Uploader
) -> list[Receipt]:
    """Add the `readings` within the caller's transaction, and return a receipt for each, in their order."""
    readings = [_with_known_questions(db, course, reading, readings) for reading in readings]
    several = sum(reading.answers is not None for reading in readings) > 1
    # Among several files, a reply is for those that raise the question, not for known ones.
    at_first, receipts = replace(uploader, repeats=None, practice=None) if several else uploader, {}
    reader = AnswerReader(workspace, db, course)
    for reading in sorted(
        readings,
        key=lambda each: (isinstance(each, Bank), _ORDER.index(each.table), getattr(each, each.table).empty),
    ):
        try:
            with db.atomic():
                receipts[reading] = _add_file(workspace, db, course, reading, at_first, reader)
        except AmbiguityError as error:
            if at_first == uploader or isinstance(error, OrderError):
                raise
            receipts[reading] = _add_file(workspace, db, course, reading, uploader, reader)
    return [receipts[reading] for reading in readings]


def _with_known_questions(db: Database, course: str, reading: Reading, beside: Sequence[Reading]) -> Reading:
    """A table of questions is first of all about the answers that come with it."""
    if reading.table != "questions" or isinstance(reading, Bank):
        return reading
    return with_known_questions(reading, asked_in(beside), read_questions(db, course)["question"])


def _add_file(
    workspace: Workspace,
    db: Database,
    course: str,
    reading: Reading,
    uploader: Uploader,
    reader: AnswerReader,
) -> Receipt:
    if reading.answers is not None:
        with ThreadPoolExecutor() as background:
            return _add_answers(workspace, db, course, reading, uploader, reader, background)
    if isinstance(reading, Bank):
        return _add_bank(db, course, reader.answers(), reading, uploader)
    untouched = [table for table in ("questions", "edges", "students") if getattr(reading, table) is None]
    contents, warnings = counted(len(getattr(reading, reading.table)), reading.table.removesuffix("s")), []
    if reading.table == "students" and reading.students is not None:
        known = query_table(db, "SELECT student FROM students WHERE course = ?", course)["student"].astype(
            "str"
        )
        rows = len(reading.students)
        reading, matched = match_roster(known, reading)
        if len(known):
            contents += f" ({matched:,} matched the course's {len(known):,}, {rows - matched:,} new)"
            warnings += [_NONE_MATCHED] * (not matched)
    with journal.journalled(db, course, journal.IMPORT, uploader.email, untouched=untouched) as action:
        _save_tables(db, course, reading)
        if reading.questions is not None:
            action.questions = reading.questions["question"].tolist()
        if reading.table == "questions" and (stored := reader.answers()) is not None:
            warnings += _repeats_for_concepts(db, course, stored)
        return replace(_recorded(action, reading, contents), warnings=warnings)


def _add_bank(
    db: Database, course: str, stored: pd.DataFrame | None, bank: Bank, uploader: Uploader
) -> Receipt:
    """It comes after the other files, since it gives words to the questions that they bring."""
    answered = set() if stored is None else set(stored["question"].unique())
    with journal.journalled(
        db, course, journal.IMPORT, uploader.email, untouched=["edges", "students"]
    ) as action:
        action.questions, contents, matches, warnings = save_bank(db, course, bank, answered)
        return replace(_recorded(action, bank, contents), notes=[*bank.notes, *matches], warnings=warnings)


def _add_answers(
    workspace: Workspace,
    db: Database,
    course: str,
    reading: Reading,
    uploader: Uploader,
    reader: AnswerReader,
    background: ThreadPoolExecutor,
) -> Receipt:
    """The digest and the file are made in the `background`, beside the catalogue's work."""
    only_voids = reading.coded_answers.empty
    digest = background.submit(digest_of, reading)
    since = _since_same_marks(db, course, digest)
    if only_voids:
        since = [row for row in since if row["digest"] == digest.result()]
    elif uploader.repeats is not None:
        since = []
    if since and (receipt := _if_known(db, reading, since, digest)):
        return receipt
    stored, untouched = reader.answers(), ["questions", *["edges"] * (reading.edges is None)]
    with journal.journalled(db, course, journal.IMPORT, uploader.email, untouched=untouched) as action:
        reading, addition = _placed(db, course, stored, reading, uploader, only_details=bool(since))
        addition, withdrawn = _with_voids(stored, reading, addition, reader.voided)
        # Also if it adds nothing: its answers must stay when the file that first brought them is undone.
        content = background.submit(packed, addition.rows)
        described = [] if reading.questions is None else reading.questions["question"].tolist()
        action.watch_questions([*described, *addition.answers["question"].cat.categories.tolist()])
        _save_tables(db, course, reading, addition.answers)
        receipt = _recorded(action, reading, _describe(reading, addition, withdrawn))
    # A merge can hide a stored answer that this file has again.
    overlaps = addition.new < len(addition.answers) or bool(
        withdrawn or merged_ids(db, course) or reader.voided
    )
    is_news = addition.new or addition.updated or withdrawn or reading.voided
    versions = [] if is_news else data_versions(db, course)
    file = write_packed(workspace, content.result())
    db.table("imports").insert(
        {
            "key": action.key,
            "course": course,
            **file,
            "digest": digest.result(),
            **_time_cells(reading),
            "overlaps": overlaps,
            "regrades": addition.updated + withdrawn + (addition.new if since else 0),
            "adds_nothing_to": versions[-1] if versions else "",
            "rests_on_merges": " ".join(merges_joining(db, course, addition.stood_in_for)),
            "layout": layout_to_store(db, course, reading),
            "voids": "\n".join(reading.voided),
        }
    )
    warnings = [*_doubtful_dates(stored, reading), *_repeats_for_concepts(db, course, addition.answers)]
    receipt = replace(receipt, notes=[*receipt.notes, *_changed_keys(db, course, addition.answers)])
    return replace(receipt, warnings=warnings, answers=addition.new + addition.updated, withdrawn=withdrawn)


def _changed_keys(db: Database, course: str, answers: pd.DataFrame) -> list[str]:
    changed = dict.fromkeys(change.question for change in Grading.of(db, course).keys)
    if questions := [question for question in changed if (answers["question"] == question).any()]:
        return [
            f"The key of {listed(questions, most=5)} was changed in this course. Responses in this file that were "
            "marked by the old key are regraded too. Questions has the change, and its undo."
        ]
    return []


def _with_voids(
    stored: pd.DataFrame | None, reading: Reading, addition: Addition, voided: Collection[str]
) -> tuple[Addition, int]:
    """Count no answer as new whose statement is `voided` already, and count all that the file takes back."""
    if voided and STATEMENT in addition.answers:
        dead = min(int(addition.answers[STATEMENT].isin(list(voided)).sum()), addition.new)
        addition = replace(addition, new=addition.new - dead, unchanged=addition.unchanged + dead)
    withdrawn = 0 if addition.withdrawn is None else len(addition.withdrawn)
    if reading.voided and stored is not None and STATEMENT in stored:
        withdrawn += int(stored[STATEMENT].isin(list(reading.voided)).sum())
    if not addition.new and withdrawn == (0 if stored is None else len(stored)):
        raise UnusableFileError(
            f"{reading.name} only takes answers back, and would leave the course with none. Import it together "
            "with a file of answers, or undo the imports that it voids."
        )
    return addition, withdrawn


def _repeats_for_concepts(db: Database, course: str, answers: pd.DataFrame) -> list[str]:
    """The reader can't see these copies where a table of questions, or each row, names all the concepts."""
    if not answers["occurrence"].any():
        return []
    students = answers["student"].array
    some = answers[students.codes <= len(students.categories) * _MOST_SCREENED // len(answers)]
    same = some.filter([*SAME_ROW, "correct"])
    repeats = repeated_per_concept(Log.build(same, read_questions(db, course)))
    return [f"{repeats} {repeats.CURE}"] if repeats else []


def _time_cells(reading: Reading) -> dict[str, object]:
    return {"zoned": reading.times.zoned, "offsets": dict(reading.times.offsets)}


def _recorded(action: journal.Action, reading: Reading, contents: str) -> Receipt:
    summary = f"{contents}; {counted(len(reading.skipped), 'row')} skipped. {reading.blanks_note}".strip()
    action.summary = f"{reading.name}: {summary}"
    return Receipt(reading.name, summary, reading.notes, _skipped(reading), table=reading.table)


def _since_same_marks(db: Database, course: str, digest: Future[str]) -> list[dict]:
    """The imports since the first that had the same marks. A course's first file need not wait for its `digest`."""
    if not db.execute("SELECT 1 FROM imports WHERE course = ? LIMIT 1", [course]).fetchall():
        return []
    sql = """SELECT * FROM imports WHERE course = :course AND rowid >= (
            SELECT min(rowid) FROM imports WHERE course = :course AND instr(digest || ' ', :marks || ' ') = 1
        ) ORDER BY rowid"""
    return list(db.query(sql, {"course": course, "marks": digest.result().partition(" ")[0]}))


def _has_marks(row: Mapping[str, Any], digest: Future[str]) -> bool:
    return bool(row["digest"].partition(" ")[0] == digest.result().partition(" ")[0])


def _if_known(db: Database, reading: Reading, since: list[dict], digest: Future[str]) -> Receipt | None:
    """None if the file has details that it lacked then, as where an earlier release left out its blanks."""
    if since[0]["zoned"] is None:
        db.table("imports").update(since[0]["key"], _time_cells(reading))
    same = [row for row in since if _has_marks(row, digest)]
    if same[-1]["digest"] != digest.result():
        return None
    answers = reading.coded_answers
    summary = _describe(reading, Addition(answers, new=0, updated=0, unchanged=len(answers)), 0)
    notes = [_REGRADES_STAND] if any(row["overlaps"] for row in since if row not in same) else []
    return Receipt(reading.name, f"{summary}. Nothing changed.", notes, _skipped(reading))


def _placed(
    db: Database,
    course: str,
    stored: pd.DataFrame | None,
    reading: Reading,
    uploader: Uploader,
    *,
    only_details: bool,
) -> tuple[Reading, Addition]:
    """A file of answers in the course's own ids, and what it adds."""
    if reading.coded_answers.empty:
        return reading, compare(None, reading.coded_answers, name=reading.name)
    repeats = REGRADE if only_details else uploader.repeats
    reading = _with_known_students(db, course, stored, reading, uploader)
    if is_one_export(reading):
        roster = query_table(db, "SELECT student, name, class FROM students WHERE course = ?", course)
        reading = without_student_names(roster, stored, partial(read_questions, db, course), reading)
    is_gradebook = reading.format == FORMAT_NAMES["canvas-gradebook"]
    if not is_gradebook:
        reading = with_struck_ids(stored, reading, repeats)
    related = related_answers(stored, reading)
    if is_gradebook:
        # It has one mark for each student and assignment, under Canvas's own ids.
        reading, repeats = with_stored_assignments(related, reading), REGRADE
    elif stored is not None and (own := _as_practice(db, course, stored, reading, uploader)):
        # Its questions are earlier quizzes' too, but it can be a copy only of its own earlier export.
        related = related_answers(stored, own)
        reading = place_quiz(earlier_exports(related, own), own, repeats)
    elif related is not None and len(related):
        reading = place_quiz(related, with_stored_questions(related, reading), repeats)
        reading = with_own_wordings(
            related, partial(read_questions, db, course), reading, uploader.same_words
        )
    reading = with_bank_descriptions(db, course, stored, with_known_maxima(related, reading))
    merged = merged_ids(db, course)
    addition = compare(
        stored,
        reading.coded_answers,
        name=reading.name,
        repeats=repeats,
        merged=merged,
        only_details=only_details,
    )
    withdrawn = withdrawn_by(reading.withdrawn, stored, addition, repeats=repeats, merged=merged)
    return reading, replace(addition, withdrawn=withdrawn)


def _as_practice(
    db: Database, course: str, stored: pd.DataFrame, reading: Reading, uploader: Uploader
) -> Reading | None:
    questions = partial(read_questions, db, course)
    order = uploader.orders.get(reading.name, uploader.orders.get(EVERY_FILE))
    return as_practice(read_quizzes(db, course), stored, questions, reading, uploader.practice, order)


def _with_known_students(
    db: Database, course: str, stored: pd.DataFrame | None, reading: Reading, uploader: Uploader
) -> Reading:
    if (roster := read_students(db, course)).empty:
        return reading
    people = students_of(reading.coded_answers) if reading.students is None else reading.students
    ids = stored_ids(db, course, people["student"])
    if adopted := adopt_ids(db, course, stored, people["student"]):
        roster = read_students(db, course)
    # Those who have answers already keep the ids that they have.
    known = set(roster["student"].tolist()) if ids else set()
    ids = {given: own for given, own in ids.items() if given not in known}
    if adopted or ids:
        note = f"Found {counted(adopted + len(ids), 'student')} on the roster by another of its columns."
        reading = replace(reading.renamed(student=ids), notes=[*reading.notes, note])
        people = people.assign(student=people["student"].map(ids).astype("str").fillna(people["student"]))
    reading = match_shared_ids(roster, stored, reading, people, uploader.shared_ids)
    return match_students(roster, stored, reading, uploader.namesakes)


def _doubtful_dates(stored: pd.DataFrame | None, reading: Reading) -> list[str]:
    own = reading.coded_answers.filter(["student", "timestamp"])
    if "timestamp" not in own:
        return []
    earlier = [] if stored is None or "timestamp" not in stored else [stored[list(own)]]
    course = pd.concat(coded_alike([*earlier, own]), ignore_index=True)
    if notes := reading.stray_notes(course):
        return [f"{note} {_TO_CORRECT}" for note in notes]
    if not earlier:
        return []
    # A wrong year on a whole file looks just like next year's cohort, so only its sender can tell.
    (first, last), (start, end) = (table["timestamp"].agg(["min", "max"]) for table in (*earlier, own))
    if start - last > _SURPRISING_GAP or first - end > _SURPRISING_GAP:
        cell = "".join(f", as with {cells[0]}" for cells in list(reading.times.examples.values())[:1])
        return [f"Check the year: its dates are many months from the course's others{cell}. {_TO_CORRECT}"]
    return []


def _skipped(reading: Reading) -> pd.DataFrame:
    skipped = reading.skipped
    if reading.unit == "column":
        skipped = skipped.assign(line=skipped["line"].map(letters))
    return skipped.rename(columns={"line": reading.unit})


def _save_tables(db: Database, course: str, reading: Reading, answers: pd.DataFrame | None = None) -> None:
    if reading.concepts is not None:
        save_concepts(db, course, reading.concepts, firm=reading.table == "concepts")
    if reading.questions is not None:
        save_questions(db, course, reading.questions, firm=reading.table == "questions")
    if reading.edges is not None:
        given = reading.edges["status"].replace("", ACCEPTED)
        save_edges(db, course, reading.edges.assign(given=given), origin=IMPORTED)
    if answers is not None:
        questions = decoded_column(answers["question"].unique())
        answered = pd.DataFrame({"question": questions})
        save_questions(db, course, answered, firm=False)
        save_students(db, course, students_of(answers), firm=False)
    if reading.students is not None:
        save_students(db, course, reading.students, firm=reading.table == "students")
        if "other_ids" in reading.students:
            save_other_ids(db, course, reading.students)


def _describe(reading: Reading, addition: Addition, withdrawn: int) -> str:
    answers = addition.answers
    if reading.coded_answers.empty:
        return f"{counted(len(reading.voided), 'statement')} voided, {counted(withdrawn, 'answer')} withdrawn"
    students, questions = (
        counted(len(answers[name].cat.categories), name) for name in ("student", "question")
    )
    summary = f"{counted(len(answers), 'answer')} of {students} to {questions}"
    if addition.new < len(answers):
        summary += (
            f" ({addition.new:,} new, {addition.updated:,} updated, {addition.unchanged:,} already here)"
        )
    return f"{summary}; {counted(withdrawn, 'earlier answer')} withdrawn" if withdrawn else summary
