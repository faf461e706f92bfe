import asyncio
import json
import os
import sys

import pytest

from npu_insight.errors import InputError
from npu_insight.handlers.projects import announce
from npu_insight.handlers.timeline.tree import lane_tree
from npu_insight.importing.workspace import MAX_CARDS_AT_ONCE
from npu_insight.protocol.client import Client, CommandError
from npu_insight.service import private_server
from tests.inputs import operator_bin, small
from tests.inputs.profiler_db import write_database


async def projects(client):
    listed = (await client.call("files/getProjectExplorer"))["projectDirectoryList"]
    return {
        each["projectName"]: [c["rankId"] for tree in each["children"] for c in tree["children"]] for each in listed
    }


async def add(client, name, path, **more):
    client.events.clear()
    body = await client.call("import/action", projectName=name, path=[str(path)], **{"projectAction": 1, **more})
    await client.wait_for("allPagesSuccess")
    return body


async def test_a_project_grows_is_renamed_and_is_deleted_without_touching_files(client, tmp_path):
    first, second = small.rank(tmp_path, 0, 3), small.rank(tmp_path, 1, 4)
    files = sorted(tmp_path.rglob("*"))
    await add(client, "job", first)
    body = await add(client, "job", second)
    assert (body["reset"], [card["rankId"] for card in body["result"]]) == (False, ["1"])
    assert [each["cardId"] for each in client.events["allPagesSuccess"][0]["cardOffsets"]] == ["0", "1"]
    await client.call("files/updateProjectExplorer", oldProjectName="job", newProjectName="'; DROP TABLE inputs")
    assert await projects(client) == {"'; DROP TABLE inputs": ["0", "1"]}
    await client.call("files/deleteProjectExplorer", projectName="'; DROP TABLE inputs")
    assert await projects(client) == {}
    assert sorted(tmp_path.rglob("*")) == files


async def test_a_rename_never_merges_projects(client, tmp_path):
    await add(client, "a", small.rank(tmp_path, 0))
    await add(client, "b", small.rank(tmp_path, 1))
    with pytest.raises(CommandError, match="already"):
        await client.call("files/updateProjectExplorer", oldProjectName="a", newProjectName="b")
    assert await projects(client) == {"a": ["0"], "b": ["1"]}


async def test_a_rank_stays_off_the_list_until_it_is_imported_again(client, tmp_path):
    small.rank(tmp_path, 0), small.rank(tmp_path, 1)
    tree = (await add(client, "job", tmp_path))["children"][0]
    assert [child["fileDir"] for child in tree["children"]] == ["rank0_ascend_pt", "rank1_ascend_pt"]
    await client.call("files/deleteProjectExplorer", projectName="job", dataPath=[tree["children"][0]["filePath"]])
    assert len((await add(client, "job", tmp_path, projectAction=0))["result"]) == 1
    assert await projects(client) == {"job": ["1"]}
    await add(client, "job", tmp_path)
    assert await projects(client) == {"job": ["0", "1"]}


async def test_a_refused_import_leaves_all_as_it_was(client, tmp_path):
    await add(client, "job", small.rank(tmp_path / "good", 0, 3))
    with pytest.raises(CommandError, match=r"no profile in .*looked for .*saw 1 \.txt"):
        await add(client, "job", small.write(tmp_path / "bad/notes.txt", "").parent, isConflict=True)
    assert (await projects(client), await small.count(client)) == ({"job": ["0"]}, 3)


async def test_ranks_share_a_time_axis_and_a_bad_one_fails_alone(client, tmp_path):
    small.rank(tmp_path, 0, start=110), small.rank(tmp_path, 1, start=100)
    small.write(small.rank(tmp_path, 2) / "ASCEND_PROFILER_OUTPUT/trace_view.json", "not a trace")
    await client.open(tmp_path)
    assert client.events["allPagesSuccess"][0]["minTime"] == "100000"
    assert [event["rankId"] for event in client.events["parse/fail"]] == ["2"]
    assert [await small.count(client, rankId=rank) for rank in "012"] == [3, 3, 0]
    assert (await client.call("search/slice", rankId="0", searchContent="op", index=1))["startTime"] == 10_000


