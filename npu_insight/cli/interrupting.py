"""Ctrl-C during a query."""

import contextlib
import signal
import socket
import threading
from collections.abc import Iterator

from npu_insight.background import cancel_all


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB runs no signal handler while it waits for a scan, and so for an import: a thread hears of it instead.

    The error that DuckDB then raises becomes a `KeyboardInterrupt`.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    interrupted = threading.Event()

    def watch() -> None:
        with reader:
            while heard := reader.recv(1):
                if heard[0] == signal.SIGINT:
                    interrupted.set()
                    cancel_all()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    before = signal.set_wakeup_fd(writer.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        writer.close()
        watcher.join()
        if interrupted.is_set():
            raise KeyboardInterrupt from None
