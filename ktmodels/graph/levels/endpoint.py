"""The teacher agent at an OpenAI-compatible endpoint: one call for each concept."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from ktmodels.data.form import PREREQUISITE
from ktmodels.graph.levels.contract import LevelBatch, LevelProposal
from ktmodels.graph.levels.prompt import Judgement, level_prompt, read_judgement
from ktmodels.graph.proposers import Cache, EdgeProposal, Estimate, Syllabus
from ktmodels.graph.proposers.contract import cache_key
from ktmodels.graph.proposers.draft import Draft
from ktmodels.graph.proposers.endpoint import EndpointProposer
from ktmodels.graph.proposers.endpoint_round import SAME_DOMAIN_OFFERED
from ktmodels.graph.proposers.prompts import Prompt
from ktmodels.graph.proposers.shortlist import Shortlister
from ktmodels.graph.proposers.syllabus import Concept
from ktmodels.progress import Progress, Step, silent
from ktmodels.wording import counted

if TYPE_CHECKING:
    from ktmodels.graph.levels.chat import ChatWithImages

QUESTIONS_SHOWN = 3
PROMPT_VERSION = 1
IMAGES_REFUSED = "calls made again without images, which the endpoint refused"


class _Call(NamedTuple):
    """`key` leaves out the other concepts, so that adding one repeats no call."""

    key: str
    concept: Concept
    prompt: Prompt


class EndpointTeacher:
    def __init__(self, proposer: EndpointProposer) -> None:
        self.origin, self.model = proposer.origin, proposer.model
        self._proposer = proposer

    def estimate(self, syllabus: Syllabus, cache: Cache) -> Estimate:
        calls = self._calls(syllabus)
        waiting = [call.prompt for call in calls if call.key not in cache]
        images = tuple(dict.fromkeys(image for prompt in waiting for image in prompt.images))
        return Estimate(
            destination=f"{self.model} at {self._proposer.settings.url}",
            sent=f"Concepts' names, domains and descriptions, and the text of up to {QUESTIONS_SHOWN} "
            f"questions on each, with {counted(len(images), 'image')} from that text. "
            "Nothing about any student.",
            example=max(waiting, key=lambda prompt: bool(prompt.images)).text if waiting else "",
            calls=len(waiting),
            cached=len(calls) - len(waiting),
            download_bytes=0,
            images=images,
        )

    def propose(
        self, syllabus: Syllabus, cache: Cache, *, allow_download: bool = False, progress: Progress = silent
    ) -> Iterator[LevelBatch]:
        from ktmodels.graph.levels.chat import ChatWithImages  # The client is slow to import.

        calls, draft, usable = self._calls(syllabus), Draft(), 0
        with closing(ChatWithImages(self._proposer.settings)) as chat:
            for done, call in enumerate(calls):
                progress(Step(done / len(calls), f"Asking about {call.concept.name}"))
                batch = LevelBatch()
                if call.key not in cache and (judgement := _ask(chat, call, batch.problems)):
                    cache[call.key] = json.dumps(judgement)
                if call.key in cache:
                    usable += 1
                    *level, parents = json.loads(cache[call.key])
                    batch.levels.append(LevelProposal(call.concept.name, *level))
                    draft.admit(_edges(call.concept, parents, syllabus), batch)
                self._proposer.refuse_if_hopeless(usable, done + 1, len(calls), batch.problems)
                yield batch
        progress(Step(1.0, "Finished"))

    def _calls(self, syllabus: Syllabus) -> list[_Call]:
        shortlister, texts = Shortlister(syllabus.concepts), defaultdict(list)
        for question in syllabus.questions:
            for place, name in enumerate(question.concepts):
                texts[name].append((place > 0, "data:image/" not in question.text, question.text))
        calls = []
        for concept in syllabus.concepts:
            # Questions that are mainly on this concept come first, and among them those with an image.
            questions = list(dict.fromkeys(text for *_, text in sorted(texts[concept.name])))[
                :QUESTIONS_SHOWN
            ]
            within = [
                other for other in syllabus.concepts if other.domain == concept.domain and other != concept
            ]
            others = shortlister.nearest(concept.text, within, SAME_DOMAIN_OFFERED)
            about = (concept.name, concept.domain, concept.description, questions)
            key = cache_key(self._proposer.settings.url, self.model, "level", PROMPT_VERSION, about)
            calls.append(_Call(key, concept, level_prompt(concept, questions, others)))
        return calls


def _ask(chat: "ChatWithImages", call: _Call, problems: Counter[str]) -> Judgement | None:
    reply = chat.ask(call.prompt, problems)
    judgement = None if reply is None else read_judgement(reply, call.prompt, call.concept.name, problems)
    if judgement and chat.images_refused:
        problems[IMAGES_REFUSED] += 1
        return judgement._replace(reason=f"{judgement.reason} (Judged without the questions' images.)")
    return judgement


def _edges(concept: Concept, parents: list[tuple[str, float, str]], syllabus: Syllabus) -> list[EdgeProposal]:
    """Since the reply was cached, a parent may have been renamed or moved to another domain."""
    return [
        EdgeProposal(name, concept.name, PREREQUISITE, confidence, reason)
        for name, confidence, reason in parents
        if name in syllabus.by_name and syllabus.by_name[name].domain == concept.domain
    ]
