"""Reads a trace in pieces, side by side.

A worker guesses where the first event of its piece starts, and reads on to the first event of the next. Its result
counts only if the piece before it ended just there; otherwise the piece is read again from that known place.
"""

import gzip
import itertools
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from npu_insight.errors import InputError
from npu_insight.parsers.base import Context
from npu_insight.parsers.trace.collect import Collected, Collector
from npu_insight.parsers.trace.document import Document, FormatError, Header, read_header
from npu_insight.parsers.trace.events import EventReader
from npu_insight.storage.health import Health

PIECE_BYTES = 8 << 20
MAX_INFLATION = 500
"""A gzip file may inflate to this many times its size, or to `ALWAYS_INFLATED` bytes if that is more."""
ALWAYS_INFLATED = 256 << 20
_GZIP_MAGIC = b"\x1f\x8b"

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Source:
    """The plain text of one trace: a stretch of a file."""

    name: str
    path: Path
    stop: int
    header: Header


@dataclass(frozen=True)
class Piece:
    """The events of a source that start from `start` and before `stop`."""

    source: Source
    start: int
    stop: int
    simulation: bool
    spill: Path
    """Where its slices are written."""
    known: bool
    """Whether an event is known to start at `start`."""


@dataclass
class Reading:
    """A piece as read from `start`. The next event starts at `stop`."""

    start: int = -1
    stop: int = -1
    finished: bool = False
    collected: Collected = field(default_factory=Collected)
    health: Health = field(default_factory=Health)
    refusal: str = ""


def open_source(
    path: Path, start: int, length: int | None, scratch: Path, progress: Progress, health: Health
) -> Source:
    """Find the events of a file or of a stretch of it. A gzip file is inflated to `scratch` first."""
    name = str(path)
    with path.open("rb") as stream:
        if not start and stream.read(2) == _GZIP_MAGIC:
            _inflate(path, scratch, progress, health)
            path = scratch
    size = path.stat().st_size
    stop = size if length is None else min(size, start + length)
    with path.open("rb") as stream:
        try:
            return Source(name, path, stop, read_header(Document(stream, stop), start))
        except FormatError as error:
            raise InputError(f"cannot read the trace in {name}: {error}") from None


def _inflate(path: Path, target: Path, progress: Progress, health: Health) -> None:
    size = path.stat().st_size
    limit = max(ALWAYS_INFLATED, MAX_INFLATION * size)
    with path.open("rb") as packed, gzip.open(packed) as stream, target.open("wb") as out:
        try:
            while block := stream.read1(1 << 20):
                progress(packed.tell() / size)
                out.write(block)
                if out.tell() > limit:
                    raise InputError(f"{path} inflates to over {MAX_INFLATION} times its size: unpack it first")
        except EOFError:
            health.count("gzip files cut short", 1, str(path))
        except (gzip.BadGzipFile, zlib.error) as error:
            # What was inflated before a bad checksum may be wrong anywhere.
            raise InputError(f"{path} is a damaged gzip file: {error}") from None


def read_pieces(
    source: Source, simulation: bool, folder: Path, context: Context, health: Health
) -> Iterator[tuple[Piece, Collected]]:
    """Each piece of a source, in order, with what it holds."""
    offset, finished = source.header.first_event, False
    bounds = [*range(offset, source.stop, PIECE_BYTES), source.stop]
    pieces = [
        Piece(source, start, stop, simulation, folder / str(start), known=start == offset)
        for start, stop in itertools.pairwise(bounds)
    ]
    for piece, reading in zip(pieces, context.map(read_piece, pieces), strict=True):
        if finished or offset >= piece.stop:
            continue
        if reading.start != offset:
            (reading,) = context.map(read_piece, [replace(piece, start=offset, known=True)])
        if reading.refusal:
            raise InputError(f"cannot read the trace in {source.name}: {reading.refusal}")
        offset, finished = reading.stop, reading.finished
        health.merge(reading.health)
        yield piece, reading.collected
    if not finished:
        health.count("traces cut short", 1, source.name)


def read_piece(piece: Piece) -> Reading:
    """Runs in a worker. A refusal is returned, not raised, because a wrong guess can cause one."""
    source, reading = piece.source, Reading()
    collector = Collector(piece.simulation, source.name, reading.health)
    with source.path.open("rb") as stream:
        document = Document(stream, source.stop, source.header.wrapped)
        try:
            reading.start = piece.start if piece.known else document.guess_event(piece.start, piece.stop)
            reader = EventReader(document, reading.start, source.name, reading.health)
            for events in reader.batches(piece.stop):
                collector.add(events)
        except FormatError as error:
            reading.refusal = str(error)
            return reading
    reading.stop, reading.finished = reader.offset, reader.finished
    reading.collected, slices = collector.finish()
    piece.spill.write_bytes(slices.data)
    return reading
