"""The Details page. Numbers in strings are as the profiler printed them."""

from msgspec import field

from npu_insight.protocol.types.common import CardParams, Wire
from npu_insight.protocol.types.compared import Compared


class DetailsParams(CardParams, kw_only=True):
    """With `isCompared`, the answer also gives the baseline and the difference from it."""

    is_compared: bool = False


class BlockParams(DetailsParams, kw_only=True):
    """Names one of `blockIdList`."""

    block_id: str


class BlockRow(Wire):
    """A row of the blocks' durations."""

    value: list[str]


class BlockTable(Wire):
    """How long each block ran."""

    header_name: list[str] = []
    size: list[str] = []
    row: list[BlockRow] = []


class KernelInfo(Wire):
    """The kernel and its launch. The duration is in µs."""

    name: str = ""
    soc: str = ""
    op_type: str = ""
    block_dim: str = ""
    mix_block_dim: str = ""
    duration: str = ""
    device_id: str = ""
    pid: str = ""
    block_detail: BlockTable = field(default_factory=BlockTable)
    advice: list[str] = []


class BaseInfoBody(Wire):
    """The kernel in the open profile and in the baseline."""

    compare: KernelInfo
    baseline: KernelInfo


class WorkloadItem(Wire):
    """One counter of one core of a block."""

    block_id: str = ""
    block_type: str = ""
    name: str = ""
    unit: str = ""
    value: str = "-"
    origin_value: str = "-"


WORKLOAD_UNITS = {"0": "Duration(μs)", "1": "Instructions", "2": "Data Volume(byte)", "3": "PRE"}


class WorkloadList(Wire):
    """Counters, with the profiler's advice."""

    detail_data_list: list[Compared[WorkloadItem]] = []
    advice: list[str] = []


class WorkloadBody(Wire):
    """The load on the cube and vector units: shares for the chart, and counts for the table."""

    block_id_list: list[str]
    chart_data: WorkloadList
    table_data: WorkloadList


class MemoryLink(Wire):
    """The traffic on one path between memories."""

    memory_path: str = ""
    request: str = ""
    request_suffix: str = ""
    bandwidth: str = ""
    bandwidth_suffix: str = ""
    peak_ratio: str = ""
    display: bool | None = False


class CacheRate(Wire):
    """A block's use of the L2 cache."""

    hit: str = ""
    miss: str = ""
    total_request: str = ""
    hit_ratio: str = ""


class UnitRate(Wire):
    """How busy a cube or vector unit was."""

    cycle: str = ""
    total_cycles: str = ""
    ratio: str = ""


class MemoryGraph(Wire):
    """One block's memories, and the traffic between them."""

    block_id: str
    block_type: str
    chip_type: str
    advice: list[str]
    memory_unit: list[Compared[MemoryLink]]
    l2_cache: Compared[CacheRate]
    vector: Compared[UnitRate]
    vector1: Compared[UnitRate]
    cube: Compared[UnitRate]


class MemoryGraphBody(Wire):
    """The block's graph, or nothing if there is no such block."""

    core_memory: list[MemoryGraph]


class MemoryRow(Wire):
    """A row of a memory table."""

    name: str = ""
    value: list[str] = []


class MemorySection(Wire):
    """The table of one memory or core."""

    table_name: str
    header_name: list[str]
    size: list[str]
    row: list[Compared[MemoryRow]]


class MemoryTables(Wire):
    """One block's tables."""

    block_id: str
    table_op_type: str
    advice: list[str]
    table_detail: list[MemorySection]


class MemoryTableBody(Wire):
    """The block's tables, or nothing if there is no such block."""

    memory_table: list[MemoryTables]


class CoreMetric(Wire):
    """A value, and its level among the cores of its kind: from 1 to 9 with 5 at the mean, or 0 if all are alike."""

    value: Compared[int | float]
    level: int


class SubCore(Wire):
    """The load on a cube or vector core."""

    sub_core_name: str
    cycles: CoreMetric
    throughput: CoreMetric
    cache_hit_rate: CoreMetric
    simt_vf_instructions: CoreMetric
    simt_vf_instruction_per_cycle: CoreMetric


class Core(Wire):
    """A physical core."""

    core_id: int
    sub_core_details: list[SubCore]


class CoreLoadBody(Wire):
    """The load on each core."""

    soc: str = ""
    op_type: str = ""
    advice: str = ""
    op_details: list[Core] = []


class Roofline(Wire):
    """A roof, in TB/s and TOps/s, and the kernel's point under it, in Ops/byte and TOps/s."""

    bw: str
    bw_name: str
    computility: str
    computility_name: str
    point: list[str]
    ratio: str


class RooflineChart(Wire):
    """Roofs that are drawn together."""

    title: str
    rooflines: list[Roofline]


class RooflineBody(Wire):
    """The charts, with the profiler's verdict."""

    soc: str = ""
    advice: str = ""
    data: list[RooflineChart] = []


class StallReason(Wire):
    """How many samples found a warp stalled for one reason."""

    name: str
    value: int


class StallReasonsBody(Wire):
    """The kernel's stalls by reason."""

    unit: str
    data: list[Compared[StallReason]]
