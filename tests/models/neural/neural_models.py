"""The registered models that use the shared loop."""

from functools import cache
from unittest.mock import patch

import pytest

from ktmodels.models.neural import loop
from ktmodels.models.neural.model import NeuralModel
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.models.settings import parse_settings
from ktmodels.training.checks.courses import course

NEURAL_MODELS = [kind for kind in map(model_class, MODEL_NAMES) if issubclass(kind, NeuralModel)]
every_neural_model = pytest.mark.parametrize("kind", NEURAL_MODELS, ids=lambda kind: kind.name)
LOG = course(5, lengths=(30, 40))


@cache
def networks_of(kind):
    """Each network that a fit trains, with its inputs and settings. `l-hakt` has two."""
    trained, original = [], loop.train_network

    def record(build, training, validation, settings, **options):
        trained.append((build(), training, settings))
        return original(build, training, validation, settings, **options)

    with (
        patch("ktmodels.models.l_hakt.student_agent.train_network", record),
        patch.object(loop, "train_network", record),
    ):
        kind(parse_settings(kind, {**kind.quick_settings, "epochs": 1})).fit(LOG, LOG)
    return trained
