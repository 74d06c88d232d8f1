"""The built-in model's scores. Each reading is cached, and a model is loaded only when it is needed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ktmodels.graph.downloads import model_folder
from ktmodels.graph.proposers import readings
from ktmodels.graph.proposers.contract import Cache, cache_key
from ktmodels.graph.proposers.opinions import PairOpinion, Side
from ktmodels.graph.proposers.syllabus import Concept

if TYPE_CHECKING:
    from ktmodels.graph.embeddings import Encoder
    from ktmodels.graph.proposers.language_model import LanguageModel


class Judge:
    def __init__(self, model: str, encoder: str, cache: Cache, *, allow_download: bool) -> None:
        self._model, self._encoder_name = model, encoder
        self._cache, self._allow_download = cache, allow_download
        self._vectors: dict[str, np.ndarray] = {}

    def nearest(self, text: str, among: Sequence[Concept], count: int) -> dict[Concept, float]:
        """The concepts closest in meaning, closest first, each with its cosine similarity."""
        vectors = self._embedded([text, *(concept.text for concept in among)])
        similarities = vectors[1:] @ vectors[0]
        rows = np.argsort(-similarities, kind="stable")[:count]
        return {among[row]: float(similarities[row]) for row in rows}

    def opinions(self, pairs: Sequence[tuple[Concept, Concept]]) -> list[PairOpinion]:
        if not pairs:
            return []
        ends = [(one, other) for pair in pairs for one, other in (pair, pair[::-1])]
        texts = self._embedded([one.text for one, _ in ends])
        others_texts = self._embedded([other.text for _, other in ends])
        names = self._embedded([one.name for one, _ in ends])
        stages = self.stages([one for one, _ in ends])
        needed = self.log_probabilities([readings.in_definition(one, of=other) for one, other in ends])
        echoes, similarities = np.vecdot(names, others_texts), np.vecdot(texts, others_texts)
        sides = [
            Side(one, float(stages[row]), float(needed[row]), float(echoes[row]))
            for row, (one, _) in enumerate(ends)
        ]
        return [
            PairOpinion(sides[row], sides[row + 1], float(similarities[row]))
            for row in range(0, len(ends), 2)
        ]

    def stages(self, concepts: Sequence[Concept]) -> np.ndarray:
        """How far into a course the model expects each, from 1 to 9."""
        by_stage = self.log_probabilities(
            [readings.at_stage(concept, stage) for concept in concepts for stage in readings.STAGES]
        )
        return softmax(by_stage.reshape(len(concepts), -1), axis=1) @ np.array(readings.STAGES)

    def log_probabilities(self, wanted: Sequence[readings.Reading]) -> np.ndarray:
        known: dict[readings.Reading, float] = {}
        unread = defaultdict(list)
        for reading in dict.fromkeys(wanted):
            if (cached := self._cache.get(cache_key(self._model, *reading))) is None:
                unread[reading.preamble].append(reading)
            else:
                known[reading] = float(cached)
        for preamble, lines in unread.items():
            scores = self._language_model.log_probabilities(preamble, [line[1:] for line in lines])
            for reading, score in zip(lines, scores, strict=True):
                known[reading] = score
                self._cache[cache_key(self._model, *reading)] = repr(score)
        return np.array([known[reading] for reading in wanted])

    def _embedded(self, texts: Sequence[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._encoder.embed(new), strict=True))
        return np.array([self._vectors[text] for text in texts])

    @cached_property
    def _encoder(self) -> "Encoder":
        from ktmodels.graph.embeddings import Encoder

        return Encoder(self._encoder_name, allow_download=self._allow_download)

    @cached_property
    def _language_model(self) -> "LanguageModel":
        folder = model_folder(self._model, allow_download=self._allow_download)
        from ktmodels.graph.proposers.language_model import LanguageModel

        return LanguageModel(folder)
