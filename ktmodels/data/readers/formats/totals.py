"""The file checks the reading: the marks that were read must add up to the file's own totals.

A total may be the sum of a student's marks or a count of right answers. It may be scaled or a percentage, with
or without penalties for wrong answers, and it may be rounded.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ktmodels.data.readers.options import FOLLOW, IGNORE
from ktmodels.data.readers.parts import place_name
from ktmodels.data.readers.values.results import ROUNDING, read_marks
from ktmodels.data.readers.values.rows import FEW_SHARE, Rows
from ktmodels.errors import AmbiguityError
from ktmodels.wording import counted, listed, quoted

HIGHEST_MARK = 100

_PENALTIES = (1 / 4, 1 / 3, 1 / 2, 1 / 5, 1)
# With fewer different sums than this, some scale would fit any totals.
_LEAST_SUMS = 3
_MANY_STUDENTS = 10
_FINEST_DECIMALS = 4
_SEARCHED_ROWS, _MOST_CHANGES, _LINES_NAMED = 500, 40, 5


@dataclass(frozen=True, eq=False)
class Marks:
    """What each student `earned`, by line and column, and the `maxima` in the same shape. NaN is no mark."""

    earned: pd.DataFrame
    maxima: pd.DataFrame

    @classmethod
    def of(cls, cells: pd.DataFrame, maxima: pd.Series | None = None) -> Self:
        """Read `cells` of text. A column without one of `maxima` is out of its highest mark."""
        read = read_marks(pd.Series(cells.to_numpy().ravel(), dtype="str"))
        parts = (
            read[part].to_numpy(dtype=float).reshape(cells.shape) for part in ("number", "word", "maximum")
        )
        return cls.from_parts(cells, *parts, maxima=maxima)

    @classmethod
    def from_parts(cls, like: pd.DataFrame, *parts: np.ndarray, maxima: pd.Series | None = None) -> Self:
        """Do the same with the `number`, `word` and `maximum` of cells that were read, shaped `like` them."""
        number, word, written = parts
        full = np.fmax.reduce(number, axis=0, initial=1)
        stated = np.nan if maxima is None else maxima.reindex(like.columns).to_numpy(dtype=float)
        for better in (stated, np.fmax.reduce(written, axis=0, initial=np.nan), written):
            full = np.where(np.isnan(better), full, better)
        earned = np.where(np.isnan(number), word * full, number)
        return cls(*(pd.DataFrame(table, like.index, like.columns) for table in (earned, full)))

    def take(self, columns: list[str] | pd.Index, lines: pd.Index | slice = slice(None)) -> Self:
        """Return the marks in these `columns`, on all lines or on these `lines`."""
        return type(self)(self.earned.loc[lines, columns], self.maxima.loc[lines, columns])

    @cached_property
    def right(self) -> np.ndarray:
        """Whether each cell has full credit."""
        maxima = self.maxima.to_numpy()
        return (self.earned.to_numpy() >= maxima * (1 - ROUNDING)) & (maxima > 0)


class Comparison(NamedTuple):
    """By line, for the students who have a total: that total, what their marks make, and if the two agree.

    scale: what one mark or right answer adds to a total.
    unit: the step to which the totals are rounded.
    """

    given: pd.Series
    made: pd.Series
    agrees: pd.Series
    scale: float
    unit: float

    @property
    def is_exact(self) -> bool:
        """Whether every total agrees, with no scale."""
        return bool(self.agrees.all()) and self.scale == 1

    @property
    def holds(self) -> bool:
        """Whether the totals bear the marks out. Someone who adds by hand may get a few wrong."""
        return _mostly(self.agrees.to_numpy())


def _mostly(agrees: np.ndarray) -> bool:
    faults = int((~agrees).sum())
    return faults <= max(1, FEW_SHARE * len(agrees)) and 2 * faults < len(agrees)


class Change(NamedTuple):
    """The columns that the totals count but the reading `lost`, and the `extra` ones that they don't count."""

    lost: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()


def check_totals(rows: Rows, marks: Marks, totals: pd.Series, spare: pd.DataFrame | None = None) -> Change:
    """Check `marks` against the file's `totals`, and say so in the notes of `rows`.

    totals: by line, as text or numbers, and named as their column. A line without a number is not checked.
    spare: the cells of the columns that were not read. If given, the reading is to be mended by the result.

    Marks that don't add up raise an `AmbiguityError`, unless the option `totals` has the reply.
    """
    found = compare(marks, totals)
    if found is None:
        return Change()
    ignoring = rows.options.totals == IGNORE
    change, mended = Change(), found
    if not ignoring and not found.is_exact:
        unread = Marks.of(pd.DataFrame(index=marks.earned.index) if spare is None else spare)
        change, mended = find_change(marks, unread, totals) or (change, found)
    is_settled = rows.options.totals == FOLLOW or not resembles_questions(change, marks.earned.columns)
    if spare is not None and change != Change() and is_settled:
        rows.notes.extend([*change_notes(change, totals), _sentence(rows, mended, totals)])
        return change
    if not found.holds and not ignoring:
        raise _question(rows, found, totals, change)
    rows.notes.append(_sentence(rows, found, totals))
    return Change()


