"""Fills the cache ahead of time, for any number of profiles."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

from npu_insight.errors import InsightError
from npu_insight.importing.card import Card
from npu_insight.importing.importer import SPREAD_JOBS, Importer
from npu_insight.parsers.base import FoundProfile
from npu_insight.storage.health import Health


@dataclass
class Result:
    """How one profile's import went."""

    profile: FoundProfile
    failures: list[str] = field(default_factory=list)
    health: Health = field(default_factory=Health)


class Batch:
    """Imports profiles a few at a time, and closes each when it is done, so that memory does not grow with them."""

    def __init__(self, profiles: list[FoundProfile], importer: Importer, on_result: Callable[[Result], None]) -> None:
        self._cards = [Card(profile, importer) for profile in profiles]
        self._slots = asyncio.Semaphore(importer.pool.size + SPREAD_JOBS)
        self._on_result = on_result

    @property
    def progress(self) -> float:
        return sum(1 if card.closed else card.progress for card in self._cards) / len(self._cards)

    async def run(self) -> None:
        await asyncio.gather(*map(self._import, self._cards))

    async def _import(self, card: Card) -> None:
        async with self._slots:
            with contextlib.closing(card):
                try:
                    await card.wait()
                    failures = [str(load.failure) for load in card.loads if load.failure]
                except InsightError as error:
                    failures = [str(error)]
                self._on_result(Result(card.profile, failures, card.health(failures=False)))
