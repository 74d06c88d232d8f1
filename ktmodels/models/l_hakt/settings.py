"""The settings of `l-hakt`."""

from dataclasses import dataclass

from ktmodels.models.neural.settings import LoopSettings, loop_setting
from ktmodels.models.settings import setting

# Bounds on the size of a curvature, which is below zero.
FLATTEST, MOST_CURVED = 0.05, 2.0


@dataclass(frozen=True)
class LHaktSettings(LoopSettings):
    epochs: int = loop_setting("epochs", 10)
    patience: int = loop_setting("patience", 2)
    learning_rate: float = loop_setting("learning_rate", 6e-3)
    weight_decay: float = loop_setting("weight_decay", 0.1)
    batch_answers: int = loop_setting("batch_answers", 4096)
    width: int = setting(48, "The size of the GRU's state.", min=2, max=1024)
    dimensions: int = setting(24, "The dimensions of the space that holds the graph.", min=2, max=512)
    layers: int = setting(2, "Layers of the graph network.", min=1, max=6)
    dropout: float = setting(0.2, "The share of the state's units hidden in training.", min=0.0, max=0.9)
    hyperbolic: bool = setting(True, "Use curved spaces. Without this, both are Euclidean.")
    curvature: float = setting(
        1.0, "The size of both curvatures when training starts.", min=FLATTEST, max=MOST_CURVED
    )
    contrastive_weight: float = setting(
        0.01, "The weight of the loss that aligns real and synthetic embeddings.", min=0.0, max=100.0
    )
    synthetic_weight: float = setting(
        0.1, "The weight of the log loss on synthetic sequences; that on real ones is 1.", min=0.0, max=100.0
    )
    level_weight: float = setting(
        0.05, "How strongly a concept's level sets its distance from the origin.", min=0.0, max=100.0
    )
    question_penalty: float = setting(
        2.0, "How strongly a question is treated like its concepts' others.", min=0.0, max=1e3
    )
    agent_epochs: int = setting(3, "The most passes for fitting the student agent.", min=1, max=1000)
