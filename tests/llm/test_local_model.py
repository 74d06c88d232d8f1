import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaForCausalLM

from ktmodels.errors import UserError
from ktmodels.llm import local_model
from ktmodels.llm.local_model import Int8Linear, LanguageModel
from tests.llm.tiny_models import CONTROL_TOKEN

PREAMBLE = "Topics.\n"
READINGS = [
    ("Maths: Ratio -", " Fractions,"),
    ("Physics: Density -", " Mass,"),
    ("Maths: Ratio -", " Fraction bar,"),
    ("Maths: Rate = ", "3"),
    ("Maths: Ratio -", " Fractions,"),
    (f"Code: {CONTROL_TOKEN} -", " Größe,"),
]


@pytest.fixture(scope="module")
def read_one_by_one(language_model_folder):
    tokenizer = AutoTokenizer.from_pretrained(language_model_folder)
    network = AutoModelForCausalLM.from_pretrained(language_model_folder)
    totals = []
    for opening, ending in READINGS:
        tokens = torch.tensor(tokenizer.encode(PREAMBLE + opening + ending, split_special_tokens=True))
        table = network(tokens[None]).logits[0, :-1].log_softmax(dim=-1)
        totals.append(table.gather(1, tokens[1:, None])[-len(ending.encode()) :].sum().item())
    return totals


@pytest.mark.parametrize("tokens_a_pass", [10, 384])
def test_packed_readings_score_as_they_do_alone(
    language_model_folder, read_one_by_one, monkeypatch, tokens_a_pass
):
    monkeypatch.setattr(local_model, "TOKENS_A_PASS", tokens_a_pass)
    model = LanguageModel(language_model_folder, exact=True)
    for _ in range(2):  # The second time, the preamble comes from the model's cache.
        assert model.log_probabilities(PREAMBLE, READINGS) == pytest.approx(read_one_by_one, abs=1e-3)


@torch.inference_mode()
def test_packed_openings_leave_the_states_that_they_do_alone(language_model_folder):
    tokenizer = AutoTokenizer.from_pretrained(language_model_folder)
    network = AutoModelForCausalLM.from_pretrained(language_model_folder)
    openings = [opening for opening, _ in READINGS[:4]]
    readings = LanguageModel(language_model_folder, exact=True).read(PREAMBLE, openings, [0.5], 3)
    for opening, reading in zip(openings, readings, strict=True):
        alone = network(torch.tensor([tokenizer.encode(PREAMBLE + opening)]), output_hidden_states=True)
        state = alone.hidden_states[1][0, -1]
        assert reading.state == pytest.approx((state / state.norm()).numpy(), abs=1e-4)
        assert reading.next_tokens[0][1] == pytest.approx(
            alone.logits[0, -1].softmax(0).max().item(), abs=1e-4
        )


def test_the_quick_arithmetic_scores_much_the_same(language_model_folder, read_one_by_one):
    scores = LanguageModel(language_model_folder).log_probabilities(PREAMBLE, READINGS)
    assert scores == pytest.approx(read_one_by_one, abs=0.3)


@torch.inference_mode()
def test_a_huge_activation_does_not_drown_the_other_channels():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(128, 32), torch.randn(1, 20, 128)
    linear.weight[:, 5] = 0
    inputs[0, :, 5] = 100
    errors = Int8Linear(linear)(inputs) - linear(inputs)
    assert errors.std() < 0.1 * linear(inputs).std()


@pytest.mark.parametrize("step", ["to", "forward"])
def test_a_card_that_is_too_small_gives_way_to_the_cpu(
    language_model_folder, read_one_by_one, monkeypatch, step
):
    """A device with no memory stands in for the card: the weights stay where they are."""
    card, devices = torch.device("meta"), []
    forward = LlamaForCausalLM.forward

    def move(network, device):
        devices.append(device.type)
        if device == card and step == "to":
            raise torch.OutOfMemoryError

    def run(network, tokens, **options):
        if tokens.device == card:
            raise RuntimeError("MPS backend out of memory")
        return forward(network, tokens, **options)

    monkeypatch.setattr("ktmodels.llm.local_model.choose_device", lambda: "meta")
    monkeypatch.setattr(LlamaForCausalLM, "to", move)
    monkeypatch.setattr(LlamaForCausalLM, "forward", run)
    scores = LanguageModel(language_model_folder, exact=True).log_probabilities(PREAMBLE, READINGS)
    assert scores == pytest.approx(read_one_by_one, abs=1e-3)
    assert devices == ["meta", "cpu"]


def test_a_folder_with_no_model_is_explained(tmp_path):
    with pytest.raises(UserError, match="could not be loaded"):
        LanguageModel(str(tmp_path))
