"""A roster: each student's id, name and class."""

import pandas as pd

from ktmodels.data.readers.curriculum import each_once
from ktmodels.data.readers.mapping import require, settle_mapping
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet


def read_students(sheet: Sheet, options: ReadOptions) -> Reading:
    mapping = settle_mapping(sheet, "students", options.mapping)
    if not mapping.keys() & {"name", "first_name", "last_name"}:
        require(sheet, mapping, "student")
    rows = Rows(sheet, mapping, options)
    rows.skip_closing_total()
    if "student" in rows:
        rows.reject_empty("student")
    else:
        rows.reject(rows.lines[full_names(rows) == ""], "It has no name.", cure="Fill in the names.")
        rows.notes.append("It has no column of ids, so each name is its student's id.")
    names = full_names(rows)
    students = pd.DataFrame(
        {"student": rows["student"] if "student" in rows else names, "name": names, "class": rows["class"]}
    )
    cure = "Keep one row for each student, and give students who share a name an id each."
    return rows.reading("students", students=each_once(rows, students, "student", cure))


def full_names(rows: Rows) -> pd.Series:
    joined = (rows["first_name"] + " " + rows["last_name"]).str.strip()
    return joined.mask(rows["name"] != "", rows["name"])
