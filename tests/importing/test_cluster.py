import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from npu_insight.importing.cluster import build_on_cluster
from npu_insight.parsers.base import Job
from npu_insight.storage.cache import Cache
from npu_insight.storage.table import Part
from tests.inputs import small
from tests.inputs.processes import cli

pytest.importorskip("distributed")


@pytest.fixture
def scheduler(tmp_path, unused_tcp_port):
    """A real scheduler and two workers, on loopback."""
    address, dask = f"tcp://127.0.0.1:{unused_tcp_port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, *local, "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with contextlib.ExitStack() as stack:
        for command in ([*dask, "scheduler", *local, "--port", str(unused_tcp_port)], worker, worker):
            process = stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield address


async def test_stores_built_on_a_cluster_survive_a_dead_worker_and_answer_like_local_ones(scheduler, client, tmp_path):
    path = small.write(tmp_path / "input.txt", "text")
    runs = path.with_suffix(".runs")

    def kill_the_first_worker():
        while not (runs.exists() and runs.read_text()):
            time.sleep(0.01)
        psutil.Process(int(runs.read_text())).kill()
        path.with_suffix(".go").touch()

    threading.Thread(target=kill_the_first_worker, daemon=True).start()
    job, cache = Job("tests.inputs.parsers:parse", (Part.KERNELS,), (path,), {"then": "hang"}), Cache.default()
    assert list(build_on_cluster([job], cache, scheduler)) == [(job, "")]
    assert len(set(runs.read_text().split())) == 2
    assert not list((cache.root / "building").iterdir())

    for number in range(3):
        small.rank(tmp_path / "job", number, number + 2)
    done = cli("import", tmp_path / "job", "--scheduler", scheduler)
    assert (done.returncode, done.stdout.count(": ok")) == (0, 3), done.stderr
    stores = {entry.path: entry.path.stat().st_ino for entry in cache.entries()}
    await client.open(tmp_path / "job")
    assert [await small.count(client, rankId=str(number)) for number in range(3)] == [2, 3, 4]
    assert {entry.path: entry.path.stat().st_ino for entry in cache.entries()} == stores
