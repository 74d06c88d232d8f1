"""The plain values that services take and return. None of them leads to a workspace."""

from ktmodels.store.courses import MAX_NAME_LENGTH, Course
from ktmodels.store.curriculum import DRAWN, IMPORTED, SIMULATOR
from ktmodels.store.editing import Edit
from ktmodels.store.importing import EVERY_FILE, Receipt
from ktmodels.store.jobs import (
    ANALYSE,
    CANCELLED,
    DONE,
    FAILED,
    INTERRUPTED,
    PLAN,
    PROPOSE,
    RUNNING,
    STUDY,
    TRAIN,
    Job,
)
from ktmodels.store.naming import LONGEST_NAME
from ktmodels.store.records import Damaged
from ktmodels.store.reviewing import RATINGS, StoredGraph
from ktmodels.store.run_rows import LOADED, StoredRun
from ktmodels.store.studies import StoredStudy

__all__ = [
    "ANALYSE",
    "CANCELLED",
    "DONE",
    "DRAWN",
    "EVERY_FILE",
    "FAILED",
    "IMPORTED",
    "INTERRUPTED",
    "LOADED",
    "LONGEST_NAME",
    "MAX_NAME_LENGTH",
    "PLAN",
    "PROPOSE",
    "RATINGS",
    "RUNNING",
    "SIMULATOR",
    "STUDY",
    "TRAIN",
    "Course",
    "Damaged",
    "Edit",
    "Job",
    "Receipt",
    "StoredGraph",
    "StoredRun",
    "StoredStudy",
]
