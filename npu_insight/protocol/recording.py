"""Recorded sessions: JSON Lines, with a header and then a line per frame, in the order that the server saw them."""

import itertools
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import orjson

from npu_insight.errors import InputError, InsightError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


class Header(msgspec.Struct):
    npu_insight_session: int
    opened: str = ""
    """The path that each client found open, if the server was started with one."""


class Frame(msgspec.Struct):
    """One frame of one client. A request that was not JSON is kept as a string."""

    client: int
    request: Any = None
    answer: Any = None


class Recorder:
    """Writes each frame at once, so that a server that is killed leaves a usable recording."""

    def __init__(self, path: Path, opened: str = "") -> None:
        try:
            self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except OSError as error:
            raise InsightError(f"cannot record to {path}: {error.strerror}") from None
        self._clients = itertools.count(1)
        self._write(msgspec.json.encode(Header(FORMAT_VERSION, opened)))

    def tap(self) -> Callable[[str, str | bytes], None]:
        """What a new client's frames are given to, with their direction: `request` or `answer`."""
        client = next(self._clients)

        def record(direction: str, frame: str | bytes) -> None:
            try:
                line = orjson.dumps({"client": client, direction: orjson.loads(frame)})
            except (orjson.JSONDecodeError, orjson.JSONEncodeError):
                text = frame if isinstance(frame, str) else frame.decode(errors="replace")
                line = orjson.dumps({"client": client, direction: text})
            self._write(line)

        return record

    def close(self) -> None:
        self._file.close()

    def _write(self, line: bytes) -> None:
        try:
            self._file.write(line + b"\n")
            self._file.flush()
        except OSError as error:
            log.error("cannot record: %s", error)


def read_recording(path: Path) -> tuple[Header, list[Frame]]:
    """A last line that a kill cut short is left out."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        lines = [line for line in text.split("\n") if line.strip()]
        header = msgspec.json.decode(lines[0], type=Header)
        if header.npu_insight_session > FORMAT_VERSION:
            raise InputError(f"{path} was recorded by a later release of npu-insight")
        frames = []
        for line in lines[1:]:
            try:
                frames.append(msgspec.json.decode(line, type=Frame))
            except msgspec.DecodeError:
                if text.endswith("\n") or line is not lines[-1]:
                    raise
        return header, frames
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, IndexError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a recorded session: {error}") from None
