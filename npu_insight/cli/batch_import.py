"""Runs `npu-insight import`, and shows its progress and health."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from npu_insight.cli.progress import ProgressBar
from npu_insight.cli.terminal import say, tell
from npu_insight.errors import InputError
from npu_insight.importing.ahead import Batch, Result
from npu_insight.importing.build import store_key
from npu_insight.importing.cluster import build_on_cluster
from npu_insight.importing.importer import Importer
from npu_insight.importing.pool import WorkerPool
from npu_insight.importing.progress import reporting
from npu_insight.parsers.base import FoundProfile
from npu_insight.parsers.discovery import absolute, discover
from npu_insight.storage.cache import Cache
from npu_insight.text import printable


def import_paths(paths: list[Path], scheduler: str, pool: WorkerPool) -> bool:
    """Import all under these paths, printing how each went. False if any failed."""
    profiles: list[FoundProfile] = []
    failures: list[str] = []
    for path in paths:
        try:
            found = discover(absolute(path))
            profiles += found.profiles
            failures += found.health.lines()
        except InputError as error:
            failures.append(str(error))

    def report(result: Result) -> None:
        failures.extend(result.failures)
        state = "failed" if result.failures else "with losses" if result.health.lines(warnings_only=True) else "ok"
        say(f"{printable(result.profile.path)}: {state}")
        for line in result.health.lines():
            say(f"  {printable(line)}")

    with ProgressBar() as advance:
        if scheduler and profiles:
            profiles = _build_remotely(profiles, scheduler, advance, report)
        if profiles:
            asyncio.run(_import(profiles, pool, advance, report))
    if not failures and (gone := _trimmed(profiles)):
        failures.append(f"the cache is too small to keep {gone} of these profiles: raise NPU_INSIGHT_CACHE_GB")
    for failure in dict.fromkeys(failures):
        tell(failure)
    return not failures


def _trimmed(profiles: list[FoundProfile]) -> int:
    cache = Cache.default()
    return sum(not all(cache.path(store_key(job)).exists() for job in profile.jobs) for profile in profiles)


async def _import(
    profiles: list[FoundProfile], pool: WorkerPool, advance: ProgressBar, report: Callable[[Result], None]
) -> None:
    async with contextlib.aclosing(Importer(pool=pool)) as importer:
        batch = Batch(profiles, importer, report)
        await reporting(batch.run(), lambda: advance(batch.progress))


def _build_remotely(
    profiles: list[FoundProfile], scheduler: str, advance: ProgressBar, report: Callable[[Result], None]
) -> list[FoundProfile]:
    """Report the profiles that failed, and give the others, whose stores are then in the cache."""
    jobs = [job for profile in profiles for job in profile.jobs]
    causes = {}
    for job, cause in build_on_cluster(jobs, Cache.default(), scheduler):
        causes[id(job)] = cause
        advance(len(causes) / len(jobs))
    results = [Result(each, [causes[id(job)] for job in each.jobs if causes[id(job)]]) for each in profiles]
    for result in results:
        if result.failures:
            report(result)
    return [result.profile for result in results if not result.failures]
