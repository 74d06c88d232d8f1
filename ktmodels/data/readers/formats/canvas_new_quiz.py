"""Canvas New Quizzes' Student Analysis: `ItemID, ItemType, <text>, EarnedPoints, Status` a question."""

from collections.abc import Iterator, Sequence

from ktmodels.data.readers.fields import key
from ktmodels.data.readers.formats.canvas import QUIZ_COLUMNS, quiz_takers
from ktmodels.data.readers.formats.columns import export_rows, find_columns, whole_ids
from ktmodels.data.readers.formats.markup import plain_text
from ktmodels.data.readers.formats.quiz import Question, read_quiz
from ktmodels.data.readers.formats.quiz_names import quiz_name
from ktmodels.data.readers.numbers import parse_small_numbers
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_AWAITING = r"not|ungraded|pending|wait|need"


def is_header(header: Sequence[str]) -> bool:
    return bool(_places(header))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = export_rows(sheet, options, find_columns(sheet, QUIZ_COLUMNS | {"total": "points_possible"}))
    quiz = quiz_name(rows)
    questions = [question for place in _places(sheet.headers) for question in _items(sheet, place, quiz)]
    takers = quiz_takers(rows, quiz)
    return read_quiz(rows, takers, questions, total=parse_small_numbers(rows["total"]).max())


def _places(header: Sequence[str]) -> list[int]:
    spelled = list(map(key, header))
    return [
        place
        for place in range(len(header) - 3)
        if spelled[place : place + 4 : 3] == ["itemid", "earnedpoints"]
    ]


def _items(sheet: Sheet, place: int, quiz: str) -> Iterator[Question]:
    """Where questions are drawn from a bank, one place holds several items, and the text of only one."""
    ids, responses, marks = (sheet.cells.iloc[:, place + step] for step in (0, 2, 3))
    ids = whole_ids(ids)
    if [key(cell) for cell in sheet.headers[place + 4 : place + 5]] == ["status"]:
        marks = marks.mask(sheet.cells.iloc[:, place + 4].str.contains(_AWAITING, case=False), "")
    items = [item for item in ids.unique() if item and key(item) != "itemid"]
    text = plain_text(sheet.headers[place + 2]) if len(items) == 1 else ""
    for item in items:
        yield Question(item, quiz, marks[ids == item], responses=responses[ids == item], text=text)
