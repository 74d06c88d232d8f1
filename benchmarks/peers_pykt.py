"""pyKT's DKT and AKT networks, trained on this project's split and scored on every answer.

A question's set of concepts is one skill. Training is pyKT's: histories cut into pieces of 200, Adam, and the
epoch with the best validation AUC. Batches are trimmed to their longest piece, which pyKT itself does not do.
"""

import sys
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from pykt.models.akt import AKT
from pykt.models.dkt import DKT
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ktmodels.data.log import Log
from ktmodels.models.akt.settings import AKTSettings
from ktmodels.models.dkt.settings import DKTSettings
from ktmodels.training.metrics import auc

_PIECE, _PIECES_A_BATCH, _LEARNING_RATE, _PATIENCE = 200, 32, 1e-3, 10
_SKILL, _QUESTION, _CORRECT, _COUNTED = range(4)


class Peer(NamedTuple):
    """`chances` takes (pieces, steps, 4) answers, and gives each one's chance and any penalty."""

    network: nn.Module
    chances: Callable[[Tensor], tuple[Tensor, Tensor | float]]


def peer_like(settings: DKTSettings | AKTSettings, log: Log) -> Peer:
    torch.manual_seed(0)
    skills = int(_skills(log).max()) + 1
    if isinstance(settings, DKTSettings):
        return _dkt(skills, settings)
    network = AKT(
        skills,
        len(log.questions),
        settings.width,
        settings.blocks,
        settings.dropout,
        d_ff=settings.expansion * settings.width,
        final_fc_dim=settings.head_width,
        num_attn_heads=settings.heads,
    )
    return Peer(
        network, lambda batch: network(batch[..., _SKILL], batch[..., _CORRECT], batch[..., _QUESTION])
    )


def train(peer: Peer, training: Log, validation: Log, epochs: int) -> tuple[float, int]:
    """Leaves the best weights. Gives the CPU seconds of an epoch with its validation, and the epochs run."""
    began = time.process_time()
    pieces, correct = list(_pieces(training, _PIECE)), validation.answers["correct"].to_numpy(float)
    optimiser = torch.optim.Adam(peer.network.parameters(), _LEARNING_RATE)
    best, best_epoch, weights = 0.0, 0, {}
    for epoch in range(1, epochs + 1):
        peer.network.train()
        for chosen in torch.randperm(len(pieces)).split(_PIECES_A_BATCH):
            batch = pad_sequence([pieces[place] for place in chosen], batch_first=True)
            (chance, penalty), counted = peer.chances(batch), batch[..., _COUNTED] == 1
            loss = nn.functional.binary_cross_entropy(chance[counted], batch[..., _CORRECT][counted].float())
            optimiser.zero_grad()
            (loss + penalty).backward()
            optimiser.step()
        area = auc(correct, predict(peer, validation)) or 0.0
        print(f"  epoch={epoch} validation_auc={area:.4f}", file=sys.stderr)
        if area > best:
            best, best_epoch, weights = area, epoch, deepcopy(peer.network.state_dict())
        elif epoch - best_epoch >= _PATIENCE:
            break
    peer.network.load_state_dict(weights)
    return (time.process_time() - began) / epoch, epoch


@torch.no_grad()
def predict(peer: Peer, log: Log) -> np.ndarray:
    """Past a history's first piece, each answer is predicted from at least half a piece before it."""
    peer.network.eval()
    pieces, found = list(_pieces(log, _PIECE // 2)), []
    for start in range(0, len(pieces), _PIECES_A_BATCH):
        batch = pad_sequence(pieces[start : start + _PIECES_A_BATCH], batch_first=True)
        found.append(peer.chances(batch)[0][batch[..., _COUNTED] == 1])
    return torch.cat(found).double().numpy()


def _dkt(skills: int, settings: DKTSettings) -> Peer:
    network = DKT(skills + 1, settings.width, settings.dropout)

    def chances(batch: Tensor) -> tuple[Tensor, float]:
        # The extra skill opens each piece, so that its first answer is predicted too.
        skill = nn.functional.pad(batch[:, :-1, _SKILL], (1, 0), value=skills)
        every_skill = network(skill, nn.functional.pad(batch[:, :-1, _CORRECT], (1, 0)))
        return every_skill.gather(-1, batch[..., _SKILL, None]).squeeze(-1), 0.0

    return Peer(network, chances)


def _skills(log: Log) -> np.ndarray:
    """For each row of `log.questions`."""
    sets = log.tags.groupby("question")["concept"].agg(frozenset)
    return sets[log.questions["question"]].factorize()[0]


def _pieces(log: Log, stride: int) -> Iterator[Tensor]:
    """(steps, 4). Where pieces overlap, an answer is counted in the first that holds it."""
    question = log.questions.set_index("question").index.get_indexer(log.answers["question"])
    # Question 0 is padding.
    columns = [_skills(log)[question], question + 1, log.answers["correct"], np.ones_like(question)]
    lengths = log.answers.groupby("student", sort=False).size().tolist()
    overlap = _PIECE - stride
    for history in torch.tensor(np.column_stack(columns)).split(lengths):
        yield history[:_PIECE]
        for start in range(stride, len(history) - overlap, stride):
            piece = history[start : start + _PIECE].clone()
            piece[:overlap, _COUNTED] = 0
            yield piece