async def test_a_large_job_is_imported_card_by_card(client, tmp_path):
    for number in range(MAX_CARDS_AT_ONCE + 1):
        small.rank(tmp_path, number, number + 1)
    body = await client.open(tmp_path)
    assert body.is_pending
    assert [card.rank_id for card in body.result] == [str(number) for number in range(MAX_CARDS_AT_ONCE + 1)]
    await client.call("parse/cards", cards=["10"])
    await client.wait_for("allPagesSuccess")
    assert [event["unit"]["metadata"]["cardId"] for event in client.events["parse/success"]] == ["10"]
    assert [await small.count(client, rankId=rank) for rank in ("10", "11")] == [11, 0]


async def test_a_baseline_is_a_card_of_its_own_aligned_with_the_open_run(client, tmp_path):
    await client.open(small.rank(tmp_path / "new", 0, 3, start=1000))
    baseline = await client.set_baseline(small.rank(tmp_path / "old", 0, 5, start=100))
    offsets = (await client.wait_for("allPagesSuccess", 3))[-1]["cardOffsets"]
    assert offsets == [{"cardId": "0", "offset": 900_000}, {"cardId": "Baseline_0", "offset": 0}]
    assert await small.count(client, rankId=baseline.rank_id) == 5
    await client.call("global/cancelBaseline")
    with pytest.raises(CommandError, match="no card"):
        await client.call("flow/categoryList", rankId=baseline.rank_id)


async def test_an_alias_is_kept(client, tmp_path):
    await client.open(path := small.rank(tmp_path, 0))
    await client.call("unit/setCardAlias", rankId="0", cardAlias="slow 卡")
    await client.open(path)
    assert client.events["parse/success"][0]["unit"]["metadata"]["cardAlias"] == "slow 卡"


async def test_a_loss_is_a_warning(client, tmp_path):
    path = small.trace(tmp_path / "trace_view.json", 5)
    path.write_bytes(path.read_bytes()[:-20])
    await client.open(path)
    assert (await small.count(client), len(client.warnings)) == (4, 1)


async def test_removing_a_card_shortens_the_axis(client, tmp_path):
    small.rank(tmp_path, 0, 2), small.rank(tmp_path, 1, 9)
    await client.open(tmp_path)
    assert await client.call("remote/delete", rankId=["1"]) == {"startTimeUpdated": True, "maxTimeStamp": 15_000}


async def test_paths_are_checked_and_browsed(client, tmp_path):
    await add(client, "job", path := small.rank(tmp_path, 0))
    other = small.write(tmp_path / "trace.json", '{"profilingType": "op", "traceEvents": []}')
    paths = [path, small.rank(tmp_path, 1), other, tmp_path / "absent"]
    checks = [await client.call("files/checkProjectValid", projectName="job", dataPath=[str(each)]) for each in paths]
    assert [check["result"] for check in checks] == [4, 0, 1, 2]
    folder = await client.call("files/get", path=str(tmp_path))
    assert [each["name"] for each in folder["childrenFolders"]] == ["rank0_ascend_pt", "rank1_ascend_pt"]


async def test_pages_are_reset_before_another_project_is_answered(client, tmp_path):
    await add(client, "a", small.rank(tmp_path / "a", 0))
    await add(client, "a", small.rank(tmp_path / "a", 1))
    assert not client.events["module.reset"]
    await client.call("import/action", projectName="b", path=[str(small.rank(tmp_path / "b", 0))])
    assert client.events["module.reset"] == [{"reset": True}]


async def test_a_cancelled_baseline_takes_its_offset_along(client, tmp_path):
    await client.open(small.rank(tmp_path / "new", 0, start=1000))
    await client.set_baseline(small.rank(tmp_path / "old", 0, start=100))
    await client.wait_for("allPagesSuccess", 3)
    await client.call("global/cancelBaseline")
    axis = (await client.wait_for("allPagesSuccess", 4))[-1]
    assert (axis["minTime"], axis["cardOffsets"]) == ("1000000", [{"cardId": "0", "offset": 0}])


async def test_a_whole_project_is_no_baseline(client, tmp_path):
    await add(client, "old", old := small.rank(tmp_path / "old", 0, start=100))
    await add(client, "new", small.rank(tmp_path / "new", 0, start=1000))
    body = await client.call("global/setBaseline", projectName="old", fileType="PROJECT", filePath=str(old))
    assert "choose one" in body["errorMessage"]
    assert (await client.call("search/slice", rankId="0", searchContent="op", index=1))["startTime"] == 0


