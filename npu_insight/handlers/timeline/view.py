"""What every command of the timeline starts from: a card's lanes, on the project's time axis."""

import itertools
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from npu_insight.arrays.types import Array
from npu_insight.errors import RequestError
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.types.common import CardParams
from npu_insight.protocol.types.timeline import LaneRef, WindowParams
from npu_insight.queries.events import timeline_of
from npu_insight.storage.timeline.reader import EARLIEST, LATEST, Timeline
from npu_insight.storage.timeline.slices import Lane

_DRAWN: weakref.WeakKeyDictionary[Card, Array] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class View:
    """A card's timeline, and the absolute time that is 0 on the wire."""

    card: Card
    timeline: Timeline
    origin: int

    @classmethod
    async def of(cls, workspace: Workspace, params: CardParams) -> "View":
        named = params.card_id if isinstance(params, WindowParams) else ""
        return await cls.of_card(workspace, workspace.card(named or params.rank_id, params.db_path))

    @classmethod
    async def of_card(cls, workspace: Workspace, card: Card) -> "View":
        return cls(card, await timeline_of(card), await workspace.origin(card))

    @property
    def drawn(self) -> Array:
        """For each lane's number, whether this client has asked for its slices."""
        if self.card not in _DRAWN:
            _DRAWN[self.card] = self.timeline.lane_mask(())
        return _DRAWN[self.card]

    def window(self, start: int, end: int) -> tuple[int, int]:
        """A request's stretch of time, made absolute."""
        if start > end:
            raise RequestError(f"the start time {start} is after the end time {end}")
        return min(max(start + self.origin, EARLIEST), LATEST), min(max(end + self.origin, EARLIEST), LATEST)

    def threads(self, ids: Iterable[tuple[str, str]]) -> list[Lane]:
        """The lanes of slices with these process and thread ids, each once. Other ids name none, and are skipped."""
        return list(filter(None, (self.timeline.thread(*each) for each in dict.fromkeys(ids))))

    def group(self, process_id: str, fits: Callable[[Lane], bool]) -> Lane | None:
        """The process or label with this id. Where several share it, the first that fits, or else the first."""
        lanes = self.timeline.groups(process_id)
        return next(itertools.chain(filter(fits, lanes), lanes), None)

    def slice_id(self, text: str) -> int:
        if not (text.isdecimal() and len(text) < 20 and self.timeline.has_slice(int(text))):
            raise RequestError(f"card {self.card.rank_id} has no slice {text!r}")
        return int(text)

    def owns(self, ref: LaneRef) -> bool:
        """Whether a locked lane is on this card. The front end shows a database's host lanes on a card of their own."""
        return ref.rank_id in ("", self.card.rank_id, self.card.db_path, f"{self.card.profile.host} Host".lstrip())

    def told_type(self, lane: Lane) -> str:
        """The lane's family, where answers about this profile tell it."""
        return lane.meta_type if self.timeline.traits.typed_lanes else ""
