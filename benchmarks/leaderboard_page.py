"""The leaderboard's page, from the stored scores alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.leaderboard_scores import RESAMPLES, TITLES, Board, Fit, Row, locked, write_whole
from ktmodels.models.contract import FollowsClasses
from ktmodels.models.registry import model_class
from ktmodels.training.studies.differences import Estimate, Interval, verdict_of
from ktmodels.training.studies.results import BEST, LEAST_SEEDS, METRICS, short, written
from ktmodels.wording import counted

_HEAD = """# Leaderboard

Every built-in model on the [public data sets](benchmarks.md#data), whose authors are credited there. Every answer of
every test student is scored once. Models have their default settings, with no search for any data set. This project's
models and the papers' are meant to have three seeds, and the baselines one. {finished} of those {wanted} fits are
here, and [the rest are listed](#what-was-not-run).

A paper's model [as printed](../models/models.md#as-printed) has none of this project's additions. It keeps the
default's sizes and training loop, and may take more epochs. The additions alone are a question's success rate and sums
of earlier residuals.

{overview}
A figure is the mean over seeds, and compares down its column only. A number in brackets counts the seeds of a row that
lacks some. † marks scores from before the last change to that model's files, its settings or the data.

## What was not run

{missing}
## Running it

```sh
python -m benchmarks.leaderboard ../shared/data --minutes 60
```

The scores of each fit are kept in `docs/results/leaderboard/`, with nothing of any one student. The command makes only
the fits that are missing or marked †, on any computer, and writes this page after each. Those that tell the most for
their time come first. It stops at its CPU `--minutes`, and gives up a fit after `--fit-minutes`, which are 10 by
default. Name data sets after the folder to share them among processes that run side by side. A change to code that
models share sets no †: delete the lines of the fits that it touches.

## Reading the tables

The [researcher's guide](../guides/researchers.md#reading-the-table) explains the columns. Intervals are 95%, from
{resamples} resamples of the test students and from the seeds' spread. With one seed they leave out the luck of
training. Differences from the best row are paired, with Bonferroni's correction for every pair of rows. "Filter's"
marks a model whose mastery comes from the [mastery filter](../models/mastery.md), so that "Moves against" says nothing
of its predictions.

Seconds are CPU seconds for the median fit, on one thread of {hardware}. The first network that a process
trains also pays a few seconds of loading, and a fit took up to 70% longer when the CPU's other core was busy.
Times on a GPU are on [its page](../guides/gpu.md#speed).
"""


def write_page(page: Path, folder: Path, rows: Sequence[Row]) -> None:
    with locked(folder):
        boards = {title: Board.read(folder, name) for name, title in TITLES.items()}
        fits = [fit for board in boards.values() for row in rows for fit in board.scored_fits(row)]
        cells = {title: [_cell(board, row) for row in rows] for title, board in boards.items()}
        head = _HEAD.format(
            finished=len(fits),
            wanted=len(boards) * sum(len(row.seeds) for row in rows),
            overview=_markdown(pd.DataFrame({"Test AUC": [row.entry.label for row in rows]} | cells)),
            missing=_missing(boards, rows),
            resamples=RESAMPLES,
            hardware=" or ".join(sorted({fit.hardware for fit in fits})) or "a CPU",
        )
        sections = [_section(title, board, rows) for title, board in boards.items()]
        write_whole(page, "\n".join([head, *filter(None, sections)]))


def _cell(board: Board, row: Row) -> str:
    if not (fits := board.scored_fits(row)):
        return "failed" if any(fit.failure for fit in board.tried(row)) else "not run"
    seeds = f" ({len(fits)})" if len(fits) < len(row.seeds) else ""
    return f"{short(_estimate(board, fits).value)}{seeds}{_dagger(board, row)}"


def _dagger(board: Board, row: Row) -> str:
    return "" if all(board.is_current(fit, row) for fit in board.scored_fits(row)) else " †"


def _missing(boards: Mapping[str, Board], rows: Sequence[Row]) -> str:
    lines = []
    for title, board in boards.items():
        lacking = defaultdict(list)
        for row in rows:
            if lack := _lack(board, row):
                lacking[lack].append(row.entry.label)
        sentences = [f"{lack}: {'; '.join(labels)}." for lack, labels in lacking.items()]
        if sentences:
            lines.append(f"- **{title}.** {' '.join(sentences) if board.fits else 'Nothing was run.'}\n")
    return "".join(lines) or "Every fit was run.\n"


def _lack(board: Board, row: Row) -> str:
    tried, seeds = board.tried(row), len(board.scored_fits(row))
    if any(fit.failure for fit in tried):
        return "Failed or refused the data" + f" after {counted(seeds, 'seed')}" * bool(seeds)
    if seeds:
        return f"Only {counted(seeds, 'seed')}" if seeds < len(row.seeds) else ""
    return (
        f"Stopped unfinished after {max(fit.cost for fit in tried):,.0f} CPU seconds" if tried else "Not run"
    )


def _section(title: str, board: Board, rows: Sequence[Row]) -> str:
    noted = defaultdict(list)
    for row in rows:
        for note in dict.fromkeys(
            note for fit in board.tried(row) for note in (fit.failure, *fit.notes) if note
        ):
            noted[" ".join(note.split())].append(row.entry.label)
    notes = "".join(f"- {'; '.join(labels)}: {note}\n" for note, labels in noted.items())
    scored = [row for row in rows if board.scored_fits(row)]
    parts = [_markdown(_table(board, scored)) if scored else "", notes]
    return "\n".join(filter(None, [f"## {title}\n\n{board.protocol}\n", *parts])) if any(parts) else ""


def _table(board: Board, rows: Sequence[Row]) -> pd.DataFrame:
    estimates = {row: _estimate(board, board.scored_fits(row)) for row in rows}
    ranked = sorted(rows, key=lambda row: -estimates[row].value)
    best, pairs, lines = estimates[ranked[0]], max(len(rows) * (len(rows) - 1) // 2, 1), []
    for row in ranked:
        own, fits = estimates[row], board.scored_fits(row)
        figures = pd.DataFrame([fit.figures for fit in fits], dtype=float)
        gap, has_seeds = (own - best).interval(pairs), min(len(fits), len(best.by_seed)) >= LEAST_SEEDS
        is_filters = issubclass(model_class(row.entry.model), FollowsClasses)
        lines.append(
            {
                "Model": row.entry.label + _dagger(board, row),
                "Seeds": str(len(fits)),
                "AUC": _with_interval(own.interval()),
                "Δ AUC": "–" if own is best else _with_interval(gap, "+"),
                "Verdict": BEST if own is best else verdict_of(gap, "auc", has_seeds),
                **{
                    heading: short(figures[name].mean()) for name, heading in METRICS.items() if name != "auc"
                },
                "Moves against": written(figures.mean()[["against"]], ".1%")[0] + " (filter's)" * is_filters,
                "Seconds": f"{figures['seconds'].median():,.1f}",
                "Parameters": written(figures.median()[["parameters"]], ",.0f")[0],
            }
        )
    return pd.DataFrame(lines)


def _estimate(board: Board, fits: Sequence[Fit]) -> Estimate:
    by_seed = np.array([fit.figures["auc"] for fit in fits], float)
    return Estimate(by_seed, np.mean([fit.resampled_aucs for fit in fits], axis=0), board.students)


def _with_interval(found: Interval, sign: str = "") -> str:
    return f"{short(found.value, sign)} [{short(found.low, sign)}, {short(found.high, sign)}]"


def _markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
