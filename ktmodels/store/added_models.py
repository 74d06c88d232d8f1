"""The models that an owner added to a workspace: where each one's code is, by name."""

import json
from collections.abc import Mapping

from ktmodels.caches import forget_cached_data
from ktmodels.errors import NotFoundError, UserError
from ktmodels.models.completion import is_built_in
from ktmodels.models.registry import added_models, own_name
from ktmodels.models.sources import in_full, load_model
from ktmodels.store.files import scratch_folder, sync_folder, write_durably
from ktmodels.store.workspace import Workspace
from ktmodels.wording import listed, quoted

_PUBLISHING = """SELECT courses.name FROM courses JOIN runs ON runs.key = published_run
    WHERE json_extract(report, '$.model') = ?"""


def add_model(workspace: Workspace, reference: str) -> str:
    """Run the code at `reference`, list its model in place of any that has its name, and return that name."""
    kind = load_model(reference)
    name, reference = own_name(kind), in_full(reference)
    if not is_built_in(kind) and added_models(workspace.added_models).get(name) != reference:
        with workspace.writing():
            _save(workspace, added_models(workspace.added_models) | {name: reference})
    return name


def remove_model(workspace: Workspace, name: str) -> None:
    """Take the model with this `name` off the list. Its runs stay, and open again once it is back."""
    with workspace.writing() as db:
        added = added_models(workspace.added_models)
        if added.pop(name, None) is None:
            others = f"Those added are {listed(added)}." if added else "None has been added."
            raise NotFoundError(f"The workspace has no added model {quoted(name)}. {others}")
        if courses := [course for (course,) in db.execute(_PUBLISHING, [name])]:
            raise UserError(f"Teachers of {listed(courses)} see a run of {name}. Unpublish it first.")
        _save(workspace, added)


def _save(workspace: Workspace, added: Mapping[str, str]) -> None:
    """Under the write lock. Readers take none, so the file is replaced whole."""
    with scratch_folder(workspace.folder) as scratch:
        write_durably(draft := scratch / "models.json", json.dumps(added, indent=2).encode())
        draft.replace(workspace.added_models)
    sync_folder(workspace.folder)
    forget_cached_data()
