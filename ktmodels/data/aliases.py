"""Other names for some of a course's classes, quizzes and questions, and the way back to the stored ones."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from ktmodels.data.lists import join_list, split_list
from ktmodels.data.log import Log, Reteaching
from ktmodels.errors import UserError
from ktmodels.wording import quoted

_WHOLE_CELLS = {"question", "text", "key", "response", "assessment", "class", "slice", "concept"}


@dataclass(frozen=True, eq=False)
class Aliases:
    """`names` has what is shown for each stored text. No two are shown alike, and none as another is stored."""

    names: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.names)

    def shown(self, name: str) -> str:
        return self.names.get(name, name)

    def stored(self, name: str) -> str:
        return self.reversed.shown(name)

    def all_stored(self, names: Iterable[str]) -> list[str]:
        return list(map(self.stored, names))

    def stand_for_any(self, shown: Iterable[str]) -> bool:
        return not self.reversed.names.keys().isdisjoint(shown)

    @cached_property
    def reversed(self) -> "Aliases":
        """From what is shown to what is stored."""
        return Aliases({shown: name for name, shown in self.names.items()})

    def in_sentence(self, sentence: str) -> str:
        """Return the `sentence` with aliases for the names in it, also where it quotes only their start."""
        for old, new in self._longest_first:
            if old in sentence:
                sentence = new.join(re.split(rf"(?<!\w){re.escape(old)}(?!\w)", sentence))
        return sentence

    @contextmanager
    def in_refusals(self) -> Iterator[None]:
        """For a block in which the store may refuse something, and quote classes and questions as it has them."""
        try:
            yield
        except UserError as error:
            if self:
                error.args = (self.in_sentence(str(error)),)
            raise

    def in_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.shown(key): self.in_json(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.in_json, value))
        return self.shown(value) if isinstance(value, str) else value

    def in_column(self, column: pd.Series) -> pd.Series:
        if not self or not (named := column.isin(self.names.keys())).any():
            return column
        text = column.astype("str")
        return text.mask(named, text[named].map(self.names))

    def in_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` with aliases in its columns of text, but for the students' own."""
        if not self:
            return table
        changed = {}
        for name in table.select_dtypes(["str", "object", "category"]).columns.drop("student", "ignore"):
            if name in _WHOLE_CELLS:
                changed[name] = self.in_column(table[name])
            else:
                change = self._in_list if name == "options" else self.in_sentence
                cells = (cell for cell in table[name].unique().tolist() if isinstance(cell, str))
                changed[name] = Aliases({c: new for c in cells if (new := change(c)) != c}).in_column(
                    table[name]
                )
        return table.assign(**changed)

    def in_log(self, log: Log, syllabus: Log | None = None) -> Log:
        """Return `log` under these aliases. A `syllabus` that is under them already spares the work on questions."""
        if not self:
            return log
        if syllabus is None:
            described = self.in_table(log.questions.drop(columns="concepts"))
            known = log.difficulty
            syllabus = replace(
                log,
                questions=log.questions.assign(**described),
                difficulty=None if known is None else known.rename(self.shown),
                stored_texts=self.reversed.names,
            )
        marks = [renamed_mark(mark, self.shown) for mark in log.retaught]
        columns = {name: self.in_column(log.answers[name]) for name in _WHOLE_CELLS & {*log.answers}}
        roster = None if log.roster is None else self.in_column(log.roster)
        return syllabus.with_answers(log.answers.assign(**columns)).taught_to(roster, marks)

    def _in_list(self, cell: str) -> str:
        names = split_list(cell)
        return cell if self.names.keys().isdisjoint(names) else join_list(map(self.shown, names))

    @cached_property
    def _longest_first(self) -> list[tuple[str, str]]:
        pairs = [*self.names.items(), *((quoted(old), quoted(new)) for old, new in self.names.items())]
        return sorted(pairs, key=lambda pair: -len(pair[0]))


NO_ALIASES = Aliases()


def renamed_mark(mark: Reteaching, name_for: Callable[[str], str]) -> Reteaching:
    return replace(mark, after=name_for(mark.after), class_name=mark.class_name and name_for(mark.class_name))
