"""A course's runs, and the jobs that make and analyse them.

A researcher's run never reaches teachers unless an owner publishes it. It is also split by students' keys: a
split of their ids, drawn again and again with known seeds, would tell which pseudonym is which id.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

from ktmodels.access.material import course_aliases, run_file_under
from ktmodels.access.roles import Right, refusal
from ktmodels.devices import likely_devices
from ktmodels.errors import NotFoundError, UserError
from ktmodels.jobs import starting
from ktmodels.jobs.analyses import analyse
from ktmodels.models.contract import Model
from ktmodels.models.registry import DEFAULT_MODEL, model_class
from ktmodels.models.settings import DOWNLOAD_ENCODER
from ktmodels.progress import Progress, silent
from ktmodels.services.service import Service, require_settings, requires
from ktmodels.store import jobs, run_files, runs, shown_runs
from ktmodels.store.courses import RESEARCH_DEVICE, change_preference, read_preference, research_device
from ktmodels.store.records import Damaged, undamaged
from ktmodels.store.run_rows import LOADED, RUNS, StoredRun, list_runs
from ktmodels.training.run import Run

# Teachers' pages show this analysis too. The others are for researchers.
_FOR_TEACHERS = "load_estimate"
_CUT_SHORT = (jobs.FAILED, jobs.INTERRUPTED, jobs.CANCELLED)
_REPORTED_FOR, _MOST_DISMISSED = timedelta(days=30), 500


class Runs(Service):
    @requires(Right.GRAPH)
    def all(self, offering: type = Model) -> list[StoredRun]:
        """The runs whose model is `offering` this ability, the newest first."""
        return [run for run in self._as_shown(list_runs(*self._place)) if run.offers(offering)]

    @requires(Right.GRAPH)
    def published(self) -> StoredRun | None:
        """The run that teachers see: the one that an owner published, or else the default model's latest."""
        return self._shown(shown_runs.published_run(self._workspace, self._course))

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
    def damaged(self) -> list[Damaged]:
        """The runs that `all` leaves out because their records can't be read."""
        return self._damaged(RUNS)

    @requires(Right.GRAPH)
    def find(self, text: str) -> StoredRun | Damaged:
        """The run whose name or id is this `text`, even if it can only be deleted."""
        return self._find(RUNS, self.all(), text)

    @requires(Right.GRAPH)
    def called(self, text: str) -> StoredRun:
        """The run whose name or id is this `text`."""
        return undamaged(self.find(text))

    @requires(Right.GRAPH)
    def damage(self, run: StoredRun) -> str:
        """What is wrong with the `run`'s file, and the cure. Empty if it is whole."""
        self._gateway.require_own(run.course)
        return run_files.damage(self._workspace, run)

    @requires(Right.GRAPH)
    def is_behind(self) -> bool:
        """Whether a refresh would change what teachers see."""
        return shown_runs.is_behind(*self._place)

    @requires(Right.GRAPH)
    def refresh(self) -> jobs.Job:
        """Start a job that brings the default model up to date, in place of one that is under way."""
        return starting.refresh_mastery(*self._place)

    @requires(Right.GRAPH)
    def old_default(self) -> StoredRun | None:
        """The run that teachers see, if an earlier release made it and nobody chose it."""
        return self._shown(shown_runs.old_default_run(self._workspace, self._course))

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
    def train_again(self, run: StoredRun) -> jobs.Job:
        """Start a job that trains the `run`'s model on the present course, with its seed, settings and device."""
        self._gateway.require_own(run.course)
        return self.train(**_repeating(run))

    @requires(Right.RESEARCH)
    def training_again(self, run: StoredRun) -> jobs.Job | None:
        """The latest job that `train_again` started for this `run`, or that did the same, since it was made."""
        trainings = jobs.list_jobs(*self._place, jobs.TRAIN, since=run.created)
        same = (job for job in trainings if job.does(jobs.TRAIN, _repeating(run)))
        return next((job for job in same if job.outcome != run.key), None)

    @requires(Right.RESEARCH)
    def rename(self, run: StoredRun, name: str) -> None:
        """Give the `run` a `name`. It must be the viewer's own, unless they are an owner."""
        self._rename(RUNS, run, name)

    @requires(Right.RESEARCH)
    def saved_cases(self, run: StoredRun | Damaged) -> int:
        """How many cases of the `run` are saved, by anyone."""
        self._gateway.require_own(run.course)
        with self._workspace.reading() as db:
            return len(runs.case_authors(db, run))

    @requires(Right.RESEARCH)
    def delete(self, run: StoredRun | Damaged, cases: int = 0) -> None:
        """Delete the `run`, its analyses, and up to so many saved `cases`. Teachers' run can't be deleted.

        Unless the viewer is an owner, the run and its cases must be their own.
        """
        self._require_author(RUNS, run, "delete")
        viewer = self._gateway.viewer
        only_of = None if viewer.is_owner else f"{viewer.role} {viewer.email}"
        runs.delete_run(self._workspace, run, cases, only_of=only_of)
        starting.resume_queue(self._workspace)

    @requires(Right.RESEARCH)
    def encoder_download(self, encoder: str | None = None) -> int:
        """The bytes to fetch before models can read the course's text with this `encoder`, or the default one."""
        from ktmodels.llm.downloads import DEFAULT_ENCODER, download_bytes  # Slow to import.

        return download_bytes([encoder or DEFAULT_ENCODER])

    @requires(Right.RESEARCH)
    def fetch_encoder(self, encoder: str | None = None) -> None:
        """Download this `encoder`, or the default one, while the caller waits. It takes an owner."""
        from ktmodels.llm.downloads import DEFAULT_ENCODER, model_folder

        self._gateway.viewer.require_owner("download a model to this server")
        model_folder(encoder or DEFAULT_ENCODER, allow_download=True)

    @requires(Right.RESEARCH)
    def research_device(self) -> str:
        """Where the course's analyses, and the studies that pages start, run their networks: cpu or auto."""
        return research_device(*self._place)

    @requires(Right.RESEARCH)
    def research_on_gpu(self, wanted: bool) -> None:
        """Say whether they are `wanted` on a GPU, where there is one."""
        change_preference(*self._place, RESEARCH_DEVICE, lambda _: "auto" if wanted else "cpu")

    @requires(Right.RESEARCH)
    def draft(self, form: str) -> dict[str, Any]:
        """What the viewer has entered in the `form` with this name, by field."""
        return self._aliases.in_json(read_preference(*self._place, self._own(form), {}))

    @requires(Right.RESEARCH)
    def save_draft(self, form: str, entered: Mapping[str, object], cleared: Collection[str] = ()) -> None:
        """Keep what the viewer has `entered` in some fields of this `form`, and forget the `cleared` ones."""
        stored = self._aliases.reversed.in_json(dict(entered))

        def change(saved: dict[str, object]) -> dict[str, object]:
            return {name: value for name, value in saved.items() if name not in cleared} | stored

        change_preference(*self._place, self._own(form), change, {})

    @requires(Right.RESEARCH)
    def upload(self, content: bytes) -> StoredRun:
        """Add the run whose file has this `content`, as `download` gave it in any workspace.

        If the course has that run already, it is returned, and none is added.
        """
        # An analysis may fit a twin of the run, with the same settings.
        viewer, model = self._gateway.viewer, Run.from_bytes(content).model
        require_settings(viewer, model.name, _without_consent(asdict(model.settings)))
        # It may have been downloaded while names were hidden.
        content = run_file_under(course_aliases(self._workspace, self._course).reversed, content)
        run = runs.load_run_file(
            self._workspace, self._course, content, by_researcher=not viewer.is_owner, author=viewer.email
        )
        starting.queue_analyses(self._workspace, run)
        starting.resume_queue(self._workspace)
        return self._as_shown([run])[0]

    @requires(Right.RESEARCH)
    def download(self, run: StoredRun) -> bytes:
        """The `run` as one file, which holds no student's id or state."""
        return self._gateway.opened(run).to_bytes()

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
            shown_runs.begin_replacing(self._workspace, old)
        return refresh_course(*self._place, progress)

    @requires(Right.COMMAND)
    def analyse_now(self, run: StoredRun, analysis: str, progress: Progress = silent) -> None:
        """As `analyse`, while the caller waits."""
        analyse(self._workspace, run, analysis, progress)

    def _shown(self, run: StoredRun | None) -> StoredRun | None:
        if run is None or not run.name:
            return run
        return next((each for each in self.all() if each.key == run.key), None)

    def _own(self, form: str) -> str:
        return f"draft {form} {self._gateway.viewer.email}"

    def _analysing(self, run: StoredRun, analysis: str) -> dict[str, Any]:
        return starting.analysis_arguments(self._course, run, analysis)


