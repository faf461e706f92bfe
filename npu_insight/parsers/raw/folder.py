"""One result folder of a capture, `host` or `device_N`: its metadata, clocks and slices."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from npu_insight.errors import InputError
from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.clock import Clock
from npu_insight.storage.health import Health

Number = TypeVar("Number", int, float)

SLICE_NAME = re.compile(r"(.+)\.slice_(\d+)")
DEVICE_NAME = re.compile(r"device_(\d+)")
FIRST_DRIVER_WITH_FLIPS = 0x072211
CHIPS_WITHOUT_FLIPS = frozenset({0, 2, 11})
_LATEST_US = 2**62 // 1000


class Folder:
    """A result folder. Its files are read when first needed; what is skipped is counted in `health`."""

    def __init__(self, path: Path, health: Health | None = None) -> None:
        self.path = path
        self.health = health or Health()
        named = DEVICE_NAME.fullmatch(path.name)
        self.device = int(named[1]) if named else None
        self.streams_read: set[str] = set()
        self.tags_seen: dict[str, dict[int, int]] = {}
        """For each stream that was read and mixes several kinds, how many records carry each tag."""
        self._counted: set[tuple[str, str]] = set()

    def count_once(self, what: str, number: int, stream: str) -> None:
        """Count a fault of a stream, which is found again each time that the stream is read."""
        if (what, stream) not in self._counted:
            self._counted.add((what, stream))
            self.health.count(what, number, f"{self.path.name}/data/{stream}")

    def file(self, name: str) -> Path:
        """A metadata file. In a device's folder, most of their names end in its number."""
        numbered = self.path / f"{name}.{self.device}"
        return numbered if self.device is not None and name != "sample.json" else self.path / name

    @cached_property
    def streams(self) -> dict[str, dict[int, Path]]:
        """The slices of each byte stream, by their number, in order."""
        names = (SLICE_NAME.fullmatch(path.name) for path in self.path.glob("data/*"))
        streams: dict[str, dict[int, Path]] = {}
        for stream, number, name in sorted((found[1], int(found[2]), found[0]) for found in names if found):
            streams.setdefault(stream, {})[number] = self.path / "data" / name
        return streams

    @cached_property
    def info(self) -> dict[str, Any]:
        """The description of the hardware."""
        return self._json("info.json")

    @cached_property
    def sample(self) -> dict[str, Any]:
        """The options of the collection."""
        return self._json("sample.json")

    @cached_property
    def chip(self) -> int:
        """The `platform_version`."""
        return self._number("info.json", self.info, "platform_version", int)

    @property
    def pid(self) -> int:
        """The id of the profiled process, or 0 if the whole system was profiled."""
        pid = str(self.info.get("pid"))
        return int(pid) if pid.isdecimal() else 0

    @property
    def is_version_2(self) -> bool:
        """Whether samples are stamped with wall time."""
        return self.info.get("version") == "2.0"

    @property
    def is_level_0(self) -> bool:
        """Whether operators were collected without their types and tensors."""
        return self.sample.get("prof_level", self.sample.get("profLevel")) in ("level0", "l0")

    @property
    def is_sample_based(self) -> bool:
        """Whether core counters were sampled over time instead of read for each task."""
        return "sample-based" in (self.sample.get("ai_core_profiling_mode"), self.sample.get("aiv_profiling_mode"))

    @property
    def has_flips(self) -> bool:
        """Whether the driver records each wrap of a stream's task ids."""
        driver = self._number("info.json", {"drvVersion": 0} | self.info, "drvVersion", int)
        return driver >= FIRST_DRIVER_WITH_FLIPS and self.chip not in CHIPS_WITHOUT_FLIPS

    @property
    def follows_cpp(self) -> bool:
        """Whether the vendor exports this capture with its C++ library, which cuts times to whole ns."""
        return self.has_flips and self.chip in chips.A910B | chips.A950

    @property
    def cpp_reads_tasks(self) -> bool:
        """Whether that library decodes the device's tasks too, and does not only print them."""
        is_custom = str(self.sample.get("ai_core_metrics")).startswith("Custom")
        return self.follows_cpp and self.chip in chips.A910B and not (self.is_sample_based or is_custom)

    def hardware(self, key: str) -> float:
        """A figure of the device, such as `aic_frequency`; 0 if it is not given."""
        return self._listed("DeviceInfo", key)

    @cached_property
    def started(self) -> int:
        """When collection began, in Unix ns."""
        return self._number("start_info", self._json("start_info"), "collectionTimeBegin", int, _LATEST_US) * 1000

    @cached_property
    def ended(self) -> int | None:
        """When collection ended, in Unix ns; None if it was aborted."""
        try:
            return self._number("end_info", self._json("end_info"), "collectionTimeEnd", int, _LATEST_US) * 1000
        except InputError as error:
            self.health.count("captures that did not end in order", 1, str(error), warn=False)
            return None

    @cached_property
    def host_clock(self) -> Clock:
        """The clock of host ticks. A host that names no frequency counts monotonic ns."""
        if self._host_mhz == 1000:
            return Clock(1000, 0, 0, self._wall_offset)
        tick = self._number("host_start.log", self._log("host_start.log"), "cntvct", int)
        return Clock(self._host_mhz, tick, self._anchor_ns, self._wall_offset)

    @cached_property
    def device_clock(self) -> Clock:
        """The clock of device ticks."""
        mhz = self.hardware("hwts_frequency")
        if not mhz > 0:
            raise InputError(f"{self.file('info.json')}: hwts_frequency is not a positive number")
        tick = self._number("dev_start.log", self._log("dev_start.log"), "cntvct", int)
        return Clock(mhz, tick, self._anchor_ns, self._wall_offset)

    @cached_property
    def sample_clock(self) -> Clock:
        """The clock of samples that are stamped in µs since the device started collecting."""
        return Clock(1, 0, self._anchor_ns, self._wall_offset)

    @cached_property
    def monotonic_clock(self) -> Clock:
        """The clock of samples that are stamped with the device's own monotonic ns."""
        tick = self._number("dev_start.log", self._log("dev_start.log"), "clock_monotonic_raw", int)
        return Clock(1000, tick, self._anchor_ns, self._wall_offset)

    @cached_property
    def _host_mhz(self) -> float:
        mhz = self._listed("CPU", "Frequency")
        return mhz if mhz > 0 else 1000

    @cached_property
    def _anchor_ns(self) -> int:
        log = {"cntvct_diff": "0"} | self._log("host_start.log")
        delay = self._number("host_start.log", log, "cntvct_diff", int) * 1000 / self._host_mhz
        return self._number("host_start.log", log, "clock_monotonic_raw", int) + int(delay)

    @cached_property
    def _wall_offset(self) -> int:
        return self.started - self._number("start_info", self._json("start_info"), "clockMonotonicRaw", int)

    def _listed(self, name: str, key: str) -> float:
        entries = self.info.get(name)
        if not (isinstance(entries, list) and entries and isinstance(entries[0], dict) and entries[0].get(key)):
            return 0.0
        return self._number("info.json", entries[0], key, float)

    def _number(self, file: str, values: dict[str, Any], key: str, kind: type[Number], most: int = 2**62) -> Number:
        try:
            number = kind(values[key])
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(f"{self.file(file)}: {key} is missing or not a number") from None
        if not abs(number) < most:
            raise InputError(f"{self.file(file)}: {key} is out of range")
        return number

    def _text(self, name: str) -> str:
        try:
            return self.file(name).read_text("utf-8-sig", "replace")
        except OSError as error:
            raise InputError(f"{self.file(name)}: {error.strerror}") from error

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return msgspec.json.decode(self._text(name), type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{self.file(name)}: {error}") from error

    def _log(self, name: str) -> dict[str, str]:
        pairs = (line.partition(":") for line in self._text(name).splitlines())
        return {key.strip(): value for key, _, value in pairs}


def result_folders(capture: Path, health: Health | None = None) -> tuple[Folder | None, list[Folder]]:
    """A capture's host folder and its device folders, in order of their numbers."""
    health = health or Health()
    host = Folder(capture / "host", health)
    devices = [Folder(path, health) for path in capture.glob("device_*") if DEVICE_NAME.fullmatch(path.name)]
    described = sorted((each for each in devices if each.file("info.json").is_file()), key=lambda f: f.device or 0)
    return host if host.file("info.json").is_file() else None, described