def compare(marks: Marks, totals: pd.Series) -> Comparison | None:
    """Compare `marks` with `totals` in the way that suits most students. None if nobody has a total."""
    given = _numbers(totals).reindex(marks.earned.index)
    # The 0 of a student who was absent checks nothing.
    given = given[given.notna() & (marks.earned.notna().any(axis="columns") | (given != 0))]
    if given.empty:
        return None
    marks, target = marks.take(marks.earned.columns, given.index), given.to_numpy()
    unit, best = _unit(target), None
    for sums, slack, scale in _ways(marks, target, unit):
        made = scale * sums
        gap = np.minimum(abs(target - made), abs(target - made.clip(min=0)))
        agrees = gap <= _tolerance(unit, scale) + scale * slack
        # Among so many ways, one suits most of a few students by chance.
        is_sure = agrees.all() or (len(agrees) >= _MANY_STUDENTS and agrees.mean() > 0.5)
        if best is None or (is_sure and agrees.sum() > best[1].sum()):
            best = made, agrees, scale
        if agrees.all():
            break
    assert best is not None
    return Comparison(given, pd.Series(best[0], given.index), pd.Series(best[1], given.index), best[2], unit)


def _numbers(totals: pd.Series) -> pd.Series:
    return totals.astype(float) if pd.api.types.is_numeric_dtype(totals) else read_marks(totals)["number"]


def _unit(numbers: np.ndarray) -> float:
    places = (n for n in range(_FINEST_DECIMALS) if np.allclose(numbers, numbers.round(n), rtol=0, atol=1e-7))
    return 10.0 ** -next(places, _FINEST_DECIMALS)


def _tolerance(unit: float, scale: float) -> float:
    """Where a mark is worth several units, 66 for 66.7 hides nothing."""
    return (unit if scale > 3 * unit and unit == 1 else unit / 2) + 1e-7


def _ways(marks: Marks, totals: np.ndarray, unit: float) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Each student's sum, how far rounded marks can have moved it, and a scale. The plainest come first."""
    earned, maxima = marks.earned.to_numpy(), marks.maxima.to_numpy()
    marked = ~np.isnan(earned)
    sums, counts, exact = np.nansum(earned, axis=1), marks.right.sum(axis=1), np.zeros(len(earned))
    is_rounded = (earned[marked] % 0.25 != 0).any()
    slack = (marked & (earned != 0)).sum(axis=1) * _unit(earned[marked]) / 2 if is_rounded else exact
    plain = [(sums, slack), (counts, exact)]
    yield from ((made, give, 1.0) for made, give in plain)

    # Out of the whole quiz, or out of what the student was marked on.
    for (made, give), worth in zip(plain, (maxima, maxima > 0), strict=True):
        for possible in (np.nansum(worth, axis=1), np.nansum(worth * marked, axis=1)):
            share = 1 / np.where(possible > 0, possible, np.inf)
            for whole in (100, 1, 10, 20):
                if (most := share.max()) > 0 and whole * most >= unit:
                    yield made * share / most, give, whole * most
    wrong = marked.sum(axis=1) - counts
    penalised = [(counts - penalty * wrong, exact) for penalty in _PENALTIES]
    yield from ((made, give, 1.0) for made, give in penalised)
    # A scale of nearly 1 would pass off a slip in the highest total as rounding.
    if _mostly(abs(totals - sums) <= _tolerance(unit, 1) + slack):
        return
    for made, give in (*plain, *penalised):
        if len(np.unique(made[made > 0])) >= _LEAST_SUMS and (scale := _scale(made, give, totals, unit)) > 0:
            yield made, give, scale


def _scale(sums: np.ndarray, slack: np.ndarray, totals: np.ndarray, unit: float) -> float:
    """Each student allows a range of scales. This is the middle of where most ranges overlap."""
    some = sums > slack
    if not some.any():
        return 0.0
    sums, slack, totals = sums[some], slack[some], totals[some]
    tolerance = _tolerance(unit, totals.sum() / sums.sum())
    lows, highs = (
        np.sort((totals - tolerance) / (sums + slack)),
        np.sort((totals + tolerance) / (sums - slack)),
    )
    ended = np.searchsorted(highs, lows)
    best = np.argmax(np.arange(len(lows)) - ended)
    return float(lows[best] + highs[min(ended[best], len(highs) - 1)]) / 2


