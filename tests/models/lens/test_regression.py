import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.lens.model import Lens


def test_it_finds_two_questions_that_go_together_though_their_tags_differ():
    random = np.random.default_rng(0)
    correct = random.integers(0, 2, (80, 6))
    correct[:, 4] = correct[:, 1]
    answers = pd.DataFrame(
        {
            "student": np.repeat([f"s{n}" for n in range(80)], 6),
            "question": list("abcdef") * 80,
            "correct": correct.ravel(),
        }
    )
    log = Log.build(answers)
    chance = Lens().fit(log).predict(log).reshape(80, 6)[:, 4]

    def lift(earlier):
        return chance[correct[:, earlier] == 1].mean() - chance[correct[:, earlier] == 0].mean()

    assert lift(1) > 0.15 + abs(lift(2))
