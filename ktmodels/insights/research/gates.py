"""What a model's gate gives each modality, beside what its predictions lose without that modality."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from ktmodels.data.cognitive_load import domains_of
from ktmodels.data.log import Log, some_students
from ktmodels.data.signals import KNOWLEDGE, MODALITIES, OPTIONAL_MODALITIES, completeness
from ktmodels.insights.research.runs import held_out_students, model_with, split_is_unknown, whose_answers
from ktmodels.insights.teaching.answer_counts import NO_DOMAIN
from ktmodels.models import metrics
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.progress import Progress, Step, silent
from ktmodels.training.run import Run
from ktmodels.training.splits import LEAST_ANSWERS_TO_SCORE

MISSING_SHARES = (0.25, 0.5, 0.75, 1.0)
SPREAD = (0.1, 0.9)
# Of a larger course, whole students are drawn at random.
_MOST_SCORED, _MOST_UNSCORED = 100_000, 200_000

PROFICIENCY, PHASE, DOMAIN = GROUPINGS = ("Proficiency", "Phase", "Domain")
USED, ABSENT, UNUSED = "used", "not in this data", "not used by this run"
NEEDED, HARMFUL, NEGLIGIBLE = "helps", "better without", "next to nothing"
UNCLEAR, UNJUDGED = "no clear effect", "too few answers to say"

_NEGLIGIBLE_AUC = 0.001
_PROFICIENCY_BANDS = {"Under 50%": 0.5, "50% to 65%": 0.65, "65% to 80%": 0.8, "80% or more": np.inf}
_PHASES = ("First third", "Middle third", "Last third")


def modality_gates(run: Run, log: Log, *, held_out: Iterable[str] | None = None) -> dict[str, pd.DataFrame]:
    """Measure on `log` the weight that `run` gives each modality, and the AUC that it loses without it.

    `held_out` are the students to score, by default those whom `train` held out. The tables are `modalities`,
    with a verdict on each; `missing`, the AUC as signals are removed; `columns`, what feeds each modality;
    `answers`, the weights behind each prediction; and `basis`, which says who was scored.
    """
    tables = analyse(
        model_with(run, WeighsModalities, "modality gates"), log, held_out_students(run, log, held_out)
    )
    return tables | {"modalities": with_verdicts(tables)}


def analyse(
    model: WeighsModalities, log: Log, held_out: Sequence[str], progress: Progress = silent
) -> dict[str, pd.DataFrame]:
    """Make the tables of `modality_gates`, without verdicts, as a job stores them.

    Figures are of the `held_out` students. With too few of their answers they are of all, as `basis` says.
    """
    unseen = log.of_students(held_out)
    is_held_out = len(unseen.answers) >= LEAST_ANSWERS_TO_SCORE
    scored = some_students(unseen if is_held_out else log, _MOST_SCORED)
    others = some_students(log.of_students(log.students.difference(scored.students)), _MOST_UNSCORED)
    drawn = log.of_students([*scored.students, *others.students])

    progress(Step(0.0, "Reading the gate"))
    answers = _weights_by_answer(model, drawn).assign(scored=drawn.answers["student"].isin(scored.students))
    weights = _weight_summary(answers[answers["scored"]])
    used = weights.index[weights["present"] > 0].tolist()
    shares = MISSING_SHARES if used != [KNOWLEDGE] else ()
    whole, passes = _Predictions(scored, model.predict_without(scored, ())), count(1)

    def loss(changed: Log, hidden: Sequence[str] = ()) -> dict[str, Any]:
        progress(Step(next(passes) / (len(used) + len(shares) + 1), "Hiding signals"))
        return whole.loss(model.predict_without(changed, hidden))

    losses = pd.DataFrame([loss(scored, [name]) for name in used], used, dtype=float)
    losses = losses.drop(columns="auc").reindex(MODALITIES, fill_value=0.0)
    missing = [whole.loss(whole.chance), *(loss(with_gaps(scored, model, share)) for share in shares)]
    basis = {"held_out": is_held_out, "students": len(scored.students), "answers": len(scored.answers)}
    return {
        "basis": pd.DataFrame([basis]),
        "modalities": weights.join(losses).rename_axis("modality").reset_index(),
        "missing": pd.DataFrame(missing, pd.Index((0.0, *shares), name="missing"), dtype=float).reset_index(),
        "columns": _columns(model, log),
        "answers": answers.reset_index(drop=True),
    }


def with_gaps(log: Log, model: WeighsModalities, share: float) -> Log:
    """Empty each optional modality on this `share` of the answers, which include those of any smaller share."""
    draws = np.random.default_rng(0).random((len(OPTIONAL_MODALITIES), len(log.answers)))
    emptied = {
        column: log.answers[column].mask(draw < share)
        for name, draw in zip(OPTIONAL_MODALITIES, draws, strict=True)
        for column in log.answers.columns.intersection(model.columns_read.get(name, ()))
    }
    return replace(log, answers=log.answers.assign(**emptied))


@dataclass(frozen=True, eq=False)
class _Predictions:
    log: Log
    chance: np.ndarray

    def loss(self, other: np.ndarray) -> dict[str, Any]:
        """Another prediction's AUC, and its drop from this one's with a 95% interval. None if undefined."""
        correct, students = self.log.answers["correct"].to_numpy(float), self.log.answers["student"]
        own, auc = metrics.auc(correct, self.chance), metrics.auc(correct, other)
        interval = metrics.auc_difference_interval(correct, self.chance, other, pd.factorize(students)[0], 0)
        low, high = interval or (None, None)
        drop = None if own is None or auc is None else own - auc
        return {"auc": auc, "auc_drop": drop, "auc_drop_low": low, "auc_drop_high": high}


def _weights_by_answer(model: WeighsModalities, log: Log) -> pd.DataFrame:
    answers = log.answers[["student", "question", "correct"]].join(model.gates(log))
    answers.insert(1, "step", answers.groupby("student", sort=False).cumcount() + 1)
    return answers


def _weight_summary(answers: pd.DataFrame) -> pd.DataFrame:
    weights = answers[list(MODALITIES)]
    return pd.DataFrame(
        {
            "weight": weights.mean(),
            "weight_sd": weights.std(ddof=0),
            "weight_low": weights.quantile(SPREAD[0]),
            "weight_high": weights.quantile(SPREAD[1]),
            "present": (weights > 0).mean(),
            "weight_when_present": weights[weights > 0].mean(),
        }
    )


def _columns(model: WeighsModalities, log: Log) -> pd.DataFrame:
    table = completeness(log.answers)
    read = [column for columns in model.columns_read.values() for column in columns]
    return table.assign(read=table["column"].isin(read) & (table["answers"] > 0))


def basis_sentence(tables: Mapping[str, pd.DataFrame]) -> str:
    """Say on whom the analysis with these `tables` was measured."""
    doubt = "" if is_fair(tables) else " The AUC, and what is lost without a modality, may be overstated."
    return f"Measured on {whose_answers(tables)}{doubt}"


def is_fair(tables: Mapping[str, pd.DataFrame]) -> bool:
    """Whether these `tables` are of students whom the run is known not to have learned from."""
    return bool(tables["basis"]["held_out"].item()) and not split_is_unknown(tables)


def exported(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Give the `modality, weight, auc_drop` of these `tables`, as the command line exports them."""
    return tables["modalities"][["modality", "weight", "auc_drop"]]


def with_verdicts(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Give the table `modalities` of these `tables`, with what its interval allows one to say of each."""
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
    """Shorten the table `columns` to `modality, status, answers, students, columns`; like columns share a row."""
    status = np.select([columns["answers"] == 0, columns["read"]], [ABSENT, USED], UNUSED)
    alike = columns.assign(status=status).groupby(["modality", "status", "answers", "students"], sort=False)
    return alike["column"].agg(", ".join).reset_index(name="columns")


def weights_by(answers: pd.DataFrame, log: Log, grouping: str) -> pd.DataFrame:
    """Average the weights in the table `answers` by one of `GROUPINGS`, over the scored students.

    `log` gives the questions' domains. The table has `group, answers` and a column for each modality.
    """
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