def _repeating(run: StoredRun) -> dict[str, Any]:
    report = run.report
    # A loaded run's device is another computer's, and so may be that of a run from a backup.
    is_here = run.origin != LOADED and report.device.partition(":")[0] in likely_devices()
    return {
        "model": report.model,
        "settings": _without_consent(report.settings),
        "seed": report.seed,
        "device": report.device if is_here else "auto",
    }


def _without_consent(settings: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in settings.items() if name != DOWNLOAD_ENCODER}


class Jobs(Service):
    @requires(Right.GRAPH)
    def all(self, kind: str) -> list[jobs.Job]:
        """The course's jobs of this `kind`, the newest first."""
        return jobs.list_jobs(*self._place, kind)

    @requires(Right.GRAPH)
    def waiting(self) -> list[jobs.Job]:
        """The course's jobs in the queue of background work. If a job died before its turn ended, the queue goes on."""
        starting.resume_queue(self._workspace)
        with self._workspace.reading() as db:
            return [job for job in jobs.waiting_jobs(db) if job.course == self._course.key]

    @requires(Right.GRAPH)
    def to_report(self) -> list[jobs.Job]:
        """The last month's jobs that are the viewer's concern, the newest first, whether or not they have ended.

        Those are their own, and any without an author that they could cancel. A job is left out once they have
        dismissed it, or the same work has been started again.
        """
        since = (datetime.now(UTC) - _REPORTED_FOR).isoformat()
        dismissed, latest = set(read_preference(*self._place, self._dismissed, [])), list[jobs.Job]()
        for job in jobs.list_jobs(*self._place, since=since):
            is_own = job.author in ("", self._gateway.viewer.email) and self._gateway.may_cancel(job)
            is_redone = job.status in _CUT_SHORT and any(
                later.does(job.kind, job.arguments) for later in latest
            )
            if is_own and not is_redone:
                latest.append(job)
        return [job for job in latest if job.key not in dismissed]

    @requires(Right.GRAPH)
    def dismiss(self, job: jobs.Job) -> None:
        """Leave this `job` out of what is reported to the viewer."""
        self._gateway.require_own(job.course)
        change_preference(*self._place, self._dismissed, lambda keys: [*keys, job.key][-_MOST_DISMISSED:], [])

    @requires(Right.GRAPH)
    def cancel(self, job: jobs.Job) -> None:
        """Stop this `job`, if the gateway's `may_cancel` allows it."""
        self._gateway.require_own(job.course)
        if not self._gateway.may_cancel(job):
            raise refusal("cancel this work")
        jobs.cancel_job(self._workspace, job)
        self.dismiss(job)
        starting.resume_queue(self._workspace)

    @property
    def _dismissed(self) -> str:
        return f"dismissed_jobs {self._gateway.viewer.email}"
