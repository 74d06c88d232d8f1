"""An endpoint's replies, checked. Some servers ignore the schema, so nothing about a reply is assumed."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ktmodels.graph.proposers.prompts import A_FIRST, B_FIRST, CONFIDENCE, INVOLVED, VERDICTS, Prompt
from ktmodels.graph.proposers.syllabus import one_line

MALFORMED = "malformed replies"
CUT_OFF = "replies that were cut off"
MALFORMED_ENTRIES = "malformed entries in a reply"
UNKNOWN = "concepts that were unknown or not on offer"
SELF_LOOPS = "links from a concept to itself"

LONGEST_REASON = 400


class Pick(NamedTuple):
    concept: str
    confidence: float
    reason: str


def read_picks(
    reply: str, prompt: Prompt, main_concept: str | None, problems: Counter[str]
) -> dict[str, list[Pick]] | None:
    """The sound entries of each list that was asked for, or None for a reply that is no use at all."""
    record = json_object(reply)
    picks: dict[str, list[Pick]] = {}
    unreadable = 0
    for step, names in prompt.offered.items():
        entries = record.get(step)
        if not isinstance(entries, list):
            continue
        chosen: dict[str, Pick] = {}
        for entry in entries:
            pick = pick_of(entry)
            if pick is None:
                unreadable += 1
            elif step != INVOLVED and pick.concept == main_concept:
                problems[SELF_LOOPS] += 1
            elif name := _spelled_as_offered(pick.concept, names):
                chosen.setdefault(name, pick._replace(concept=name))
            else:
                problems[UNKNOWN] += 1
        picks[step] = list(chosen.values())
    if not picks or (unreadable and not any(picks.values())):
        problems[MALFORMED] += 1
        return None
    problems += Counter({MALFORMED_ENTRIES: unreadable + len(prompt.offered) - len(picks)})
    return picks


def read_verdict(reply: str, problems: Counter[str]) -> tuple[float, float] | None:
    """The chances that A comes first and that B does. The model's doubt is shared by the three verdicts."""
    record = json_object(reply)
    verdict, confidence = record.get("verdict"), _confidence(record)
    if verdict not in VERDICTS or confidence is None:
        problems[MALFORMED] += 1
        return None
    doubt = (1 - confidence) / len(VERDICTS)
    return doubt + confidence * (verdict == A_FIRST), doubt + confidence * (verdict == B_FIRST)


def json_object(reply: str) -> dict[str, Any]:
    """The first object in the reply, past any thinking aloud, greeting or code fence; else an empty one."""
    answer = reply.rpartition("</think>")[2]
    try:
        record: dict[str, Any] = json.JSONDecoder().raw_decode(answer, answer.index("{"))[0]
    except (ValueError, RecursionError):
        return {}
    return record


def pick_of(entry: object) -> Pick | None:
    if not isinstance(entry, dict):
        return None
    concept, reason, confidence = entry.get("concept"), entry.get("reason"), _confidence(entry)
    if not isinstance(concept, str) or not isinstance(reason, str) or confidence is None:
        return None
    # JSON can spell half a character, which no database or file will take.
    return Pick(concept, confidence, one_line(reason, LONGEST_REASON).encode(errors="replace").decode())


def _confidence(record: dict[str, Any]) -> float | None:
    return CONFIDENCE.get(str(record.get("confidence")).strip().lower())


def _spelled_as_offered(name: str, offered: Sequence[str]) -> str | None:
    if name in offered:
        return name
    alike = [other for other in offered if other.casefold().split() == name.casefold().split()]
    return alike[0] if len(alike) == 1 else None
