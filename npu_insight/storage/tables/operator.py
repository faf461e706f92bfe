"""What a kernel profile holds. A block is one instance of the kernel; it runs on a cube core, vector cores or both."""

import msgspec
import pyarrow as pa

from npu_insight.storage.table import Column, Part, Table

OVERVIEW = "overview"
INSTRUCTIONS_JSON = "instructions json"
"""The instructions of all cores as the profiler wrote them, compressed."""
CACHE_LINES_JSON = "cache lines json"
"""The cache lines as the profiler wrote them, compressed."""


class Overview(msgspec.Struct):
    """What a front end needs to know as it opens a kernel profile."""

    cores: list[str] = []
    sources: list[str] = []
    instruction_version: int = 0x5A
    has_cache_lines: bool = False


def source_key(path: str) -> str:
    """The key of the document that holds a source file's text."""
    return f"source/{path}"


_BLOCK = Column("block", pa.int64(), "The block; null on chips that report all blocks as one.")
_CORE = Column("core", pa.string(), "The core within the block: `cube0`, `vector0`, `vector1`, or `aicore` for both.")
_FILE = Column("file", pa.dictionary(pa.int32(), pa.string()), "The source file.")
_LINE = Column("line", pa.int64(), "The line, from 1.")
_ADDRESS = Column("address", pa.uint64(), "The instruction's address.")
_NAMED_CORE = Column("core", pa.dictionary(pa.int32(), pa.string()), "The core, such as `core0.veccore1`, or `ALL`.")
_COUNTS = (
    Column("cycles", pa.int64(), "The cycles that it took; only the simulator counts them.", "cycles"),
    Column("executed", pa.int64(), "How many instructions were executed."),
)
_TOTALS = (
    *_COUNTS,
    Column("bytes", pa.int64(), "The data that it moved.", "bytes"),
    Column("registers", pa.int64(), "The most general registers in use on any core."),
    Column("l2_hit_rate", pa.float64(), "The share of its L2 requests that hit.", "%"),
    Column("samples", pa.int64(), "How often PC sampling found it."),
    Column("stalled_samples", pa.int64(), "How often PC sampling found it unable to issue."),
)
_STALL = (
    Column("reason", pa.string(), "Why nothing could issue."),
    Column("samples", pa.int64(), "How often PC sampling found that."),
)

KERNEL_INFO = Table(
    "kernel_info",
    Part.OPERATOR,
    "The profiled kernel, in one row.",
    (
        Column("name", pa.string(), "Its name."),
        Column("soc", pa.string(), "The chip."),
        Column("type", pa.string(), "`vector`, `cube`, `mix` or `AiCore`."),
        Column("duration", pa.int64(), "How long it took.", "ns"),
        Column("block_dim", pa.int64(), "How many blocks it ran in."),
        Column("mix_block_dim", pa.int64(), "How many blocks ran on the second kind of core."),
        Column("frequency", pa.int64(), "The cores' clock during the run.", "MHz"),
        Column("rated_frequency", pa.int64(), "The cores' rated clock.", "MHz"),
        Column("device_id", pa.int64(), "The device."),
        Column("pid", pa.int64(), "The process that launched it."),
    ),
)

BLOCK_TIMES = Table(
    "block_times",
    Part.OPERATOR,
    "How long each block ran on each of its cores.",
    (_BLOCK, _CORE, Column("duration", pa.int64(), "From its start to its end.", "ns")),
)

PIPES = Table(
    "pipes",
    Part.OPERATOR,
    "How busy each pipe of each core was.",
    (
        _BLOCK,
        _CORE,
        Column("pipe", pa.string(), "`Cube`, `Vector`, `Scalar`, `MTE1`, `MTE2`, `MTE3` or `FIXP`."),
        Column("instructions", pa.int64(), "The instructions that it executed; null for the scalar pipe."),
        Column("cycles", pa.int64(), "The cycles in which it was active.", "cycles"),
        Column("wait_cycles", pa.int64(), "The cycles in which it waited.", "cycles"),
        Column("total_cycles", pa.int64(), "All cycles of the core.", "cycles"),
    ),
)

COMPUTE_LOAD = Table(
    "compute_load",
    Part.OPERATOR,
    "The counters of the cube and vector units.",
    (
        _BLOCK,
        _CORE,
        Column("name", pa.string(), "The counter, such as `Vector FP32` or `Vector Bank Conflict Block`."),
        Column("value", pa.float64(), "Its value."),
        Column("unit", pa.string(), "`us`, `count`, `bytes`, `%` or `ops`."),
    ),
)

MEMORY_PATHS = Table(
    "memory_paths",
    Part.OPERATOR,
    "The traffic between memories.",
    (
        _BLOCK,
        Column("core", pa.string(), "The core within the block; null between GM and L2, which its cores share."),
        Column("path", pa.string(), "From where to where, such as `L2 -> UB`."),
        Column("requests", pa.int64(), "How many requests."),
        Column("bytes", pa.int64(), "The data moved, on the paths between L2 and a core's buffers.", "bytes"),
        Column("bandwidth", pa.float64(), "The mean rate over the kernel's duration; a GB is 2^30 bytes.", "GB/s"),
        Column("peak_share", pa.float64(), "The rate as a share of the path's peak, where that is known.", "%"),
    ),
)

