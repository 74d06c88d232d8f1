from unittest.mock import Mock

import pandas as pd

from ktmodels.graph.levels.built_in import levels_by_rank
from ktmodels.graph.levels.choice import teacher_for
from ktmodels.graph.proposers import Batch, EdgeProposal, readings
from ktmodels.graph.proposers.contract import cache_key
from tests.graph.proposers.courses import CONCEPTS, SMALL


def test_each_quarter_of_a_domain_is_a_level():
    stages = pd.DataFrame(
        {"concept": [*"abcdefghxy"], "domain": [*"1111111122"], "stage": [*range(8, 0, -1), 5, 5]}
    )
    assert [proposal.level for proposal in levels_by_rank(stages)] == [4, 4, 3, 3, 2, 2, 1, 1, 1, 1]


def test_levels_follow_the_models_readings_and_parents_its_round():
    edge = EdgeProposal("Fractions", "Ratio", "prerequisite", 0.8, "Because.")
    proposer = Mock(model="small", origin="built-in", propose=lambda *_, **__: [Batch([edge])])
    cache = {
        cache_key("small", *readings.at_stage(concept, stage)): str(-abs(stage - likeliest))
        for concept, likeliest in zip(CONCEPTS, (2, 8, 5, 9), strict=True)
        for stage in readings.STAGES
    }
    parents, levels = teacher_for(proposer).propose(SMALL, cache)
    assert parents.edges == [edge]
    assert [proposal.level for proposal in levels.levels] == [1, 3, 2, 1]
