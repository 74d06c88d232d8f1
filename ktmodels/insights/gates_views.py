"""The stored analysis of a gate, as tables and sentences for a reader."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ktmodels.data.load import domains_of
from ktmodels.data.log import Log
from ktmodels.data.signals import MODALITIES
from ktmodels.insights.evidence import NO_DOMAIN
from ktmodels.wording import counted

PROFICIENCY, PHASE, DOMAIN = GROUPINGS = ("Proficiency", "Phase", "Domain")
USED, ABSENT, UNUSED = "used", "not in this data", "not used by this run"
NEEDED, HARMFUL, NEGLIGIBLE = "helps", "better without", "next to nothing"
UNCLEAR, UNJUDGED = "no clear effect", "too few answers to say"

_NEGLIGIBLE_AUC = 0.001
_PROFICIENCY_BANDS = {"Under 50%": 0.5, "50% to 65%": 0.65, "65% to 80%": 0.8, "80% or more": np.inf}
_PHASES = ("First third", "Middle third", "Last third")


def basis_sentence(tables: Mapping[str, pd.DataFrame]) -> str:
    basis = tables["basis"].iloc[0]
    size = f"{counted(basis['answers'], 'answer')} of {counted(basis['students'], 'student')}"
    if basis["held_out"]:
        return f"Measured on {size} whom this run was not trained on."
    return (
        f"Too few students are held out, so this is measured on {size}, training students included. "
        "The AUC, and what is lost without a modality, may be overstated."
    )


def exported(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return tables["modalities"][["modality", "weight", "auc_drop"]]


def with_verdicts(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The table `modalities`, with what its interval allows one to say of each."""
    table = tables["modalities"]
    recorded = table["modality"].map(tables["columns"].groupby("modality")["answers"].max()) > 0
    verdicts = {
        ABSENT: ~recorded,
        UNUSED: table["present"] == 0,
        UNJUDGED: table["auc_drop_low"].isna(),
        NEGLIGIBLE: table[["auc_drop_low", "auc_drop_high"]].abs().max(axis=1) < _NEGLIGIBLE_AUC,
        NEEDED: table["auc_drop_low"] > 0,
        HARMFUL: table["auc_drop_high"] < 0,
    }
    return table.assign(verdict=np.select(list(verdicts.values()), list(verdicts), UNCLEAR))


def feeds(columns: pd.DataFrame) -> pd.DataFrame:
    """`modality, status, answers, students, columns`: columns that are alike in all the rest share a row."""
    status = np.select([columns["answers"] == 0, columns["read"]], [ABSENT, USED], UNUSED)
    alike = columns.assign(status=status).groupby(["modality", "status", "answers", "students"], sort=False)
    return alike["column"].agg(", ".join).reset_index(name="columns")


def weights_by(answers: pd.DataFrame, log: Log, grouping: str) -> pd.DataFrame:
    """`group, answers`, and each modality's mean weight, over the scored students."""
    answers = answers[answers["scored"]]
    own = answers.groupby("student", sort=False)["correct"]
    if grouping == PROFICIENCY:
        earlier = (own.cumsum() - answers["correct"]) / (answers["step"] - 1)
        edges, names = [0, *_PROFICIENCY_BANDS.values()], list(_PROFICIENCY_BANDS)
        groups = pd.cut(earlier, edges, right=False, labels=names)
    elif grouping == PHASE:
        thirds = len(_PHASES) * (answers["step"] - 1) // own.transform("size")
        groups = pd.Categorical.from_codes(thirds, _PHASES)
    else:
        groups = answers["question"].map(domains_of(log)["domain"]).replace("", NO_DOMAIN)
    grouped = answers.assign(group=groups).groupby("group")
    table = grouped.size().to_frame("answers").join(grouped[list(MODALITIES)].mean()).reset_index()
    return table.astype({"group": "str"})
