import json
import re
import subprocess
import sys

import click
import pytest

from harness.quizzes import quiz
from ktmodels.cli import main
from tests.conftest import CHECKOUT

pytestmark = pytest.mark.slow


@pytest.fixture
def trained(masterylens):
    masterylens("import", "Maths", masterylens.file("quiz.csv", quiz()))
    return json.loads(masterylens("train", "Maths", "--json").stdout)


def test_the_main_job(masterylens, trained):
    assert trained["model"] == "lens"
    assert 0.5 < trained["scores"]["auc"] <= 1
    mastery = masterylens.table("export", "Maths", "mastery")
    assert list(mastery) == ["student", "concept", "mastery", "low", "high", "answers"]
    assert len(mastery) == 12 * 2
    assert mastery["mastery"].between(mastery["low"], mastery["high"]).all()
    history = masterylens.table("export", "Maths", "history", "--student", "s3")
    assert list(history) == ["student", "step", "question", "concept", "correct", "before", "after"]
    assert history["step"].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("table", ["answers", "mastery", "history", "load"])
def test_an_export_in_parts_is_the_whole_table(masterylens, trained, monkeypatch, table):
    whole = masterylens("export", "Maths", table).stdout
    monkeypatch.setattr("ktmodels.access.view.ROWS_AT_ONCE", 30)
    monkeypatch.setattr("ktmodels.data.spreadsheet.ROWS_AT_ONCE", 7)
    assert masterylens("export", "Maths", table).stdout == whole


def test_training_the_default_model_imports_no_torch(masterylens):
    masterylens("import", "Maths", masterylens.file("quiz.csv", quiz(110)))
    assert_light(masterylens, "train", "Maths")


def test_a_new_file_refreshes_mastery_by_itself(masterylens, trained):
    masterylens("import", "Maths", masterylens.file("next.csv", quiz(day=8)))
    exported = masterylens("export", "Maths", "mastery")
    newest = masterylens.table("runs", "list", "Maths").iloc[0]
    (said,) = exported.stderr.splitlines()
    assert said.startswith("Using the run lens #")
    assert said.endswith(f"{newest['created'][11:16]} UTC, which teachers' pages show.")
    assert exported.stdout.splitlines()[1].endswith(",6")


def test_predict_keeps_the_files_order_and_reads_earlier_rows_only(masterylens, trained):
    def chances(*rows):
        file = masterylens.file("new.csv", "\n".join(["student,question,correct", *rows]))
        return masterylens.table("predict", "Maths", file)

    right, wrong = (chances(f"new,q0,{result}", "007,unseen,1", "new,q2,") for result in (1, 0))
    assert list(right) == ["student", "question", "correct", "p"]
    assert right["student"].tolist() == ["new", "007", "new"]
    assert right["p"].iloc[:2].tolist() == wrong["p"].iloc[:2].tolist()
    assert right["p"].iloc[2] > wrong["p"].iloc[2]


def test_browsing_a_stored_run_imports_no_model_library(masterylens, trained):
    assert_light(masterylens, "export", "Maths", "mastery")


def assert_light(masterylens, *arguments):
    home = str(masterylens.folder / "home")
    script = (
        "import sys; from ktmodels.cli import main; "
        f"main([*{arguments!r}, '--workspace', {home!r}], standalone_mode=False); "
        "sys.exit(' '.join({'torch', 'umap', 'sklearn', 'streamlit'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "History", "answers"], "no course called 'History'. The courses are 'Maths'"),
        (["export", "Maths", "mastery"], "Train one first"),
        (["export", "Maths", "answers", "--student", "nobody"], "no student 'nobody'"),
        (["train", "Maths", "--model", "magic"], "Choose one of: lens"),
        (["train", "Maths", "--set", "forgetting=perhaps"], "Give true or false"),
        (["import", "Maths", "absent.csv"], "There is no file"),
        (["import", "Maths"], "Name a file"),
        (["serve", "--host", "0.0.0.0"], "no sign-in"),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cure(masterylens, arguments, message):
    masterylens("import", "Maths", masterylens.file("quiz.csv", quiz()))
    result = masterylens(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_an_ambiguous_file_names_the_option_that_settles_it(masterylens):
    file = masterylens.file(
        "dates.csv", "student,question,correct,timestamp\ns1,q1,1,01/02/2026\ns1,q2,,01/02/2026"
    )
    assert "--date-order 'day-first'" in masterylens("import", "Maths", file, status=2).stderr
    assert "Skipped line 3" in masterylens("import", "Maths", file, "--date-order", "day-first").stderr
    assert masterylens.table("export", "Maths", "answers")["timestamp"].tolist() == ["2026-02-01T00:00:00Z"]


def test_forget_se_imports_with_a_mapping_alone(masterylens, public_data):
    mapping = ["--map", "concepts=sequence_id", "--map", "timestamp=log_id"]
    masterylens("import", "SE", public_data / "forget-se/original/forget_se.csv", *mapping)
    answers = masterylens.table("export", "SE", "answers")
    assert (len(answers), answers["student"].nunique(), answers["concepts"].nunique()) == (10_873, 186, 10)


@pytest.mark.parametrize("form", ["edges", "graphml"])
def test_an_exported_graph_imports_with_its_statuses(masterylens, form):
    edges = (
        "source,target,kind,status\nA,B,prerequisite,\nB,=C,prerequisite,proposed\nA,=C,correlation,rejected"
    )
    masterylens("import", "One", "--edges", masterylens.file("edges.csv", edges))
    masterylens(
        "import", "Two", "--edges", masterylens.file("graph", masterylens("export", "One", form).stdout)
    )
    one, two = (masterylens.table("export", course, "edges") for course in ("One", "Two"))
    assert list(one) == ["source", "target", "kind", "status", "confidence", "origin", "reason"]
    assert one["status"].tolist() == ["accepted", "proposed", "rejected"]
    assert sorted(map(tuple, one.to_numpy())) == sorted(map(tuple, two.to_numpy()))


def commands(group, prefix="masterylens"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from (
            commands(command, f"{prefix} {name}")
            if isinstance(command, click.Group)
            else [(f"{prefix} {name}", command)]
        )


@pytest.mark.parametrize(("name", "command"), list(commands(main)))
def test_every_command_and_option_is_documented(name, command):
    manual = (CHECKOUT / "docs/reference/commands.md").read_text(encoding="utf-8")
    assert name in manual
    options = {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}
    assert options <= set(re.findall(r"--[a-z-]+", manual))
