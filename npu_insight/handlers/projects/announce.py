"""The events that tell a front end how an import is going."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from npu_insight.errors import InsightError, StorageError
from npu_insight.handlers import memory as memory_page
from npu_insight.handlers import source
from npu_insight.handlers.projects.cards import rank_info
from npu_insight.handlers.projects.kinds import PRESENTATION
from npu_insight.handlers.timeline.tree import lane_tree, thread_groups
from npu_insight.importing.card import Card
from npu_insight.importing.progress import reporting
from npu_insight.importing.workspace import Workspace
from npu_insight.parsers.base import natural
from npu_insight.protocol.types import projects as wire
from npu_insight.queries.system import is_ftrace
from npu_insight.storage.table import Part
from npu_insight.storage.tables.memory import ALLOCATIONS, MEMORY_RECORDS, MODULE_MEMORY, STATIC_MEMORY

log = logging.getLogger(__name__)

_MAX_WARNINGS = 8
_DERIVED_UNITS = ("WAIT_TIME", "OVERLAP_ANALYSIS", "CONNECTION_CATEGORY")
_MEMORY_TABLES = (ALLOCATIONS, MEMORY_RECORDS, MODULE_MEMORY, STATIC_MEMORY)


@dataclass
class _Outcomes:
    """How the cards of one announcement have ended so far."""

    failures: dict[Card, str] = field(default_factory=dict)
    """Why each card has no timeline; empty if it has."""
    last_success: wire.ParseSuccess | None = None
    last_failed: bool = False


async def announce(
    workspace: Workspace, cards: Sequence[Card], told: Sequence[str] = (), *, end_with_success: bool = False
) -> None:
    """Report each card as it becomes ready, then the end. `told` are warnings that the user has had already.

    In its global analysis the front end builds no lane until a `parse/success` leaves no card waiting. For that,
    `end_with_success` repeats the last one, without lanes, if a failure came after it.
    """
    workspace.shown.update(card for card in cards if not card.closed)
    if workspace.selected and workspace.selected in cards:
        workspace.spawn(_prepare(workspace.selected))
    aliases: dict[str, str] = {}
    try:
        aliases = await workspace.projects.aliases()
    except StorageError as error:
        log.warning("cards are shown without their aliases: %r", str(error))
    outcomes = _Outcomes()
    await asyncio.gather(
        *(_announce_card(workspace, card, aliases.get(card.profile.identity, ""), outcomes) for card in cards)
    )
    if end_with_success and outcomes.last_failed and (last := outcomes.last_success):
        workspace.emit(replace(last, unit=replace(last.unit, children=[]), thread_group_list=[]))
    await _load_deferred(workspace, [card for card, failure in outcomes.failures.items() if not failure])
    losses = [line for card, failure in outcomes.failures.items() for line in _losses(card, failure)]
    if lines := sorted((line for line in losses if line not in told), key=natural):
        workspace.emit(wire.ParseFail("", f"Opened, with losses: {summary(lines)}"))
    if not all(card.closed for card in cards):
        announce_axis(workspace)


def summary(lines: Sequence[str]) -> str:
    """Warnings as one message, since the front end drops any that follows another within a second."""
    hidden = len(lines) - _MAX_WARNINGS
    return "; ".join([*lines[:_MAX_WARNINGS], *[f"and {hidden:,} more: see `npu-insight import`"] * (hidden > 0)])


def announce_axis(workspace: Workspace) -> None:
    offsets: dict[str, int] = {}
    for card, offset in workspace.offsets(card for card in workspace.all_cards() if card in workspace.shown).items():
        names = [f"{card.profile.host} Host"] * bool(card.profile.host) + [card.rank_id]
        offsets |= dict.fromkeys(names, offset)
    origin = min((start for start, _ in workspace.stretches()), default=0)
    none_waits = workspace.shown.issuperset(workspace.cards.values())
    workspace.emit(wire.AllPagesSuccess([wire.CardOffset(*item) for item in offsets.items()], str(origin), none_waits))


def announce_tables(workspace: Workspace, card: Card) -> None:
    """Put a card on the Memory and Operator pages. One that has not loaded does so when a page asks for it."""
    if not PRESENTATION[card.profile.kind].of_model:
        return
    rank, memory = rank_info(card), card.load(Part.MEMORY)
    has_memory = card.profile.provides(Part.MEMORY) and not (memory and memory.failure)
    if memory and memory.ready:
        has_memory = any(map(memory.ready.has, _MEMORY_TABLES))
    ranks = [wire.MemoryRank(card.rank_id, has_memory, card.db_path, rank)]
    workspace.emit(wire.MemoryCompleted(PRESENTATION[card.profile.kind].database, ranks, card.db_path))
    kernels = card.load(Part.KERNELS)
    error = str(kernels.failure) if kernels and kernels.failure else ""
    offered = [] if error else [rank]  # the page ignores `status`
    workspace.emit(
        wire.OperatorCompleted(card.profile.kernels_id or card.rank_id, not error, error, card.db_path, offered)
    )


def longest_stretch(workspace: Workspace) -> int:
    return max((end - start for start, end in workspace.stretches()), default=0)


async def _load_deferred(workspace: Workspace, cards: Sequence[Card]) -> None:
    """A few cards at a time, so that one which the user clicks on meanwhile need not wait for all the others."""
    slots = asyncio.Semaphore(workspace.importer.pool.size)

    async def load(card: Card) -> None:
        async with slots:
            with contextlib.suppress(InsightError):
                await card.wait()

    await asyncio.gather(*map(load, cards))


def _losses(card: Card, failure: str) -> list[str]:
    """Log the card's health, and give the warnings that its own failure has not told."""
    if card.closed:
        return []
    health = card.health()
    for line in health.lines():
        log.info("%r: %r", str(card.profile.path), line)
    return [line for line in health.lines(warnings_only=True) if not failure or failure not in line]


