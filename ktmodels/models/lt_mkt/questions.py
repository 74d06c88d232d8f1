"""What LT-MKT knows of each question: its text, as a pretrained encoder's vector, and its domains."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ktmodels.data.cognitive_load import question_domains
from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.llm.downloads import DownloadNeededError, size_in_words
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.text import centred_with_new, encoded, question_texts

_RIDGE = 0.5
_WITHOUT_TEXT = "so questions are known by their concepts' embeddings and not by their text."


def encode_questions(
    log: Log, curriculum: Curriculum, encoder: str, *, allow_download: bool = False
) -> tuple[np.ndarray, str]:
    """(questions, width) with zeros where there is no text, and a note for the run's report."""
    texts = question_texts(log, curriculum.questions)
    nothing = np.zeros((len(texts), 0), np.float32)
    if not any(texts[: curriculum.trained_questions]):
        return nothing, f"No answered question has text, {_WITHOUT_TEXT}"
    try:
        vectors = encoded(texts, encoder, allow_download=allow_download)
    except DownloadNeededError as error:
        return nothing, (
            f"The text encoder is not on this computer, {_WITHOUT_TEXT} To read it, download the encoder "
            f"({size_in_words(error.size)}) on the Models page, or set download_encoder to true, and train again."
        )
    except UserError as error:
        return nothing, f"The text encoder was not available, {_WITHOUT_TEXT} {error}"
    return (
        vectors,
        f"The text of {sum(map(bool, texts)):,} of {len(texts):,} questions was read by {encoder}.",
    )


def text_table(known: np.ndarray, log: Log, curriculum: Curriculum, encoder: str) -> np.ndarray:
    """`known`, lengthened for questions that are new since training, and centred on the trained ones.

    Nothing is downloaded for them. A question with no text, or no encoder at hand, gets its concepts' mean.
    """
    if not known.shape[1]:
        return np.zeros((len(curriculum.questions), 0))
    new = question_texts(log, curriculum.questions[len(known) :])
    vectors, has_text = centred_with_new(known, new, encoder, curriculum.trained_questions)
    taught = has_text & (np.arange(len(vectors)) < curriculum.trained_questions)
    if not has_text.all():
        vectors[~has_text] = _concepts_text(vectors, taught, curriculum)[~has_text]
    return vectors


def with_guessed_rates(rates: np.ndarray, text: np.ndarray, curriculum: Curriculum) -> np.ndarray:
    """`rates` is (questions, kinds), where an untrained question has its concepts' rate.

    That is moved by how much harder or easier the question reads than they do, by a ridge regression of the
    trained questions' rates on their text.
    """
    known, width = curriculum.trained_questions, text.shape[1]
    if known == len(rates) or not width:
        return rates
    logits, read = logit(rates), text[:known].astype(float)
    ease = np.linalg.solve(
        read.T @ read + _RIDGE * np.eye(width), read.T @ (logits[:known] - logits[:known].mean(0))
    )
    taught = text.any(axis=1) & (np.arange(len(text)) < known)
    guessed = expit(logits + (text - _concepts_text(text, taught, curriculum)) @ ease)
    return np.concatenate([rates[:known], guessed[known:]])


def known_domains(curriculum: Curriculum, linked: bool) -> pd.DataFrame:
    """`question_domains` by the model's own tags and graph, a row for each question in its order."""
    tags = pd.DataFrame(
        {
            "question": curriculum.questions.take(curriculum.tag_questions),
            "concept": curriculum.concepts.take(curriculum.tag_concepts),
        }
    )
    return question_domains(tags, curriculum.domains, [edge[:2] for edge in curriculum.edges if linked])


def _concepts_text(vectors: np.ndarray, taught: np.ndarray, curriculum: Curriculum) -> np.ndarray:
    """For each question, the mean over its concepts of their `taught` questions' vectors, or of zeros."""
    tagged = taught[curriculum.tag_questions]
    rows = pd.DataFrame(vectors[curriculum.tag_questions[tagged]])
    by_concept = rows.groupby(curriculum.tag_concepts[tagged]).mean()
    by_tag = by_concept.reindex(curriculum.tag_concepts, fill_value=0)
    return by_tag.groupby(curriculum.tag_questions).mean().to_numpy()
