from dataclasses import replace
from graphlib import TopologicalSorter

import pandas as pd
import pytest

from ktmodels.data.form import CORRELATION, PREREQUISITE
from ktmodels.data.simulator import Curriculum

SCHOOL = Curriculum.school()


def test_prerequisites_are_acyclic_and_taught_first():
    edges = SCHOOL.edges[SCHOOL.edges["kind"] == PREREQUISITE]
    TopologicalSorter(edges.groupby("target")["source"].agg(list).to_dict()).prepare()
    order = pd.Index(SCHOOL.concepts["concept"])
    assert (order.get_indexer(edges["source"]) < order.get_indexer(edges["target"])).all()


def test_correlations_cross_domains_and_prerequisites_do_not():
    domain = SCHOOL.concepts.set_index("concept")["domain"]
    crosses = SCHOOL.edges["source"].map(domain) != SCHOOL.edges["target"].map(domain)
    assert (crosses == (SCHOOL.edges["kind"] == CORRELATION)).all()


def test_every_concept_has_five_questions_of_its_own():
    assert pd.Series(SCHOOL.tags[:, 0]).value_counts().tolist() == [5] * 40
    assert SCHOOL.questions["text"].is_unique
    assert SCHOOL.extra_domains.sum() >= 15


def test_an_unknown_concept_is_named():
    mistagged = replace(SCHOOL, questions=SCHOOL.questions.assign(concepts="Alchemy"))
    with pytest.raises(ValueError, match="Alchemy"):
        _ = mistagged.tags
