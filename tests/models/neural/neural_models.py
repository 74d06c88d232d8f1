"""The registered models that use the shared loop."""

import pytest

from ktmodels.models.neural.model import NeuralModel
from ktmodels.models.registry import MODEL_NAMES, model_class

NEURAL_MODELS = [kind for kind in map(model_class, MODEL_NAMES) if issubclass(kind, NeuralModel)]
every_neural_model = pytest.mark.parametrize("kind", NEURAL_MODELS, ids=lambda kind: kind.name)
