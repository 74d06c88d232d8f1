"""Every network on this computer's GPU. `test_learner.py` has what concerns CUDA alone."""

from pkgutil import resolve_name

import pytest
import torch
from numpy.testing import assert_allclose

from ktmodels.devices import choose_device
from ktmodels.jobs.analyses import ANALYSES
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.progress import silent
from ktmodels.training.checks import rules
from ktmodels.training.checks.courses import course
from ktmodels.training.run import Run
from ktmodels.training.studies.designs import comparison
from ktmodels.training.studies.runners import Where
from ktmodels.training.studies.running import run_study
from ktmodels.training.trainer import train
from tests.models.neural.neural_models import NEURAL_MODELS, every_neural_model

GPU = choose_device()
pytestmark = [pytest.mark.slow, pytest.mark.skipif(GPU == "cpu", reason="this computer has no GPU")]
# Only a CPU adds in the same order every time.
TO_THE_LAST_DIGIT = (rules.the_same_seed_gives_the_same_model, rules.saving_and_loading_change_nothing)


class OnTheGpu(rules.Subject):
    def unfitted(self):
        model = super().unfitted()
        model.device = GPU
        return model


@every_neural_model
def test_the_contract_holds(kind):
    # So narrow a `mikt` can have dead units after one epoch, by the luck of its dropout, on a CPU too.
    subject = OnTheGpu(kind, {"epochs": 3} if kind.name == "mikt" else {})
    for check in rules.checks_for(kind):
        if check not in TO_THE_LAST_DIGIT:
            check(subject)
    assert subject.model.device_used == GPU


@every_neural_model
def test_a_run_gives_the_same_there_and_on_the_cpu(kind, tmp_path):
    log = course(40)
    trained = train(log, kind, settings=kind.quick_settings)
    assert trained.report.device == GPU, trained.report.notes
    trained.save(tmp_path / "run")
    on_cpu, on_gpu = Run.load(tmp_path / "run"), Run.load(tmp_path / "run", device="auto")
    assert next(on_gpu.model.network.parameters()).device.type == torch.device(GPU).type
    for run in (trained, on_gpu):
        assert_allclose(run.predict(log)["p"], on_cpu.predict(log)["p"], atol=rules.ROUNDING)
    if issubclass(kind, TracesMastery):
        assert_allclose(on_gpu.mastery(log)["mastery"], on_cpu.mastery(log)["mastery"], atol=rules.ROUNDING)


@pytest.mark.parametrize("name", [name for name, each in ANALYSES.items() if each.follows is not Model])
def test_an_analysis_runs_there(name):
    log, analysis = course(60), ANALYSES[name]
    kind = next(kind for kind in NEURAL_MODELS if issubclass(kind, analysis.follows))
    run = train(log, kind, device="cpu", settings=kind.quick_settings).on(GPU)
    tables = resolve_name(analysis.code)(run.model, log, list(log.students[:20]), silent)
    assert any(len(table) for table in tables.values())


def test_a_study_runs_there():
    study = comparison(["dkt", "best-lr"], seeds=(0,))
    results = run_study(study, course(60), where=Where(device="auto"))
    assert set(results["runs"]["device"]) == {GPU, "cpu"}


@pytest.mark.skipif(not GPU.startswith("cuda"), reason="only CUDA's memory can be capped")
def test_running_out_of_real_memory_halves_the_batch(caplog):
    log, total = course(400, lengths=(150, 200)), torch.cuda.get_device_properties(GPU).total_memory
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 3e8) / total)
    try:
        run = train(log, "akt", settings={"epochs": 1, "width": 256, "batch_answers": 100_000})
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert run.report.device == GPU
    assert "Memory ran out" in " ".join([*run.report.notes, *caplog.messages])
