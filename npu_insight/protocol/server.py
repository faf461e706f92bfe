"""The WebSocket server: admission, the front end's files, and a `Connection` for each client."""

import asyncio
import contextlib
import http
import logging
import re
import socket
import weakref
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import InvalidMessage
from websockets.http11 import Request, Response
from websockets.protocol import State as SocketState

from npu_insight.protocol.access import Access, Caller, is_loopback, socket_owner
from npu_insight.protocol.connection import Connection, Emit, Prelude, State
from npu_insight.protocol.envelope import MAX_REQUEST_BYTES
from npu_insight.protocol.recording import Recorder
from npu_insight.protocol.static import file_response, respond

log = logging.getLogger(__name__)

# At lower levels, websockets logs each request's target, which may hold the token.
_library_log = logging.getLogger(f"{__name__}.websockets")
_library_log.setLevel(logging.WARNING)
# Some releases log a traceback for each probe of the port, and for each spare connection that a browser opens.
_library_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], InvalidMessage)))

HANDSHAKE_SECONDS = 10
FILE_SECONDS = 600
"""To websockets, sending a file is part of a handshake, and the front end's scripts take long through a slow tunnel."""


@dataclass
class Server:
    """Serves the registered commands. `make_state` gives each client the state that its handlers work on."""

    make_state: Callable[[Emit], State]
    access: Access = field(default_factory=Access)
    frontend: Path | None = None
    recorder: Recorder | None = None
    prelude: Prelude | None = None

    @contextlib.asynccontextmanager
    async def serving(self, sockets: Sequence[socket.socket]) -> AsyncIterator[None]:
        clients: weakref.WeakSet[ServerConnection] = weakref.WeakSet()

        class Tracked(ServerConnection):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                clients.add(self)

        def end_handshakes() -> None:
            """Closing the server would wait for each of them to time out."""
            for client in list(clients):
                if client.state is SocketState.CONNECTING:
                    client.transport.abort()

        async with contextlib.AsyncExitStack() as stack:
            for listening in sockets:
                server = serve(
                    self._handle,
                    sock=listening,
                    process_request=self._screen,
                    compression=None,
                    max_size=MAX_REQUEST_BYTES,
                    max_queue=4,
                    ping_timeout=None,  # a browser in the background or in a debugger answers late
                    open_timeout=FILE_SECONDS if self.frontend else HANDSHAKE_SECONDS,
                    close_timeout=1,
                    create_connection=Tracked,
                    server_header=None,
                    logger=_library_log,
                )
                await stack.enter_async_context(server)
            stack.callback(end_handshakes)
            yield

    async def _handle(self, client: ServerConnection) -> None:
        # asyncio sets this only on sockets that were opened with an explicit protocol.
        with contextlib.suppress(OSError):
            client.transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await Connection(client, self.make_state, self.recorder.tap() if self.recorder else None, self.prelude).run()

    async def _screen(self, client: ServerConnection, request: Request) -> Response | None:
        if "Upgrade" not in request.headers and self.frontend:
            return await asyncio.to_thread(file_response, self.frontend, request.path)
        if "Upgrade" not in request.headers:
            return respond(http.HTTPStatus.UPGRADE_REQUIRED, b"This is npu-insight's WebSocket port.\n")
        if cause := self.access.refusal(await asyncio.to_thread(_caller, client, request)):
            log.warning("refused a connection: %s", cause)
            return respond(http.HTTPStatus.FORBIDDEN, f"Refused: {cause}\n".encode(errors="replace"))
        return None


def _caller(client: ServerConnection, request: Request) -> Caller:
    def header(*names: str) -> str:
        return ",".join(value for name in names for value in request.headers.get_all(name))

    address = client.remote_address[0]
    standard = re.findall(r'for="?\[?([^;,"\]]+)', header("Forwarded"), re.I)
    return Caller(
        address=address,
        target=request.path,
        origin=header("Origin"),
        host=header("X-Forwarded-Host") or header("Host"),
        forwarded_for=",".join(filter(None, [header("X-Forwarded-For", "X-Real-IP"), *standard])),
        user=socket_owner(client.remote_address[:2], client.local_address[:2]) if is_loopback(address) else None,
    )
