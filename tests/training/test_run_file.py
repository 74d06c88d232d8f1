import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ktmodels.errors import UnusableFileError
from ktmodels.training import run_file
from ktmodels.training.run import Run, require_sound


def members(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def zipped(contents):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture(scope="module")
def data(class_run):
    return class_run.to_bytes()


def test_a_saved_run_loads_with_its_report_and_predictions(class_run, class_log, tmp_path):
    class_run.save(tmp_path / "class.run")
    loaded = Run.load(tmp_path / "class.run")
    assert loaded.report == class_run.report
    pd.testing.assert_frame_equal(loaded.predict(class_log), class_run.predict(class_log))


def test_it_holds_json_and_safetensors_and_no_student(data, class_log):
    contents = members(data)
    assert list(contents) == ["manifest.json", "run.json", "weights.safetensors"]
    assert not [s for s in class_log.students if s.encode() in b"".join(contents.values())]


@pytest.mark.parametrize(
    "foreign",
    [
        b"",
        b"student,question\n",
        zipped({"data.pkl": b"."}),
        zipped({"manifest.json": b'{"format": "other"}'}),
    ],
    ids=["empty", "table", "archive", "another manifest"],
)
def test_a_foreign_file_is_refused(foreign):
    with pytest.raises(UnusableFileError, match="not a Mastery Lens run"):
        Run.from_bytes(foreign)


def test_a_file_cut_short_or_missing_is_refused(data, tmp_path):
    with pytest.raises(UnusableFileError, match="cut short"):
        Run.from_bytes(data[: len(data) // 2])
    with pytest.raises(UnusableFileError, match="Check the path"):
        Run.load(tmp_path / "absent.run")


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(data, place, bits):
    changed = bytearray(data)
    changed[int(place * len(data))] ^= bits
    try:
        loaded = Run.from_bytes(bytes(changed))
    except UnusableFileError:
        return
    assert members(loaded.to_bytes()) == members(data)


def test_an_edited_member_fails_its_checksum(data):
    contents = members(data)
    with pytest.raises(UnusableFileError, match="damaged"):
        Run.from_bytes(zipped(contents | {"run.json": contents["run.json"].replace(b"Sums", b"Sumz")}))


def test_half_a_character_or_a_number_past_any_float_is_damage(data, monkeypatch):
    description, arrays = run_file.unpack(data)
    description["model"]["name"] = "\ud800"
    with pytest.raises(UnusableFileError, match="damaged"):
        Run.from_bytes(run_file.pack(description, arrays))
    monkeypatch.setattr(type(Run.from_bytes(data).model), "restore", lambda *_: float(10**400))
    with pytest.raises(UnusableFileError, match="damaged"):
        Run.from_bytes(data)


def test_an_infinite_figure_is_damage(data, monkeypatch):
    description, arrays = run_file.unpack(data)
    description["report"]["seconds"] = json.loads("1e999")
    monkeypatch.setattr(run_file, "unpack", lambda _: (description, arrays))
    with pytest.raises(UnusableFileError, match="damaged"):
        Run.from_bytes(data)


def test_a_newer_format_or_an_unknown_model_asks_for_another_version(data):
    manifest = json.dumps({"format": run_file.FORMAT, "version": run_file.VERSION + 1})
    with pytest.raises(UnusableFileError, match="newer"):
        Run.from_bytes(zipped(members(data) | {"manifest.json": manifest}))
    description, arrays = run_file.unpack(data)
    description["report"]["model"] = "oracle\ud800"
    with pytest.raises(UnusableFileError, match=r"oracle\\ud800.*another version"):
        Run.from_bytes(run_file.pack(description, arrays))


@pytest.mark.parametrize("spoil", [lambda a: np.r_[a, a], lambda a: a * np.nan], ids=["shape", "NaN"])
def test_any_array_that_makes_no_sense_is_refused(data, spoil):
    description, arrays = run_file.unpack(data)
    for name, values in arrays.items():
        spoiled = spoil(values if values.size else np.ones((1, *values.shape[1:]), values.dtype))
        with pytest.raises(UnusableFileError, match="damaged"):
            Run.from_bytes(run_file.pack(description, arrays | {name: spoiled}))


@pytest.mark.parametrize(
    ("predicted", "said"),
    [(lambda rows: np.full(rows, np.nan), "no chances"), (lambda rows: 1 / 0, "fails with")],
)
def test_a_run_that_opens_but_predicts_nonsense_is_refused(data, class_log, monkeypatch, predicted, said):
    run = Run.from_bytes(data)
    require_sound(run, class_log)
    monkeypatch.setattr(type(run.model), "predict", lambda _, log: predicted(len(log.answers)))
    with pytest.raises(UnusableFileError, match=said):
        require_sound(run, class_log)


def test_an_edited_run_that_opens_is_refused_whenever_it_is_used(data, class_log, tmp_path):
    description, arrays = run_file.unpack(data)
    huge = {name: np.full_like(each, -1e38) for name, each in arrays.items() if each.dtype.kind == "f"}
    (file := tmp_path / "edited.run").write_bytes(run_file.pack(description, arrays | huge))
    run, student = Run.load(file), class_log.students[0]
    roster = run.roster(class_log)
    for use, subject in (
        *((use, class_log) for use in (run.predict, run.mastery, run.history)),
        *((use, student) for use in (roster.chances, roster.mastery)),
    ):
        with pytest.raises(UnusableFileError, match="may have been edited"):
            use(subject)


@pytest.mark.parametrize(
    "field",
    [{"scores": 7}, {"seconds": "long"}, {"calibration": [{}]}, {"auc_interval": [1]}, {"curve": [1]}],
)
def test_a_report_that_no_page_could_show_is_damage(data, field):
    description, arrays = run_file.unpack(data)
    description["report"] |= field
    with pytest.raises(UnusableFileError, match="damaged"):
        Run.from_bytes(run_file.pack(description, arrays))


def test_a_member_too_large_when_unpacked_is_refused():
    with pytest.raises(UnusableFileError, match="too large"):
        Run.from_bytes(zipped({"manifest.json": b" " * 2**17}))
