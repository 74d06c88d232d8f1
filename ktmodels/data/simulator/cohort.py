"""Hidden learners: what they know, how they answer, and how lessons and practice change them.

The equations are deliberately none of the models': skill is bounded and grows toward a personal ceiling,
memory fades by a power law, and an answer needs all of its concepts at once.
"""

from dataclasses import dataclass

import numpy as np

from ktmodels.data.simulator.curriculum import PADDING, Curriculum
from ktmodels.data.simulator.settings import SimulationSettings

STRUGGLING_SHARE = 0.07
PRIOR_SHARE = 0.3  # of the ceiling, known before the term
LESSON_RATE = 1.3
PRACTICE_RATE = 0.3
CEILING_LIFT = 0.12  # the ceiling gives way slowly, so anyone can master anything with enough practice
SECONDARY_WEIGHT = 0.4  # a question leans less on its other concepts than on its primary one

FIRST_STABILITY_DAYS = 6.0
DECAY_EXPONENT = 0.2
SPACING_GAIN = 1.5

SECURE_KNOWLEDGE = 0.75  # a prerequisite known this well holds nothing back
PREREQUISITE_HOLD = 0.9
PREREQUISITE_POWER = 0.65
TRANSFER_SHARE = 0.5

EASIEST_DEMAND = 0.75
DEMAND_GROWTH = 1.36  # for each step of difficulty
APPROACHES = 2.5  # a part is solved unless every approach to it fails
GUESS = 0.08
SLIP = 0.03
SWITCH_SLIP = 0.14
OVERLOAD_SLIP = 0.5
BEST_LOAD = 0.6  # load is a share of the student's capacity, so above 1 is overload
LOAD_TOLERANCE = 0.45
OFF_DAY_SHARE = 0.12  # of sittings: tired, ill or distracted
OFF_DAY_CAPACITY = 0.5

BREAK_DAYS = 0.5 / 24
# Mastery is judged in ordinary conditions, so that it matches the success rate that answers show.
ORDINARY_SWITCHING = 0.2
ORDINARY_ANSWERS_SO_FAR = 4.0


@dataclass(frozen=True, eq=False)
class Outcome:
    """One value an answer. `grasp` is the chance of working it out, before guesses and slips."""

    correct: np.ndarray
    chance: np.ndarray
    grasp: np.ndarray
    load: np.ndarray


