"""Builds stores on a Dask cluster whose machines see the inputs and the cache at the same paths."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from npu_insight.errors import InsightError, StorageError
from npu_insight.importing.build import build, store_key
from npu_insight.parsers.base import Job
from npu_insight.storage.cache import Cache

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


def build_on_cluster(jobs: Sequence[Job], cache: Cache, scheduler: str) -> Iterator[tuple[Job, str]]:
    """Each job as it ends, with the cause if it failed. Dask runs a dead worker's job again on another."""
    try:
        import distributed
    except ImportError:
        raise InsightError('--scheduler needs the extra `cluster`: pip install ".[cluster]"') from None
    dask: Any = distributed
    try:
        client = dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InsightError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with contextlib.closing(client):
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InsightError(f"the Dask scheduler at {scheduler} has no workers") from None
        futures = {client.submit(_build_and_trim, job, cache, pure=False): job for job in jobs}
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                _check_visible(futures[future], future.result(), cache)
                yield futures[future], ""
            except Exception as error:
                yield futures[future], str(error) or type(error).__name__
    cache.sweep()


def _build_and_trim(job: Job, cache: Cache) -> str:
    cache.trim(keep={key := build(job, cache)})
    return key


def _check_visible(job: Job, key: str, cache: Cache) -> None:
    if key != store_key(job):
        raise StorageError(f"a worker runs another release of npu-insight, or sees another {job.files[0]}")
    if not cache.touch(key):
        raise StorageError(f"the worker's store is not in {cache.root}: set NPU_INSIGHT_CACHE to a shared folder")
