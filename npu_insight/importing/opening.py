"""Opening profiles without a server."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from npu_insight.importing.card import Card
from npu_insight.importing.importer import Importer
from npu_insight.parsers.discovery import absolute, discover


@contextlib.asynccontextmanager
async def opened(path: str | os.PathLike[str]) -> AsyncIterator[list[Card]]:
    """A card for each profile under a path, with an importer of their own. Each loads when first needed."""
    async with contextlib.aclosing(Importer()) as importer:
        found = await asyncio.to_thread(discover, absolute(path))
        found.profiles[0].health.merge(found.health)
        yield [Card(profile, importer) for profile in found.profiles]
