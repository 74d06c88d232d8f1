"""Who is looking, and what their role lets them do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    """As the sign-in provider vouches for them. `email` is in lower case."""

    email: str
    name: str
