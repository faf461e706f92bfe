"""Counters that the device samples over time.

A `count` covers the time since the same unit's last sample. A triple holds the least, the most and the mean. The top
6 bits of a STARS word are the die, or the kind of link.
"""

from operator import attrgetter

from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import STARS_MAGIC, Field, Layout, device_file, fields, func, stars_fields

_WITH_LLC = chips.ALL - chips.MINI
_is_version_2 = attrgetter("is_version_2")
_is_sample_based = attrgetter("is_sample_based")


def _is_version_1(folder: Folder) -> bool:
    return not folder.is_version_2


def _soc(name: str, code: int, on: frozenset[int], **payload: Field) -> Layout:
    return Layout(name, device_file("stars_soc_profile.data"), stars_fields(64, **payload), STARS_MAGIC, func(code), on)


HBM = Layout(
    "hbm",
    device_file("hbm.data"),
    fields(24, time_us=("<u8", 0), count=("<u8", 8), is_write=("<u4", 16), unit=("<u4", 20)),
    when=_is_version_1,
)
HBM_V2 = Layout(
    "hbm_v2",
    device_file("hbm.data"),
    fields(32, is_write=("<u4", 8), unit=("<u4", 12), count=("<u8", 16), time=("<u8", 24)),
    when=_is_version_2,
)
LLC = Layout(
    "llc",
    device_file("llc.data"),
    fields(24, time_us=("<u8", 0), count=("<u8", 8), event=("<u4", 16), unit=("<u4", 20)),
    chips=_WITH_LLC,
    when=_is_version_1,
)
LLC_V2 = Layout(
    "llc_v2",
    device_file("llc.data"),
    fields(24, count=("<u4", 4), event=("<u4", 8), unit=("<u4", 12), time=("<u8", 16)),
    chips=_WITH_LLC,
    when=_is_version_2,
)
DDR = Layout(
    "ddr",
    device_file("ddr.data"),
    fields(20, time_us=("<u4", 0), count=("<u4", 4), is_write=("<u4", 8), unit=("<u4", 12), master=("<u4", 16)),
    chips=chips.MINI | chips.HWTS | chips.A310B,
)
PCIE = Layout(
    "pcie",
    device_file("pcie.data"),
    fields(
        96,
        time=("<u8", 0),
        tx_posted=("(3,)<u4", 12),
        tx_non_posted=("(3,)<u4", 24),
        tx_completion=("(3,)<u4", 36),
        tx_latency=("(3,)<u4", 48),
        rx_posted=("(3,)<u4", 60),
        rx_non_posted=("(3,)<u4", 72),
        rx_completion=("(3,)<u4", 84),
    ),
    chips=chips.ALL - chips.A310B - chips.NANO,
)
QOS = Layout(
    "qos", device_file("qos.data"), fields(64, tick=("<u8", 16), bandwidths=("(10,)<u4", 24)), chips=chips.A910B
)
UB = Layout(
    "ub",
    device_file("ub.data"),
    fields(
        128,
        port=("<u2", 4),
        time_us=("<u8", 8),
        udma_rx=("<u8", 16),
        udma_tx=("<u8", 24),
        rx_bandwidth=("<u8", 32),
        rx_packet_rate=("<u8", 40),
        rx_bytes=("<u8", 48),
        rx_packets=("<u8", 56),
        rx_errors=("<u8", 64),
        rx_dropped=("<u8", 72),
        tx_bandwidth=("<u8", 80),
        tx_packet_rate=("<u8", 88),
        tx_bytes=("<u8", 96),
        tx_packets=("<u8", 104),
        tx_errors=("<u8", 112),
        tx_dropped=("<u8", 120),
    ),
    chips=chips.A950,
)
CORE_SAMPLE = Layout(
    "core_sample",
    r"(?:aicore|aiVectorCore|ffts_profile)\.data\.\d+",
    fields(
        96,
        mode=("u1", 0),
        counters=("(8,)<u8", 8),
        cycles=("<u8", 72),
        tick=("<u8", 80),
        count=("u1", 88),
        core=("u1", 89),
    ),
    chips=chips.ALL - chips.A950 - chips.NANO,
    when=_is_sample_based,
)
CORE_SAMPLE_950 = Layout(
    "core_sample_950",
    device_file("ffts_profile.data"),
    fields(
        112,
        mode=("u1", 0),
        counters=("(10,)<u8", 8),
        cycles=("<u8", 88),
        tick=("<u8", 96),
        count=("u1", 104),
        core=("u1", 105),
    ),
    chips=chips.A950,
    when=_is_sample_based,
)
SOC_QOS = _soc("soc_qos", 24, chips.STARS, tick=("<u8", 8), bandwidths=("(10,)<u4", 24))
SIO = _soc("sio", 25, chips.FFTS, tick=("<u8", 8), unit=("<u2", 18), received=("(4,)<u4", 32), sent=("(4,)<u4", 48))
SIO_950 = _soc("sio_950", 25, chips.A950, tick=("<u8", 8), received=("(4,)<u4", 28), sent=("(4,)<u4", 48))
ACC_PMU = _soc(
    "acc_pmu",
    26,
    chips.STARS,
    tick=("<u8", 8),
    unit=("<u2", 18),
    read_bandwidth=("<u8", 32),
    write_bandwidth=("<u8", 40),
    read_outstanding=("<u8", 48),
    write_outstanding=("<u8", 56),
)
CHIP_TRANSFER = _soc("chip_transfer", 27, chips.FFTS, tick=("<u8", 8), unit=("<u2", 18), values=("(2,)<u8", 32))
CHIP_TRANSFER_950 = _soc(
    "chip_transfer_950", 27, chips.A950, tick=("<u8", 8), write_bandwidth=("<u8", 16), read_bandwidth=("<u8", 24)
)
SOC_LEVELS = _soc("soc_levels", 28, chips.STARS, tick=("<u8", 8), levels=("<u2", 32))
LOW_POWER = _soc("low_power", 29, chips.STARS, tick=("<u8", 8), readings=("(20,)<u2", 24))
