"""Reporting on work while it is under way."""

import asyncio
from collections.abc import Awaitable, Callable

_SECONDS = 0.1


async def reporting(work: Awaitable[object], report: Callable[[], None]) -> None:
    """Wait for `work`, calling `report` every so often until it ends."""
    running = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([running], timeout=_SECONDS))[0]:
            report()
        await running
    finally:
        running.cancel()
