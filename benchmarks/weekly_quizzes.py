"""One simulated class that takes a quiz a week, with faults planted on request.

It shares no equation with the advice that it tests: answers follow a normal ogive with guessing and slips.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ktmodels.data.log import Log

_FIRST_QUIZ = pd.Timestamp("2026-01-05 10:00", tz="UTC")
_CONCEPTS = 6
_GUESS, _SLIP = 0.15, 0.04
# Standard deviations, in probits. One probit is about 1.7 logits.
_ABILITY, _CONCEPT, _DAY, _QUESTION = 0.6, 0.3, 0.12, 0.4


@dataclass(frozen=True)
class Term:
    """The last quiz is `harder` probits harder. The first `slippers` students are `drop` probits weaker
    in the last `slipping_weeks`.

    With `new_topics`, most of a quiz is on the fortnight's concept; else each covers three at random.
    """

    students: int = 30
    weeks: int = 6
    questions: int = 10
    harder: float = 0.0
    slippers: int = 0
    drop: float = 1.5
    slipping_weeks: int = 1
    new_topics: bool = False
    partial_credit: bool = False
    dated: bool = True
    tagged: bool = True
    absence: float = 0.04
    wrong_key: bool = False

    def log(self, seed: int) -> Log:
        """Each concept is a prerequisite of the next. The question with the wrong key is the last one."""
        random = np.random.default_rng(seed)
        skill = 0.45 + random.normal(0, _ABILITY, (self.students, 1))
        skill = skill + random.normal(0, _CONCEPT, (self.students, _CONCEPTS))
        answers = pd.concat([self._quiz(week, skill, random) for week in range(self.weeks)])
        tags = answers[["question", "concepts"]].drop_duplicates()
        chain = [(f"C{place}", f"C{place + 1}", "prerequisite") for place in range(_CONCEPTS - 1)]
        edges = pd.DataFrame(chain, columns=["source", "target", "kind"])
        answers = answers.drop(columns=["concepts"] if self.dated else ["concepts", "timestamp"])
        return Log.build(answers, *((tags, None, edges) if self.tagged else ()))

    def _quiz(self, week: int, skill: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
        last, slipping = week == self.weeks - 1, week >= self.weeks - self.slipping_weeks
        concept = self._concepts(week, random)
        level = skill[:, concept] + random.normal(0, _DAY, (self.students, 1))
        level[: self.slippers] -= self.drop * slipping
        difficulty = random.normal(self.harder * last, _QUESTION, self.questions)
        knows = ndtr(random.uniform(0.7, 1.3, self.questions) * (level - difficulty))
        parts = 4 if self.partial_credit else 1
        score = random.binomial(parts, _GUESS + (1 - _GUESS - _SLIP) * knows)
        if self.wrong_key and last:
            # The key names the most tempting of the wrong options.
            score[:, -1] = parts * ((score[:, -1] < parts) & (random.random(self.students) < 0.7))
        present = random.random(self.students) >= self.absence
        present[: self.slippers] |= slipping
        student, question = np.indices(score.shape)[:, present].reshape(2, -1)
        return pd.DataFrame(
            {
                "student": [f"s{number}" for number in student],
                "question": [f"Quiz {week + 1} / Q{number + 1}" for number in question],
                "correct": (score[student, question] == parts).astype("int8"),
                "score": score[student, question].astype(float),
                "max_score": float(parts),
                "timestamp": _FIRST_QUIZ + pd.Timedelta(weeks=week),
                "assessment": f"Quiz {week + 1}",
                "concepts": [f"C{number}" for number in concept[question]],
            }
        )

    def _concepts(self, week: int, random: np.random.Generator) -> np.ndarray:
        if not self.new_topics:
            return random.choice(random.permutation(_CONCEPTS)[:3], self.questions)
        topic = min((week + 1) // 2, _CONCEPTS - 1)
        revision = random.integers(0, topic + 1, self.questions)
        return np.where(random.random(self.questions) < 0.7, topic, revision)
