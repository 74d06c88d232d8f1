import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn
from torch.testing import assert_close

from ktmodels.models.neural.cells import tanh
from ktmodels.models.neural.chains import Chains, compiled_chains
from ktmodels.models.neural.products import multiply, panels_of, room_for_product
from ktmodels.models.neural.recurrent import GRU, LSTM, packed_chains


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def with_slopes(states, *sources):
    return states, torch.autograd.grad(states.sin().sum(), sources)


@pytest.mark.parametrize("columns", [1, 32, 70])
@pytest.mark.parametrize("rows", range(1, 13))
def test_a_product_of_any_shape_is_right_and_touches_no_other_row(rows, columns):
    left, matrix = torch.randn(13, 5), torch.randn(5, columns)
    product = room_for_product(13, panels_of(matrix))
    product[:] = 7
    multiply(left.numpy(), rows, panels_of(matrix), product)
    assert_allclose(product[:rows, :columns], left[:rows] @ matrix, atol=1e-5)
    assert (product[rows:] == 7).all()


def test_tanh_is_as_exact_as_float32_and_passes_on_a_nan():
    values = np.array([*np.linspace(-12, 12, 2001), -np.inf, 1e30, np.nan], np.float32)
    assert_allclose([tanh(value) for value in values], np.tanh(values), atol=5e-7, rtol=0)


@pytest.mark.parametrize("width", [1, 5, 40])
def test_the_lstm_gives_torchs_states_and_slopes_from_a_table_and_with_padding(width):
    layer, table = LSTM(3, width), torch.randn(4, 3, requires_grad=True)
    reads, mask = torch.randint(4, (5, 9)), torch.arange(9) < torch.tensor([[2], [9], [1], [9], [5]])
    sources = table, *layer.parameters()
    expected = with_slopes(nn.LSTM.forward(layer, table[reads])[0][mask], *sources)
    assert_close(with_slopes(layer(table, mask, reads)[mask], *sources), expected)
    assert_close(with_slopes(layer(table[reads])[mask], *sources), expected)
    with torch.no_grad():
        assert_close(layer(table, mask, reads)[mask], expected[0])


@pytest.mark.parametrize("width", [1, 5, 40])
def test_the_gru_gives_torchs_states_and_slopes(width):
    layer = GRU(3, width)
    inputs, initial = torch.randn(5, 9, 3, requires_grad=True), torch.randn(5, width, requires_grad=True)
    sources = inputs, initial, *layer.parameters()
    expected = with_slopes(nn.GRU.forward(layer, inputs, initial[None])[0], *sources)
    assert_close(with_slopes(layer(inputs, initial), *sources), expected)


def test_the_chains_for_a_cpu_and_for_a_gpu_agree():
    layer, lengths = GRU(3, 4), np.array([2, 7, 1, 7, 3])
    chains = Chains(lengths.cumsum() - lengths, lengths, np.arange(20) % 6)
    inputs, initial = torch.randn(6, 3, requires_grad=True), torch.randn(5, 4, requires_grad=True)
    compiled, packed = (
        with_slopes(run(layer, inputs, chains, initial), inputs, initial, *layer.parameters())
        for run in (compiled_chains, packed_chains)
    )
    assert_close(compiled, packed)


def test_a_second_backward_pass_is_refused():
    loss = LSTM(2, 2)(torch.randn(1, 3, 2)).sum()
    loss.backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
