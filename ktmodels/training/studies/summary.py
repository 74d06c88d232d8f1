"""From a study's fits to its tables: scores, slices of the answers, and curves. Each is a mean over the seeds."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ktmodels.data.coding import mapped
from ktmodels.data.log import Log
from ktmodels.models import metrics
from ktmodels.progress import Progress, Step, silent
from ktmodels.training.splits import LEAST_ANSWERS_TO_SCORE
from ktmodels.training.studies.differences import COLUMNS, Comparison, Sample
from ktmodels.training.studies.folds import SCORED, TRAIN, UNUSED, Folds, plan_folds, scored_answers
from ktmodels.training.studies.imported import checked_label
from ktmodels.training.studies.preparation import PreparedStudy
from ktmodels.training.studies.results import (
    BEST,
    CLASS,
    COLD_START,
    DOMAIN,
    LEAST_SEEDS,
    METRICS,
    PREDICTIONS,
    REFERENCE,
    Results,
    comparisons,
)
from ktmodels.training.studies.study import Study, StudyError
from ktmodels.training.studies.task import Outcome, Task
from ktmodels.wording import counted

_FIRST_ANSWERS = 5
_RARE_SHARE = 0.2
_MOST_GROUPS = 30

Slices = dict[tuple[str, str], np.ndarray]
Chances = Mapping[str, Sequence[np.ndarray]]  # by label, then by seed

_FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)

# The model of imported predictions. With its space, it is no real model's name.
IMPORTED = "made elsewhere"
_LATER_ONLY = ", without first answers"

_RUN_KEYS = ["label", "model", "seed", "fold"]
_TRIAL_COLUMNS = ["label", "fold", "trial", "changes", "validation_auc", "chosen"]
_COSTS = ["seconds", "cpu_seconds", "parameters", "kilobytes"]


class Fit(NamedTuple):
    label: str
    task: Task
    outcome: Outcome


def summarise(
    prepared: PreparedStudy,
    fits: Sequence[Fit],
    chance_of: Callable[[Task], np.ndarray],
    trials: Sequence[Mapping[str, Any]],
    classes: Mapping[str, str] | None,
    progress: Progress,
) -> Results:
    """Make the tables of the `prepared` study from its `fits` and search `trials`.

    `chance_of` fetches a fit's predictions, and `classes` gives each student's class. An entry with a failed fit is
    left out whole, since its other fits would be a chosen few.
    """
    failures = {fit.label: fit.outcome.failure for fit in fits if fit.outcome.failure}
    failed = [f"{label} failed, and is left out. {why}" for label, why in failures.items()]
    if not (fits := [fit for fit in fits if fit.label not in failures]):
        raise StudyError(f"No model could be trained. {next(iter(failures.values()))}")
    tables = {
        "runs": _runs(fits),
        "trials": pd.DataFrame(trials, columns=_TRIAL_COLUMNS),
        PREDICTIONS: _predictions(prepared, fits, chance_of),
    }
    found = Results(tables, "", "", failed, _model_notes(fits), prepared.digest)
    return _compared(found, prepared.study, prepared.log, prepared.folds, classes, progress)


def with_predictions(
    results: Results,
    study: Study,
    log: Log,
    imported: Mapping[str, np.ndarray],
    *,
    classes: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Results:
    """Compare the models in the `results` of `study` on `log` with predictions made elsewhere. Nothing is trained.

    `imported` has what `read_predictions` gave, by label, and replaces any that `results` had. `classes` and
    `progress` are as for `run_study`.
    """
    folds, runs = plan_folds(study, log), results["runs"][results["runs"]["model"] != IMPORTED]
    scored, answer = (
        scored_answers(log, folds.roles).reset_index(drop=True),
        ["step", "question", "correct", "fold"],
    )
    sizes = {chances.shape[1] for chances in imported.values()}
    if sizes - {len(scored)} or not all(
        np.array_equal(scored[name], results[PREDICTIONS][name]) for name in answer
    ):
        raise StudyError(
            "These results or predictions are of other answers. Give the study and the log that made them."
        )
    columns = {
        _column(*key): results[PREDICTIONS][_column(*key)] for key in runs[["label", "seed"]].to_numpy()
    }
    added: list[tuple[str, str, int, int]] = []
    for given, chances in imported.items():
        label = checked_label(study, given)
        columns |= {_column(label, seed): chance for seed, chance in enumerate(chances)}
        added += product([label], [IMPORTED], range(len(chances)), range(1, len(folds.roles) + 1))
    if added:
        runs = pd.concat([runs, pd.DataFrame(added, columns=_RUN_KEYS)], ignore_index=True)
    tables = {"runs": runs, "trials": results["trials"], PREDICTIONS: _beside(scored, columns)}
    of_models = tuple(f"{entry.model_name}: " for entry in study.entries)
    notes = [note for note in results.notes if note.startswith(of_models)]
    found = replace(results, tables=tables, notes=notes, data=results.data.removesuffix(_LATER_ONLY))
    return _compared(found, study, log, folds, classes, progress)


def _compared(
    found: Results, study: Study, log: Log, plan: Folds, classes: Mapping[str, str] | None, progress: Progress
) -> Results:
    """Every table, from the runs, trials and predictions that were `found`."""
    progress(Step(0.0, "Resampling the students"))
    runs, scored, roles = found["runs"], found[PREDICTIONS], plan.roles.copy()
    protocol, data = plan.protocol, found.data
    has_gap = np.zeros(len(scored), bool)
    for _, column in scored.items():
        has_gap |= column.isna().to_numpy()
    if has_gap.any():
        places = np.flatnonzero((roles == SCORED).any(axis=0))[has_gap]
        roles[:, places] = np.where(roles[:, places] == SCORED, UNUSED, roles[:, places])
        scored, data = scored[~has_gap], data + _LATER_ONLY
        protocol += (
            " Imported predictions lack each student's first answer, so every model is compared on the other "
            f"{len(scored):,}."
        )
    chances = {
        str(label): [scored[_column(str(label), seed)].to_numpy() for seed in seeds.unique()]
        for label, seeds in runs.groupby("label", sort=False)["seed"]
    }
    correct, students = scored["correct"].to_numpy(float), pd.factorize(scored["student"])[0]

    folds = scored["fold"].to_numpy()
    overall = Comparison.of(Sample(correct, students, folds), chances)
    role = REFERENCE if study.reference in chances else BEST
    versus = {metric: study.reference if role == REFERENCE else overall.best(metric) for metric in METRICS}
    pairs = comparisons(len(chances), role == REFERENCE)
    differences = pd.DataFrame(overall.rows(versus, role, pairs))

    slices, thin = slices_of(log, roles, classes)
    of_kind = Counter(kind for kind, _ in slices)
    sliced = []
    for place, ((kind, name), rows) in enumerate(slices.items(), 1):
        progress(Step(place / (len(slices) + 1), "Resampling the slices"))
        sample = Sample(correct[rows], students[rows], folds[rows])
        part = Comparison.of(sample, chances, rows)
        sliced += [
            {"kind": kind, "slice": name} | row for row in part.rows(versus, REFERENCE, pairs * of_kind[kind])
        ]

    runs = _with_scores(runs, scored)
    tables = {
        "scores": _scores(differences, runs, ranked=role == BEST),
        "differences": differences,
        "slices": pd.DataFrame(sliced, columns=["kind", "slice", *COLUMNS]),
        "sensitivity": _sensitivity_table(study, differences),
        "roc": _roc_table(correct, folds, chances),
        "calibration": _calibration_table(correct, chances),
        "runs": runs,
        "trials": found["trials"],
        PREDICTIONS: found[PREDICTIONS],
    }
    method = _method(study, len(chances), role, pairs)
    made_elsewhere = [
        f"{label}: imported, with {counted(len(chances[label]), 'seed')}. How it was trained could not be checked."
        for label in runs.loc[runs["model"] == IMPORTED, "label"].unique()
    ]
    notes = [*plan.notes, *thin, *found.notes, *made_elsewhere]
    return Results(tables, protocol, method, found.failures, notes, data)


def _column(label: str, seed: int) -> str:
    return f"{label} (seed {seed})"


def _predictions(
    prepared: PreparedStudy, fits: Sequence[Fit], chance_of: Callable[[Task], np.ndarray]
) -> pd.DataFrame:
    """The scored answers, with a column for each entry and seed, in which the folds are pooled."""
    scored = scored_answers(prepared.log, prepared.folds.roles).reset_index(drop=True)
    columns = {_column(fit.label, fit.task.seed): np.empty(len(scored)) for fit in fits}
    for label, task, _ in fits:
        columns[_column(label, task.seed)][scored["fold"] == task.fold + 1] = chance_of(task)
    return _beside(scored, columns)


def _beside(scored: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Without a copy: the `columns` of a large study take gigabytes."""
    return pd.DataFrame({**dict(scored.items()), **columns}, copy=False)


