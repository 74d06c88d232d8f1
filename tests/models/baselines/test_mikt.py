import math

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from ktmodels.data.log import Log
from ktmodels.models.baselines.mikt import ExtendedRasch, MIKTNetwork, MIKTSettings, gaps_of
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories
from tests.models.baselines.small import batch_of, histories_of, log_of


def zeroed(network):
    for weights in network.parameters():
        nn.init.zeros_(weights)
    return network.eval().requires_grad_(False)


def test_a_question_is_attention_over_its_concepts_plus_its_difficulty_times_their_mean():
    rasch = zeroed(ExtendedRasch(questions=2, concepts=2, width=1))
    rasch.concept.weight[:, 0] = torch.tensor([1.0, 2.0])
    rasch.question.weight[:] = math.log(3)
    rasch.query.weight[:], rasch.key.weight[:], rasch.variation.weight[:] = 1, 1, 4
    # Scores of ln 3 and ln 9 give shares of 1/4 and 3/4. The difficulty is σ(0).
    found = rasch(torch.tensor([[0, 1], [1, -1]]), torch.tensor([0, 1]))
    assert_close(found, torch.tensor([[1.75 + 0.5 * 4 * 1.5], [2 + 0.5 * 4 * 2]]))


def test_only_the_questions_concepts_forget_and_they_share_the_gain():
    network = zeroed(MIKTNetwork(1, 3, MIKTSettings(width=1)))  # Every gate keeps a half.
    state, gain = torch.tensor([[[7.0], [2.0], [4.0]]]), torch.tensor([[math.log(3)]])
    concepts, tagged = torch.tensor([[1, 2, 0]]), torch.tensor([[True, True, False]])
    faded, after = network.concept_step(state, concepts, tagged, 0 * concepts, torch.zeros(1, 1), gain)
    assert faded[tagged].tolist() == [[1], [2]]
    assert_close(after.flatten(), torch.tensor([7, 1 + math.log(3) / 4, 2 + 3 * math.log(3) / 4]))


def test_the_domain_state_is_read_after_forgetting_and_before_the_gain():
    network = zeroed(MIKTNetwork(1, 1, MIKTSettings(width=1)))
    faded, after = network.domain_step(torch.tensor([[6.0]]), torch.tensor([[1.0]]))
    assert (faded.item(), after.item()) == (3, 4)


def test_a_gap_counts_one_students_steps_since_that_concept():
    answers = pd.DataFrame({"student": list("aaaabb"), "question": list("xyzxyx"), "correct": 1})
    log = Log.build(answers, pd.DataFrame({"question": list("xyz"), "concepts": ["A", "B", "B|A"]}))
    gaps = gaps_of(Histories.of(log, Curriculum.of(log)))
    assert gaps.tolist() == [[0, 0], [1, 0], [1, 2], [1, 0], [0, 0], [1, 0]]


@pytest.mark.parametrize("training", [False, True])
def test_a_short_history_has_only_its_own_concepts_states_and_is_predicted_as_with_all(training):
    def logits(questions, students):
        log = log_of(questions, 1, list(students))
        batch = batch_of(log, {"gaps": gaps_of(histories_of(log))}, {"concepts": np.arange(9)})
        return network(batch)["logit"][:2, :4], network._initial(batch)[0].shape[1]

    network = MIKTNetwork(4, 9, MIKTSettings(width=4, dropout=0, piece=2)).train(training)
    few, states = logits("cadcbdba", "sssstttt")
    every, all_states = logits("cadcbdbaaaaaaa", "ssssttttuuuuuu")
    assert (states, all_states) == (8, 9)
    assert_close(few, every)
