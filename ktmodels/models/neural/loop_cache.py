"""numba renews a compiled loop's cache when the loop's own file changes, but not when one that it calls does."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

_Loop = TypeVar("_Loop", bound=Callable[..., Any])


def renewed_with(*called: Any) -> Callable[[_Loop], _Loop]:
    """Goes under `@compiled()`. The cache is named after the loop, so this puts those files' hash in its name."""
    sources = b"".join(Path(inspect.getfile(function.py_func)).read_bytes() for function in called)

    def renamed(loop: _Loop) -> _Loop:
        loop.__qualname__ += f"_{hashlib.sha256(sources).hexdigest()[:12]}"
        return loop

    return renamed
