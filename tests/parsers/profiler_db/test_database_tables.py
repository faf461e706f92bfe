"""Cards, kernels and memory, and databases that are not as they should be."""

import contextlib
import shutil
import sqlite3

import pytest

from npu_insight.errors import InputError
from npu_insight.importing.opening import opened
from npu_insight.parsers.discovery import discover
from npu_insight.queries.kernels import measured_kernels
from npu_insight.storage.table import Part
from npu_insight.storage.tables.kernels import KERNELS
from npu_insight.storage.tables.memory import ALLOCATIONS, MEMORY_RECORDS, MODULE_MEMORY
from npu_insight.storage.tables.timeline import LANES
from tests.inputs.profiler_db import BEGIN, TABLES, write_database

NAMES = ["aclnnAdd_Add", "scatter", "hcom_allReduce__3_0_1"]


async def rows(card, table, columns):
    return [tuple(row.values()) for row in (await card.table(table, columns.split())).to_pylist()]


async def names(card):
    return [name for (name,) in await rows(card, KERNELS, "name")]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def test_kernels(open_card, tmp_path):
    card = await open_card(write_database(tmp_path))
    assert await rows(card, KERNELS, "type core communication start duration wait step_id task_id") == [
        ("Add", "AI_VECTOR_CORE", False, BEGIN + 10_000, 4000, 0, 8, 40),
        ("Scatter", "AI_CORE", False, BEGIN + 20_000, 3000, 6000, 9, 41),
        ("hcom_allReduce_", "", True, BEGIN + 22_000, 5000, 0, 9, 7),
    ]
    columns = ["block_dim", "input_shapes", "output_types", "aiv_vec_time", "aiv_total_cycles"]
    assert [tuple(row.values()) for row in (await measured_kernels(card)).select(columns).to_pylist()] == [
        (40, '"2,3"', "FLOAT16", 1.25, 7200),
        (8, '"2,3"', "FLOAT16", 0, 9),
        (None, "", "", None, None),
    ]


async def test_an_old_export_has_other_columns(open_card, tmp_path):
    sql = """ALTER TABLE COMMUNICATION_OP DROP opType; ALTER TABLE COMPUTE_TASK_INFO DROP blockDim;
             ALTER TABLE COMPUTE_TASK_INFO RENAME blockNum TO blockDim"""
    card = await open_card(write_database(tmp_path, sql=sql))
    assert await rows(card, KERNELS, "type block_dim") == [("Add", 40), ("Scatter", 8), ("hcom_allReduce_", None)]


async def test_memory(open_card, tmp_path):
    card = await open_card(write_database(tmp_path))
    block = ("aten::add", 2**20, BEGIN + 1100, None, 2**22, "99")
    assert await rows(card, ALLOCATIONS, "name size allocated_at released_at allocation_reserved stream") == [block]
    assert await rows(card, MEMORY_RECORDS, "component time reserved stream") == [
        ("PTA", BEGIN + 1100, 2**22, "99"),
        ("PTA", BEGIN + 2900, 2**22, ""),
        ("APP", BEGIN + 600, 2**30 + 1, ""),
    ]
    assert await rows(card, MODULE_MEMORY, "component reserved") == [("HCCL", 2**28), ("99", 1)]


async def test_without_a_framework_blocks_are_paired_from_the_engines_requests(open_card, tmp_path):
    columns = "operatorName, addr, type, size, timestampNs, totalAllocate, totalReserve, component, deviceId"
    requests = [("a", 1, "allocate", 8, 10, 8), ("b", 2, "allocate", 4, 20, 12), ("b", 2, "release", 4, 50, 8)]
    tables = {"NPU_OP_MEM": (columns, [(*request, 64, "GE", 0) for request in requests])}
    card = await open_card(write_database(tmp_path, "msprof_1.db", tables=tables))
    assert await rows(card, ALLOCATIONS, "name size duration release_allocated") == [
        ("b", 4, 30, 8),
        ("a", 8, None, None),
    ]
    assert await rows(card, MEMORY_RECORDS, "component allocated") == [("GE", 8), ("GE", 12), ("GE", 8)]


@pytest.mark.parametrize("kept", [None, "TASK", "PYTORCH_API", "COMMUNICATION_OP", "COMPUTE_TASK_INFO", "MSTX_EVENTS"])
async def test_any_table_may_be_missing(open_card, tmp_path, kept):
    card = await open_card(write_database(tmp_path, tables={name: TABLES[name] for name in TABLES if name == kept}))
    await card.wait()
    assert card.health().lines() == []
    assert await names(card) == (NAMES[2:] if kept == "COMMUNICATION_OP" else [])
    assert bool(len(await card.table(LANES))) == (kept not in (None, "COMPUTE_TASK_INFO"))


async def test_each_device_gets_a_card(tmp_path):
    sql = "INSERT INTO NPU_INFO VALUES (3, ''); UPDATE TASK SET deviceId = 3 WHERE globalTaskId IN (1, 2, 3)"
    async with opened(write_database(tmp_path, "msprof_1.db", sql=sql)) as cards:
        assert {card.rank_id: await names(card) for card in cards} == {"node77_0 2": NAMES[:1], "node77_0 3": NAMES[1:]}


