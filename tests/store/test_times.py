from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.quizzes import add, now, quiz
from ktmodels.data.readers import read_log
from ktmodels.data.spreadsheet import in_pieces
from ktmodels.data.zones import as_local, zone_names
from ktmodels.errors import UserError
from ktmodels.jobs.training import refresh_course
from ktmodels.store.logs import choose_zone
from ktmodels.store.shown_runs import is_behind
from ktmodels.store.undoing import list_imports, undo_import

SYDNEY = "Australia/Sydney"


def at(*times):
    return "\n".join(["student,question,correct,timestamp", *(f"s1,q1,1,{time}" for time in times)])


def days(workspace):
    log = now(workspace).log
    return log.days_of(log.times).dt.strftime("%m-%d").tolist()


@pytest.mark.parametrize(
    ("times", "browser", "zone"),
    [
        (["2026-03-09T09:00:00+11:00"], None, "UTC+11:00"),
        (["2026/03/09 9:00:00 AM GMT+11"], "Australia/Melbourne", "Australia/Melbourne"),
        (["2026-03-09 09:00 AEDT"], "Europe/Paris", "UTC+11:00"),
        (["2026-03-09T09:00:00+11:00", "2026-04-13T09:00:00+10:00"], None, SYDNEY),
        (["2026-03-08T22:00:00Z"], SYDNEY, SYDNEY),
        (["1773007200"], SYDNEY, SYDNEY),
        (["2026-03-09 23:30"], SYDNEY, SYDNEY),
        (["2026-03-09"], "America/Los_Angeles", "America/Los_Angeles"),
        (["2026-03-09 23:30 IST"], "Asia/Calcutta", "Asia/Calcutta"),
        (["2026-03-09 09:00"], "Etc/Unknown", "UTC"),
    ],
)
def test_the_zone_is_the_files_or_the_browser_s_and_monday_stays_monday(workspace, times, browser, zone):
    for time in times:
        add(workspace, at(time), browser_zone=browser)
    assert (now(workspace).log.zone, now(workspace).days[0]) == (zone, date(2026, 3, 9))


def test_another_zone_moves_only_true_moments_and_nothing_is_imported_twice(workspace):
    add(workspace, at("2026-03-08T22:00:00Z"), at("2026-03-10 23:30"))
    course = now(workspace).course.key
    refresh_course(workspace, course)
    choose_zone(workspace, course, "australia/sydney")
    assert (days(workspace), is_behind(workspace, course)) == (["03-09", "03-10"], True)
    exported = "".join(in_pieces([now(workspace).answers()]))
    assert exported.split()[1:] == ["s1,q1,1,2026-03-08T22:00:00Z", "s1,q1,1,2026-03-10T23:30:00"]
    add(workspace, exported, at("2026-03-10 23:30"), browser_zone="Europe/Paris")
    assert days(workspace) == ["03-09", "03-10"]
    with pytest.raises(UserError, match="not a time zone"):
        choose_zone(workspace, course, "Sidney")


def test_a_file_from_before_zones_keeps_its_days_until_it_is_imported_again(workspace):
    add(workspace, at("2026-03-08T22:00:00Z"), zone=SYDNEY)
    with workspace.writing() as db:
        db.execute("UPDATE imports SET zoned = NULL")
    assert days(workspace) == ["03-08"]
    assert "Nothing changed" in add(workspace, at("2026-03-08T22:00:00Z"))[0].summary
    assert days(workspace) == ["03-09"]


def test_undoing_a_file_takes_its_zone_back(workspace):
    add(workspace, at("2026-03-09T09:00:00+11:00"))
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"][0])
    assert now(workspace).course.zone == "UTC"


@given(
    zone=st.sampled_from(["America/Santiago", "America/Havana", "UTC-03:30"]) | st.sampled_from(zone_names()),
    hour=st.integers(0, 23),
)
def test_a_time_without_a_zone_keeps_its_day_all_year(zone, hour):
    written = pd.Series(pd.date_range(f"2026-01-01 {hour}:30", periods=365, tz="UTC"))
    local = as_local(written, zone).dt.tz_convert(zone)
    assert local.dt.date.equals(written.dt.date)


def test_read_log_takes_a_zone_or_that_of_a_frame():
    answers = pd.DataFrame({"student": "s", "question": "q", "correct": [1], "timestamp": "2026-03-09 09:00"})
    aware = answers.assign(timestamp=pd.Timestamp("2026-03-09 09:00", tz=SYDNEY))
    for log in (read_log(answers, zone=SYDNEY), read_log(aware)):
        assert (log.zone, log.now) == (SYDNEY, pd.Timestamp("2026-03-08 22:00Z"))


def test_a_stray_in_a_file_of_its_own_is_named_and_moves_nobody_else(workspace):
    add(workspace, quiz(), quiz(day=8))
    before = now(workspace)
    run = refresh_course(workspace, before.course.key)
    span, mastery = before.span, before.mastery(run, ["s2"])
    (receipt,) = add(workspace, at("2027-03-09 10:00"))
    assert "“2027-03-09 10:00” on line 2" in receipt.warnings[0]
    after = now(workspace)
    assert (after.span, len(after.log.answers)) == (span, 145)
    assert after.mastery(run, ["s2"]).equals(mastery)
    assert after.answers()["timestamp"].max().year == 2027


def test_a_whole_file_a_year_off_is_kept_and_queried(workspace):
    add(workspace, quiz())
    (receipt,) = add(workspace, quiz(day=8).replace("2026", "2027"))
    assert receipt.warnings[0].startswith("Check the year")
    assert now(workspace).now.year == 2027