class Cohort:
    """Students, concepts and questions are row numbers, and times are days since the term began.

    A call takes arrays of one length, and names each student at most once. A student's times never go back.
    """

    def __init__(self, curriculum: Curriculum, settings: SimulationSettings) -> None:
        self.curriculum = curriculum
        self.settings = settings
        self._random = random = np.random.default_rng([settings.seed, 1])
        students, concepts = settings.students, len(curriculum.concepts)

        struggling = random.random(students) < STRUGGLING_SHARE
        self.ability = np.where(struggling, random.beta(5, 11, students), random.beta(11, 4.5, students))
        self.capacity = (0.7 + 0.45 * self.ability) * random.uniform(0.85, 1.15, students)

        typical = 0.3 + 0.68 * self.ability[:, None]
        self._ceiling = 0.1 + 0.9 * random.beta(3 * typical, 3 * (1 - typical), (students, concepts))
        self._skill = PRIOR_SHARE * self._ceiling
        self._stability = np.full((students, concepts), FIRST_STABILITY_DAYS)
        self._last_studied = np.full((students, concepts), np.inf)  # prior knowledge doesn't fade

        self._last_answered = np.full(students, -np.inf)
        self._last_domain = np.zeros(students, int)
        self._switching = np.zeros(students)
        self._answers_so_far = np.zeros(students)
        self._off_day = np.zeros(students, bool)

    def teach(
        self, students: np.ndarray, concepts: np.ndarray, times: np.ndarray, quality: np.ndarray | float = 1.0
    ) -> None:
        """A lesson. An ordinary one has quality 1."""
        self._study(students, concepts, times, LESSON_RATE * quality, recalled=False)

    def answer(self, students: np.ndarray, questions: np.ndarray, times: np.ndarray) -> Outcome:
        """Draw each student's result on their question, and let them learn from it."""
        self._note_sitting(students, questions, times)
        tags = self.curriculum.tags[questions]
        knowledge = self._usable(students[:, None], tags, times[:, None])  # (answers, tags)
        grasp = self._grasp(knowledge, questions)
        switching = self._switching[students]
        load = self._load(students, questions, grasp, switching, self._answers_so_far[students])
        load /= np.where(self._off_day[students], OFF_DAY_CAPACITY, 1)
        chance = self._chance(grasp, load, switching)
        correct = self._random.random(len(students)) < chance

        rate = PRACTICE_RATE * self.settings.learning * self._receptiveness(load)
        for place, concepts in enumerate(tags.T):
            has = concepts != PADDING
            self._study(
                students[has], concepts[has], times[has], rate[has] * _tag_weight(place), correct[has]
            )
        return Outcome(correct, chance, grasp, load)

    def true_mastery(self, time: float) -> np.ndarray:
        """(students, concepts): the chance of a right answer, averaged over the concept's questions.

        `time` is no earlier than the latest lesson or answer. A concept without questions gets NaN.
        """
        students = np.arange(self.settings.students)
        concepts = range(len(self.curriculum.concepts))
        knowledge = np.column_stack([self._usable(students, np.array(c), time) for c in concepts])
        total, questions = np.zeros_like(knowledge), np.zeros(len(concepts))
        for question, tags in enumerate(self.curriculum.tags):
            chance = self._ordinary_chance(students, question, knowledge[:, tags])
            total[:, tags[tags != PADDING]] += chance[:, None]
            questions[tags[tags != PADDING]] += 1
        return total / np.where(questions > 0, questions, np.nan)

    def true_mastery_of(self, students: np.ndarray, concepts: np.ndarray, time: float) -> np.ndarray:
        """These cells of `true_mastery`, cheaply enough to ask after every answer. A student may recur."""
        tags = self.curriculum.tags
        cells, questions = np.nonzero((tags == concepts[:, None, None]).any(axis=-1))
        knowledge = self._usable(students[cells, None], tags[questions], time)
        chance = self._ordinary_chance(students[cells], questions, knowledge)
        counts = np.bincount(cells, minlength=len(students))
        return np.bincount(cells, chance, len(students)) / np.where(counts > 0, counts, np.nan)

    def _ordinary_chance(
        self, students: np.ndarray, questions: np.ndarray | int, knowledge: np.ndarray
    ) -> np.ndarray:
        grasp = self._grasp(knowledge, questions)
        load = self._load(students, questions, grasp, ORDINARY_SWITCHING, ORDINARY_ANSWERS_SO_FAR)
        usual, off = (self._chance(grasp, load / left, ORDINARY_SWITCHING) for left in (1, OFF_DAY_CAPACITY))
        return usual + OFF_DAY_SHARE * self.settings.off_days * (off - usual)

    def _retained(self, students: np.ndarray, concepts: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        idle = np.maximum(times - self._last_studied[students, concepts], 0)
        fading = (1 + idle / self._stability[students, concepts]) ** -(
            DECAY_EXPONENT * self.settings.forgetting
        )
        return self._skill[students, concepts] * fading

    def _of_neighbours(
        self, students: np.ndarray, neighbours: np.ndarray, times: np.ndarray | float, absent: float
    ) -> np.ndarray:
        retained = self._retained(students[..., None], neighbours, np.asarray(times)[..., None])
        return np.where(neighbours == PADDING, absent, retained)

    def _readiness(self, students: np.ndarray, concepts: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        """From 0 to 1: every shaky prerequisite takes its share."""
        sources = self._of_neighbours(students, self.curriculum.prerequisites[concepts], times, absent=1.0)
        shortfall = np.maximum(1 - sources / SECURE_KNOWLEDGE, 0)
        return (1 - PREREQUISITE_HOLD * shortfall).prod(axis=-1) ** (
            PREREQUISITE_POWER * self.settings.prerequisites
        )

    def _usable(self, students: np.ndarray, concepts: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        """What is retained, topped up by a better-known partner and held back by shaky prerequisites."""
        own = self._retained(students, concepts, times)
        partner = self._of_neighbours(students, self.curriculum.partners[concepts], times, absent=0.0)
        borrowed = TRANSFER_SHARE * self.settings.transfer * np.maximum(partner.max(axis=-1) - own, 0)
        return (own + borrowed) * self._readiness(students, concepts, times)

    def _grasp(self, knowledge: np.ndarray, questions: np.ndarray | int) -> np.ndarray:
        """The chance of getting every concept's part right. A harder question needs more knowledge."""
        tags = self.curriculum.tags[questions]
        demand = EASIEST_DEMAND * DEMAND_GROWTH ** (self.curriculum.difficulty[questions] - 1)
        each = 1 - (1 - knowledge ** demand[..., None]) ** APPROACHES
        weights = [_tag_weight(place) for place in range(tags.shape[-1])]
        return np.where(tags == PADDING, 1.0, each**weights).prod(axis=-1)

    def _load(
        self,
        students: np.ndarray,
        questions: np.ndarray | int,
        grasp: np.ndarray,
        switching: np.ndarray | float,
        answers_so_far: np.ndarray | float,
    ) -> np.ndarray:
        demand = (
            0.06 * self.curriculum.difficulty[questions]
            + 0.65 * (1 - grasp)
            + 0.15 * self.curriculum.extra_domains[questions]
            + 0.35 * self.settings.switch_cost * switching
            + 0.45 * self.settings.fatigue * answers_so_far / (answers_so_far + 10)
        )
        return demand / self.capacity[students]

    def _chance(self, grasp: np.ndarray, load: np.ndarray, switching: np.ndarray | float) -> np.ndarray:
        strain = np.clip(load - BEST_LOAD, 0, 1)
        steady = (
            (1 - SLIP)
            * (1 - SWITCH_SLIP * self.settings.switch_cost * switching)
            * (1 - OVERLOAD_SLIP * self.settings.load * strain)
        )
        return GUESS + (1 - GUESS) * grasp * steady

    def _receptiveness(self, load: np.ndarray) -> np.ndarray:
        """Practice teaches most at a moderate load, and little when it bores or overwhelms."""
        return np.exp(-self.settings.load * ((load - BEST_LOAD) / LOAD_TOLERANCE) ** 2)

    def _note_sitting(self, students: np.ndarray, questions: np.ndarray, times: np.ndarray) -> None:
        domains = self.curriculum.question_domains[questions]
        continues = times - self._last_answered[students] < BREAK_DAYS
        switched = domains != self._last_domain[students]
        self._switching[students] = continues * (0.6 * switched + 0.4 * self._switching[students])
        self._answers_so_far[students] = continues * (self._answers_so_far[students] + 1)
        off_day = self._random.random(len(students)) < OFF_DAY_SHARE * self.settings.off_days
        self._off_day[students] = np.where(continues, self._off_day[students], off_day)
        self._last_answered[students] = times
        self._last_domain[students] = domains

    def _study(
        self,
        students: np.ndarray,
        concepts: np.ndarray,
        times: np.ndarray,
        rate: np.ndarray | float,
        recalled: np.ndarray | bool,
    ) -> None:
        cells = students, concepts
        retained = self._retained(students, concepts, times)
        speed = rate * (0.5 + 0.75 * self.ability[students]) * self._readiness(students, concepts, times)
        self._skill[cells] = retained + (self._ceiling[cells] - retained) * -np.expm1(-speed)
        self._ceiling[cells] += (1 - self._ceiling[cells]) * -np.expm1(-CEILING_LIFT * speed)

        # Adding the idle time continues the same forgetting curve. Only a success after a pause flattens it.
        idle = np.maximum(times - self._last_studied[cells], 0)
        self._stability[cells] += idle * (1 + SPACING_GAIN * self.settings.learning * recalled)
        self._last_studied[cells] = times


def _tag_weight(place: int) -> float:
    return 1.0 if place == 0 else SECONDARY_WEIGHT
