"""Who each row of a classroom export is."""

import re
from collections.abc import Mapping

import pandas as pd

from ktmodels.data.readers.answers import note_doubtful_ids
from ktmodels.data.readers.cells import keyword
from ktmodels.data.readers.fields import key, ranked_names
from ktmodels.data.readers.formats.quiz_names import within_quiz
from ktmodels.data.readers.roster import full_names
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet, numbered
from ktmodels.errors import AmbiguityError
from ktmodels.wording import counted, listed, quoted

NAME_COLUMNS = {
    field: " ".join(name for rank in ranked_names("students", field) for name in sorted(rank))
    for field in ("name", "first_name", "last_name", "class")
}

# What a form's unscored question asks for. The first pattern that fits decides.
_ASKS_FOR = {
    "": r"teacher|tutor|parent|guardian|school|partner|team|professeur|lehrer|profesor",
    "email": r"e-?mail|courriel|correo",
    "student": r"\bid\b|student (?:number|no)\b|roll (?:number|no)\b|username|matrikel",
    "name": r"(?:first|given).*(?:last|family|surname)|(?:last|surname).*first|prénom.*\bnom|\bnom\b.*prénom"
    r"|nombres?.*apellido|vor.*nachname|name and|name &",
    "first_name": r"first ?name|given name|forename|prénom|vorname",
    "last_name": r"last ?name|surname|family name|nachname|apellido",
    "class": r"\b(?:class|section|period|group|homeroom|classe|klasse|clase|grupo)\b",
}
_NAME = r"\b(?:name|nom|nombre|nome|naam)\b"
_LONGEST_PERSONAL_QUESTION = 10


def personal_field(text: str) -> str:
    """The field that a question such as "What is your name?" fills, or ""."""
    if len(text.split()) > _LONGEST_PERSONAL_QUESTION:
        return ""
    patterns = [*_ASKS_FOR.items(), ("name", _NAME)]
    return next((field for field, pattern in patterns if re.search(pattern, keyword(text))), "")


def is_plainly_personal(text: str) -> bool:
    """Such a question is not a test of knowledge, even where it was given points by mistake."""
    return key(text).removeprefix("whatis").removeprefix("your") in {
        *("name", "fullname", "firstname", "lastname", "surname", "studentname"),
        *("email", "emailaddress", "studentid"),
    }


def personal_columns(sheet: Sheet, unscored: Mapping[str, str]) -> dict[str, str]:
    """Field -> column, from a form's unscored questions (column -> text) that somebody answered."""
    found: dict[str, str] = {}
    for column, text in unscored.items():
        if (sheet.cells[column] != "").any() and (field := personal_field(text)):
            found.setdefault(field, column)
    if "email" in found:
        found["student"] = found.pop("email")
    return found


def email_column(sheet: Sheet, among: list[str]) -> dict[str, str]:
    """`student` -> the first of these columns that holds addresses, whatever its header."""
    columns = [column for column in among if sheet.cells[column].str.fullmatch(r"\S+@\S+").any()]
    return {"student": columns[0]} if columns else {}


def ask_who_answered(rows: Rows, unscored: Mapping[str, str]) -> None:
    """Returns where the form names its students, or has no question that could."""
    if rows.mapping.keys() & {"student", "name", "first_name", "last_name"} or rows.options.mapping:
        return
    answers = {column: rows.sheet.cells[column] for column in unscored}
    if varied := [
        column for column, cells in answers.items() if 2 * cells[cells != ""].nunique() > len(cells)
    ]:
        raise AmbiguityError(
            f"{rows.sheet.name} has no column that is plainly the student's name or address. "
            f"Which column is the field “student”? It could be {listed(varied)}.",
            option="mapping",
        )


def identify(rows: Rows, *, retakes: bool, anonymous: tuple[str, pd.Series] | None = None) -> pd.DataFrame:
    """`student, name, class` for each row. Where a row has no id, its name stands in.

    retakes: a student can have several rows, so a repeated name is probably one student.
    anonymous: the quiz's name and each row's time, for formats in which nameless rows are real responses.
    """
    names = full_names(rows)
    nameless = (rows["student"] == "") & (names == "")
    if anonymous is None:
        rows.skip_where(nameless, "It names no student.")
        names = names[~nameless]
    ids, classes = rows["student"], rows["class"]
    by_name = (ids == "") & (names != "")
    ids = ids.mask(by_name, _tell_apart(rows, names[by_name], classes[by_name], retakes=retakes))
    if anonymous is not None and nameless.any():
        ids = ids.mask(nameless, _anonymous_ids(rows, nameless, *anonymous))
    note_doubtful_ids(rows, "student", ids)
    return pd.DataFrame({"student": ids, "name": names.mask(by_name, ids), "class": classes}, dtype="str")


def _tell_apart(rows: Rows, names: pd.Series, classes: pd.Series, *, retakes: bool) -> pd.Series:
    if not names.duplicated().any():
        return names
    spelled = classes.map(key).mask(classes == "")
    in_several = (spelled.groupby(names).transform("nunique") > 1) & (classes != "")
    first_spelling = classes.groupby([names, spelled.fillna("")]).transform("first")
    ids = names.mask(in_several, names + " (" + first_spelling + ")")
    if retakes and (again := ids[ids.duplicated()].unique()).size:
        rows.notes.append(
            f"{listed(again, most=10)} answered more than once, which was read as one student's retakes. "
            "If two students share a name, change one of them in the file."
        )
    elif not retakes:
        ids = pd.Series(numbered(ids.tolist()), index=ids.index, dtype="str")
    if (changed := ids != names).any():
        kept = ids[names.isin(names[changed])].unique()
        rows.notes.append(
            f"Kept students who share a name apart, as {listed(kept, most=10)}. "
            "A column of ids would tell them apart in every file."
        )
    return ids


def _anonymous_ids(rows: Rows, nameless: pd.Series, quiz: str, times: pd.Series) -> pd.Series:
    numbers = times.reindex(rows.lines).rank(method="first", na_option="bottom")[nameless]
    ids = numbers.map(lambda number: within_quiz(quiz, f"response {number:.0f}"))
    rows.notes.append(
        f"No student is named in {counted(len(ids), 'response')}. "
        f"Each counts as a student of its own, such as {quoted(ids.iloc[0])}."
    )
    return ids
