"""Who is looking, and what their role lets them do."""

from dataclasses import dataclass, field
from enum import Enum

from ktmodels.errors import UserError

OWNER, TEACHER, RESEARCHER, EXPERT = ROLES = ("owner", "teacher", "researcher", "expert")
ROLE_NAMES = {OWNER: "Owner", TEACHER: "Teacher", RESEARCHER: "Researcher", EXPERT: "Curriculum expert"}


class ForbiddenError(UserError):
    """Something that the viewer's role does not allow."""


class Right(Enum):
    """Each value ends the sentence "Your role does not let you"."""

    GRAPH = "open this course"
    STUDENTS = "see students' results"
    NAMES = "see students' names"
    RETEACH = "record what was taught again"
    CORRECT = "correct marks or name misconceptions"
    UPLOAD = "add answers to this course"
    RESEARCH = "train and inspect models"
    CURATE = "change this course's concepts and graph"
    SETTLE = "settle a dispute between reviewers"
    MANAGE = "change this course's data or settings"
    ERASE = "delete students or this course"
    PUBLISH = "change which run teachers see"
    COMMAND = "do what only the command line offers"


_OF_A_CLASS = frozenset(
    {Right.GRAPH, Right.STUDENTS, Right.NAMES, Right.UPLOAD, Right.RETEACH, Right.CORRECT}
)
_RIGHTS = {
    TEACHER: _OF_A_CLASS | {Right.CURATE, Right.MANAGE},
    RESEARCHER: frozenset({Right.GRAPH, Right.STUDENTS, Right.RESEARCH}),
    EXPERT: frozenset({Right.GRAPH, Right.CURATE}),
}


@dataclass(frozen=True)
class Person:
    """As the sign-in provider vouches for them. `email` is in lower case.

    `issuer` and `subject` name their account, which never passes to another person.
    `signed_in` is in seconds from 1970.
    """

    email: str
    name: str
    issuer: str = ""
    subject: str = ""
    signed_in: float = field(default=0, compare=False)


@dataclass(frozen=True)
class Grant:
    """A role in the course with this key. An owner's has no course, and a teacher's without one opens none.

    A teacher has the one class named, or else the whole course.
    """

    email: str
    role: str
    course: str | None = None
    class_name: str | None = None
    started_course: bool = False

    @property
    def rights(self) -> frozenset[Right]:
        if self.class_name is not None:
            return _OF_A_CLASS
        return _RIGHTS[self.role] | ({Right.ERASE} if self.started_course else set())


@dataclass(frozen=True)
class Viewer:
    """A person in one role, with their grants of that role.

    Roles are never added together: a teacher's names and a researcher's reach would show everyone by name.
    """

    person: Person | None
    role: str
    grants: frozenset[Grant] = frozenset()

    @property
    def email(self) -> str:
        return self.person.email if self.person else ""

    @property
    def is_owner(self) -> bool:
        return self.role == OWNER

    def rights(self, course: str) -> frozenset[Right]:
        if self.is_owner:
            return frozenset(Right)
        return frozenset().union(*(grant.rights for grant in self.grants if grant.course == course))

    def could(self, right: Right) -> bool:
        """Whether the role has this right in any course, or would in one that they started."""
        return self.is_owner or right in _RIGHTS[self.role]

    def classes(self, course: str) -> frozenset[str] | None:
        """The classes whose students the viewer sees in this `course`. None stands for all."""
        names = [grant.class_name for grant in self.grants if grant.course == course]
        if self.is_owner or None in names:
            return None
        return frozenset(name for name in names if name is not None)

    def require(self, right: Right, course: str) -> None:
        """Raise ForbiddenError unless the viewer has this `right` in the `course` with this key."""
        if right not in self.rights(course):
            raise refusal(right.value)

    def require_owner(self, wish: str) -> None:
        """Raise ForbiddenError unless the viewer is an owner. `wish` is as for `refusal`."""
        if not self.is_owner:
            raise refusal(wish)


# Whoever runs a command or a dashboard without sign-in can read the workspace's files anyway.
AT_THE_MACHINE = Viewer(None, OWNER)


def refusal(wish: str) -> ForbiddenError:
    """The error for a `wish` that ends the sentence "Your role does not let you"."""
    return ForbiddenError(f"Your role does not let you {wish}. If it should, ask an owner of this server.")
