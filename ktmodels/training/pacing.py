"""Progress of one stage, reported as progress of the whole."""

from dataclasses import replace

from ktmodels.progress import Progress, Step


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Maps a stage's 0 to 1 onto `start` to `end`."""

    def report(step: Step) -> None:
        progress(replace(step, done=min(start + (end - start) * float(step.done), end)))

    return report


def without_curve(progress: Progress) -> Progress:
    """For a fit whose learning curve is not the one to show."""
    return lambda step: progress(replace(step, curve_point=None))