async def test_a_damaged_database_is_named_once_and_offered_on_no_page(client, tmp_path):
    small.rank(tmp_path, 1)
    small.write(tmp_path / "rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_0.db", "damaged" * 99)
    await client.open(tmp_path)
    assert all(warning.count("ascend_pytorch_profiler_0.db") == 1 for warning in client.warnings)
    assert [rank["rankId"] for event in client.events["parse/operatorCompleted"] for rank in event["rankList"]] == ["1"]
    assert not any(event["memoryResult"][0]["hasMemory"] for event in client.events["parse/memoryCompleted"])


async def test_late_losses_of_many_ranks_come_as_one_short_message(client, tmp_path):
    for number in range(MAX_CARDS_AT_ONCE + 1):
        path = small.rank(tmp_path, number) / "ASCEND_PROFILER_OUTPUT/trace_view.json"
        path.write_bytes(path.read_bytes()[:-20])
    body = await client.open(tmp_path)
    await client.call("parse/cards", cards=[card.rank_id for card in body.result])
    await client.wait_for("allPagesSuccess")
    (event,) = client.events["parse/fail"]
    assert ("rank0_" in event["error"], "rank16_" in event["error"], "more" in event["error"]) == (True, False, True)


async def test_a_baseline_with_an_open_rank_id_can_be_found_in_the_tree(client, tmp_path):
    for run in ("old", "new"):
        (tmp_path / run).mkdir()
        write_database(tmp_path / run)
    await client.open(tmp_path / "new")
    baseline = await client.set_baseline(tmp_path / "old")
    assert (baseline.host, baseline.rank_id) == ("node77_0 ", "node77_0 Baseline_5")


async def test_a_large_job_is_complete_only_with_its_last_card(client, tmp_path):
    for number in range(MAX_CARDS_AT_ONCE + 1):
        small.rank(tmp_path, number)
    first, *others = (card.rank_id for card in (await client.open(tmp_path)).result)
    for count, cards in enumerate(([first], others), 1):
        await client.call("parse/cards", cards=cards)
        ends = await client.wait_for("allPagesSuccess", count)
    assert [end["isAllPageParsed"] for end in ends] == [False, True]


async def test_a_global_analysis_whose_last_card_fails_still_ends_with_a_success(client, tmp_path, monkeypatch):
    async def failing_last(card, alias):
        if card.rank_id == "1":
            await client.wait_for("parse/success")
            raise InputError("damaged")
        return await lane_tree(card, alias)

    monkeypatch.setattr(announce, "lane_tree", failing_last)
    for number in range(MAX_CARDS_AT_ONCE + 1):
        small.rank(tmp_path, number)
    await client.open(tmp_path)
    await client.call("parse/cards", cards=["0", "1"])
    await client.wait_for("allPagesSuccess")
    assert [len(event["unit"].get("children", [])) for event in client.events["parse/success"]] == [1, 0]


