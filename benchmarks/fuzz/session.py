"""A client of a real `Connection`, with queues in place of the socket. It checks each frame that it gets."""

import asyncio
import contextlib
import functools
import re
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.fuzz.mutate import dump
from benchmarks.fuzz.watch import HANG_SECONDS, STALL_SECONDS, Watch
from benchmarks.requests import Json, Scene
from npu_insight.importing.importer import Importer
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.connection import Connection
from npu_insight.protocol.registry import COMMANDS
from npu_insight.storage.projects import ProjectList


class Session:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.events: dict[str, Json] = {}
        self.asked = 0
        self._requests: asyncio.Queue[bytes] = asyncio.Queue()
        self._frames: asyncio.Queue[bytes] = asyncio.Queue()

    async def recv(self, decode: bool) -> bytes:
        return await self._requests.get()

    async def send(self, frame: bytes, text: bool) -> None:
        self._frames.put_nowait(frame)

    async def _next(self) -> Json:
        async with asyncio.timeout(HANG_SECONDS):
            frame = msgspec.json.decode(await self._frames.get())
        if frame["type"] == "event":
            self.events[frame["event"]] = frame["body"]
        return frame

    async def exchange(self, request: bytes) -> Json:
        self.watch.request, began = request, time.thread_time()
        self.asked += 1
        self._requests.put_nowait(request)
        while (answer := await self._next())["type"] != "response":
            pass
        if time.thread_time() - began > STALL_SECONDS:
            self.watch.fail(f"{answer['command'][:50]} stalls the event loop")
        if answer["result"]:
            self._check_body(answer["command"], answer["body"])
        elif "body" not in answer and not answer["error"]["message"]:
            self.watch.fail(f"{answer['command'][:50]} is refused without a cause")
        return answer

    def _check_body(self, command: str, body: Any) -> None:
        """NaN and infinity show here: they are encoded as null."""
        try:
            if _can_decode(command):
                msgspec.convert(body, COMMANDS[command].body)
        except msgspec.ValidationError as error:
            self.watch.fail(f"{command} breaks its schema: {re.sub(r'[0-9]+', '', str(error))}")

    async def ask(self, command: str, params: Any) -> Json:
        return await self.exchange(dump({"id": self.asked, "command": command, "params": params}))

    async def open(self, path: Path) -> Scene | None:
        """Import as the front end does. None if the input is refused."""
        params = {"projectName": "fuzz", "path": [str(path)], "projectAction": 1, "isConflict": True}
        answer = await self.ask("import/action", params)
        self.events.clear()
        while answer["result"] and "allPagesSuccess" not in self.events:
            await self._next()
        card = self.events.get("parse/success")
        return Scene(str(path), answer["body"], card) if card else None


@functools.cache
def _can_decode(command: str) -> bool:
    """msgspec encodes unions of structs, but does not decode them."""
    try:
        return bool(msgspec.json.Decoder(COMMANDS[command].body))
    except TypeError:
        return False


@contextlib.asynccontextmanager
async def connected(importer: Importer, watch: Watch) -> AsyncIterator[Session]:
    session = Session(watch)
    socket: Any = session
    serving = asyncio.create_task(Connection(socket, functools.partial(Workspace, importer, ProjectList()), None).run())
    try:
        yield session
    finally:
        serving.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await serving
