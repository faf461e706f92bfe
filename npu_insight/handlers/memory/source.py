"""A card's memory tables, and what kind they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from npu_insight.analysis.devices import on_device
from npu_insight.analysis.paging import Mask, equals
from npu_insight.handlers.baseline import compared_cards
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.common import CardParams
from npu_insight.protocol.types.compared import ComparedPageParams, ComparedParams
from npu_insight.protocol.types.memory import Framework, GraphKind, MemoryFramework, MemoryKind
from npu_insight.storage.store import Store
from npu_insight.storage.table import Part, Table
from npu_insight.storage.tables.memory import MEMORY_RECORDS, PRECISION, STATIC_MEMORY, Precision


@dataclass(frozen=True)
class Source:
    """One card's memory."""

    store: Store
    device: str

    @classmethod
    async def of(cls, card: Card) -> "Source":
        return cls(await card.store(Part.MEMORY), card.profile.device_id)

    @property
    def origin(self) -> int:
        """The time that is 0 on the page."""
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


async def sources(workspace: Workspace, params: ComparedParams | ComparedPageParams) -> list[Source]:
    """The card's memory and, in a comparison, the baseline's."""
    return [await Source.of(card) for card in compared_cards(workspace, params)]


@command("Memory/view/type")
async def memory_type(workspace: Workspace, params: CardParams) -> MemoryKind:
    """Whether the card has static graphs, and their ids."""
    source = await Source.of(workspace.card(params.rank_id, params.db_path))
    # The front end asks for nothing else until this is answered, so a damaged table must not fail it.
    ids = await source.graph_ids() if source.store.rows(STATIC_MEMORY) else []
    return MemoryKind(GraphKind.STATIC if ids else GraphKind.DYNAMIC, ids)


@command("Memory/view/resourceType")
async def resource_type(workspace: Workspace, params: CardParams) -> MemoryFramework:
    """Whether the records are PyTorch's or MindSpore's."""
    store = await workspace.card(params.rank_id, params.db_path).store(Part.MEMORY)
    if store.rows(MEMORY_RECORDS) and equals((await store.table(MEMORY_RECORDS, ["component"]))[0], "MindSpore").any():
        return MemoryFramework(Framework.MINDSPORE)
    return MemoryFramework(Framework.PYTORCH)
