"""Asking a trained network about any student's concept at any moment, not only about the next answer."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ktmodels.models.abilities.attention import ATTENTION_COLUMNS
from ktmodels.models.lt_mkt.network import CREDIT, RIGHT, Network
from ktmodels.models.neural.allowance import Allowance, enough_memory
from ktmodels.models.neural.batches import Batch, Batches
from ktmodels.models.neural.inputs import Inputs

_QUERIES_A_PASS = 20_000


@torch.no_grad()
@enough_memory()
def mastery_at(
    network: Network, inputs: Inputs, student: np.ndarray, moment: np.ndarray, concept: np.ndarray
) -> np.ndarray:
    """The credit expected on a typical question of each concept, after `moment` of the student's answers.

    `student` is ascending.
    """
    batches = _batches(network, inputs)
    typical = _typical_questions(network, batches)
    starts = np.searchsorted(student, np.arange(len(batches.lengths) + 1))
    found = np.empty(len(student))

    def ask(group: np.ndarray, batch: Batch) -> None:
        memory, overall = network.remember(batch, _asked(network, batch))
        rows = np.concatenate([np.arange(*starts[member : member + 2]) for member in group.tolist()])
        member = np.repeat(np.arange(len(group)), np.diff(starts)[group])
        for first in range(0, len(rows), _QUERIES_A_PASS):
            part = slice(first, first + _QUERIES_A_PASS)
            queries = np.stack([member[part], moment[rows[part]], concept[rows[part]]])
            states, _ = network.transfer(memory, batch.host.tables, *torch.from_numpy(queries))
            who, when, what = torch.tensor(queries, device=batches.device)
            state = torch.cat([states, overall[who, when]], -1)
            logits = network.logits(typical[what], state, batch.tables["typical_rates"][what])
            found[rows[part]] = logits[:, CREDIT if network.partial_credit else RIGHT].sigmoid().cpu()

    allowance = Allowance(network.settings.batch_answers)
    allowance.work_through(batches, batches.groups(batches.students, allowance.answers), ask)
    return found


@torch.no_grad()
@enough_memory()
def attention_at(network: Network, inputs: Inputs, moments: np.ndarray) -> pd.DataFrame:
    """`ATTENTION_COLUMNS` over the whole graph, for the one student in `inputs`."""
    batches = _batches(network, inputs)
    (batch,) = batches.of([batches.students])
    memory, _ = network.remember(batch, _asked(network, batch))
    pairs = torch.cartesian_prod(torch.tensor(moments), torch.arange(memory.concepts))
    when, what = pairs.T
    _, layers = network.transfer(memory, batch.host.tables, torch.zeros_like(when), when, what)
    tables = [
        pd.DataFrame({"layer": layer, **{name: values.cpu() for name, values in found._asdict().items()}})
        for layer, found in layers.items()
    ]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.rename(columns={"moment": "step"}).reindex(columns=ATTENTION_COLUMNS)


def _batches(network: Network, inputs: Inputs) -> Batches:
    return Batches(inputs, next(network.parameters()).device)


def _asked(network: Network, batch: Batch) -> Tensor:
    return network.asked(batch.tables, batch["question"], batch["switches"])


def _typical_questions(network: Network, batches: Batches) -> Tensor:
    """(concepts, width): the mean of each concept's questions, asked after the usual number of switches."""
    tables = batches.tables
    question, concept = tables["typical_tags"].T
    asked = network.asked(tables, question, tables["usual_switches"].expand(len(question)))
    counts = concept.bincount(minlength=len(tables["typical_rates"]))
    order = concept.argsort(stable=True)
    return nn.functional.embedding_bag(order, asked, counts.cumsum(0) - counts, mode="mean")
