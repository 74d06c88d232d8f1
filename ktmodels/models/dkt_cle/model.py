"""DKT-CLE's settings, what its network reads, and the mastery and load that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from ktmodels.data.cognitive_load import GROUPS, LoadIndex
from ktmodels.data.log import Log
from ktmodels.models.abilities.load import (
    FROM_INDEX,
    FROM_RATINGS,
    OWN_RATINGS,
    QUESTION,
    RESULTS,
    EstimatesLoad,
    level_of,
)
from ktmodels.models.additions.model import MORE_EPOCHS, expected, residuals_setting, success_rates_setting
from ktmodels.models.compiled import compiled
from ktmodels.models.contract import Experiments, ReadsProposals, TracesMastery
from ktmodels.models.curriculum import links_of
from ktmodels.models.dkt_cle.load import (
    CUTS,
    LEAST_RATINGS,
    OVER_CUT,
    UNDER_CUT,
    Calibration,
    Cues,
    exceeded,
    levels_of,
    rating_grades,
    rating_scale,
)
from ktmodels.models.histories import Histories, day_of
from ktmodels.models.logistic import sigmoid
from ktmodels.models.mastery_tables import history_table, mastery_table, require_one_student, timeline_table
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.rates import QuestionRates
from ktmodels.models.residuals import residual_features
from ktmodels.models.settings import PRINTED, WithPresets, preset_setting, setting
from ktmodels.progress import Progress, Step, silent

if TYPE_CHECKING:
    from ktmodels.models.dkt_cle.network import DualStream

_SUREST_CREDIT = 0.999

_DECAY = 0.9
# A record is shrunk as if it began with this many answers that went as expected.
_PRIOR_ANSWERS = 4.0

_PAPERS_PARTS = ("knowledge_transformer", "modality_encoders", "load_transformer")
_ADDITIONS = (
    *(
        "success_rates",
        "residuals",
        "concept_record",
        "correction",
        "crossed_results",
        "self_term",
        "edge_kinds",
    ),
    *("vector_contexts", "derived_cues", "direct_load", "question_load", "momentary_load", "shared_cuts"),
)


@dataclass(frozen=True)
class DktCleSettings(LoopSettings, WithPresets):
    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {
        PRINTED: dict.fromkeys(_PAPERS_PARTS, True) | dict.fromkeys(_ADDITIONS, False) | MORE_EPOCHS
    }
    preset: str = preset_setting(presets)
    epochs: int = loop_setting("epochs", 12)
    patience: int = loop_setting("patience", 2)
    learning_rate: float = loop_setting("learning_rate", 5e-3)
    width: int = setting(48, "The size of the knowledge stream's state.", min=4, max=1024)
    load_width: int = setting(16, "The size of the load stream's state.", min=4, max=1024)
    window: int = setting(3, "Answers that each of the two convolutions spans.", min=1, max=64)
    dropout: float = setting(0.2, "The share of a state's units hidden in training.", min=0.0, max=0.9)
    load_weight: float = setting(
        1.0, "The weight of the load loss; that of the knowledge loss is 1.", min=0.01, max=100.0
    )
    graph: bool = setting(True, "Let each concept attend to its neighbours in the graph.")
    exchange: bool = setting(True, "Let the two streams attend to each other.")
    use_ratings: bool = setting(True, "Learn load from ratings if there are enough, not from the load index.")
    lowest_rating: float = setting(0.0, "The bottom of the rating scale.", min=-1000.0, max=1000.0)
    highest_rating: float = setting(
        0.0,
        "The top of the rating scale. With both ends at 0, the ratings seen set them.",
        min=-1000.0,
        max=1000.0,
    )

    knowledge_transformer: bool = setting(False, "Encode results with the paper's Transformer, not an LSTM.")
    modality_encoders: bool = setting(
        False, "Give each modality its own encoder, and fuse them by self-attention."
    )
    load_transformer: bool = setting(False, "Pass the encoded cues through the paper's Transformer.")
    layers: int = setting(1, "Layers of each Transformer.", min=1, max=12)
    heads: int = setting(2, "Attention heads of each Transformer, and of the fusion.", min=1, max=16)
    span: int = setting(64, "Answers that each layer of a Transformer spans.", min=1, max=1000)

    success_rates: bool = success_rates_setting()
    residuals: bool = residuals_setting()
    concept_record: bool = setting(True, "Added: a concept's head reads the student's recent record on it.")
    correction: bool = setting(
        True, "Added: a hidden layer corrects the heads for the question that is asked."
    )
    crossed_results: bool = setting(True, "Added: the knowledge stream also reads concept times result.")
    self_term: bool = setting(True, "Added: a concept keeps its own vector beside what it gathers.")
    edge_kinds: bool = setting(True, "Added: an edge's kind enters its attention score.")
    vector_contexts: bool = setting(
        True, "Added: a stream's context is a vector. Off: it is summed to one number."
    )
    derived_cues: bool = setting(
        True, "Added: difficulty, concept count, switches and place in the sitting are cues."
    )
    direct_load: bool = setting(True, "Added: a linear path from the cues to the load, past the load stream.")
    question_load: bool = setting(True, "Added: each question has its own offset to the load.")
    momentary_load: bool = setting(
        True, "Added: the load state has the moment beside what has been sustained."
    )
    shared_cuts: bool = setting(True, "Added: all cuts of the load scale share one weight vector.")


class DktCle(NeuralModel, TracesMastery, EstimatesLoad, ReadsProposals):
    name = "dkt-cle"
    summary = "Two streams that inform each other: one traces knowledge, and one estimates cognitive load."
    Settings = DktCleSettings
    quick_settings: ClassVar[Mapping[str, object]] = {"epochs": 2, "width": 8, "load_width": 4}
    experiments = Experiments(
        ablations={
            "no graph": {"graph": False},
            "no exchange": {"exchange": False},
            "no ratings": {"use_ratings": False},
            "no success rates": {"success_rates": False},
            "no residuals": {"residuals": False},
            "no direct path to load": {"direct_load": False},
        },
        search={"learning_rate": (2e-3, 5e-3, 1e-2), "width": (24, 48, 96), "dropout": (0.1, 0.2, 0.4)},
    )

    def prepare(self, log: Log, histories: Histories) -> None:
        settings = self.settings
        ends = settings.lowest_rating, settings.highest_rating
        self.facts["rating_scale"] = rating_scale(log.answers, *ends) if settings.use_ratings else None
        if self.rating_scale is None:
            self.facts["index"] = vars(LoadIndex.fit(log))
        rate = expected(self.rates.of(histories), self.rates, by_question=settings.success_rates)
        self.facts["cues"] = Cues.fit(log, histories, rate, derived=settings.derived_cues).scale.to_facts()
        self.facts["calibration"] = list(Calibration())
        grades = self._grades(log)
        self.facts["labels"] = labels = int((~np.isnan(grades)).sum())
        above = exceeded(grades).sum(0)
        self.statistics["base_logits"] = np.log((above + 1) / (labels - above + 1))
        self.statistics["credit"] = QuestionRates.fit(replace(histories, correct=histories.credit)).right

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        grades, curriculum = self._grades(log), histories.curriculum
        # With partial credit, more is expected than the success rate.
        partial = self._credit_rates.by_question(curriculum) - self.rates.by_question(curriculum)
        credit = (rate + partial[histories.question]).clip(max=_SUREST_CREDIT)
        credit = expected(credit, self._credit_rates, by_question=self.settings.success_rates)
        rate = expected(rate, self.rates, by_question=self.settings.success_rates)
        rows, _ = histories.tagged
        columns = {
            "rate": rate,
            "expected_credit": credit,
            "record": np.bincount(rows, ConceptRecord.of(histories, credit).before) / np.bincount(rows),
            "surprise": histories.correct - rate,
            "residuals": residual_features(histories, rate),
            "cues": self._cues.of(log, histories, rate),
            "asked": histories.question,
            # Only the loss reads the rest.
            "credit": histories.credit,
            "labelled": ~np.isnan(grades),
            "exceeded": exceeded(grades),
        }
        links = links_of(curriculum if self.settings.graph else replace(curriculum, edges=()))
        return Inputs(histories, columns, {"concepts": np.arange(len(curriculum.concepts)), "links": links})

    def build(self) -> "DualStream":
        from ktmodels.models.dkt_cle.network import DualStream

        cues, base_logits = self._cues.modalities, self.statistics["base_logits"]
        return DualStream(self.settings, self.curriculum, cues, base_logits, self.facts["labels"])

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        super().fit(log, validation, progress)
        if self.rating_scale:
            inputs = self.inputs_of(log)
            fitted = Calibration.fit(self._load_logits(inputs), self._grades(log), inputs.histories.starts)
            self.facts["calibration"] = list(fitted)
        self.notes = (self._source_note(), *self.notes)
        return self

    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        """The state changes with answers only, so a pause forgets nothing."""
        return self._readout(log, day_of(at)).mastery(log)

    def history(self, log: Log) -> pd.DataFrame:
        return self._readout(log).history(log)

    def timeline(self, log: Log) -> pd.DataFrame:
        require_one_student(log)
        return self._readout(log).timeline(log)

    @property
    def rating_scale(self) -> tuple[float, float] | None:
        ends = self.facts["rating_scale"]
        return None if ends is None else (ends[0], ends[1])

    def load(self, log: Log) -> pd.DataFrame:
        inputs = self.inputs_of(log)
        logits = self._load_logits(inputs)
        above = sigmoid(self._calibrated(logits, log, inputs))
        p_under, p_over = 1 - above[:, UNDER_CUT], above[:, OVER_CUT]
        return pd.DataFrame(
            {
                "student": log.answers["student"],
                "step": inputs.histories.step + 1,
                "question": log.answers["question"],
                "load": above.mean(1),
                "uncalibrated": sigmoid(logits).mean(1),
                "p_under": p_under,
                "p_over": p_over,
                "level": level_of(p_under, p_over),
                "source": FROM_RATINGS if self.rating_scale else FROM_INDEX,
            }
        )

    def load_drivers(self, log: Log, progress: Progress = silent) -> pd.DataFrame:
        inputs = self.inputs_of(log)
        logits = self._load_logits(inputs)
        uncalibrated = sigmoid(logits).mean(1)
        drivers, effects = dict.fromkeys(self._cues.drivers), {}
        for place, driver in enumerate(drivers):
            progress(Step(place / len(drivers), "Finding what drove the load"))
            effects[driver] = uncalibrated - sigmoid(self._load_logits(self._typical(inputs, driver))).mean(1)
        if self.rating_scale:
            effects[OWN_RATINGS] = sigmoid(self._calibrated(logits, log, inputs)).mean(1) - uncalibrated
        return pd.DataFrame(effects, index=log.answers.index)

    def rated_levels(self, log: Log) -> np.ndarray:
        grades = self._grades(log) if self.rating_scale else np.full(len(log.answers), np.nan)
        return levels_of(grades)

    @property
    def _cues(self) -> Cues:
        return Cues.from_facts(self.facts["cues"])

    @property
    def _credit_rates(self) -> QuestionRates:
        return replace(self.rates, right=self.statistics["credit"])

    def _source_note(self) -> str:
        if self.rating_scale:
            lowest, highest = self.rating_scale
            return f"Load was learned from {self.facts['labels']:,} ratings, from {lowest:g} to {highest:g}."
        return (
            "Load was learned from the load index, so it is relative, not a measurement. To learn it from "
            f"students takes use_ratings and {LEAST_RATINGS} ratings that are not all alike."
        )

    def _readout(self, log: Log, day: float = np.inf) -> "Readout":
        inputs = self.inputs_of(log)
        curriculum, earlier_rows = inputs.histories.curriculum, ~(inputs.histories.day > day)
        histories, rates = inputs.histories.where(earlier_rows), self._credit_rates
        weights, biases, (record_weight,) = cast("DualStream", self.network).concept_heads(**inputs.tables)
        typical = curriculum.concept_means(rates.by_question(curriculum), rates.by_concept(curriculum))
        typical = expected(typical, rates, by_question=self.settings.success_rates)
        return Readout(
            histories,
            self.outputs(inputs, "state")["state"].reshape(len(earlier_rows), self.settings.width)[
                earlier_rows
            ],
            weights,
            biases + np.log(typical / (1 - typical)),
            record_weight * self.settings.concept_record,
            ConceptRecord.of(histories, inputs.columns["expected_credit"][earlier_rows]),
        )

    def _grades(self, log: Log) -> np.ndarray:
        """What the ordinal head learns: the ratings, or else the index's thirds as if they were ratings."""
        if self.rating_scale:
            return rating_grades(log.answers, *self.rating_scale)
        groups = LoadIndex.from_facts(self.facts["index"]).table(log)["group"]
        return np.linspace(0, CUTS, len(GROUPS))[pd.Index(GROUPS).get_indexer(groups)]

    def _load_logits(self, inputs: Inputs) -> np.ndarray:
        return self.outputs(inputs, "load_logits")["load_logits"].astype(float).reshape(-1, CUTS)

    def _calibrated(self, logits: np.ndarray, log: Log, inputs: Inputs) -> np.ndarray:
        calibration = Calibration(*self.facts["calibration"])
        return calibration.applied(logits, self._grades(log), inputs.histories.starts)

    def _typical(self, inputs: Inputs, driver: str) -> Inputs:
        """The inputs as they would be, had this driver been typical at every answer."""
        columns = dict(inputs.columns)
        columns["cues"] = columns["cues"] * (np.array(self._cues.drivers) != driver)
        if driver == QUESTION:
            columns["asked"] = np.full_like(columns["asked"], -1)
        if driver == RESULTS:
            columns |= {name: np.zeros_like(columns[name]) for name in ("surprise", "residuals")}
        return replace(inputs, columns=columns)


