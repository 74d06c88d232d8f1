"""The part that each answer plays in each fold of a study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.training.splits import (
    LEAST_ANSWERS_TO_SCORE,
    LEAST_STUDENTS_TO_SCORE,
    LEAST_STUDENTS_TO_SPARE,
    POOLING,
    Split,
    folds_of,
    plan_splits,
    shuffled_students,
)
from ktmodels.training.studies.study import FOLDS, STUDENTS, TIME, Study, StudyError
from ktmodels.wording import composed, counted, listed, quoted

UNUSED, TRAIN, VALIDATION, SCORED = range(4)
_SHARE_BEFORE_CUT = 0.8
# An eighth of those not tested is the trainer's tenth of everyone.
_VALIDATION_SHARE, _LEAST_VALIDATION_STUDENTS = 1 / 8, 5
# Several steps ahead, each prediction replays a history. This bounds the rows of all replays of one fit.
_MOST_REPLAYED, _MOST_REPLAYED_AN_ANSWER = 5_000_000, 10


@dataclass(frozen=True, eq=False)
class Folds:
    """`roles` is (folds, answers). No answer is scored twice."""

    roles: np.ndarray
    protocol: str
    notes: tuple[str, ...] = ()


def plan_folds(study: Study, log: Log) -> Folds:
    """Give each answer of `log` its part in each fold of `study`, or refuse a split that leaves too little."""
    if len(log.students) < LEAST_STUDENTS_TO_SCORE:
        raise StudyError(f"A study takes at least {LEAST_STUDENTS_TO_SCORE} students. Import more answers.")
    folds = {STUDENTS: _by_students, FOLDS: _by_folds, TIME: _by_time}[study.split](study, log)
    # As in the trainer, a small course spares nobody unless it must; nor does a split that the data gives.
    is_large = study.split != STUDENTS and not study.shares and len(log.students) >= LEAST_STUDENTS_TO_SPARE
    if is_large or any(entry.trials for entry in study.entries):
        folds = replace(folds, roles=with_validation(log, folds.roles, study.split_seed))
    if study.hide_concepts:
        folds = _with_hidden_concepts(study, log, folds)
    if study.train_domains or study.test_domains:
        folds = _across_domains(study, log, folds)
    if study.ahead > 1:
        folds = _steps_ahead(study, log, folds)
    if (scored := int((folds.roles == SCORED).sum())) < LEAST_ANSWERS_TO_SCORE:
        raise StudyError(
            f"This split leaves {counted(scored, 'answer')} to score, and a study takes "
            f"{LEAST_ANSWERS_TO_SCORE}. Use folds, a larger test share or an earlier cut, or import more answers."
        )
    if not (folds.roles == SCORED).any(axis=1).all():
        raise StudyError("One fold has no answer to score. Use fewer folds.")
    if not (folds.roles == TRAIN).any(axis=1).all():
        raise StudyError(
            "This split leaves no answer to train on. Use a later cut, hide fewer concepts, or train on more domains."
        )
    return replace(folds, protocol=f"{folds.protocol} {_sizes(log, folds.roles)}")


def scored_answers(log: Log, roles: np.ndarray) -> pd.DataFrame:
    """`student, step, question, correct, fold` of the scored answers, indexed by their place in `log`."""
    answers, is_scored = log.answers.reset_index(drop=True), roles == SCORED
    steps = answers.groupby("student", sort=False).cumcount() + 1
    table = answers.assign(step=steps, fold=is_scored.argmax(axis=0) + 1)
    return table.loc[is_scored.any(axis=0), ["student", "step", "question", "correct", "fold"]]


def with_validation(log: Log, roles: np.ndarray, seed: int) -> np.ndarray:
    """A fold without validation students takes some of its training students, at most a third."""
    roles, students = roles.copy(), log.answers["student"]
    for fold in roles:
        if not (fold == VALIDATION).any():
            learners = shuffled_students(replace(log, answers=log.answers[fold == TRAIN]), seed)
            wanted = max(round(_VALIDATION_SHARE * len(learners)), _LEAST_VALIDATION_STUDENTS)
            spared = learners[: min(wanted, len(learners) // 3)]
            fold[(fold == TRAIN) & students.isin(spared).to_numpy()] = VALIDATION
    return roles


def _by_students(study: Study, log: Log) -> Folds:
    if study.shares:
        return _in_shares(study, log)
    if _names_test_students(log):
        plan = plan_splits(log, study.split_seed)
        return Folds(_roles(log, plan.final), "The data's own split of students was followed.", plan.notes)
    plan = plan_splits(
        replace(log, answers=log.answers.drop(columns="split", errors="ignore")), study.split_seed
    )
    notes = ("With so few students, folds would score them all and give narrower intervals.",)
    return Folds(
        _roles(log, *plan.folds[:1] or [plan.final]),
        f"Students were split at random, with seed {study.split_seed}.",
        notes if plan.folds else (),
    )


def _in_shares(study: Study, log: Log) -> Folds:
    students = shuffled_students(log, study.split_seed)
    _, validation, test = _counts(study.shares, len(students))
    shares = ":".join(f"{share:g}" for share in study.shares)
    split = Split(students[test + validation :], students[test : test + validation], students[:test])
    return Folds(
        _roles(log, split),
        f"Students were split {shares} at random, with seed {study.split_seed}.",
        _own_split_note(log),
    )


def _counts(shares: Sequence[float], students: int) -> list[int]:
    """A share above 0 gets at least one of the `students`, and training gets the rest."""
    others = [max(round(students * share / sum(shares)), 1) if share else 0 for share in shares[1:]]
    if sum(others) >= students:
        raise StudyError(
            f"These shares leave none of {counted(students, 'student')} to train on. Raise the first."
        )
    return [students - sum(others), *others]


def _by_folds(study: Study, log: Log) -> Folds:
    if study.folds > len(log.students):
        raise StudyError(f"There are only {len(log.students)} students. Use at most that many folds.")
    return Folds(
        _roles(log, *folds_of(shuffled_students(log, study.split_seed), study.folds)),
        f"{study.folds}-fold cross-validation over students, with seed {study.split_seed}. {POOLING}",
        _own_split_note(log),
    )


def _by_time(study: Study, log: Log) -> Folds:
    # Not `log.times`: an undated answer may have been given after the cut.
    times = log.answers.get("timestamp", pd.Series())
    if not times.count():
        raise StudyError("A split in time needs answers with times. Split by students or into folds.")
    before = 1 - study.shares[2] / sum(study.shares) if study.shares else _SHARE_BEFORE_CUT
    cut = study.cut_moment or times.quantile(before, interpolation="lower")
    roles = np.select([times <= cut, times > cut], [TRAIN, SCORED], UNUSED).astype(np.int8)
    if TRAIN not in roles or SCORED not in roles:
        raise StudyError(
            f"A cut at {_moment(cut)} has no answers on one side. They run from {_moment(times.min())} to "
            f"{_moment(times.max())}: choose a cut in between, or split by students."
        )
    if study.shares:
        learners = shuffled_students(replace(log, answers=log.answers[roles == TRAIN]), study.split_seed)
        spared = learners[: _counts(study.shares[:2], len(learners))[1]]
        roles[(roles == TRAIN) & log.answers["student"].isin(spared).to_numpy()] = VALIDATION
    notes = _own_split_note(log)
    if undated := int(times.isna().sum()):
        notes += (f"{counted(undated, 'answer')} without a time took no part in training or scoring.",)
    return Folds(
        roles[None], f"Models learned from answers up to {_moment(cut)}, and predict later ones.", notes
    )


def _with_hidden_concepts(study: Study, log: Log, folds: Folds) -> Folds:
    tags = _answered_tags(log)
    concepts, wanted = tags["concept"].drop_duplicates(), study.hide_concepts
    if isinstance(wanted, int | float):
        hidden = concepts.sample(
            max(round(wanted * len(concepts)), 1), random_state=study.split_seed
        ).tolist()
    else:
        hidden = _known(wanted, concepts, "concept")
    named = "" if isinstance(wanted, int | float) else f", which are {listed(hidden, most=10)}"
    is_hidden = _answers_to(log, tags[tags["concept"].isin(hidden)])
    return replace(
        _without(folds, is_hidden & (folds.roles != SCORED)),
        protocol=f"{folds.protocol} Hidden from training: {len(hidden):,} of {len(concepts):,} concepts{named}.",
    )


def _across_domains(study: Study, log: Log, folds: Folds) -> Folds:
    """An answer is learned from only if all its concepts allow it, and scored by its primary concept."""
    tags = _answered_tags(log).merge(log.concepts[["concept", "domain"]], how="left").fillna({"domain": ""})
    domains = tags.loc[tags["domain"] != "", "domain"].drop_duplicates()
    if domains.empty:
        raise StudyError(
            "No answered concept has a domain. Give concepts their domains, or name none in the study."
        )
    trained, tested = (
        _known(names, domains, "domain") for names in (study.train_domains, study.test_domains)
    )
    is_trained = tags["domain"].isin(trained) if trained else ~tags["domain"].isin(tested)
    if not (tested := tested or [domain for domain in domains if domain not in trained]):
        raise StudyError("Training takes every domain, which leaves none to test on. Name one to test on.")
    primary = tags.drop_duplicates("question")
    is_tested = _answers_to(log, primary[primary["domain"].isin(tested)])
    learned = f"only from {listed(trained, most=10)}" if trained else "from the other domains"
    return replace(
        _without(folds, np.where(folds.roles == SCORED, ~is_tested, _answers_to(log, tags[~is_trained]))),
        protocol=f"{folds.protocol} Models were scored on {listed(tested, most=10)}, and learned {learned}.",
    )


def _steps_ahead(study: Study, log: Log, folds: Folds) -> Folds:
    """Where replaying every history would cost too much, an even sample of the answers is scored."""
    protocol = f"{folds.protocol} Each answer was predicted {study.ahead} steps ahead."
    scored = np.flatnonzero((folds.roles == SCORED).any(axis=0))
    drawn = np.random.default_rng(study.split_seed).permutation(scored)
    replayed = (log.answers.groupby("student", sort=False).cumcount().to_numpy() + 1)[drawn].cumsum()
    left_out = drawn[
        replayed > len(folds.roles) * max(_MOST_REPLAYED, _MOST_REPLAYED_AN_ANSWER * len(log.answers))
    ]
    if len(left_out):
        protocol += f" Histories are long, so a random sample of the {len(scored):,} test answers was scored."
    is_left_out = np.isin(np.arange(len(log.answers)), left_out)
    return replace(_without(folds, is_left_out & (folds.roles == SCORED)), protocol=protocol)


def _without(folds: Folds, unused: np.ndarray) -> Folds:
    return replace(folds, roles=np.where(unused, UNUSED, folds.roles).astype(np.int8))


def _answered_tags(log: Log) -> pd.DataFrame:
    return log.answers[["question"]].drop_duplicates().merge(log.tags)


def _answers_to(log: Log, tags: pd.DataFrame) -> np.ndarray:
    return log.answers["question"].isin(tags["question"]).to_numpy()


def _known(names: Sequence[str], known: pd.Series, noun: str) -> list[str]:
    wanted, choices = list(dict.fromkeys(composed(name).strip() for name in names)), known.tolist()
    for name in wanted:
        if name not in choices:
            near = get_close_matches(name, choices)
            cure = f"Did you mean {listed(near)}?" if near else f"Choose among {listed(choices, most=10)}."
            raise StudyError(f"No answer is on the {noun} {quoted(name)}. {cure}")
    return wanted


def _roles(log: Log, *splits: Split) -> np.ndarray:
    students = log.answers["student"]
    parts = ([students.isin(part) for part in (s.train, s.validation, s.scored)] for s in splits)
    return np.array([np.select(part, [TRAIN, VALIDATION, SCORED], UNUSED) for part in parts], np.int8)


def _names_test_students(log: Log) -> bool:
    return "split" in log.answers and bool((log.answers["split"] == "test").any())


def _own_split_note(log: Log) -> tuple[str, ...]:
    return ("The data's own split column was not used.",) if _names_test_students(log) else ()


def _sizes(log: Log, roles: np.ndarray) -> str:
    students = log.answers["student"]
    train, validation = (
        round(np.mean([students[fold == role].nunique() for fold in roles])) for role in (TRAIN, VALIDATION)
    )
    scored = students[(roles == SCORED).any(axis=0)]
    guided = f", with {validation:,} more for validation" if validation else ""
    trained = "Each fold trained on about" if len(roles) > 1 else "Trained on"
    return (
        f"{trained} {counted(train, 'student')}{guided}. "
        f"Scored on {counted(len(scored), 'answer')} of {counted(scored.nunique(), 'student')}."
    )


def _moment(moment: pd.Timestamp) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
