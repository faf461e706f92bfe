"""Runs each scenario, and exits 1 on any wrong answer, crash or leftover. It needs Linux."""

import argparse
import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.faults import damage, load
from benchmarks.faults.rig import Rig
from benchmarks.inputs import write_rank

RUNS = {
    load.crowd: 1,
    load.deaf_client: 2,
    load.vanishing_client: 10,
    load.two_servers: 5,
    damage.killed_importing: 60,
    damage.killed_editing: 40,
    damage.worker_killed: 10,
    damage.full_disk: 10,
    damage.damaged_store: 10,
    damage.input_changed: 2,
    damage.cache_trimmed: 10,
}
FAILURES = ("wrong", "crashes", "leftovers")


def summary(tally: Counter[str]) -> str:
    return ", ".join(f"{tally[name]} {name}" for name in ("runs", "answers", "clear errors", *FAILURES))


async def run(folder: Path, options: argparse.Namespace) -> Counter[str]:
    rig, total = Rig(folder, write_rank(folder, 0, options.megabytes, options.seed), options.seed), Counter[str]()
    await rig.learn()
    for scenario, runs in RUNS.items():
        if options.only in scenario.__name__:
            rig.tally.clear()
            for _ in range(1 if options.short else runs):
                rig.tally["runs"] += 1
                try:
                    await scenario(rig)
                except Exception as error:
                    rig.fault("crashes", repr(error))
            print(f"{scenario.__name__}: {summary(rig.tally)}", flush=True)
            total += rig.tally
    return total


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--short", action="store_true", help="run each scenario once")
    parser.add_argument("--only", default="", help="run the scenarios with this in their name")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--megabytes", type=float, default=30, help="the size of the input")
    with tempfile.TemporaryDirectory(prefix="faults") as folder:
        total = asyncio.run(run(Path(folder), parser.parse_args()))
    print(f"in all: {summary(total)}")
    return 1 if any(total[name] for name in FAILURES) else 0


if __name__ == "__main__":
    sys.exit(main())
