"""Decodes a stretch of a trace into events: many at once where the text is sound, one by one where it is not."""

import json
import re
import string
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Raw

from npu_insight.parsers.trace.document import CutShortError, Document
from npu_insight.storage.health import Health

BATCH_BYTES = 1 << 19
"""Small enough for a batch's text and objects to stay in the processor's cache."""
_TAIL_BYTES = 2048
"""The last events are read one by one, since text that is no event follows them."""
DAMAGED = "damaged events skipped"

Scalar = str | int | float | None
if TYPE_CHECKING:
    _Letter = str
else:
    # msgspec hands out the literals themselves, which spares making and hashing a string for each event.
    _Letter = Literal[("", *string.ascii_letters, *string.punctuation)]


class Event(msgspec.Struct, gc=False):
    """The members of an event that are used. Times stay text, because a float would round them."""

    args: Raw = Raw(b"")
    cname: Scalar = None
    dur: Raw = Raw(b"0")
    name: Scalar = None
    ph: _Letter = ""
    pid: Scalar = None
    tid: Scalar = None
    ts: Raw = Raw(b"")
    cat: Scalar = None
    id: Scalar = None
    group_id: Scalar = None


_MANY = msgspec.json.Decoder(list[Event])
_ONE = msgspec.json.Decoder(Event)
_LENIENT = json.JSONDecoder(strict=False, parse_int=Raw, parse_float=Raw, parse_constant=str)
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.I)


def _mend(escape: re.Match[str]) -> str:
    """Half of a surrogate pair is no character."""
    return "\ufffd" if escape[1] else escape[0]


class EventReader:
    """Reads on from `offset`, which must be where an event starts, and keeps it so."""

    def __init__(self, document: Document, offset: int, name: str, health: Health) -> None:
        self.offset = offset
        self._document = document
        self._name = name
        self._health = health
        self.finished = False
        """Whether the last event has been read."""

    def batches(self, stop: int) -> Iterator[list[Event]]:
        """The events that start before `stop`."""
        while self.offset < stop and not self.finished:
            goal = min(self.offset + BATCH_BYTES, stop)
            if events := self._decode_at_once(goal) or self._decode_singly(goal):
                yield events

    def _decode_at_once(self, goal: int) -> list[Event]:
        """If the text up to a guessed event is a valid list, the guess was right."""
        goal = min(goal, self._document.stop - _TAIL_BYTES)
        if goal <= self.offset:
            return []
        limit = min(goal + BATCH_BYTES, self._document.stop)
        cut = self._document.guess_event(goal, limit)
        text = self._document.read(self.offset, cut - self.offset)
        last = text.rfind(b"}") + 1
        if cut == limit or text[last:].strip(b" \t\r\n,"):
            return []
        try:
            events = _MANY.decode(b"".join([b"[", memoryview(text)[:last], b"]"]))
        except (ValueError, RecursionError):
            return []
        self.offset = cut
        return events

    def _decode_singly(self, goal: int) -> list[Event]:
        document, events = self._document, []
        while self.offset < goal and not self.finished:
            if document.ends_events(self.offset):
                self.finished = True
                break
            try:
                value = document.value_at(self.offset)
            except CutShortError:
                self._lose(1)
                self.offset = document.stop
                break
            if value is None or not isinstance(value.content, dict):
                self._skip_damage()
                continue
            if event := self._decode_one(document.read(self.offset, value.stop - self.offset)):
                events.append(event)
            self.offset = document.next_value(value.stop)
        return events

    def _decode_one(self, text: bytes) -> Event | None:
        try:
            return _ONE.decode(text)
        except (ValueError, RecursionError):
            pass
        try:
            event = _ONE.decode(msgspec.json.encode(_LENIENT.decode(_ESCAPE.sub(_mend, text.decode(errors="replace")))))
        except (ValueError, RecursionError):
            self._lose(1)
            return None
        self._health.count("events with NaN or malformed text repaired", 1, self._place(), warn=False)
        return event

    def _skip_damage(self) -> None:
        """Go on at the next event. Each key `ph` on the way stands for one that was lost."""
        resume = self._document.guess_event(self.offset + 1, self._document.stop)
        blocks = range(self.offset, resume, BATCH_BYTES)
        keys = sum(self._document.read(at, min(BATCH_BYTES + 3, resume - at)).count(b'"ph"') for at in blocks)
        self._lose(max(keys, 1))
        self.offset = resume
        self.finished = resume == self._document.stop

    def _lose(self, count: int) -> None:
        self._health.count(DAMAGED, count, self._place())

    def _place(self) -> str:
        return f"the first at byte {self.offset:,} of {self._name}"
