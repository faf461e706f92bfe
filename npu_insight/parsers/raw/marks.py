"""The marks and ranges that a program set through msproftx or mstx, on the host and on its streams."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from npu_insight.arrays.grouping import starts_of_runs
from npu_insight.arrays.keys import ints, last_match, occurrence, order_by, pick
from npu_insight.arrays.types import Ints
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.host import MSPROFTX
from npu_insight.parsers.raw.runs import paired
from npu_insight.parsers.raw.slices import select
from npu_insight.parsers.raw.steps import step_records
from npu_insight.parsers.raw.task_ids import STREAM_MASK
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import (
    MARKS,
    Column,
    Slices,
    Track,
    flows,
    hardware_process,
    host_process,
    stream_name,
    thread_name,
)

START_END = 2
DEVICE_MARK, DEVICE_RANGE = 11, 12


@dataclass(frozen=True)
class Marks:
    """The host's marks. Only an extended one has an id, by which a device can mark it too."""

    plain: Slices
    extended: Slices
    records: Records
    """The first record of each extended mark."""


def host_marks(host: Host) -> Marks:
    records = host.read(MSPROFTX)
    records = select(records, host.folder.host_clock.wall(records["begin"]) >= host.folder.started)
    plain, segments = select(records, records["extended"] == 0), select(records, records["extended"] == 1)
    plain_args: dict[str, Column] = {
        "Category": Text.named(str, plain["category"]),
        "Payload_type": plain["payload_type"],
        "Payload_value": plain["payload"],
        "Message_type": plain["message_type"],
        "event_type": Text.coded(codes.MARK_TYPES, plain["event_type"]),
    }
    extended, messages = _joined_segments(segments)
    extended_args: dict[str, Column] = {
        "event_type": Text.coded(codes.MARK_TYPES, extended["event_type"]),
        "domain": Text.named(lambda key: host.names.hashes.get(key, "invalid"), extended["domain"]),
    }
    return Marks(
        _slices(host.folder, plain, Text.named(_message, plain["message"]), plain_args),
        _slices(host.folder, extended, messages, extended_args),
        extended,
    )


def device_marks(device: Folder, marks: Marks) -> Iterator[Track]:
    """A range is two records with one id. Older drivers tag those like single marks, so the host has to tell."""
    records = step_records(device)
    records = select(records, np.isin(records["marker"], (DEVICE_MARK, DEVICE_RANGE)))
    records = records[np.argsort(records["tick"], kind="stable")]
    mark, time = last_match([marks.records["mark"]], [records["index"]]), device.device_clock.wall(records["tick"])
    is_range = (records["marker"] == DEVICE_RANGE) | (pick(marks.records["event_type"], mark, 0) == START_END)
    ranges, singles = np.flatnonzero(is_range), np.flatnonzero(~is_range)
    opens, closes = paired([records["index"][ranges]], time[ranges], occurrence(records["index"][ranges]) % 2 == 1)
    first, last = np.concatenate([ranges[opens], singles]), np.concatenate([ranges[closes], singles])
    first, last = (rows[time[first] >= device.started] for rows in (first, last))
    stream: Ints = ints(records["stream"][first]) & (0xFFFF if device.chip in chips.A950 else STREAM_MASK)
    args: dict[str, Column] = {"Physic Stream Id": stream, "Task Id": records["task"][first]}
    name = marks.extended.name.pick(mark[first])
    slices = Slices(hardware_process(device), stream, stream_name, name, time[first], time[last], args)
    yield slices
    yield flows("MsTx", marks.extended, mark[first], slices)


def _joined_segments(segments: Records) -> tuple[Records, Text]:
    """A long message goes on in further records with the same mark id."""
    segments = segments[order_by(segments["mark"], segments["segment"])]
    first = np.flatnonzero(starts_of_runs(segments["mark"]))
    counts = np.diff(first, append=len(segments))
    long = counts > 1
    whole = [
        _message(*segments["message"][row : row + count].tolist())
        for row, count in zip(first[long], counts[long], strict=True)
    ]
    messages = Text.named(_message, segments["message"][first])
    return segments[first], messages.replaced(long, Text.of(whole).pick(np.cumsum(long) - 1))


def _message(*segments: bytes) -> str:
    return b"".join(segment.partition(b"\0")[0] for segment in segments).decode(errors="replace")


def _slices(host: Folder, records: Records, name: Text, args: dict[str, Column]) -> Slices:
    process = host_process(host, str(host.info.get("pid_name") or "msproftx"), MARKS)
    start, end = host.host_clock.wall(records["begin"]), host.host_clock.wall(records["end"])
    return Slices(process, ints(records["tid"]), thread_name, name, start, np.maximum(start, end), args)
