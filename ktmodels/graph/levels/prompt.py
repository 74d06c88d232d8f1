"""What an endpoint is asked about a concept's level and parents, and how its reply is checked."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ktmodels.graph.levels.images import take_images
from ktmodels.graph.levels.scale import LEVELS
from ktmodels.graph.proposers import prompts, replies
from ktmodels.graph.proposers.syllabus import Concept, one_line

PARENTS = "parents"
LONGEST_QUESTION = 600
_NUMERALS = [str(level) for level in LEVELS]


class Judgement(NamedTuple):
    level: int
    confidence: float
    reason: str
    parents: Sequence[replies.Pick]


def level_prompt(concept: Concept, questions: Sequence[str], others: Sequence[str]) -> prompts.Prompt:
    images: list[str] = []
    material = {
        "domain": concept.domain,
        "other concepts of the domain": others,
        "main concept": concept.name,
        "description": one_line(concept.description, prompts.LONGEST_DESCRIPTION),
        "questions on it": [one_line(take_images(text, images), LONGEST_QUESTION) for text in questions],
    }
    scale = "; ".join(f'"{level}" for {meaning}' for level, meaning in LEVELS.items())
    asked = ['"reason": one short sentence on its level', f'"level": {scale}', prompts.SURENESS]
    fields = {"reason": prompts.TEXT, "level": prompts.one_of(_NUMERALS), "confidence": prompts.SURE}
    if others:
        asked.append(
            f'"{PARENTS}": a list of at most {prompts.MOST_PICKS} other concepts that it builds on directly, '
            'empty if there are none. Each entry is {"concept": a name copied from above, '
            f'"reason": one short sentence, {prompts.SURENESS}}}'
        )
        fields[PARENTS] = prompts.picks_of(others)
    text = (
        f"{prompts.ROLE}\n\n{prompts.as_json(material)}\n\n"
        "Place the main concept in this course's hierarchy. Reply with one JSON object only, which has:\n- "
        + "\n- ".join(asked)
    )
    return prompts.Prompt(text, prompts.record(**fields), {PARENTS: others} if others else {}, tuple(images))


def read_judgement(
    reply: str, prompt: prompts.Prompt, concept: str, problems: Counter[str]
) -> Judgement | None:
    """None for a reply with no sound level. Its unsound parents are left out."""
    record = replies.json_object(reply)
    level = replies.pick_of({**record, "concept": str(record.get("level")).strip()})
    if level is None or level.concept not in _NUMERALS:
        problems[replies.MALFORMED] += 1
        return None
    picks = replies.read_picks(reply, prompt, concept, problems) if prompt.offered else None
    parents = picks[PARENTS][: prompts.MOST_PICKS] if picks else []
    return Judgement(int(level.concept), level.confidence, level.reason, parents)
