"""Which proposer the user's settings ask for."""

import os

from ktmodels.graph.downloads import DEFAULT_ENCODER, DEFAULT_LANGUAGE_MODEL
from ktmodels.graph.proposers.built_in import BuiltInProposer
from ktmodels.graph.proposers.contract import Proposer
from ktmodels.graph.proposers.endpoint import EndpointProposer
from ktmodels.graph.proposers.endpoint_settings import URL_VARIABLE, EndpointSettings


def choose_proposer(url: str | None = None, model: str | None = None, api_key: str | None = None) -> Proposer:
    """The endpoint at `url` or MASTERYLENS_LLM_URL; with neither, or with `url=""`, the built-in model.

    Without an endpoint, `model` or MASTERYLENS_BUILTIN_MODEL names another local model, or its folder.
    """
    if address := os.environ.get(URL_VARIABLE) if url is None else url:
        return EndpointProposer(EndpointSettings.of(address, model, api_key))
    return BuiltInProposer(
        model or os.environ.get("MASTERYLENS_BUILTIN_MODEL") or DEFAULT_LANGUAGE_MODEL,
        os.environ.get("MASTERYLENS_BUILTIN_ENCODER") or DEFAULT_ENCODER,
    )
