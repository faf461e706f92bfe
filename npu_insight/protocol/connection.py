"""One client's requests, answers and events."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Protocol

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from npu_insight.errors import InsightError, RequestError
from npu_insight.protocol import envelope
from npu_insight.protocol.loose import read_params
from npu_insight.protocol.registry import COMMANDS, NoData, Reply
from npu_insight.tasks import Tasks

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 4096
MAX_BYTES_IN_FLIGHT = 64 << 20
_TURNS = 16
_TURN_SECONDS = 0.02


class State(Protocol):
    """What handlers get as their first argument. It lives as long as the connection."""

    def close(self) -> None: ...


Emit = Callable[[Any], None]
Tap = Callable[[str, str | bytes], None]
Prelude = Callable[[Any, envelope.Request], Awaitable[None]]
"""Is given the state and each request, before the request's handler."""


class Connection:
    """Runs each request as a task of its own, and gives each exactly one answer."""

    def __init__(
        self,
        socket: ServerConnection,
        make_state: Callable[[Emit], State],
        tap: Tap | None,
        prelude: Prelude | None = None,
    ) -> None:
        self._prelude = prelude
        self._socket = socket
        self._tap = tap
        self._numbers = itertools.count()
        self._tasks = Tasks()
        self._bytes_in_flight = 0
        self._sending = asyncio.Lock()
        self._turns = asyncio.Semaphore(_TURNS)
        self._state = make_state(self._emit)

    async def run(self) -> None:
        try:
            with contextlib.suppress(ConnectionClosed):
                while True:
                    await self._accept(await self._socket.recv(decode=False))
        finally:
            self._tasks.cancel()
            await self._tasks.wait()
            self._state.close()

    async def _accept(self, frame: str | bytes) -> None:
        if self._tap:
            self._tap("request", frame)
        request = envelope.read_request(frame)
        if len(self._tasks) >= MAX_IN_FLIGHT or self._bytes_in_flight > MAX_BYTES_IN_FLIGHT:
            limits = f"{MAX_IN_FLIGHT} requests or {MAX_BYTES_IN_FLIGHT >> 20} MiB of them"
            await self._send(
                envelope.refusal(next(self._numbers), request, RequestError(f"over {limits} are unanswered"))
            )
            return
        self._bytes_in_flight += len(frame)
        self._tasks.spawn(self._answer(request, len(frame)))

    async def _answer(self, request: envelope.Request, size: int) -> None:
        try:
            async with self._turn():
                frame, then = await self._dispatch(request)
            await self._send(frame)
            if then:
                then()
        finally:
            self._bytes_in_flight -= size

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Requests start a few at a time, and none while the client reads nothing, so answers cannot pile up in memory.

        One that takes long gives its turn to the next.
        """
        await self._turns.acquire()
        with contextlib.ExitStack() as turn:
            turn.callback(self._turns.release)
            async with self._sending:
                timer = asyncio.get_running_loop().call_later(_TURN_SECONDS, turn.close)
            turn.callback(timer.cancel)
            yield

    async def _dispatch(self, request: envelope.Request) -> tuple[bytes, Callable[[], None] | None]:
        number = next(self._numbers)
        try:
            if request.fault or (command := COMMANDS.get(request.command)) is None:
                raise request.fault or RequestError(f"unknown command {request.command[:200]!r}")
            if self._prelude:
                await self._prelude(self._state, request)
            answer = await command.handler(self._state, read_params(request.params, command.params))
            reply = answer if isinstance(answer, Reply) else Reply(answer)
            return envelope.response(number, request, reply.body, warning=reply.warning), reply.then
        except NoData as nothing:
            return envelope.response(number, request, nothing.body, result=False), None
        except InsightError as error:
            log.info("%.200r refused: %.2000r", request.command, str(error))
            return envelope.refusal(number, request, error), None
        except Exception as error:
            log.exception("%r failed", request.command)
            failure = InsightError(f"{request.command} failed: {type(error).__name__}: {error}")
            return envelope.refusal(number, request, failure), None

    def _emit(self, body: Any) -> None:
        self._tasks.spawn(self._send(envelope.event(next(self._numbers), body)))

    async def _send(self, frame: bytes) -> None:
        async with self._sending:
            if self._tap:
                self._tap("answer", frame)
            with contextlib.suppress(ConnectionClosed):
                await self._socket.send(frame, text=True)
