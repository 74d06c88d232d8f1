"""A study's data and split as pyKT's sequence files, so that its models can run on the same students, and
the predictions that it then writes.
"""

import json
import re
import zipfile
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product
from typing import IO, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.data.log import Log
from ktmodels.data.readers import Source
from ktmodels.data.readers.containers.source import decode
from ktmodels.data.sorting import stable_order
from ktmodels.training.studies.folds import SCORED, TRAIN, VALIDATION, plan_folds, with_validation
from ktmodels.training.studies.study import Study, StudyError
from ktmodels.wording import counted

LENGTH = 200
# pyKT validates on the fold that it is given, 0 by default, trains on the others, and tests on -1.
_FOLDS = {VALIDATION: 0, TRAIN: 1, SCORED: -1}
_PADDING = -1
_ANSWERS_AT_ONCE, _STUDENTS_AT_ONCE = 300_000, 2_000
# A zip must be told beforehand that a file may pass 2 GB, and some older programs can't then open it.
_MOST_STEPS_IN_A_PLAIN_ZIP = 10_000_000
_QUESTION_LEVEL = "_quelevel"
# pyKT prints a sequence's skills and results, then the skills, results and chances of the scored steps. The rest of
# the line need not be JSON.
_OUTPUT_LINE = re.compile(r"\[(?:\[[^][]*\], ){4}\[[^][]*\]")
_Steps = tuple[tuple[int, ...], ...]


