"""What is fuzzed. Each target makes one input from a random generator, runs it, and says whether it was accepted."""

import asyncio
import contextlib
import csv
import gzip
import io
import json
import shutil
import sqlite3
import struct
from collections.abc import Awaitable, Callable
from pathlib import Path
from random import Random

import msgspec

import npu_insight
from benchmarks import requests
from benchmarks.fuzz import asking, mutate, seeds
from benchmarks.fuzz.crowds import CROWDS
from benchmarks.fuzz.seeds import Files
from benchmarks.fuzz.session import Session
from benchmarks.requests import Scene
from npu_insight.errors import InputError, InsightError
from npu_insight.exporting.vendor import export_captures
from npu_insight.parsers.raw.catalogue import LAYOUTS
from npu_insight.parsers.raw.layout import Layout
from npu_insight.parsers.raw.records import decoded, holdings
from npu_insight.parsers.trace.document import Document, FormatError, read_header
from npu_insight.parsers.trace.events import Event, EventReader
from npu_insight.protocol.registry import COMMANDS
from npu_insight.reports.render import terminal
from npu_insight.storage.health import Health
from tests.inputs import operator_bin, profiler_db

INPUT = Path("input")
_TABLES = [name for name in requests.MODEL if name.startswith(("Memory", "operator", "advisor")) or "kernel" in name]
_DRAWING = ["unit/threadDetail", "unit/flows", "unit/threads"]
_QUESTIONS = 14
_REQUESTS_PER_PROFILE = 250


def write(folder: Path, files: Files) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder.absolute()


