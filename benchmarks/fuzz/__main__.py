"""Feeds mutated inputs to the parsers and odd requests to the commands, and exits 1 on any failure. It needs Linux.

A failure is an exception that is not a refusal, an overflow, an answer that is not JSON or breaks its schema, a stalled
event loop, or an input that passes the caps on time or memory. Each kind is printed once, with its target and number.
"""

import argparse
import asyncio
import contextlib
import gc
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from npu_insight.process import keep_lean

keep_lean()

from benchmarks.fuzz.session import connected  # noqa: E402
from benchmarks.fuzz.targets import SHARES, Target, Targets  # noqa: E402
from benchmarks.fuzz.watch import Watch  # noqa: E402
from npu_insight import handlers  # noqa: E402
from npu_insight.importing.importer import Importer  # noqa: E402

SHORT_INPUTS = 1500
_FOLDERS = ("HOME", "XDG_CONFIG_HOME", "XDG_DOWNLOAD_DIR", "NPU_INSIGHT_DATA", "NPU_INSIGHT_CACHE")
"""The cache, the project list and exported tables stay in the working folder."""


async def run_target(target: Target, targets: Targets, numbers: range, seed: int) -> None:
    session, watch = targets.session, targets.session.watch
    accepted, asked, failures, began = 0, session.asked, watch.kinds.total(), time.process_time()
    for number in numbers:
        with watch.guard(f"{target.__name__} {number}"):
            accepted += await target(targets, Random(f"{seed} {target.__name__} {number}"), number)
    print(
        f"{target.__name__}: {len(numbers)} inputs, {accepted} accepted, {session.asked - asked} requests,"
        f" {watch.kinds.total() - failures} failures, {time.process_time() - began:.0f} s of CPU",
        flush=True,
    )


async def run(options: argparse.Namespace) -> int:
    handlers.load()
    chosen = {target: share for target, share in SHARES.items() if target.__name__ in (options.only or target.__name__)}
    watch, total = Watch(), 0
    importer = Importer()
    async with contextlib.aclosing(importer), connected(importer, watch) as session:
        targets = Targets(session)
        gc.freeze()
        for target, share in chosen.items():
            count = math.ceil((SHORT_INPUTS if options.short else options.inputs) * share / sum(chosen.values()))
            await run_target(target, targets, range(options.first, options.first + count), options.seed)
            total += count
    print(f"in all: {total} inputs, {watch.kinds.total()} failures of {len(watch.kinds)} kinds")
    return 1 if watch.kinds else 0


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.fuzz", description=__doc__)
    parser.add_argument("--short", action="store_true", help=f"run {SHORT_INPUTS} inputs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--inputs", type=int, default=100_000, help="how many, over all targets")
    parser.add_argument("--only", nargs="+", choices=[target.__name__ for target in SHARES], help="run these targets")
    parser.add_argument("--first", type=int, default=0, help="the number of the first input, to repeat a failure")
    parser.add_argument("--keep", type=Path, help="work in this new folder; the last input stays in its `input`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="fuzz") as scratch:
        if options.keep:
            options.keep.mkdir()
        with contextlib.chdir(options.keep or scratch):
            os.environ |= dict.fromkeys(_FOLDERS, os.getcwd()) | {"NPU_INSIGHT_CACHE_GB": "0.004"}
            return asyncio.run(run(options))


if __name__ == "__main__":
    sys.exit(main())
