"""A pytest plugin that keeps the small files which the tests read, as seeds for the fuzzer."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import pytest

from ktmodels.data.readers import Source

_MOST_BYTES, _MOST_OF_A_TEST = 20_000, 3


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--keep-files", type=Path, required=True, help="The folder for the seeds.")


@pytest.fixture(autouse=True)
def _keep_files(request: pytest.FixtureRequest) -> Iterator[None]:
    made, seen = Source.__post_init__, Counter[tuple[str, bytes]]()

    def keep(source: Source) -> None:
        made(source)
        if len(source.content) <= _MOST_BYTES:
            seen[source.name, source.content] += 1

    with patch.object(Source, "__post_init__", keep):
        yield
    for name, content in sorted(seen, key=lambda file: len(file[1]))[-_MOST_OF_A_TEST:]:
        folder = request.config.getoption("keep_files") / hashlib.sha256(content).hexdigest()[:12]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / (Path(name).name[-50:] or "file")).write_bytes(content)
