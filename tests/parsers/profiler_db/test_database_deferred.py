"""Arrows, arguments and metrics, which jobs of their own must fit to the timeline's slices."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import npu_insight
from npu_insight.importing.opening import opened
from npu_insight.protocol.client import CommandError
from npu_insight.queries.tables import user_table
from npu_insight.storage.table import Part
from tests.inputs.profiler_db import BEGIN, MAIN, TABLES, WORKER, write_database

calls = st.lists(st.tuples(st.none() | st.integers(0, 50), st.sampled_from([MAIN, WORKER]), st.sampled_from([2, 3])))


def launches(rows):
    """Each call launches a task on one of two devices. Its start may be unreadable. Names tell the pairs apart."""
    cann, tasks, info = [], [], []
    for number, (start, thread, device) in enumerate(rows):
        cann.append((start, 60, 5000, thread, number, f"call {number}"))
        tasks.append((100 - number, 101, device, number, number, 700, "KERNEL_AIVEC", 0, number % 3, number, 0))
        info.append((f"task {number}", number))
    return {
        "NPU_INFO": ("id", [(2,), (3,)]),
        "CANN_API": (TABLES["CANN_API"][0], cann),
        "TASK": (TABLES["TASK"][0], tasks),
        "COMPUTE_TASK_INFO": ("name, globalTaskId", info),
        "TASK_PMU_INFO": (TABLES["TASK_PMU_INFO"][0], [(number, "cycles", number) for number in range(len(rows))]),
    }


async def tables_of(path):
    async with opened(path) as cards:
        names = ("slices", "slice_args", "flows", "kernels")
        return [(await user_table(cards[0], name)).to_pylist() for name in names]


@settings(max_examples=15)
@given(calls)
def test_they_fit_the_slices_whatever_rows_are_left_out(tmp_path_factory, rows):
    path = write_database(tmp_path_factory.mktemp("run"), "msprof_1.db", tables=launches(rows))
    slices, arguments, flows, kernels = asyncio.run(tables_of(path))
    names = {row["id"]: row["name"] for row in slices}
    own = [number for number, (_, _, device) in enumerate(rows) if device == 2]
    timed = [number for number, (start, _, _) in enumerate(rows) if start is not None]
    assert {names[row["id"]]: json.loads(row["args"])["connectionId"] for row in arguments} == {
        f"{kind} {number}": number for kind, numbers in (("task", own), ("call", timed)) for number in numbers
    }
    ends = sorted((names[row["from_slice"]], names[row["to_slice"]]) for row in flows)
    assert ends == sorted((f"call {number}", f"task {number}") for number in own if number in timed)
    assert {row["name"]: row["cycles"] for row in kernels} == {f"task {number}": number for number in own}


async def test_the_pages_load_without_them(open_card, tmp_path):
    card = await open_card(write_database(tmp_path))
    await card.wait(deferred=False)
    assert {load.job.parts[0] for load in card.loads if load.ready} == {Part.TIMELINE, Part.KERNELS, Part.MEMORY}
    assert (card.span, card.progress) == ((BEGIN, BEGIN + 100_000), 1)


async def test_a_server_loads_them_unasked_and_tells_of_their_losses(client, tmp_path):
    await client.open(write_database(tmp_path, sql="ALTER TABLE PYTORCH_CALLCHAINS DROP stack"))
    (warning,) = client.warnings
    assert "PYTORCH_CALLCHAINS" in warning and "no column stack" in warning
    call = await client.call("search/slice", searchContent="aten::add")
    shown = json.loads((await client.call("unit/threadDetail", id=call["id"]))["data"]["args"])
    assert (shown["inputShapes"], "Call stack" in shown) == ("2,3", False)


@pytest.fixture
def damaged_stacks(tmp_path):
    path = write_database(tmp_path)
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'PYTORCH_CALLCHAINS'").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 16)
    return path


async def test_damaged_arguments_are_named_and_leave_all_else(client, damaged_stacks):
    await client.open(damaged_stacks)
    call = await client.call("search/slice", searchContent="aten::add")
    with pytest.raises(CommandError, match=r"_5\.db: .*malformed"):
        await client.call("unit/threadDetail", id=call["id"])
    assert (await client.call("operator/details", group="Operator", topK=-1))["pmuHeaders"]


def test_a_report_goes_on_without_damaged_arguments(damaged_stacks):
    report = npu_insight.open(damaged_stacks).report()
    assert report.section("time").blocks
    assert any("arguments not loaded" in line for line in report.warnings)


@pytest.mark.parametrize(
    ("sql", "unread"),
    [
        ("ALTER TABLE HOST_INFO DROP hostUid", 0),
        ("ALTER TABLE ENUM_MEMCPY_OPERATION RENAME name TO other", 1),
        ("ALTER TABLE ENUM_HCCL_DATA_TYPE RENAME name TO other", 1),
        ("ALTER TABLE GC_RECORD DROP globalTid", 1),
    ],
)
async def test_a_fault_elsewhere_loses_none_of_them_and_is_counted_once(open_card, tmp_path, sql, unread):
    card = await open_card(write_database(tmp_path, sql=sql).parent)
    await card.wait()
    assert [len(await user_table(card, name)) for name in ("flows", "slice_args")] == [13, 27]
    assert "aiv_vec_time" in (await user_table(card, "kernels")).column_names
    assert sum(remark.count for remark in card.health().remarks.values()) == unread


@pytest.mark.parametrize("name", ["1e300", "'0x1'"])
async def test_arguments_keep_their_rows_when_only_one_job_falls_back_to_sqlite(tmp_path, name):
    sql = f"""UPDATE PYTORCH_API SET name = {name} WHERE rowid = 1;
              UPDATE PYTORCH_API SET sequenceNumber = 'n/a' WHERE rowid = 7"""
    slices, arguments, _, _ = await tables_of(write_database(tmp_path, sql=sql))
    (call,) = [row["id"] for row in slices if row["name"] == "aten::add"]
    assert [json.loads(row["args"])["inputShapes"] for row in arguments if row["id"] == call] == ["2,3"]