class ConceptRecord(NamedTuple):
    """A student's recent mean of credit earned less credit expected on a concept, which its head reads."""

    before: np.ndarray  # lines up with `histories.tagged`
    after: np.ndarray

    @classmethod
    def of(cls, histories: Histories, expected: np.ndarray) -> Self:
        rows, concepts = histories.tagged
        starts, residual = np.searchsorted(rows, histories.starts), (histories.credit - expected)[rows]
        size = len(histories.curriculum.concepts)
        return cls(*_running_means(starts, concepts, residual, histories.is_open[rows], size))

    def latest(self, histories: Histories) -> np.ndarray:
        """(students, concepts): after all of the answers."""
        rows, concepts = histories.tagged
        latest = np.zeros((histories.students, len(histories.curriculum.concepts)))
        np.add.at(latest, (histories.student[rows], concepts), self.after - self.before)
        return latest


@compiled()
def _running_means(
    starts: np.ndarray, concept: np.ndarray, residual: np.ndarray, is_open: np.ndarray, concepts: int
) -> tuple[np.ndarray, np.ndarray]:
    before, after = np.zeros(len(concept)), np.zeros(len(concept))
    sums, counts = np.zeros(concepts), np.zeros(concepts)
    for student in range(len(starts) - 1):
        rows = range(starts[student], starts[student + 1])
        for row in rows:
            sums[concept[row]] = counts[concept[row]] = 0.0
        for row in rows:
            own = concept[row]
            before[row] = sums[own] / (counts[own] + _PRIOR_ANSWERS)
            if not is_open[row]:
                sums[own], counts[own] = _DECAY * sums[own] + residual[row], _DECAY * counts[own] + 1
            after[row] = sums[own] / (counts[own] + _PRIOR_ANSWERS)
    return before, after


