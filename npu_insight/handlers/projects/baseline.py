"""The profile that the open one is compared with."""

import asyncio

from npu_insight.errors import InputError
from npu_insight.handlers.projects.announce import announce, announce_axis
from npu_insight.handlers.projects.cards import host_prefix
from npu_insight.handlers.projects.contents import look_up
from npu_insight.handlers.projects.kinds import goes_with
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.parsers.base import FoundProfile
from npu_insight.parsers.discovery import absolute
from npu_insight.protocol.registry import Reply, command
from npu_insight.protocol.types.common import Empty, NoParams
from npu_insight.protocol.types.projects import BaselineBody, BaselineParams
from npu_insight.storage.projects import Project


@command("global/setBaseline")
async def set_baseline(workspace: Workspace, params: BaselineParams) -> Reply[BaselineBody]:
    """Compare with the profile at `filePath`, which appears as a card of its own. `errorMessage` says why not."""
    async with workspace.changing:
        workspace.set_baseline(None)
        try:
            profile = await _find(workspace, params)
        except InputError as error:
            return Reply(BaselineBody(error_message=str(error)))
        twin = next((c for c in workspace.cards.values() if c.profile.identity == profile.identity), None)
        name = f"Baseline_{profile.rank_id}"
        card = Card(profile, workspace.importer, twin.rank_id if twin else _card_id(workspace, profile))
        workspace.set_baseline(card)
        card.start()
        body = BaselineBody(card.rank_id, host_prefix(profile.host), name, card.db_path)
        return Reply(body, then=lambda: workspace.spawn(_announce(workspace, [] if twin else [card])))


def _card_id(workspace: Workspace, profile: FoundProfile) -> str:
    """The front end files a card under the host that its id starts with, and finds it in the tree less `Baseline_`."""
    host = host_prefix(profile.host)
    if host and profile.rank_id not in workspace.cards:
        return profile.rank_id
    return f"{host}Baseline_{profile.rank_id.removeprefix(host)}"


async def _find(workspace: Workspace, params: BaselineParams) -> FoundProfile:
    if params.file_type in ("PROJECT", "CLUSTER"):  # the front end would not show it, yet it would move the axis
        raise InputError("a whole project cannot be the baseline: choose one of its profiles")
    if workspace.selected is None:
        raise InputError("open a profile before choosing a baseline")
    project = (await workspace.projects.all()).get(params.project_name)
    if not project and not params.file_path:
        raise InputError(f"there is no project {params.project_name!r}")
    contents = await asyncio.to_thread(look_up, project or Project(), [] if project else [params.file_path])
    path = absolute(params.file_path)
    found = [each for each in contents.profiles if not params.file_path or each.is_under(path)]
    found = [each for each in found if each.rank_id == params.rank_id] or found
    if len(found) != 1:
        raise InputError(f"{params.file_path or params.project_name} holds {len(found)} profiles: choose one")
    if not goes_with(found[0].kind, workspace.selected.profile.kind):
        raise InputError(f"{found[0].path} is another kind of profile than the open one")
    return found[0]


async def _announce(workspace: Workspace, cards: list[Card]) -> None:
    """The axis is told twice: at once without the earlier baseline, then with this one."""
    announce_axis(workspace)
    await announce(workspace, cards)


@command("global/cancelBaseline")
async def cancel_baseline(workspace: Workspace, params: NoParams) -> Empty:
    """Stop comparing. If the baseline was on the timeline, `allPagesSuccess` gives the axis without it."""
    async with workspace.changing:
        was_shown = workspace.baseline in workspace.shown
        workspace.set_baseline(None)
        if was_shown:
            announce_axis(workspace)
    return Empty()
