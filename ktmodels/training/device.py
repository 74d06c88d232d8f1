"""Where a network trains."""

from ktmodels.errors import TrainingError


def choose_device(requested: str = "auto") -> str:
    """`auto` takes CUDA, then Apple's MPS, then the CPU. `cuda:1` names one of several GPUs."""
    wanted = requested.strip().lower()
    if wanted == "cpu":
        return wanted
    import torch  # Slow to import, and pages list the devices without asking for one.

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = [*(["cuda"] if gpus else []), *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    if wanted == "auto":
        return present[0]
    if wanted in present or wanted in [f"cuda:{number}" for number in range(gpus)]:
        return wanted
    raise TrainingError(
        f"This computer has no device {requested!r}. Choose one of: auto, {', '.join(present)}."
    )
