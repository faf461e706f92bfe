import json
import socket
import subprocess
import urllib.request

import psutil
import pytest

from npu_insight.protocol.client import BlockingClient
from tests.inputs import small
from tests.inputs.processes import CLI, LAUNCHER, cli, running


@pytest.mark.parametrize(
    "flags",
    [
        "--wsPort={port}|--logPath={logs}|--notStrict",
        "--wsPort|{port}|--wsHost|127.0.0.1|--logPath|{logs}",
        " --wsPort={port}|--logPath={logs}|--logSize=10|--logLevel=WARN|--eventDir={logs}",
    ],
)
def test_each_launchers_flags_are_taken(flags, tmp_path, home, unused_tcp_port):
    words = flags.format(port=unused_tcp_port, logs=tmp_path / "logs").split("|")
    bare = {"NPU_INSIGHT_CACHE": str(home), "NPU_INSIGHT_DATA": str(home)}
    with (
        running(*LAUNCHER, *words, env=bare) as (_, line),
        BlockingClient.connect(f"ws://127.0.0.1:{unused_tcp_port}") as client,
    ):
        assert client.call("heartCheck") == {}
    assert "token" not in line + (tmp_path / "logs/profiler_server.log").read_text()


def test_a_port_scan_skips_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        said = subprocess.run([*LAUNCHER, f"--scanPort={port}"], capture_output=True, text=True).stdout
        assert int(said.removeprefix("Available port: ")) > port
        refused = subprocess.run([*LAUNCHER, f"--wsPort={port}"], capture_output=True, text=True)
        assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)


def test_a_killed_server_keeps_its_projects_and_leaves_no_worker(tmp_path):
    path = small.rank(tmp_path, 0)
    with running(*CLI, "serve", "--port", 0) as (process, url), BlockingClient.connect(url) as client:
        client.open(path)
        workers = psutil.Process(process.pid).children()
        process.kill()
    alive = psutil.wait_procs(workers, timeout=3)[1]
    assert workers and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    with running(*CLI, "serve", "--port", 0) as (_, url), BlockingClient.connect(url) as client:
        assert [each.project_name for each in client.files_get_project_explorer().project_directory_list] == [str(path)]


def test_serve_gives_the_front_end_and_an_open_profile_on_one_port(tmp_path):
    front = small.write(tmp_path / "front/index.html", "page").parent
    with running(*CLI, "serve", small.rank(tmp_path, 0, 4), "--frontend", front, "--port", 0) as (_, url):
        assert "proxy=true" in url
        assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read() == b"page"
        with BlockingClient.connect(url.replace("http", "ws", 1)) as client:
            assert client.call("search/count", searchContent="op")["totalCount"] == 4


def test_call_prints_the_body_or_one_line(tmp_path):
    path = small.trace(tmp_path / "a.json", 4)
    found = cli("call", "search/count", "--open", path, "--params", '{"searchContent": "op"}')
    assert json.loads(found.stdout)["totalCount"] == 4
    failed = cli("call", "heartCheck", "--open", tmp_path / "\x1b[2Jabsent")
    assert (failed.returncode, failed.stdout) == (2, "")
    assert failed.stderr.endswith("\\x1b[2Jabsent does not exist\n")


def test_import_fills_the_cache_and_reports_each_profile(tmp_path):
    small.rank(tmp_path, 0)
    small.write(small.rank(tmp_path, 1) / "ASCEND_PROFILER_OUTPUT/trace_view.json", "not a trace")
    done = cli("import", tmp_path)
    assert done.returncode == 2
    assert sorted(line.rpartition(": ")[2] for line in done.stdout.splitlines()) == ["failed", "ok"]
    assert "trace_view.json" in done.stderr
    assert "3 stores" in cli("cache", "list").stdout
    assert "removed 3 stores" in cli("cache", "clear").stdout


@pytest.mark.parametrize("variable", ["NPU_INSIGHT_CACHE", "NPU_INSIGHT_DATA"])
def test_a_folder_that_cannot_be_written_names_the_variable_that_moves_it(tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(small.write(tmp_path / "file", "") / "folder"))
    words = ("import",) if variable == "NPU_INSIGHT_CACHE" else ("serve", "--port", 0)
    failed = cli(*words, small.rank(tmp_path, 0))
    assert (failed.returncode, variable in failed.stderr) == (2, True)
