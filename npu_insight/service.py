"""Puts the server together: the handlers, an importer, the project list and the socket."""

import contextlib
import socket
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path

from npu_insight import handlers
from npu_insight.handlers.projects.opening import import_action
from npu_insight.handlers.projects.resuming import resume
from npu_insight.importing.importer import Importer
from npu_insight.importing.workspace import Workspace
from npu_insight.parsers.base import FoundProfile
from npu_insight.protocol.access import Access
from npu_insight.protocol.connection import Emit
from npu_insight.protocol.listening import listen
from npu_insight.protocol.recording import Recorder
from npu_insight.protocol.server import Server
from npu_insight.protocol.types.projects import ImportParams
from npu_insight.storage.projects import ProjectList


@contextlib.asynccontextmanager
async def serving(
    sockets: Sequence[socket.socket],
    access: Access,
    *,
    importer: Importer | None = None,
    projects: ProjectList | None = None,
    opened: Path | None = None,
    frontend: Path | None = None,
    record: Path | None = None,
) -> AsyncIterator[None]:
    """Serve on these listening sockets. With `opened`, that path is listed, imported and open for each new client.

    A session that is recorded starts with an empty project list of its own, as its replay will.
    """
    handlers.load()
    async with contextlib.AsyncExitStack() as stack:
        if record and not projects:
            projects = stack.enter_context(_private_list())
        shared, listing = importer or Importer(), projects or ProjectList()
        stack.push_async_callback(shared.aclose)
        own = stack.enter_context(contextlib.closing(Workspace(shared, listing, lambda event: None)))
        if opened:
            await import_action(own, ImportParams(path=[str(opened)]))
        profiles: list[FoundProfile] = [card.profile for card in own.cards.values()]

        def new_workspace(emit: Emit) -> Workspace:
            workspace = Workspace(shared, listing, emit)
            workspace.open("", profiles)
            return workspace

        recorder = stack.enter_context(contextlib.closing(Recorder(record, own.project))) if record else None
        await stack.enter_async_context(Server(new_workspace, access, frontend, recorder, resume).serving(sockets))
        yield


@contextlib.asynccontextmanager
async def private_server(opened: Path | None = None, record: Path | None = None) -> AsyncIterator[str]:
    """A server in this process, on a free loopback port, that leaves the user's project list alone. Gives its URL."""
    access, (listening,) = Access(), listen("127.0.0.1", 0)
    with listening, _private_list() as projects:
        async with serving([listening], access, projects=projects, opened=opened, record=record):
            yield f"ws://127.0.0.1:{listening.getsockname()[1]}/?token={access.token}"


@contextlib.contextmanager
def _private_list() -> Iterator[ProjectList]:
    with tempfile.TemporaryDirectory(prefix="npu-insight") as folder:
        yield ProjectList(Path(folder))
