"""A restore gives a workspace that opens, or refuses and changes nothing."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.store.backup import back_up
from ktmodels.store.courses import list_courses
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
    assert "is damaged" not in masterylens("restore", zipped(tmp_path / "old" / "workspace")).stderr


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


@pytest.mark.parametrize("table", ["scores", "predictions"])
def test_a_study_s_damaged_table_takes_only_the_studies_with_it(masterylens, tmp_path, table):
    shutil.unpack_archive(FORMATS / "5.zip", tmp_path / "old")
    sql = f"""UPDATE study_results SET content = CAST(zeroblob(64) || substr(content, 65) AS BLOB)
        WHERE name = 'table {table} 0'"""
    said = masterylens("restore", zipped(tmp_path / "old" / "workspace", sql), "--skip-damaged").stderr
    assert (said.count("Left out"), said.count("Left out the studies of “Maths”")) == (1, 1)


def test_a_study_s_damaged_record_is_named_with_a_cure_that_works(masterylens, tmp_path):
    shutil.unpack_archive(FORMATS / "5.zip", tmp_path / "old")
    shutil.move(tmp_path / "old" / "workspace", tmp_path / "home")
    with Workspace.open(tmp_path / "home").writing() as db:
        db.execute("UPDATE studies SET description = substr(description, 2)")
    assert "--skip-damaged" in masterylens("studies", "list", "Maths", status=2).stderr
    masterylens("backup", tmp_path / "now.zip")
    masterylens("restore", tmp_path / "now.zip", "--replace", "--skip-damaged")
    assert masterylens.table("studies", "list", "Maths").empty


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


def test_an_edited_network_is_named_when_a_plan_needs_it(masterylens, tmp_path):
    shutil.unpack_archive(FORMATS / "5.zip", tmp_path / "old")
    run = now(old := Workspace.open(tmp_path / "old" / "workspace")).planning.load_estimator()
    description, arrays = run_file.unpack((file := old.path("runs", f"{run.key}.zip")).read_bytes())
    description["model"]["own"]["rating_scale"] = 7
    file.write_bytes(run_file.pack(description, arrays))
    masterylens("restore", zipped(old.folder))
    assert f"run {run.id} can't predict" in masterylens("plan", "Maths", "s0", status=2).stderr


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
