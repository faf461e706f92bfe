import json

import pytest

from npu_insight.protocol.client import CommandError
from tests.inputs import operator_bin as made

FIRST, SECOND = made.CORES


async def instructions(client, core=FIRST):
    return (await client.call("source/api/instructions/dynamic", coreName=core))["Instructions"]


async def test_the_import_lists_cores_and_sources(tmp_path, client):
    body = await client.open(made.write(tmp_path, made.block(1, b"", "/z.h"), *made.simulator_blocks()))
    assert (body.core_list, body.source_list, body.instr_version) == (made.CORES, [made.SOURCE, "/z.h"], 0)
    assert await client.call("source/code/file", sourceName=made.SOURCE) == {"fileContent": made.TEXT}
    assert await client.call("source/code/file", sourceName="/etc/hostname") == {"fileContent": ""}


async def test_source_that_is_not_utf8_keeps_its_lines(tmp_path, client):
    await client.open(made.write(tmp_path, made.block(1, b"// \xff\r\nint tile;\n", "/k.cpp")))
    assert await client.call("source/code/file", sourceName="/k.cpp") == {"fileContent": "// \ufffd\r\nint tile;\n"}
    assert "not UTF-8" in client.warnings[0]


async def test_lines_are_those_of_one_file_on_one_core(tmp_path, client):
    files = {
        "/a.h": [{"Line": 1, "Cycles": [1, 2]}],
        "/b.h": [{"Line": 9, "Cycles": [3, 4], "Address Range": [["a", "b"]]}],
    }
    await client.open(made.write(tmp_path, made.lines_block(files, {"Cycles": 1})))
    assert await client.call("source/api/line/dynamic", sourceName="/b.h", coreName=SECOND) == {
        "Lines": [{"Line": 9, "Cycles": 4, "Address Range": [["a", "b"]]}],
        "Files Dtype": {"Lines": {"Address Range": 0, "Cycles": 1, "Line": 1}},
    }
    assert (await client.call("source/api/line/dynamic", sourceName="/c.h", coreName=SECOND))["Lines"] == []


async def test_the_2024_layout_leaves_out_lines_that_did_not_run(tmp_path, client):
    await client.open(made.write(tmp_path, *made.simulator_blocks(declared=False)))
    plain = (await client.call("source/api/line", sourceName=made.SOURCE, coreName=FIRST))["lines"]
    assert [(line["Line"], line["Cycle"], line["Instruction Executed"]) for line in plain] == [(2, 100, 1), (3, 50, 1)]
    dynamic = await client.call("source/api/line/dynamic", sourceName=made.SOURCE, coreName=SECOND)
    assert [line["Cycles"] for line in dynamic.pop("Lines")] == [300, 50, 20]
    assert dynamic == {}
    assert await client.call("source/api/line", sourceName=made.SOURCE, coreName="other") == {"lines": []}
    row = (await instructions(client, SECOND))[0]
    assert (row["Ascend Inner Code"], row["Cycles"], row["RealStallCycles"]) == (f"{made.SOURCE}:2", 300, 0)


async def test_instructions_come_by_address_with_their_declared_columns(tmp_path, client):
    rows = [
        {"Address": "0x100", "Cycles": [5_000_000_000, 2**62], "Rate": [100, 0.1], "Hit": ["9", 'a"b'], "Secret": 1},
        {"Address": "0xff", "Cycles": [7], "Rate": [None, 2], "Hit": [], "Undeclared": 1},
    ]
    await client.open(
        made.write(tmp_path, made.instructions_block(rows, {"Cycles": 1, "Rate": 4, "Hit": 3, "Secret": 0}))
    )
    first = [{"Address": "0xff", "Cycles": 7, "Rate": 0}, {"Address": "0x100", "Cycles": 5e9, "Rate": 100, "Hit": "9"}]
    assert await instructions(client) == await instructions(client, "") == await instructions(client, "other") == first
    assert await instructions(client, SECOND) == [
        {"Address": "0xff", "Cycles": 7, "Rate": 2},
        {"Address": "0x100", "Cycles": 2**62, "Rate": 0.1, "Hit": 'a"b'},
    ]
    assert json.loads((await client.call("source/api/instructions"))["instructions"])["Instructions"] == rows
    assert "cells of the wrong type left blank: 1 (column 'Rate'" in client.warnings[0]


