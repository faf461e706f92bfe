"""Opening and closing profiles."""

import asyncio
import contextlib
import itertools
from collections.abc import Sequence

from npu_insight.errors import InsightError, RequestError
from npu_insight.handlers.projects.announce import announce, announce_tables, longest_stretch, summary
from npu_insight.handlers.projects.cards import imported_card, listed, project_tree
from npu_insight.handlers.projects.contents import Contents, look_up
from npu_insight.handlers.projects.kinds import PRESENTATION, opens_with
from npu_insight.importing.card import Card
from npu_insight.importing.importer import Load
from npu_insight.importing.workspace import MAX_CARDS_AT_ONCE, Workspace
from npu_insight.parsers.base import FoundProfile
from npu_insight.parsers.discovery import absolute
from npu_insight.protocol.registry import Reply, command
from npu_insight.protocol.types import projects as wire
from npu_insight.protocol.types.common import Empty, NoParams
from npu_insight.storage.health import Health
from npu_insight.storage.projects import Project
from npu_insight.storage.table import Part
from npu_insight.storage.tables.operator import OVERVIEW, Overview

_HEALTH_SECONDS, _HEALTH_BYTES = 0.2, 40 << 20
"""How long the response waits for the import, so that a small or cached one can carry all of its warnings."""


@command("import/action")
async def import_action(workspace: Workspace, params: wire.ImportParams) -> Reply[wire.ImportBody]:
    """Add `path` to a project and open it (`projectAction` 1), or open a listed project (0).

    Events follow the response, ending with `allPagesSuccess`. Commands need not wait for them: each waits for the data
    that it needs. With `isConflict`, the paths replace the project's. Of kernel profiles, only one opens:
    the others are also listed as projects of their own.
    """
    async with workspace.changing:
        paths = [str(absolute(path)) for path in params.path]
        name = params.project_name or next(iter(paths), "")
        added = paths if params.project_action is wire.ProjectAction.ADD else []
        replace = bool(added) and params.is_conflict
        project = None if replace else (await workspace.projects.all()).get(name)
        if not added and not project:
            raise RequestError(f"there is no project {name!r}" if name else "no path was given")
        contents = await asyncio.to_thread(look_up, project or Project(), added)
        selected = _selected(contents, params, paths)
        fresh = [each for path in added for each in contents.by_path[path]]
        reset = not added or replace or PRESENTATION[selected.kind].binary or workspace.project not in ("", name)

        # This card keeps the import alive meanwhile. If it fails, the project stays as it was.
        with contextlib.closing(Card(selected, workspace.importer)) as first:
            overview = await _overview(first)
            await workspace.projects.save(name, contents.listing(), [str(each.path) for each in fresh], replace=replace)
            await _list_apart(workspace, fresh, contents.health)
            staying = (
                set() if reset or workspace.project != name else {card.rank_id for card in workspace.shown if card.span}
            )
            if reset and workspace.project:
                workspace.emit(wire.ModuleReset())
                await asyncio.sleep(0)  # the response names a rank to select, which a later reset would undo
            cards = _open(workspace, name, contents, selected, staying - {each.rank_id for each in fresh})
            pending = len(cards) > MAX_CARDS_AT_ONCE
            warnings = await _early_warnings([] if pending else cards, contents.health)

        trees = [project_tree(*item) for item in contents.listing().items() if not added or item[0] in added]
        body = _body(workspace, cards, overview, trees, reset=reset, pending=pending)
        return Reply(body, summary(warnings), lambda: _follow(workspace, cards, warnings, pending=pending))


async def _list_apart(workspace: Workspace, fresh: list[FoundProfile], health: Health) -> None:
    """Make a project of each profile that cannot be open along with the first."""
    apart = [each for each in fresh[1:] if not opens_with(each.kind, fresh[0].kind)]
    for path, profiles in itertools.groupby(apart, key=lambda each: str(each.path)):
        await workspace.projects.save(path, {path: list(map(listed, profiles))}, [path], replace=False)
    health.count("more profiles listed as projects of their own", len(apart), "reload the page to see them")


def _open(workspace: Workspace, name: str, contents: Contents, selected: FoundProfile, staying: set[str]) -> list[Card]:
    """Open what goes with the selected profile. Gives the cards to announce: those that the client does not show."""
    workspace.set_baseline(None)
    workspace.open(name, contents.along_with(selected))
    workspace.selected = workspace.cards[selected.rank_id]
    workspace.shown.update(card for card in workspace.cards.values() if card.rank_id in staying)
    # A page that hears of no card waits for ever.
    return [card for card in workspace.cards.values() if card not in workspace.shown] or [workspace.selected]


