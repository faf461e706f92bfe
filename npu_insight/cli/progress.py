"""The progress of an import, on standard error if that is a terminal."""

import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar:
    """It appears when first called with the fraction done, from any thread, and is gone for good once closed."""

    def __init__(self) -> None:
        self._wanted = sys.stderr.isatty()
        self._bar: Progress | None = None
        self._lock = threading.Lock()

    def __call__(self, fraction: float) -> None:
        with self._lock:
            if self._wanted:
                self._bar = self._bar or _started()
                self._bar.update(self._bar.task_ids[0], completed=fraction)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._wanted = False
            if self._bar:
                self._bar.stop()


def _started() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
    bar.add_task("Importing", total=1)
    bar.start()
    return bar
