"""Predictions for a file in which some questions have not been answered yet."""

from dataclasses import replace

import pandas as pd

from ktmodels.data.log import Log
from ktmodels.training.run import Run


def forecast(run: Run, log: Log) -> pd.DataFrame:
    """`Run.predict`, where `correct` may have gaps. An open row gets a chance, and changes no other."""
    answers = log.answers
    is_open = answers["correct"].isna()
    done = answers[~is_open].astype({"correct": "int8"})
    chances = [run.predict(replace(log, answers=done))["p"]] if len(done) else []

    # Each student's nth open row, after the answers before it. No chance sees its own stand-in result.
    turn = is_open.groupby(answers["student"], sort=False).cumsum()
    for nth in range(1, turn.max() + 1):
        asked = is_open & (turn == nth)
        earlier = ~is_open & (turn < nth) & answers["student"].isin(answers.loc[asked, "student"])
        rows = answers[asked | earlier].fillna({"correct": 0}).astype({"correct": "int8"})
        chances.append(run.predict(replace(log, answers=rows))["p"].loc[answers.index[asked]])
    return answers[["student", "question", "correct"]].assign(p=pd.concat(chances)).sort_index()
