"""What a study compares, and on which split."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime, time
from typing import Any

import pandas as pd

from ktmodels.errors import UserError
from ktmodels.models.contract import Model
from ktmodels.models.registry import model_class
from ktmodels.models.settings import MAX_SEED, parse_settings
from ktmodels.wording import listed, quoted

STUDENTS, FOLDS, TIME = SPLIT_KINDS = ("students", "folds", "time")
AS_IT_STANDS, NO_GRAPH, AS_PROPOSED, AS_REVIEWED, SHUFFLED = GRAPHS = (
    "course",
    "none",
    "proposed",
    "reviewed",
    "shuffled",
)
MOST_ENTRIES, MOST_SEEDS, MOST_FOLDS, MOST_TRIALS, MOST_HIDDEN = 40, 20, 20, 1000, 0.5
MOST_AHEAD = 1000
LONGEST_NAME = 120
_LARGEST_SHARE = 10**9
_SHARES_CURE = (
    "Give three numbers, for training, validation and test, such as 8:1:1. Only validation's may be 0."
)


class StudyError(UserError):
    """A study that can't be run as it is described."""


@dataclass(frozen=True)
class Entry:
    """One row of the results. `model` is a name or a class.

    With `trials`, its settings are searched. `search` gives each setting a list of values, or `low`, `high`
    and `log`; left empty, it is what the model declares.
    """

    label: str
    model: str | type[Model]
    settings: Mapping[str, object] = field(default_factory=dict)
    graph: str = AS_IT_STANDS
    trials: int = 0
    search: Mapping[str, Any] = field(default_factory=dict)

    @property
    def model_name(self) -> str:
        return name_of(self.model)

    def all_settings(self, changes: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Checked and typed, with the model's defaults for the rest."""
        return asdict(parse_settings(model_class(self.model), {**self.settings, **(changes or {})}))

    @property
    def space(self) -> Mapping[str, Any]:
        """What is searched. A setting that the entry fixes is left out of the model's own space."""
        declared = model_class(self.model).experiments.search
        return self.search or {name: values for name, values in declared.items() if name not in self.settings}


@dataclass(frozen=True)
class Study:
    """`seeds` vary the training, and `split_seed` alone decides the split.

    Differences are from the entry labelled `reference`, or else from the best. `shares` are those of
    training, validation and test, such as (8, 1, 1). `hide_concepts` is the share, or the names, of the concepts whose
    answers no model may learn from. Models learn only from `train_domains` and are scored only on `test_domains`;
    either one, left empty, is all but the other. With `ahead` at k, a prediction misses the k - 1 answers before it.
    """

    entries: tuple[Entry, ...]
    name: str = "Study"
    seeds: tuple[int, ...] = (0,)
    split: str = STUDENTS
    folds: int = 5
    cut: str = ""
    split_seed: int = 0
    hide_concepts: float | Sequence[str] = 0.0
    reference: str = ""
    shares: Sequence[float] = ()
    train_domains: Sequence[str] = ()
    test_domains: Sequence[str] = ()
    ahead: int = 1

    def __post_init__(self) -> None:
        # Tuples, so that a study equals itself as read from its file.
        for name in ("hide_concepts", "shares", "train_domains", "test_domains"):
            if isinstance(given := getattr(self, name), str):
                given = parse_shares(given) if name == "shares" else [given]
            if isinstance(given, Iterable):
                object.__setattr__(self, name, tuple(given) or getattr(Study, name))

    @property
    def depends_on_tags(self) -> bool:
        """Whether the split changes with questions' concepts, or with their domains."""
        return bool(self.hide_concepts or self.train_domains or self.test_domains)

    @property
    def fits(self) -> int:
        """How many models are trained, at most."""
        each_fold = sum(len(self.seeds) + entry.trials for entry in self.entries)
        return each_fold * (self.folds if self.split == FOLDS else 1)

    @property
    def cut_moment(self) -> pd.Timestamp | None:
        """A date stands for the end of that day, and a time without a zone is in UTC."""
        if not self.cut:
            return None
        try:
            moment = datetime.combine(date.fromisoformat(self.cut), time.max)
        except ValueError:
            moment = datetime.fromisoformat(self.cut)
        # Python refuses a moment that leaves its calendar, where pandas would fail only on printing it.
        return pd.Timestamp(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))


def parse_shares(text: str) -> tuple[float, ...]:
    """Read shares that are typed as in `8:1:1` or `70/10/20`. No text gives none."""
    try:
        return tuple(map(float, re.split("[:/]", text.replace("%", "")))) if text.strip() else ()
    except ValueError as error:
        raise StudyError(f"The shares can't be {quoted(text)}. {_SHARES_CURE}") from error


def name_of(model: str | type[Model]) -> str:
    """The name of a `model` that is given by name or as a class."""
    return model if isinstance(model, str) else model_class(model).name


