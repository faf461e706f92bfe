"""Exporting any profile's tables as Parquet."""

import asyncio
from pathlib import Path

import pyarrow.parquet as pq

from npu_insight.exporting.files import folders_for, staged
from npu_insight.importing.card import Card
from npu_insight.importing.opening import opened
from npu_insight.queries.tables import SLICE_ARGS, table_names, user_table
from npu_insight.storage.health import Health


def export_tables(path: Path, out: Path, health: Health, *, args: bool = False) -> list[Path]:
    """Write `<table>.parquet` for each table that has rows, and give the files' paths."""
    return asyncio.run(_export_all(path, out, health, args))


async def _export_all(path: Path, out: Path, health: Health, args: bool) -> list[Path]:
    written: list[Path] = []
    async with opened(path) as cards:
        for card, folder in zip(cards, folders_for([card.rank_id for card in cards], out), strict=True):
            with staged(folder, written) as scratch:
                await _export_card(card, scratch, args)
            health.merge(card.health())
            card.close()
    return written


async def _export_card(card: Card, folder: Path, args: bool) -> None:
    for name in await table_names(card):
        if (args or name != SLICE_ARGS.name) and len(rows := await user_table(card, name)):
            pq.write_table(rows, folder / f"{name}.parquet", compression="zstd")
