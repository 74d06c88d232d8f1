"""One trial: a forked child does one step and is cut short, and what it left is examined."""

import json
import os
import shutil
import signal
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.crashes.moments import TIME, Tripwire
from benchmarks.crashes.scenarios import REPORT, Scenario, Scene
from benchmarks.crashes.states import State, require, state_of
from ktmodels.errors import UserError
from ktmodels.store.courses import list_courses
from ktmodels.store.files import stray_files
from ktmodels.store.logs import course_log

_ACKNOWLEDGED = b"+"


@dataclass(frozen=True)
class Ending:
    """`report` is empty for a child that was killed."""

    acknowledged: int
    report: dict


class Trials:
    """Of one step of a scenario, from the folder `start`. A rehearsal leaves its result in the scene `end`.

    It learns the state at each acknowledgement, and another counts the moments.
    """

    def __init__(
        self, scenario: Scenario, step: str, start: Path, end: Scene, disk: Path | None = None
    ) -> None:
        self.scenario, self.step = scenario, step
        self._start, self._end, self._disk = start, end, disk
        with self._scene() as scene:
            self._states: list[State] = [state_of(scene.folder)]
        shutil.copytree(start, end.folder)
        rehearsal = replace(end, acknowledge=lambda: self._states.append(state_of(end.folder)))
        scenario.steps[step](rehearsal)
        rehearsal.acknowledge()
        with self._scene() as scene:
            report = self._in_child(scene, Tripwire()).report
        require(not report["error"], report["error"])
        require(report["passed"], f"{scenario.name}: {step} writes nothing")
        self.moments: dict[str, float] = report["passed"] | {TIME: report["seconds"]}

    def cut_short(self, kind: str, share: float, *, fills: bool = False) -> None:
        """At this share of the moments of this kind. Raises whatever harm came of it."""
        with self._scene() as scene:
            ballast = scene.folder.parent / "ballast" if self._disk else None
            wire = Tripwire(kind, int(share * self.moments[kind]) + 1, fills, ballast)
            ending = self._in_child(scene, wire, share * self.moments[TIME] if kind == TIME else None)
            if not ending.report or ending.report["tripped"]:
                if ballast:
                    ballast.unlink(missing_ok=True)
                self._examine(scene, ending)
                return
        # This time the work was over sooner.
        self.cut_short(kind, share * 0.7, fills=fills)

    def _examine(self, scene: Scene, ending: Ending) -> None:
        require(not ending.report.get("error"), ending.report.get("error", ""))
        state, done = state_of(scene.folder), ending.acknowledged
        allowed = self._states[done : done + 2]
        if self.step not in self.scenario.resumable:
            differing = [sorted(name for name in state if state[name] != one.get(name)) for one in allowed]
            require(state in allowed, f"Neither as before the step nor as after it: {differing}")
            if ending.report.get("refused"):
                require(state == allowed[0] or self.scenario.is_job, "A step was refused, but took effect")
        if state != self._states[-1]:
            self.scenario.steps[self.step](scene)
            state = state_of(scene.folder)
        differences = sorted(name for name in state if state[name] != self._states[-1].get(name))
        require(not differences, f"Doing it again gave another result: {differences}")

    @contextmanager
    def _scene(self) -> Iterator[Scene]:
        with tempfile.TemporaryDirectory(dir=self._disk) as folder:
            yield replace(self._end, folder=Path(shutil.copytree(self._start, Path(folder, "scene"))))

    def _in_child(self, scene: Scene, wire: Tripwire, kill_after: float | None = None) -> Ending:
        listening, telling = os.pipe()
        if (child := os.fork()) == 0:
            try:
                told = replace(scene, acknowledge=lambda: os.write(telling, _ACKNOWLEDGED))
                os.write(telling, json.dumps(self._perform(told, wire)).encode())
            finally:
                os._exit(0)
        os.close(telling)
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(child, signal.SIGKILL)
        with os.fdopen(listening, "rb") as pipe:
            heard = pipe.read()
        killed = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        report = heard.lstrip(_ACKNOWLEDGED)
        require(report or killed, "The process ended by itself, without a word")
        return Ending(len(heard) - len(report), json.loads(report or "{}"))

    def _perform(self, scene: Scene, wire: Tripwire) -> dict:
        wire.arm()
        started, error, refused = time.monotonic(), "", False
        try:
            try:
                self.scenario.steps[self.step](scene)
                scene.acknowledge()
            except (UserError, OSError) as refusal:
                # Only a command's own file gives an OSError, which the command puts into words.
                is_of_a_file = getattr(refusal, "filename", None) == str(scene.folder / REPORT)
                if not (wire.tripped and (is_of_a_file or "is full" in str(refusal))):
                    raise
                refused = is_of_a_file or "could not be saved" in str(refusal)
                self._use_while_full(scene, refused)
        except Exception:
            error = traceback.format_exc(limit=-4, chain=False)
        return {
            "error": error,
            "refused": refused,
            "tripped": wire.tripped,
            "passed": wire.passed,
            "seconds": time.monotonic() - started,
        }

    def _use_while_full(self, scene: Scene, refused: bool) -> None:
        require(not list(scene.folder.rglob(".masterylens-*")), "An unfinished file is left")
        # A workspace that is still to be made or upgraded can't be read.
        if self.scenario.start == "course":
            workspace = scene.workspace
            for course in list_courses(workspace):
                course_log(workspace, course)
            with workspace.reading() as db:
                require(not (refused and stray_files(workspace.folder, db)), "A partial file is left")
