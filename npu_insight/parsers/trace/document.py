"""Finds the events in the text of a trace, from any offset, without reading what comes before."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

#: The longest event, or value before the events, that is read.
MAX_VALUE_BYTES = 64 << 20
#: How many values in a row must look like events for a guessed offset to be tried.
_WITNESSES = 4
_BLOCK = 4096
_NOT_BLANK = re.compile(rb"[^ \t\r\n]")
_NOT_SEPARATOR = re.compile(rb"[^ \t\r\n,]")
_NOT_PADDING = re.compile(rb"[^ \t\r\n\0]")
_BRACE = re.compile(rb"\{")
# Numbers stay text: only the extent and the keys of a value matter here, and an integer may be huge.
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)


class FormatError(ValueError):
    """The text cannot be read as a trace. The message gives the cause, but not the file."""


class Value(NamedTuple):
    """A JSON value and the offset after it."""

    content: object
    stop: int


class Header(NamedTuple):
    """What the text before the first event says."""

    first_event: int
    #: The events are a member of an object, not a bare array.
    wrapped: bool
    simulator: bool


class CutShortError(Exception):
    """The text ends inside a value."""


@dataclass
class Document:
    """The bytes of `stream` that hold one trace. Offsets count from the start of the stream."""

    stream: BinaryIO
    stop: int
    wrapped: bool = False

    def read(self, offset: int, size: int) -> bytes:
        self.stream.seek(offset)
        return self.stream.read(max(0, min(size, self.stop - offset)))

    def find(self, pattern: re.Pattern[bytes], offset: int) -> int:
        """The offset of the next byte that matches, or the end."""
        size = 64
        while block := self.read(offset, size):
            if match := pattern.search(block):
                return offset + match.start()
            offset, size = offset + len(block), min(size * 8, 1 << 20)
        return self.stop

    def next_value(self, offset: int) -> int:
        """The offset after any blanks and commas."""
        return self.find(_NOT_SEPARATOR, offset)

    def value_at(self, offset: int) -> Value | None:
        """The value that starts here, or None if it is damaged."""
        size = 512
        while True:
            # Zeros are a hole in the file. Even within a string, they must not join two halves of different events.
            block, hole, _ = self.read(offset, size).partition(b"\0")
            try:
                # As Latin-1, each byte is one character, so that the decoder's offsets are ours.
                content, length = _DECODER.raw_decode(block.decode("latin-1"))
                if length < size:
                    return Value(content, offset + length)
            except json.JSONDecodeError as error:
                if hole or not _ran_out(error):
                    return None
                if len(block) < size:
                    raise CutShortError from None
            except RecursionError:
                raise FormatError(f"the value at byte {offset} is nested too deeply") from None
            if size > MAX_VALUE_BYTES:
                raise FormatError(f"the value at byte {offset} is over {MAX_VALUE_BYTES >> 20} MiB long")
            size = min(size * 4, MAX_VALUE_BYTES + 1)

    def ends_events(self, offset: int) -> bool:
        """Whether the bracket that closes the array of events is here, not that of an inner array."""
        if self.read(offset, 1) != b"]":
            return False
        after = self.find(_NOT_PADDING, offset + 1)
        if after == self.stop or not self.wrapped:
            return after == self.stop
        rest = '{"":0' + self.read(after, 1 << 20).decode("latin-1")
        try:
            return not rest[_DECODER.raw_decode(rest)[1] :].strip(" \t\r\n\0")
        except json.JSONDecodeError as error:
            return _ran_out(error)
        except RecursionError:
            raise FormatError(f"the value after byte {offset} is nested too deeply") from None

    def guess_event(self, offset: int, limit: int) -> int:
        """The first offset from here that looks like the start of an event, or else `limit`.

        Text inside a string or an inner array can deceive it, so a guess is only trusted once
        reading from a known event has arrived there.
        """
        for brace in self._braces(offset, limit):
            if self._starts_events(brace):
                return brace
        return limit

    def _braces(self, offset: int, limit: int) -> Iterator[int]:
        for start in range(offset, limit, _BLOCK):
            for match in _BRACE.finditer(self.read(start, min(_BLOCK, limit - start))):
                yield start + match.start()

    def _starts_events(self, offset: int) -> bool:
        for seen in range(_WITNESSES):
            try:
                value = self.value_at(offset)
            except CutShortError:
                value = None
            if value is None or not (isinstance(value.content, dict) and "ph" in value.content):
                return seen > 0
            offset = self.next_value(value.stop)
            if self.read(offset, 1) in (b"]", b"}"):
                return self.ends_events(offset)
        return True


def _ran_out(error: json.JSONDecodeError) -> bool:
    """Whether more text could have mended the error: it lies in an open string or the last word."""
    rest = error.doc[error.pos : error.pos + 16]
    return error.msg.startswith("Unterminated string") or (len(rest) < 16 and not set(rest) & set("{}[],"))


def read_header(document: Document, start: int) -> Header:
    """Find the array of events: the whole text, or its member `traceEvents`."""
    if document.read(start, 3) == codecs.BOM_UTF8:
        start += 3
    if document.read(start, 2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        raise FormatError("it is UTF-16 text, and JSON must be saved as UTF-8")
    offset = document.find(_NOT_BLANK, start)
    opening = document.read(offset, 1)
    if opening == b"[":
        return Header(document.next_value(offset + 1), wrapped=False, simulator=False)
    if opening != b"{":
        raise FormatError("it is not a JSON array or object" if opening else "it is empty")
    try:
        return _read_members(document, offset + 1)
    except CutShortError:
        raise FormatError("it is cut short before its first event") from None


def _read_members(document: Document, offset: int) -> Header:
    simulator = False
    while document.read(offset := document.next_value(offset), 1) != b"}":
        key = document.value_at(offset)
        if key is None or document.read(colon := document.find(_NOT_BLANK, key.stop), 1) != b":":
            raise FormatError(f"it is not valid JSON at byte {offset}")
        offset = document.find(_NOT_BLANK, colon + 1)
        if key.content == "traceEvents" and document.read(offset, 1) == b"[":
            return Header(document.next_value(offset + 1), wrapped=True, simulator=simulator)
        value = document.value_at(offset)
        if value is None:
            raise FormatError(f"it is not valid JSON at byte {offset}")
        simulator |= (key.content, value.content) == ("profilingType", "op")
        offset = value.stop
    raise FormatError('it has no array "traceEvents"')
