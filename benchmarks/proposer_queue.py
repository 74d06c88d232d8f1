"""How many decisions a reviewer makes to find 60% and 80% of a known graph, which stands in for the reviewer.

python -m benchmarks.proposer_queue ../shared/data --yes --quick

The weights for each graph are fitted on the other data sets. To accept, to reverse and to reject are one decision each.
"""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from benchmarks.proposer_subjects import proposer_parser
from benchmarks.proposer_tuning import answer, left_out, study
from ktmodels.data.form import PREREQUISITE, PROPOSED
from ktmodels.graph.proposers.built_in import first_round
from ktmodels.graph.proposers.pairs import Pairs
from ktmodels.graph.proposers.ranking import BATCH, LEAST_CHANCE, History, Link, Ranking
from ktmodels.graph.review import review_queue

SHARES = (0.4, 0.6, 0.8)
Known = set[tuple[int, int]]


def main() -> None:
    parser = proposer_parser(__doc__)
    parser.add_argument("--subject", action="append", help="report only this one")
    parser.add_argument(
        "--most", type=float, default=10, help="decisions for each known edge, before giving up"
    )
    parser.add_argument(
        "--quick", action="store_true", help="rank again after ten decisions, not after each as the page does"
    )
    parser.add_argument("--no-reverse", action="store_true", help="the reviewer only accepts and rejects")
    parser.add_argument("--words-only", action="store_true", help="rank without the model's profiles")
    arguments = parser.parse_args()
    reversing = not arguments.no_reverse
    for subject, pairs, weights in left_out(study(arguments), with_edges=True, only=arguments.subject):
        known = set(zip(*subject.rows(subject.edges), strict=True))
        if arguments.words_only:
            pairs = Pairs(subject.concepts, [None] * len(subject.concepts))
        ranking = Ranking(pairs, weights)
        proposed = first_round(ranking)
        right = sum(link[:2] in known for link in proposed)
        backward = sum((link.target, link.source) in known for link in proposed)
        print(
            f"{subject.name}: {len(subject.concepts)} concepts, {len(known)} edges. The first round has "
            f"{len(proposed)}: precision {right / len(proposed):.3f}, recall {right / len(known):.3f}, "
            f"the wrong way round {backward / len(proposed):.3f}"
        )
        fixed_queues = {
            "first round, most doubtful first": _most_doubtful_first(ranking, proposed),
            "similarity alone": _by_similarity(pairs, both_ways=not reversing),
            "likeliest first, no learning": ranking.likeliest_new((), [], int(arguments.most * len(known))),
        }
        reviews: dict[str, Iterator[History]] = {
            name: (answer(link, known, reversing=reversing) for link in links)
            for name, links in fixed_queues.items()
        }
        reviews["learning"] = _learning(ranking, proposed, known, reversing, quick=arguments.quick)
        for name, review in reviews.items():
            _show(name, islice(review, int(arguments.most * len(known))), known)


def _learning(
    ranking: Ranking, waiting: list[Link], known: Known, reversing: bool, *, quick: bool
) -> Iterator[History]:
    """As on the page, unless it is `quick` and keeps the order for a batch. An empty queue is asked for more."""
    history: History = ()
    made, waiting = 0, list(waiting)
    while waiting := waiting or ranking.worth_adding(history, [], BATCH, 0):
        if not quick or made % BATCH == 0:
            order = np.argsort(-np.add(*ranking.chances(history, waiting)), kind="stable")
            waiting = [waiting[row] for row in order]
        decisions = answer(waiting.pop(0), known, reversing=reversing)
        history, made = history + decisions, made + 1
        yield decisions
        if made % BATCH == 0:
            waiting += ranking.worth_adding(history, waiting, BATCH, LEAST_CHANCE)


def _most_doubtful_first(ranking: Ranking, proposed: list[Link]) -> list[Link]:
    edges = pd.DataFrame(proposed).assign(
        confidence=ranking.chances((), proposed)[0], key=range(len(proposed))
    )
    edges = edges.assign(kind=PREREQUISITE, status=PROPOSED, disputed=False, verdict="")
    return [proposed[key] for key in review_queue(edges, edges)["key"]]


def _by_similarity(pairs: Pairs, *, both_ways: bool) -> Iterator[Link]:
    sources, targets = np.triu_indices(len(pairs.concepts), 1)
    for row in np.argsort(-pairs.clues(sources, targets).similarity, kind="stable"):
        yield Link(sources[row], targets[row])
        if both_ways:
            yield Link(targets[row], sources[row])


def _show(name: str, review: Iterable[History], known: Known) -> None:
    began, found, made = time.process_time(), set(), 0
    reached: dict[float, str] = {}
    for made, decisions in enumerate(review, start=1):
        found |= {decision.link[:2] for decision in decisions if decision.accepted}
        for share in SHARES:
            if len(found) >= share * len(known):
                reached.setdefault(share, f"{share:.0%} after {made} ({made / len(found):.2f} each)")
        if len(reached) == len(SHARES):
            break
    ending = f"stopped at {len(found) / len(known):.0%} after {made}, in {time.process_time() - began:.0f} s"
    print(f"  {name}: {'; '.join([*reached.values(), ending])}", flush=True)


if __name__ == "__main__":
    main()
