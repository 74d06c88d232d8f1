"""One round of calls to an endpoint: what to ask, and how the replies add up to proposals."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ktmodels.data.form import CORRELATION, PREREQUISITE
from ktmodels.graph.proposers import prompts
from ktmodels.graph.proposers.contract import Batch, Cache, EdgeProposal, TagProposal, cache_key
from ktmodels.graph.proposers.draft import Draft
from ktmodels.graph.proposers.endpoint_settings import EndpointSettings
from ktmodels.graph.proposers.replies import Pick, read_picks
from ktmodels.graph.proposers.shortlist import Shortlister
from ktmodels.graph.proposers.syllabus import Concept, Question, Syllabus

if TYPE_CHECKING:
    from ktmodels.graph.proposers.chat import Chat

# Names are short, so the lists can be long and a prompt still fit a context of 4,096 tokens.
SAME_DOMAIN_OFFERED = 60
OTHER_DOMAINS_OFFERED = 40
TAGS_OFFERED = 100
KNOWN_EDGES_SHOWN = 20
PROMPT_VERSION = 1


@dataclass(frozen=True)
class Call:
    """About a concept, one of its questions, or, with no concept, an untagged question.

    `key` leaves out the other concepts, so that adding one repeats no call.
    """

    key: str
    concept: Concept | None
    question: Question | None

    @property
    def subject(self) -> str:
        return self.concept.name if self.concept else "untagged questions"


class EndpointRound:
    def __init__(self, settings: EndpointSettings, syllabus: Syllabus, cache: Cache, tags_only: bool) -> None:
        self._settings, self._syllabus, self._cache = settings, syllabus, cache
        self._draft = Draft()
        questions_of: dict[str, dict[str, Question]] = defaultdict(dict)
        for question in syllabus.questions:
            if question.concepts:
                questions_of[question.concepts[0]].setdefault(question.text, question)
        self.groups = [[self._call(None, question)] for question in syllabus.untagged] + [
            [self._call(concept, question) for question in questions_of[concept.name].values()]
            or [self._call(concept, None)]
            for concept in (() if tags_only else syllabus.linkable)
        ]
        self.calls = [call for group in self.groups for call in group]
        self._offered_earlier = {
            call.concept.name: set(json.loads(cache[call.key])["offered"])
            for call in self.calls
            if call.concept and call.key in cache
        }

    def prompt(self, call: Call) -> prompts.Prompt:
        concept, concepts = call.concept, self._syllabus.concepts
        text = call.question.text if call.question else ""
        if concept is None:
            return prompts.tag_prompt(text, self._shortlister.nearest(text, concepts, TAGS_OFFERED))
        about = f"{concept.text} {text}"
        within = [other for other in concepts if other.domain == concept.domain and other != concept]
        across = [other for other in concepts if other.domain != concept.domain]
        same_domain = self._shortlister.nearest(about, within, SAME_DOMAIN_OFFERED)
        graph = self._draft.prerequisites
        known = [*graph.out_edges([concept.name]), *graph.subgraph(same_domain).edges]
        # Concepts that were asked about before this one existed could not name it, so it names them.
        is_late = any(
            concept.name not in self._offered_earlier.get(name, {concept.name}) for name in same_domain
        )
        return prompts.graph_prompt(
            concept,
            text,
            same_domain,
            self._shortlister.nearest(about, across, OTHER_DOMAINS_OFFERED),
            known[:KNOWN_EDGES_SHOWN],
            with_dependents=is_late,
        )

    def answer(self, call: Call, chat: "Chat", problems: Counter[str]) -> bool:
        """Whether the call now has a usable reply. A useless one is not cached, so the next round retries."""
        if call.key in self._cache:
            return True
        prompt = self.prompt(call)
        reply = chat.ask(prompt, problems)
        main_concept = call.concept.name if call.concept else None
        picks = None if reply is None else read_picks(reply, prompt, main_concept, problems)
        if picks is not None:
            offered = prompt.offered.get(prompts.PREREQUISITES, [])
            self._cache[call.key] = json.dumps({"picks": picks, "offered": offered})
        return picks is not None

    def fill(self, batch: Batch, group: list[Call]) -> Batch:
        """Eq. 4 and 5: the union over a concept's questions, less sure where only some name an edge."""
        replies = [json.loads(self._cache[call.key])["picks"] for call in group if call.key in self._cache]
        named: dict[tuple[str, str], list[Pick]] = defaultdict(list)
        for reply in replies:
            for step, picks in reply.items():
                for pick in map(Pick._make, picks):
                    if pick.concept in self._syllabus.by_name:  # It may have been renamed since.
                        named[step, pick.concept].append(pick)
        concept, question = group[0].concept, group[0].question
        edges = []
        for (step, name), mentions in named.items():
            confidence = round(sum(pick.confidence for pick in mentions) / len(replies), 3)
            reason = max(mentions, key=lambda pick: pick.confidence).reason
            if concept is None and question is not None:
                batch.tags.append(TagProposal(question.name, name, confidence, reason))
            elif concept is not None and (link := self._link(step, concept, self._syllabus.by_name[name])):
                edges.append(EdgeProposal(*link, confidence, reason))
        self._draft.admit(edges, batch)
        return batch

    @staticmethod
    def _link(step: str, main: Concept, other: Concept) -> tuple[str, str, str] | None:
        if other.domain != main.domain:
            return (main.name, other.name, CORRELATION) if step == prompts.CORRELATED else None
        if step == prompts.PREREQUISITES:
            return other.name, main.name, PREREQUISITE
        return (main.name, other.name, PREREQUISITE) if step == prompts.DEPENDENTS else None

    def _call(self, concept: Concept | None, question: Question | None) -> Call:
        about = concept and (concept.name, concept.domain, concept.description)
        text = question and question.text
        key = cache_key(self._settings.url, self._settings.model, PROMPT_VERSION, about, text)
        return Call(key, concept, question)

    @cached_property
    def _shortlister(self) -> Shortlister:
        return Shortlister(self._syllabus.concepts)
