"""Proposals from an OpenAI-compatible endpoint, as in LT-MKT's section 4.1 (Eq. 3 to 6)."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ktmodels.errors import UserError
from ktmodels.graph.proposers.contract import Batch, Cache, Estimate, cache_key
from ktmodels.graph.proposers.endpoint_round import EndpointRound
from ktmodels.graph.proposers.endpoint_settings import EndpointSettings
from ktmodels.graph.proposers.prompts import pair_prompt
from ktmodels.graph.proposers.replies import read_verdict
from ktmodels.graph.proposers.syllabus import Syllabus
from ktmodels.progress import Progress, Step, silent
from ktmodels.wording import counted

if TYPE_CHECKING:
    from ktmodels.graph.proposers.chat import Chat

# A model that gives this many useless replies and no good one is not up to the task.
HOPELESS_AFTER = 8


class EndpointProposer:
    origin = "endpoint"

    def __init__(self, settings: EndpointSettings) -> None:
        self.model = settings.model
        self.settings = settings

    def estimate(self, syllabus: Syllabus, cache: Cache, tags_only: bool = False) -> Estimate:
        round_ = EndpointRound(self.settings, syllabus, cache, tags_only)
        calls = {call.key: call for call in round_.calls}.values()
        waiting = [call for call in calls if call.key not in cache]
        material = (
            "The text of untagged questions, and concepts' names."
            if tags_only
            else "Concepts' names, domains and descriptions, questions' text, and the edges proposed so far."
        )
        return Estimate(
            destination=f"{self.model} at {self.settings.url}",
            sent=f"{material} Nothing about any student.",
            example=round_.prompt(waiting[0]).text if waiting else "",
            calls=len(waiting),
            cached=len(calls) - len(waiting),
            download_bytes=0,
        )

    def propose(
        self,
        syllabus: Syllabus,
        cache: Cache,
        *,
        allow_download: bool = False,
        tags_only: bool = False,
        progress: Progress = silent,
    ) -> Iterator[Batch]:
        round_ = EndpointRound(self.settings, syllabus, cache, tags_only)
        done = usable = 0
        with closing(self._chat()) as chat:
            for group in round_.groups:
                batch = Batch()
                try:
                    for call in group:
                        progress(Step(done / len(round_.calls), f"Asking about {call.subject}"))
                        usable += round_.answer(call, chat, batch.problems)
                        done += 1
                        self.refuse_if_hopeless(usable, done, len(round_.calls), batch.problems)
                except UserError:
                    yield round_.fill(batch, group)
                    raise
                yield round_.fill(batch, group)
        progress(Step(1.0, "Finished"))

    def score(
        self, pairs: pd.DataFrame, cache: Cache, *, allow_download: bool = False, progress: Progress = silent
    ) -> np.ndarray:
        scores = np.zeros(len(pairs))
        rows_of = defaultdict(list)  # One call answers a pair in both directions.
        for row, (domain, source, target) in enumerate(pairs[["domain", "source", "target"]].to_numpy()):
            if source != target:
                rows_of[domain, *sorted([source, target])].append((row, int(source > target)))
        usable = 0
        with closing(self._chat()) as chat:
            for done, (pair, rows) in enumerate(rows_of.items()):
                progress(Step(done / len(rows_of), "Scoring pairs"))
                prompt, problems = pair_prompt(*pair), Counter[str]()
                key = cache_key(self.settings.url, self.model, prompt.text)
                if key not in cache:
                    reply = chat.ask(prompt, problems)
                    if reply is not None and (verdict := read_verdict(reply, problems)):
                        cache[key] = json.dumps(verdict)
                usable += key in cache
                self.refuse_if_hopeless(usable, done + 1, len(rows_of), problems)
                chances = json.loads(cache[key]) if key in cache else (np.nan, np.nan)
                for row, direction in rows:
                    scores[row] = chances[direction]
        progress(Step(1.0, "Finished"))
        return scores

    def _chat(self) -> "Chat":
        from ktmodels.graph.proposers.chat import Chat  # The client is slow to import.

        return Chat(self.settings)

    def refuse_if_hopeless(self, usable: int, asked: int, total: int, problems: Counter[str]) -> None:
        if not usable and asked >= min(total, HOPELESS_AFTER):
            raise UserError(
                f"{self.model} at {self.settings.url} gave no usable reply in {counted(asked, 'call')} "
                f"({', '.join(problems)}). Check the server, and that it follows a JSON schema, as llama.cpp "
                "and Ollama do; or choose a larger model."
            )