@pytest.mark.parametrize("sql", ["UPDATE RANK_DEVICE_MAP SET deviceId = 5", "UPDATE TASK SET deviceId = 0"])
async def test_ranks_and_devices_that_disagree_lose_no_rows(open_card, tmp_path, sql):
    card = await open_card(write_database(tmp_path, sql=sql))
    assert (card.rank_id, await names(card)) == ("node77_0 5", NAMES)


def test_a_frameworks_database_or_else_the_latest_export_is_read(tmp_path):
    for name in ("msprof_9.db", "msprof_10.db"):
        write_database(tmp_path, name)
    assert [profile.handle.name for profile in discover(tmp_path).profiles] == ["msprof_10.db"]
    write_database(tmp_path, "ascend_mindspore_profiler.db")
    assert [profile.handle.name for profile in discover(tmp_path).profiles] == ["ascend_mindspore_profiler.db"]


async def test_nothing_is_written_beside_a_database_in_wal_mode(open_card, tmp_path):
    folder = write_database(tmp_path / "a b#c%20", sql="PRAGMA journal_mode = WAL").parent
    before = contents(folder)
    assert await names(await open_card(folder)) == NAMES
    assert contents(folder) == before


async def test_changes_that_are_still_in_the_log_are_read(open_card, tmp_path):
    path = write_database(tmp_path / "live", sql="PRAGMA journal_mode = WAL")
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("DELETE FROM COMMUNICATION_OP")
        folder = shutil.copytree(path.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm"))
    before = contents(folder)
    assert await names(await open_card(folder)) == NAMES[:2]
    assert contents(folder) == before


@pytest.mark.parametrize("kept_bytes", [0, 10, 20_000])
async def test_a_damaged_database_is_named_and_hides_no_other(tmp_path, kept_bytes):
    damaged = write_database(tmp_path / "rank0", "ascend_pytorch_profiler_0.db")
    damaged.write_bytes(damaged.read_bytes()[:kept_bytes])
    write_database(tmp_path / "rank5")
    async with opened(tmp_path) as (first, second):
        with pytest.raises(InputError, match=r"ascend_pytorch_profiler_0\.db"):
            await first.store(Part.TIMELINE)
        assert await names(second) == NAMES


async def test_a_missing_column_costs_only_its_own_table(open_card, tmp_path):
    sql = "ALTER TABLE OP_MEMORY DROP size; ALTER TABLE CANN_API DROP startNs; ALTER TABLE HBM DROP hbmId"
    card = await open_card(write_database(tmp_path, sql=sql))
    with pytest.raises(InputError, match=r"OP_MEMORY of .*_5\.db has no column size"):
        await card.table(ALLOCATIONS)
    assert len(await card.table(MEMORY_RECORDS)) == 3
    families = {family for (family,) in await rows(card, LANES, "meta_type")}
    assert {"PYTORCH_API", "LLC", "HBM"} & families == {"PYTORCH_API", "LLC"}
    assert card.health().remarks["tables not read"].count == 2


async def test_unreadable_rows_are_skipped_and_counted(open_card, tmp_path):
    sql = """UPDATE PYTORCH_API SET startNs = 'soon' WHERE rowid = 2; UPDATE CANN_API SET name = NULL WHERE rowid = 10;
             UPDATE GC_RECORD SET endNs = 0"""
    card = await open_card(write_database(tmp_path, sql=sql))
    slices = await rows(card, LANES, "thread_name slices")
    assert [count for name, count in slices if name in ("PyTorch", "acl", "Python GC")] == [3, 1, 2]
    counts = {name: remark.count for name, remark in card.health().remarks.items()}
    assert counts == {"unreadable rows skipped": 2, "events that end before they start": 1}


async def test_a_device_number_of_all_ones_is_no_device(open_card, tmp_path):
    sql = "UPDATE NPU_INFO SET id = 4294967295; UPDATE RANK_DEVICE_MAP SET deviceId = 4294967295"
    card = await open_card(write_database(tmp_path, sql=sql))
    assert (card.profile.device_id, await names(card)) == ("", NAMES)


async def test_a_damaged_schema_is_named(open_card, tmp_path):
    path = write_database(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE HBM", b"CREATE \x83ABLE HBM"))
    with pytest.raises(InputError, match=r"_5\.db: malformed database schema"):
        await open_card(path)


async def test_a_size_past_64_bits_is_left_blank(open_card, tmp_path):
    card = await open_card(write_database(tmp_path, sql="UPDATE OP_MEMORY SET allocationTotalReserved = 1e300"))
    assert (await card.table(ALLOCATIONS))["allocation_reserved"].to_pylist() == [None]
    assert "numbers out of range left blank: 1" in "".join(card.health().lines())


async def test_a_time_that_no_clock_gives_is_skipped(open_card, tmp_path):
    card = await open_card(write_database(tmp_path, sql=f"UPDATE GC_RECORD SET startNs = {1 - 2**63}"))
    await card.wait()
    assert (card.span, card.health().remarks["unreadable rows skipped"].count) == ((BEGIN, BEGIN + 100_000), 1)
