"""A profile that someone has open."""

import asyncio
from collections.abc import Sequence

import pyarrow as pa

from npu_insight.errors import RequestError
from npu_insight.importing.importer import Importer, Load
from npu_insight.parsers.base import FoundProfile
from npu_insight.storage.health import Health
from npu_insight.storage.store import Store
from npu_insight.storage.table import Part, Table


class Card:
    """A profile's stores, by part. Asking for one starts the import, if need be, and waits for just that part."""

    def __init__(self, profile: FoundProfile, importer: Importer, rank_id: str | None = None) -> None:
        self.profile = profile
        self.rank_id = rank_id or profile.rank_id
        self.db_path = str(profile.handle)
        self.loads: list[Load] = []
        self._importer = importer
        self._nothing = Store(importer.memo)
        self.closed = False

    def start(self) -> None:
        if self.closed:
            raise RequestError("the profile was closed")
        for job in self.profile.jobs[len(self.loads) :]:
            self.loads.append(self._importer.acquire(job))

    def close(self) -> None:
        self.closed = True
        while self.loads:
            self._importer.release(self.loads.pop())

    async def store(self, part: Part) -> Store:
        """The store that holds this part; an empty one if the profile has no such data."""
        self.start()
        load = self.load(part) or self.load(part.home)
        return await load.store() if load else self._nothing

    async def table(self, table: Table, columns: Sequence[str] | None = None) -> pa.Table:
        return await (await self.store(table.part)).table(table, columns)

    def load(self, part: Part) -> Load | None:
        return next((load for load in self.loads if part in load.job.parts), None)

    async def wait(self, *, deferred: bool = True) -> None:
        """Until every part, with or without the deferred ones, has loaded or failed."""
        self.start()
        await asyncio.gather(*(load.wait() for load in self.loads if deferred or not load.job.deferred))

    @property
    def progress(self) -> float:
        loads = [load for load in self.loads if load.wanted.is_set()]
        return sum(load.progress * load.size for load in loads) / max(1, sum(load.size for load in loads))

    @property
    def span(self) -> tuple[int, int] | None:
        """The timeline's first and last time, once it has loaded; the memory records', if there is no timeline."""
        load = self._timed()
        return load.ready.span if load and load.ready else None

    async def wait_for_span(self) -> None:
        self.start()
        while (load := self._timed()) and not load.ready:
            await load.wait()

    def _timed(self) -> Load | None:
        return next(
            (load for part in (Part.TIMELINE, Part.MEMORY) if (load := self.load(part)) and not load.failure), None
        )

    def health(self, *, failures: bool = True) -> Health:
        """What is known so far, with or without the parts that failed whole."""
        health = Health()
        health.merge(self.profile.health)
        lost: dict[str, list[Part]] = {}
        for load in self.loads:
            if load.ready:
                health.merge(load.ready.health)
            elif load.failure and failures:
                lost.setdefault(str(load.failure), []).extend(load.job.parts)
        for cause, parts in lost.items():
            named = [part for part in parts if part.home is part or part.home not in parts]
            health.count(f"{' and '.join(named)} not loaded", 1, cause)
        return health
