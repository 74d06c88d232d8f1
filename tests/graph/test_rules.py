from itertools import pairwise

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ktmodels.graph.review import agreement_by_model, fleiss_kappa, review_queue, waiting_for
from ktmodels.graph.rules import CycleError, implying_chains, prerequisite_graph, with_statuses

NO_VOTES = pd.DataFrame({"edge": [], "reviewer": [], "verdict": []}, dtype="str")


def edges(*rows):
    """Each row is two letters, the status given, and perhaps a confidence."""
    table = [(row[0], *row[0], "prerequisite", row[1], row[2] if len(row) > 2 else None) for row in rows]
    columns = ["key", "source", "target", "kind", "given", "confidence"]
    return pd.DataFrame(table, columns=columns).astype({"confidence": float})


def votes(*rows):
    return pd.DataFrame(rows, columns=["edge", "reviewer", "verdict"])


def statuses(table):
    return dict(zip(table["key"], table["status"], strict=True))


def test_votes_outrank_the_given_status_and_a_dispute_is_not_accepted():
    settled = with_statuses(
        edges(("ab", "accepted"), ("bc", "proposed"), ("cd", "proposed"), ("de", "")),
        votes(
            ("ab", "1", "rejected"), ("bc", "1", "accepted"), ("cd", "1", "accepted"), ("cd", "2", "rejected")
        ),
    )
    assert statuses(settled) == {"ab": "rejected", "bc": "accepted", "cd": "proposed"}
    assert settled["disputed"].tolist() == [False, False, True]


def test_a_persons_edge_displaces_the_least_confident_proposal_in_its_way():
    settled = with_statuses(
        edges(("ab", "proposed", 0.6), ("bc", "proposed", 0.9), ("ca", "accepted")), NO_VOTES
    )
    assert statuses(settled) == {"ab": "set aside", "bc": "proposed", "ca": "accepted"}
    assert settled["displaced"].tolist() == [True, False, False]


def test_a_cycle_of_accepted_edges_is_refused_by_name():
    with pytest.raises(CycleError, match="a → b → c → a"):
        with_statuses(edges(("ab", "accepted"), ("bc", "accepted"), ("ca", "accepted")), NO_VOTES)


@given(st.lists(st.tuples(st.permutations("abcde"), st.floats(0, 1)), min_size=1, max_size=15))
def test_proposals_are_displaced_only_as_far_as_needed(drawn):
    rows = {"".join(letters[:2]): confidence for letters, confidence in drawn}
    settled = with_statuses(
        edges(*((key, "proposed", confidence) for key, confidence in rows.items())), NO_VOTES
    )
    graph = prerequisite_graph(settled)
    assert nx.is_directed_acyclic_graph(graph)
    assert all(
        nx.has_path(graph, edge.target, edge.source) for edge in settled[settled["displaced"]].itertuples()
    )


def test_only_accepted_edges_imply_another():
    rows = [
        ("ab", "accepted"),
        ("bc", "proposed"),
        ("ac", "accepted"),
        ("cd", "accepted"),
        ("ad", "proposed"),
    ]
    assert implying_chains(with_statuses(edges(*rows), NO_VOTES)).tolist() == [*[None] * 4, ["a", "c", "d"]]
    accepted = with_statuses(edges(*rows), votes(("bc", "1", "accepted")))
    assert implying_chains(accepted).tolist() == [None, None, ["a", "b", "c"], None, ["a", "c", "d"]]
    disputed = with_statuses(edges(*rows), votes(("bc", "1", "accepted"), ("bc", "2", "rejected")))
    assert implying_chains(disputed)[2] is None


@given(
    st.sets(st.sets(st.sampled_from("abcdefg"), min_size=2, max_size=2).map(sorted).map("".join), min_size=1)
)
def test_a_chain_is_given_just_where_other_edges_lead_to_the_target(pairs):
    settled = with_statuses(edges(*((pair, "accepted") for pair in sorted(pairs))), NO_VOTES)
    for (source, target), chain in zip(settled["key"], implying_chains(settled), strict=True):
        others = nx.restricted_view(prerequisite_graph(settled), [], [(source, target)])
        assert (chain is not None) == nx.has_path(others, source, target)
        if chain:
            assert (chain[0], chain[-1], nx.is_path(others, chain)) == (source, target, True)
            assert (len(chain) == 3) == (nx.shortest_path_length(others, source, target) == 2)


def test_a_long_chain_is_cut_short():
    rows = [(one + other, "accepted") for one, other in pairwise("abcdefghijklm")]
    settled = with_statuses(edges(*rows, ("ah", "proposed"), ("am", "proposed")), NO_VOTES)
    assert list(map("".join, implying_chains(settled).tail(2))) == ["abcdefgh", "abcdefg…m"]


def test_kappa_on_a_case_worked_on_paper():
    # Agreement (1 + 1 + 1/3 + 1/3) / 4 = 2/3 against 1/2 by chance. The single vote does not count.
    counts = pd.DataFrame({"accepts": [3, 0, 2, 1, 1], "rejects": [0, 3, 1, 2, 0]})
    assert fleiss_kappa(counts) == pytest.approx(1 / 3)
    assert fleiss_kappa(counts.iloc[:1]) is None
    assert fleiss_kappa(counts.iloc[4:]) is None


def test_a_models_acceptance_rate_counts_reviewed_edges_only():
    settled = with_statuses(
        edges(("ab", "proposed"), ("bc", "proposed"), ("cd", "proposed")).assign(model="m"),
        votes(("ab", "1", "accepted"), ("bc", "1", "rejected")),
    )
    ratings = pd.DataFrame({"model": "m", "rationality": [5, 4], "consistency": [1, 2]})
    row = agreement_by_model(settled, ratings).iloc[0]
    assert row[["proposed", "reviewed", "accepted", "rationality", "consistency"]].tolist() == [
        3,
        2,
        0.5,
        4.5,
        1.5,
    ]


def test_the_queue_puts_doubt_and_consequence_first_and_leaves_out_my_votes():
    cast = votes(("xy", "Me", "accepted"), ("xy", "Other", "rejected"))
    rows = [
        ("cd", "proposed", 0.6),
        ("bc", "proposed", 0.99),
        ("ab", "proposed", 0.6),
        ("xy", "proposed", 0.5),
    ]
    settled = with_statuses(edges(*rows), cast).assign(verdict="not enough data")
    mine, theirs = (waiting_for(settled, cast, name, second_opinion=False) for name in ("me", "Third"))
    assert review_queue(mine, settled)["key"].tolist() == ["ab", "cd", "bc"]
    assert review_queue(theirs, settled)["key"].iloc[0] == "xy"
