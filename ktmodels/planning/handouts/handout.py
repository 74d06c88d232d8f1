"""What each student gets, from a plan for the class."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.data.lists import split_list
from ktmodels.data.matching.practice import PracticeQuiz, code_of, title_of
from ktmodels.insights.teaching.class_mastery import natural
from ktmodels.insights.teaching.reports import CourseDetails
from ktmodels.insights.templating import templates_beside
from ktmodels.planning.handouts.items import WRITTEN, Item
from ktmodels.wording import counted, listed, quoted

PAPER, MOODLE, QTI = FORMATS = ("html", "moodle", "qti")

# XML has no way to write these.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TEMPLATES = templates_beside(__file__)


def render(template: str, **values: object) -> bytes:
    """Fill in the `template` of this name. All text in `values` is escaped."""
    return _UNWRITABLE.sub(" ", _TEMPLATES.get_template(template).render(values)).encode()


@dataclass(frozen=True, eq=False)
class Handout:
    """Practice for some students, in one of `FORMATS`.

    sheets: each student's questions, by name. A student for whom there are none has no sheet.
    students: that table of `class_plan.assignments`, by name.
    basis: the course and the version of its answers. Once results are in, the same questions get another code, so
        that their results are new answers.
    aliases: those that its questions go by. They change neither its questions nor its code.
    """

    course: CourseDetails
    format: str
    sheets: Mapping[str, tuple[Item, ...]]
    students: pd.DataFrame
    basis: str
    aliases: Aliases = NO_ALIASES

    @classmethod
    def of(
        cls,
        course: CourseDetails,
        plan: Mapping[str, pd.DataFrame],
        items: Mapping[str, Item],
        *,
        format: str,
        together: bool,
        basis: str,
        aliases: Aliases = NO_ALIASES,
    ) -> Self:
        """From the tables of a `plan`. With `together`, all get the questions that most of their paths have."""
        steps, students = plan["steps"], plan["students"].sort_values("student", key=natural)
        everyone = students["student"].tolist()
        if together:
            needed = _most_needed(steps.assign(question=aliases.reversed.in_column(steps["question"])))
            common = _distinct(items[aliases.shown(question)] for question in needed)
            sheets = dict.fromkeys(everyone, common)
        else:
            paths = steps.groupby("student")["question"].agg(list)
            sheets = {
                student: _distinct(map(items.__getitem__, paths.get(student, []))) for student in everyone
            }
        if format == MOODLE:
            # Its question bank lists questions by type and then by name, and adds them to a quiz in that order.
            sheets = {
                student: tuple(sorted(own, key=lambda item: item.kind)) for student, own in sheets.items()
            }
        sheets = {name: own for name, own in sheets.items() if own}
        return cls(course, format, sheets, students, basis, aliases)

    @cached_property
    def sets(self) -> dict[tuple[Item, ...], list[str]]:
        """Each different list of questions, with the students who get it."""
        found: dict[tuple[Item, ...], list[str]] = {}
        for student, items in self.sheets.items():
            found.setdefault(items, []).append(student)
        return found

    @cached_property
    def items(self) -> list[Item]:
        return list(dict.fromkeys(item for items in self.sets for item in items))

    @cached_property
    def title(self) -> str:
        """The name of the whole, which is also the quiz's if there is only one."""
        return title_of(self._code(*self.sets))

    def quiz_of(self, items: tuple[Item, ...]) -> PracticeQuiz:
        """The record of one of `sets`, by which its results are known."""
        return PracticeQuiz(self._code(items), tuple(item.question for item in items))

    def title_for(self, student: str) -> str:
        """The name under which this `student`'s results are stored."""
        return self.title if self.format == PAPER else self.quiz_of(self.sheets[student]).title

    @cached_property
    def teach_first(self) -> dict[str, list[str]]:
        """The concepts to teach first, by student."""
        return dict(zip(self.students["student"], map(split_list, self.students["teach_first"]), strict=True))

    @property
    def warnings(self) -> list[str]:
        """What the teacher should know before handing it out."""
        found = []
        if doubted := [item.question for item in self.items if item.doubted and item.right]:
            found.append(
                f"The key of {listed(doubted, most=3)} may be wrong, and this practice would be marked by it. Check "
                "it on the Questions page first."
            )
        if left_out := [student for student in self.students["student"] if student not in self.sheets]:
            found.append(f"There are no questions for {listed(left_out, most=5)}. The answer key says why.")
        if textless := [item.question for item in self.items if not item.text]:
            found.append(
                f"The course has no text for {counted(len(textless), 'question')}, such as {quoted(textless[0])}, so "
                "students see only the name. Import the quiz's question bank, or a table of questions with their text."
            )
        if self.format == PAPER and (keyless := sum(not item.right for item in self.items)):
            found.append(f"The course has no key for {counted(keyless, 'question')}.")
        if self.format != PAPER and (written := sum(item.kind == WRITTEN for item in self.items)):
            found.append(
                f"For lack of a short key, {counted(written, 'question')} will need marking by hand."
            )
        return found

    @property
    def way_back(self) -> str:
        """How to set the practice, and how to bring its results back."""
        if self.format == PAPER:
            return "Once the sheets are marked, type the marks into the mark sheet and import it."
        if self.format == QTI:
            return (
                "In Canvas, import the file under Settings, Import Course Content, QTI .zip file, and publish the "
                "quiz. Afterwards, import its Student Analysis report here."
            )
        name = quoted(self.title) if len(self.sets) == 1 else "like its category"
        return (
            f"In Moodle, import the file into the question bank. Make a quiz named {name}, add the category's "
            "questions from the bank, and afterwards import its Grades report here. You will be asked to confirm the "
            "questions' order."
        )

    def _code(self, *sets: tuple[Item, ...]) -> str:
        questions = sorted(self.aliases.all_stored(item.question for item in items) for items in sets)
        return code_of(self.basis, self.format, questions)


def _most_needed(steps: pd.DataFrame) -> list[str]:
    """As many as the longest path has. Those that most have not seen come first, and then the earlier steps."""
    votes = steps.drop_duplicates(["student", "question"]).groupby("question")
    found = votes.agg(students=("student", "size"), step=("step", "mean"), seen=("seen", "mean"))
    most = found.sort_values(["students", "step"], ascending=[False, True], kind="stable")
    chosen = most.head(steps["step"].to_numpy().max(initial=0))
    return (
        chosen.assign(seen=chosen["seen"] > 0.5).sort_values(["seen", "step"], kind="stable").index.tolist()
    )


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    """A student gains nothing from the same words twice in one sitting, even under two ids."""
    found: dict[tuple[str, frozenset[str]], Item] = {}
    for item in items:
        found.setdefault((" ".join(item.wording.split()), frozenset(item.options)), item)
    return tuple(found.values())