def _body(
    workspace: Workspace,
    cards: list[Card],
    overview: Overview,
    trees: list[wire.TreeNode],
    *,
    reset: bool,
    pending: bool,
) -> wire.ImportBody:
    profiles = [card.profile for card in workspace.cards.values()]
    shown_as = PRESENTATION[profiles[0].kind]
    lone_files = not (shown_as.binary or shown_as.database) and all(each.path.is_file() for each in profiles)
    return wire.ImportBody(
        reset=reset,
        is_only_trace_json=lone_files and all(each.provides(Part.TIMELINE) for each in profiles),
        is_simulation=not shown_as.of_model,
        is_binary=shown_as.binary,
        is_pending=pending,
        is_multi_device=False,
        has_cacheline_records=overview.has_cache_lines,
        instr_version=overview.instruction_version,
        core_list=overview.cores,
        source_list=overview.sources,
        children=trees,
        result=[imported_card(card) for card in cards],
    )


def _selected(contents: Contents, params: wire.ImportParams, paths: list[str]) -> FoundProfile:
    """The profile that the user clicked, else the first under the path that they named."""
    candidates = contents.profiles
    for path in filter(None, [params.selected_file_path, *paths]):
        if under := [each for each in candidates if each.is_under(absolute(path))]:
            return next((each for each in under if each.rank_id == params.selected_rank_id), under[0])
    return candidates[0]


async def _overview(card: Card) -> Overview:
    if not card.profile.provides(Part.OPERATOR):
        return Overview()
    return await (await card.store(Part.OPERATOR)).document(OVERVIEW, Overview) or Overview()


async def _early_warnings(cards: Sequence[Card], found: Health) -> list[str]:
    for card in cards:
        with contextlib.suppress(InsightError):  # the card's own event will say so
            card.start()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_HEALTH_SECONDS):
            for load in [load for card in cards for load in card.loads if _is_quick(load)]:
                await load.wait()
    lines = [line for health in [found, *map(Card.health, cards)] for line in health.lines(warnings_only=True)]
    # A finder's other remarks say which of several inputs was read. One card's speak for a whole job.
    return list(dict.fromkeys(lines + [line for card in cards[:1] for line in card.profile.health.lines()]))


def _is_quick(load: Load) -> bool:
    return load.cached or (load.size < _HEALTH_BYTES and not load.job.deferred)


def _follow(workspace: Workspace, cards: list[Card], told: list[str], *, pending: bool) -> None:
    if not pending:
        workspace.spawn(announce(workspace, cards, told))
        return
    for card in cards:
        announce_tables(workspace, card)


@command("parse/cards")
async def parse_cards(workspace: Workspace, params: wire.ParseCardsParams) -> Reply[wire.ParseCardsBody]:
    """Import these cards of a project that is too large to import whole. Events follow, as for `import/action`."""
    async with workspace.changing:
        named = [workspace.card(name) for name in params.cards if not name.endswith(" Host")]
        cards = [card for card in dict.fromkeys(named) if card not in workspace.shown]
        workspace.shown.update(cards)
    return Reply(wire.ParseCardsBody(), then=lambda: workspace.spawn(announce(workspace, cards, end_with_success=True)))


@command("remote/reset")
async def reset(workspace: Workspace, params: NoParams) -> Empty:
    """Close the open project and the baseline."""
    async with workspace.changing:
        workspace.close()
    return Empty()


@command("remote/delete")
async def remove_cards(workspace: Workspace, params: wire.RemoveCardsParams) -> wire.RemoveCardsBody:
    """Close these cards. No file is touched."""
    async with workspace.changing:
        for name in params.rank_id:
            if name in workspace.cards:
                workspace.remove(workspace.cards[name])
        return wire.RemoveCardsBody(bool(workspace.stretches()), longest_stretch(workspace))


@command("unit/setCardAlias")
async def set_alias(workspace: Workspace, params: wire.AliasParams) -> Empty:
    """Give a card a name of the user's own, which it keeps."""
    await workspace.projects.set_alias(
        workspace.card(params.rank_id, params.db_path).profile.identity, params.card_alias
    )
    return Empty()
