"""Running a study: its searches of settings, then its fits, then its tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import optuna
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.errors import UnusableFileError
from ktmodels.models import metrics
from ktmodels.progress import Progress, Step, silent, stage
from ktmodels.training.studies.folds import VALIDATION
from ktmodels.training.studies.preparation import PreparedStudy
from ktmodels.training.studies.results import Results
from ktmodels.training.studies.runners import HERE, Runner, Where
from ktmodels.training.studies.shelf import Shelf
from ktmodels.training.studies.study import Entry, Study, StudyError
from ktmodels.training.studies.summary import Fit, summarise
from ktmodels.training.studies.task import Outcome, Task

# Trials are asked for this many at a time however many workers there are, so they are the same everywhere.
_AT_ONCE = 4

_FITTING_SHARE = 0.95


def run_study(
    study: Study,
    log: Log,
    *,
    shelf: Shelf | None = None,
    where: Where = HERE,
    classes: Mapping[str, str] | None = None,
    proposed: pd.DataFrame | None = None,
    progress: Progress = silent,
) -> Results:
    """Train and score every entry of `study` on `log`, and compare them.

    Finished fits are stored on the `shelf` and are not made again. `where` chooses the processes and the device.
    `classes` gives each student's class, in place of a `class` column. `proposed` is the graph before its review,
    the surest edges first; by default it is every edge. `progress` is called with each `Step` of the work.
    """
    progress(Step(0.0, "Splitting the answers"))
    log = log.answered()
    prepared = PreparedStudy.of(study, log, proposed)
    with where.runner(prepared.worker_data) as runner:
        work = _Work(runner, {} if shelf is None else shelf, study.fits, stage(progress, 0, _FITTING_SHARE))
        searches = _search(prepared, work, where.device)
        found = {(search.entry.label, search.fold): search.best for search in searches}
        wanted = list(product(study.entries, study.seeds, prepared.fold_numbers))
        tasks = [
            prepared.task(entry, found.get((entry.label, fold), {}), seed, fold, where.device, is_trial=False)
            for entry, seed, fold in wanted
        ]
        outcomes = work.outcomes(tasks)
    fits = list(map(Fit, [entry.label for entry, _, _ in wanted], tasks, outcomes))
    trials = [row for search in searches for row in search.rows()]
    results = summarise(prepared, fits, work.chance, trials, classes, stage(progress, _FITTING_SHARE, 1))
    progress(Step(1.0, "Done"))
    return results


@dataclass
class _Work:
    """The `known` outcomes are without their predictions, which stay on the shelf while other fits need the memory."""

    runner: Runner
    shelf: Shelf
    total: int
    progress: Progress
    done: int = 0
    known: dict[str, Outcome] = field(default_factory=dict)

    def outcomes(self, tasks: Sequence[Task]) -> list[Outcome]:
        """In the order of `tasks`. Each is shelved as it ends. A failure is not, so it is tried again."""
        missing = list({task.key: task for task in tasks if not self._is_known(task)}.values())
        self.done += len(tasks) - len(missing)
        self._report(Step(0.0, ""))
        for task, outcome in self.runner(missing, self._report):
            if not outcome.failure:
                self.shelf[task.key] = outcome.to_bytes()
            self._remember(task, outcome)
            self.done += 1
            self._report(Step(0.0, ""))
        return [self.known[task.key] for task in tasks]

    def chance(self, task: Task) -> np.ndarray:
        """The predictions of a finished `task` that did not fail."""
        if not (content := self.shelf.get(task.key)):
            raise StudyError("The study, or one of its students, was deleted while it ran. Run it again.")
        return Outcome.from_bytes(content).chance

    def _remember(self, task: Task, outcome: Outcome) -> None:
        self.known[task.key] = replace(outcome, chance=np.empty(0))

    def _is_known(self, task: Task) -> bool:
        if task.key not in self.known and (content := self.shelf.get(task.key)):
            with suppress(UnusableFileError):
                self._remember(task, Outcome.from_bytes(content))
        return task.key in self.known

    def _report(self, step: Step) -> None:
        self.progress(Step((self.done + step.done) / self.total, f"{self.done} of {self.total} runs done"))


class Search:
    """Optuna's search of one entry's settings, on one fold's validation students.

    The first trial is the entry as it is given, so the choice is never worse than that on validation. The sampler
    is seeded: given the same outcomes, a resumed search asks for the same trials again.
    """

    def __init__(self, entry: Entry, fold: int, correct: np.ndarray, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_AT_ONCE)
        self.entry, self.fold, self._correct = entry, fold, correct
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._tried: list[tuple[dict[str, object], float]] = []
        self._asked: list[tuple[optuna.Trial | None, dict[str, object]]] = []

    def ask(self) -> list[dict[str, object]]:
        """The next trials' changes to the settings; none once the search is over."""
        self._asked = [] if self._tried else [(None, {})]
        while len(self._asked) < min(_AT_ONCE, self.entry.trials - len(self._tried)):
            trial = self._study.ask()
            changes = {name: self._suggest(trial, name, values) for name, values in self.entry.space.items()}
            self._asked.append((trial, changes))
        return [changes for _, changes in self._asked]

    def tell(self, chances: Iterable[np.ndarray | None]) -> None:
        """Each trial's predictions, or None if it failed."""
        for (trial, changes), chance in zip(self._asked, chances, strict=True):
            auc = None if chance is None else metrics.auc(self._correct, chance)
            self._tried.append((changes, np.nan if auc is None else auc))
            if trial is not None:
                # A failure counts as the worst result, so that the sampler keeps away from it.
                self._study.tell(trial, auc or 0.0)

    @property
    def best(self) -> dict[str, object]:
        return self._tried[self._best_place][0]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"label": self.entry.label, "fold": self.fold + 1, "trial": place + 1}
            | {"changes": json.dumps(changes), "validation_auc": auc, "chosen": place == self._best_place}
            for place, (changes, auc) in enumerate(self._tried)
        ]

    @property
    def _best_place(self) -> int:
        return int(np.nan_to_num([auc for _, auc in self._tried], nan=-1).argmax())

    def _suggest(self, trial: optuna.Trial, name: str, values: Any) -> object:
        if not isinstance(values, Mapping):
            return values[trial.suggest_categorical(name, range(len(values)))]
        low, high = (self.entry.all_settings({name: values[end]})[name] for end in ("low", "high"))
        suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
        return suggest(name, low, high, log=values.get("log", False))


def _search(prepared: PreparedStudy, work: _Work, device: str) -> list[Search]:
    """Each fold searches for itself, since its validation students are another fold's test students."""
    seed, correct = prepared.study.seeds[0], prepared.log.answers["correct"].to_numpy(float)
    searches = [
        Search(entry, fold, correct[prepared.folds.roles[fold] == VALIDATION], seed)
        for entry, fold in product(prepared.study.entries, prepared.fold_numbers)
        if entry.trials
    ]
    while any(
        asked := [
            [prepared.task(s.entry, changes, seed, s.fold, device, is_trial=True) for changes in s.ask()]
            for s in searches
        ]
    ):
        work.outcomes([task for tasks in asked for task in tasks])
        for search, tasks in zip(searches, asked, strict=True):
            search.tell(None if work.known[task.key].failure else work.chance(task) for task in tasks)
    return searches
