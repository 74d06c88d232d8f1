"""A local language model that only reads: how probable is this text after that one, and what state does it leave?

On a CPU with VNNI its linear layers run in 8-bit integers, which is about four times as fast as floats.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import hadamard
from transformers import AutoModelForCausalLM, Cache

from ktmodels.devices import choose_device, is_out_of_memory
from ktmodels.llm.downloads import load_pretrained

# Enough rows to keep the matrix units busy; more only makes attention dearer.
TOKENS_A_PASS = 384

_CPU = torch.device("cpu")

BLOCK = 64
_ROTATION = torch.tensor(hadamard(BLOCK), dtype=torch.float32) / BLOCK**0.5


class Reading(NamedTuple):
    """The model's `state` after a text, at length 1, and its likeliest `next_tokens` with their probabilities."""

    state: np.ndarray
    next_tokens: list[tuple[str, float]]


class LanguageModel:
    """The model in `folder`, on a GPU if one has room for it. `exact` forgoes 8-bit arithmetic on a CPU."""

    def __init__(self, folder: str, *, exact: bool = False) -> None:
        self._exact = exact
        self._tokenizer, self._network = load_pretrained(folder, AutoModelForCausalLM)
        self._move_to(torch.device(choose_device()))

    def log_probabilities(self, preamble: str, readings: Sequence[tuple[str, str]]) -> list[float]:
        """log P(ending | preamble + opening) for each `(opening, ending)`. No reading sees another."""
        tokens = [(self._tokens(opening), self._tokens(ending)) for opening, ending in readings]
        totals = [0.0] * len(readings)
        for tree in _trees(tokens):
            table, _ = self._run(preamble, tree, ())
            picked = table[range(len(table)), [token for *_, token in tree.wanted]]
            for (reading, _, _), value in zip(tree.wanted, picked.tolist(), strict=True):
                totals[reading] += value
        return totals

    def read(
        self, preamble: str, openings: Sequence[str], layers: Sequence[float], most: int
    ) -> list[Reading]:
        """Return where each of `openings` leaves the model, after `preamble`. No opening sees another.

        layers: how far through the model to take its states, from 0 to 1.
        most: how many of the likeliest next tokens to give.
        """
        readings = {}
        for tree in _trees([(self._tokens(opening), [0]) for opening in openings]):
            table, states = self._run(preamble, tree, layers)
            joined = torch.nn.functional.normalize(torch.cat(states, dim=1)).cpu().numpy()
            likeliest = table.exp().topk(most)
            for row, (opening, _, _) in enumerate(tree.wanted):
                tokens = self._tokenizer.batch_decode(likeliest.indices[row, :, None].tolist())
                probabilities = likeliest.values[row].tolist()
                readings[opening] = Reading(joined[row], list(zip(tokens, probabilities, strict=True)))
        return [readings[opening] for opening in range(len(openings))]

    def _run(
        self, preamble: str, tree: "_Tree", layers: Sequence[float]
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        try:
            return self._forward(preamble, tree, layers)
        except RuntimeError as error:
            self._fall_back(error)
        return self._forward(preamble, tree, layers)

    def _move_to(self, device: torch.device) -> None:
        self._device = device
        self._preambles: dict[str, Cache] = {}
        network: torch.nn.Module = self._network
        try:
            network.to(device)
        except RuntimeError as error:
            self._fall_back(error)
        if device == _CPU:
            if not self._exact and torch.cpu.get_capabilities().get("avx512_vnni"):
                quantise(network)
            network.float()  # Most CPUs only emulate 16-bit floats, slowly.

    def _fall_back(self, error: RuntimeError) -> None:
        if self._device == _CPU or not is_out_of_memory(error):
            raise error
        self._move_to(_CPU)

    def _tokens(self, text: str) -> list[int]:
        # A name that spells a control token is still only text.
        return self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    @torch.inference_mode()
    def _forward(
        self, preamble: str, tree: "_Tree", layers: Sequence[float]
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """For the wanted nodes: next tokens' log-probabilities (wanted, vocabulary), and states at length 1."""
        wanted = torch.tensor([node for _, node, _ in tree.wanted])
        nodes, rows = wanted.unique(return_inverse=True)
        if preamble not in self._preambles:
            tokens = torch.tensor([self._tokenizer.encode(preamble)], device=self._device)
            read = self._network(tokens, use_cache=True, logits_to_keep=1)
            self._preambles[preamble] = read.cache
        past = self._preambles[preamble]
        start, size = past.get_seq_length(), len(tree.tokens)

        sees = torch.eye(size, dtype=torch.bool)
        for node, parent in enumerate(tree.parents):
            if parent >= 0:
                sees[node] |= sees[parent]
        dtype = next(self._network.parameters()).dtype
        mask = torch.zeros(size, start + size, dtype=dtype)
        mask[:, start:].masked_fill_(~sees, torch.finfo(dtype).min)

        output = self._network(
            torch.tensor([tree.tokens], device=self._device),
            attention_mask=mask[None, None].to(self._device),
            position_ids=(start + sees.sum(dim=1) - 1)[None].to(self._device),
            cache=past,
            logits_to_keep=nodes.to(self._device),
            output_hidden_states=bool(layers),
        )
        past.crop(-size)
        states = [output.hidden_states[round(layer * (len(output.hidden_states) - 1))] for layer in layers]
        scaled = [torch.nn.functional.normalize(state[0, wanted].float()) for state in states]
        return output.logits[0].float().log_softmax(dim=-1)[rows], scaled


@dataclass
class _Tree:
    """Readings packed into one sequence with no padding. Those that start alike share their first tokens."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    wanted: list[tuple[int, int, int]] = field(default_factory=list)  # (reading, node, token after it)
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, reading: int, opening: list[int], ending: list[int]) -> None:
        node = -1
        for token in opening:
            node = self._child(node, token)
        for token in ending[:-1]:
            self.wanted.append((reading, node, token))
            node = self._child(node, token)
        self.wanted.append((reading, node, ending[-1]))

    def _child(self, parent: int, token: int) -> int:
        if (parent, token) not in self._children:
            self._children[parent, token] = len(self.tokens)
            self.tokens.append(token)
            self.parents.append(parent)
        return self._children[parent, token]


def _trees(readings: Sequence[tuple[list[int], list[int]]]) -> Iterator[_Tree]:
    tree = _Tree()
    for reading in sorted(range(len(readings)), key=readings.__getitem__):
        if len(tree.tokens) >= TOKENS_A_PASS:
            yield tree
            tree = _Tree()
        tree.add(reading, *readings[reading])
    if tree.tokens:
        yield tree


class Int8Linear(torch.nn.Module):
    """Each row of the input and of the weights has its own scale, so no token affects another.

    A language model has a few huge activations, which would leave no precision for the rest. Rotating both
    factors spreads those over a block of channels, and leaves the product as it was.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weights, self._scales = _quantised(linear.weight.detach().float())
        self._bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows, scales = _quantised(inputs.flatten(end_dim=-2))
        product = torch._int_mm(rows, self._weights.T).float().mul_(scales).mul_(self._scales.T)
        if self._bias is not None:
            product += self._bias
        return product.unflatten(0, inputs.shape[:-1])


def quantise(network: torch.nn.Module) -> None:
    """Replace the network's linear layers in place, one at a time to keep memory low."""
    for name, child in network.named_children():
        if isinstance(child, torch.nn.Linear) and child.in_features % BLOCK == 0:
            setattr(network, name, Int8Linear(child))
        else:
            quantise(child)


def _quantised(matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rotated = (matrix.reshape(-1, BLOCK) @ _ROTATION).view(matrix.shape)
    scales = rotated.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    return rotated.div_(scales).round_().to(torch.int8), scales
