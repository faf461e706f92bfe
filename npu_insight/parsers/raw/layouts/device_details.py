"""Device records about caches, blocks, schedulers and the smallest chips, which no page is built from."""

from npu_insight.parsers.raw import chips, slices
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import (
    STARS_MAGIC,
    Layout,
    Magic,
    Tag,
    device_file,
    fields,
    func,
    stars_fields,
    track_fields,
)

_SCHEDULER_MAGIC = Magic(0, 0xABAB)


def _has_short_samples(folder: Folder) -> bool:
    """Nothing names the size of the scheduler's samples, but each starts with the same four bytes."""
    stream = f"tscpu.data.{folder.device}"
    data = slices.stream_bytes(folder, stream).tobytes() if stream in folder.streams else b""
    return len(data) == 184 or data.startswith(b"\xab" * 4, data.find(b"\xab" * 4) + 184)


L2_CACHE = Layout(
    "l2_cache",
    device_file("l2_cache.data"),
    fields(72, task_type=("<u2", 0), stream=("<u2", 2), task=("<u2", 4), counters=("(8,)<u8", 8)),
    chips=chips.HWTS | chips.STARS,
)
SOC_PMU = Layout(
    "soc_pmu",
    device_file("socpmu.data"),
    fields(80, task_type=("<u2", 8), stream=("<u2", 10), task=("<u2", 12), kind=("<u2", 14), counters=("(8,)<u8", 16)),
    chips=chips.A910B,
)
SOC_PMU_950 = Layout(
    "soc_pmu_950",
    device_file("socpmu.data"),
    fields(80, kind=("<u2", 6), task_type=("<u2", 8), stream=("<u2", 10), task=("<u4", 12), counters=("(8,)<u8", 16)),
    chips=chips.A950,
)
BLOCK_LOG = Layout(
    "block_log",
    device_file("stars_soc.data"),
    stars_fields(
        32,
        stream_word=("<u2", 4),
        task_word=("<u2", 6),
        tick=("<u8", 8),
        context_kind=("u1", 16),
        flags=("u1", 17),
        core_kind=("u1", 20),
        core=("u1", 21),
        block=("<u2", 26),
    ),
    STARS_MAGIC,
    func(36, 37),
    chips.A950,
)
FUSION_TASK = Layout(
    "fusion_task",
    device_file("stars_soc.data"),
    stars_fields(32, task=("<u4", 4), tick=("<u8", 8), kind_and_mission=("<u2", 16), accelerator=("<u2", 18)),
    STARS_MAGIC,
    func(22, 23),
    chips.A950,
)
COPY_STATE = Layout(
    "copy_state",
    device_file("ts_track.data"),
    track_fields(40, tick=("<u8", 8), stream=("<u2", 16), task=("<u2", 18), state=("u1", 20)),
    tag=Tag("tag", [11]),
    chips=chips.ALL - chips.MINI,
)
TASK_STATE_310 = Layout(
    "task_state_310",
    device_file("ts_track.data"),
    track_fields(
        32,
        task_type=("<u2", 8),
        state=("<u2", 10),
        stream=("<u2", 12),
        task=("<u2", 14),
        tick=("<u8", 16),
        thread=("<u4", 24),
        device=("<u4", 28),
    ),
    tag=Tag("tag", [3]),
    chips=chips.MINI,
)
TASK_PMU_310 = Layout(
    "task_pmu_310",
    device_file("ts_track.data"),
    track_fields(
        112,
        task_type=("<u2", 8),
        stream=("<u2", 10),
        task=("<u2", 12),
        overflow=("<u2", 14),
        overflow_cycles=("<u8", 16),
        counters=("(8,)<u8", 24),
        cycles=("<u8", 88),
        tick=("<u8", 96),
        blocks=("<u2", 104),
    ),
    tag=Tag("tag", [4]),
    chips=chips.MINI,
)
NANO_TASK = Layout(
    "nano_task",
    device_file("nano_stars_profile.data"),
    fields(
        64,
        word=("u1", 0),
        model=("u1", 1),
        task=("<u2", 6),
        tick_low=("<u4", 8),
        duration=("<u4", 12),
        cycles_low=("<u4", 16),
        tick_middle=("<u2", 20),
        tick_high=("u1", 22),
        cycles_high=("u1", 23),
        counters=("(10,)<u4", 24),
    ),
    chips=chips.NANO,
)
SCHEDULER_SAMPLE = Layout(
    "scheduler_sample",
    device_file("tscpu.data"),
    fields(
        304,
        magic=("<u4", 0),
        backtrace=("(20,)<u8", 8),
        program_counter=("<u8", 176),
        tick=("<u8", 184),
        counters=("(14,)<u8", 192),
    ),
    _SCHEDULER_MAGIC,
    when=lambda folder: not _has_short_samples(folder),
)
SHORT_SCHEDULER_SAMPLE = Layout(
    "short_scheduler_sample",
    device_file("tscpu.data"),
    fields(
        184,
        magic=("<u4", 0),
        backtrace=("(20,)<u4", 8),
        program_counter=("<u4", 92),
        tick=("<u8", 96),
        counters=("(10,)<u8", 104),
    ),
    _SCHEDULER_MAGIC,
    when=_has_short_samples,
)
CCU_MISSION = Layout(
    "ccu_mission",
    r"ccu[01]\.instr\.\d+",
    fields(
        64,
        signal_delays=("(16,)<u2", 0),
        signal_begin=("<u8", 32),
        signal_instruction=("<u2", 40),
        loop_end=("<u8", 42),
        loop_begin=("<u8", 50),
        loop_instruction=("<u2", 58),
        stream_word=("<u2", 60),
        task_word=("<u2", 62),
    ),
    chips=chips.A950,
)
BIU_EVENT = Layout(
    "biu_event",
    r"instr\.biu_perf_group\d+_(?:aic|aiv0|aiv1)\.\d+",
    fields(4, tick=("<u2", 0), kind_and_events=("<u2", 2)),
    chips=chips.A950,
)

CHANNEL = fields(20, tick=("<u8", 0), mean=("<u4", 8), least=("<u4", 12), most=("<u4", 16))
_CHANNEL_WORDS = [64 * block + 5 * place for block in range(10) for place in range(12)]
_CHANNEL_WORDS += [block + word for block in (640, 672) for word in (6, 11, 16, 21)]
CCU_CHANNELS = Layout(
    "ccu_channels",
    r"ccu[01]\.stat\.\d+",
    fields(2816, **{f"channel_{number}": (CHANNEL, 4 * word) for number, word in enumerate(_CHANNEL_WORDS)}),
    chips=chips.A950,
)
