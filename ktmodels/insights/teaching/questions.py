"""How hard each question is, how well it tells strong students from weak, and what to do about it."""

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.insights.teaching.certainty import HALF_WIDTH, share_range, strong_where

CHECK_KEY, VERY_HARD, WEAK, VERY_EASY, GOOD, UNCLEAR, TOO_FEW = VERDICTS = (
    *("Check the key", "Very hard", "Separates poorly", "Very easy"),
    *("Works well", "Nothing stands out", "Too few answers"),
)
TO_LOOK_AT = (CHECK_KEY, VERY_HARD, WEAK)
LEAST_STUDENTS = 10
LEAST_OTHER_ANSWERS = 3
HARD, EASY, USEFUL = 0.25, 0.9, 0.2
# How far sound questions differ in discrimination, on Fisher's scale; and how many deviations make one odd.
_SOUND_SPREAD, _ODD = 0.1, 2.0
_LEAST_MINORITY = 1.5
_SHRINKAGE = 3

GUIDANCE = {
    CHECK_KEY: "Strong students get it wrong. The key may be wrong, or the wording may mislead.",
    VERY_HARD: "Few earned the marks. Check the key and the wording, and whether it has been taught.",
    WEAK: "Strong and weak students do about as well. It may be guessable, unclear, or about something else.",
    VERY_EASY: "Nearly everyone earned the marks. Good as a warm-up; it says little about who needs help.",
    GOOD: "Students who do well elsewhere do better here. Keep it.",
    UNCLEAR: "No sign of a fault. More answers would show how well it separates students.",
    TOO_FEW: f"It takes {LEAST_STUDENTS} students' answers to judge a question.",
}


def _first_tries(log: Log) -> pd.DataFrame:
    """`student, question, credit`. Later tries say more about memory than about the question."""
    answers = log.answers[["student", "question"]].assign(credit=log.credit)
    return answers.drop_duplicates(["student", "question"], ignore_index=True)


def question_table(log: Log) -> pd.DataFrame:
    """A row for each answered question, those to look at first.

    `difficulty` is the share of marks lost. `discrimination` is the correlation of credit with how the
    student did on other questions. `strongest` and `weakest` are the marks of the top and bottom third.
    """
    tries = _first_tries(log)
    table = tries.groupby("question", sort=False).agg(students=("credit", "size"), marks=("credit", "mean"))
    table["difficulty"] = 1 - table.pop("marks")
    table["difficulty_low"], table["difficulty_high"] = share_range(table["difficulty"], table["students"])
    table = table.join(_discrimination(_with_strength(tries)))
    table["verdict"] = _verdicts(table)
    table["guidance"] = list(map(_guidance, table["verdict"], table["strongest"], table["weakest"]))
    table["how_sure"] = np.where(
        table["verdict"] == CHECK_KEY, strong_where(table["discrimination_high"] < 0), ""
    )
    quiz = log.answers.reindex(columns=["question", "assessment"]).groupby("question")["assessment"].first()
    described = log.questions.set_index("question").assign(quiz=quiz.astype("str")).fillna("")
    table = described[["quiz", "concepts", "text"]].reindex(table.index).join(table.drop(columns="error"))
    return table.sort_values("verdict", key=pd.Index(VERDICTS).get_indexer, kind="stable").reset_index()


def _with_strength(tries: pd.DataFrame) -> pd.DataFrame:
    """Strength is the student's lead over the others on every other question that they were set."""
    lead = tries["credit"] - tries.groupby("question")["credit"].transform("mean")
    own = lead.groupby(tries["student"])
    others = own.transform("size") - 1
    strength = (own.transform("sum") - lead) / (others + _SHRINKAGE)
    return tries.assign(strength=strength.round(9))[others >= LEAST_OTHER_ANSWERS]


def _discrimination(tries: pd.DataFrame) -> pd.DataFrame:
    question = tries.groupby("question")
    credit, strength = (tries[name] - question[name].transform("mean") for name in ("credit", "strength"))
    rank = question["strength"].rank(pct=True)
    parts = {"credit": credit**2, "strength": strength**2, "both": credit * strength, "students": 1}
    sums = pd.DataFrame(parts).groupby(tries["question"]).sum()
    # With right or wrong, the sum of squares is about the size of the minority. One student proves nothing.
    varied = (sums["credit"] >= _LEAST_MINORITY) | (question["credit"].nunique() > 2)
    sums = sums[(sums["students"] >= LEAST_STUDENTS) & varied & (sums["strength"] > 1e-9)]
    correlation = (sums["both"] / np.sqrt(sums["credit"] * sums["strength"])).clip(-0.99, 0.99)
    error = 1 / np.sqrt(sums["students"] - 3)
    return pd.DataFrame(
        {
            "discrimination": correlation,
            "discrimination_low": np.tanh(np.arctanh(correlation) - HALF_WIDTH * error),
            "discrimination_high": np.tanh(np.arctanh(correlation) + HALF_WIDTH * error),
            "strongest": tries["credit"].where(rank > 2 / 3).groupby(tries["question"]).mean(),
            "weakest": tries["credit"].where(rank <= 1 / 3).groupby(tries["question"]).mean(),
            "error": error,
        }
    ).reindex(sums.index)


def _verdicts(table: pd.DataFrame) -> np.ndarray:
    fisher, marks = np.arctanh(table["discrimination"]), 1 - table["difficulty"]
    # One class rarely proves a correlation negative, but can show it far under that of the other questions.
    odd = (fisher.dropna().median() - fisher) / np.hypot(table["error"], _SOUND_SPREAD) >= _ODD
    reversed_ = (odd & (fisher < -0.5 * table["error"])) | (fisher < -_ODD * table["error"])
    conditions = {
        TOO_FEW: table["students"] < LEAST_STUDENTS,
        CHECK_KEY: reversed_ & (table["strongest"] < table["weakest"]) & (table["strongest"] <= 0.5),
        VERY_HARD: marks < HARD,
        VERY_EASY: marks > EASY,
        WEAK: table["discrimination_high"] < USEFUL,
        GOOD: (table["discrimination"] >= USEFUL) & (table["discrimination_low"] > 0),
    }
    return np.select(list(conditions.values()), list(conditions), UNCLEAR)


def _guidance(verdict: str, strongest: float, weakest: float) -> str:
    thirds = f" The top third of the class earned {strongest:.0%} on it, and the bottom third {weakest:.0%}."
    return GUIDANCE[verdict] + (thirds if verdict == CHECK_KEY else "")
