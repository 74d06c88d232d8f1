"""The graph split into attention layers (Eq. 16), as each concept's list of senders."""

import numpy as np

from ktmodels.data.form import PREREQUISITE
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.lt_mkt.settings import LTMKTSettings

INTRA, INTER, SINGLE = "within domains", "across domains", "all edges"
ITSELF, FROM_PREREQUISITE, FROM_DEPENDANT, FROM_CORRELATE = EDGE_TYPES = range(4)


def layer_names(settings: LTMKTSettings) -> tuple[str, ...]:
    if not settings.graph:
        return ()
    return (INTRA, INTER) if settings.two_layers else (SINGLE,)


def neighbour_tables(curriculum: Curriculum, settings: LTMKTSettings) -> dict[str, np.ndarray]:
    """For each layer: `LAYER.messages`, rows of receiver, sender and edge type, and `LAYER.starts`.

    Concept c receives `messages[starts[c] : starts[c + 1]]`.
    """
    messages = _messages(curriculum, settings.both_ways)
    domains = curriculum.concept_domains
    across = domains[messages[:, 0]] != domains[messages[:, 1]]
    by_layer = {INTRA: messages[~across], INTER: messages[across], SINGLE: messages}
    tables = {}
    for layer in layer_names(settings):
        rows = by_layer[layer]
        if settings.self_term:
            loops = np.column_stack([rows[:, 0], rows[:, 0], np.full(len(rows), ITSELF)])
            rows = np.concatenate([rows, loops])
        tables[f"{layer}.messages"] = rows = np.unique(rows, axis=0)
        tables[f"{layer}.starts"] = np.searchsorted(rows[:, 0], np.arange(len(domains) + 1))
    return tables


def _messages(curriculum: Curriculum, both_ways: bool) -> np.ndarray:
    number = {concept: place for place, concept in enumerate(curriculum.domains)}
    rows = []
    for source, target, kind, _ in curriculum.edges:
        first, second = number[source], number[target]
        if kind != PREREQUISITE:
            rows += [(second, first, FROM_CORRELATE), (first, second, FROM_CORRELATE)]
            continue
        rows.append((second, first, FROM_PREREQUISITE))
        if both_ways:
            rows.append((first, second, FROM_DEPENDANT))
    return np.array(rows, dtype=np.int64).reshape(-1, 3)
