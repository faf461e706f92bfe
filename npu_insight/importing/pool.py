"""Worker processes.

`ProcessPoolExecutor` does not serve here: it runs a script's top level again in each worker, its workers outlive
a parent that was killed, one worker's death fails every task, and a running task cannot be stopped.
"""

import contextlib
import functools
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from npu_insight.importing.worker import receive, send

T = TypeVar("T")

MAX_WORKERS = 8
_NICENESS = 10
_START = "import sys; sys.path[:] = {path!r}; from npu_insight.importing.worker import main; main({preload!r})"


# glibc would give the heap back after each piece of a trace and fault it in again, at a tenth of the import's time.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(32 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}


class WorkerDied(Exception):
    """The process that ran a task ended before the task did."""


def default_workers() -> int:
    chosen = os.environ.get("NPU_INSIGHT_WORKERS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(chosen)) if chosen.isdecimal() else min(cores, MAX_WORKERS)


class _Worker:
    """A process that is started when needed, and again after its death."""

    def __init__(self, preload: Sequence[str], yielding: bool) -> None:
        self._preload, self._yielding = list(preload), yielding
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START.format(path=sys.path, preload=self._preload)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**_ALLOCATOR, **os.environ},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            if self._yielding and sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, self._process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
        return self._process

    def call(self, message: bytes, on_progress: Callable[[float], None]) -> Any:
        process = self.start()
        assert process.stdin and process.stdout
        try:
            send(process.stdin, message)
            while (reply := pickle.loads(receive(process.stdout)))[0] is None:
                on_progress(reply[1])
            return reply
        except (EOFError, OSError, ValueError):
            self.stop()
            raise WorkerDied(
                f"a worker process ended with status {process.wait()}; it was killed, or ran out of memory"
            ) from None

    def kill(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:
                process.kill()


class WorkerPool(Executor):
    """An executor whose workers import `preload` as they start. `yielding` ones give way to the server's answers."""

    def __init__(self, size: int | None = None, preload: Sequence[str] = (), *, yielding: bool = False) -> None:
        self.size = size or default_workers()
        self._workers = [_Worker(preload, yielding) for _ in range(self.size)]
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._busy: dict[Future[Any], _Worker] = {}
        self._threads = ThreadPoolExecutor(self.size, thread_name_prefix="worker")
        for worker in self._workers:
            self._idle.put(worker)

    @classmethod
    def warmed(cls, *, yielding: bool = False) -> "WorkerPool":
        """A pool whose processes start now and load the parsers, so that the first import does not wait for them."""
        pool = cls(preload=["npu_insight.importing.preload"], yielding=yielding)
        for worker in pool._workers:
            worker.start()
        return pool

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self.watch(functools.partial(fn, *args, **kwargs), lambda fraction: None)

    def watch(self, call: Callable[[], T], on_progress: Callable[[float], None]) -> Future[T]:
        """Submit a call. What it gives to `worker.report_progress` reaches `on_progress`, on another thread."""
        future: Future[T] = Future()
        self._threads.submit(self._run, future, call, on_progress)
        return future

    def abort(self, future: Future[Any]) -> None:
        """Cancel a task, killing its worker if it has begun."""
        if not future.cancel() and (worker := self._busy.pop(future, None)):
            worker.kill()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._threads.shutdown(wait=False)
        for future in list(self._busy):
            self.abort(future)
        self._threads.shutdown(wait=wait)
        for worker in self._workers:
            worker.stop()

    def _run(self, future: Future[Any], call: object, on_progress: Callable[[float], None]) -> None:
        if not future.set_running_or_notify_cancel():
            return
        self._busy[future] = worker = self._idle.get()
        try:
            succeeded, value = worker.call(pickle.dumps(call, pickle.HIGHEST_PROTOCOL), on_progress)
        except Exception as error:
            succeeded, value = False, error
        if self._busy.pop(future, None) is None:
            worker.kill()  # `abort` is about to: it must not hit the worker's next task
        self._idle.put(worker)
        (future.set_result if succeeded else future.set_exception)(value)
