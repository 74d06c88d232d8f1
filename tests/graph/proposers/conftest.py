import os
import threading

import pytest

from tests.graph.proposers.mock_endpoint import MockEndpoint
from tests.graph.proposers.tiny_models import save_encoder, save_language_model


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in os.environ.copy():
        if name.startswith(("MASTERYLENS_LLM", "MASTERYLENS_BUILTIN", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def start_endpoint():
    started = []

    def start():
        server = MockEndpoint()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        started.append(server)
        return server

    yield start
    for server in started:
        server.released.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def endpoint(start_endpoint):
    return start_endpoint()


@pytest.fixture(scope="session")
def language_model_folder(tmp_path_factory):
    return save_language_model(tmp_path_factory.mktemp("language_model"))


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"))
