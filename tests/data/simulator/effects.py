"""Plain statistics that look for the planted effects in a log, without the simulator's hidden state."""

import numpy as np
import pandas as pd


def with_residuals(log):
    """The answers with their primary concept, its domain, and the result less the question's success rate."""
    primary = log.tags.drop_duplicates("question").merge(log.concepts[["concept", "domain"]])
    answers = log.answers.merge(primary, how="left")
    return answers.assign(
        residual=answers["correct"] - answers.groupby("question")["correct"].transform("mean")
    )


def z_score(answers, cause, *controls, effect="correct"):
    """The cause's slope on the effect within each question and student, in standard errors."""
    table = answers[[effect, cause, *controls]].astype(float).dropna()
    for _ in range(3):
        for key in ("question", "student"):
            table -= table.groupby(answers[key]).transform("mean")
    causes, results = table.drop(columns=effect).to_numpy(), table[effect].to_numpy()
    inverse = np.linalg.inv(causes.T @ causes)
    slopes = inverse @ causes.T @ results
    return slopes[0] / np.sqrt(inverse[0, 0] * np.var(results - causes @ slopes))


def with_history(log):
    """Each answer with what came before it: practice, the pause since, its place in the sitting, a switch."""
    answers = with_residuals(log)
    of_concept = answers.groupby(["student", "concept"])
    of_sitting = answers.groupby(["student", answers["timestamp"].dt.floor("D")])
    previous_domain = of_sitting["domain"].shift()
    return answers.assign(
        practice=np.log1p(of_concept.cumcount()),
        pause=np.log1p(of_concept["timestamp"].diff() / pd.Timedelta(days=1)),
        place=of_sitting.cumcount(),
        switched=(previous_domain != answers["domain"]).where(previous_domain.notna()),
    )
