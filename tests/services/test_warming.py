from unittest.mock import Mock

import pandas as pd
import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access.pseudonyms import NAMES
from ktmodels.caches import forget_cached_data
from ktmodels.services import warming
from ktmodels.services.server import Server
from ktmodels.store.answers import StoredFile
from ktmodels.training.run import Run


@pytest.fixture(autouse=True)
def watch(monkeypatch):
    monkeypatch.setattr(warming, "_watch", watch := Mock())
    return watch


def first_page(workspace):
    gateway = now(workspace, naming=NAMES)
    briefing = gateway.teaching.briefing(gateway.runs.published(), frozenset(gateway.groups.names[-1:]), None)
    return briefing.mastery, briefing.alerts, gateway.load.table(briefing.work.log.students[:1])


@pytest.mark.parametrize("with_new_answers", [False, True])
def test_a_large_course_s_first_page_reads_no_file_and_shows_the_same(
    workspace, monkeypatch, with_new_answers
):
    add(workspace, quiz(), "student,class" + "".join(f"\ns{n},7{'AB'[n % 2]}" for n in range(12)))
    now(workspace).runs.train_now()
    monkeypatch.setattr(warming, "LEAST_ANSWERS_TO_WARM_UP", 10)
    forget_cached_data()
    Server(workspace).warm_up()
    if with_new_answers:
        add(workspace, quiz(day=2), name="second.csv")
        now(workspace).runs.refresh_now()
        forget_cached_data()
        warming._catch_up(workspace)
    with monkeypatch.context() as patch:
        patch.setattr(StoredFile, "answers", None)
        patch.setattr(Run, "from_bytes", None)
        warm = first_page(workspace)
    forget_cached_data()
    for found, expected in zip(warm, first_page(workspace), strict=True):
        pd.testing.assert_frame_equal(found, expected)


def test_a_small_course_is_left_unread_and_a_damaged_one_is_tried_once(workspace, monkeypatch, watch):
    add(workspace, quiz())
    now(workspace).runs.train_now()
    monkeypatch.setattr(warming, "warm_first_pages", warm := Mock(side_effect=OSError))
    Server(workspace).warm_up()
    assert (warm.call_count, watch.call_count) == (0, 0)
    monkeypatch.setattr(warming, "LEAST_ANSWERS_TO_WARM_UP", 10)
    for _ in range(2):
        warming._catch_up(workspace)
    assert warm.call_count == 1
