"""The models by name. Each is imported on first use, so that listing them costs nothing.

A name may come from a run file, a study file or a browser. So it only ever picks among models that the user
added, passed as a class or installed, and never says where code is.
"""

import json
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

from ktmodels.errors import NotFoundError
from ktmodels.models.baselines import NEEDS
from ktmodels.models.completion import is_built_in
from ktmodels.models.contract import Model
from ktmodels.models.sources import ModelCodeError, is_reference, load_model, usable

_CLASSES = {
    "lens": "ktmodels.models.lens.model:Lens",
    "lens-deep": "ktmodels.models.lens_deep.model:LensDeep",
    "lt-mkt": "ktmodels.models.lt_mkt.model:LTMKT",
    "cahf-lg": "ktmodels.models.cahf_lg.model:CahfLg",
    "dkt-cle": "ktmodels.models.dkt_cle.model:DktCle",
    "l-hakt": "ktmodels.models.l_hakt.model:LHakt",
    "additions": "ktmodels.models.additions.model:Additions",
    "best-lr": "ktmodels.models.best_lr:BestLR",
    "bkt": "ktmodels.models.bkt:BKT",
    "dkt": "ktmodels.models.dkt.model:DKT",
    "akt": "ktmodels.models.akt.model:AKT",
    "gkt": "ktmodels.models.baselines.gkt:GKT",
    "hawkes-kt": "ktmodels.models.baselines.hawkes_kt:HawkesKT",
    "lpkt": "ktmodels.models.baselines.lpkt:LPKT",
    "dimkt": "ktmodels.models.baselines.dimkt:DIMKT",
    "at-dkt": "ktmodels.models.baselines.at_dkt:ATDKT",
    "mikt": "ktmodels.models.baselines.mikt:MIKT",
    "sinkt": "ktmodels.models.baselines.sinkt:SINKT",
    "prompt-kt": "ktmodels.models.baselines.prompt_kt:PromptKT",
    "trans-kt": "ktmodels.models.baselines.trans_kt:TransKT",
}
# For a list to choose from, which must not import every model.
IN_BRIEF = {
    "lens": "the default, and teachers' mastery",
    "lens-deep": "lens with LSTMs, the most accurate",
    "lt-mkt": "concept graph and cognitive load",
    "cahf-lg": "weighs hints, code and affect",
    "dkt-cle": "also estimates cognitive load",
    "l-hakt": "learns a hierarchy of concepts",
    "additions": "only what we add to the papers' models",
    "best-lr": "baseline, logistic regression",
    "bkt": "baseline, known or not for each concept",
    "dkt": "baseline, an LSTM",
    "akt": "baseline, attention that fades",
    "gkt": "baseline, updates related concepts",
    "hawkes-kt": "baseline, effects that fade with time",
    "lpkt": "baseline, learning gains and forgetting",
    "dimkt": "baseline, matches difficulty",
    "at-dkt": "baseline, DKT with auxiliary tasks",
    "mikt": "baseline, course and concept states",
    "sinkt": "baseline, text and graph",
    "prompt-kt": "baseline, a prompt for each domain",
    "trans-kt": "baseline, transfer across domains",
}
# Those with a setting `encoder`.
READING_TEXT = ("lt-mkt", "sinkt", "trans-kt")
_BASELINES = "ktmodels.models.baselines."

DEFAULT_MODEL = "lens"
MODEL_NAMES = tuple(_CLASSES)
ENTRY_POINTS = "masterylens.models"

_passed: dict[str, type[Model]] = {}
_list_of_added: Path | None = None


def model_class(model: str | type[Model]) -> type[Model]:
    """Return the class of the `model` with this name, or raise a `NotFoundError` that lists the choices.

    Given a class, it checks that, and knows it by its name from then on.
    """
    if not isinstance(model, str):
        _passed[own_name(model)] = model
        return model
    if model in _CLASSES:
        return resolve_name(_CLASSES[model])
    if reference := added_models().get(model):
        return _loaded(model, reference)
    if model in _passed:
        return _passed[model]
    if reference := installed_models().get(model):
        return _loaded(model, reference)
    if is_reference(model):
        raise NotFoundError(
            f"Only a model's name can stand here, not its code. Run `masterylens model add {model:.300}` and give "
            "the name that it prints. In Python, pass the class, which `load_model` gets from a file."
        )
    raise NotFoundError(f"There is no model called {model!r:.80}. Choose one of: {', '.join(model_names())}.")


def model_names() -> list[str]:
    """The built-in models, then the user's own."""
    return list(dict.fromkeys([*_CLASSES, *added_models(), *_passed, *installed_models()]))


def imports_torch(model: str) -> bool:
    """Whether the built-in `model` with this name takes seconds to load, even for its settings."""
    return _CLASSES.get(model, "").startswith(_BASELINES)


def in_brief(model: str) -> str:
    """The `model`'s name, with a few words on what it is."""
    return f"{model}: {IN_BRIEF.get(model, 'added by a researcher')}"


def described(model: str) -> str:
    """A sentence on the `model` with this name, and what it needs of a course. It never imports torch."""
    if imports_torch(model):
        summary = f"A published {IN_BRIEF[model].replace(',', ':', 1)}."
    else:
        summary = model_class(model).summary
    return summary + (f" It needs {NEEDS[model]}." if model in NEEDS else "")


def models_offering(ability: type) -> list[str]:
    """The built-in models with this `ability`, found without importing torch."""
    return [name for name in _CLASSES if not imports_torch(name) and issubclass(model_class(name), ability)]


def own_name(kind: type[Model]) -> str:
    """The name of a class that can serve as a model. It may not be another's that is built in."""
    if usable(kind).name in _CLASSES and not is_built_in(kind):
        raise ModelCodeError(
            f'A built-in model is called {kind.name}. Give {kind.__name__} another: name = "my-{kind.name}".'
        )
    return kind.name


def follow_added_models(file: Path) -> None:
    """Know the models that this JSON `file` lists, as it stands at each look. A workspace has one."""
    global _list_of_added
    _list_of_added = file


def added_models(file: Path | None = None) -> dict[str, str]:
    """Where each model's code is, by name, in this `file` or else the one that is followed."""
    file = file or _list_of_added
    return json.loads(file.read_bytes()) if file and file.exists() else {}


@cache
def installed_models() -> dict[str, str]:
    """Where the code is of each model that a package offers, by name."""
    return {each.name: each.value for each in entry_points(group=ENTRY_POINTS) if each.name not in _CLASSES}


def _loaded(name: str, reference: str) -> type[Model]:
    kind = load_model(reference)
    if kind.name != name:
        raise ModelCodeError(
            f'{reference} is listed as {name}, but is called {kind.name}. Give its class the line name = "{name}".'
        )
    return kind