async def test_each_kernel_profile_of_a_folder_is_a_project_that_can_be_switched_to(client, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    first, second = (str(operator_bin.write(tmp_path / name, *operator_bin.vector_blocks())) for name in "ab")
    (tree,) = (await add(client, "both", tmp_path))["children"]
    assert [(node["type"], node["filePath"]) for node in tree["children"]] == [("COMPUTE", first), ("SEPARATE", second)]
    assert await projects(client) == {"both": [first, second], second: [second]}
    assert (await add(client, second, second, projectAction=0))["result"][0]["rankId"] == second
    assert (await client.call("files/checkProjectValid", projectName=second, dataPath=[first]))["result"] == 1


async def test_a_page_that_reconnects_finds_its_project_on_the_same_axis(client, url, tmp_path):
    small.rank(tmp_path, 0, start=110), small.rank(tmp_path, 1, start=100)
    await add(client, "job", tmp_path)
    search = {"command": "search/slice", "params": {"rankId": "0", "searchContent": "op", "index": 1}}
    async with Client.connect(url) as again:
        answers = await asyncio.gather(*(again.exchange(search | {"projectName": "job"}) for _ in range(3)))
        assert [answer["body"]["startTime"] for answer in answers] == [10_000] * 3
        assert (await again.wait_for("allPagesSuccess"))[0]["minTime"] == "100000"
        assert not again.events["parse/success"]
    async with Client.connect(url) as again:
        other = {"command": "import/action", "params": {"path": [str(tmp_path / "rank0_ascend_pt")]}}
        assert (await again.exchange(other | {"projectName": "job"}))["body"]["reset"]


async def test_adding_a_lone_trace_or_nothing_new_keeps_the_pages(client, tmp_path):
    await add(client, "job", small.rank(tmp_path / "job", 0))
    for path in (tmp_path / "job", small.trace(tmp_path / "trace.json")):
        assert not (await add(client, "job", path))["isOnlyTraceJson"]


async def test_each_device_of_one_export_shows_the_host_and_only_its_own_lanes(client, tmp_path):
    events = small.events(1, "op on the host")
    for device, count in enumerate((2, 4)):
        (tmp_path / f"PROF_1/device_{device}").mkdir(parents=True)
        place = {"pid": 64 + device, "tid": 2}
        events.append({"ph": "M", "name": "process_name", "args": {"name": "Ascend Hardware"}, **place})
        events += [event | place for event in small.events(count)]
        events += [{"ph": phase, "name": "op", "ts": ts, **place} for phase, ts in (("B", 500), ("E", 510))]
    small.write(tmp_path / "PROF_1/mindstudio_profiler_output/msprof_20260101000000.json", json.dumps(events))
    await client.open(tmp_path)
    assert [await small.count(client, rankId=device) for device in "01"] == [4, 6]
    assert [len(event["unit"]["children"]) for event in client.events["parse/success"]] == [2, 2]


async def test_a_database_that_is_named_by_its_file_is_selected_and_can_be_the_baseline(client, tmp_path):
    await add(client, "job", small.rank(tmp_path, 0))
    await add(client, "job", write_database(tmp_path / "new"))
    assert "async_npu" in str(await client.call("flow/categoryList"))
    old = write_database(tmp_path / "old")
    assert (await client.set_baseline(old)).db_path == str(old)


async def test_a_damaged_database_gives_way_to_the_text_beside_it(client, tmp_path):
    small.write(small.rank(tmp_path, 0) / "ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_0.db", "damaged" * 99)
    await client.open(tmp_path)
    (warning,) = client.warnings
    assert ("ascend_pytorch_profiler_0.db" in warning, "read the text export" in warning) == (True, True)
    assert await small.count(client) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
async def test_a_folder_name_in_another_encoding_hides_no_other_rank(client, tmp_path):
    small.rank(tmp_path / os.fsdecode("实验".encode("gbk")), 0), small.rank(tmp_path, 1)
    assert [card.rank_id for card in (await client.open(tmp_path)).result] == ["1"]
    assert "rename it" in client.warnings[0]


async def test_a_served_kernel_profile_that_is_written_anew_is_read_whole(tmp_path):
    def write(count):
        slices = [(operator_bin.CORES[0], "VECTOR", "VADD", 2 * number, 1) for number in range(count)]
        return operator_bin.write(tmp_path, *operator_bin.simulator_blocks(slices=slices))

    async with private_server(write(2)) as url:
        write(9)
        async with Client.connect(url) as client:
            assert await small.count(client, "VADD") == 9


async def test_opening_waits_for_its_own_events_and_not_the_last_projects(client, tmp_path, monkeypatch):
    async def slow(card, alias):
        await asyncio.sleep(0.05)
        return await lane_tree(card, alias)

    await client.open(small.rank(tmp_path, 0))
    await client.set_baseline(small.rank(tmp_path, 1))
    monkeypatch.setattr(announce, "lane_tree", slow)
    await asyncio.gather(client.call("global/cancelBaseline"), client.open(small.rank(tmp_path, 2)))
    assert [event["unit"]["metadata"]["cardId"] for event in client.events["parse/success"]] == ["2"]


async def test_the_user_is_told_which_of_two_formats_was_read(client, tmp_path):
    folder = small.rank(tmp_path, 5)
    write_database(folder / "ASCEND_PROFILER_OUTPUT")
    await client.open(folder)
    assert client.events["parse/success"][0]["isFullDb"]
    assert "read the database, not the text export" in client.warnings[0]
