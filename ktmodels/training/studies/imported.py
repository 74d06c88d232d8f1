"""Predictions that were made elsewhere: read, and checked to cover exactly a study's test answers."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd

from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.data.log import Log
from ktmodels.data.readers import Sheet, Source, read_sheet
from ktmodels.data.readers.containers.cells import tidy
from ktmodels.data.readers.containers.frames import read_frame
from ktmodels.data.readers.values.numbers import parse_small_numbers
from ktmodels.training.studies.folds import plan_folds, scored_answers
from ktmodels.training.studies.pykt import is_pykt_output, read_pykt_output
from ktmodels.training.studies.study import LONGEST_NAME, MOST_SEEDS, Study, StudyError
from ktmodels.wording import counted, listed, quoted

File: TypeAlias = Source | pd.DataFrame | str | PathLike[str]

_NEEDED = ("student", "step", "question", "p")


def read_predictions(
    study: Study,
    log: Log,
    files: File | Sequence[File],
    labels: pd.Series | None = None,
    aliases: Aliases = NO_ALIASES,
) -> np.ndarray:
    """Read one model's chances of the answers that `study` scores in `log`, as (seeds, scored answers).

    Each of `files` is pyKT's output or a table, with whole folds of one seed or more. Every student's first answer
    may be left out, and is then NaN. `labels`, indexed by id, are what a table calls the students, and `aliases`
    the questions.
    """
    roles = plan_folds(study, log).roles
    scored = scored_answers(log if labels is None else log.relabelled(labels), roles)
    scored["question"] = aliases.in_column(scored["question"])
    by_fold: dict[int, list[tuple[str, np.ndarray]]] = {fold: [] for fold in range(1, len(roles) + 1)}
    for file in files if isinstance(files, list | tuple) else [files]:
        name, seeds = _read(file, study, log, roles, scored)
        earlier = {fold: list(found) for fold, found in by_fold.items()}
        for chance in seeds:
            for fold in _whole_folds(name, chance, scored):
                own = chance[scored["fold"] == fold]
                for other, _ in filter(
                    lambda each: np.array_equal(each[1], own, equal_nan=True), earlier[fold]
                ):
                    raise StudyError(
                        f"{other} and {name} hold the same predictions. Give one file for each seed."
                    )
                by_fold[fold].append((name, own))
    counts = [len(found) for found in by_fold.values()]
    if len(set(counts)) > 1:
        raise StudyError(
            f"The study's {len(counts)} folds have {', '.join(map(str, counts))} sets of predictions. "
            "Give each fold's, for the same number of seeds."
        )
    if not 0 < counts[0] <= MOST_SEEDS:
        raise StudyError(f"Give the predictions of 1 to {MOST_SEEDS} seeds.")
    chances = np.empty((counts[0], len(scored)))
    for fold, found in by_fold.items():
        chances[:, scored["fold"] == fold] = [chance for _, chance in found]
    if np.isnan(chances).any():
        chances[:, scored["step"] == 1] = np.nan
    return chances


def checked_label(study: Study, label: str) -> str:
    """Return the `label` for imported predictions, unless `study` can't take it."""
    if not 0 < len(label := label.strip()) <= LONGEST_NAME:
        raise StudyError(
            f"Give the predictions a label of 1 to {LONGEST_NAME} characters, such as their model's name."
        )
    if label in [entry.label for entry in study.entries]:
        raise StudyError(f"The study has a model labelled {quoted(label)} already. Choose another label.")
    return label


def _read(
    file: File, study: Study, log: Log, roles: np.ndarray, scored: pd.DataFrame
) -> tuple[str, list[np.ndarray]]:
    """The file's name, and for each seed a chance or NaN for each of the `scored` answers."""
    if isinstance(file, pd.DataFrame):
        sheet = read_frame("The table", file)
    elif is_pykt_output(source := file if isinstance(file, Source) else Source.from_path(file)):
        if study.ahead > 1:
            raise StudyError(
                f"pyKT wrote {source.name} one step ahead, and this study is {study.ahead} ahead."
            )
        return source.name, [read_pykt_output(source, log, roles).reindex(scored.index).to_numpy()]
    else:
        sheet = read_sheet(source)
    return sheet.name, list(_from_table(sheet, scored))


