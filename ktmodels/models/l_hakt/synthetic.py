"""Synthetic sequences: stretches of training students' questions and times, answered by the student agent."""

from dataclasses import replace

import numpy as np

from ktmodels.models.histories import Histories
from ktmodels.models.l_hakt.student_agent import StudentAgent
from ktmodels.models.l_hakt.tracer import SPAN
from ktmodels.models.neural.inputs import Inputs
from ktmodels.models.neural.loop import train_network
from ktmodels.models.neural.outputs import outputs
from ktmodels.models.neural.settings import LoopSettings
from ktmodels.models.neural.weights import with_weights
from ktmodels.models.residuals import residual_features

_MOST_ANSWERS = 50_000
_LEARNING_RATE, _BATCH_ANSWERS = 0.02, 4096


def synthetic_tables(
    histories: Histories, rate: np.ndarray, difficulty: np.ndarray, *, epochs: int, seed: int, device: str
) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """Fits the agent to `histories`, and returns its sequences for the network, and the fit's notes."""
    stretches = replace(
        histories, starts=np.append(np.flatnonzero(histories.step % SPAN == 0), len(histories))
    )
    keep = stretches.sample(_MOST_ANSWERS, seed)
    stretches, rate = stretches.where(keep), rate[keep]
    days = np.nan_to_num(np.diff(stretches.day, prepend=np.nan)).clip(0) * (stretches.step > 0)
    real = Inputs(stretches, {"rate": rate, "days": days}, {"difficulty": difficulty})

    def build() -> StudentAgent:
        return StudentAgent(histories.curriculum)

    settings = LoopSettings(epochs=epochs, learning_rate=_LEARNING_RATE, batch_answers=_BATCH_ANSWERS)
    trained = train_network(build, real, None, settings, seed=seed, device=device)
    agent = with_weights(build, trained.weights)
    unanswered = replace(
        real, columns={**real.columns, "luck": np.random.default_rng(seed).random(len(rate))}
    )
    results = outputs(agent.to(device), unanswered, ["result"], _BATCH_ANSWERS)["result"].astype(float)
    tables = {
        "starts": np.unique(stretches.starts),  # Without the stretches that were left out.
        "question": stretches.question,
        "correct": results,
        "rate": rate,
        "residuals": residual_features(replace(stretches, correct=results, credit=results), rate),
    }
    return {f"synthetic.{name}": values for name, values in tables.items()}, trained.notes
