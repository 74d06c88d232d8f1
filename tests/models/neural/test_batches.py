import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from ktmodels.errors import TrainingError
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.dkt.model import DKT
from ktmodels.models.histories import Histories
from ktmodels.models.lt_mkt.model import LTMKT
from ktmodels.models.neural.batches import Batch, Batches, BatchLimit
from ktmodels.models.neural.model import Inputs
from ktmodels.models.registry import model_class
from ktmodels.models.settings import parse_settings
from ktmodels.training.checks.courses import course
from ktmodels.training.trainer import train
from tests.models.neural.neural_models import every_neural_model
from tests.models.toy_models import Toy

pytestmark = pytest.mark.slow

LOG = course(120, lengths=(6, 13))
FEW = LOG.of_students(LOG.students[:10])


@pytest.fixture
def memory_for(monkeypatch):
    """Reading a larger batch than this runs out of memory."""

    def limit(answers, error=torch.OutOfMemoryError):
        def read(batch, column):
            if batch.twin and batch.mask.numel() > answers:
                raise error
            return batch.columns[column][batch.rows]

        monkeypatch.setattr(Batch, "__getitem__", read)

    return limit


def test_apple_s_way_of_running_out_of_memory_is_retried_too(memory_for):
    memory_for(30, RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"))
    report = train(LOG, "dkt", device="cpu", settings={"epochs": 1, "width": 8}).report
    assert any("Memory ran out" in note for note in report.notes)


@every_neural_model
def test_training_goes_on_in_smaller_batches_and_says_so(kind, memory_for):
    memory_for(30)
    steps = []
    settings = {**kind.quick_settings, "epochs": 1}
    report = train(LOG, kind.name, device="cpu", settings=settings, progress=steps.append).report
    note = [note for note in report.notes if "Memory ran out" in note][-1]
    assert any(note in step.activity for step in steps)
    assert [step.done for step in steps] == sorted(step.done for step in steps)
    assert report.scores is not None


def test_each_student_is_worked_on_once_and_the_smaller_size_stays():
    batches, done, refused = Batches(Inputs(Histories.of(LOG, Curriculum.of(LOG))), "cpu"), [], []

    def work(students, batch):
        if batch.mask.numel() > 70:
            refused.append(batch.mask.numel())
            raise torch.OutOfMemoryError
        done.extend(students)

    BatchLimit(400).work_through(batches, batches.groups(batches.students, 400), work)
    assert sorted(done) == list(batches.students)
    assert len(refused) == 3


@pytest.mark.parametrize("kind", [DKT, LTMKT])
def test_predictions_and_mastery_are_the_same_in_smaller_batches(kind, memory_for, caplog):
    model = kind(parse_settings(kind, kind.quick_settings)).fit(FEW, FEW)
    expected = np.append(model.predict(FEW), model.mastery(FEW)["mastery"])
    assert not caplog.text
    memory_for(20)
    assert_allclose(np.append(model.predict(FEW), model.mastery(FEW)["mastery"]), expected, atol=1e-5)
    assert "Memory ran out, so batches were cut" in caplog.text


def test_a_history_that_does_not_fit_alone_is_refused_with_a_cure(memory_for):
    memory_for(3)
    with pytest.raises(TrainingError, match=r"one student's .* device cpu"):
        Toy().fit(FEW)


def test_a_network_that_does_not_fit_is_refused_with_a_cure():
    class Huge(Toy):
        def build(self):
            raise torch.OutOfMemoryError

    with pytest.raises(TrainingError, match=r"don't fit .* device cpu"):
        Huge().fit(FEW)


@pytest.mark.parametrize(
    ("name", "length", "students"),
    [
        ("dimkt", 2, 20),
        ("dimkt", 30, 16),
        ("dimkt", 80, 8),
        ("sinkt", 30, 16),
        ("prompt-kt", 30, 16),
        ("akt", 30, 16),
        ("at-dkt", 30, 1),
    ],
)
def test_a_network_that_loops_over_steps_reads_long_histories_side_by_side(name, length, students):
    log, kind, sizes = course(32, lengths=(length, length + 1)), model_class(name), []
    settings = {**kind.quick_settings, "epochs": 1, "batch_answers": 40}
    few = log.of_students(log.students[:2])
    model = kind(parse_settings(kind, settings)).fit(few, few)
    model.network.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0].rows)))
    assert_allclose(model.predict(log)[: 2 * length], model.predict(few), atol=1e-5)
    assert max(sizes) == students