def find_change(marks: Marks, spare: Marks, totals: pd.Series) -> tuple[Change, Comparison] | None:
    """Find the columns to take from `spare` and to drop from `marks`, so that more students' `totals` agree."""
    before = compare(marks, totals)
    if before is None or before.is_exact:
        return None
    highest = spare.earned.abs().max()
    usable = highest.index[highest.between(ROUNDING, HIGHEST_MARK)]
    both = Marks(marks.earned.join(spare.earned[usable]), marks.maxima.join(spare.maxima[usable]))
    columns, was = both.earned.columns, both.earned.columns.isin(marks.earned.columns)
    lines = before.agrees.sort_values(kind="stable").index[:_SEARCHED_ROWS]
    for taken in _nearer_choices(both.take(columns, lines), was, before.given[lines].to_numpy()):
        change = Change(tuple(columns[taken & ~was]), tuple(columns[was & ~taken]))
        # Among few students, some choice of many columns adds up by chance.
        if 2 * (len(change.lost) + len(change.extra) + 1) > len(lines) or 2 * len(change.extra) > was.sum():
            continue
        after = compare(both.take(columns[taken]), totals)
        if after is not None and _is_better(after, before):
            return change, after
    return None


def _is_better(after: Comparison, before: Comparison) -> bool:
    if before.agrees.all():  # but only when scaled
        return after.is_exact
    return bool(after.agrees.all()) or (after.holds and not before.holds)


def _nearer_choices(marks: Marks, start: np.ndarray, totals: np.ndarray) -> Iterator[np.ndarray]:
    """Flags for the columns: changed one at a time while the sums near the totals, then by regression."""
    tables = (np.nan_to_num(marks.earned.to_numpy()), marks.right.astype(float))
    for scaled in (False, True):
        for table in tables:
            taken, least = start, np.inf
            for _ in range(_MOST_CHANGES):
                sums = (table @ taken)[:, None] + table * np.where(taken, -1, 1)  # (students, changes)
                scales = totals @ sums / (sums**2).sum(axis=0).clip(min=ROUNDING) if scaled else 1
                errors = np.where(table.any(axis=0), abs(totals[:, None] - scales * sums).sum(axis=0), np.inf)
                if errors.min() >= least:
                    break
                taken, least = taken ^ (np.arange(len(taken)) == errors.argmin()), errors.min()
                yield taken
    for table in tables:
        weights = np.linalg.lstsq(table, totals)[0]
        yield np.where(table.any(axis=0), weights > weights.max() / 2, start)
    yield np.ones_like(start)


def resembles_questions(change: Change, headings: Iterable[str]) -> bool:
    """Whether an extra column is headed like a question, as Q9 beside Q8. A total may just have missed it."""
    kept = {heading_shape(heading) for heading in headings if heading not in change.extra}
    return any(heading_shape(column) in kept for column in change.extra)


def heading_shape(heading: object) -> str:
    """Return what `heading` shares with others of its series: Q1, q 12 and Q3b have one shape."""
    return re.sub(r"\d[\d.,]*(?:\(?[a-z]{1,3}\)?(?![a-z]))?", "0", "".join(str(heading).casefold().split()))


def change_notes(change: Change, totals: pd.Series) -> list[str]:
    """Say what was changed to make the marks add up to `totals`."""
    return [
        *[f"Read {listed(change.lost)} too, which {_name(totals)} counts."] * bool(change.lost),
        *[f"Left out {listed(change.extra)}, which {_name(totals)} does not count."] * bool(change.extra),
    ]


def _name(totals: pd.Series) -> str:
    return quoted(totals.name) if totals.name else "the total"


def _example(rows: Rows, found: Comparison, totals: pd.Series) -> str:
    line = found.agrees.idxmin()
    return (
        f"On {rows.at(line)} the marks make {round(found.made[line], 2):g}, "
        f"but {_name(totals)} is {round(found.given[line], 2):g}."
    )


def _sentence(rows: Rows, found: Comparison, totals: pd.Series) -> str:
    count, faults = len(found.agrees), found.agrees.index[~found.agrees]
    if faults.empty:
        # Not "students", since one who took the quiz again has two totals.
        return (
            f"Adds up to all {count:,} of the file's totals."
            if count > 1
            else "Adds up to the file's one total."
        )
    others = ", ".join(place_name(rows.sheet.unit, line) for line in faults[1:_LINES_NAMED])
    others += "…" * (len(faults) > _LINES_NAMED)
    see = f" See also {rows.sheet.unit}{'s' * (len(faults) > 2)} {others}." if others else ""
    return (
        f"The marks differ from the file's totals in {len(faults):,} of {counted(count, 'case')}. "
        f"{_example(rows, found, totals)}{see} The marks were kept as they are."
    )


def _question(rows: Rows, found: Comparison, totals: pd.Series, change: Change) -> AmbiguityError:
    cures = [f"with {listed(change.lost)}"] * bool(change.lost)
    cures += [f"without {listed(change.extra)}"] * bool(change.extra)
    cure = " and ".join(cures)
    cause = f"They add up {cure}." if cure else "A question may be missing, or a column may be no question."
    return AmbiguityError(
        f"{rows.sheet.name}: the marks don't add up to the file's totals in {(~found.agrees).sum():,} of "
        f"{counted(len(found.agrees), 'case')}. {_example(rows, found, totals)} {cause} What should be done?",
        option="totals",
        choices={
            **({FOLLOW: f"Follow the totals: read it {cure}"} if cure and not rows.options.totals else {}),
            IGNORE: "Keep the marks as they were read, whatever the totals say",
        },
    )
