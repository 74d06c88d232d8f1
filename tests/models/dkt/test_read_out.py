import pytest
import torch
from torch import nn
from torch.testing import assert_close

from ktmodels.models.dkt.read_out import plain_read_out, read_out


def test_values_and_slopes_are_the_plain_versions_with_the_same_units_dropped():
    torch.manual_seed(0)
    states, weights = torch.randn(3, 7, 5, requires_grad=True), torch.randn(4, 2, 5, requires_grad=True)
    reads = torch.randint(4, (3, 7))
    found = read_out(states, nn.Dropout(0.4), weights, reads)
    slopes = torch.autograd.grad(found.sin().sum(), [states, weights])
    expected = plain_read_out(states * (slopes[0] != 0) / 0.6, weights, reads)
    assert_close([found, slopes], [expected, torch.autograd.grad(expected.sin().sum(), [states, weights])])


@pytest.mark.parametrize("share", [0.0, 0.2, 0.9])
def test_dropout_drops_its_share_in_training_only(share):
    torch.manual_seed(0)
    ones, reads, dropout = torch.ones(100_001, 1), torch.zeros(100_001, dtype=torch.int64), nn.Dropout(share)
    found = read_out(ones, dropout, torch.ones(1, 1, 1), reads)
    assert (found == 0).float().mean() == pytest.approx(share, abs=0.005)
    assert found.mean() == pytest.approx(1, abs=0.03)
    assert torch.equal(read_out(ones, dropout.eval(), torch.ones(1, 1, 1), reads), ones)
