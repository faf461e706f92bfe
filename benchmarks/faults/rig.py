"""What every scenario works with: an input, its right answers, and the checks that follow a fault."""

import asyncio
import contextlib
import random
import shutil
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks import servers
from npu_insight.errors import InsightError
from npu_insight.protocol.client import Client, CommandError

QUESTIONS: list[tuple[str, dict[str, Any]]] = [
    ("search/count", {"searchContent": "mat"}),
    ("search/slice", {"searchContent": "Relu", "index": 7}),
    ("search/all/slices", {"searchContent": "a", "current": 2, "pageSize": 20, "orderBy": "duration"}),
    ("unit/threadTraces", {"processId": "3264", "threadId": "1", "endTime": 10**8, "timePerPx": 10**5}),
    ("flow/categoryEvents", {"category": "async_npu", "endTime": 10**7, "timePerPx": 10**4}),
    ("unit/systemView", {"layer": "Python", "orderBy": "totalTime", "current": 1, "pageSize": 20}),
    ("operator/statistic", {"group": "Operator Type", "topK": 15, "current": 1, "pageSize": 10}),
    ("Memory/view/memoryUsage", {"type": "Overall"}),
]
PATIENCE_SECONDS = 120


class Rig:
    """`tally` counts answers, clear errors, and the three things that must not happen: wrong, crashes, leftovers."""

    def __init__(self, folder: Path, profile: Path, seed: int) -> None:
        self.home = folder / "home"
        self.cache = self.home / "cache"
        self.profile = profile
        self.random = random.Random(seed)
        self.tally: Counter[str] = Counter()
        self.right: list[Any] = []
        self.import_seconds = 0.0

    async def learn(self) -> None:
        """Take the right answers, and the time of an import, from a clean run."""
        async with self.server() as server, Client.connect(server.url) as client:
            begun = asyncio.get_running_loop().time()
            await client.open(self.profile)
            self.import_seconds = asyncio.get_running_loop().time() - begun
            self.right = [await client.call(*question) for question in QUESTIONS]

    def empty_cache(self) -> None:
        shutil.rmtree(self.cache / "stores", ignore_errors=True)

    def fault(self, kind: str, detail: object) -> None:
        self.tally[kind] += 1
        print(f"  {kind}: {detail!s:.300}")

    @contextlib.asynccontextmanager
    async def server(self, *, doomed: bool = False, **variables: str) -> AsyncIterator[servers.Running]:
        """A server that must live to the end, unless `doomed`, and whose workers must then end with it."""
        async with servers.start(self.home, **variables) as server:
            yield server
            if not doomed and not _alive(server.process):
                self.fault("crashes", (self.home / "output.txt").read_text()[-300:])
            family = server.family() if _alive(server.process) else []
        await self.expect_end(family)

    async def expect_end(self, processes: list[psutil.Process]) -> None:
        for _ in range(500):
            if not any(map(_alive, processes)):
                return
            await asyncio.sleep(0.02)
        self.fault("leftovers", processes)

    async def ask(self, client: Client, index: int, *, may_refuse: bool = False) -> None:
        """The answer must be the clean run's or, if it may be refused, an error that has a known cause."""
        try:
            answer = await asyncio.wait_for(client.call(*QUESTIONS[index]), PATIENCE_SECONDS)
        except CommandError as error:
            self.refused(error, may_refuse)
            return
        self.tally["answers"] += 1
        if answer != self.right[index]:
            self.fault("wrong", QUESTIONS[index][0])

    async def ask_all(self, client: Client, *, may_refuse: bool = False) -> None:
        for index in range(len(QUESTIONS)):
            await self.ask(client, index, may_refuse=may_refuse)

    def refused(self, error: CommandError, allowed: bool) -> None:
        if allowed and error.code != InsightError.code:
            self.tally["clear errors"] += 1
        else:
            self.fault("wrong", error)

    async def expect_recovery(self, server: servers.Running) -> None:
        """Opening the profile anew gives every right answer, and no scratch folder stays."""
        async with Client.connect(server.url) as client:
            await asyncio.wait_for(client.open(self.profile), PATIENCE_SECONDS)
            await self.ask_all(client)
        for _ in range(250):
            if not (left := [path for path in (self.cache / "building").glob("*") if path.is_dir()]):
                return
            await asyncio.sleep(0.02)
        self.fault("leftovers", left)


def _alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
