"""FORGET-SE, a public data set of weekly software engineering quizzes, fetched from its authors."""

import hashlib
import time
from dataclasses import replace
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import urlopen

from ktmodels.data.readers import Reading, ReadOptions, Source, read_sheet, read_table
from ktmodels.errors import UserError

NAME = "FORGET-SE"
HOME = "https://github.com/alyssa-sha/FORGET-SE"
CREDIT = f"{NAME} is by Sha, Nunes and Chen (ICSE-SEET 2026), under the licence CC BY 4.0: {HOME}"
URL = (
    "https://raw.githubusercontent.com/alyssa-sha/FORGET-SE/"
    "012f4ca56155140f5e5017dd336e4f9a5c5f249c/forget_se.csv"
)
SHA256 = "7aefdfeb3f68614b07b6953bd101d2252b675ba8bc19d159c6664174bf3ec9a3"
TIMEOUT_SECONDS = 30
MAX_BYTES = 1024**2

# In the order of the file's `sequence_id`, from 1.
CONCEPTS = (
    "Git",
    "Design Patterns",
    "Software Testing",
    "Data Structures",
    "Android",
    "Tokeniser & Parser",
    "Persistent Data",
    "Refactoring",
    "Design by Contract",
    "Intellectual Property",
)
_MAPPING = {"student": "user_id", "question": "qid", "concepts": "sequence_id", "timestamp": "log_id"}
_DATES_NOTE = "Its authors de-identified the dates, so they fall in 1970 and are not those of the course."


def download(url: str = URL) -> Reading:
    content = _fetch(url)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise UserError(
            f"The download is not the published {NAME} file: its checksum differs, so nothing was imported. "
            f"A sign-in page of the network may have answered instead. Try again, or get it from {HOME}."
        )
    sheet = read_sheet(Source("forget_se.csv", content))
    names = {str(number): name for number, name in enumerate(CONCEPTS, 1)}
    named = replace(sheet, cells=sheet.cells.replace({"sequence_id": names}))
    reading = read_table(named, "answers", ReadOptions(mapping=_MAPPING))
    return replace(reading, notes=[CREDIT, _DATES_NOTE, *reading.notes])


def _fetch(url: str) -> bytes:
    """Stops just past the size limit; the checksum then refuses what came."""
    content, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            while len(content) <= MAX_BYTES and (block := response.read1(65_536)):
                content += block
                # The socket's time-out is for each read, so it would never end a trickle.
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError):
            error.close()
        raise UserError(
            f"{NAME} could not be downloaded ({getattr(error, 'reason', error)}). Check the internet "
            f"connection and try again, or get forget_se.csv from {HOME}."
        ) from error
    return content