CACHES = Table(
    "caches",
    Part.OPERATOR,
    "Hits and misses of each block.",
    (
        _BLOCK,
        Column("cache", pa.string(), "`L2 read`, `L2 write`, `L2` for both, or `instruction`."),
        Column("hits", pa.int64(), "The requests that hit."),
        Column("misses", pa.int64(), "The requests that missed."),
    ),
)

MEMORY_METRICS = Table(
    "memory_metrics",
    Part.OPERATOR,
    "Every cell of the Details page's memory tables.",
    (
        _BLOCK,
        Column("section", pa.string(), "The table, such as `UB` or `Pipe Cube`."),
        Column("name", pa.string(), "The row, such as `UB Read GM`."),
        Column("metric", pa.string(), "The column, such as `throughput(GB/s)`."),
        Column("value", pa.float64(), "The value; null if it was not collected."),
    ),
)

CORE_LOAD = Table(
    "core_load",
    Part.OPERATOR,
    "The load on each physical core, over all the blocks that ran on it.",
    (
        Column("core_id", pa.int64(), "The physical core."),
        Column("core", pa.string(), "The core within it, such as `cube0` or `vector1`."),
        Column("cycles", pa.int64(), "How long it ran.", "cycles"),
        Column("bytes", pa.int64(), "The data that it read and wrote.", "bytes"),
        Column("l2_hit_rate", pa.float64(), "The share of its L2 requests that hit.", "%"),
        Column("simt_instructions", pa.int64(), "The SIMT instructions that it executed."),
    ),
)

ROOFLINES = Table(
    "rooflines",
    Part.OPERATOR,
    "The kernel's position under each roof.",
    (
        Column("chart", pa.string(), "The chart, such as `Memory Unit(Cube)`."),
        Column("path", pa.string(), "The memory path that slopes the roof."),
        Column("bandwidth", pa.float64(), "The path's peak.", "TB/s"),
        Column("compute", pa.string(), "The mix of operations that caps the roof."),
        Column("peak", pa.float64(), "The peak of that mix.", "TOps/s"),
        Column("intensity", pa.float64(), "The kernel's operations for each byte on the path.", "Ops/byte"),
        Column("performance", pa.float64(), "The kernel's rate.", "TOps/s"),
        Column("roof_share", pa.float64(), "That rate as a share of the roof above it.", "%"),
    ),
)

CACHE_LINES = Table(
    "cache_lines",
    Part.OPERATOR,
    "The L2 cache lines that had any request.",
    (
        Column("cache_line", pa.int64(), "Its number."),
        Column("hits", pa.int64(), "The requests that hit."),
        Column("misses", pa.int64(), "The requests that missed."),
    ),
)

STALL_REASONS = Table("stall_reasons", Part.OPERATOR, "Why warps stalled, over the whole kernel.", _STALL)

SOURCE_FILES = Table(
    "source_files",
    Part.OPERATOR,
    "The kernel's source, as it was compiled.",
    (_FILE, Column("text", pa.large_string(), "Its content.")),
)

LINES = Table(
    "lines",
    Part.OPERATOR,
    "Source lines, summed over all cores. A line that calls inlined code includes that code's cost.",
    (_FILE, _LINE, *_TOTALS),
)

LINE_CORES = Table(
    "line_cores", Part.OPERATOR, "Source lines on each core where they ran.", (_NAMED_CORE, _FILE, _LINE, *_COUNTS)
)

LINE_STALLS = Table("line_stalls", Part.OPERATOR, "Why each source line stalled.", (_FILE, _LINE, *_STALL))

INSTRUCTIONS = Table(
    "instructions",
    Part.OPERATOR,
    "Instructions, summed over all cores.",
    (
        _ADDRESS,
        Column("pipe", pa.string(), "The pipe that executes it."),
        Column("text", pa.string(), "The instruction and its operands."),
        _FILE,
        _LINE,
        *_TOTALS,
        Column("stall_cycles", pa.int64(), "The cycles for which it stalled.", "cycles"),
        Column("ub_read_conflicts", pa.int64(), "Its conflicts on reading UB, at its worst."),
        Column("ub_write_conflicts", pa.int64(), "Its conflicts on writing UB, at its worst."),
        Column("vector_utilization", pa.float64(), "The least share of lanes in use, as a mean over cores.", "%"),
    ),
)

INSTRUCTION_CORES = Table(
    "instruction_cores", Part.OPERATOR, "Instructions on each core where they ran.", (_NAMED_CORE, _ADDRESS, *_COUNTS)
)

INSTRUCTION_STALLS = Table("instruction_stalls", Part.OPERATOR, "Why each instruction stalled.", (_ADDRESS, *_STALL))