async def test_register_lifetimes_and_samples(tmp_path, client):
    samples = {"Percent": 2.5, "Details": {"Active": 3_000_000_000}}
    rows = [
        {"Address": "0x4", "GPR Status": [{"regIndex": "R1", "regStatus": 1, "survivalTime": 0}]},
        {"Address": "0x0", "GPR Status": [{"regIndex": "R1", "regStatus": 2, "survivalTime": 2}], "Stalls": samples},
    ]
    await client.open(made.write(tmp_path, made.instructions_block(rows, {"GPR Status": 5, "Stalls": 100}, ["ALL"])))
    first, second = await instructions(client, "ALL")
    assert json.loads(first["GPR Status"]) == [{"name": "R1", "state": 2, "progress": 0, "length": 2}]
    assert json.loads(second["GPR Status"]) == [{"name": "R1", "state": 1, "progress": 1, "length": 2}]
    assert first["Stalls"] == samples


async def test_blocks_without_rows(tmp_path, client):
    await client.open(
        made.write(tmp_path, made.lines_block({}, {"Cycles": 1}), made.instructions_block([], {"Pipe": 3}))
    )
    assert await instructions(client) == []
    assert (await client.call("source/api/line/dynamic", sourceName="/a.h"))["Lines"] == []
    assert client.warnings == []


async def test_cache_lines(tmp_path, client):
    requests = {"Address Range": [["0x0", "0x4"]], "Value": [3, 0.5]}
    records = {"Cacheline Records": [{"Cacheline Id": 0, "Hit": requests, "Miss": requests}]}
    assert (await client.open(made.write(tmp_path, made.block(14, records)))).has_cacheline_records
    assert await client.call("source/cache/cachelineRecords") == records


async def test_what_was_never_collected_is_empty(tmp_path, client):
    await client.open(made.write(tmp_path, made.block(5, {"name": "k"})))
    assert await instructions(client) == []
    assert await client.call("source/cache/cachelineRecords") == {}
    assert await client.call("source/api/instructions") == {"instructions": ""}
    assert await client.call("source/details/memoryGraph", blockId=0) == {"coreMemory": []}
    assert await client.call("source/details/roofline") == {"soc": "", "advice": "", "data": []}
    for command in ("computeworkload", "interCoreLoadAnalysis"):
        answer = await client.exchange({"command": f"source/details/{command}"})
        assert not answer["result"] and "error" not in answer


async def test_a_file_cut_short_warns_and_serves_its_whole_blocks(tmp_path, client):
    await client.open(made.write(tmp_path, b"".join(made.vector_blocks([10.0]))[:-50]))
    assert "cut short" in client.warnings[0]
    assert len((await client.call("source/details/memoryGraph", blockId="0"))["coreMemory"]) == 1
    with pytest.raises(CommandError, match=r"memory table block of .*visualize_data\.bin: the file is cut short"):
        await client.call("source/details/memoryTable", blockId="0")


async def test_a_count_that_is_not_whole_is_shown_as_it_is(tmp_path, client):
    lines = [{"Line": 1.5, "Instructions Executed": [0.5, 0], "Cycles": [2, 0]}]
    await client.open(made.write(tmp_path, made.lines_block({made.SOURCE: lines})))
    (line,) = (await client.call("source/api/line", sourceName=made.SOURCE, coreName=FIRST))["lines"]
    assert (line["Line"], line["Instruction Executed"], line["Cycle"]) == (1.5, 0.5, 2)


async def test_cache_lines_of_another_shape_do_not_reach_the_page(tmp_path, client):
    records = {"Cacheline Records": [{"Hit": {"Address Range": 3, "Value": [3, 0.5]}}]}
    await client.open(made.write(tmp_path, made.block(14, records)))
    with pytest.raises(CommandError, match=r"cache lines block.*Address Range"):
        await client.call("source/cache/cachelineRecords")


async def test_a_block_that_is_nested_too_deeply_says_so(tmp_path, client):
    await client.open(made.write(tmp_path, made.block(5, b"[" * 100_000)))
    assert "it is nested too deeply" in client.warnings[0]
