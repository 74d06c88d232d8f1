"""What ASSISTments' 2009 and 2012 logs share: a row for each problem attempted, and each of its skills."""

from collections.abc import Mapping

import pandas as pd

from ktmodels.data.readers.answers import answers_from
from ktmodels.data.readers.formats.columns import export_rows, find_columns
from ktmodels.data.readers.formats.skills import gather_skills
from ktmodels.data.readers.numbers import read_numbers
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet

_COLUMNS = {
    "student": "user_id",
    "question": "problem_id",
    "correct": "correct",
    "class": "student_class_id",
    "hints": "hint_count",
    "attempts": "attempt_count",
    "concepts": "skill_id skill_name skill",
    "skill_name": "skill_name skill",
    "original": "original",
    "milliseconds": "ms_first_response",
}
_JOINED_IDS = r"[0-9]+(?:_[0-9]+)+"


def read_problem_logs(sheet: Sheet, options: ReadOptions, own_columns: Mapping[str, str]) -> Reading:
    """Among `own_columns`, `order` numbers the attempts."""
    rows = export_rows(sheet, options, find_columns(sheet, _COLUMNS | dict(own_columns)))
    if "concepts" not in options.mapping:
        _name_skills(rows)
    attempts = pd.DataFrame({field: rows[field] for field in ("order", "student", "question")})
    repeated = attempts.duplicated() & (rows["order"] != "")
    rows.skip_where(repeated, "It repeats an answer, as the file does for each further skill.")
    rows.sort(read_numbers(rows, "order"))
    milliseconds = read_numbers(rows, "milliseconds")
    return answers_from(
        rows,
        seconds=milliseconds.where(milliseconds >= 0) / 1000,
        scaffolds=1 - read_numbers(rows, "original"),
    )


def _name_skills(rows: Rows) -> None:
    """The collapsed release writes `11_24`; other rows say what each of those ids is called."""
    skills = pd.DataFrame({"id": rows["concepts"], "name": rows["skill_name"]}).drop_duplicates()
    several = skills["id"].str.fullmatch(_JOINED_IDS)
    names = dict(skills[~several & ~skills["name"].isin(["", "NA"])].to_numpy())
    joined_ids = set(skills["id"][several])

    def split(cell: str) -> list[str]:
        ids = cell.split("_") if cell in joined_ids else [cell]
        return [names.get(skill, skill) for skill in ids if skill not in ("", "NA")]

    gather_skills(rows, split)
