"""A course at a glance."""

from ktmodels.data.log import Log


def course_counts(log: Log) -> dict[str, int]:
    return {
        "Students": len(log.students),
        "Answers": len(log.answers),
        "Questions": len(log.questions),
        "Concepts": len(log.concepts),
        "Edges": len(log.edges),
    }


def untagged_questions(log: Log) -> int:
    return int((log.questions["concepts"] == "").sum())
