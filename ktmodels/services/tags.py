"""Tagging a course's questions: by hand, or by accepting what a model suggests."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ktmodels.access.roles import Right
from ktmodels.data.banks.pasted import read_pasted_concepts
from ktmodels.errors import UserError
from ktmodels.graph.proposers import Estimate
from ktmodels.graph.proposers.contract import cache_key
from ktmodels.graph.tagging import EncoderTagger, Tagger, choose_tagger
from ktmodels.graph.tagging.encoder import awaiting_tags
from ktmodels.jobs import starting
from ktmodels.jobs.tagging import suggest_tags
from ktmodels.llm.downloads import require_agreement
from ktmodels.progress import Progress, silent
from ktmodels.services.proposals import Address
from ktmodels.services.service import Service, requires
from ktmodels.store import jobs, tags
from ktmodels.store.editing import Edit
from ktmodels.store.logs import course_log
from ktmodels.store.proposals import Replies


class Tags(Service):
    """No model is told anything about a student. Without sign-in, a change carries the `typed_name`."""

    @requires(Right.CURATE)
    def save(self, edits: Mapping[str, Edit], typed_name: str = "") -> dict[str, str]:
        """Store `edits` of each question's concepts. A name that is new becomes a concept.

        A question that someone else has just tagged keeps both people's concepts, and is returned with them.
        """
        aliases, author = self._aliases, self._gateway.review(typed_name).author()
        stored = {aliases.stored(question): edit for question, edit in edits.items()}
        combined = tags.tag_questions(*self._place, author, stored)
        self._queue_refresh()
        return {aliases.shown(question): concepts for question, concepts in combined.items()}

    @requires(Right.CURATE)
    def suggestions(self) -> pd.DataFrame:
        """`question, concept, confidence, reason, model`: up to three for each untagged question, the best first."""
        return self._aliases.in_table(tags.read_suggestions(*self._place))

    @requires(Right.CURATE)
    def accept(self, chosen: Mapping[str, str], typed_name: str = "") -> int:
        """Give each question its `chosen` concept, and count them. One that has been tagged meanwhile is left."""
        stored = {self._aliases.stored(question): concept for question, concept in chosen.items()}
        accepted = tags.accept_suggestions(*self._place, self._gateway.review(typed_name).author(), stored)
        self._queue_refresh()
        return accepted

    @requires(Right.CURATE)
    def add_concepts(self, pasted: str, typed_name: str = "") -> int:
        """Add the concepts of a `pasted` list, one a line with any description after a colon. Counts the new ones."""
        author = self._gateway.review(typed_name).author()
        return tags.add_listed_concepts(*self._place, author, read_pasted_concepts(pasted))

    @requires(Right.CURATE)
    def estimate(self, tagger: Tagger) -> Estimate:
        """What this `tagger` would be sent, and what it must download first."""
        return tagger.estimate(self._gateway.syllabus, Replies(*self._place))

    @requires(Right.CURATE)
    def start(self, address: Address | None = None, *, allow_download: bool = False) -> jobs.Job:
        """Start a job that asks the endpoint at `address`, or else the encoder on this computer.

        Only an owner may name an unusual address, or `allow_download` of the encoder.
        """
        if address and address not in (Address(), self._gateway.proposals.usual_address()):
            self._gateway.viewer.require_owner("set the language model's address")
        if allow_download:
            self._gateway.viewer.require_owner("download a model to this server")
        if address:
            choose_tagger(*address)  # A refused address may hold a password, so it is not stored.
        return self._start(allow_download=allow_download, **(address or Address())._asdict())

    @requires(Right.CURATE)
    def keep_up(self) -> jobs.Job | None:
        """The latest job. One is started if there are new questions or concepts, and the encoder is here already."""
        latest = next(iter(jobs.list_jobs(*self._place, jobs.TAG)), None)
        syllabus = self._gateway.syllabus
        if (
            (latest and latest.status == jobs.RUNNING)
            or syllabus.concepts.empty
            or awaiting_tags(syllabus.questions).empty
            or (latest and latest.arguments["material"] == self._material())
            or self.estimate(choose_tagger()).download_bytes
        ):
            return latest
        return self._start(keep_others=True)

    @requires(Right.COMMAND)
    def suggest_now(self, tagger: Tagger, *, allow_download: bool, progress: Progress = silent) -> str:
        """Ask this `tagger` while the caller waits, and return a sentence on what came of it."""
        syllabus = self._gateway.syllabus
        if awaiting_tags(syllabus.questions).empty:
            return "No untagged question has text, so there is nothing to suggest."
        if isinstance(tagger, EncoderTagger):
            if syllabus.concepts.empty:
                raise UserError(
                    "The course has no concepts to choose from. Import a list or a standards file with "
                    "--concepts, or have an endpoint name them with --url and --llm."
                )
            require_agreement([tagger.model], allow_download=allow_download)
        return suggest_tags(*self._place, syllabus, tagger, allow_download=allow_download, progress=progress)

    def _start(self, **choices: Any) -> jobs.Job:
        for job in jobs.list_jobs(*self._place, jobs.TAG):
            if job.status == jobs.RUNNING:
                return job
        return starting.start_job(*self._place, jobs.TAG, material=self._material(), **choices)

    def _material(self) -> str:
        """A digest of the texts. Tags are left out, or each one that is typed would start a job."""
        syllabus = course_log(self._workspace, self._course)
        texts = (
            syllabus.questions[["question", "text", "options"]],
            syllabus.concepts[["concept", "description"]],
        )
        return cache_key(*(table.to_numpy().tolist() for table in texts))
