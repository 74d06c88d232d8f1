"""Loading a Hugging Face model from its folder. No pickle is read, and none of its own code is run."""

from typing import Any

from safetensors import SafetensorError
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from ktmodels.errors import UserError


def load_pretrained(folder: str, auto_class: Any) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    try:
        network = auto_class.from_pretrained(
            folder, dtype="auto", use_safetensors=True, trust_remote_code=False
        )
        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False), network.eval()
    except (OSError, ValueError, SafetensorError) as error:
        raise UserError(
            f"The model in {folder} could not be loaded ({type(error).__name__}). The folder needs "
            "config.json, a tokenizer and whole weights as safetensors. Fetch it again, or give another."
        ) from error
