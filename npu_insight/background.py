"""Lets blocking code use our asynchronous code, even on a thread whose own event loop is running."""

import asyncio
import functools
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    # Threads inherit the daemon flag, so an open store does not keep the program from ending either.
    threading.Thread(target=loop.run_forever, name="npu-insight", daemon=True).start()
    return loop


def _forget_loop() -> None:
    """A forked child has the loop, but not the thread that runs it."""
    global _starting
    _starting = threading.Lock()
    _loop.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_loop)


def cancel_all() -> None:
    """End all work on the background loop, whichever thread waits for it."""

    def cancel() -> None:
        for task in asyncio.all_tasks():
            task.cancel()

    _loop().call_soon_threadsafe(cancel)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the one background loop, and wait for its result."""
    with _starting:
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()
