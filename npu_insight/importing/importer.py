"""Shares imports and open stores among all who want them."""

import asyncio
import contextlib
import functools
import logging
import threading
import time
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor

from npu_insight.errors import InputError, InsightError, RequestError, StorageError
from npu_insight.importing.build import build, store_key
from npu_insight.importing.pool import WorkerDied, WorkerPool
from npu_insight.importing.worker import report_progress
from npu_insight.parsers.base import Context, Job
from npu_insight.process import give_back_memory
from npu_insight.storage.cache import Cache
from npu_insight.storage.memo import Memo
from npu_insight.storage.store import Store
from npu_insight.tasks import Tasks

log = logging.getLogger(__name__)
logging.getLogger("npu_insight").addHandler(logging.NullHandler())  # failures are raised; only a server logs them

SMALL_BYTES = 3 << 20
"""Inputs up to this size are parsed on a thread, sooner than a process could start."""
SPREAD_JOBS = 2
"""One job's workers keep the cores busy while another job sorts and writes. More would only take memory."""
_TRIM_SECONDS = 2


class Load:
    """One job on its way to an open store."""

    def __init__(self, job: Job, key: str, cached: bool) -> None:
        self.job = job
        self.key = key
        self.cached = cached
        self.size = sum(path.stat().st_size for path in job.files)
        self.progress = 0.0
        self.users = 0
        self.task: asyncio.Task[None] | None = None
        self._outcome: Store | InsightError | None = None
        self._settled = asyncio.Event()
        self.wanted = asyncio.Event()
        """A deferred job is not built before this."""
        if not job.deferred:
            self.wanted.set()

    @property
    def ready(self) -> Store | None:
        return self._outcome if isinstance(self._outcome, Store) else None

    @property
    def failure(self) -> InsightError | None:
        return self._outcome if isinstance(self._outcome, InsightError) else None

    def advance(self, fraction: float) -> None:
        self.progress = fraction

    def settle(self, outcome: Store | InsightError) -> None:
        self._outcome, self.progress = outcome, 1.0
        self._settled.set()

    async def wait(self) -> None:
        """Until it has loaded or failed. This starts a deferred job."""
        self.wanted.set()
        await self._settled.wait()

    async def store(self) -> Store:
        """The store, once it is there. Raises the cause if the import failed."""
        await self.wait()
        if isinstance(self._outcome, Store):
            return self._outcome
        assert self._outcome is not None
        raise self._outcome.with_traceback(None)


class Importer:
    """Each job is imported once, however many want it, and given up when the last of them lets go."""

    def __init__(self, cache: Cache | None = None, pool: WorkerPool | None = None) -> None:
        self.cache = cache or Cache.default()
        self.pool = pool or WorkerPool()
        self.memo = Memo()
        self._loads: dict[str, Load] = {}
        self._tasks = Tasks()
        self._slots = asyncio.Semaphore(self.pool.size + SPREAD_JOBS)
        self._spread_slots = asyncio.Semaphore(SPREAD_JOBS)
        self._small_slots = asyncio.Semaphore(SPREAD_JOBS)
        self._threads = ThreadPoolExecutor(2 * SPREAD_JOBS, thread_name_prefix="import")
        self._building, self._trimmed = 0, time.monotonic()
        self.cache.sweep()

    def acquire(self, job: Job) -> Load:
        """Start the job, or join it. Each call needs its `release`."""
        key = store_key(job)
        load = self._loads.get(key)
        if load is None or load.failure or (load.ready and load.ready.damaged):
            load = self._loads[key] = Load(job, key, self.cache.touch(key))
            load.task = self._tasks.spawn(self._hold(load))
        load.users += 1
        return load

    def release(self, load: Load) -> None:
        load.users -= 1
        if load.users == 0 and load.task:
            load.task.cancel()
            load.settle(RequestError("the profile was closed"))
            if self._loads.get(load.key) is load:
                del self._loads[load.key]

    async def aclose(self) -> None:
        for load in self._loads.values():
            if load.task:
                load.task.cancel()
        await self._tasks.wait()
        self.pool.shutdown()
        self._threads.shutdown()
        self.cache.sweep()

    async def _hold(self, load: Load) -> None:
        """Open the store, and keep it open until this task is cancelled."""
        try:
            store = await self._open(load)
        except Exception as error:
            known = isinstance(error, InsightError)
            log.warning("import of %r failed: %r", str(load.job.files[0]), error, exc_info=not known)
            load.settle(error if isinstance(error, InsightError) else _unexpected(load.job, error))
            self.cache.sweep()
            return
        try:
            load.settle(store)
            await asyncio.Event().wait()
        finally:
            await store.close()

    async def _open(self, load: Load) -> Store:
        if load.cached:
            with contextlib.suppress(StorageError):  # damaged or just trimmed: build it again
                return await Store.open(self.cache.path(load.key), self.memo)
        try:
            return await self._build_and_open(load)
        except (StorageError, WorkerDied):
            # Once more: another process may have trimmed the cache before we opened the store, or killed a worker.
            return await self._build_and_open(load)

    async def _build_and_open(self, load: Load) -> Store:
        await load.wanted.wait()
        self._building += 1
        try:
            # The rows of a later input would not be those of the card's other parts.
            if store_key(load.job) != load.key or await self._build(load) != load.key:
                raise InputError(f"{load.job.files[0]} has changed since it was opened: open it again")
            return await Store.open(self.cache.path(load.key), self.memo)
        finally:
            self._building -= 1
            self._trim()

    def _trim(self) -> None:
        """After the last of the builds under way, and now and then before. The stores in use here stay."""
        if not self._building or time.monotonic() > self._trimmed + _TRIM_SECONDS:
            self._trimmed = time.monotonic()
            self._threads.submit(self.cache.trim, ChainMap(dict(self._loads), self._loads))  # now, or by then

    async def _build(self, load: Load) -> str:
        compressed = any(path.suffix == ".gz" for path in load.job.files)
        if load.size <= SMALL_BYTES and not compressed:
            async with self._small_slots:
                return await self._build_on_thread(load, None)
        # Someone waits for a deferred job, of a card that is shown already: it goes before the cards still to come.
        async with contextlib.nullcontext() if load.job.deferred else self._slots:
            if load.job.spread:
                async with self._spread_slots:
                    return await self._build_on_thread(load, self.pool)
            context = functools.partial(Context, on_progress=report_progress)
            future = self.pool.watch(functools.partial(build, load.job, self.cache, context), load.advance)
            try:
                return await asyncio.wrap_future(future)
            except asyncio.CancelledError:
                self.pool.abort(future)
                self.cache.sweep()
                raise

    async def _build_on_thread(self, load: Load, pool: WorkerPool | None) -> str:
        cancelled = threading.Event()
        context = functools.partial(
            Context, executor=pool, workers=pool.size if pool else 1, on_progress=load.advance, cancelled=cancelled
        )
        try:
            return await asyncio.wrap_future(self._threads.submit(build, load.job, self.cache, context))
        finally:
            cancelled.set()
            if pool:
                self._threads.submit(give_back_memory)


def _unexpected(job: Job, error: Exception) -> InputError:
    return InputError(f"cannot import {job.files[0]}: {type(error).__name__}: {error}")
