"""A run as one file: a zip of JSON and safetensors. Nothing in it is ever executed."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ktmodels.errors import UnusableFileError

FORMAT = "masterylens-run"
VERSION = 3
MANIFEST, DESCRIPTION, WEIGHTS = "manifest.json", "run.json", "weights.safetensors"
MOST_BYTES = {MANIFEST: 2**16, DESCRIPTION: 2**26, WEIGHTS: 2**29}

_FOREIGN = (
    "This is not a Mastery Lens run, or it was cut short. Choose a file downloaded from the Models page."
)
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class DamagedRunError(UnusableFileError):
    """Bytes that no version of Mastery Lens could open as a run."""


def pack(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    members = {
        DESCRIPTION: json.dumps(description, allow_nan=False).encode(),
        WEIGHTS: safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()}),
    }
    manifest = {"format": FORMAT, "version": VERSION, "sha256": _checksums(members)}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in {MANIFEST: json.dumps(manifest).encode(), **members}.items():
            # Weights hardly shrink, and a page would wait for them to be unpacked.
            method = zipfile.ZIP_STORED if name == WEIGHTS else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def unpack(data: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        manifest = json.loads(_read(archive, MANIFEST))
    except (KeyError, *_BROKEN_ZIP) as error:
        raise DamagedRunError(_FOREIGN) from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise DamagedRunError(_FOREIGN)
    try:
        if manifest["version"] > VERSION:
            raise UnusableFileError("This run comes from a newer Mastery Lens. Upgrade to open it.")
        members = {name: _read(archive, name) for name in (DESCRIPTION, WEIGHTS)}
        if _checksums(members) != manifest["sha256"]:
            raise ValueError("its checksum does not match")
        description = json.loads(members[DESCRIPTION], parse_constant=_refuse_constant)
        return description, safetensors.numpy.load(members[WEIGHTS])
    except (KeyError, TypeError, SafetensorError, *_BROKEN_ZIP) as error:
        raise damaged() from error


def with_renamed_digests(arrays: Mapping[str, np.ndarray], names: Mapping[str, str]) -> dict[str, np.ndarray]:
    """A run's `arrays` for classes and quizzes with new `names`. It knows those only by their digests."""
    from ktmodels.models.filter.sittings import digests  # Numba is slow to import.

    keys = dict(zip(digests(names).tolist(), digests(names.values()).tolist(), strict=True))
    renamed = dict(arrays)
    for name, values in arrays.items():
        if values.dtype == np.int64 and (found := np.isin(values, list(keys))).any():
            renamed[name] = values.copy()
            renamed[name][found] = [keys[key] for key in values[found].tolist()]
    return renamed


def damaged() -> DamagedRunError:
    return DamagedRunError("This run's file is damaged. Download it again, or train a new run.")


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > MOST_BYTES[name]:
        raise UnusableFileError(
            f"This file's {name} is too large for a run when unpacked. Choose a file from the Models page."
        )
    # Only these two methods stop unpacking at the size asked for, whatever the entry claims.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("its compression is not a run's")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _checksums(members: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}")
