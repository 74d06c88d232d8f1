"""A model's settings: declared with help and bounds, and read from typed values or from text."""

import math
from collections.abc import Mapping
from dataclasses import Field, field, fields
from typing import Any, ClassVar

from ktmodels.errors import TrainingError
from ktmodels.models.contract import Model

MAX_SEED = 2**32 - 1
# The preset of a paper's model with only the fixes that stop it seeing the future.
PRINTED = "printed"
# A user's consent to one download. It is no part of what a run is, and is never taken over from one.
DOWNLOAD_ENCODER = "download_encoder"

_SWITCH_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def setting(default: Any, help: str, **limits: Any) -> Any:
    """Declare a field of a `Settings` dataclass, with its `default` and the `help` that users see.

    A number's `limits` are `min` and `max`; text may take `choices`.
    """
    return field(default=default, metadata={"help": help, **limits})


class _AppliesPreset(type):
    """Only the call knows which settings were given, and so which are left to the preset."""

    def __call__(cls: Any, *values: object, **given: Any) -> Any:
        return super().__call__(*values, **{**cls.presets.get(given.get("preset"), {}), **given})


class WithPresets(metaclass=_AppliesPreset):
    """A base for `Settings` whose field `preset` names other defaults. A setting that is given wins over them."""

    presets: ClassVar[Mapping[str, Mapping[str, object]]]


def preset_setting(presets: Mapping[str, object], usual: str = "tuned", more_help: str = "") -> Any:
    """Declare the field `preset`, which is `usual` for the defaults, or else one of `presets`."""
    about = f"Defaults for the other settings. {PRINTED} is the paper's model, with none of our additions."
    return setting(usual, f"{about} {more_help}".strip(), choices=(usual, *presets))


def presets_of(model_class: type[Model]) -> Mapping[str, Mapping[str, object]]:
    """The settings that each preset of `model_class` changes. Most models have none."""
    return model_class.Settings.presets if issubclass(model_class.Settings, WithPresets) else {}


def changed_settings(model_class: type[Model], settings: Mapping[str, object]) -> dict[str, object]:
    """Those of a run's `settings` that someone chose: any preset, and what differs from that or the defaults."""
    usual = {entry.name: entry.default for entry in fields(model_class.Settings)}
    usual |= presets_of(model_class).get(str(settings.get("preset")), {})
    return {
        name: value
        for name, value in settings.items()
        if value != usual.get(name, value) and name != DOWNLOAD_ENCODER
    }


def written_settings(settings: Mapping[str, object]) -> str:
    """The `settings` as they would be typed after `--set`."""
    texts = {
        name: str(value).lower() if isinstance(value, bool) else value for name, value in settings.items()
    }
    return ", ".join(f"{name}={text}" for name, text in texts.items())


def parse_settings(model_class: type[Model], given: Mapping[str, object]) -> Any:
    """Return the `Settings` of `model_class` from the `given` values or text, with defaults for the rest."""
    declared = {entry.name: entry for entry in fields(model_class.Settings)}
    for key in given:
        if key not in declared:
            others = f"Its settings are: {', '.join(declared)}." if declared else "It has none: leave it out."
            raise TrainingError(f"{model_class.name} has no setting {key!r:.80}. {others}")
    return model_class.Settings(**{key: _parse(declared[key], value) for key, value in given.items()})


def _parse(entry: Field[Any], value: object) -> object:
    text = str(value).strip()
    if isinstance(entry.default, bool):
        parsed: object = _SWITCH_WORDS.get(text.lower())
        wanted = "true or false"
    elif isinstance(entry.default, str):
        choices = entry.metadata.get("choices", (text,))
        parsed = text if text in choices else None
        wanted = f"one of {', '.join(choices)}"
    else:
        whole = isinstance(entry.default, int)
        least, most = entry.metadata.get("min", -math.inf), entry.metadata.get("max", math.inf)
        parsed = _number(text, least, most, whole=whole)
        wanted = "a whole number" if whole else "a number"
        wanted += f" from {least:g}" * math.isfinite(least) + f" to {most:g}" * math.isfinite(most)
    if parsed is None:
        raise TrainingError(f"The setting {entry.name} can't be {text!r:.80}. Give {wanted}.")
    return parsed


def _number(text: str, least: float, most: float, *, whole: bool) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    if not (math.isfinite(number) and least <= number <= most) or (whole and not number.is_integer()):
        return None
    return int(number) if whole else number
