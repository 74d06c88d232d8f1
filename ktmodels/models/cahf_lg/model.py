"""CAHF-LG's settings, what it learns of the training students, and what its network reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.signals import (
    CODE,
    KNOWLEDGE,
    MODALITIES,
    OPTIONAL_MODALITIES,
    SignalScale,
    modality_columns,
)
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.additions.model import MORE_EPOCHS, expected, residuals_setting, success_rates_setting
from ktmodels.models.contract import Experiments, Learned, prefixed
from ktmodels.models.filter.prediction import PredictionFilter, fit_filter
from ktmodels.models.filter.tracer import FilterMastery
from ktmodels.models.histories import Histories
from ktmodels.models.logistic import sigmoid
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.residuals import pauses, residual_features
from ktmodels.models.settings import PRINTED, WithPresets, preset_setting, setting
from ktmodels.progress import silent

if TYPE_CHECKING:
    from torch import nn

PAPER_SIZES = {
    "width": 128,
    "fusion_heads": 4,
    "feature_window": 200,
    "layers": 4,
    "heads": 8,
    "window": 200,
    "expansion": 4,
}
_SWITCHES = (
    "success_rates",
    "residuals",
    "filter_estimate",
    "last_result",
    "query",
    "signal_views",
    "pauses",
    "recency",
)
_AS_PRINTED = {**dict.fromkeys(_SWITCHES, False), "modality_dropout": 0.0, "gate_balance": 0.0} | MORE_EPOCHS

# A question's usual signals are shrunk toward the course's, which count for as much as this many answers.
_USUAL_PRIOR = 5.0
_PAUSE_SCALE = 0.2


@dataclass(frozen=True)
class CahfSettings(LoopSettings, WithPresets):
    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {
        PRINTED: _AS_PRINTED,
        "paper": PAPER_SIZES,
        "printed-large": _AS_PRINTED | PAPER_SIZES,
    }
    epochs: int = loop_setting("epochs", 15)
    patience: int = loop_setting("patience", 2)
    batch_answers: int = loop_setting("batch_answers", 1024)
    preset: str = preset_setting(
        presets, "laptop", "paper takes the paper's sizes, and printed-large does both."
    )
    width: int = setting(32, "The width of every modality, the context and the Transformer.", min=4, max=512)
    fusion_heads: int = setting(2, "Attention heads within and across modalities.", min=1, max=16)
    feature_window: int = setting(16, "Answers that attention within a modality spans.", min=1, max=1000)
    layers: int = setting(1, "Layers of the causal Transformer.", min=1, max=12)
    heads: int = setting(2, "Attention heads of the Transformer.", min=1, max=16)
    window: int = setting(32, "Answers that each layer of the Transformer spans.", min=1, max=1000)
    expansion: int = setting(1, "A feed-forward layer's inner width, in widths.", min=1, max=8)
    dropout: float = setting(0.1, "The share of units dropped in the gate and the head.", min=0.0, max=0.9)

    adaptive_gate: bool = setting(True, "Weigh the modalities by the adaptive gate. Off: equal weights.")
    context: bool = setting(True, "Let the student's context steer the gates of all three levels.")
    feature_fusion: bool = setting(True, "Level 1: gate each modality, and attend to its recent answers.")
    modality_fusion: bool = setting(
        True, "Level 2: attend across modalities, and weigh them. Off: their mean."
    )
    temporal_fusion: bool = setting(True, "Level 3: a gate, positions and the causal Transformer.")

    success_rates: bool = success_rates_setting()
    residuals: bool = residuals_setting()
    filter_estimate: bool = setting(
        True, "Added: read the level that lens's filter estimates, and its doubt."
    )
    last_result: bool = setting(True, "Added: read the previous result, and its concepts.")
    query: bool = setting(True, "Added: read the concepts of the question that is asked, and its occasion.")
    signal_views: bool = setting(
        True, "Added: read how unusual a signal is, its running mean and its presence."
    )
    pauses: bool = setting(True, "Added: read the pause before an answer.")
    recency: bool = setting(True, "Added: attention favours recent answers.")
    modality_dropout: float = setting(
        0.15,
        "Added: how often training hides a modality from a student, or from an answer.",
        min=0.0,
        max=0.9,
    )
    gate_balance: float = setting(
        0.001,
        "Added: a pull toward equal weights, so that no gate shuts before it has learned.",
        min=0.0,
        max=1.0,
    )


class CahfLg(NeuralModel, WeighsModalities, FilterMastery):
    """The knowledge estimate, where the paper has BKT's, is a filter's. Mastery is worked out as in `lens`."""

    name = "cahf-lg"
    summary = "Fuses results with code events, hints, affect and behaviour, and shows how it weighs them."
    Settings = CahfSettings
    experiments = Experiments(
        ablations={
            "no gate": {"adaptive_gate": False},
            "no context": {"context": False},
            "no level 1": {"feature_fusion": False},
            "no level 2": {"modality_fusion": False},
            "no level 3": {"temporal_fusion": False},
            "no success rates": {"success_rates": False},
            "no residuals": {"residuals": False},
            "no modality dropout": {"modality_dropout": 0.0},
            "no gate balance": {"gate_balance": 0.0},
        },
        sensitivity={"modality_dropout": (0.0, 0.15, 0.3, 0.5), "window": (8, 32, 128)},
        search={
            "learning_rate": (1e-3, 3e-3, 6e-3),
            "width": (16, 32, 64),
            "layers": (1, 2),
            "dropout": (0.0, 0.1, 0.3),
        },
    )
    quick_settings: ClassVar[Mapping[str, object]] = {
        "epochs": 2,
        "width": 8,
        "feature_window": 4,
        "window": 8,
    }

    def prepare(self, log: Log, histories: Histories) -> None:
        if self.settings.filter_estimate:
            self.filter, _ = fit_filter(
                histories, histories.credit, switched_off=(), seed=self.seed, progress=silent
            )
            self.statistics |= prefixed("filter.", self.filter.arrays())
        self.follow_training(log)
        self.facts["dated"] = log.now is not None
        columns = modality_columns(log.answers)
        scales = {name: SignalScale.fit(log.answers, columns[name]) for name in OPTIONAL_MODALITIES}
        self.facts["scales"] = {name: scale.to_facts() for name, scale in scales.items() if scale.columns}
        for name, scale in self._scales.items():
            scores, present = (
                pd.DataFrame(part).groupby(histories.question) for part in scale.of(log.answers)
            )
            self.statistics[name] = (scores.sum() / (present.sum() + _USUAL_PRIOR)).to_numpy()
        coded = pd.Series(scales[CODE].of(log.answers)[1].any(axis=1))
        self.statistics["coding"] = coded.groupby(histories.question).mean().to_numpy()

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        if not self.facts["dated"]:
            # Weights that never met a time can make nothing of one.
            histories = replace(histories, day=np.full(len(histories), np.nan))
        curriculum = histories.curriculum
        estimates = np.zeros((len(histories), 0))
        if self.settings.filter_estimate:
            _, level, variance = self.filter.ahead(histories, histories.credit)
            estimates = np.column_stack([level, np.sqrt(variance)])
        # The paper's own context has the question's difficulty.
        difficulty, rate = (
            1 - rate.astype(np.float32),
            expected(rate, self.rates, by_question=self.settings.success_rates),
        )
        columns = {
            "difficulty": difficulty,
            "rate": rate,
            "credit": histories.credit,
            "estimates": estimates,
            "residuals": residual_features(histories, rate),
            "proficiency": 2 * running_accuracy(histories) - 1,
            "pause": _PAUSE_SCALE * np.nan_to_num(pauses(histories)),
            "coding": self._of_questions("coding", histories),
            "domain": curriculum.concept_domains[curriculum.tag_table[histories.question, 0]],
        }
        for name, scale in self._scales.items():
            score, present = scale.of(log.answers)
            unusual = score - self._of_questions(name, histories)
            columns |= {f"{name}.score": score, f"{name}.unusual": unusual, f"{name}.present": present}
        return Inputs(histories, columns, {"hidden": np.zeros(len(MODALITIES), bool)})

    def build(self) -> "nn.Module":
        from ktmodels.models.cahf_lg.network import CahfNetwork

        signals = {name: len(scale.columns) for name, scale in self._scales.items()}
        return CahfNetwork(signals, self.curriculum.trained_concepts, self.settings)

    def learned(self) -> Learned:
        learned = super().learned()
        return replace(learned, arrays={**learned.arrays, **self.mastery_arrays()})

    def restore(self, learned: Learned) -> Self:
        super().restore(learned)
        self.restore_mastery(learned, earlier_prefix="statistics.filter.")
        if self.settings.filter_estimate:
            self.filter = PredictionFilter.restore(learned.part("statistics.filter."), self.curriculum)
        return self

    @property
    def columns_read(self) -> dict[str, tuple[str, ...]]:
        return {KNOWLEDGE: ("correct", "score")} | {
            name: scale.columns for name, scale in self._scales.items()
        }

    def gates(self, log: Log) -> pd.DataFrame:
        names = list(self.columns_read)
        weights = self.outputs(self.inputs_of(log), "gates")["gates"].reshape(-1, len(names)).astype(float)
        return pd.DataFrame(weights, log.answers.index, names).reindex(columns=MODALITIES, fill_value=0.0)

    def predict_without(self, log: Log, hidden: Collection[str]) -> np.ndarray:
        inputs = replace(self.inputs_of(log), tables={"hidden": np.isin(MODALITIES, list(hidden))})
        return sigmoid(self.outputs(inputs, "logit")["logit"].astype(float))

    @property
    def _scales(self) -> dict[str, SignalScale]:
        return {name: SignalScale.from_facts(facts) for name, facts in self.facts["scales"].items()}

    def _of_questions(self, statistic: str, histories: Histories) -> np.ndarray:
        """A trained question's statistic for each answer. A new question gets zeros."""
        table = self.statistics[statistic]
        return np.concatenate([table, np.zeros_like(table[:1])])[histories.question.clip(max=len(table))]


def running_accuracy(histories: Histories) -> np.ndarray:
    """The share of credit on the student's earlier answers, which starts at a half."""
    credit = np.nan_to_num(histories.credit)
    earned = pd.Series(credit).groupby(histories.student).cumsum().to_numpy() - credit
    return (earned + 1) / (histories.step + 2)
