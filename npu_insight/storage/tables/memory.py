"""Device memory. The Memory page counts time from the start of its store's span."""

import msgspec
import pyarrow as pa

from npu_insight.storage.table import Column, Part, Table
from npu_insight.storage.tables.kernels import LABEL

ALLOCATIONS = Table(
    "allocations",
    Part.MEMORY,
    "A row per block of memory that an operator asked for.",
    (
        Column("device_id", pa.int32(), "The device."),
        Column("name", LABEL, "The operator."),
        Column("size", pa.float64(), "The block's size.", "bytes"),
        Column("allocated_at", pa.int64(), "When it was allocated; null if before the capture.", "ns"),
        Column("released_at", pa.int64(), "When it was released; null if after the capture.", "ns"),
        Column("active_released_at", pa.int64(), "When it went back to the pool.", "ns"),
        Column("duration", pa.int64(), "How long it was held.", "ns"),
        Column("active_duration", pa.int64(), "How long it was out of the pool.", "ns"),
        Column("allocation_allocated", pa.float64(), "All allocated memory at its allocation.", "bytes"),
        Column("allocation_reserved", pa.float64(), "All reserved memory at its allocation.", "bytes"),
        Column("allocation_active", pa.float64(), "All active memory at its allocation.", "bytes"),
        Column("release_allocated", pa.float64(), "All allocated memory at its release.", "bytes"),
        Column("release_reserved", pa.float64(), "All reserved memory at its release.", "bytes"),
        Column("release_active", pa.float64(), "All active memory at its release.", "bytes"),
        Column("stream", LABEL, "The stream's address."),
    ),
)

MEMORY_RECORDS = Table(
    "memory_records",
    Part.MEMORY,
    "The totals of an allocator or of the process, over time.",
    (
        Column("device_id", pa.int32(), "The device."),
        Column("component", LABEL, "Whose totals: `PTA`, `GE`, `PTA+GE`, `MindSpore`, `APP` and the like."),
        Column("time", pa.int64(), "When.", "ns"),
        Column("allocated", pa.float64(), "Memory in use by tensors.", "bytes"),
        Column("reserved", pa.float64(), "Memory taken from the device.", "bytes"),
        Column("active", pa.float64(), "Memory in use or not yet reusable.", "bytes"),
        Column("stream", LABEL, "The stream's address."),
    ),
)

MODULE_MEMORY = Table(
    "module_memory",
    Part.MEMORY,
    "Memory reserved by each CANN component, over time.",
    (
        Column("device_id", pa.int32(), "The device."),
        Column("component", LABEL, "The component."),
        Column("time", pa.int64(), "When.", "ns"),
        Column("reserved", pa.float64(), "Memory taken from the device.", "bytes"),
    ),
)

STATIC_MEMORY = Table(
    "static_memory",
    Part.MEMORY,
    "The planned memory of static graphs.",
    (
        Column("device", LABEL, "The device, or `host`."),
        Column("name", LABEL, "The operator, or `TOTAL`."),
        Column("model", LABEL, "The model."),
        Column("graph_id", LABEL, "The graph."),
        Column("first_node", pa.int64(), "The node at which the block is allocated."),
        Column("last_node", pa.int64(), "The node after which it is released."),
        Column("size", pa.float64(), "The block's size.", "bytes"),
    ),
)

PRECISION = "memory precision"


class Precision(msgspec.Struct):
    """How exactly the Memory page shows its figures, where that depends on the kind of input."""

    size_digits: int = 10
    """Of a block's kilobytes, and of a component's megabytes in a comparison."""
    process_time_digits: int = 3
    """Of the milliseconds at which the whole process, `APP`, was sampled."""
    process_on_run_clock: bool = False
    """Whether those count from the start of the earliest rank of the run, not from the card's own."""
