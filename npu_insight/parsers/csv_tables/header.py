"""Finds a CSV file's header, and in it the columns that a table wants, by name."""

import csv
import enum
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from npu_insight.errors import InputError

HEAD_BYTES = 1 << 16
HEAD_LINES = 20
"""The header lies within this many bytes and lines of the start."""

_TITLE = re.compile(r"(.*?)\s*(?:\(\s*([^()]*?)\s*\))?", re.DOTALL)


class CellKind(enum.Enum):
    """What a column holds. Times become nanoseconds, and sizes bytes."""

    TEXT = enum.auto()
    INTEGER = enum.auto()
    INSTANT = enum.auto()
    DURATION = enum.auto()
    SIZE = enum.auto()


_NANOSECONDS = {"ns": 1, "us": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}
_BYTES = {"b": 1, "byte": 1, "bytes": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30}
_UNITS = {CellKind.INSTANT: _NANOSECONDS, CellKind.DURATION: _NANOSECONDS, CellKind.SIZE: _BYTES}


class Need(enum.IntEnum):
    """What a file must have of a column."""

    NOTHING = 0
    COLUMN = 1
    VALUE = 2
    """A row without a value in it is unreadable."""


@dataclass(frozen=True)
class Field:
    """A column of one of our tables, with the titles that exporters give it, the preferred one first."""

    name: str
    titles: tuple[str, ...]
    kind: CellKind = CellKind.TEXT
    need: Need = Need.NOTHING


@dataclass(frozen=True)
class Place:
    """Where a file has a field, and what its numbers are multiplied by."""

    field: Field
    index: int
    scale: int = 1


@dataclass(frozen=True)
class Header:
    """How to read the rows of one file."""

    titles: list[str]
    delimiter: str
    padded: bool
    """Whether a space follows each delimiter."""
    body_offset: int
    places: list[Place]
    unknown: list[int]


def split_title(title: str) -> tuple[str, str]:
    """`Size(KB)` as `Size` and `KB`."""
    match = _TITLE.fullmatch(" ".join(unicodedata.normalize("NFKC", title).split()))
    assert match
    return match[1], match[2] or ""


def read_header(path: Path, fields: Sequence[Field]) -> Header:
    """The header is the line, and its delimiter the one, that names the most of `fields`."""
    with path.open("rb") as file:
        lines = file.read(HEAD_BYTES).splitlines(keepends=True)
        if len(lines) > 1 and file.peek(1):
            del lines[-1]  # it may end inside a character
    del lines[HEAD_LINES:]
    if not b"".join(lines).strip():
        raise InputError(f"{path} is empty")
    known = {_key(title) for field in fields for title in field.titles}
    texts = [line.decode("utf-8-sig") for line in lines]
    readings = [(number, delimiter) for number in range(len(lines)) for delimiter in ",;\t"]
    number, delimiter = max(readings, key=lambda at: len(known.intersection(map(_key, _cells(texts[at[0]], at[1])))))
    titles = _cells(texts[number], delimiter)
    return Header(
        titles,
        delimiter,
        padded=f"{delimiter} " in texts[number],
        body_offset=sum(map(len, lines[: number + 1])),
        places=[place for field in fields if (place := _locate(path, field, titles))],
        unknown=[index for index, title in enumerate(titles) if _key(title) not in known],
    )


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _key(title: str) -> str:
    return split_title(title)[0].casefold().replace(" ", "").replace("_", "")


def _locate(path: Path, field: Field, titles: list[str]) -> Place | None:
    keys = [_key(title) for title in titles]
    for wanted in field.titles:
        if keys.count(_key(wanted)) > 1:
            raise InputError(f"{path} has two columns named {wanted!r}: remove one")
        if _key(wanted) in keys:
            index = keys.index(_key(wanted))
            return Place(field, index, _scale(path, field, titles[index]))
    if field.need:
        raise InputError(f"{path} has no column {' or '.join(map(repr, field.titles))}")
    return None


def _scale(path: Path, field: Field, title: str) -> int:
    if (units := _UNITS.get(field.kind)) is None:
        return 1
    if (unit := split_title(title)[1].casefold()) not in units:
        raise InputError(f"{path}: column {title!r} needs one of these units in brackets: {', '.join(units)}")
    return units[unit]