@dataclass(frozen=True, eq=False)
class Readout:
    """Mastery of concept j is σ(w_j · h + b_j + a × record). b_j includes a typical question's logit."""

    histories: Histories
    states: np.ndarray  # (answers, width), just after each. Before a student's first, the state is zero.
    weights: np.ndarray  # (concepts, width)
    biases: np.ndarray
    record_weight: float
    record: ConceptRecord

    def mastery(self, log: Log) -> pd.DataFrame:
        starts = self.histories.starts
        answered = np.diff(starts) > 0
        latest = np.zeros((len(answered), self.weights.shape[1]))
        latest[answered] = self.states[starts[1:][answered] - 1]
        mastery = self._of_every_concept(latest, self.record.latest(self.histories))
        no_interval = np.full_like(mastery, np.nan)
        return mastery_table(log, self.histories, mastery, no_interval, no_interval)

    def history(self, log: Log) -> pd.DataFrame:
        rows, concepts = self.histories.tagged

        def read(at: np.ndarray) -> np.ndarray:
            return np.einsum("ij,ij->i", self.states[at], self.weights[concepts])

        earlier = read(rows - 1) * (self.histories.step[rows] > 0)
        before, after = (
            sigmoid(state + self.biases[concepts] + self.record_weight * record)
            for state, record in ((earlier, self.record.before), (read(rows), self.record.after))
        )
        return history_table(log, self.histories, before, after)

    def timeline(self, log: Log) -> pd.DataFrame:
        changes = np.zeros((len(self.states), len(self.weights)))
        changes[self.histories.tagged] = self.record.after - self.record.before
        return timeline_table(log, self.histories, self._of_every_concept(self.states, changes.cumsum(0)))

    def _of_every_concept(self, states: np.ndarray, record: np.ndarray) -> np.ndarray:
        return sigmoid(states @ self.weights.T + self.biases + self.record_weight * record)
