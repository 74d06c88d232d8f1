"""A course's runs, and the jobs that make and analyse them.

A researcher's run never reaches teachers unless an owner publishes it. It is also split by students' keys: a
split of their ids, drawn again and again with known seeds, would tell which pseudonym is which id.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ktmodels.access.roles import Right, refusal
from ktmodels.errors import NotFoundError, UserError
from ktmodels.jobs import starting
from ktmodels.jobs.analyses import analyse
from ktmodels.models.contract import Model
from ktmodels.models.registry import DEFAULT_MODEL, model_class
from ktmodels.progress import Progress, silent
from ktmodels.services.service import Service, require_settings, requires
from ktmodels.store import jobs, runs
from ktmodels.store.runs import StoredRun
from ktmodels.training.run import Run

# Teachers' pages show this analysis too. The others are for researchers.
_FOR_TEACHERS = "load_estimate"


class Runs(Service):
    @requires(Right.GRAPH)
    def all(self, offering: type = Model) -> list[StoredRun]:
        """The runs whose model is `offering` this ability, the newest first."""
        return [run for run in runs.list_runs(*self._place) if run.offers(offering)]

    @requires(Right.GRAPH)
    def published(self) -> StoredRun | None:
        """The run that teachers see: the one that an owner published, or else the default model's latest."""
        return runs.published_run(self._workspace, self._course)

    @requires(Right.GRAPH)
    def choose(
        self, model: str | None = None, *, offering: type = Model, like: str = DEFAULT_MODEL
    ) -> StoredRun:
        """The latest run of this `model`. With none named, the published run or the latest `offering` this.

        `like` is the model to suggest where there is no such run.
        """
        if model is None:
            found = [run for run in (self.published(), *self.all()) if run and run.offers(offering)]
        elif issubclass(kind := model_class(model), offering):
            found = [run for run in self.all() if run.report.model == kind.name]
        else:
            raise UserError(f"{model} does not give this. Choose a model that does, such as {like}.")
        if not found:
            raise NotFoundError(
                f"The course '{self._course.name}' has no {model or like} run yet. Train one first: "
                f'masterylens train "{self._course.name}" --model {model or like}'
            )
        return found[0]

    @requires(Right.GRAPH)
    def is_behind(self) -> bool:
        """Whether a refresh would change what teachers see."""
        return runs.is_behind(*self._place)

    @requires(Right.GRAPH)
    def refresh(self) -> jobs.Job:
        """Start a job that brings the default model up to date, in place of one that is under way."""
        return starting.refresh_mastery(*self._place)

    @requires(Right.GRAPH)
    def old_default(self) -> StoredRun | None:
        """The run that teachers see, if an earlier release made it and nobody chose it."""
        return runs.old_default_run(self._workspace, self._course)

    @requires(Right.GRAPH)
    def replace_old(self) -> None:
        """Start a job that replaces the `old_default` run, unless there is none or that was tried before."""
        starting.replace_old_run(self._workspace, self._course)

    @requires(Right.RESEARCH)
    def train(self, model: str, settings: Mapping[str, object], **choices: Any) -> jobs.Job:
        """Start a job that trains this `model` with these `settings`. `choices` are its `seed` and `device`."""
        viewer = self._gateway.viewer
        require_settings(viewer, model, settings)
        choices |= {"model": model, "settings": settings, "by_researcher": not viewer.is_owner}
        return starting.start_job(*self._place, jobs.TRAIN, author=viewer.email, **choices)

    @requires(Right.RESEARCH)
    def upload(self, content: bytes) -> StoredRun:
        """Add the run whose file has this `content`, as `download` gave it in any workspace."""
        # An analysis may fit a twin of the run, with the same settings.
        viewer, model = self._gateway.viewer, Run.from_bytes(content).model
        require_settings(viewer, model.name, asdict(model.settings))
        run = runs.load_run_file(self._workspace, self._course, content, by_researcher=not viewer.is_owner)
        starting.queue_analyses(self._workspace, run)
        starting.resume_queue(self._workspace)
        return run

    @requires(Right.RESEARCH)
    def download(self, run: StoredRun) -> bytes:
        """The `run` as one file, which holds no student's id or state."""
        self._gateway.require_own(run.course)
        return runs.open_run(self._workspace, run).to_bytes()

    @requires(Right.PUBLISH)
    def publish(self, run: StoredRun | None) -> None:
        """Show this `run` to teachers. With None, they go back to the latest default run."""
        if run:
            self._gateway.require_own(run.course)
        runs.publish(self._workspace, self._course, run)

    @requires(Right.STUDENTS)
    def analyse(self, run: StoredRun, analysis: str) -> jobs.Job:
        """Start a job that works out this `analysis` of the `run`. The gateway's `results` then has its tables."""
        self._gateway.require_own(run.course)
        if analysis != _FOR_TEACHERS:
            self._gateway.require(Right.RESEARCH)
        return starting.start_job(*self._place, jobs.ANALYSE, once=True, **self._analysing(run, analysis))

    @requires(Right.STUDENTS)
    def analysis_job(self, run: StoredRun, analysis: str) -> jobs.Job | None:
        """The latest job for this `analysis` of the `run` on the present answers."""
        wanted = self._analysing(run, analysis)
        begun = jobs.list_jobs(*self._place, jobs.ANALYSE)
        return next((job for job in begun if job.does(jobs.ANALYSE, wanted)), None)

    @requires(Right.COMMAND)
    def train_now(self, progress: Progress = silent, **choices: Any) -> StoredRun:
        """Train while the caller waits. `choices` are the `model`, `settings`, `seed` and `device`."""
        from ktmodels.jobs.training import train_course  # Browsing must not pay for the trainer's imports.

        return train_course(*self._place, progress=progress, **choices)

    @requires(Right.COMMAND)
    def refresh_now(self, progress: Progress = silent) -> StoredRun:
        """As `refresh`, while the caller waits. It counts as the one try of `replace_old`."""
        from ktmodels.jobs.training import refresh_course

        if old := self.old_default():
            runs.begin_replacing(self._workspace, old)
        return refresh_course(*self._place, progress)

    @requires(Right.COMMAND)
    def analyse_now(self, run: StoredRun, analysis: str, progress: Progress = silent) -> None:
        """As `analyse`, while the caller waits."""
        analyse(self._workspace, run, analysis, progress)

    def _analysing(self, run: StoredRun, analysis: str) -> dict[str, Any]:
        return starting.analysis_arguments(self._course, run, analysis)


class Jobs(Service):
    @requires(Right.GRAPH)
    def all(self, kind: str) -> list[jobs.Job]:
        """The course's jobs of this `kind`, the newest first."""
        return jobs.list_jobs(*self._place, kind)

    @requires(Right.GRAPH)
    def cancel(self, job: jobs.Job) -> None:
        """Stop this `job`, if the gateway's `may_cancel` allows it."""
        self._gateway.require_own(job.course)
        if not self._gateway.may_cancel(job):
            raise refusal("cancel this work")
        jobs.cancel_job(self._workspace, job)
        starting.resume_queue(self._workspace)
