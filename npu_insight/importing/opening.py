"""Opening profiles without a server."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from npu_insight.importing.card import Card
from npu_insight.importing.importer import Importer
from npu_insight.parsers.discovery import absolute, discover


async def find_cards(path: str | os.PathLike[str], importer: Importer) -> list[Card]:
    """A card for each profile under a path. Each loads when first asked for something, and needs its `close`."""
    found = await asyncio.to_thread(discover, absolute(path))
    found.profiles[0].health.merge(found.health)
    return [Card(profile, importer) for profile in found.profiles]


@contextlib.asynccontextmanager
async def opened(path: str | os.PathLike[str]) -> AsyncIterator[list[Card]]:
    """The cards under a path, with an importer of their own."""
    async with contextlib.aclosing(Importer()) as importer:
        yield await find_cards(path, importer)
