"""Exporting any profile's tables as Parquet."""

import asyncio
from pathlib import Path

import pyarrow.parquet as pq

from npu_insight.exporting.files import folders_for, staged
from npu_insight.importing.card import Card
from npu_insight.importing.opening import opened
from npu_insight.storage.health import Health
from npu_insight.storage.tables import all_tables


def export_tables(path: Path, out: Path, health: Health) -> list[Path]:
    """Write `<table>.parquet` for each table that has rows, and give the files' paths."""
    return asyncio.run(_export_all(path, out, health))


async def _export_all(path: Path, out: Path, health: Health) -> list[Path]:
    written: list[Path] = []
    async with opened(path) as cards:
        for card, folder in zip(cards, folders_for([card.rank_id for card in cards], out), strict=True):
            with staged(folder, written) as scratch:
                await _export_card(card, scratch)
            health.merge(card.health())
            card.close()
    return written


async def _export_card(card: Card, folder: Path) -> None:
    for name, table in all_tables().items():
        if table.public and len(rows := await card.table(table)):
            pq.write_table(rows, folder / f"{name}.parquet", compression="zstd")
