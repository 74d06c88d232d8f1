"""The text of questions and concepts, as a pretrained encoder's vectors. What has no text gets zeros."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.llm.downloads import require_agreement

_WAIT_SECONDS = 60  # for another job that is writing


def question_texts(log: Log, questions: pd.Index) -> list[str]:
    given = dict(zip(log.questions["question"].tolist(), log.questions["text"].tolist(), strict=True))
    texts = (given.get(question, "") for question in questions.tolist())
    return [log.stored_texts.get(text, text).strip() for text in texts]


def concept_texts(log: Log, concepts: pd.Index) -> list[str]:
    """Each one's name and description. An untagged question that stands for itself has neither."""
    described = zip(log.concepts["concept"].tolist(), log.concepts["description"].tolist(), strict=True)
    given = {name: f"{name}: {words.strip()}" if words.strip() else name for name, words in described}
    return [given.get(concept, "") for concept in concepts.tolist()]


def encoded(texts: Sequence[str], encoder: str, *, allow_download: bool) -> np.ndarray:
    """As `text_vectors`, where some of `texts` may be empty."""
    found = text_vectors(encoder, list(filter(None, texts)), allow_download=allow_download)
    vectors = np.zeros((len(texts), found.shape[1]), np.float32)
    vectors[list(map(bool, texts))] = found
    return vectors


def centred_with_new(
    known: np.ndarray, new: Sequence[str], encoder: str, trained: int
) -> tuple[np.ndarray, np.ndarray]:
    """`known` and then the vectors of the `new` texts, less the mean of the first `trained`; and which have text.

    Nothing is downloaded. With no encoder at hand, the new ones count as having no text.
    """
    vectors = np.pad(known, ((0, len(new)), (0, 0)))
    if any(new) and known.shape[1]:
        with suppress(UserError, ValueError):  # A ValueError is another encoder's width under the same name.
            vectors[len(known) :] = encoded(new, encoder, allow_download=False)
    has_text = np.count_nonzero(vectors, axis=1) > 0
    if has_text.any():
        vectors[has_text] -= vectors[:trained][has_text[:trained]].mean(axis=0)
    return vectors, has_text


def text_vectors(encoder: str, texts: Sequence[str], *, allow_download: bool) -> np.ndarray:
    """Return (texts, width) vectors of `texts` from `encoder`. Each text is encoded once on a computer.

    It raises a `UserError` where the encoder can't be had, as when it needs `allow_download`.
    """
    keys = [hashlib.sha256(json.dumps([encoder, "own pooling", text]).encode()).digest() for text in texts]
    try:
        path = user_cache_path("masterylens", appauthor=False, ensure_exists=True) / "text_vectors.sqlite"
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            if new := {key: text for key, text in zip(keys, texts, strict=True) if not _cached(cache, key)}:
                vectors = _encode(encoder, list(new.values()), allow_download)
                rows = zip(new, map(np.ndarray.tobytes, vectors), strict=True)
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            return np.stack([np.frombuffer(_cached(cache, key), np.float32) for key in keys])
    except (OSError, ValueError, sqlite3.Error) as error:
        raise UserError(f"The encoder {encoder!r} or its cache could not be read: {error}") from error


def _cached(cache: sqlite3.Connection, key: bytes) -> bytes:
    row = cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
    return row[0] if row else b""


def _encode(encoder: str, texts: list[str], allow_download: bool) -> np.ndarray:
    require_agreement([encoder], allow_download=allow_download)
    from ktmodels.llm.encoder import Encoder  # Takes seconds to import, which the cache saves.

    return Encoder(encoder, allow_download=allow_download).embed(texts)
