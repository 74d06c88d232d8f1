"""Each shared layer gives an open row what it would give that row straight after the answers of its moment."""

import pytest
import torch
from torch.testing import assert_close

from ktmodels.models.baselines.hawkes_kt import HawkesKTNetwork, HawkesKTSettings
from ktmodels.models.neural import open_rows, retriever, transformer
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import answers_before, previous, running_sum
from ktmodels.models.neural.recurrent import GRU, LSTM
from ktmodels.models.neural.retriever import Retriever, RetrieverSettings
from ktmodels.models.neural.transformer import CausalLayer
from ktmodels.models.neural.unrolled import unrolled

WIDTH, WINDOW = 4, 3
MOMENTS = torch.tensor(
    [
        [0, 1, 2, 3, 4, 5, 6, 0, 2, 2, 2, 7, 7],
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 5],
    ]
)


def calling(layer, call):
    return lambda values: call(layer, values)


LAYERS = {
    "previous": lambda: previous,
    "running sum": lambda: running_sum,
    "answers before": lambda: answers_before,
    "lstm": lambda: LSTM(WIDTH, WIDTH),
    "gru": lambda: GRU(WIDTH, WIDTH).eval(),
    "unrolled": lambda: lambda x: unrolled(lambda state, x: (state * x, state / 2 + x), torch.ones(WIDTH), x),
    "transformer": lambda: calling(
        CausalLayer(WIDTH, 2, WINDOW, 1), lambda layer, x: layer(x, x[..., 0] > -1)
    ),
    "retriever": lambda: calling(
        Retriever(RetrieverSettings(width=WIDTH, blocks=2, window=WINDOW)).eval(),
        lambda layer, x: layer(x, x.square(), group=x[..., 0] > -1),
    ),
    "hawkes": lambda: calling(
        HawkesKTNetwork(1, 1, HawkesKTSettings(window=WINDOW)),
        lambda layer, x: layer.effects(x, x.square(), 9 * answers_before(x)),
    ),
}


@pytest.mark.parametrize("moments", [MOMENTS, MOMENTS[1:2]], ids=["branches", "none branches off"])
@pytest.mark.parametrize("name", LAYERS)
@torch.no_grad()
def test_a_layer_looks_back_from_each_moment(name, moments, monkeypatch):
    for module in (retriever, transformer):
        monkeypatch.setattr(module, "_BLOCK", 4)
    monkeypatch.setattr(open_rows, "_STATE_NUMBERS_AT_ONCE", 2 * WIDTH)
    torch.manual_seed(0)
    layer, values = LAYERS[name](), torch.randn(*moments.shape, WIDTH)
    rows = torch.arange(moments.numel()).view_as(moments)
    with open_rows.at_their_moments(Batch({open_rows._MOMENT: moments.flatten()}, {}, rows, rows >= 0)):
        found = layer(values)
    for student, step in (rows >= 0).nonzero().tolist():
        alone = values[student, [*range(moments[student, step]), step]]
        assert_close(found[student, step], layer(alone[None])[0, -1])
