"""The traffic of a device's links and network ports, which the collector samples as lines of text."""

import re
from collections.abc import Iterator

import numpy as np

from npu_insight.arrays.grouping import groups
from npu_insight.arrays.types import Floats, Ints
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.series import MEGABYTE, Series, per_second
from npu_insight.parsers.raw.slices import stream_bytes

FILES = r"(?:hccs|nic|roce|netdev_stats)\.data\.\d+"
_SAMPLE = re.compile(r"\d{1,18}:?(?:\s+\d{1,20}(?:\.\d+)?)+")
_RX_RATE, _TX_RATE, _PORT = 2, 8, 13
_NETDEV_BYTES = {"MAC": (2, 3), "NIC": (13, 14)}


def traffic(device: Folder) -> Iterator[Series]:
    time, values = _samples(device, "hccs", 2)
    yield _from_totals("HCCS", time, values)
    for name in ("NIC", "RoCE"):
        time, values = _samples(device, name.lower(), _PORT, optional=1)
        for (port,), rows in groups(values[:, _PORT].clip(max=2**31).astype(np.int64)):
            sides = {"Tx(MB/s)": values[rows, _TX_RATE] / MEGABYTE, "Rx(MB/s)": values[rows, _RX_RATE] / MEGABYTE}
            yield Series(f"{name} Port {port}", time[rows], sides)
    time, values = _samples(device, "netdev_stats", 15)
    for name, columns in _NETDEV_BYTES.items():
        yield _from_totals(f"NetDev {name}", time, values[:, columns])


def _from_totals(name: str, time: Ints, totals: Floats) -> Series:
    """Rates from running totals of bytes sent and received. An interval in which one was reset has none."""
    amounts = np.diff(totals, axis=0, prepend=totals[:1]) / MEGABYTE
    name, time, rates = per_second(name, time, {"Tx(MB/s)": amounts[:, 0], "Rx(MB/s)": amounts[:, 1]})
    sound = np.minimum(*rates.values()) >= 0
    return Series(name, time[sound], {side: values[sound] for side, values in rates.items()})


def _samples(device: Folder, kind: str, width: int, optional: int = 0) -> tuple[Ints, Floats]:
    """Each line's time and numbers. A line that starts with a letter is a heading."""
    stream = f"{kind}.data.{device.device}"
    if stream not in device.streams:
        return np.empty(0, np.int64), np.empty((0, width + optional))
    text = stream_bytes(device, stream).tobytes().decode("utf-8-sig", "replace")
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line[0].isalpha()]
    rows = [cells for line in lines if _SAMPLE.fullmatch(line) and len(cells := line.replace(":", "").split()) > width]
    device.count_once("unreadable samples skipped", len(lines) - len(rows), stream)
    time = device.monotonic_clock.wall(np.array([int(row[0]) for row in rows], np.int64))
    values = np.array([[*row[1:], *["0"] * optional][: width + optional] for row in rows], np.float64)
    order = np.argsort(time, kind="stable")
    return time[order], values.reshape(-1, width + optional)[order]
