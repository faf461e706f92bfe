"""Clients for scripts: `Client` for asyncio, and `BlockingClient` for everything else."""

import asyncio
import contextlib
import itertools
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import Any, TypeVar

import msgspec
import orjson
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from npu_insight.background import run_blocking
from npu_insight.errors import InsightError
from npu_insight.protocol.method import Awaiting
from npu_insight.protocol.methods import Methods
from npu_insight.protocol.registry import module_of
from npu_insight.protocol.types.projects import BaselineBody, ImportBody

T = TypeVar("T")
PathLike = str | os.PathLike[str]

DEFAULT_URL = "ws://localhost:9000"
IMPORT = "import/action"
RESET = "module.reset"
"""The one event of an import that precedes its response."""


class CommandError(InsightError):
    """The server refused a command."""

    def __init__(self, message: str, code: int = InsightError.code) -> None:
        super().__init__(message)
        self.code = code


class Client(Methods, Awaiting):
    """A connection with its own open project. Requests may overlap."""

    def __init__(self, socket: ClientConnection) -> None:
        self.events: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        """The bodies of the events since the last `open`, by name."""
        self.warnings: list[str] = []
        """What the last `open` skipped or repaired."""
        self._socket = socket
        self._ids = itertools.count(1)
        self._waiting: dict[object, asyncio.Future[dict[str, Any]]] = {}
        self._news = asyncio.Condition()
        self._closed = False
        self._switching = False

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(cls, url: str = DEFAULT_URL) -> AsyncIterator["Client"]:
        """Use as `async with Client.connect(url) as client`. A token goes in the URL, as `?token=`."""
        try:
            socket = await connect(url, max_size=None, compression=None, proxy=None, ping_interval=None)
        except InvalidStatus as error:
            raise InsightError(bytes(error.response.body).decode(errors="replace").strip() or str(error)) from None
        except (OSError, WebSocketException) as error:
            raise InsightError(f"cannot connect to {url.partition('?')[0]}: {error}") from None
        client = cls(socket)
        reader = asyncio.create_task(client._read())
        try:
            yield client
        finally:
            await socket.close()
            await reader

    async def exchange(self, frame: dict[str, Any]) -> dict[str, Any]:
        """Send a request's frame under a new id, and return the response's frame, whatever it says."""
        number = next(self._ids)
        future = self._waiting[number] = asyncio.Future[dict[str, Any]]()
        try:
            await self._socket.send(msgspec.json.encode(frame | {"id": number, "type": "request"}), text=True)
            return await future
        except ConnectionClosed as error:
            raise InsightError(f"the connection closed: {error}") from None
        finally:
            del self._waiting[number]

    async def call(self, command: str, params: object = None, **more: object) -> Any:
        """Any command, with its parameters and its body in the wire's spelling. Raises `CommandError` if refused."""
        fields = msgspec.to_builtins(params or {}) | more
        answer = await self.exchange({"command": command, "moduleName": module_of(command), "params": fields})
        if (error := answer.get("error")) and not answer["result"]:
            raise CommandError(error["message"], error["code"])
        if error:
            self.warnings.append(error["message"])
        return answer.get("body")

    async def typed(self, command: str, params: object, body: type[T]) -> T:
        return msgspec.convert(await self.call(command, params), body, str_keys=True)

    def forget_events(self) -> None:
        """Before an import: drop the events so far, and those of the old project that still precede its response."""
        self.events.clear()
        self._switching = True

    async def open(self, path: PathLike, *, wait: bool = True) -> ImportBody:
        """Open a profile as a project of its own, and wait until it has loaded. Raises if no card could."""
        self.forget_events()
        self.warnings.clear()
        name = os.path.abspath(path)
        body = await self.typed(IMPORT, {"projectName": name, "path": [name]}, ImportBody)
        if wait and not body.is_pending:
            await self.wait_for("allPagesSuccess")
            failures = self.events["parse/fail"]
            if not body.is_binary and not self.events["parse/success"]:
                raise CommandError(failures[0]["error"])
            self.warnings += [failure["error"] for failure in failures]
        return body

    async def set_baseline(self, path: PathLike) -> BaselineBody:
        """Compare with another profile."""
        body = await self.typed("global/setBaseline", {"filePath": os.path.abspath(path)}, BaselineBody)
        if body.error_message:
            raise CommandError(body.error_message)
        return body

    async def wait_for(self, event: str, count: int = 1) -> list[dict[str, Any]]:
        """The bodies of an event, once there are `count` of them."""
        async with self._news:
            await self._news.wait_for(lambda: len(self.events[event]) >= count or self._closed)
        if len(self.events[event]) < count:
            raise InsightError(f"the connection closed before {event}")
        return self.events[event]

    async def _read(self) -> None:
        try:
            while True:
                message = orjson.loads(await self._socket.recv(decode=False))
                if message["type"] == "event":
                    self.events[message["event"]].append(message["body"])
                    await self._notify()
                elif (future := self._waiting.get(message.get("requestId"))) and not future.done():
                    if self._switching and message["command"] == IMPORT:
                        self._switching = False
                        for name in self.events.keys() - {RESET}:
                            del self.events[name]
                    future.set_result(message)
        except ConnectionClosed as error:
            self._closed = True
            for future in self._waiting.values():
                if not future.done():
                    future.set_exception(error)
            await self._notify()

    async def _notify(self) -> None:
        async with self._news:
            self._news.notify_all()


class BlockingClient(Methods):
    """`Client` without `await`. It works where an event loop is running too, as in a notebook."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.events = client.events
        self.warnings = client.warnings

    @classmethod
    @contextlib.contextmanager
    def connect(cls, url: str = DEFAULT_URL) -> Iterator["BlockingClient"]:
        stack = contextlib.AsyncExitStack()
        try:
            yield cls(run_blocking(stack.enter_async_context(Client.connect(url))))
        finally:
            run_blocking(stack.aclose())

    def call(self, command: str, params: object = None, **more: object) -> Any:
        return run_blocking(self._client.call(command, params, **more))

    def typed(self, command: str, params: object, body: type[T]) -> T:
        return run_blocking(self._client.typed(command, params, body))

    def open(self, path: PathLike, *, wait: bool = True) -> ImportBody:
        return run_blocking(self._client.open(path, wait=wait))

    def set_baseline(self, path: PathLike) -> BaselineBody:
        return run_blocking(self._client.set_baseline(path))

    def wait_for(self, event: str, count: int = 1) -> list[dict[str, Any]]:
        return run_blocking(self._client.wait_for(event, count))
