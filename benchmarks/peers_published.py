"""pyKT's GKT, HawkesKT and LPKT, and EdMine's DIMKT, AT-DKT and MIKT, which pyKT's release lacks.

Each has the sizes, learning rate and weight decay of its toolkit's example script, and is trained as
`peers_pykt` says.
"""

import numpy as np
import pandas as pd
import torch
from edmine.model.sequential_kt_model.ATDKT import ATDKT
from edmine.model.sequential_kt_model.DIMKT import DIMKT
from edmine.model.sequential_kt_model.MIKT import MIKT
from pykt.models.gkt import GKT
from pykt.models.gkt_utils import build_transition_graph
from pykt.models.hawkes import HawkesKT
from pykt.models.lpkt import LPKT
from torch import Tensor, nn

from benchmarks.peers_pykt import CORRECT, COUNTED, QUESTION, SECONDS, SKILL, Peer, seconds_of, skills_of
from ktmodels.data.log import Log

_MONTH = 43_200  # minutes
_LEVELS, _LEAST_ANSWERS = 100, 30


class _Course:
    """Question 0 and the last skill open each piece, since most peers predict no first answer."""

    def __init__(self, training: Log) -> None:
        self.skills, self.device = skills_of(training), torch.get_default_device().type
        self.opening = int(self.skills.max()) + 1
        self.skill_count, self.question_count = self.opening + 1, len(self.skills) + 1
        self.question_skills = torch.tensor([self.opening, *self.skills])
        self.q_matrix = nn.functional.one_hot(self.question_skills).float()
        question = pd.Index(training.questions["question"]).get_indexer(training.answers["question"])
        self.answers = training.answers.assign(
            question=question + 1, skill=self.skills[question], seconds=seconds_of(training)
        )

    def opened(self, batch: Tensor) -> Tensor:
        first = torch.zeros_like(batch[:, :1])
        first[..., SKILL], first[..., COUNTED] = self.opening, 1
        return torch.cat([first, batch], dim=1)

    def levels(self, column: str, size: int) -> Tensor:
        """Each success rate as a level from 1, or 0 with too few answers."""
        counts = self.answers.groupby(column)["correct"].agg(["sum", "count"]).astype(int)
        levels = (1 + _LEVELS * counts["sum"] // counts["count"])[counts["count"] >= _LEAST_ANSWERS]
        return torch.tensor(levels.reindex(range(size), fill_value=0).to_numpy())


def published_peer(model: str, training: Log) -> Peer:
    torch.manual_seed(0)
    peers = {
        "gkt": _gkt,
        "hawkes-kt": _hawkes_kt,
        "lpkt": _lpkt,
        "dimkt": _dimkt,
        "at-dkt": _at_dkt,
        "mikt": _mikt,
    }
    return peers[model](_Course(training))


def _gkt(course: _Course) -> Peer:
    histories = course.answers.groupby("student")["skill"].agg(lambda skills: ",".join(map(str, skills)))
    graph = build_transition_graph(histories.to_frame("concepts"), course.skill_count)
    network = GKT(course.skill_count, 64, 64, "transition", graph.to(course.device), dropout=0.5)

    def chances(batch: Tensor) -> tuple[Tensor, float]:
        opened = course.opened(batch)
        padding = nn.functional.pad(batch[..., QUESTION] == 0, (1, 0))
        return network(opened[..., SKILL].masked_fill(padding, -1), opened[..., CORRECT]), 0.0

    return Peer(network, chances, course.skills, learning_rate=1e-2)


def _hawkes_kt(course: _Course) -> Peer:
    network = HawkesKT(course.skill_count, course.question_count, emb_size=64, time_log=5).double()
    network.apply(network.init_weights)
    network.gpu = "" if course.device == "cpu" else course.device

    def chances(batch: Tensor) -> tuple[Tensor, float]:
        given = batch[..., SKILL], batch[..., QUESTION], 1000 * batch[..., SECONDS], batch[..., CORRECT]
        return network(*given).float(), 0.0

    return Peer(network, chances, course.skills, learning_rate=5e-3, weight_decay=1e-5)


def _lpkt(course: _Course) -> Peer:
    pauses = course.answers.groupby("student")["seconds"].diff().dropna() // 60
    intervals = pd.Index(np.union1d(pauses.clip(upper=_MONTH), [_MONTH]))
    sizes = 1, len(intervals), course.question_count, course.skill_count - 1
    network = LPKT(*sizes, d_a=50, d_e=128, d_k=128, q_matrix=course.q_matrix)

    def chances(batch: Tensor) -> tuple[Tensor, float]:
        opened = course.opened(batch)
        minutes = (opened[..., SECONDS].diff(prepend=opened[:, :1, SECONDS]) // 60).clamp(0, _MONTH)
        interval = minutes.new_tensor(intervals.get_indexer(minutes.flatten().cpu().numpy()) + 1).view(
            minutes.shape
        )
        return network(opened[..., QUESTION], opened[..., CORRECT].contiguous().float(), interval)[:, 1:], 0.0

    return Peer(network, chances, course.skills, learning_rate=3e-3)


def _dimkt(course: _Course) -> Peer:
    rows = {"question": course.question_count, "concept": course.skill_count, "correctness": 2}
    rows |= dict.fromkeys(("question_diff", "concept_diff"), _LEVELS + 2)
    config = {"embed_config": _embeddings(rows, 128), "dropout": 0.1}
    skills, levels = course.question_skills.unsqueeze(1), course.levels("question", course.question_count)
    tables = {
        "dataset": {"q2c_transfer_table": skills, "q2c_mask_table": torch.ones_like(skills)},
        "DIMKT": {"q2c_diff_table": course.levels("skill", course.skill_count)},
    }
    network = DIMKT({"models_config": {"DIMKT": config}, "device": course.device}, tables)

    def chances(batch: Tensor) -> tuple[Tensor, float]:
        given = _sequences(course.opened(batch))
        return network({**given, "question_diff_seq": levels[given["question_seq"]]}), 0.0

    return Peer(network, chances, course.skills, weight_decay=1e-3)


def _at_dkt(course: _Course) -> Peer:
    config = {
        "embed_config": _embeddings({"question": course.question_count, "correctness": 2}, 64),
        **{"dim_emb": 64, "dim_latent": 256, "num_rnn_layer": 1, "dropout": 0.2, "IK_start": 30},
    }
    network = ATDKT(
        {
            "models_config": {"ATDKT": config},
            "loss_config": {"QT loss": 1, "IK loss": 1},
            "device": course.device,
        },
        {"dataset": {"q_table": course.q_matrix, "q_table_tensor": course.q_matrix}},
    )

    def chances(batch: Tensor) -> tuple[Tensor, Tensor | float]:
        given = _sequences(course.opened(batch))
        if not network.training:
            return network(given)[0], 0.0
        share_right = given["correctness_seq"].cumsum(1) / torch.arange(
            batch.shape[1] + 1, device=batch.device
        ).clamp(min=1)
        found = network.get_predict_loss({**given, "history_acc_seq": share_right})
        correct = batch[..., CORRECT][batch[..., COUNTED] == 1].float()
        auxiliary = found["total_loss"] - nn.functional.binary_cross_entropy(found["predict_score"], correct)
        return found["predict_score_batch"], auxiliary

    return Peer(network, chances, course.skills, weight_decay=1e-4)


def _mikt(course: _Course) -> Peer:
    """Its settings are those of its authors' script."""
    config = {
        **{"num_question": course.question_count, "num_concept": course.skill_count},
        **{"dim_emb": 64, "dim_state": 64, "dropout": 0.4, "seq_len": 200},
    }
    network = MIKT(
        {"models_config": {"MIKT": config}, "device": course.device},
        {"dataset": {"q_table_tensor": course.q_matrix}},
    )

    def chances(batch: Tensor) -> tuple[Tensor, float]:
        return network(_sequences(course.opened(batch))), 0.0

    return Peer(network, chances, course.skills, learning_rate=2e-3, weight_decay=1e-5)


def _embeddings(rows: dict[str, int], width: int) -> dict[str, dict[str, int]]:
    return {name: {"num_item": count, "dim_item": width} for name, count in rows.items()}


def _sequences(batch: Tensor) -> dict[str, Tensor]:
    columns = {"question_seq": QUESTION, "correctness_seq": CORRECT, "mask_seq": COUNTED}
    return {name: batch[..., column] for name, column in columns.items()}
