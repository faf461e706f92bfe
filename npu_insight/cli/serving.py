"""Runs a server until it is told to stop. Both scripts come here once they are listening."""

import asyncio
import contextlib
import gc
import logging
import logging.handlers
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from npu_insight.importing.pool import WorkerPool
from npu_insight.process import keep_lean
from npu_insight.protocol.access import Access

_LOG_FILES = 3


def start_logging(level: str = "INFO", folder: Path | None = None, size: int = 32 << 20) -> None:
    """Warnings go to standard error. With a folder, all of `level` and above goes to a file there too."""
    root = logging.getLogger("npu_insight")
    root.setLevel(logging.getLevelNamesMapping().get(level.upper(), logging.INFO))
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    if folder:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path = folder / "profiler_server.log"
            handlers.append(logging.handlers.RotatingFileHandler(path, "a", size, _LOG_FILES, "utf-8"))
            handlers[0].setLevel(logging.WARNING)
        except OSError as error:
            print(f"logging here instead of in {folder}: {error.strerror}", file=sys.stderr)
    for handler in handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        root.addHandler(handler)


def run_server(
    sockets: Sequence[socket.socket],
    access: Access,
    on_ready: Callable[[], None],
    *,
    opened: Path | None = None,
    frontend: Path | None = None,
    record: Path | None = None,
) -> None:
    """Clients that connect while the libraries load wait in the listening sockets' queues."""
    keep_lean()
    pool = WorkerPool.warmed(yielding=True)

    from npu_insight.importing import preload  # noqa: F401
    from npu_insight.importing.importer import Importer
    from npu_insight.service import serving

    async def run() -> None:
        stop = asyncio.Event()
        with contextlib.suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        importer = Importer(pool=pool)
        async with serving(sockets, access, importer=importer, opened=opened, frontend=frontend, record=record):
            gc.freeze()
            on_ready()
            await stop.wait()

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run())
