"""The kinds of answer on which models are also compared."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.training.splits import LEAST_ANSWERS_TO_SCORE
from ktmodels.training.studies.folds import SCORED, TRAIN, UNUSED

COLD_START, DOMAIN, CLASS = "cold start", "domain", "class"
_FIRST_ANSWERS = 5
_RARE_SHARE = 0.2
_MOST_GROUPS = 30

Slices = dict[tuple[str, str], np.ndarray]


def slices_of(log: Log, roles: np.ndarray, classes: Mapping[str, str] | None) -> tuple[Slices, list[str]]:
    """By kind and name, which of the scored answers are in each slice; and notes on those left out."""
    scored = (roles == SCORED).any(axis=0)
    answers = log.answers.reset_index(drop=True)
    tagged = answers[["student", "question"]].reset_index(names="row").merge(log.tags)
    unseen = [_unseen(tagged, fold) for fold in roles]
    cold = {
        "First five answers": answers.groupby("student", sort=False).cumcount().to_numpy() < _FIRST_ANSWERS,
        "First meetings with a concept": answers.index.isin(
            tagged.drop_duplicates(["student", "concept"])["row"]
        ),
        "Rare questions": np.any(
            [_rare(answers["question"], *fold) for fold in zip(roles, unseen, strict=True)], axis=0
        ),
        "Unseen concepts": np.any(unseen, axis=0),
    }
    thin = [name for name, rows in cold.items() if rows[scored].sum() < LEAST_ANSWERS_TO_SCORE]
    slices = {(COLD_START, name): rows[scored] for name, rows in cold.items() if name not in thin}
    notes = [f"Too few scored answers for a slice: {', '.join(thin).lower()}."] if thin else []

    for kind, names in ((DOMAIN, _domains(log, answers)), (CLASS, _classes(answers, classes))):
        names = names[scored].replace("", None)
        sizes = names.value_counts()
        if len(sizes) > 1:
            kept = sorted(sizes.index[sizes >= LEAST_ANSWERS_TO_SCORE][:_MOST_GROUPS])
            slices |= {(kind, name): (names == name).to_numpy(bool) for name in kept}
            if len(kept) < len(sizes):
                notes.append(f"By {kind}, only the largest {len(kept)} of {len(sizes):,} have a slice.")
    return slices, notes


def _rare(questions: pd.Series, roles: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Scored answers to the fifth of questions that training saw least, those on unseen concepts aside."""
    asked = questions[(roles != UNUSED) & ~unseen].unique()
    counts = questions[roles == TRAIN].value_counts().reindex(asked, fill_value=0)
    rare = counts.index[(counts <= counts.quantile(_RARE_SHARE)) & (counts < counts.max())]
    return questions.isin(rare).to_numpy() & (roles == SCORED)


def _unseen(tagged: pd.DataFrame, roles: np.ndarray) -> np.ndarray:
    """Scored answers with a concept that no training answer has."""
    seen = tagged.loc[roles[tagged["row"]] == TRAIN, "concept"].unique()
    return np.isin(np.arange(len(roles)), tagged.loc[~tagged["concept"].isin(seen), "row"]) & (
        roles == SCORED
    )


def _domains(log: Log, answers: pd.DataFrame) -> pd.Series:
    """Of each answer's primary concept."""
    primary = log.tags.drop_duplicates("question").set_index("question")["concept"]
    return answers["question"].map(primary.map(log.concepts.set_index("concept")["domain"]))


def _classes(answers: pd.DataFrame, classes: Mapping[str, str] | None) -> pd.Series:
    return answers.reindex(columns=["class"])["class"] if classes is None else answers["student"].map(classes)
