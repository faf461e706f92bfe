"""The detail blocks as documents. Every value is the text that the profiler printed, to the last digit."""

from typing import ClassVar

import msgspec


class Record(msgspec.Struct, gc=False):
    """A part of a document."""


class Document(Record):
    """One block. It is stored under its class's `key`."""

    key: ClassVar[str]


class GridRow(Record):
    name: str = ""
    value: list[str] = []


class BlockGrid(Record):
    head_name: list[str] = []
    size: list[str] = []
    row: list[GridRow] = []


class BlockDurations(Record):
    """A row of the 2024 layout, which has no grid."""

    block_id: str = ""
    duration: list[str] = []


class BaseInfo(Document):
    key = "base info"
    name: str = ""
    soc: str = ""
    op_type: str = ""
    block_dim: str = ""
    mix_block_dim: str = ""
    duration: str = ""
    device_id: str = ""
    pid: str = ""
    cur_freq: str = ""
    rated_freq: str = ""
    block_detail: BlockGrid | list[BlockDurations] = []
    mix_block_detail: BlockGrid | list[BlockDurations] = []

    @property
    def blocks(self) -> BlockGrid | list[BlockDurations]:
        return (self.op_type == "mix" and self.mix_block_detail) or self.block_detail


class Workload(Record):
    block_id: str = ""
    block_type: str = ""
    name: str = ""
    unit: str = "0"
    value: str = ""
    origin_value: str = ""


class Workloads(Document):
    subblock_detail: list[Workload] = []
    advice: list[str] = []


class ComputeChart(Workloads):
    key = "compute chart"


class ComputeTable(Workloads):
    key = "compute table"


class MemoryPath(Record):
    memory_path: str = ""
    request: str = ""
    request_suffix: str = ""
    bandwidth: str = ""
    bandwidth_suffix: str = ""
    peak_ratio: str = ""
    display: str = ""


class CacheUse(Record):
    hit: str = ""
    miss: str = ""
    total_request: str = ""
    hit_ratio: str = ""


class UnitUse(Record):
    cycle: str = ""
    total_cycles: str = ""
    ratio: str = ""


class MemoryMap(Record):
    core_no: str = ""
    op_type: str = ""
    soc: str = ""
    advice: list[str] = []
    memory_unit: list[MemoryPath] = []
    l2_cache: CacheUse = msgspec.field(name="L2cache", default_factory=CacheUse)
    vector: UnitUse = msgspec.field(name="Vector", default_factory=UnitUse)
    vector1: UnitUse = msgspec.field(name="Vector1", default_factory=UnitUse)
    cube: UnitUse = msgspec.field(name="Cube", default_factory=UnitUse)


class MemoryMaps(Document):
    key = "memory graph"
    core_memory_map: list[MemoryMap] = []


class MemoryGrid(Record):
    table_name: str = ""
    size: list[str] = []
    header_name: list[str] = []
    row: list[GridRow] | None = None


class BlockGrids(Record):
    block_id: str = ""
    table_op_type: str = ""
    advice: list[str] = []
    table_detail: list[MemoryGrid] = []


class MemoryGrids(Document):
    key = "memory table"
    table_per_block: list[BlockGrids] = []


class SimtLoad(Record):
    instructions: str = ""
    instruction_per_cycle: str = ""


class SubCoreLoad(Record):
    subcore_id: str = ""
    subcore_type: str = ""
    cycles: str = ""
    throughput: str = ""
    l2_hit_rate: str = msgspec.field(name="L2cache_hit_rate", default="")
    simt_vf_instructions: SimtLoad = msgspec.field(default_factory=SimtLoad)


class CoreLoad(Record):
    core_id: str = ""
    core_detail: list[SubCoreLoad] = []


class CoreLoads(Document):
    key = "core load"
    soc: str = ""
    op_type: str = ""
    advice: str = ""
    op_detail: list[CoreLoad] | None = None


class Roof(Record):
    bw: str = ""
    bw_name: str = ""
    computility: str = ""
    computility_name: str = ""
    point: list[str] = []
    ratio: str = ""


class RoofChart(Record):
    title: str = ""
    rooflines: list[Roof] = []


class RoofCharts(Document):
    key = "roofline"
    advice: str = ""
    multiple_rooflines: list[RoofChart] | None = None


class StallCounts(Document):
    key = "stall reasons"
    top_stall_reason_table: dict[str, str] = {}


def real(text: str) -> float | None:
    """The number in a value, or None where the profiler printed `NA` or the like."""
    try:
        number = float(text)
    except ValueError:
        return None
    # Python alone also takes underscores and the digits of other scripts.
    return number if number - number == 0 and text.isascii() and "_" not in text else None


def whole(text: str) -> int | None:
    """As `real`, for a count. The profiler marks a counter that it did not read with 2^64 - 1."""
    number = int(text) if text.isdecimal() and len(text) < 20 else real(text)
    return int(number) if number is not None and abs(number) < 1 << 63 else None
