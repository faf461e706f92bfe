"""Times every command of the command line, start-up included, and every call of the Python API."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
import typer

import npu_insight
from benchmarks.servers import environment
from npu_insight.cli.main import application
from npu_insight.protocol.client import BlockingClient

NPU_INSIGHT = [sys.executable, "-m", "npu_insight"]
QUERY = "SELECT name, sum(duration) AS total FROM slices GROUP BY name ORDER BY total DESC LIMIT 5"

ACTIONS = [
    ("import", True, ["import", "{input}"]),
    ("import, cached", False, ["import", "{input}"]),
    ("report", True, ["report", "{input}"]),
    ("report, cached", False, ["report", "{input}"]),
    ("report --json --html, cached", False, ["report", "{input}", "--json", "--html", "{out}.html"]),
    ("diff, cached", False, ["diff", "{input}", "{input}"]),
    ("sql, cached", False, ["sql", "{input}", QUERY]),
    ("call, cached", False, ["call", "flow/categoryList", "--open", "{input}"]),
    ("replay, cached", False, ["replay", "{session}"]),
    ("export", True, ["export", "{input}", "--out", "{out}"]),
    ("export --format parquet, cached", False, ["export", "{input}", "--out", "{out}", "--format", "parquet"]),
    ("records", False, ["records", "{input}"]),
    ("cache list", False, ["cache", "list"]),
]
"""A name, whether the cache is emptied first, and the words."""


def run(words: list[str]) -> str:
    """The time and the peak resident memory of a command and its workers."""
    begun, peak = time.perf_counter(), 0
    with psutil.Popen([*NPU_INSIGHT, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while True:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
                _, errors = process.communicate(timeout=0.05)
                break
            except (subprocess.TimeoutExpired, psutil.NoSuchProcess):
                continue
    seconds = time.perf_counter() - begun
    return f"{seconds:8.2f} s{peak / 1e6:8.0f} MB" if process.returncode == 0 else f"  {errors.strip():.80}"


def serve(path: Path, session: Path) -> float:
    """Seconds until a server answers. Its session is recorded, for `replay`."""
    begun = time.perf_counter()
    words = [*NPU_INSIGHT, "serve", "--port", "0", "--record", str(session)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            with BlockingClient.connect(server.stdout.readline().strip()) as client:
                client.heart_check()
                seconds = time.perf_counter() - begun
                client.open(path)
                client.flow_category_list()
        finally:
            server.terminate()
    return seconds


def time_command_line(path: Path, home: Path) -> None:
    commands = set(getattr(typer.main.get_command(application()), "commands", ()))
    if missing := commands - {"serve", *(words[0] for _, _, words in ACTIONS)}:
        raise SystemExit(f"benchmarks/actions.py has no action for {sorted(missing)}")
    print(f"{'serve, to the first answer':36}{serve(path, home / 'session'):8.2f} s")
    for number, (name, cold, words) in enumerate(ACTIONS):
        if cold:
            shutil.rmtree(home / "cache", ignore_errors=True)
        places = {"input": path, "out": home / f"out{number}", "session": home / "session"}
        print(f"{name:36}{run([word.format_map(places) for word in words])}", flush=True)
        if cold:
            run(["import", str(path)])


def time_python(path: Path, home: Path) -> None:
    calls: dict[str, Callable[[], object]] = {
        "open().report()": lambda: npu_insight.open(path).report(),
        "open().report(), cached": lambda: npu_insight.open(path).report(),
        "findings(), cached": lambda: npu_insight.open(path).findings(),
        'table("slices"), cached': lambda: npu_insight.open(path).table("slices"),
        "sql(), cached": lambda: npu_insight.open(path).sql(QUERY),
        "diff(), cached": lambda: npu_insight.diff(path, path),
    }
    shutil.rmtree(home / "cache", ignore_errors=True)
    for name, call in calls.items():
        begun = time.perf_counter()
        call()
        print(f"{name:36}{time.perf_counter() - begun:8.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.actions", description=__doc__)
    parser.add_argument("input", type=Path)
    path = parser.parse_args().input.absolute()
    with tempfile.TemporaryDirectory(prefix="actions") as folder:
        os.environ.update(environment(Path(folder)))
        time_command_line(path, Path(folder))
        time_python(path, Path(folder))


if __name__ == "__main__":
    main()