def _from_table(sheet: Sheet, scored: pd.DataFrame) -> Iterator[np.ndarray]:
    headers = [header.strip().lower() for header in sheet.headers]
    if wrong := [column for column in _NEEDED if headers.count(column) != 1]:
        raise StudyError(
            f"{sheet.name} needs one column for each of {listed(wrong)}. Give a table of {', '.join(_NEEDED)}, with "
            "the rows of the study's own predictions, or a test_window_predictions.txt of pyKT's."
        )
    cells = sheet.cells.set_axis(headers, axis=1)
    cells = cells.loc[:, ~cells.columns.duplicated()].filter([*_NEEDED, "correct", "seed"]).apply(tidy)

    def refuse(faulty: pd.Series, fault: str) -> None:
        if faulty.any():
            row = cells.loc[line := faulty.idxmax()]
            others = f" The same goes for {counted(faulty.sum() - 1, 'other row')}." * bool(faulty.sum() > 1)
            shown = ", ".join(f"{column} {quoted(row[column])}" for column in _NEEDED)
            raise StudyError(f"In {sheet.name}, {sheet.unit} {line} ({shown}) {fault}{others}")

    refuse(cells.index.to_series().isin(sheet.overlong), "has more cells than the header. Mend it.")
    keys = pd.MultiIndex.from_arrays([cells["student"], parse_small_numbers(cells["step"])])
    known = pd.MultiIndex.from_arrays([scored["student"], scored["step"].astype(float)])
    place = pd.Series(known.get_indexer(keys), cells.index)
    refuse(
        place < 0,
        "is no test answer of this study. Keep only those, with steps counted from 1 and students called as in "
        "the study's own predictions.",
    )
    own = scored.iloc[place].set_axis(cells.index)
    differs = cells["question"] != own["question"]
    if "correct" in cells:
        result = parse_small_numbers(cells["correct"])
        differs |= result.notna() & (result != own["correct"])
    refuse(
        differs,
        "has another question or result than the study has at that step. Use the study's order of answers.",
    )
    chance = parse_small_numbers(cells["p"])
    is_skipped = (own["step"] == 1) & cells["p"].str.lower().isin(["", "nan", "na"])
    refuse(
        ~(chance.between(0, 1) | is_skipped),
        "has no chance from 0 to 1 as its p. Give one, not a logit or a percentage.",
    )
    seeds = cells.get("seed", pd.Series("", cells.index))
    refuse(
        pd.concat([place, seeds], axis=1).duplicated(),
        "repeats an answer. For several seeds, add a column `seed`.",
    )
    if cells.empty:
        raise StudyError(f"{sheet.name} has no rows. Give one for each test answer.")
    for _, lines in place.groupby(seeds, sort=False):
        yield chance[lines.index].set_axis(lines).reindex(range(len(scored))).to_numpy()


def _whole_folds(name: str, chance: np.ndarray, scored: pd.DataFrame) -> list[int]:
    """The folds that `chance` covers. Of these, it must have every answer, or all but each student's first."""
    is_given = ~np.isnan(chance)
    folds = scored.loc[is_given, "fold"].unique().tolist()
    wanted = scored["fold"].isin(folds) if folds else scored["fold"] > 0
    if not is_given[scored["step"] == 1].any():
        wanted &= scored["step"] > 1
    if len(missing := scored[wanted & ~is_given]):
        first = missing.iloc[0]
        raise StudyError(
            f"{name} lacks {len(missing):,} of {counted(wanted.sum(), 'test answer')}, such as step {first['step']} of "
            f"the student {quoted(first['student'])}. Give a chance for each, as every other model does."
        )
    return folds
