import pytest

from harness.quizzes import quiz
from ktmodels.training.studies.study_file import parse_study

pytestmark = pytest.mark.slow

OPTIONS = (
    "--model",
    "best-lr",
    "--model",
    "lens",
    "--set",
    "predictor=filter",
    "--split",
    "folds",
    "--folds",
    2,
)


@pytest.fixture
def study(masterylens):
    masterylens("import", "Maths", masterylens.file("quiz.csv", quiz()))
    return lambda *arguments, **expected: masterylens("study", "Maths", *arguments, **expected)


def test_a_study_is_rerun_from_its_file(masterylens, study, tmp_path):
    planned = study(*OPTIONS, "--dry-run", "--pykt", tmp_path / "pykt.zip").stdout
    assert (tmp_path / "pykt.zip").stat().st_size
    first = study(*OPTIONS, "--out", tmp_path / "out")
    assert "2-fold cross-validation" in first.stderr
    assert (tmp_path / "out/scores.csv").read_text("utf-8") == first.stdout
    assert {"differences-auc.pdf", "roc.svg", "scores.tex"} < {
        file.name for file in (tmp_path / "out").iterdir()
    }
    file = tmp_path / "out/study.toml"
    assert file.read_text("utf-8") == planned
    # The training times are the same too, so nothing was trained again.
    assert study(file).stdout == first.stdout
    assert r"\toprule" in study(file, "--latex").stdout
    masterylens("export", "Maths", "mastery", status=2)

    masterylens("import", "Copy", tmp_path / "quiz.csv")
    again = masterylens("study", "Copy", file, "--table", "predictions")
    assert again.stdout == (tmp_path / "out/predictions.csv").read_text("utf-8")
    assert again.stderr.splitlines()[-1] == first.stderr.splitlines()[-1]

    both = study(file, "--also", "Copy", "--latex", "--metric", "rmse", "--out", tmp_path / "both").stdout
    assert "{Model} & {Maths} & {Copy}" in both
    assert "RMSE on each data set" in both
    assert (tmp_path / "both/across.tex").read_text("utf-8") == both
    assert (tmp_path / "both/2-copy/differences-rmse.pdf").exists()


def test_mistakes_name_their_cure(study):
    for arguments, said in {
        (): "Give a study file",
        ("study.toml", "--seed", 1): "without it",
        ("--model", "best-lr", "--vary", "ablations"): "nothing to vary",
        ("--model", "best-lr", "--model", "lens", "--vary", "graph"): "one --model",
        ("--model", "best-lr", "--table", "roc", "--latex"): "come as CSV",
        ("--model", "best-lr", "--also", "Maths", "--table", "roc"): "one table of scores",
        ("--model", "best-lr", "--also", "Music"): "Music",
        ("--model", "best-lr"): "Use folds",
    }.items():
        assert said in study(*arguments, status=2).stderr


def test_a_device_or_a_cluster_is_refused_before_anything_is_stored(masterylens, study, tmp_path):
    mine = masterylens.file("mine.py", "raise SystemExit('It was loaded.')")
    files = ("--model", f"{mine}:Mine", "--out", tmp_path / "out", "--pykt", tmp_path / "pykt.zip")
    assert "no device 'cuda:99'" in study(*files, "--device", "cuda:99", status=2).stderr
    cluster = (
        "--scheduler",
        "tls://127.0.0.1:1",
        "--tls-ca-file",
        tmp_path / "no",
        "--tls-cert",
        tmp_path / "no",
    )
    assert "can't be used" in study(*files, *cluster, status=2).stderr
    for command in (("train", "Maths"), ("predict", "Maths", tmp_path / "quiz.csv")):
        refused = masterylens(*command, *files[:2], "--device", "cuda:99", status=2)
        assert "no device 'cuda:99'" in refused.stderr
    study(*OPTIONS, "--device", "cuda:99", status=2)
    study(*OPTIONS, "--test-domain", "Elsewhere", status=2)
    assert len(masterylens("studies", "list", "Maths").stdout.splitlines()) == 1
    assert not any((tmp_path / name).exists() for name in ("out", "pykt.zip"))


def test_every_protocol_has_an_option(study):
    options = (
        "--shares",
        "8:1:1",
        "--hide",
        "A, B",
        "--hide",
        "C",
        "--ahead",
        4,
        "--train-domain",
        "D",
        "--test-domain",
        "E",
    )
    planned = parse_study(study("--model", "bkt", *options, "--dry-run").stdout_bytes)
    assert (planned.shares, planned.hide_concepts, planned.ahead) == ((8, 1, 1), ("A, B", "C"), 4)
    assert (planned.train_domains, planned.test_domains) == (("D",), ("E",))
    assert "not both" in study("--model", "bkt", *options, "--hide-concepts", 0.1, status=2).stderr


def test_imported_predictions_stay_until_they_are_removed(masterylens, study, tmp_path):
    own = ("--model", "best-lr", "--split", "folds", "--folds", 2)
    rows = masterylens.table("study", "Maths", *own, "--table", "predictions")
    rows.assign(p=0.25 + rows["correct"] / 2).to_csv(tmp_path / "oracle.csv", index=False)
    for arguments in (("--predictions", f"oracle={tmp_path / 'oracle.csv'}"), ()):
        scores = masterylens.table("study", "Maths", *own, *arguments)
        assert scores.loc[0, ["label", "auc"]].tolist() == ["oracle", 1]
    assert masterylens.table("study", "Maths", *own, "--predictions", "oracle=")["label"].tolist() == [
        "best-lr"
    ]
    for pair, said in {
        "oracle=": "no imported",
        "oracle.csv": "a label too",
        f"best-lr={tmp_path / 'oracle.csv'}": "already",
    }.items():
        assert said in study(*own, "--predictions", pair, status=2).stderr
