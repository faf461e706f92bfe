"""Keeps long computations off the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

INLINE_ROWS = 50_000
BYTES_PER_ROW = 16
"""Decoding this many bytes is about as much work as a row."""


async def compute(rows: int, work: Callable[[], T]) -> T:
    """Run array `work` over about `rows` rows: at once when that takes a few milliseconds at most, else on a thread."""
    return work() if rows <= INLINE_ROWS else await asyncio.to_thread(work)
