"""Whether a question that is worded like one of another quiz is that question, or asks about another picture."""

import re
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from ktmodels.data.readers import Reading
from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.formats.quiz import within_quiz
from ktmodels.data.readers.options import DIFFERENT, SAME
from ktmodels.wording import counted, quoted

SAME_WORDS = {SAME: "The same questions", DIFFERENT: "Different questions"}

_POINTS_AT_SOMETHING = re.compile(
    r"\b(?:this|these|that|here|shown?|shows|below|above|following|shaded|marked|labell?ed|pictures?|images?"
    r"|photos?|diagrams?|figures?|graphs?|charts?|tables?|maps?|shapes?|videos?|clips?|passages?|texts?"
    r"|ce|cet|cette|ces|ci-\w+|dies\w*|bild\w*|abbildung|est[ae]s?|estos|imagen|imagem|figura|quest[oaie]|deze|dit)\b"
)


def with_own_wordings(
    stored: pd.DataFrame | None,
    described: Callable[[], pd.DataFrame],
    reading: Reading,
    same_words: str | None,
) -> Reading:
    """Return `reading` with ids of their own for the questions that only share their words with another quiz's.

    stored: the course's answers from `related_answers`.
    described: gives the course's table of questions. A question that is kept apart starts with its twin's concepts.
    same_words: a key of `SAME_WORDS`. Without it they stay two, except on a sheet of marks alone. That is a
        teacher's own, and its headings say all that there is to say, unless they point at something.
    """
    answers: pd.DataFrame = reading.answers
    questions = reading.questions
    if stored is None or questions is None or "assessment" not in stored or "assessment" not in answers:
        return reading
    quiz, worded = answers["assessment"].iloc[0], questions.loc[questions["question"] == questions["text"]]
    of_quiz = set(stored.loc[stored["assessment"] == quiz, "question"])
    settled = [text for text in worded["question"] if within_quiz(quiz, text) in of_quiz]
    met = set(stored["question"].unique().tolist()) - of_quiz - set(settled)
    twins = [text for text in worded["question"] if text in met]
    doubted = [text for text in twins if "response" in answers or _POINTS_AT_SOMETHING.search(keyword(text))]
    apart = {SAME: [], DIFFERENT: twins}[same_words] if same_words else doubted
    notes = list(reading.notes)
    if apart:
        notes.append(
            f"Kept {counted(len(apart), 'question')} apart from another quiz's with the same words, such as "
            f"{quoted(apart[0])}, since they may be about different pictures. If they are the same questions, undo "
            "this import, and say so beside the Import button or with --same-words same."
        )
        tags = questions["question"].map(described().set_index("question")["concepts"]).fillna("")
        is_untagged = questions["question"].isin(apart) & (questions["concepts"] == "")
        questions = questions.assign(concepts=questions["concepts"].mask(is_untagged, tags))
    if joined := [text for text in twins if text not in apart]:
        notes.append(
            f"Another quiz has asked {counted(len(joined), 'question')} before, such as {quoted(joined[0])}."
        )
    reading = replace(reading, questions=questions, notes=notes)
    return reading.renamed(question={text: within_quiz(quiz, text) for text in (*settled, *apart)})
