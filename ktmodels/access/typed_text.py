"""What people typed, such as notes and the names of runs, without the students whom its reader may not see.

A reader's own text loses only those whom they could see. Otherwise they could try out who else is in the course.
The code that finds names is imported on demand: it is slow to load, and most readers need none of it.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ktmodels.access.pseudonyms import HIDDEN
from ktmodels.access.roles import Right
from ktmodels.access.view import CourseView
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.errors import UserError
from ktmodels.store.courses import Course
from ktmodels.store.students import read_labels
from ktmodels.store.workspace import Workspace
from ktmodels.wording import quoted


class Typed(NamedTuple):
    text: str
    is_own: bool = False


def hides_anyone(view: CourseView) -> bool:
    return view.anonymous or view.classes is not None


def shown_texts(view: CourseView, typed: Iterable[Typed], *, prose: bool = True) -> list[str]:
    """Each of these `typed` texts as the `view` shows it. In `prose`, a role can still read "we will"."""
    texts = tuple(typed)
    return list(_struck(view, texts, prose)) if hides_anyone(view) else [each.text for each in texts]


def shown_names(view: CourseView, typed: Sequence[Typed], *, prose: bool = False) -> list[str]:
    """As `shown_texts`, with numbers where two names would become the same."""
    pairs = list(zip((each.text for each in typed), shown_texts(view, typed, prose=prose), strict=True))
    taken, apart = {shown for name, shown in pairs if shown == name}, {}
    for name, shown in dict.fromkeys(pairs):
        if shown != name:
            from ktmodels.data.matching.quizzes import free_name

            apart[name, shown] = free_name(shown, taken)
            taken.add(apart[name, shown])
    return [apart.get(pair, pair[1]) for pair in pairs]


@cached(256)
def shown_course_name(view: CourseView) -> str:
    """Only a tutor's few students lose single words: a larger course is far more often on King Lear."""
    if not hides_anyone(view):
        return view.course.name
    from ktmodels.data.mentions import FEW, Sureness, mentions_in

    with view._workspace.reading() as db:
        is_small = db.table("students").count_where("course = ?", [view.course.key]) <= FEW
    mentions = mentions_in([view.course.name], _unseen(view, is_own=False))
    return mentions.struck(view.course.name, Sureness.WORD if is_small else Sureness.ID)


def require_shown_whole(view: CourseView, text: str, stored: Collection[str] = ()) -> None:
    """Or what was made of a `text` would be saved in its place. One that is `stored` so has lost nothing."""
    from ktmodels.data.mentions import STRUCK

    if STRUCK in text and view.naming == HIDDEN:
        raise UserError("A student's name is hidden in this. Turn off Hide names to change it or use it.")
    if STRUCK in text and view.classes is not None and text not in stored:
        raise UserError("This names a student of another class, so you can't use it. Type another name.")


def require_nobody_named(view: CourseView, labels: Sequence[str]) -> None:
    """For `labels` that stay in results as they are. Whoever sees no names is not told whose they typed."""
    if view.may(Right.NAMES):
        from ktmodels.data.mentions import Sureness, mentions_in

        mentions = mentions_in(labels, _labels(view._workspace, view.course, view.classes, True))
        for label in labels:
            if mentions.struck(label, Sureness.FULL_NAME) != label:
                raise UserError(
                    f"{quoted(label)} names a student, and would be shown to researchers and while names are "
                    "hidden. Call it something else."
                )


@cached(64)
def _struck(view: CourseView, typed: tuple[Typed, ...], prose: bool) -> tuple[str, ...]:
    shown = {each: each.text for each in typed}
    for is_own in {each.is_own for each in typed if each.text}:
        from ktmodels.data.mentions import Sureness, mentions_in

        some = [each for each in shown if each.is_own == is_own]
        mentions = mentions_in([each.text for each in some], _unseen(view, is_own=is_own))
        for each in some:
            shown[each] = mentions.struck(each.text, Sureness.HINT, prose=prose and view.naming != HIDDEN)
    return tuple(shown[each] for each in typed)


def _unseen(view: CourseView, *, is_own: bool) -> tuple[str, ...]:
    """The labels to strike from the viewer's own text, or from someone else's."""
    place = view._workspace, view.course
    if is_own:
        return _labels(*place, view.classes, True) if view.naming == HIDDEN else ()
    return _labels(*place, None, True) if view.anonymous else _labels(*place, view.classes, False)


@cached(COURSES_CACHED, one_per=lambda workspace, course, *which: (workspace, course.key, *which))
def _labels(
    workspace: Workspace, course: Course, classes: frozenset[str] | None, inside: bool
) -> tuple[str, ...]:
    """Of the students `inside` these `classes`, or outside them. None stands for all classes."""
    with workspace.reading() as db:
        labels = read_labels(db, course.key)
    return tuple(label for label, name in labels if (classes is None or name in classes) == inside)
