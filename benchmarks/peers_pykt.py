"""pyKT's DKT and AKT networks, trained on this project's split and scored on every answer.

A question's set of concepts is one skill, or else the question itself. Training is pyKT's: histories cut
into pieces of 200, Adam, and the epoch with the best validation AUC. Batches are trimmed to their longest piece,
which pyKT itself does not do.
"""

import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from pykt.models.akt import AKT
from pykt.models.dkt import DKT
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from benchmarks.costs import Cost, stopwatch
from ktmodels.data.log import Log
from ktmodels.models.akt.model import AKTSettings
from ktmodels.models.dkt.model import DKTSettings
from ktmodels.models.histories import days_of
from ktmodels.models.metrics import auc

# pyKT's trainer stops this many epochs after validation AUC last rose by this much.
PATIENCE, LEAST_GAIN = 10, 1e-3
_PIECE, _PIECES_A_BATCH, _PIECES_A_SMALL_BATCH, _LEARNING_RATE = 200, 32, 8, 1e-3
SKILL, QUESTION, CORRECT, COUNTED, SECONDS = range(5)


class Peer(NamedTuple):
    """`chances` takes (pieces, steps, 5) answers, and gives each one's chance and any penalty."""

    network: nn.Module
    chances: Callable[[Tensor], tuple[Tensor, Tensor | float]]
    skills: np.ndarray  # for each row of the log's questions
    learning_rate: float = _LEARNING_RATE
    weight_decay: float = 0.0


class Fit(NamedTuple):
    """Costs count training and validation, but not imports, reading the data or scoring test students."""

    last_gain: int
    to_last_gain: Cost
    epochs: int
    to_stop: Cost
    best_auc: float  # on validation
    to_best: Cost


def peer_like(settings: DKTSettings | AKTSettings, log: Log, *, on_questions: bool = False) -> Peer:
    torch.manual_seed(0)
    skills = np.arange(len(log.questions)) if on_questions else skills_of(log)
    if isinstance(settings, DKTSettings):
        return _dkt(skills, settings)
    network = AKT(
        int(skills.max()) + 1,
        len(log.questions),
        settings.width,
        settings.blocks,
        settings.dropout,
        d_ff=settings.expansion * settings.width,
        final_fc_dim=settings.head_width,
        num_attn_heads=settings.heads,
    )
    return Peer(
        network,
        lambda batch: network(batch[..., SKILL], batch[..., CORRECT], batch[..., QUESTION]),
        skills,
    )


def train(
    peer: Peer, training: Log, validation: Log, epochs: int, least_gain: float = 0.0, seconds: float = np.inf
) -> Fit:
    """Leaves the best weights. It stops after `seconds`, or ten epochs after AUC last rose by over `least_gain`."""
    pieces, held_out = list(_pieces(peer, training, _PIECE)), list(_pieces(peer, validation, _PIECE))
    correct = validation.answers["correct"].to_numpy(float)
    optimiser = torch.optim.Adam(
        peer.network.parameters(), peer.learning_rate, weight_decay=peer.weight_decay
    )
    cost, best, weights = stopwatch(), 0.0, {}
    to_beat, last_gain, at_last_gain, at_best = 0.0, 0, cost(), cost()
    for epoch in range(1, epochs + 1):
        for batch in _shuffled(pieces, _PIECES_A_BATCH):
            _learn(peer, optimiser, batch)
        area = auc(correct, _chances(peer, held_out)) or 0.0
        print(f"  epoch={epoch} validation_auc={area:.4f}", file=sys.stderr)
        if area > best:
            best, weights, at_best = area, deepcopy(peer.network.state_dict()), cost()
        if area > to_beat:
            to_beat, last_gain, at_last_gain = area + least_gain, epoch, cost()
        if epoch - last_gain >= PATIENCE or cost().wall > seconds:
            break
    peer.network.load_state_dict(weights)
    return Fit(last_gain, at_last_gain, epoch, cost(), best, at_best)


def warm_up(peer: Peer, training: Log) -> None:
    """Start the device's libraries, with a step on a few answers."""
    batch = _shuffled(list(_pieces(peer, training, _PIECE)), _PIECES_A_SMALL_BATCH)[0]
    _learn(peer, torch.optim.Adam(peer.network.parameters()), batch[:, :40])


