from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from numpy.testing import assert_allclose, assert_array_equal

from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.llm import downloads
from ktmodels.llm.downloads import DEFAULT_ENCODER
from ktmodels.models import text as encoding
from ktmodels.models.lt_mkt.model import LTMKT
from ktmodels.models.settings import parse_settings
from ktmodels.training.checks.courses import bare, course

LOG = course(8)


class FakeEncoder:
    def __init__(self):
        self.calls, self.absent = [], False

    def __call__(self, encoder, texts, allow_download):
        if self.absent:
            raise UserError("It could not be downloaded.")
        self.calls.append((texts, allow_download))
        return np.float32([[1, len(words), words.count("s")] for words in texts])


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(encoding, "user_cache_path", lambda *_, **__: tmp_path)


@pytest.fixture
def encoder(monkeypatch):
    monkeypatch.setattr(encoding, "_encode", fake := FakeEncoder())
    return fake


def fit(log, **settings):
    return LTMKT(parse_settings(LTMKT, {**LTMKT.quick_settings, "text": True, "epochs": 1, **settings})).fit(
        log, log
    )


def with_new_question(words):
    questions = LOG.questions.copy()
    questions.loc[len(questions)] = ["new", "Loops", words, "", ""]
    return Log.build(LOG.answers.replace({"question": {"q4": "new"}}), questions, LOG.concepts, LOG.edges)


def test_each_text_is_encoded_once(encoder):
    first = encoding.text_vectors("a", ["one", "two", "one"], allow_download=True)
    assert_array_equal(encoding.text_vectors("a", ["two", "three"], allow_download=True)[0], first[1])
    encoding.text_vectors("b", ["two"], allow_download=True)
    assert [texts for texts, _ in encoder.calls] == [["one", "two"], ["three"], ["two"]]


def test_a_run_needs_neither_encoder_nor_cache_for_the_questions_it_knows(encoder, tmp_path):
    model = fit(LOG)
    assert "14 of 14 questions" in model.notes[0]
    encoder.absent = True
    (tmp_path / "text_vectors.sqlite").unlink()
    assert_array_equal(LTMKT(model.settings).restore(model.learned()).predict(LOG), model.predict(LOG))


def test_a_new_question_is_read_without_a_download_or_else_resembles_its_concepts(encoder):
    model = fit(LOG)
    assert not np.array_equal(
        *(model.predict(with_new_question(words)) for words in ("Why?", "So, discuss."))
    )
    assert encoder.calls[-1] == (["So, discuss."], False)
    encoder.absent = True
    inputs = model.inputs_of(with_new_question("Never seen before"))
    on_loops = inputs.histories.curriculum.questions.get_indexer(["q4", "q9", "q11"])
    assert_allclose(inputs.tables["text"][-1], inputs.tables["text"][on_loops].mean(0), atol=1e-5)


def test_a_new_question_that_reads_like_the_hard_ones_is_expected_to_be_hard(encoder):
    worded = replace(LOG, questions=LOG.questions.assign(text=["A long and hard one"] * 7 + ["Easy"] * 7))
    model = fit(worded)
    hard, easy = (
        model.inputs_of(with_new_question(words)).tables["difficulty"][-1]
        for words in ("A long and hard one", "Easy")
    )
    assert hard > easy + 5


def test_a_run_says_when_it_read_no_text(encoder):
    assert "No answered question has text" in fit(bare(LOG)).notes[0]
    encoder.absent = True
    model = fit(LOG)
    assert "not available" in model.notes[0]
    assert "could not be downloaded" in model.notes[0]
    assert np.isfinite(model.predict(LOG)).all()


def test_the_default_encoder_puts_like_questions_together():
    texts = ["Add the two fractions.", "What is one half plus one third?", "Name the organelles of a cell."]
    adding, halves, cells = encoding.text_vectors(DEFAULT_ENCODER, texts, allow_download=True)
    assert adding @ halves > adding @ cells + 0.2


@pytest.fixture
def no_encoder(monkeypatch):
    """The real way to the Hub, on a computer without the encoder. Returns what was asked of the network."""
    asked = []

    def download(name, local_files_only=False, **_):
        if local_files_only:
            raise LocalEntryNotFoundError(name)
        asked.append(name)
        raise OSError

    monkeypatch.setattr(downloads, "snapshot_download", download)
    return asked


def test_the_encoder_is_downloaded_only_when_asked_for(no_encoder):
    model = fit(LOG)
    assert "(92 MB)" in model.notes[0]
    model.predict(with_new_question("Never seen before"))
    assert no_encoder == []
    model = fit(LOG, download_encoder=True)
    assert no_encoder == [DEFAULT_ENCODER]
    model.twin(reads_load=False).fit(LOG, LOG)
    assert no_encoder == [DEFAULT_ENCODER]


def test_a_twin_reads_text_exactly_if_its_run_did(encoder, tmp_path):
    reading = fit(LOG, download_encoder=True)
    (tmp_path / "text_vectors.sqlite").unlink()
    encoder.absent = True
    with pytest.raises(UserError, match="its twin must as well"):
        reading.twin(reads_load=False).fit(LOG, LOG)
    without = fit(LOG)
    encoder.absent = False
    assert not without.twin(reads_load=False).fit(LOG, LOG).statistics["text"].shape[1]
    reading.twin(reads_load=False).fit(LOG, LOG)
    assert not encoder.calls[-1][1]
