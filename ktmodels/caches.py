"""Caches of what is slow to work out, shared by all who browse at once."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

COURSES_CACHED = 16
_MISSING = object()
_caches: list[OrderedDict] = []
_lock = threading.Lock()


@dataclass
class _Slot:
    key: Hashable
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = _MISSING


def cached(
    most: int, by: Callable[..., Hashable] | None = None, *, one_per: Callable[..., Hashable] | None = None
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Like `lru_cache`, but of ten threads that want the same thing, one works it out and nine wait.

    `by` makes the key from the arguments, where the result depends on only a part of them. With `one_per`, a new
    value takes the place of the older one of its kind, so that one busy course can't push out the others.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        slots: OrderedDict[Hashable, _Slot] = OrderedDict()
        _caches.append(slots)

        @wraps(function)
        def remembered(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            key = by(*args, **kwargs) if by else (args, tuple(kwargs.items()))
            with _lock:
                place = one_per(*args, **kwargs) if one_per else key
                if place not in slots or slots[place].key != key:
                    slots[place] = _Slot(key)
                slot = slots[place]
                slots.move_to_end(place)
                while len(slots) > most:
                    slots.popitem(last=False)
            with slot.lock:
                if slot.value is _MISSING:
                    slot.value = function(*args, **kwargs)
                return slot.value

        return remembered

    return decorate


def forget_cached_data() -> None:
    """After a deletion, so that this process holds nothing of what was deleted."""
    with _lock:
        for slots in _caches:
            slots.clear()
    gc.unfreeze()  # The server froze what it read at its start.
