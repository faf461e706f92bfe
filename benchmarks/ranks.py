"""Times the import of one rank and of many over the socket, with the server's memory and its slowest `heartCheck`."""

import argparse
import asyncio
import os
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks import servers
from benchmarks.inputs import write_rank
from npu_insight.protocol.client import Client


async def slowest_heartbeat(url: str, until: "asyncio.Task[None]") -> float:
    slowest = 0.0
    async with Client.connect(url) as client:
        while not until.done():
            begun = time.perf_counter()
            await client.heart_check()
            slowest = max(slowest, time.perf_counter() - begun)
            await asyncio.sleep(0.01)
    return slowest


async def import_all(client: Client, path: Path) -> None:
    body = await client.open(path)
    if body.is_pending:
        await client.call("parse/cards", cards=[card.rank_id for card in body.result])
        await client.wait_for("allPagesSuccess")
    if len(client.events["parse/success"]) != len(body.result):
        raise SystemExit(f"not every card loaded: {client.events['parse/fail']}")


async def measure(path: Path, home: Path) -> float:
    async with servers.start(home) as server, Client.connect(server.url) as client, server.peak_memory() as peak:
        await asyncio.sleep(1)
        begun = time.perf_counter()
        importing = asyncio.create_task(import_all(client, path))
        heartbeat = asyncio.create_task(slowest_heartbeat(server.url, importing))
        await importing
        seconds, cards = time.perf_counter() - begun, len(client.events["parse/success"])
        disk = sum(file.stat().st_size for file in (home / "cache").rglob("*.store")) / 1e6
        print(
            f"{cards} cards: {seconds:.2f} s, peak {peak():.0f} MB, cache {disk:.0f} MB,"
            f" slowest heartCheck {1000 * await heartbeat:.0f} ms"
        )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ranks", description=__doc__)
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--megabytes", type=float, default=50)
    parser.add_argument("--input", type=Path, help="a profile to use for every rank, instead of a synthetic one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ranks") as name:
        folder = Path(name)
        one = options.input or write_rank(folder / "one", 0, options.megabytes, seed=1)
        single = asyncio.run(measure(one, folder / "home of one"))
        if options.ranks > 1:
            for rank in range(options.ranks):
                shutil.copytree(one, folder / "job" / f"rank{rank}_ascend_pt", copy_function=os.link)
            print(f"{asyncio.run(measure(folder / 'job', folder / 'home of many')) / single:.1f}x the time of one")


if __name__ == "__main__":
    main()
