"""Times every command over the socket, beside another server, and can show where their answers differ.

"First" is a command's first request after the import, on a cold store; "later" is the mean of its other requests, each
with other parameters.
"""

import argparse
import asyncio
import itertools
import re
import shutil
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
from websockets.asyncio.client import ClientConnection, connect

from benchmarks import requests, servers
from benchmarks.requests import Json, Scene
from npu_insight import handlers
from npu_insight.protocol.registry import COMMANDS, module_of
from npu_insight.protocol.replay import differences

PATIENCE_SECONDS = 300
SECONDS_PER_COMMAND = 5
UNANSWERED_SECONDS = 15


@dataclass
class Run:
    """One server's times and exchanges, by command."""

    seconds: dict[str, list[float]] = field(default_factory=dict)
    exchanges: dict[str, list[tuple[Json, Json]]] = field(default_factory=dict)
    megabytes: float = 0


class Peer:
    """Takes the time at which a frame arrives, before decoding it."""

    def __init__(self, socket: ClientConnection, project: str) -> None:
        self.socket, self.project = socket, project
        self.events: dict[str, Json] = {}
        self.numbers = itertools.count()
        self.arrived = 0.0

    async def receive(self) -> Json:
        async with asyncio.timeout(PATIENCE_SECONDS):
            frame = await self.socket.recv(decode=False)
        self.arrived = time.perf_counter()
        message: Json = orjson.loads(frame)
        if message["type"] == "event":
            self.events[message["event"]] = message["body"]
        return message

    async def ask(self, command: str, params: Json) -> tuple[Json, float]:
        number = next(self.numbers)
        head = {"id": number, "type": "request", "moduleName": module_of(command), "command": command}
        frame = orjson.dumps(head | {"projectName": self.project, "fileId": params.get("dbPath", ""), "params": params})
        begun = time.perf_counter()
        await self.socket.send(frame, text=True)
        while (answer := await self.receive()).get("requestId") != number:
            pass
        return answer, self.arrived - begun

    async def open(self) -> tuple[Scene, float]:
        params = {"projectName": self.project, "path": [self.project], "projectAction": 1, "isConflict": False}
        begun = time.perf_counter()
        body = (await self.ask("import/action", params))[0]["body"]
        wanted = {"parse/success"} | (set() if body["isSimulation"] else {"allPagesSuccess", "parse/operatorCompleted"})
        while not wanted <= self.events.keys():
            await self.receive()
        return Scene(self.project, body, self.events["parse/success"]), self.arrived - begun


