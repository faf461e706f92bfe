"""The Memory page."""

from npu_insight.analysis.memory_curves import overall_curve
from npu_insight.importing.card import Card
from npu_insight.queries.memory import MemorySource
from npu_insight.storage.tables.memory import ALLOCATIONS


async def prepare(card: Card) -> None:
    """Read what the page asks for first."""
    source = await MemorySource.of(card)
    await source.curve(overall_curve)
    await source.table(ALLOCATIONS)