class Targets:
    """They work in the current folder."""

    def __init__(self, session: Session) -> None:
        self.session = session
        root = Path("sound").absolute()
        self.kernel = operator_bin.write(root / "kernel", *seeds.kernel_blocks(True))
        self.export = seeds.text_export(root / "text")
        self.captures = {
            chip: seeds.files_of(seeds.capture(root / f"PROF_{chip}", chip)) for chip in (0, 1, 4, 5, 7, 9, 15)
        }
        self.export_files = seeds.files_of(root / "text")
        self.database_file = profiler_db.write_database(root / "database")
        self.profiles = [self.export, self.kernel, self.database_file, root / "PROF_5"]
        self.scene: Scene | None = None

    async def _import(self, rng: Random, path: Path, commands: list[str], baseline: Path | None = None) -> bool:
        self.scene = None
        if not (scene := await self.session.open(path)):
            return False
        scene.rng = rng
        if compare := bool(baseline) and rng.random() < 0.3:
            await self.session.ask("global/setBaseline", {"filePath": str(rng.choice([baseline, path]))})
        await asking.draw(self.session, scene, 3)
        await asking.ask_some(self.session, scene, rng.sample(commands, min(_QUESTIONS, len(commands))), compare)
        if rng.random() < 0.3:
            await asyncio.to_thread(_report, path, baseline if compare else None)
        return True

    async def bin(self, rng: Random, number: int) -> bool:
        blocks = seeds.kernel_blocks(rng.random() < 0.6)
        action = rng.random()
        if action < 0.1:
            mutate.in_list(rng, blocks)
        for at in rng.sample(range(len(blocks)), min(len(blocks), 3)):
            blocks[at] = _mutated_block(rng, blocks[at])
        data = mutate.in_bytes(rng, b"".join(blocks)) if action > 0.9 else b"".join(blocks)
        return await self._import(
            rng, operator_bin.write(INPUT, data).absolute(), [*requests.KERNEL, *_DRAWING], self.kernel
        )

    async def trace(self, rng: Random, number: int) -> bool:
        if rng.random() < 0.5:
            name = next(name for name in self.export_files if name.endswith(".json"))
            files = self.export_files | {name: mutate.in_json_text(rng, self.export_files[name])}
            return await self._import(rng, write(INPUT, files), [*requests.TIMELINE, *requests.MODEL])
        name, text = "trace.json", mutate.in_json_text(rng, _chrome_trace(rng))
        if rng.random() < 0.05:
            packed = gzip.compress(text, mtime=0)
            name, text = "trace.json.gz", rng.choice([packed, mutate.in_bytes(rng, packed)])
        commands = [*requests.TIMELINE, "flow/categoryEvents", "memcpy/total/list", "unit/systemView"]
        return await self._import(rng, write(INPUT, {name: text}) / name, commands)

    async def splitter(self, rng: Random, number: int) -> bool:
        """Read in random pieces, a trace gives the events that it gives in one, and those of Python's own decoder."""
        text = _chrome_trace(rng, rng.choice([1, 3]))
        text = mutate.in_bytes(rng, text) if rng.random() < 0.8 else mutate.in_json_text(rng, text)
        try:
            whole, losses = _events(text, [len(text)])
        except FormatError:
            return False
        if whole != _events(text, [*sorted(rng.choices(range(len(text)), k=4)), len(text)])[0]:
            self.session.watch.fail("a trace's events depend on where it is split")
        if (expected := _event_count(text)) is not None and len(whole) != expected and not losses:
            self.session.watch.fail("events are lost or made up without a word")
        return True

    async def csv(self, rng: Random, number: int) -> bool:
        files = dict(self.export_files)
        for name in rng.sample([name for name in files if name.endswith(".csv")], 3):
            text = io.StringIO()
            csv.writer(text).writerows(mutate.in_table(rng, list(csv.reader(files[name].decode().splitlines()))))
            data = text.getvalue().encode(errors="surrogatepass")
            files[name] = mutate.in_bytes(rng, data) if rng.random() < 0.15 else data
        return await self._import(rng, write(INPUT, files), [*_TABLES, "systemView/overall"], self.export)

    async def capture(self, rng: Random, number: int) -> bool:
        files, added = self._capture_with(rng, rng.sample([*LAYOUTS.values()], 8))
        streams = [name for name in files if ".slice_" in name]
        for name in dict.fromkeys([*added[:4], *rng.sample(streams, 3), rng.choice([*files])]):
            if rng.random() < 0.05:
                del files[name]
            else:
                files[name] = _mutated_capture_file(rng, name, files[name])
        path = write(INPUT, files)
        if rng.random() < 0.3:
            with contextlib.suppress(InputError):
                await asyncio.to_thread(export_captures, path, write(Path("exported"), {}), Health())
        return await self._import(rng, path, [*requests.TIMELINE, *requests.MODEL])

    def _capture_with(self, rng: Random, layouts: list[Layout]) -> tuple[Files, list[str]]:
        """A capture from a chip that has the first kind, with more records of each kind, and their files' names."""
        files = dict(self.captures[rng.choice([chip for chip in self.captures if chip in layouts[0].chips])])
        for old, new in (b'"version": "1.0"', b'"version": "2.0"'), (b"task-based", b"sample-based"):
            if rng.random() < 0.2:
                files = {name: data.replace(old, new) for name, data in files.items()}
        added = dict(seeds.stream(rng, layout) for layout in layouts)
        return files | {name: files.get(name, b"") + data for name, data in added.items()}, [*added]

    async def database(self, rng: Random, number: int) -> bool:
        path = write(INPUT, {self.database_file.name: self.database_file.read_bytes()}) / self.database_file.name
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            for _ in range(3):
                with contextlib.suppress(sqlite3.Error):  # a key would repeat, or the table has gone
                    _change_database(rng, database)
        if rng.random() < 0.4:
            path.write_bytes(mutate.in_pages(rng, path.read_bytes()))
        return await self._import(rng, path, [*requests.TIMELINE, *requests.MODEL], self.database_file)

    async def crowd(self, rng: Random, number: int) -> bool:
        path = write(INPUT, [*CROWDS.values()][number % len(CROWDS)](rng.randrange(500, 3000)))
        return await self._import(rng, path, [*requests.TIMELINE, *requests.KERNEL, *requests.MODEL])

    async def records(self, rng: Random, number: int) -> bool:
        """One stream of a capture, decoded as `npu-insight records` does."""
        sound, (name,) = self._capture_with(rng, [rng.choice([*LAYOUTS.values()])])
        folder = name.partition("/")[0]
        files = {key: data for key, data in sound.items() if key.startswith((f"{folder}/info", f"{folder}/sample"))}
        path = write(INPUT, files | {name: _mutated_capture_file(rng, name, sound[name])})
        try:
            for holding in holdings(path, LAYOUTS.values(), Health()):
                json.dumps(list(decoded(holding)), allow_nan=False)
        except InputError:
            return False
        return True

    async def requests(self, rng: Random, number: int) -> bool:
        if self.scene is None or number % _REQUESTS_PER_PROFILE == 0:
            self.scene = await self._open_sound(number // _REQUESTS_PER_PROFILE)
        scene, scene.rng = self.scene, rng
        served = requests.KERNEL if scene.body["isBinary"] else requests.MODEL
        others = [name for name in COMMANDS if name not in asking.CHANGING | {"global/cancelBaseline"}]
        (names,) = rng.choices([[*COMMANDS], others, [*requests.TIMELINE, *served]], [1, 2, 7])
        command = rng.choice(names)
        answer = await self.session.exchange(asking.odd_request(rng, scene, command))
        if command in asking.CHANGING and answer["result"]:
            await self.session.ask("files/clearProjectExplorer", {})
            self.scene = None
        return bool(answer["result"])

    async def _open_sound(self, number: int) -> Scene:
        path = self.profiles[number % len(self.profiles)]
        scene = await self.session.open(path)
        assert scene, f"{path} does not open"
        scene.rng = Random(number)
        await asking.draw(self.session, scene, 20)
        await self.session.ask("global/setBaseline", {"filePath": str(path)})
        return scene


Target = Callable[[Targets, Random, int], Awaitable[bool]]
SHARES: dict[Target, int] = {
    Targets.bin: 20,
    Targets.trace: 20,
    Targets.csv: 15,
    Targets.capture: 15,
    Targets.database: 9,
    Targets.crowd: 1,
    Targets.splitter: 240,
    Targets.records: 130,
    Targets.requests: 550,
}
"""Inputs in a thousand. An import, with the commands that follow it, takes as long as a hundred requests."""


def _report(path: Path, baseline: Path | None) -> None:
    with contextlib.suppress(InsightError):
        document = npu_insight.diff(baseline, path) if baseline else npu_insight.open(path).report()
        msgspec.json.decode(document.to_json())
        (document.to_html() + terminal.render(document, full=True)).encode()


def _mutated_block(rng: Random, block: bytes) -> bytes:
    _, kind, padding, version = struct.unpack_from("<QBBB", block)
    if kind == 1 or rng.random() < 0.05:
        return mutate.in_records(rng, block[:16]) + block[16:] if rng.random() < 0.3 else block
    return operator_bin.block(kind, mutate.in_json_text(rng, block[12 : len(block) - padding]), version=version)


def _mutated_capture_file(rng: Random, name: str, data: bytes) -> bytes:
    if name.endswith("_dic.slice_0") or "_start.log" in name:
        rows = mutate.in_table(rng, [["", ""], *([*line.split(":"), ""][:2] for line in data.decode().splitlines())])
        return "".join(":".join(row).removesuffix(":") + "\n" for row in rows[1:]).encode(errors="surrogatepass")
    if ".slice_" not in name:
        return mutate.in_json_text(rng, data)
    return mutate.in_bytes(rng, data) if rng.random() < 0.2 else mutate.in_records(rng, data)


def _change_database(rng: Random, database: sqlite3.Connection) -> None:
    table = rng.choice([*profiler_db.TABLES, *["STRING_IDS", "TASK", "PYTORCH_API", "CANN_API"] * 3])
    rows = database.execute(f"SELECT * FROM {table} LIMIT 1")
    column = rng.choice(rows.description)[0]
    rows.close()
    which = rng.choice(["1", f"rowid % 3 = {rng.randrange(3)}"])
    wholes = [each for each in mutate.WHOLES if -(2**63) <= each < 2**63]
    value = rng.choice(rng.choice([wholes, wholes, mutate.TEXTS, [None, None, 0.5, 1e300, float("inf"), b"\xff"]]))
    if rng.random() < 0.75:
        database.execute(f"UPDATE {table} SET {column} = ? WHERE {which}", [value])
    else:
        drops = [f"DROP TABLE {table}", f"ALTER TABLE {table} DROP {column}", f"DELETE FROM {table} WHERE {which}"]
        database.execute(rng.choice([*drops, f"INSERT INTO {table} SELECT * FROM {table}"]))


def _chrome_trace(rng: Random, repeats: int = 1) -> bytes:
    events = seeds.chrome_events() * repeats
    wrapped = {"profilingType": rng.choice(["op", "model"]), "traceEvents": events, "after": [{"ph": "X"}]}
    return json.dumps(rng.choice([events, wrapped])).encode()


def _events(text: bytes, stops: list[int]) -> tuple[list[Event], bool]:
    """The events, and whether the reader owns up to a loss."""
    document, health = Document(io.BytesIO(text), len(text)), Health()
    header = read_header(document, 0)
    document.wrapped = header.wrapped
    reader = EventReader(document, header.first_event, "trace", health)
    events = [event for stop in stops for batch in reader.batches(stop) for event in batch]
    return events, bool(health.lines(warnings_only=True)) or not reader.finished


def _event_count(text: bytes) -> int | None:
    """None if the text is not a well-formed trace."""
    try:
        value = json.loads(text)
        return len(msgspec.convert(value["traceEvents"] if isinstance(value, dict) else value, list[dict]))
    except (ValueError, KeyError, RecursionError):
        return None
