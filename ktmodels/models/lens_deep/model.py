"""`lens-deep`: `lens`, with LSTMs that also read how other students fared in the same context."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from ktmodels.data.form import AFFECT_COLUMNS, CODE_COLUMNS
from ktmodels.data.log import Log, some_students
from ktmodels.data.signals import SignalScale, sensor_columns
from ktmodels.models.contract import Experiments, Learned, prefixed
from ktmodels.models.curriculum import padded
from ktmodels.models.filter.tracer import FilterMastery
from ktmodels.models.histories import Histories
from ktmodels.models.lens.features import Examples
from ktmodels.models.lens.model import VALIDATION_ANSWERS, Blend, Lens, moved_shares
from ktmodels.models.lens_deep.features import Peers, Record
from ktmodels.models.logistic import sigmoid
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.residuals import earlier_sums
from ktmodels.models.settings import setting
from ktmodels.progress import Progress, Step, silent, stage, without_curve

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class LensDeepSettings(LoopSettings):
    epochs: int = loop_setting("epochs", 20)
    patience: int = loop_setting("patience", 2)
    learning_rate: float = loop_setting("learning_rate", 6e-3)
    weight_decay: float = loop_setting("weight_decay", 0.4)
    batch_answers: int = loop_setting("batch_answers", 1024)
    width: int = setting(64, "The size of each LSTM's memory.", min=2, max=1024)
    networks: int = setting(2, "How many LSTMs to train and blend.", min=1, max=20)
    question_vectors: bool = setting(
        True, "Give every other LSTM vectors for questions that have many answers."
    )
    calendar: bool = setting(
        True, "Read how training students fared on a question in the same week and term."
    )
    most_answers: int = setting(
        2_000_000, "The LSTMs learn from whole students with about this many answers.", min=100, max=10**9
    )


# The columns that `lens` does not read.
_SIGNALS = ("scaffolds", *CODE_COLUMNS, *AFFECT_COLUMNS)
_FURTHEST, _LEAST_SPREAD = 5.0, 1e-5  # The first is in standard deviations.
# Vectors would learn a question with fewer answers by heart.
_VECTOR_ANSWERS = 100
# The LSTMs train on stretches of at most this many answers, so that a batch mixes students. Features carry the rest.
_STRETCH = 64
# Beyond this many answers, weight decay is lowered, so that an epoch decays the weights no more than here.
_FULL_DECAY_ANSWERS = 120_000
# Before validation moves them: the LSTMs together, then `lens`'s regression, network and transitions.
_OWN_SHARE, _LENS_SHARES = 0.8, (0.1, 0.2, 0.1)


class LensDeep(NeuralModel, FilterMastery):
    """logit = the filter's + `shares` of the corrections of the LSTMs and of `lens`. Mastery is that of `lens`."""

    name = "lens-deep"
    summary = (
        "The most accurate predictions: lens with LSTMs, for a minute or so of training. Mastery is lens's."
    )
    Settings = LensDeepSettings
    experiments = Experiments(
        ablations={"no question vectors": {"question_vectors": False}, "no calendar": {"calendar": False}},
        sensitivity={"networks": (1, 2, 4)},
        search={"learning_rate": (3e-3, 6e-3, 1e-2), "weight_decay": (0.1, 0.4, 1.0), "width": (32, 64, 128)},
    )
    quick_settings: ClassVar[Mapping[str, object]] = {"epochs": 2, "width": 8}
    settings: LensDeepSettings

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        self._lens = Lens(seed=self.seed)
        self._lens.follows_training = False
        examples = self._lens.fit_examples(log, validation, stage(without_curve(progress), 0, 0.08))
        assert examples is not None
        self.curriculum, self.rates, self.notes = self._lens.curriculum, self._lens.rates, ()
        self.follow_training(log)

        progress(Step(0.08, "Counting how students fared in each context"))
        training = self._training_inputs(log.answers, examples)
        held_out = None
        if validation is not None:
            validation = some_students(validation, VALIDATION_ANSWERS)
            held_out = self.inputs_of(validation)
        self._train_networks(training, held_out, stage(progress, 0.15, 1))

        count = self.settings.networks
        shares = np.array([*[_OWN_SHARE / count] * count, *_LENS_SHARES])
        if held_out is not None:
            start, correct = held_out.columns["start"], held_out.histories.correct
            shares = moved_shares(shares, self._corrections(held_out), start, correct)
        self.statistics["shares"] = shares
        return self

    def predict(self, log: Log) -> np.ndarray:
        logit = np.empty(len(log.answers))
        for rows, part in Histories.of(log, self.curriculum).parts():
            inputs = self.inputs(replace(log, answers=log.answers.iloc[rows]), part, self.rates.of(part))
            logit[rows] = inputs.columns["start"] + self._corrections(inputs) @ self.statistics["shares"]
        return sigmoid(logit)

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        examples, blend = self._lens.examples(log, histories), self._blend
        features = self._standardised(self._features(log.answers, examples, without_own=False))
        of_lens = np.column_stack([blend.corrections(examples), blend.transitions.correction(histories)])
        return self._inputs(examples, features=features, lens=of_lens)

    def build(self) -> "nn.Module":
        from ktmodels.models.lens_deep.network import Networks

        return Networks(map(self._build_one, range(self.settings.networks)))

    def learned(self) -> Learned:
        own = super().learned()
        parts = prefixed("lens.", self._lens.learned().arrays) | prefixed("peers.", self._peers.arrays())
        return replace(own, arrays={**own.arrays, **self.mastery_arrays(), **parts})

    def restore(self, learned: Learned) -> Self:
        super().restore(learned)
        self.restore_mastery(learned, earlier_prefix="lens.result_filter.")
        self._lens = Lens(seed=self.seed).restore_predictor(learned.part("lens."), self.curriculum)
        self._peers = Peers.restore(learned.part("peers."), calendar=self.settings.calendar)
        learned.array("statistics.shares", self.settings.networks + len(_LENS_SHARES))
        return self

    def _training_inputs(self, answers: pd.DataFrame, examples: Examples) -> Inputs:
        """It also fits all that turns answers into features."""
        if len(answers) > self.settings.most_answers:
            keep = examples.histories.sample(self.settings.most_answers, self.seed)
            self.notes = (
                f"The LSTMs learned from {keep.sum():,} of {len(keep):,} answers: see most_answers.",
            )
            answers, examples = answers[keep], examples.where(keep)
        self.facts = {"signals": SignalScale.fit(answers, [*_SIGNALS, *sensor_columns(answers)]).to_facts()}
        self._peers = Peers.fit((part for _, part in examples.parts()), calendar=self.settings.calendar)
        features = self._features(answers, examples, without_own=True)
        centre, spread = np.array([_centre_and_spread(column) for column in features.T], np.float32).T
        # No weight can have learned to read what was absent or constant.
        self.statistics = {"centre": centre, "scale": (spread > _LEAST_SPREAD) / spread.clip(_LEAST_SPREAD)}
        inputs = self._inputs(examples, features=self._standardised(features))
        return replace(inputs, histories=_in_stretches(examples.histories))

    def _train_networks(self, training: Inputs, held_out: Inputs | None, progress: Progress) -> None:
        """The learning curve is the first network's."""
        from ktmodels.models.neural.loop import train_network

        count = self.settings.networks
        weights: dict[str, np.ndarray] = {}
        decay = self.settings.weight_decay * min(1, _FULL_DECAY_ANSWERS / len(training.histories))
        for number, seed in enumerate(np.random.SeedSequence(self.seed).generate_state(count).tolist()):
            trained = train_network(
                partial(self._build_one, number),
                training,
                held_out,
                replace(self.settings, weight_decay=decay),
                seed=seed,
                device=self.device,
                progress=stage(
                    without_curve(progress) if number else progress, number / count, (number + 1) / count
                ),
            )
            weights |= prefixed(f"{number}.", trained.weights)
            self.notes = tuple(dict.fromkeys([*self.notes, *trained.notes]))
        self.device_used = self.device
        self._with_weights(weights)

    def _build_one(self, number: int) -> "nn.Module":
        from ktmodels.models.lens_deep.network import Network

        with_vectors = self.settings.question_vectors and number % 2 == 0
        common = int((self.rates.answers >= _VECTOR_ANSWERS).sum()) if with_vectors else 0
        return Network(
            len(self.statistics["scale"]), self.curriculum.trained_concepts, common, self.settings.width
        )

    def _features(self, answers: pd.DataFrame, examples: Examples, *, without_own: bool) -> np.ndarray:
        """(answers, features), worked out a few students at a time."""
        features, signals = np.empty((0, 0), np.float32), SignalScale.from_facts(self.facts["signals"])
        for rows, part in examples.parts():
            record = Record(part)
            # An open row has no residual from which to tell its rate.
            rate = np.where(part.histories.is_open, self.rates.of(part.histories), part.rate)
            columns = [
                *part.features.T,
                *record.features(),
                *self._peers.features(record, rate, self.rates.overall, without_own=without_own),
                *_earlier_signals(signals.of(answers.iloc[rows])[0], part.histories),
            ]
            if not features.size:
                features = np.empty((len(answers), len(columns)), np.float32)
            features[rows] = np.array(columns, np.float32).T
        return features

    def _standardised(self, features: np.ndarray) -> np.ndarray:
        """In place. What is unknown becomes the mean."""
        features -= self.statistics["centre"]
        features *= self.statistics["scale"]
        features[np.isnan(features)] = 0
        return features.clip(-_FURTHEST, _FURTHEST, out=features)

    def _inputs(self, examples: Examples, **columns: np.ndarray) -> Inputs:
        common = padded(self.rates.answers, len(examples.histories.curriculum.questions)) >= _VECTOR_ANSWERS
        numbers = np.where(common, common.cumsum() - 1, -1)
        return Inputs(examples.histories, {"start": examples.logit, **columns}, {"common": numbers})

    def _corrections(self, inputs: Inputs) -> np.ndarray:
        return np.hstack([self.outputs(inputs, "corrections")["corrections"], inputs.columns["lens"]])

    @property
    def _blend(self) -> Blend:
        assert self._lens.blend is not None
        return self._lens.blend


def _earlier_signals(scores: np.ndarray, histories: Histories) -> Iterator[np.ndarray]:
    for score in scores.T:
        last, _, recent, _, total, count, *_ = earlier_sums(histories, score.astype(float), name="signal")
        yield from (last, recent, total / (count + 5))


def _centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    known = values[~np.isnan(values)].astype(float)
    return (known.mean(), known.std()) if known.size else (0.0, 0.0)


def _in_stretches(histories: Histories) -> Histories:
    """Each history cut into the fewest equal stretches that `_STRETCH` allows, as if each were a student's."""
    lengths = np.diff(histories.starts)[histories.student]
    stretch = histories.step * -(-lengths // _STRETCH) // lengths
    firsts = np.flatnonzero((histories.step == 0) | (np.diff(stretch, prepend=0) > 0))
    return replace(histories, starts=np.append(firsts, len(histories)))
