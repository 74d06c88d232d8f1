"""A course at a glance."""

import pandas as pd

from ktmodels.data.form import ACCEPTED, PROPOSED
from ktmodels.data.log import Log
from ktmodels.wording import counted


def course_counts(log: Log) -> dict[str, int]:
    links = {"Accepted links": ACCEPTED, "Proposed links": PROPOSED}
    statuses = log.edges["status"].value_counts()
    return {
        "Students": len(log.students),
        "Answers": len(log.answers),
        "Questions": len(log.questions),
        "Concepts": len(log.concepts),
    } | {label: int(statuses[status]) for label, status in links.items() if status in statuses}


def describe_answers(answers: pd.DataFrame) -> str:
    """Enough to check that a file is the one that was meant."""
    students, questions = (counted(answers[noun].nunique(), noun) for noun in ("student", "question"))
    times = answers["timestamp"].dropna() if "timestamp" in answers else pd.Series()
    days = (
        dict.fromkeys(f"{time.day} {time:%b %Y}" for time in (times.min(), times.max())) if len(times) else []
    )
    return ", ".join([students, questions, *([" to ".join(days)] if days else [])])


def untagged_questions(log: Log) -> int:
    return int((log.questions["concepts"] == "").sum())
