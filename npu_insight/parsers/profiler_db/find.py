"""Which databases a folder holds, and which cards each of them gives."""

import re
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from npu_insight.errors import InputError
from npu_insight.parsers.base import FoundProfile, Job, Kind, Listing
from npu_insight.parsers.profiler_db.connection import connect, naming, pending_logs, settled, table_names
from npu_insight.storage.table import Part

_FRAMEWORK = re.compile(r"ascend_(?:pytorch|mindspore)_profiler(?:_(\d+))?\.db")
_MSPROF = re.compile(r"msprof_\d+\.db")
_PACKAGE = "npu_insight.parsers.profiler_db"
_IS_DEVICE = f"BETWEEN 0 AND {2**31 - 1}"
"""Producers write "none" as -1 or as 32 bits of ones."""
_MEMORY_SOURCES = ({"OP_MEMORY", "NPU_OP_MEM"}, {"MEMORY_RECORD", "NPU_OP_MEM", "NPU_MEM"}, {"NPU_MODULE_MEM"})
"""What gives the allocations, the records and the modules' memory."""
_DEFERRED = (Part.ARGS, Part.METRICS, Part.FLOWS)
"""These are most of the work, and no lane or page needs them to be shown. The longest starts first."""
_TABLES = {Part.KERNELS: {"COMPUTE_TASK_INFO", "COMMUNICATION_OP"}, Part.MEMORY: set[str]().union(*_MEMORY_SOURCES)}


@dataclass
class _Facts:
    """What a database says of itself."""

    host: str = ""
    cards: list[tuple[str, int | None]] = field(default_factory=list)
    """The rank and the device of each card."""
    parts: list[Part] = field(default_factory=lambda: [Part.TIMELINE, *_TABLES, *_DEFERRED])
    """All are tried for a database that cannot say."""
    memory_tables: int = 0


def find(listing: Listing) -> list[FoundProfile]:
    """A framework's databases, which hold all that msprof's would; or else the latest of msprof's exports."""
    if listing.named:
        path = listing.folder / listing.files[0]
        return _profiles(path, _facts(path)) if path.suffix.lower() == ".db" else []
    exports = sorted(filter(_MSPROF.fullmatch, listing.files), key=lambda name: (len(name), name))
    names = list(filter(_FRAMEWORK.fullmatch, listing.files)) or exports[-1:]
    profiles = [profile for name in names for profile in _profiles_even_if_damaged(listing.folder / name)]
    if profiles and names == exports[-1:]:
        profiles[0].health.count("older databases not read", len(exports) - 1, f"read {names[0]}", warn=False)
    return profiles


def _profiles_even_if_damaged(path: Path) -> list[FoundProfile]:
    """One damaged rank must not hide the others: it gets a card, whose import then fails with the cause."""
    try:
        return _profiles(path, _facts(path))
    except InputError as error:
        (profile,) = _profiles(path, _Facts())
        profile.damage = str(error)
        return [profile]


def _profiles(path: Path, facts: _Facts) -> list[FoundProfile]:
    named = _FRAMEWORK.fullmatch(path.name)
    cards = facts.cards or [((named and named[1]) or "0", None)]
    files = (path, *pending_logs(path))
    profiles = []
    for rank, device in cards:
        options = {"device": device, "alone": len(cards) == 1}
        jobs = [
            Job(f"{_PACKAGE}.{part}:parse", (part,), files, options, deferred=part in _DEFERRED) for part in facts.parts
        ]
        unnamed = device is None or (len(cards) == 1 and _MSPROF.fullmatch(path.name))
        profile = FoundProfile(
            Kind.DATABASE,
            path=path.parent,
            handle=path,
            rank_id=f"{facts.host} {rank}".lstrip(),
            jobs=tuple(jobs),
            name=rank,
            host=facts.host,
            device_id="" if unnamed else str(device),
            directory=path.parent.parent.name,
            memory_tables=facts.memory_tables,
        )
        profiles.append(profile)
    return profiles


def _facts(path: Path) -> _Facts:
    with settled(path) as file, naming(path), connect(file) as connection:
        tables = table_names(connection)
        if "STRING_IDS" not in tables:
            raise InputError(f"{path} is not a profiler's database: it has no table STRING_IDS")

        def rows(table: str, columns: str, rest: str = "") -> list[Any]:
            return connection.execute(f"SELECT {columns} FROM {table} {rest}").fetchall() if table in tables else []

        hosts = rows("HOST_INFO", "ifnull(hostName, '') || ifnull(hostUid, '')", "LIMIT 1")
        ranks = rows("RANK_DEVICE_MAP", "CAST(deviceId AS INT), CAST(rankId AS INT)", f"WHERE deviceId {_IS_DEVICE}")
        devices = {device for (device,) in rows("NPU_INFO", "CAST(id AS INT)", f"WHERE id {_IS_DEVICE}")}
        if _MSPROF.fullmatch(path.name):
            ranks = []
        elif len(devices) > 1 and ranks:
            devices = {device for device in devices if device in dict(ranks) or _has_tasks(connection, device)}
        filled = {name for names in _TABLES.values() for name in names if rows(name, "1", "LIMIT 1")}
    parts = [Part.TIMELINE, *(part for part, names in _TABLES.items() if names & filled)]
    measured = Part.KERNELS in parts and "TASK_PMU_INFO" in tables
    parts += [part for part in _DEFERRED if measured or part != Part.METRICS]
    memory_tables = sum(bool(names & filled) for names in _MEMORY_SOURCES)
    return _Facts(f"{hosts[0][0]}_0" if hosts else "", _cards(devices, dict(ranks)), parts, memory_tables)


def _has_tasks(connection: sqlite3.Connection, device: int) -> bool:
    query = "SELECT 1 FROM TASK WHERE deviceId = ? LIMIT 1"
    return "TASK" in table_names(connection) and connection.execute(query, [device]).fetchone() is not None


def _cards(devices: set[int], ranks: dict[int, int | None]) -> list[tuple[str, int | None]]:
    """A card per device, named by its rank where every device has a rank of its own."""
    ordered = sorted(devices or ranks)
    if len(ordered) == len(ranks) == 1:  # the two tables may number the one device differently
        ranks = {ordered[0]: next(iter(ranks.values()))}
    distinct = len({ranks.get(device) for device in ordered} - {None}) == len(ordered)
    return [(str(ranks[device] if distinct else device), device) for device in ordered]
