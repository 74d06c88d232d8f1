"""LT-MKT's network, in the order of the paper's sections 4.2 to 4.4. Section 4.1's graph is the course's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv

from ktmodels.models.abilities.attention import ATTENTION_COLUMNS
from ktmodels.models.lt_mkt.model import EDGE_TYPES, LTMKTSettings, layer_names
from ktmodels.models.neural.batches import Batch, Batches, BatchLimit, enough_memory, send
from ktmodels.models.neural.layers import KnownEmbedding, once_each
from ktmodels.models.neural.model import Inputs
from ktmodels.models.neural.outputs import EXTRA_LOSS, LOGIT
from ktmodels.models.neural.recurrent import GRU, LSTM

# As in the paper, a result is repeated so that the much wider question doesn't drown it.
_RESULTS, _RESULT_COPIES = 3, 8
_MOST_COVERAGE = 8
RIGHT, CREDIT = 0, 1  # the head's two logits

_QUERIES_A_PASS = 20_000


# Section 4.2: state evolution


@dataclass(frozen=True, eq=False)
class Memory:
    """Every state that a batch's students ever held. A moment is the number of answers given so far."""

    states: Tensor  # (concepts + updates, width): the initial states, then one for each update
    keys: Tensor  # (updates,) ascending: chain * moments + the moment at which the update took effect
    concepts: int
    moments: int

    def at(self, student: Tensor, moment: Tensor, concept: Tensor) -> Tensor:
        """(queries, width): the concept's latest state, or its initial one."""
        chain_start = (student * self.concepts + concept) * self.moments
        latest = torch.searchsorted(self.keys, chain_start + moment, right=True) - 1
        practised = (latest >= 0) & (self.keys[latest] >= chain_start)
        rows = torch.where(practised, self.concepts + latest, concept)
        return self.states.index_select(0, send(rows, self.states.device))