async def _prepare(card: Card) -> None:
    """While the trace loads, read what the other pages will ask for first. They report their own errors."""
    with contextlib.suppress(InsightError):
        await memory_page.prepare(card)


async def _announce_card(workspace: Workspace, card: Card, alias: str, outcomes: _Outcomes) -> None:
    failure = ""
    try:
        outcomes.last_success = await _announce_timeline(workspace, card, alias)
        outcomes.last_failed = False
    except Exception as error:
        failure = str(error)
        if not card.closed:
            log.warning("card %r failed: %r", card.rank_id, error, exc_info=not isinstance(error, InsightError))
            workspace.emit(wire.ParseFail(card.rank_id, failure))
            outcomes.last_failed = True
    with contextlib.suppress(InsightError):
        await card.wait(deferred=False)
    if card.closed:
        return
    if card is not workspace.baseline:
        announce_tables(workspace, card)
    outcomes.failures[card] = failure


async def _announce_timeline(workspace: Workspace, card: Card, alias: str) -> wire.ParseSuccess:
    card.start()
    if card.profile.provides(Part.OPERATOR):
        await source.prepare(card)
    size, reported = sum(load.size for load in card.loads if not load.job.deferred), 0

    def report() -> None:
        nonlocal reported
        if (percent := int(100 * card.progress)) > reported:
            workspace.emit(wire.ParseProgress(card.rank_id, size * percent // 100, size, reported := percent))

    await reporting(workspace.origin(card), report)
    unit, groups = await lane_tree(card, alias), await thread_groups(card)
    ftrace = await is_ftrace(card)
    origin = await workspace.origin(card)
    is_database = PRESENTATION[card.profile.kind].database
    workspace.emit(wire.ParseProgress(card.rank_id, size, size, 100))
    success = wire.ParseSuccess(
        start_time=str(origin),
        max_time_stamp=longest_stretch(workspace),
        offset=workspace.offset(card),
        is_full_db=is_database,
        unit=unit,
        rank_list=[rank_info(card)],
        db_path=card.db_path,
        is_ftrace=ftrace,
        thread_group_list=groups,
    )
    workspace.emit(success)
    for name in _DERIVED_UNITS:
        workspace.emit(wire.UnitCompleted(card.db_path, name))
    return success