def checked(study: Study) -> Study:
    """Return `study`, or raise a `StudyError` for whatever can be refused before any training."""
    labels = [entry.label for entry in study.entries]
    _require(0 < len(labels) <= MOST_ENTRIES, f"A study takes 1 to {MOST_ENTRIES} models.")
    twice = [label for label, count in Counter(labels).items() if count > 1]
    _require(not twice, f"Two models are both labelled {listed(twice)}. Give each a label of its own.")
    _require(
        all(text.strip() and len(text) <= LONGEST_NAME for text in (study.name, *labels)),
        f"The study's name and each label take 1 to {LONGEST_NAME} characters.",
    )
    _require(
        study.reference in ("", *labels),
        f"The reference {quoted(study.reference)} is no model's label. Choose one of {listed(labels)}.",
    )
    _require(
        0 < len(set(study.seeds)) == len(study.seeds) <= MOST_SEEDS,
        f"Give 1 to {MOST_SEEDS} seeds, each different.",
    )
    _require(
        all(0 <= seed <= MAX_SEED for seed in (*study.seeds, study.split_seed)),
        f"A seed is a whole number from 0 to {MAX_SEED}.",
    )
    _check_split(study)
    for entry in study.entries:
        try:
            _check_entry(entry)
        except UserError as error:
            raise StudyError(f"In {quoted(entry.label)}: {error}") from error
    return study


def _check_split(study: Study) -> None:
    _require(
        study.split in SPLIT_KINDS,
        f"The split can't be {quoted(study.split)}. Choose one of {listed(SPLIT_KINDS)}.",
    )
    _require(2 <= study.folds <= MOST_FOLDS, f"Give 2 to {MOST_FOLDS} folds.")
    _require(
        study.split == FOLDS or study.folds == Study.folds, f"A number of folds needs the split “{FOLDS}”."
    )
    _require(study.split == TIME or not study.cut, f"A cut needs the split “{TIME}”.")
    if isinstance(hidden := study.hide_concepts, int | float):
        _require(0 <= hidden <= MOST_HIDDEN, f"The share of concepts to hide is from 0 to {MOST_HIDDEN}.")
        hidden = ()
    _require(
        all(isinstance(name, str) for name in (*hidden, *study.train_domains, *study.test_domains)),
        'Give concepts and domains by name, as text: "7", not 7.',
    )
    if shares := study.shares:
        _require(
            len(shares) == 3
            and all(isinstance(share, int | float) and 0 <= share <= _LARGEST_SHARE for share in shares)
            and min(shares[0], shares[2]) > 0,
            f"The shares can't be {quoted(':'.join(map(str, shares)))}. {_SHARES_CURE}",
        )
        _require(
            study.split != FOLDS, "Folds decide their own shares. Leave the shares out, or split by students."
        )
        _require(not study.cut, "Shares and a cut both say where the test answers begin. Give one of them.")
    _require(1 <= study.ahead <= MOST_AHEAD, f"Predict from 1 to {MOST_AHEAD:,} steps ahead.")
    try:
        _ = study.cut_moment
    except (ValueError, OverflowError) as error:
        raise StudyError(
            f"The cut can't be {quoted(study.cut)}. Give a date such as 2026-03-01, or 2026-03-01T12:00:00Z."
        ) from error


def _check_entry(entry: Entry) -> None:
    entry.all_settings()
    _require(
        entry.graph in GRAPHS, f"The graph can't be {quoted(entry.graph)}. Choose one of {listed(GRAPHS)}."
    )
    _require(0 <= entry.trials <= MOST_TRIALS, f"Give 0 to {MOST_TRIALS:,} trials.")
    _require(bool(entry.trials or not entry.search), "A search needs a number of `trials`.")
    _require(
        bool(entry.space or not entry.trials),
        f"{entry.model_name} has no settings left to search. Name some under `search` in a study file.",
    )
    for name, values in entry.search.items():
        _check_values(entry, name, values)


def _check_values(entry: Entry, name: str, values: Any) -> None:
    cure = f"Give the search of {quoted(name)} a list of values, or `low`, `high` and an optional `log`."
    is_range = isinstance(values, Mapping) and set(values) - {"log"} == {"low", "high"}
    _require(is_range or (isinstance(values, list | tuple) and len(values) > 0), cure)
    given = [values["low"], values["high"]] if is_range else values
    parsed = [entry.all_settings({name: value})[name] for value in given]
    if is_range:
        low, high = parsed
        _require(type(low) in (int, float) and isinstance(values.get("log", False), bool), cure)
        _require(low < high, f"The search of {quoted(name)} needs `low` below `high`.")
        _require(low > 0 or not values.get("log"), f"A `log` search of {quoted(name)} needs `low` above 0.")


def _require(holds: bool, refusal: str) -> None:
    if not holds:
        raise StudyError(refusal)
