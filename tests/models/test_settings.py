import pytest

from ktmodels.errors import NotFoundError, TrainingError
from ktmodels.models.lens.model import Lens
from ktmodels.models.registry import model_class
from ktmodels.models.settings import parse_settings


def test_text_and_typed_values_read_alike():
    typed = {"forgetting": False, "epochs": 3, "learning_rate": 0.01, "predictor": "filter"}
    text = {"forgetting": "Off", "epochs": " 3.0", "learning_rate": "1e-2", "predictor": "filter"}
    assert parse_settings(Lens, text) == parse_settings(Lens, typed) == Lens.Settings(**typed)


@pytest.mark.parametrize(
    ("key", "value", "cure"),
    [
        ("forgetting", "maybe", "true or false"),
        ("epochs", "2.5", "a whole number from 1 to 1000"),
        ("epochs", 0, "a whole number from 1 to 1000"),
        ("learning_rate", "nan", "a number from"),
        ("learning_rate", "fast", "a number from"),
        ("predictor", "oracle", "one of auto, filter"),
        ("colour", "red", "Its settings are: epochs"),
    ],
)
def test_a_bad_setting_is_refused_with_the_cure(key, value, cure):
    with pytest.raises(TrainingError, match=cure):
        parse_settings(Lens, {key: value})


def test_an_unknown_model_is_refused_with_the_known_ones():
    with pytest.raises(NotFoundError, match="Choose one of: lens"):
        model_class("oracle")
