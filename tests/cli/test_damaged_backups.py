"""A restore gives a workspace that opens, or refuses and changes nothing."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from harness.quizzes import add, now, quiz
from ktmodels.errors import UserError
from ktmodels.store.backup import back_up
from ktmodels.store.courses import list_courses
from ktmodels.store.results import save_results
from ktmodels.store.workspace import Workspace
from ktmodels.training import run_file
from tests.store.folders import every_byte

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parents[1] / "store" / "formats"
OF_MATHS = "course = (SELECT key FROM courses WHERE name = 'Maths')"


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("school") / "workspace")
    for day in (1, 8, 15):
        add(workspace, quiz(day=day), name=f"day {day}.csv")
    add(workspace, quiz(), course="Physics")
    now(workspace).runs.train_now(model="bkt")
    now(workspace).runs.train_now()
    back_up(workspace, workspace.folder.with_name("sound.zip"))
    return workspace


@pytest.fixture
def unpacked(school, tmp_path):
    shutil.unpack_archive(school.folder.with_name("sound.zip"), tmp_path / "unpacked")
    return tmp_path / "unpacked"


def zipped(folder, sql=""):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db:
        db.executescript(sql)
    return shutil.make_archive(folder.with_name("edited"), "zip", folder)


def files_of_maths(school):
    with school.reading() as db:
        return [name for (name,) in db.execute(f"SELECT file FROM imports WHERE {OF_MATHS} ORDER BY rowid")]


@pytest.mark.parametrize("fixture", sorted(FORMATS.glob("*.zip")), ids=lambda path: path.stem)
def test_nothing_of_any_released_format_is_taken_for_damage(masterylens, tmp_path, fixture):
    shutil.unpack_archive(fixture, tmp_path / "old")
    # Trying a network takes a while, so only those with abilities stay, in the oldest format and the newest.
    kept = "'lens'" + ", 'lt-mkt', 'cahf-lg', 'dkt-cle', 'l-hakt'" * (fixture.stem in "15")
    sql = f"DELETE FROM runs WHERE json_extract(report, '$.model') NOT IN ({kept})"
    assert "is damaged" not in masterylens("restore", zipped(tmp_path / "old" / "workspace", sql)).stderr


@pytest.mark.parametrize(
    ("sql", "part"),
    [
        (f"UPDATE students SET name = x'ff' WHERE {OF_MATHS}", "the course “Maths”"),
        (f"UPDATE questions SET text = CAST(x'ff' AS TEXT) WHERE {OF_MATHS}", "the course “Maths”"),
        (f"UPDATE students SET merged_into = key WHERE {OF_MATHS}", "the course “Maths”"),
        ("UPDATE courses SET zone = 'Nowhere' WHERE name = 'Maths'", "the course “Maths”"),
        (f"UPDATE imports SET offsets = '[' WHERE {OF_MATHS}", "the course “Maths”"),
        (f"UPDATE actions SET changes = CAST(x'ff' AS TEXT) WHERE {OF_MATHS}", "what earlier imports"),
        (
            "INSERT INTO preferences SELECT key, 'levels', '7' FROM courses WHERE name = 'Maths'",
            "the settings of “Maths”",
        ),
        (
            "INSERT INTO grants VALUES (x'ff', 'owner', NULL, NULL, 0, '', '2026-03-01T10:00:00+00:00')",
            "the roles",
        ),
    ],
)
def test_an_edited_backup_is_refused_by_name_and_all_the_rest_can_be_restored(
    masterylens, unpacked, tmp_path, sql, part
):
    add(home := Workspace.open(tmp_path / "home"), quiz(), course="Mine")
    file = zipped(unpacked, sql)
    before = every_byte(tmp_path)
    assert part in masterylens("restore", file, "--replace", status=2).stderr
    assert every_byte(tmp_path) == before

    assert f"Left out {part}" in masterylens("restore", file, "--replace", "--skip-damaged").stderr
    sizes = {each.name: len(masterylens.table("export", each.name, "answers")) for each in list_courses(home)}
    assert sizes == {"Physics": 72} | ({} if part.startswith("the course") else {"Maths": 216})


def released(folder, *models):
    """The workspace of format 5, which has a study, with the runs of only these `models`."""
    shutil.unpack_archive(FORMATS / "5.zip", folder)
    with (workspace := Workspace.open(folder / "workspace")).writing() as db:
        db.execute("UPDATE courses SET published_run = NULL")
        db.execute(
            f"DELETE FROM runs WHERE json_extract(report, '$.model') NOT IN ({','.join('?' * len(models))})",
            models,
        )
    return workspace


def unpacked_backup(workspace, *, has_checksums=True):
    back_up(workspace, file := workspace.folder.with_name("sound.zip"))
    shutil.unpack_archive(file, folder := file.with_suffix(""))
    if not has_checksums:
        (folder / "checksums.json").unlink()
    return folder


@pytest.mark.parametrize(
    ("table", "content", "has_checksums"),
    [
        ("scores", "CAST(zeroblob(64) || substr(content, 65) AS BLOB)", False),
        ("predictions", "CAST(zeroblob(64) || substr(content, 65) AS BLOB)", False),
        ("scores", "(SELECT content FROM study_results WHERE name = 'table roc 0')", False),
        ("roc", "(SELECT content FROM study_results WHERE name = 'table scores 0')", True),
    ],
)
def test_a_study_s_damaged_table_takes_only_its_own_results_with_it(
    masterylens, tmp_path, table, content, has_checksums
):
    (study,) = now(old := released(tmp_path / "old")).studies.all()
    folder = unpacked_backup(old, has_checksums=has_checksums)
    file = zipped(folder, f"UPDATE study_results SET content = {content} WHERE name = 'table {table} 0'")
    said = masterylens("restore", file, "--skip-damaged").stderr
    assert (said.count("Left out"), said.count(f"Left out the results of the study {study.id}")) == (1, 1)
    assert not now(Workspace.open(tmp_path / "home")).studies.called(study.id).finished


def test_a_study_s_damaged_record_is_named_and_the_rest_is_restored(masterylens, tmp_path):
    (study,) = now(old := released(tmp_path / "old")).studies.all()
    file = zipped(unpacked_backup(old), "UPDATE studies SET description = replace(description, '[0]', '[1]')")
    assert f"The study {study.id} of “Maths” is damaged" in masterylens("restore", file).stderr
    masterylens("studies", "delete", "Maths", study.id)


@pytest.mark.parametrize(("edits", "has_checksums"), [(False, True), (True, True), (False, False)])
def test_an_analysis_is_restored_unless_its_checksum_shows_an_edit(
    masterylens, tmp_path, monkeypatch, edits, has_checksums
):
    monkeypatch.setattr("ktmodels.store.results._ROWS_A_PART", 2)
    (run,) = (gateway := now(old := released(tmp_path / "old", "lens"))).runs.all()
    table = pd.DataFrame({"student": gateway.roster["key"], "load": 0.5})
    save_results(old, gateway.course, run, "test", {"rows": table})
    other = table[2:4].drop(columns="load").to_parquet().hex()
    sql = f"UPDATE results SET content = x'{other}' WHERE name = 'rows#2'" * edits
    said = masterylens("restore", zipped(unpacked_backup(old, has_checksums=has_checksums), sql)).stderr
    is_kept = not edits
    found = now(Workspace.open(tmp_path / "home")).results(run, "test")
    assert [each["load"].count() for each in found.values()] == [len(table)] * is_kept
    assert ("The analyses of 1 run of “Maths”" not in said) == is_kept


def test_a_backup_whose_rules_were_dropped_is_refused(masterylens, unpacked, tmp_path):
    sql = """DROP INDEX one_grant;
        INSERT INTO grants SELECT 'a@example.org', 'owner', NULL, NULL, 0, '', created FROM courses"""
    assert "Nothing was restored" in masterylens("restore", zipped(unpacked, sql), status=2).stderr
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("harm", ["file", "row", "numbers"])
def test_a_damaged_run_is_named_and_the_rest_is_restored(masterylens, school, unpacked, harm):
    run = now(school).runs.published()
    file = unpacked / "runs" / f"{run.key}.zip"
    if harm == "file":
        file.write_bytes(file.read_bytes()[:300])
    if harm == "numbers":
        description, arrays = run_file.unpack(file.read_bytes())
        file.write_bytes(
            run_file.pack(description, {n: -abs(a) if a.dtype.kind == "f" else a for n, a in arrays.items()})
        )
    sql = f"UPDATE runs SET report = CAST(x'ff' AS TEXT) WHERE key = '{run.key}'" * (harm == "row")
    assert f"The run {run.id} of “Maths” is damaged" in masterylens("restore", zipped(unpacked, sql)).stderr
    assert len(masterylens.table("export", "Maths", "mastery", "--model", "bkt")) == 24
    masterylens("train", "Maths")
    masterylens("runs", "delete", "Maths", run.id)


def with_fact(file, name, value):
    description, arrays = run_file.unpack(file.read_bytes())
    description["model"]["own"][name] = value
    file.write_bytes(run_file.pack(description, arrays))


@pytest.mark.parametrize(("scale", "has_checksums"), [([1, 2], True), (7, False), (["low", "high"], False)])
def test_an_edited_network_is_named_by_the_restore(masterylens, tmp_path, scale, has_checksums):
    run = now(old := released(tmp_path / "old", "lens", "dkt-cle")).planning.load_estimator()
    folder = unpacked_backup(old, has_checksums=has_checksums)
    with_fact(folder / "runs" / f"{run.key}.zip", "rating_scale", scale)
    said = masterylens("restore", zipped(folder)).stderr
    assert (said.count("is damaged"), said.count(f"The run {run.id} of “Maths” is damaged")) == (1, 1)
    assert "estimate" not in masterylens.table("export", "Maths", "load")


def test_an_edited_network_never_replaces_the_workspace_s_own(masterylens, tmp_path):
    (run,) = now(old := released(tmp_path / "old", "dkt-cle")).runs.all()
    masterylens("restore", zipped(folder := unpacked_backup(old)))
    with_fact(folder / (name := f"runs/{run.key}.zip"), "rating_scale", [1, 2])
    assert "is damaged" not in masterylens("restore", zipped(folder), "--replace", "--discard").stderr
    assert (tmp_path / "home" / name).read_bytes() == (old.folder / name).read_bytes()


def test_a_network_that_was_edited_in_the_workspace_is_named_when_it_is_analysed(tmp_path):
    (run,) = (gateway := now(old := released(tmp_path, "dkt-cle"))).runs.all()
    with_fact(old.path("runs", f"{run.key}.zip"), "rating_scale", 7)
    with pytest.raises(UserError, match=f"run {run.id} can't predict"):
        gateway.runs.analyse_now(run, "load_estimate")


def test_damaged_imports_are_named_and_the_rest_is_restored(masterylens, school, unpacked):
    for name in files_of_maths(school)[:2]:
        (unpacked / "imports" / name).write_bytes(b"PAR1")
    said = masterylens("restore", zipped(unpacked)).stderr
    assert [f"day {day}.csv" in said for day in (1, 8, 15)] == [True, True, False]
    assert (
        masterylens.table("export", "Maths", "answers")["timestamp"].str[:10].tolist() == ["2026-03-15"] * 72
    )
    assert len(masterylens.table("export", "Physics", "answers")) == 72


def test_a_backup_s_damaged_file_never_replaces_the_workspace_s_whole_one(masterylens, school, unpacked):
    masterylens("restore", zipped(unpacked))
    for file in (*unpacked.glob("imports/*"), *unpacked.glob("runs/*")):
        file.write_bytes(file.read_bytes()[:100])
    assert "is damaged" not in masterylens("restore", zipped(unpacked), "--replace", "--discard").stderr
    assert len(masterylens.table("export", "Maths", "answers")) == 216
    assert len(masterylens.table("export", "Maths", "mastery")) == 24
