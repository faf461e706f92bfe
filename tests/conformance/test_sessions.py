import asyncio
import os

import pytest

from npu_insight.errors import InputError, InsightError
from npu_insight.protocol.client import Client
from npu_insight.protocol.recording import Frame, Recorder, read_recording
from npu_insight.protocol.replay import relocate, replay
from npu_insight.storage.projects import ProjectList
from tests.conformance.scripts import ROOT, SCRIPTS, SESSIONS, record
from tests.inputs import small
from tests.inputs.processes import CLI, cli, running


def bodies(name):
    _, frames = read_recording(SESSIONS / f"{name}.jsonl")
    return {f.answer["command"]: f.answer.get("body") for f in frames if f.answer and "command" in f.answer}


@pytest.mark.skipif(os.name == "nt", reason="the recordings hold POSIX paths")
@pytest.mark.parametrize("name", SCRIPTS)
async def test_a_recorded_session_replays(name, url, tmp_path):
    SCRIPTS[name][0](tmp_path / "profiles")
    moves = {ROOT: str(tmp_path / "profiles")}
    _, frames = read_recording(SESSIONS / f"{name}.jsonl")
    moved = [Frame(each.client, relocate(each.request, moves), relocate(each.answer, moves)) for each in frames]
    outcome = await replay(moved, url, timeout=30)
    assert outcome.differences == []
    assert outcome.compared > len(bodies(name))


def test_the_recordings_hold_what_their_inputs_imply():
    kernel, model = bodies("kernel"), bodies("model")
    assert [line["Cycles"] for line in kernel["source/api/line/dynamic"]["Lines"]] == [300, 50, 20]
    assert [float(kernel["source/details/baseInfo"][side]["duration"]) for side in ("compare", "baseline")] == [90, 120]
    assert [(s["startTime"], s["duration"]) for s in kernel["unit/threadTraces"]["data"][0]] == [(0, 2000)]
    assert model["search/count"]["totalCount"] == 2
    totals = [
        (row["compare"]["opType"], float(row["compare"]["totalTime"])) for row in model["operator/statistic"]["data"]
    ]
    assert totals == [("MatMul", 40), ("Index", 4)]
    assert [row["name"] for row in model["advisor/aicpu_operator"]["data"]] == ["Index"]


async def test_the_command_shows_what_differs_after_an_input_changed(tmp_path):
    session = await record("model", tmp_path)
    assert cli("replay", session).returncode == 0
    trace = next(tmp_path.rglob("trace_view.json"))
    trace.write_text(trace.read_text().replace("aten::mm", "aten::add", 1))
    played = cli("replay", session)
    assert played.returncode == 1
    assert "search/count: /body/totalCount is 1, recorded 2" in played.stdout


def test_a_recording_is_never_overwritten_and_opens_when_cut_short(tmp_path):
    path, whole = tmp_path / "session.jsonl", (SESSIONS / "model.jsonl").read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n")[:-9])
    with pytest.raises(InsightError, match="exists"):
        Recorder(path)
    assert read_recording(path)[1] == read_recording(SESSIONS / "model.jsonl")[1][:-1]
    path.write_text("[]\n")
    with pytest.raises(InputError, match="not a recorded session"):
        read_recording(path)


async def test_a_busy_session_of_two_clients_replays_whatever_the_users_projects(tmp_path):
    ranks, session = [small.rank(tmp_path, number, number + 1) for number in range(3)], tmp_path / "session.jsonl"
    await ProjectList().save("another project", {"/elsewhere": []}, [], replace=False)
    large = small.trace(tmp_path / "large.json", 100_000)
    with running(*CLI, "serve", "--port", 0, "--record", session) as (_, url):
        async with Client.connect(url) as first, Client.connect(url) as second:
            await first.open(ranks[0])
            await second.open(large, wait=False)
            await asyncio.gather(small.count(second), second.open(ranks[1]), small.count(first), return_exceptions=True)
            await first.set_baseline(ranks[1])
            await first.open(ranks[2])
            await first.call("operator/exportDetails", group="Operator", topK=15)
            await second.call("files/getProjectExplorer")
    played = cli("replay", session, "--timeout", 20)
    assert played.returncode == 0, played.stdout
    assert list(await ProjectList().all()) == ["another project"]