def write_pykt(
    file: BinaryIO, study: Study, log: Log, labels: pd.Series | None = None, aliases: Aliases = NO_ALIASES
) -> None:
    """Write a zip with a folder for each fold.

    In `keyid2idx.json`, `labels`, indexed by id, stand for students, and `aliases` for questions.
    """
    if study.ahead > 1:
        raise StudyError("pyKT's files are scored one step ahead. Export the same study without `ahead`.")
    # pyKT can't train without validation students.
    roles = with_validation(log, plan_folds(study, log).roles, study.split_seed)
    log = replace(log, answers=log.answers.filter(["student", "question", "correct", "timestamp", "seconds"]))
    if labels is not None:
        # In the labels' order: that of the file could tell who they stand for.
        log = log.relabelled(labels)
        order = stable_order(pd.factorize(log.answers["student"], sort=True)[0])
        log, roles = replace(log, answers=log.answers.take(order)), roles[:, order]
    places, numbers = _numbered(log)
    is_large = len(places) + LENGTH * len(numbers["uid"]) > _MOST_STEPS_IN_A_PLAIN_ZIP
    most_concepts = int(places["concepts"].cat.categories.str.count("_").max()) + 1
    config = {}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for fold, role in enumerate(roles, 1):
            folder = f"fold{fold}"
            for level, concepts in (("", "concept_sets"), (_QUESTION_LEVEL, "concepts")):
                rows = places.assign(concepts=places[concepts]).drop(columns="concept_sets")
                files = {}
                for part, choose, stride in (
                    ("train_valid", _learned, LENGTH),
                    ("test", _tested, LENGTH),
                    ("test_window", _tested, LENGTH // 2),
                ):
                    files[f"{part}_file{level}"] = name = f"{part}_sequences{level}.csv"
                    with archive.open(f"{folder}/{name}", "w", force_zip64=is_large) as member:
                        _write_csv(
                            member, (_sequences(choose(*batch), stride) for batch in _batches(rows, role))
                        )
                config[f"masterylens_{folder}{level}"] = files | {
                    "dpath": folder,
                    "num_q": len(numbers["questions"]),
                    "num_c": len(numbers[concepts]),
                    "input_type": ["questions", "concepts"],
                    "max_concepts": most_concepts if level else 1,
                    "min_seq_len": 1,
                    "maxlen": LENGTH,
                    "emb_path": "",
                    "folds": [_FOLDS[VALIDATION], _FOLDS[TRAIN]],
                }
        archive.writestr("data_config.json", json.dumps(config, indent=2))
        archive.writestr("keyid2idx.json", json.dumps(aliases.in_json(numbers), indent=2))


def _write_csv(file: IO[bytes], parts: Iterator[pa.Table]) -> None:
    for place, part in enumerate(parts):
        pa.csv.write_csv(part, file, pa.csv.WriteOptions(include_header=not place, quoting_header="none"))


def _batches(places: pd.DataFrame, role: np.ndarray) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Of whole students, who are numbered in the order of their rows. Even one answer is padded to a sequence."""
    starts = np.flatnonzero(np.diff(places["uid"], prepend=-1))
    batch = starts // _ANSWERS_AT_ONCE + np.arange(len(starts)) // _STUDENTS_AT_ONCE
    for start, end in pairwise([*starts[np.flatnonzero(np.diff(batch, prepend=-1))], len(places)]):
        yield places[start:end], role[start:end]


def _numbered(log: Log) -> tuple[pd.DataFrame, dict[str, dict[str, int]]]:
    """A row of numbers for each answer, and the number that stands for each name.

    pyKT's models of one concept a step get each set of concepts as one. Repeating an answer for each of its
    concepts, as pyKT's own files do, would show a model the result that it is about to predict. Only students'
    numbers depend on their order, so pyKT's output reads the same whether or not names were hidden.
    """
    answers = log.answers.reset_index(drop=True)
    (student, students), (question, questions) = (
        pd.factorize(answers[name]) for name in ("student", "question")
    )
    tags = pd.DataFrame({"question": questions}).merge(log.tags)
    sets = tags.sort_values("concept").groupby("question")["concept"].agg("|".join)[questions]
    named = {"questions": questions, "concept_sets": sets, "concepts": tags["concept"]}
    in_order = {"uid": students} | {kind: sorted(names.unique()) for kind, names in named.items()}
    numbers = {kind: {name: number for number, name in enumerate(names)} for kind, names in in_order.items()}
    joined = tags["concept"].map(numbers["concepts"]).astype("str").groupby(tags["question"]).agg("_".join)
    places = {
        "uid": student,
        "questions": questions.map(numbers["questions"]).to_numpy(np.int32)[question],
        "concept_sets": sets.map(numbers["concept_sets"]).to_numpy(np.int32)[question],
        "concepts": pd.Categorical(joined[questions]).take(question),
        "responses": answers["correct"],
    }
    if "timestamp" in answers and not answers["timestamp"].hasnans:
        places["timestamps"] = answers["timestamp"].dt.as_unit("ms").astype("int64")
    if "seconds" in answers and not answers["seconds"].hasnans:
        places["usetimes"] = (answers["seconds"] * 1000).round().astype("int64")
    return pd.DataFrame(places, copy=False), numbers


def _learned(places: pd.DataFrame, role: np.ndarray) -> pd.DataFrame:
    fold = np.where(role == TRAIN, _FOLDS[TRAIN], _FOLDS[VALIDATION])
    return places.assign(fold=fold, selectmasks=1)[np.isin(role, [TRAIN, VALIDATION])]


def _tested(places: pd.DataFrame, role: np.ndarray) -> pd.DataFrame:
    """After a split in time a student's earlier answers are there to be read, but not selected for scoring."""
    tested = places.assign(fold=_FOLDS[SCORED], selectmasks=np.where(role == SCORED, 1, _PADDING))
    return tested[tested["uid"].isin(places.loc[role == SCORED, "uid"])]


def _sequences(places: pd.DataFrame, stride: int) -> pa.Table:
    """Stretches of `LENGTH`. Where they overlap, an answer is selected in the first that holds it."""
    overlap, steps = LENGTH - stride, np.arange(LENGTH)
    history = places.groupby(["fold", "uid"], sort=False).ngroup().to_numpy()
    places, lengths = places.take(stable_order(history)), np.bincount(history)
    owner = np.arange(len(lengths)).repeat(-(-np.maximum(lengths - overlap, 1) // stride))
    start = stride * (np.arange(len(owner)) - np.searchsorted(owner, owner))
    rows = ((lengths.cumsum() - lengths)[owner] + start)[:, None] + steps  # (sequences, steps)
    # Padding is read from a row after the last.
    rows[start[:, None] + steps >= lengths[owner, None]] = len(places)
    masks = np.append(places["selectmasks"], _PADDING)[rows]
    masks[start > 0, :overlap] = _PADDING
    heads = places[["fold", "uid"]].take(rows[:, 0])
    # pyKT never scores a first step, and fails to save a sequence without a scored one.
    kept = (masks[:, 1:] == 1).any(axis=1) | (
        (masks[:, 0] == 1) & (heads["fold"] != _FOLDS[SCORED]).to_numpy()
    )

    def joined(cells: pa.Array) -> pa.Array:
        return pc.binary_join(pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, LENGTH), cells), ",")

    columns = {name: pa.array(cells) for name, cells in heads[kept].items()}
    for name, cells in places.drop(columns=["fold", "uid", "selectmasks"]).items():
        texts = pa.concat_arrays([pa.array(cells).cast(pa.string()), pa.array([str(_PADDING)])])
        columns[name] = joined(texts.take(rows[kept].ravel()))
    return pa.table(columns | {"selectmasks": joined(pa.array(masks[kept].ravel()).cast(pa.string()))})


def is_pykt_output(source: Source) -> bool:
    return source.unpacked()[:20].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").startswith(b"[[")


def read_pykt_output(source: Source, log: Log, roles: np.ndarray) -> pd.Series:
    """Read the file that pyKT's `evaluate` saved for one fold's test file, as chances by place in `log`.

    It names no student and no fold. So each line is matched with the exported sequence that has the same steps.
    """
    lines, places = _output_lines(source), _numbered(log)[0]
    places = places[["uid", "concept_sets", "questions", "responses"]].assign(row=places.index)
    nearest = (0, 0)
    for stride, role in product((LENGTH // 2, LENGTH), roles):
        parts = [_sequences(_tested(*batch), stride) for batch in _batches(places, role)]
        sequences = pa.concat_tables(parts).to_pandas()
        for skills in ("concept_sets", "questions"):
            waiting = _by_steps(sequences, skills)
            found = [(waiting[steps].popleft(), chances) for steps, chances in lines if waiting[steps]]
            if len(found) == len(lines) == len(sequences):
                if stride == LENGTH:
                    raise StudyError(
                        f"{source.name} lacks one answer in every {LENGTH} of a long history. Give the file beside "
                        "it whose name ends in test_window_predictions.txt."
                    )
                rows, chances = zip(*found, strict=True)
                return pd.Series(np.concatenate(chances), np.concatenate(rows))
            nearest = max(nearest, (len(found), -len(sequences)))
    raise StudyError(
        f"{source.name} has {counted(len(lines), 'sequence')}, and only {nearest[0]:,} of them match the study's "
        f"test sequences{f', which number {-nearest[1]:,}' if nearest[0] else ''}. Run pyKT on this study's own "
        "export, with its test_window file as it is."
    )


def _output_lines(source: Source) -> list[tuple[_Steps, np.ndarray]]:
    lines = []
    for number, line in enumerate(decode(source.name, source.unpacked()).content.decode().splitlines(), 1):
        if not line.strip():
            continue
        try:
            found = _OUTPUT_LINE.match(line.strip())
            *lists, chances = json.loads(f"{found[0] if found else ''}]")
            steps, chances = tuple(tuple(map(int, each)) for each in lists), np.array(chances, float)
            if len(chances) != len(steps[-1]) or not ((chances >= 0) & (chances <= 1)).all():
                raise ValueError
        except (TypeError, ValueError, OverflowError) as error:
            raise StudyError(
                f"Line {number:,} of {source.name} is cut short, or has a chance that is not from 0 to 1. "
                "Have pyKT write the file again."
            ) from error
        if len(chances):
            lines.append((steps, chances))
    return lines


def _by_steps(sequences: pd.DataFrame, skills: str) -> dict[_Steps, deque[np.ndarray]]:
    """The places of each sequence's scored answers, under what pyKT prints of it. Equal ones keep their order."""
    found: dict[_Steps, deque[np.ndarray]] = defaultdict(deque)
    for cells in sequences[[skills, "responses", "selectmasks", "row"]].to_numpy():
        table = np.array([cell.split(",") for cell in cells], int)
        table = table[:, table[-1] >= 0]
        scored = table[:, 1:][:, table[2, 1:] == 1]
        found[tuple(map(tuple, [*table[:2, :-1].tolist(), *scored[:2].tolist()]))].append(scored[-1])
    return found
