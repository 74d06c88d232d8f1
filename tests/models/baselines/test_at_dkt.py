from math import log

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ktmodels.errors import TrainingError
from ktmodels.models.baselines.at_dkt import ATDKT, MOST_SCORED_CONCEPTS, ATDKTNetwork, ATDKTSettings
from tests.models.baselines.small import batch_of, log_of, with_only


def test_the_auxiliary_loss_weighs_the_tags_and_the_share_right_so_far():
    settings = ATDKTSettings(width=4, dropout=0, tagging=2, prior=3, prior_after=1)
    # The heads give A a chance of 3/4, B a chance of a half, and a share right of a half.
    network = with_only(ATDKTNetwork(3, 2, settings), {"relation.3.bias": [log(3), 0]}).train()
    tagging = -(2 * log(3 / 4) + log(1 / 4) + 3 * log(1 / 2)) / 6
    prior = ((1 - 0.5) ** 2 + (2 / 3 - 0.5) ** 2) / 3
    loss = network(batch_of(log_of("abd", [1, 1, 0])))["extra_loss"]
    assert loss.item() == pytest.approx(2 * tagging + 3 * prior)


@pytest.mark.parametrize("questions", [False, True])
def test_as_published_a_prediction_sees_only_the_questions_concepts(questions):
    torch.manual_seed(0)
    network = ATDKTNetwork(3, 2, ATDKTSettings(width=16, questions=questions)).eval()
    a, b, both = network(batch_of(log_of("abd", 1, list("stu"))))["logit"][:, 0].tolist()
    assert (both == pytest.approx((a + b) / 2, abs=1e-6)) != questions


@pytest.mark.parametrize(
    ("concepts", "error"), [(MOST_SCORED_CONCEPTS, 1e-5), (4 * MOST_SCORED_CONCEPTS, 2e-3)]
)
def test_the_tagging_loss_is_that_over_all_concepts_on_average_if_they_are_sampled(concepts, error):
    torch.manual_seed(0)
    network, encoded = ATDKTNetwork(1, concepts, ATDKTSettings(width=8)).eval(), torch.randn(8)
    with torch.no_grad():
        network.relation[-1].bias[[3, 200]] = -50
    marks = torch.zeros(concepts).index_fill(0, torch.tensor([3, 200]), 1)
    whole = binary_cross_entropy_with_logits(network.relation(encoded), marks)
    losses = [network.tagging_loss(encoded, torch.tensor([3, 200, -1])).item() for _ in range(500)]
    assert sum(losses) / 500 == pytest.approx(whole.item(), abs=error)


def test_a_new_concept_is_predicted_as_the_mean_of_the_known_ones():
    network = with_only(ATDKTNetwork(2, 2, ATDKTSettings(width=4)), {"read.3.bias": [1, 4]})
    assert network(batch_of(log_of("abc", 1)))["logit"].tolist() == [[1, 4, 2.5]]


def test_heads_that_do_not_divide_the_width_are_refused():
    with pytest.raises(TrainingError, match="multiple of heads"):
        ATDKT(ATDKTSettings(width=10)).fit(log_of("ab", 1))
