"""What a course's services share: the check of a right, and the way to the store behind it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ktmodels.access.pseudonyms import HIDDEN, IDS
from ktmodels.access.roles import Right, Viewer
from ktmodels.access.view import CourseView
from ktmodels.caches import cached
from ktmodels.errors import UserError
from ktmodels.jobs import starting
from ktmodels.models.registry import model_class, model_names
from ktmodels.models.settings import DOWNLOAD_ENCODER
from ktmodels.store.courses import Course
from ktmodels.store.workspace import Workspace

if TYPE_CHECKING:
    from ktmodels.services.gateway import Gateway
    from ktmodels.store.runs import StoredRun
    from ktmodels.store.studies import StoredStudy

Method = TypeVar("Method", bound=Callable[..., Any])
Kept = TypeVar("Kept", "StoredRun", "StoredStudy")


@dataclass(frozen=True)
class Service:
    """Some of what a viewer can do in a course. Every public method of a subclass is marked with `requires`."""

    _gateway: "Gateway"
    _workspace: Workspace

    @property
    def _course(self) -> Course:
        return self._gateway.course

    @property
    def _place(self) -> tuple[Workspace, str]:
        """The first two arguments of most store functions."""
        return self._workspace, self._course.key

    def _queue_refresh(self) -> None:
        starting.refresh_if_behind(*self._place)

    def _as_shown(self, kept: list[Kept]) -> list[Kept]:
        """Runs or studies under the names that the viewer may see."""
        shown = shown_names(
            self._gateway, [(each.name, each.author == self._gateway.viewer.email) for each in kept]
        )
        return [replace(each, name=shown[each.name]) if each.name in shown else each for each in kept]

    def _require_shown_whole(self, name: str) -> None:
        """Or what `shown_names` made of a name would be saved in its place."""
        from ktmodels.data.mentions import STRUCK

        if self._gateway.naming == HIDDEN and STRUCK in name:
            raise UserError("A student's name is hidden in this. Turn off Hide names to change it or use it.")


def shown_names(gateway: "Gateway", typed: Iterable[tuple[str, bool]]) -> dict[str, str]:
    """What a viewer who sees no student's name gets for these `typed` names, each with whether it is their own."""
    names = tuple((name, is_own) for name, is_own in typed if name)
    return _without_students(gateway, names) if names and gateway.anonymous else {}


@cached(64)
def _without_students(gateway: "Gateway", names: tuple[tuple[str, bool], ...]) -> dict[str, str]:
    """The viewer's own lose only those whom they could see. Otherwise they could try out who else is in the course."""
    from ktmodels.data.matching.quizzes import kept_apart  # The readers are slow to import.
    from ktmodels.data.mentions import Mentions, Sureness, labels_of, possibly_in

    shown: dict[str, str] = {}
    for is_own, view in (
        (False, CourseView(gateway._workspace, gateway.course)),
        (True, replace(gateway, naming=IDS) if gateway.may(Right.NAMES) else None),
    ):
        texts = [name for name, own in names if own == is_own]
        mentions = Mentions(possibly_in(labels_of(view.roster), texts) if view and texts else ())
        shown |= {name: mentions.struck(name, Sureness.HINT) for name in texts}
    return kept_apart(shown)


def requires(*rights: Right) -> Callable[[Method], Method]:
    """Run the method only for a viewer who has one of these `rights`.

    A page may have been drawn long ago, so the viewer's grants are read again at every call.
    """

    def decorate(method: Method) -> Method:
        @wraps(method)
        def checked(service: Service, /, *arguments: Any, **options: Any) -> Any:
            gateway = service._gateway
            gateway.require(next(filter(gateway.may, rights), rights[0]))
            gateway.confirm()
            return method(service, *arguments, **options)

        return cast(Method, checked)

    return decorate


def require_settings(viewer: Viewer, model: str, settings: Mapping[str, object]) -> None:
    """Only an owner agrees to a download, or changes `settings` of free text, which name something to fetch or read.

    Without any, the `model`'s code is not loaded, which for some takes seconds.
    """
    if model in model_names() and not settings:
        return
    for field in fields(model_class(model).Settings):
        is_free_text = isinstance(field.default, str) and "choices" not in field.metadata
        fetches = is_free_text or field.name == DOWNLOAD_ENCODER
        if fetches and settings.get(field.name, field.default) != field.default:
            viewer.require_owner(f"change the setting {field.name}, which can fetch a model")
