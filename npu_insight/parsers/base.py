"""What finders return, and what parsers are given."""

import collections
import enum
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from npu_insight.storage.health import Health
from npu_insight.storage.table import Part

A = TypeVar("A")
T = TypeVar("T")

OUTPUT_FOLDERS = ("ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output")
"""Where exporters write, within the folder of a run."""
KERNEL_FILE = "visualize_data.bin"


@dataclass(frozen=True)
class Job:
    """One run of one parser, which gives one store.

    The store is keyed by all of this and by the state of `files`, so a parser reads no other file.
    """

    parser: str
    """`module:function`; the function takes this job, a `StoreWriter` and a `Context`."""
    parts: tuple[Part, ...]
    files: tuple[Path, ...]
    options: dict[str, Any] = field(default_factory=dict)
    """Plain JSON values."""
    spread: bool = False
    """A parser runs in one worker process, unless it spreads: then it runs on a thread of the calling process,
    where it must stay light, and hands its heavy work to `Context.map`."""
    deferred: bool = False
    """Whether a page can be shown without it. It then starts when someone waits for it, not when its card opens."""


class Kind(enum.Enum):
    """The family of a profile, which decides the pages that a front end offers."""

    OPERATOR = "operator"
    SIMULATION = "simulation"
    TRACE = "trace"
    DATABASE = "database"


@dataclass
class FoundProfile:
    """One rank, device or kernel run, as a finder sees it before anything is parsed. It becomes a card."""

    kind: Kind
    path: Path
    """The file or folder that stands for it in the project tree."""
    handle: Path
    """The name by which front ends refer to it. No such file need exist."""
    rank_id: str
    """Its name among the cards; discovery adds a suffix where two are alike."""
    jobs: tuple[Job, ...]
    name: str = ""
    """Its name for people, where that is not `rank_id`."""
    host: str = ""
    device_id: str = ""
    cluster: str = ""
    directory: str = ""
    """The folder name that its card shows."""
    kernels_id: str = ""
    """The name under which its kernels are announced, where that is not `rank_id`."""
    memory_tables: int = 0
    """How many of the four memory tables have rows: what one export of a run most often lacks against another."""
    damage: str = ""
    """Why its import is bound to fail, where the finder knows. Another format of the same run is then read."""
    health: Health = field(default_factory=Health)
    """What the finder can already tell; it reaches the user with the import's response."""

    @property
    def identity(self) -> str:
        """What tells it from every other profile, in any project. Users' aliases are stored under it."""
        return f"{self.handle}#{self.device_id}"

    @property
    def run_path(self) -> Path:
        """The file or folder that people know the run by."""
        return self.path.parent if self.path.name in (*OUTPUT_FOLDERS, KERNEL_FILE) else self.path

    def is_under(self, path: Path) -> bool:
        """Whether opening `path` may have found it. A database, or a device's folder, lies within its own path."""
        return self.path.is_relative_to(path) or self.handle.is_relative_to(path)

    def provides(self, part: Part) -> bool:
        return any(part in job.parts for job in self.jobs)


@dataclass(frozen=True)
class Listing:
    """What a finder looks at: a folder's entries, in order, or just the one file that the user named."""

    folder: Path
    files: list[str]
    folders: list[str]
    named: bool = False
    """Whether `files` is the file that the user named, so that its content decides, not its name."""


def natural(name: str) -> list[tuple[str, int]]:
    """A sort key that puts `rank2` before `rank10`."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d{0,30})", name.lower())]


def rank_beside(folder: Path) -> str:
    """The rank that a framework's profiler noted beside this output folder, if any."""
    names = (re.fullmatch(r"profiler_info_(\d+)\.json", path.name) for path in folder.parent.glob("profiler_info_*"))
    return min((match[1] for match in names if match), default="")


@dataclass
class Context:
    """A parser's means to spread work and to report progress."""

    scratch: Path
    """An empty folder on the cache's disk, removed afterwards."""
    executor: Executor | None = None
    workers: int = 1
    on_progress: Callable[[float], None] = lambda fraction: None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def progress(self, fraction: float) -> None:
        """Say how much of the job is done, from 0 to 1. A cancelled import ends here."""
        self._stop_if_cancelled()
        self.on_progress(fraction)

    def map(self, function: Callable[[A], T], items: Iterable[A]) -> Iterator[T]:
        """Like `map`, in worker processes if there are any. Only a few items are under way at a time."""
        if self.executor is None:
            for item in items:
                self._stop_if_cancelled()
                yield function(item)
            return
        running: collections.deque[Future[T]] = collections.deque()
        try:
            for item in items:
                self._stop_if_cancelled()
                running.append(self.executor.submit(function, item))
                if len(running) > 3 * self.workers:
                    yield running.popleft().result()
            while running:
                self._stop_if_cancelled()
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()

    def _stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError
