"""The frequency of the AI cores over time."""

import numpy as np

from npu_insight.arrays.keys import ints, pick
from npu_insight.arrays.types import Floats, Ints
from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layouts.device import FREQUENCY, POWER_INFO
from npu_insight.parsers.raw.slices import read, select
from npu_insight.parsers.raw.tracks import FREQUENCY as FREQUENCY_INDEX
from npu_insight.parsers.raw.tracks import Counter, device_process

CORE_FREQUENCY = 0
CHIPS_WITH_LANE = chips.A910B | {4, 7}


def core_mhz(device: Folder, ticks: Ints) -> Floats:
    """The frequency at these ticks. One reading of 0 discredits them all, and leaves the nominal frequency."""
    changed_at, mhz = _changes(device)
    latest = np.searchsorted(changed_at, ticks, side="right") - 1 if mhz.all() else np.full(len(ticks), -1)
    return pick(mhz, latest, device.hardware("aic_frequency"))


def frequency_counters(device: Folder) -> list[Counter]:
    """The frequency when collection began, at each change, and when it ended."""
    if device.chip not in CHIPS_WITH_LANE:
        return []
    ticks, mhz = _changes(device)
    changed_at = device.device_clock.wall(ticks)
    ended = [] if device.ended is None else [device.ended]
    time = np.unique(np.array([device.started, *changed_at[changed_at > device.started], *ended], np.int64))
    values = pick(mhz, np.searchsorted(changed_at, time, side="right") - 1, device.hardware("aic_frequency"))
    return [Counter(device_process(device, "AI Core Freq", FREQUENCY_INDEX), "AI Core Freq", time, {"MHz": values})]


def _changes(device: Folder) -> tuple[Ints, Floats]:
    power = read(device, POWER_INFO)
    readings = np.concatenate(
        [
            records["readings"][np.arange(records.dtype["readings"].shape[0]) < records["count"][:, None]]
            for records in (read(device, FREQUENCY), select(power, power["kind"] == CORE_FREQUENCY))
        ]
    )
    readings = readings[np.argsort(readings["tick"], kind="stable")]
    # The device reports its history since long before the capture; of that, only the last reading matters.
    readings = readings[max(0, np.count_nonzero(readings["tick"] < device.device_clock.anchor_tick) - 1) :]
    return ints(readings["tick"]), readings["value"].astype(np.float64)
