"""Tasks that run in the background, each for as long as its owner wants it."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Tasks:
    """Holds each task until it ends, as the event loop does not."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def wait(self) -> None:
        """Until those that are running now have ended, however they end."""
        await asyncio.gather(*self._running, return_exceptions=True)
