"""The built-in model's scores. Each reading is cached, and a model is loaded only when it is needed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ktmodels.errors import UserError
from ktmodels.graph.downloads import DEFAULT_ENCODER, model_folder, require_agreement
from ktmodels.graph.proposers import readings
from ktmodels.graph.proposers.contract import Cache, cache_key
from ktmodels.graph.proposers.opinions import PairOpinion
from ktmodels.graph.proposers.syllabus import Concept

if TYPE_CHECKING:
    from ktmodels.graph.embeddings import Encoder
    from ktmodels.graph.proposers.language_model import LanguageModel


class Judge:
    def __init__(self, model: str, cache: Cache, *, allow_download: bool) -> None:
        self._model, self._cache, self._allow_download = model, cache, allow_download
        self._vectors: dict[str, np.ndarray] = {}

    def similarities(self, text: str, others: Sequence[Concept]) -> np.ndarray:
        texts = [text, *(other.text for other in others)]
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._encoder.embed(new), strict=True))
        vectors = np.array([self._vectors[text] for text in texts])
        return vectors[1:] @ vectors[0]

    def opinions(self, pairs: Sequence[tuple[Concept, Concept]]) -> list[PairOpinion]:
        scores = self.log_probabilities(
            [
                reading
                for source, target in pairs
                for reading in (
                    readings.as_basic_topic(source),
                    readings.as_basic_topic(target),
                    readings.in_definition(source, of=target),
                    readings.in_definition(target, of=source),
                )
            ]
        )
        return [
            PairOpinion(source, target, float(self.similarities(source.text, [target])[0]), *row)
            for (source, target), row in zip(pairs, scores.reshape(-1, 4).tolist(), strict=True)
        ]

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

    def _folder(self, name: str) -> str:
        require_agreement([self._model, DEFAULT_ENCODER], allow_download=self._allow_download)
        return model_folder(name, allow_download=self._allow_download)

    @cached_property
    def _encoder(self) -> "Encoder":
        folder = self._folder(DEFAULT_ENCODER)
        from ktmodels.graph.embeddings import Encoder

        return Encoder(folder)

    @cached_property
    def _language_model(self) -> "LanguageModel":
        folder = self._folder(self._model)
        from ktmodels.graph.proposers.language_model import LanguageModel

        try:
            return LanguageModel(folder)
        except (OSError, ValueError) as error:
            raise UserError(
                f"{self._model} could not be loaded as a language model. Its folder needs config.json, a "
                "tokenizer and weights as safetensors. Unset MASTERYLENS_BUILTIN_MODEL to use the usual one."
            ) from error
