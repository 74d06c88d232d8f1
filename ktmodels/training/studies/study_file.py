"""A study as one small file: TOML, or JSON with the same keys."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import tomlkit

from ktmodels.training.studies.study import FOLDS, Entry, Study, StudyError, checked
from ktmodels.wording import listed, quoted

_MOST_BYTES = 2**16
_TEXT, _WHOLE, _LIST, _TABLE = "text", "a whole number", "a list", "a table"
_SHARE_OR_NAMES, _SHARES = "a share or a list of names", "a list such as [8, 1, 1]"
_TYPES = {
    _SHARE_OR_NAMES: (int, float, list),
    _SHARES: (list, str),
    _TEXT: (str,),
    _WHOLE: (int,),
    _LIST: (list,),
    _TABLE: (dict,),
}
_STUDY_KEYS = {
    "name": _TEXT,
    "seeds": _LIST,
    "split": _TEXT,
    "folds": _WHOLE,
    "cut": _TEXT,
    "split_seed": _WHOLE,
    "hide_concepts": _SHARE_OR_NAMES,
    "shares": _SHARES,
    "train_domains": _LIST,
    "test_domains": _LIST,
    "ahead": _WHOLE,
    "reference": _TEXT,
    "models": _LIST,
}
_ENTRY_KEYS = {
    "model": _TEXT,
    "label": _TEXT,
    "settings": _TABLE,
    "graph": _TEXT,
    "trials": _WHOLE,
    "search": _TABLE,
}


def read_study(path: str | PathLike[str]) -> Study:
    """Read and check the study in the file at `path`."""
    try:
        with Path(path).open("rb") as file:
            return parse_study(file.read(_MOST_BYTES + 1))
    except OSError as error:
        raise StudyError(f"Can't read {path}: {error.strerror}. Check the path.") from error


def parse_study(content: bytes) -> Study:
    """Read and check the study whose file has this `content`."""
    if len(content) > _MOST_BYTES:
        raise StudyError(f"A study file has at most {_MOST_BYTES:,} bytes. Check that this is one.")
    try:
        text = content.decode("utf-8-sig")
        fields = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        json.dumps(fields, ensure_ascii=False, default=str).encode()  # JSON can spell half a surrogate pair.
    except (ValueError, RecursionError) as error:
        raise StudyError(f"The study file must be TOML or JSON, in UTF-8. Correct this: {error}") from error
    return checked(from_fields(fields))


def to_toml(study: Study) -> str:
    """Write `study` as the text of a study file."""
    return tomlkit.dumps(to_fields(study))


def from_fields(fields: Mapping[str, Any]) -> Study:
    """Make a study from its `fields`. Its models are not checked, so that an old study can still be listed."""
    given = dict(fields)
    if isinstance(given.get("cut"), date):
        given["cut"] = given["cut"].isoformat()
    _check_keys(given, _STUDY_KEYS, "models", "The study file")
    entries = tuple(_entry(each, place) for place, each in enumerate(given.pop("models"), 1))
    seeds = tuple(given.pop("seeds", Study.seeds))
    if any(type(seed) is not int for seed in seeds):
        raise StudyError("In the study file, `seeds` must list whole numbers, such as [0, 1, 2].")
    return Study(entries, seeds=seeds, **given)


def to_fields(study: Study) -> dict[str, Any]:
    """Give `study` as plain JSON values: the seeds, the split, and whatever else is not at its default."""
    always = {"name", "seeds", "split", "split_seed", *(["folds"] if study.split == FOLDS else [])}
    usual = asdict(Study(study.entries))
    own = {key: value for key, value in asdict(study).items() if key in always or value != usual[key]}
    return json.loads(json.dumps(own | {"models": [_entry_fields(entry) for entry in study.entries]}))


def _entry_fields(entry: Entry) -> dict[str, Any]:
    usual = asdict(Entry(entry.model_name, entry.model))
    return {"model": entry.model_name} | {
        key: value for key, value in asdict(entry).items() if value != usual[key]
    }


def _entry(given: object, place: int) -> Entry:
    if isinstance(given, str):
        return Entry(given, given)
    where = f"Model {place} of the study file"
    if not isinstance(given, dict):
        raise StudyError(f"{where} must be a model's name, or a table with a `model`.")
    _check_keys(given, _ENTRY_KEYS, "model", where)
    return Entry(**{"label": given["model"]} | given)


def _check_keys(given: Mapping[str, Any], kinds: Mapping[str, str], needed: str, where: str) -> None:
    for key, value in given.items():
        if key not in kinds:
            raise StudyError(f"{where} has the unknown key {quoted(key)}. Its keys are {listed(kinds)}.")
        if type(value) not in _TYPES[kinds[key]]:
            raise StudyError(f"{where} gives `{key}` as {quoted(value)}. It must be {kinds[key]}.")
    if needed not in given:
        raise StudyError(f"{where} has no `{needed}`. Add it.")
