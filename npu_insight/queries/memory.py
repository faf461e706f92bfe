"""A card's memory: its tables, curves and peaks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from npu_insight.analysis.devices import on_device
from npu_insight.analysis.memory_curves import Curve, Records
from npu_insight.analysis.memory_peaks import component_peaks
from npu_insight.arrays.types import Mask
from npu_insight.compute import compute
from npu_insight.errors import RequestError
from npu_insight.importing.card import Card
from npu_insight.storage.store import Store
from npu_insight.storage.table import Part, Table
from npu_insight.storage.tables.memory import MEMORY_RECORDS, MODULE_MEMORY, PRECISION, STATIC_MEMORY, Precision
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane, Slices

_GRAPH_ENGINE = "cann::"


@dataclass(frozen=True)
class MemorySource:
    """One card's memory."""

    store: Store
    device: str

    @classmethod
    async def of(cls, card: Card) -> "MemorySource":
        return cls(await card.store(Part.MEMORY), card.profile.device_id)

    @property
    def origin(self) -> int:
        """The time at which its curves start."""
        return self.store.span[0] if self.store.span else 0

    async def precision(self) -> Precision:
        return await self.store.document(PRECISION, Precision) or Precision()

    async def table(self, table: Table, columns: Sequence[str] | None = None) -> tuple[pa.Table, Mask]:
        """A table, and which of its rows are the card's."""
        rows = await self.store.table(table, columns and ["device_id", *columns])
        return rows, on_device(rows["device_id"], self.device)

    async def graph_ids(self) -> list[str]:
        ids = (await self.store.table(STATIC_MEMORY, ["graph_id"])).column(0)
        return [each or "" for each in ids.unique().to_pylist()]

    async def curve(self, draw: Callable[[Records], Curve], process_shift: int = 0) -> Curve:
        """One of the curves of `analysis.memory_curves`."""

        async def build() -> Curve:
            table, own = await self.table(MEMORY_RECORDS)
            records = Records(table, own, self.origin, (await self.precision()).process_time_digits, process_shift)
            return await compute(len(table), lambda: draw(records))

        return await self.store.memo((draw, self.device, process_shift), build)

    async def component_peaks(self, at_least: float = 0) -> pa.Table:
        """The first sample at its peak, for each CANN component that reserved so many bytes."""

        async def find() -> pa.Table:
            samples, own = await self.table(MODULE_MEMORY)
            return await compute(len(own), lambda: component_peaks(samples.filter(own), at_least))

        return await self.store.memo((component_peaks, self.device, at_least), find)


async def allocating_slices(timeline: Timeline, name: str, time: int) -> tuple[Lane, Slices]:
    """The slices of this name that were running at this time, the outermost first, and their lane."""
    found = await timeline.slice_at(name, time) or await timeline.slice_at(name.removeprefix(_GRAPH_ENGINE), time)
    if found is None:
        raise RequestError(f"no slice named {name!r} was running when this block was allocated")
    lane, innermost = found
    running = await timeline.slices(lane, time, time)
    return lane, running[running.name == innermost.name[0]]
