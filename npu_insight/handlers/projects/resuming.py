"""A page that reconnects, after a lost connection or a restart, carries on as if its project were still open."""

import asyncio
import contextlib

from npu_insight.errors import InsightError
from npu_insight.handlers.projects.announce import announce_axis
from npu_insight.handlers.projects.contents import look_up
from npu_insight.importing.workspace import MAX_CARDS_AT_ONCE, Workspace
from npu_insight.protocol.envelope import Request


async def resume(workspace: Workspace, request: Request) -> None:
    """Open the first project that a connection names. The page has its lanes already, and hears only of the axis."""
    if not workspace.new or not request.project:
        return
    if workspace.project:
        workspace.new = False
        return
    async with workspace.changing:
        if workspace.new and not workspace.project:
            with contextlib.suppress(InsightError):  # the request will say that nothing is open
                await _reopen(workspace, request)
        workspace.new = False


async def _reopen(workspace: Workspace, request: Request) -> None:
    project = (await workspace.projects.all()).get(request.project)
    if project is None:
        return
    workspace.open("", [])
    if request.command != "import/action":
        contents = await asyncio.to_thread(look_up, project, [])
        profiles = contents.along_with(contents.profiles[0])
        # Of a larger project we cannot tell which cards the page has, and so where its time axis starts.
        if len(profiles) <= MAX_CARDS_AT_ONCE:
            workspace.open("", profiles)
            workspace.shown.update(workspace.cards.values())
            await asyncio.gather(*(card.wait_for_span() for card in workspace.shown))
            announce_axis(workspace)  # a baseline, which is gone, may have moved it
    workspace.project = request.project