def _runs(fits: Sequence[Fit]) -> pd.DataFrame:
    return pd.DataFrame(
        {"label": label, "model": task.model, "seed": task.seed, "fold": task.fold + 1}
        | {name: value for name, value in outcome.facts.items() if name != "notes"}
        | {"edges": len(task.edges), "settings": json.dumps(task.settings)}
        for label, task, outcome in fits
    )


def _with_scores(runs: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
    folds, correct = scored.groupby("fold").indices, scored["correct"].to_numpy(float)
    scores = pd.DataFrame(
        [
            metrics.score(correct[folds[fold]], scored[_column(label, seed)].to_numpy()[folds[fold]])
            if fold in folds
            else {}
            for label, _, seed, fold in runs[_RUN_KEYS].to_numpy()
        ],
        index=runs.index,
        columns=list(METRICS),
        dtype=float,
    )
    return pd.concat(
        [runs[_RUN_KEYS], scores, runs.drop(columns=[*_RUN_KEYS, *METRICS], errors="ignore")], axis=1
    )


def _scores(differences: pd.DataFrame, runs: pd.DataFrame, *, ranked: bool) -> pd.DataFrame:
    """A row an entry. Its difference is in AUC, and its costs are those of its median fit."""
    by_metric, fits = differences.set_index(["metric", "label"]), runs.groupby("label", sort=False)
    parts = [
        by_metric.xs(name)[["value", "low", "high"]].set_axis([name, f"{name}_low", f"{name}_high"], axis=1)
        for name in METRICS
    ]
    gaps = by_metric.xs("auc").loc[:, "seed_sd":"verdict"]
    against = fits["moves_against"].sum() / fits["moves"].sum().replace(0, np.nan)
    table = pd.concat(
        [fits["model"].first(), *parts, gaps, against.rename("against"), fits[_COSTS].median()], axis=1
    )
    return (table.sort_values("auc", ascending=False, kind="stable") if ranked else table).reset_index()


def _method(study: Study, entries: int, role: str, pairs: int) -> str:
    seeds = len(study.seeds)
    sentences = [
        f"Means of {seeds} seeds. Intervals are 95%, from resampling students and from the seeds' spread."
        if seeds > 1
        else "Intervals are 95%, from resampling students. With one seed they leave out the luck of training."
    ]
    if entries > 1:
        other = f"“{study.reference}”" if role == REFERENCE else "the best model"
        corrected = f", with Bonferroni's correction for {counted(pairs, 'comparison')}" if pairs > 1 else ""
        sentences.append(f"Differences from {other} are paired{corrected}.")
    if entries > 1 and seeds < LEAST_SEEDS:
        sentences.append(f"A p-value, or a verdict of better or worse, takes {LEAST_SEEDS} seeds.")
    return " ".join(sentences)


def _model_notes(fits: Sequence[Fit]) -> list[str]:
    noted = (f"{fit.task.model}: {note}" for fit in fits for note in fit.outcome.facts["notes"] if note)
    return list(dict.fromkeys(noted))


def slices_of(log: Log, roles: np.ndarray, classes: Mapping[str, str] | None) -> tuple[Slices, list[str]]:
    """Give, by kind and name, which of the scored answers are in each slice, and notes on the slices left out."""
    scored = (roles == SCORED).any(axis=0)
    # As numbers, which take a fifth of the memory of their names.
    students, (questions, asked) = (
        pd.factorize(log.answers["student"])[0],
        pd.factorize(log.answers["question"]),
    )
    answers = pd.DataFrame({"student": students, "question": questions}, dtype=np.int32)
    tags = {
        "question": asked.get_indexer(log.tags["question"]),
        "concept": pd.factorize(log.tags["concept"])[0],
    }
    tagged = answers.reset_index(names="row").merge(pd.DataFrame(tags, dtype=np.int32))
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

    for kind, names in ((DOMAIN, _domains(log, scored)), (CLASS, _classes(log, scored, classes))):
        names = names.replace("", None)
        sizes = names.value_counts()
        if len(sizes) > 1:
            largest = sorted(sizes.index[sizes >= LEAST_ANSWERS_TO_SCORE][:_MOST_GROUPS])
            slices |= {(kind, name): (names == name).to_numpy(bool) for name in largest}
            if len(largest) < len(sizes):
                notes.append(f"By {kind}, only the largest {len(largest)} of {len(sizes):,} have a slice.")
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


def _domains(log: Log, scored: np.ndarray) -> pd.Series:
    """Of each `scored` answer's primary concept."""
    primary = log.tags.drop_duplicates("question").set_index("question")["concept"]
    return mapped(log.answers["question"][scored], primary.map(log.concepts.set_index("concept")["domain"]))


def _classes(log: Log, scored: np.ndarray, classes: Mapping[str, str] | None) -> pd.Series:
    if classes is None:
        return log.answers.reindex(columns=["class"])["class"][scored]
    return mapped(log.answers["student"][scored], classes)


def _roc_table(correct: np.ndarray, folds: np.ndarray, chances: Chances) -> pd.DataFrame:
    """The folds' curves, weighted by their pairs so that the area is the AUC. Empty without a pair."""
    pairs = np.bincount(folds, correct) * np.bincount(folds, 1 - correct)
    in_folds = [folds == fold for fold in pairs.nonzero()[0]]
    points = []
    for label, by_seed in chances.items() if in_folds else ():
        curves = np.mean(
            [[_roc(correct[rows], chance[rows]) for rows in in_folds] for chance in by_seed], axis=0
        )
        curve = np.average(curves, axis=0, weights=pairs[pairs > 0])
        points += [(label, *point) for point in zip(_FALSE_POSITIVE_RATES, curve, strict=True)]
    return pd.DataFrame(points, columns=["label", "false_positive_rate", "true_positive_rate"])


def _calibration_table(correct: np.ndarray, chances: Chances) -> pd.DataFrame:
    bins = pd.DataFrame(
        {"label": label, "bin": place, **each}
        for label, by_seed in chances.items()
        for chance in by_seed
        for place, each in enumerate(metrics.calibration(correct, chance), 1)
    )
    return bins.groupby(["label", "bin", "answers"], sort=False, as_index=False).mean()


def _sensitivity_table(study: Study, differences: pd.DataFrame) -> pd.DataFrame:
    """For each number that entries vary, alone, from the first entry's: the figures at each value."""
    first, *others = study.entries
    usual, points = first.all_settings(), []
    for entry in others:
        if (entry.model, entry.graph) == (first.model, first.graph) and not (entry.trials or first.trials):
            changed = [(name, value) for name, value in entry.all_settings().items() if value != usual[name]]
            if len(changed) == 1 and type(changed[0][1]) in (int, float):
                name, value = changed[0]
                points += [(name, usual[name], first.label), (name, value, entry.label)]
    table = pd.DataFrame(points, columns=["setting", "at", "label"]).drop_duplicates()
    curves = table[table.groupby("setting")["at"].transform("size") > 2].sort_values(["setting", "at"])
    return curves.merge(differences, on="label")


def _roc(correct: np.ndarray, chance: np.ndarray) -> np.ndarray:
    ranks = np.unique(-chance, return_inverse=True)[1]
    right, wrong = (np.r_[0, np.bincount(ranks, side).cumsum()] for side in (correct, 1 - correct))
    return np.interp(_FALSE_POSITIVE_RATES, wrong / wrong[-1], right / right[-1])
