"""What was read or derived lately, kept in memory within a budget."""

import asyncio
import dataclasses
import sys
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar, cast

import msgspec

T = TypeVar("T")

BUDGET_BYTES = 384 << 20
_SAMPLE = 16


def weigh(value: object, depth: int = 6) -> int:
    """About how many bytes `value` holds. A long container is judged by its first items."""
    if isinstance(size := getattr(value, "nbytes", None), int):
        return size + 128
    if isinstance(value, msgspec.Raw):
        return len(value)
    if isinstance(value, msgspec.Struct):
        parts: Any = msgspec.structs.astuple(value)
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    else:
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    sample = [weigh(part, depth - 1) for part, _ in zip(parts, range(_SAMPLE * (depth > 0)), strict=False)]
    return sys.getsizeof(value) + (sum(sample) * len(parts) // len(sample) if sample else 0)


class Memo:
    """A least-recently-used cache. Callers that want the same missing value share one computation."""

    def __init__(self, budget: int = BUDGET_BYTES) -> None:
        self._budget = budget
        self._held = 0
        self._values: OrderedDict[Hashable, tuple[object, int]] = OrderedDict()
        self._running: dict[Hashable, asyncio.Event] = {}

    def peek(self, key: Hashable) -> Any | None:
        if (found := self._values.get(key)) is None:
            return None
        self._values.move_to_end(key)
        return found[0]

    def put(self, key: Hashable, value: object) -> None:
        self._drop(key)
        self._values[key] = (value, size := weigh(value))
        self._held += size
        while self._held > self._budget and len(self._values) > 1:
            self._drop(next(iter(self._values)))

    async def get(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        # If the caller that is computing fails or is cancelled, the next one in line takes over.
        while key in self._running:
            await self._running[key].wait()
        if key in self._values:
            return cast(T, self.peek(key))
        self._running[key] = asyncio.Event()
        try:
            value = await make()
            self.put(key, value)
            return value
        finally:
            self._running.pop(key).set()

    def forget(self, owner: object) -> None:
        """Drop every value whose key is a tuple that starts with `owner`."""
        for key in [key for key in self._values if isinstance(key, tuple) and key[0] is owner]:
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        self._held -= self._values.pop(key, (None, 0))[1]
