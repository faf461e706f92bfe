"""Runs a server as a process of its own, on loopback."""

import asyncio
import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from npu_insight.protocol.listening import listen_from

OURS = shlex.join([sys.executable, "-c", "from npu_insight.cli.launcher import main; main()"])


@dataclass
class Running:
    """A server that is listening."""

    url: str
    process: psutil.Process

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def megabytes(self) -> float:
        """The memory of the server and its workers, with shared pages counted once."""
        total = 0
        for process in self.family():
            with contextlib.suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
        return total / 1e6

    @contextlib.asynccontextmanager
    async def peak_memory(self) -> AsyncIterator[Callable[[], float]]:
        samples = [self.megabytes()]

        async def watch() -> None:
            while True:
                await asyncio.sleep(0.25)
                samples.append(await asyncio.to_thread(self.megabytes))

        watcher = asyncio.create_task(watch())
        try:
            yield lambda: max(samples)
        finally:
            watcher.cancel()


def environment(home: Path) -> dict[str, str]:
    """Keeps all of a server's state under `home`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NPU_INSIGHT_"))}
    return inherited | {"HOME": str(home), "NPU_INSIGHT_CACHE": f"{home}/cache", "NPU_INSIGHT_DATA": f"{home}/data"}


@contextlib.asynccontextmanager
async def start(home: Path, command: str = OURS, **variables: str) -> AsyncIterator[Running]:
    """`command` takes the original's flags. At the end the server alone is killed, as a launcher would."""
    home.mkdir(parents=True, exist_ok=True)
    with listen_from("127.0.0.1", 9001)[0] as probe:  # the original takes only 9000 to 9100
        port = probe.getsockname()[1]
    flags = [f"--wsPort={port}", "--wsHost=127.0.0.1", f"--logPath={home}"]
    with (home / "output.txt").open("ab") as output:
        child = subprocess.Popen(
            [*shlex.split(command), *flags], env=environment(home) | variables, stdout=output, stderr=output
        )
    try:
        process = psutil.Process(child.pid)
        while not any(each.laddr.port == port for each in process.net_connections()):
            await asyncio.sleep(0.005)
        yield Running(f"ws://127.0.0.1:{port}/", process)
    finally:
        child.kill()
        child.wait()
