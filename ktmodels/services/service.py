"""What a course's services share: the check of a right, and the way to the store behind it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ktmodels.access.grants import confirm_holder
from ktmodels.access.roles import Right, Viewer, refusal
from ktmodels.access.typed_text import Typed, require_shown_whole, shown_names
from ktmodels.data.aliases import Aliases
from ktmodels.errors import UserError
from ktmodels.jobs import starting
from ktmodels.models.registry import model_class, model_names
from ktmodels.models.settings import DOWNLOAD_ENCODER
from ktmodels.store import naming
from ktmodels.store.courses import Course
from ktmodels.store.records import Damaged, Records
from ktmodels.store.workspace import Workspace, checking_writer

if TYPE_CHECKING:
    from ktmodels.services.gateway import Gateway
    from ktmodels.store.run_rows import StoredRun
    from ktmodels.store.studies import StoredStudy

Method = TypeVar("Method", bound=Callable[..., Any])
Kept = TypeVar("Kept", bound="StoredRun | StoredStudy")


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

    @property
    def _aliases(self) -> Aliases:
        return self._gateway.aliases

    def _queue_refresh(self) -> None:
        starting.refresh_if_behind(*self._place)

    def _as_shown(self, kept: list[Kept]) -> list[Kept]:
        """Runs or studies under the names that the viewer may see."""
        email = self._gateway.viewer.email
        names = shown_names(self._gateway, [Typed(each.name, each.author == email) for each in kept])
        return [replace(each, name=name) for each, name in zip(kept, names, strict=True)]

    def _damaged(self, records: Records) -> list[Damaged]:
        with self._workspace.reading() as db:
            return records.damaged(db, self._course.key)

    def _find(self, records: Records[Kept], shown: list[Kept], text: str) -> Kept | Damaged:
        """The run or study whose name or id is this `text`: one of those `shown`, or a damaged one."""
        kept: list[Kept | Damaged] = [*shown, *self._damaged(records)]
        return naming.called(kept, text, records.noun, f'{records.table} list "{self._course.name}"')

    def _rename(self, records: Records[Kept], kept: Kept, name: str) -> None:
        self._require_author(records, kept, "name")
        require_shown_whole(self._gateway, kept.name)
        with self._workspace.writing() as db:
            records.rename(db, kept, name)

    def _require_author(self, records: Records[Kept], kept: Kept | Damaged, verb: str) -> None:
        self._gateway.require_own(kept.course)
        if not self._gateway.may_discard(kept.author):
            raise refusal(f"{verb} someone else's {records.noun}")


def requires(*rights: Right) -> Callable[[Method], Method]:
    """Run the method only for a viewer who has one of these `rights`.

    A page may have been drawn long ago, so the viewer's grants are read again at every call. The call may be
    slow, so each of its writes checks that their address is still theirs.
    """

    def decorate(method: Method) -> Method:
        @wraps(method)
        def checked(service: Service, /, *arguments: Any, **options: Any) -> Any:
            gateway = service._gateway
            gateway.require(next(filter(gateway.may, rights), rights[0]))
            gateway.confirm()
            with checking_writer(lambda db: confirm_holder(db, gateway.viewer)):
                try:
                    return method(service, *arguments, **options)
                except UserError as error:
                    _without_names(gateway, error)
                    raise

        return cast(Method, checked)

    return decorate


def _without_names(gateway: "Gateway", error: UserError) -> None:
    """The store quotes classes and questions as it has them."""
    # The course itself may be what is gone, and then there is nothing to quote.
    with suppress(UserError):
        if aliases := gateway.aliases:
            error.args = (aliases.in_sentence(str(error)),)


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