def projected_epoch(peer: Peer, training: Log, count: int) -> Cost:
    """An epoch's training steps, from the time for each padded answer of `count` batches.

    The batches are small, which saves padding and gigabytes.
    """
    batches = _shuffled(list(_pieces(peer, training, _PIECE)), _PIECES_A_SMALL_BATCH)
    optimiser = torch.optim.Adam(
        peer.network.parameters(), peer.learning_rate, weight_decay=peer.weight_decay
    )
    _learn(peer, optimiser, batches[0][:1, :10])
    cost, sizes = stopwatch(), [batch[..., 0].numel() for batch in batches]
    for batch in batches[:count]:
        _learn(peer, optimiser, batch)
    return cost().times(sum(sizes) / sum(sizes[:count]))


def predict(peer: Peer, log: Log) -> np.ndarray:
    """Past a history's first piece, each answer is predicted from at least half a piece before it."""
    return _chances(peer, list(_pieces(peer, log, _PIECE // 2)))


def _shuffled(pieces: list[Tensor], size: int) -> list[Tensor]:
    chosen = torch.randperm(len(pieces)).split(size)
    return [pad_sequence([pieces[place] for place in places], batch_first=True) for places in chosen]


def _learn(peer: Peer, optimiser: torch.optim.Optimizer, batch: Tensor) -> None:
    peer.network.train()
    batch = batch.to(next(peer.network.parameters()).device)
    (chance, penalty), counted = peer.chances(batch), batch[..., COUNTED] == 1
    loss = nn.functional.binary_cross_entropy(chance[counted], batch[..., CORRECT][counted].float())
    optimiser.zero_grad()
    (loss + penalty).backward()
    optimiser.step()


@torch.no_grad()
def _chances(peer: Peer, pieces: list[Tensor]) -> np.ndarray:
    peer.network.eval()
    found = []
    for start in range(0, len(pieces), _PIECES_A_BATCH):
        batch = pad_sequence(pieces[start : start + _PIECES_A_BATCH], batch_first=True)
        batch = batch.to(next(peer.network.parameters()).device)
        found.append(peer.chances(batch)[0][batch[..., COUNTED] == 1])
    return torch.cat(found).double().cpu().numpy()


def _dkt(skills: np.ndarray, settings: DKTSettings) -> Peer:
    extra = int(skills.max()) + 1
    network = DKT(extra + 1, settings.width, settings.dropout)

    def chances(batch: Tensor) -> tuple[Tensor, float]:
        # The extra skill opens each piece, so that its first answer is predicted too.
        skill = nn.functional.pad(batch[:, :-1, SKILL], (1, 0), value=extra)
        every_skill = network(skill, nn.functional.pad(batch[:, :-1, CORRECT], (1, 0)))
        return every_skill.gather(-1, batch[..., SKILL, None]).squeeze(-1), 0.0

    return Peer(network, chances, skills)


def skills_of(log: Log) -> np.ndarray:
    """For each row of `log.questions`."""
    sets = log.tags.groupby("question")["concept"].agg(frozenset)
    return sets[log.questions["question"]].factorize()[0]


def seconds_of(log: Log) -> np.ndarray:
    """Each answer's time in whole seconds, or 0."""
    return np.nan_to_num(days_of(log) * 86_400).round().astype(np.int64)


def _pieces(peer: Peer, log: Log, stride: int) -> Iterator[Tensor]:
    """(steps, 5). Where pieces overlap, an answer is counted in the first that holds it."""
    question = log.questions.set_index("question").index.get_indexer(log.answers["question"])
    # Question 0 is padding.
    columns = [
        peer.skills[question],
        question + 1,
        log.answers["correct"],
        np.ones_like(question),
        seconds_of(log),
    ]
    lengths = log.answers.groupby("student", sort=False).size().tolist()
    overlap = _PIECE - stride
    for history in torch.tensor(np.column_stack(columns)).split(lengths):
        yield history[:_PIECE]
        for start in range(stride, len(history) - overlap, stride):
            piece = history[start : start + _PIECE].clone()
            piece[:overlap, COUNTED] = 0
            yield piece
