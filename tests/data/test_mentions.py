import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ktmodels.data.mentions import STRUCK, Mentions, Sureness

LABELS = [
    "Zoë O'Quill-Müller",
    "zq204@example.org",
    "王小明",
    "Иван Пробный",
    "May Page",
    "2044711",
    "s1",
    "14",
]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Zoë O'Quill-Müller resit.csv", "* resit.csv"),
        (unicodedata.normalize("NFD", "resit (Müller, Zoë)"), "resit (*)"),
        ("quiz3_zoe_mueller_late", "quiz3_*_late"),
        ("ZoeOQuillQuiz2", "*Quiz2"),
        ("mullerzoe_2044711_q1", "*_q1"),
        ("Zoe's and Zoes", "*'s and *"),
        ("ZQ204@example.org.csv", "*.csv"),
        ("王小明补考", "*补考"),
        ("тест ПРОБНЫЙ иван", "тест *"),
        ("may_page.xlsx", "*.xlsx"),
        *((text, text) for text in ("May test, page 14", "Zoetrope s1", "z o e", "204 4711", STRUCK)),
    ],
)
def test_a_name_is_found_however_it_is_written_and_everyday_words_stay(text, left):
    assert Mentions(LABELS).struck(text, Sureness.WORD) == left.replace("*", STRUCK)


def test_a_word_that_is_also_someone_else_s_or_the_subject_s_is_only_a_hint():
    mentions = Mentions(["Zoe Newton"], others=["Zoe Other"], wording=["Newton's laws"])
    assert mentions.struck("Zoe, Newton", Sureness.FULL_NAME) == STRUCK
    assert mentions.struck("Zoe on Newton", Sureness.WORD) == "Zoe on Newton"
    assert mentions.struck("Zoe on Newton", Sureness.HINT) == f"{STRUCK} on {STRUCK}"


@given(st.lists(st.text(max_size=12), max_size=3), st.text(max_size=30), st.sampled_from(Sureness))
def test_any_text_is_taken_and_the_quick_test_misses_nothing(labels, text, least):
    mentions, text = Mentions(labels), " ".join([text, *labels])
    assert mentions.may_be_in(text, least) or mentions.struck(text, least) == text