class Evolution(nn.Module):
    """A GRU state for each student and concept (Eq. 12 to 15), without a loop over time.

    Transferred states are only ever read out, never written back. So each student's answers on one concept are a
    chain of their own, and all chains run in one call. Which state goes where is worked out on the CPU, from the
    questions alone, so a GPU never has to report a size.
    """

    def __init__(self, known_concepts: int, input_width: int, width: int, *, learn_initial: bool) -> None:
        super().__init__()
        self.gru = GRU(input_width, width)
        self.learn_initial = learn_initial
        self.shared_initial = nn.Parameter(torch.zeros(width))
        self.own_initial = KnownEmbedding(known_concepts, width)

    def initial(self, concepts: int) -> Tensor:
        """(concepts, width). A concept that training never met starts from the shared part."""
        numbers = torch.arange(concepts, device=self.shared_initial.device)
        return (self.shared_initial + self.own_initial(numbers)) * self.learn_initial

    def forward(self, interactions: Tensor, updated: Tensor, concepts: int) -> Memory:
        """interactions: (students, steps, width). updated: (students, steps, tags), concepts or -1, on the CPU."""
        steps = updated.shape[1]
        student, step, _ = (updated >= 0).nonzero(as_tuple=True)
        keys, order = ((student * concepts + updated[updated >= 0]) * (steps + 1) + step + 1).sort()
        chains, lengths = (keys // (steps + 1)).unique_consecutive(return_counts=True)
        initial, reads = self.initial(concepts), (student * steps + step)[order]
        first = initial.index_select(0, send(chains % concepts, initial.device))
        inputs = interactions.flatten(0, 1).index_select(0, send(reads, initial.device))  # (updates, width)
        states = self.gru.chains(inputs, lengths.numpy(), first)
        return Memory(torch.cat([initial, states]), keys, concepts, steps + 1)


# Section 4.3: domain-aware knowledge transfer


class Attention(NamedTuple):
    """One value for each message of a layer."""

    moment: Tensor
    sender: Tensor
    receiver: Tensor
    weight: Tensor


class Transfer(nn.Module):
    """Graph attention within domains (Eq. 17, 18), then across them (Eq. 19, 20).

    A node is one student's concept at one moment. Only the nodes that are asked for and their neighbours are
    made, so the cost follows the number of edges, not of pairs of concepts.
    """

    def __init__(self, layers: tuple[str, ...], width: int, *, self_term: bool, edge_kinds: bool) -> None:
        super().__init__()
        self.self_term, self.edge_kinds = self_term, edge_kinds
        self.layers = nn.ModuleDict(
            {
                name: GATConv(width, width, add_self_loops=False, edge_dim=len(EDGE_TYPES), bias=False)
                for name in layers
            }
        )

    def forward(
        self, memory: Memory, graph: Mapping[str, Tensor], student: Tensor, moment: Tensor, concept: Tensor
    ) -> tuple[Tensor, dict[str, Attention]]:
        """(queries, width) rows of H′, and each layer's attention.

        `graph` is from `neighbour_tables`. It and the queries are on the CPU.
        """
        size = memory.concepts
        nodes = (student * memory.moments + moment) * size + concept

        # From the last layer back: the nodes that each one reads.
        plans = []
        for name in reversed(list(self.layers)):
            receiver, messages = _received(nodes % size, graph[f"{name}.starts"], graph[f"{name}.messages"])
            if len(messages):
                sight = nodes[receiver] // size
                nodes, place = torch.cat([nodes, sight * size + messages[:, 1]]).unique(return_inverse=True)
                own, sender = place.split([len(place) - len(messages), len(messages)])
                plans.append((name, own, torch.stack([sender, receiver]), messages, sight % memory.moments))

        states = memory.at(nodes // size // memory.moments, nodes // size % memory.moments, nodes % size)
        attention = {}
        for name, own, edges, messages, moments in reversed(plans):
            states, weight = self._attend(name, states, own, edges, messages[:, 2])
            attention[name] = Attention(moments, messages[:, 1], messages[:, 0], weight)
        return states, attention

    def _attend(
        self, layer: str, senders: Tensor, own: Tensor, edges: Tensor, types: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A concept with no neighbour in this layer keeps its state."""
        own, edges, types = (send(numbers, senders.device) for numbers in (own, edges, types))
        kinds, own = nn.functional.one_hot(types, len(EDGE_TYPES)).float(), senders.index_select(0, own)
        gathered, (_, weight) = self.layers[layer](
            (senders, own), edges, kinds * self.edge_kinds, return_attention_weights=True
        )
        if not self.self_term:
            own = own.index_fill(0, edges[1], 0)
        return own + nn.functional.elu(gathered), weight[:, 0]


def _received(concept: Tensor, starts: Tensor, messages: Tensor) -> tuple[Tensor, Tensor]:
    """For each message to one of these concepts: that concept's place in `concept`, and the message."""
    counts = starts[concept + 1] - starts[concept]
    receiver = torch.repeat_interleave(counts)
    shift = starts[concept] - (counts.cumsum(0) - counts)
    return receiver, messages[torch.arange(len(receiver)) + shift[receiver]]


# Sections 4.2 to 4.4 together: from the question and its load to the prediction


class Network(nn.Module):
    """Reads the columns and tables that `LTMKT.inputs` describes."""

    def __init__(
        self, settings: LTMKTSettings, questions: int, concepts: int, text_width: int, *, partial_credit: bool
    ) -> None:
        super().__init__()
        self.settings, self.partial_credit = settings, partial_credit
        width, state = settings.question_width, settings.state_width
        self.text = nn.Linear(text_width, width, bias=False) if text_width else None
        self.concepts = KnownEmbedding(concepts, width)
        self.questions = KnownEmbedding(questions, width, scale=0.01)
        self.difficulty, self.switches, self.coverage = (
            KnownEmbedding(most + 1, settings.load_width, scale=0.01)
            for most in (settings.levels, settings.window, _MOST_COVERAGE)
        )
        asked = width + settings.load * 3 * settings.load_width
        interaction = asked + _RESULTS * _RESULT_COPIES
        self.evolution = Evolution(concepts, interaction, state, learn_initial=settings.initial_states)
        self.transfer = Transfer(
            layer_names(settings), state, self_term=settings.self_term, edge_kinds=settings.edge_kinds
        )
        self.student = LSTM(interaction, state) if settings.student_state else None
        seen = asked + state * (1 + settings.student_state)
        self.head = (
            nn.Sequential(
                nn.Linear(seen, 2 * state), nn.ReLU(), nn.Dropout(settings.dropout), nn.Linear(2 * state, 2)
            )
            if settings.mlp_head
            else nn.Sequential(nn.Linear(seen, 2))
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        # Section 4.2, Eq. 7 to 15.
        asked = self.asked(batch.tables, batch["question"], batch["switches"])  # (students, steps, width)
        memory, overall = self.remember(batch, asked)

        # Section 4.3, Eq. 16 to 20: a row of H′ for each concept of each question.
        read = self.concepts_of(batch.host, self.settings.fusion)  # (students, steps, tags)
        student, step, _ = (read >= 0).nonzero(as_tuple=True)
        moment, overall = step, overall[:, :-1]
        if "moment" in batch.tables:  # Open rows stand behind the answers, and each reads its own moment.
            moment = batch.host.tables["moment"][batch.host.rows][student, step]
            overall = overall.take_along_dim(batch.tables["moment"][batch.rows].unsqueeze(-1), dim=1)
        states, _ = self.transfer(memory, batch.host.tables, student, moment, read[read >= 0])

        # Section 4.4, Eq. 21: the mean over the question's concepts.
        answer = send(student * read.shape[1] + step, states.device)
        summed = states.new_zeros(batch.mask.numel(), states.shape[1]).index_add(0, answer, states)
        counts = send((read >= 0).sum(-1, keepdim=True).clamp(min=1), states.device)
        fused = summed.unflatten(0, read.shape[:2]) / counts  # (students, steps, state width)
        return self.predictions(batch, asked, torch.cat([fused, overall], -1))

    def asked(self, tables: Mapping[str, Tensor], question: Tensor, switches: Tensor) -> Tensor:
        """(..., width): q ⊕ cl (Eq. 10), all that is known of an answer before it is given."""
        vectors = once_each(partial(self._questions, tables), question)
        return torch.cat([vectors, self.switches(switches)], -1) if self.settings.load else vectors

    def _questions(self, tables: Mapping[str, Tensor], question: Tensor) -> Tensor:
        vectors = self.questions(tables["vector"][question]) + self.concepts.mean(tables["tags"][question])
        # With no text, only these vectors can tell questions apart.
        if self.text is not None:
            vectors = self.settings.id_vectors * vectors + self.text(tables["text"][question])
        if not self.settings.load:
            return vectors
        coverage = self.coverage(tables["coverage"][question].clamp(max=_MOST_COVERAGE))
        return torch.cat([vectors, self.difficulty(tables["difficulty"][question]), coverage], -1)

    def interactions(self, batch: Batch, asked: Tensor) -> Tensor:
        """(students, steps, width): Eq. 11. Beside the result are its credit, and how far it was expected."""
        correct = batch["correct"]
        results = torch.stack(
            [correct - 0.5, batch["credit"] - 0.5, correct - batch["rates"][..., RIGHT]], -1
        )
        return torch.cat([asked, results.repeat(1, 1, _RESULT_COPIES)], -1)

    def remember(self, batch: Batch, asked: Tensor) -> tuple[Memory, Tensor]:
        """The concepts' states, and the student-wide state at each moment: (students, steps + 1, width)."""
        interactions = self.interactions(batch, asked)
        updated = self.concepts_of(batch.host, self.settings.all_concepts)
        memory = self.evolution(interactions, updated, len(batch.tables["typical_rates"]))
        overall = interactions[..., :0] if self.student is None else self.student(interactions)
        return memory, nn.functional.pad(overall, (0, 0, 1, 0))

    def logits(self, asked: Tensor, state: Tensor, rates: Tensor) -> Tensor:
        """(..., 2): Eq. 22, for a right answer and for the share of credit."""
        return self.head(torch.cat([asked, state], -1)) + rates.logit()

    def predictions(self, batch: Batch, asked: Tensor, state: Tensor) -> dict[str, Tensor]:
        logits = self.logits(asked, state, batch["rates"])
        found = {LOGIT: logits[..., RIGHT], "asked": asked, "state": state}
        if self.partial_credit:
            found[EXTRA_LOSS] = batch.log_loss(logits[..., CREDIT], "credit")
        return found

    @staticmethod
    def concepts_of(batch: Batch, every: bool) -> Tensor:
        """(students, steps, tags): all of a question's concepts or only its primary; -1 for padding."""
        concepts = batch.concepts if every else batch.concepts[..., :1]
        return concepts.masked_fill(~batch.mask.unsqueeze(-1), -1)


# Not in the paper: asking a trained network about any concept at any moment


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

    limit = BatchLimit(network.settings.batch_answers)
    limit.work_through(batches, batches.groups(batches.students, limit.answers), ask)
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
