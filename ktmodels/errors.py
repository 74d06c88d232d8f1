"""Mistakes that a user can put right. The message names the cause and the cure."""

from collections.abc import Mapping


class UserError(Exception):
    """Shown to the user as it is, without a traceback."""


class UnusableFileError(UserError):
    """A file that can't be read as what it was offered for."""


class AmbiguityError(UserError):
    """Input with more than one reading. `option` names the setting that decides.

    `choices` maps each value that the option can take to a label; it is empty where the value is typed.
    """

    def __init__(self, question: str, *, option: str, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(question)
        self.option = option
        self.choices = dict(choices or {})


class NotFoundError(UserError):
    """A course, student, run or model that does not exist."""


class TrainingError(UserError):
    """Settings or data on which a model can't be trained soundly."""
