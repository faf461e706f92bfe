"""The pages of a kernel profile: Source, Details and Cache."""

import contextlib

from npu_insight.errors import InsightError
from npu_insight.handlers.source import code, details, memory
from npu_insight.importing.card import Card
from npu_insight.storage.table import Part


async def prepare(card: Card) -> None:
    """Read what the pages will ask for first. A damaged block is left for its own request to report."""
    for page in (details, memory, code):
        with contextlib.suppress(InsightError):
            await page.prepare(await card.store(Part.OPERATOR))
