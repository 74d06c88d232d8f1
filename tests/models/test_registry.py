"""What the registry says of the models without importing them."""

import subprocess
import sys
from dataclasses import fields

import pytest

from ktmodels.models import registry
from ktmodels.models.settings import changed_settings, parse_settings, presets_of
from ktmodels.training.checks.courses import course


@pytest.mark.slow
def test_what_is_listed_agrees_with_the_classes():
    kinds = {name: registry.model_class(name) for name in registry.MODEL_NAMES}
    assert list(registry.IN_BRIEF) == list(kinds)
    encoding = [
        name for name, kind in kinds.items() if "encoder" in [each.name for each in fields(kind.Settings)]
    ]
    assert tuple(encoding) == registry.READING_TEXT
    assert not [name for name, kind in kinds.items() if registry.imports_torch(name) and presets_of(kind)]


@pytest.mark.slow
def test_describing_every_model_imports_no_torch():
    code = "import sys; from ktmodels.models.registry import *; [*map(described, MODEL_NAMES)]; "
    code += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_preset_counts_as_one_change():
    kind, chosen = registry.model_class("lt-mkt"), {"preset": "printed", "levels": 10}
    assert changed_settings(kind, vars(parse_settings(kind, chosen))) == chosen


@pytest.mark.slow
@pytest.mark.parametrize("model", [*registry.READING_TEXT, "l-hakt"])
def test_training_and_predicting_open_no_connection(model, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("ktmodels.models.text.user_cache_path", lambda *_, **__: tmp_path)
    for way_out in ("socket.getaddrinfo", "socket.socket.connect"):
        monkeypatch.setattr(way_out, lambda *_, **__: pytest.fail("It reached for the network."))
    kind, log = registry.model_class(model), course(8)
    settings = {name: value for name, value in kind.quick_settings.items() if name != "text"}
    fitted = kind(parse_settings(kind, settings)).fit(log, log)
    assert len(fitted.predict(log)) == len(log.answers)
    assert any("92 MB" in note for note in fitted.notes) == (model in registry.READING_TEXT)