async def ask_all(peer: Peer, scene: Scene, run: Run, options: argparse.Namespace) -> None:
    pages = requests.KERNEL if scene.body["isBinary"] else {} if scene.body["isSimulation"] else requests.MODEL
    for command, make in (requests.TIMELINE | pages | requests.PROJECT | requests.ONCE).items():
        if not re.search(options.only, command) and command != "unit/threadTraces":
            continue
        for round_number in range(1 if command in requests.ONCE else options.rounds):
            if sum(run.seconds.get(command, [])) > SECONDS_PER_COMMAND:
                break
            scene.rng.seed(f"{options.seed} {command} {round_number}")
            try:
                params = scene.who | make(scene)
            except IndexError:  # the profile has no such lane, slice or source
                break
            try:
                answer, seconds = await asyncio.wait_for(peer.ask(command, params), UNANSWERED_SECONDS)
            except TimeoutError:
                print(f"{command}: one server gave no answer within {UNANSWERED_SECONDS} s")
                break
            run.seconds.setdefault(command, []).append(seconds)
            run.exchanges.setdefault(command, []).append((params, answer))
            if command == "unit/threadTraces":
                lane = next(
                    each
                    for each in scene.lanes("thread")
                    if all(each[k] == params[k] for k in ("processId", "threadId"))
                )
                drawn = [each for row in answer.get("body", {}).get("data", []) for each in row if each["name"]]
                scene.slices += [(lane, each) for each in drawn[:: len(drawn) // 5 + 1]]


async def measure(server: str, scratch: Path, options: argparse.Namespace) -> Run:
    """The input is copied, because the original writes beside it."""
    run, path = Run(), scratch / "data" / options.input.name
    path.parent.mkdir(parents=True)
    copy: Any = shutil.copytree if options.input.is_dir() else shutil.copy
    copy(options.input, path)
    for each in (path, *path.rglob("*")):
        each.chmod(0o700)
    for name in ("import/action", "import/action, cached"):
        async with (
            servers.start(scratch / "home", server) as running,
            running.peak_memory() as peak,
            connect(running.url, max_size=None, compression=None, proxy=None, ping_interval=None) as socket,
        ):
            await asyncio.sleep(1)
            peer = Peer(socket, str(path))
            scene, seconds = await peer.open()
            run.seconds[name] = [seconds]
            if name == "import/action":
                await asyncio.sleep(0.5)  # a front end draws its lanes first
                await ask_all(peer, scene, run, options)
                run.megabytes = peak()
    shutil.rmtree(scratch)
    return run


def print_times(ours: Run, theirs: Run) -> None:
    def cells(run: Run, command: str) -> list[float]:
        first, *later = run.seconds.get(command, [0])
        return [1000 * first, 1000 * statistics.mean(later or [first])]

    def answered(command: str) -> bool:
        return command in theirs.seconds and any(
            a["result"] for _, a in theirs.exchanges.get(command, [({}, {"result": 1})])
        )

    ratios = {
        c: [b / a for a, b in zip(cells(ours, c), cells(theirs, c), strict=True)]
        for c in filter(answered, ours.seconds)
    }
    print(f"{'ms':38}{'first':>10}{'later':>10}" + (f"{'peer first':>12}{'later':>10}{'ratios':>14}" if ratios else ""))
    for command in sorted(ours.seconds, key=lambda name: (min(ratios.get(name, [1e9])), -max(cells(ours, name)))):
        line = f"{command:38}" + "{:10.2f}{:10.2f}".format(*cells(ours, command))
        if command in ratios:
            line += "{:12.2f}{:10.2f}{:7.1f}{:7.1f}".format(*cells(theirs, command), *ratios[command])
        refused = [answer["error"]["message"] for _, answer in ours.exchanges.get(command, []) if "error" in answer]
        print(line + (f"  refused: {refused[0]:.80}" if refused else ""))
    print(f"peak memory {ours.megabytes:.0f} MB" + (f", peer {theirs.megabytes:.0f} MB" if ratios else ""))
    for column, name in enumerate(("first", "later")):
        if queries := [pair[column] for command, pair in ratios.items() if not command.startswith("import/")]:
            mean = statistics.geometric_mean(queries)
            print(f"{name}: {mean:.1f}x over {len(queries)} commands, worst {min(queries):.1f}x")


def print_differences(ours: Run, theirs: Run) -> None:
    """Ids are each server's own. Ties and rounding show too, so this is a list to read, not a verdict."""
    for command, exchanges in ours.exchanges.items():
        for (params, answer), (_, other) in zip(exchanges, theirs.exchanges.get(command, []), strict=False):
            wanted = {key: other[key] for key in ("result", "body") if key in other}
            found = (line for line in differences(wanted, answer) if "/id is" not in line and "/trackId is" not in line)
            if lines := list(itertools.islice(found, 2)):
                shown = {key: value for key, value in params.items() if key not in ("rankId", "cardId", "dbPath")}
                print(f"{command} {orjson.dumps(shown).decode()}\n    {'; '.join(lines)}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--peer", help="the command that starts the other server")
    parser.add_argument("--differences", action="store_true", help="print where the answers differ, not the times")
    parser.add_argument("--only", default="", help="send just the commands that match this regular expression")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    handlers.load()
    if missing := COMMANDS.keys() - requests.COVERED:
        raise SystemExit(f"benchmarks/requests.py has no request for {sorted(missing)}")
    with tempfile.TemporaryDirectory(prefix="commands") as folder:
        ours = asyncio.run(measure(servers.OURS, Path(folder, "run"), options))
        theirs = asyncio.run(measure(options.peer, Path(folder, "run"), options)) if options.peer else Run()
    (print_differences if options.differences else print_times)(ours, theirs)


if __name__ == "__main__":
    main()
