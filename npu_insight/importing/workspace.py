"""What one client has open."""

import asyncio
import bisect
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any

from npu_insight.errors import RequestError
from npu_insight.importing.card import Card
from npu_insight.importing.importer import Importer
from npu_insight.parsers.base import FoundProfile
from npu_insight.storage.projects import ProjectList
from npu_insight.storage.table import Part
from npu_insight.tasks import Tasks

MAX_CARDS_AT_ONCE = 16
"""The cards of a larger project are imported when asked for."""


class Workspace:
    """A connection's project: its cards, its baseline and their common time axis."""

    def __init__(self, importer: Importer, projects: ProjectList, emit: Callable[[Any], None]) -> None:
        self.importer = importer
        self.projects = projects
        self.emit = emit
        self.project = ""
        self.new = True
        """Until a request names a project."""
        self.cards: dict[str, Card] = {}
        self.selected: Card | None = None
        self.baseline: Card | None = None
        self.changing = asyncio.Lock()
        """Held while cards come or go, so that such requests take effect in the order they were sent."""
        self.shown: set[Card] = set()
        """The cards on the client's timeline. A large project's other cards wait until they are asked for."""
        self._tasks = Tasks()

    def card(self, rank_id: str = "", db_path: str = "") -> Card:
        """The card that a request names, which may be the baseline's. With no name, the selected card."""
        if not rank_id and not db_path and self.selected:
            return self.selected
        if (card := self.cards.get(rank_id)) and db_path in ("", card.db_path):
            return card
        cards = self.all_cards()
        found = [card for card in cards if card.db_path == db_path] or cards
        named = [card for card in found if card.rank_id == rank_id]
        if named or found is not cards:
            return (named or found)[0]
        if not cards:
            raise RequestError("no profile is open: send import/action first (in the front end, reload the page)")
        raise RequestError(f"the open project has no card {rank_id or db_path!r}")

    def all_cards(self) -> list[Card]:
        return [*self.cards.values(), *filter(None, [self.baseline])]

    def is_blank(self, card: Card) -> bool:
        """Whether this is one of several cards and has no lanes to show: it failed, or was not asked for yet."""
        if card not in self.shown:
            return len(self.cards) > MAX_CARDS_AT_ONCE
        load = card.load(Part.TIMELINE)
        return len(self.shown) > 1 and bool(load and load.failure)

    async def origin(self, card: Card) -> int:
        """The time that is 0 on the wire, once this card's timeline has loaded: the earliest of the shown cards."""
        await card.wait_for_span()
        return min((span[0] for each in (card, *self.shown) if (span := each.span)), default=0)

    def stretches(self) -> list[tuple[int, int]]:
        """The shown cards' spans, in order, with those that overlap joined: each is one run of a job."""
        joined: list[tuple[int, int]] = []
        for start, end in sorted(span for card in self.shown if (span := card.span)):
            if joined and start <= joined[-1][1]:
                joined[-1] = (joined[-1][0], max(joined[-1][1], end))
            else:
                joined.append((start, end))
        return joined

    def offset(self, card: Card) -> int:
        """How long after the origin this card's run began. The front end shifts the card by it, to align runs."""
        return self.offsets([card])[card]

    def offsets(self, cards: Iterable[Card]) -> dict[Card, int]:
        """The `offset` of each, from one pass over the shown cards."""
        starts = [start for start, _ in self.stretches()]
        begun = {card: bisect.bisect_right(starts, span[0]) if (span := card.span) else 0 for card in cards}
        return {card: starts[runs - 1] - starts[0] if runs else 0 for card, runs in begun.items()}

    def open(self, project: str, profiles: Sequence[FoundProfile]) -> None:
        """Make these the cards. One that was open already keeps its import."""
        before = self.cards
        self.project = project
        self.cards = {profile.rank_id: Card(profile, self.importer) for profile in profiles}
        self.selected = next(iter(self.cards.values()), None)
        self.shown.clear()
        self._tasks.cancel()
        try:
            for old in before.values():
                if old.loads and (new := self.cards.get(old.rank_id)) and new.profile.jobs == old.profile.jobs:
                    new.start()
        finally:
            for old in before.values():
                old.close()

    def remove(self, card: Card) -> None:
        self.cards.pop(card.rank_id).close()
        self.shown.discard(card)
        if self.selected is card:
            self.selected = next(iter(self.cards.values()), None)

    def set_baseline(self, card: Card | None) -> None:
        if self.baseline:
            self.baseline.close()
            self.shown.discard(self.baseline)
        self.baseline = card

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something in the background, until the project changes."""
        self._tasks.spawn(work)

    def close(self) -> None:
        self.open("", [])
        self.set_baseline(None)
