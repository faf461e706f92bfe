"""Lanes and the events on them. Times are absolute nanoseconds."""

import enum

import pyarrow as pa

from npu_insight.storage.table import Column, Part, Table


class Layer(enum.StrEnum):
    """What a lane holds, whatever the format calls it."""

    FRAMEWORK = "framework"
    PYTHON_STACK = "python_stack"
    CANN = "cann"
    HARDWARE = "hardware"
    COMMUNICATION = "communication"
    OVERLAP = "overlap"
    PIPE = "pipe"
    DPU = "dpu"
    OTHER = "other"


LANES = Table(
    "lanes",
    Part.TIMELINE,
    "The lane tree, in display order. A lane's number is its row.",
    (
        Column("parent", pa.int32(), "The lane above it in the tree; -1 at the top."),
        Column("kind", pa.string(), "`process`, `label`, `thread` or `counter`."),
        Column("layer", pa.string(), "What it holds: " + ", ".join(f"`{layer}`" for layer in Layer) + "."),
        Column("process_id", pa.string(), "The process that it belongs to."),
        Column("process_name", pa.string(), "The name of a process or label."),
        Column("label", pa.string(), "Where a process ran, such as `CPU`."),
        Column("thread_id", pa.string(), "The thread, stream or counter, within its process."),
        Column("thread_name", pa.string(), "The name of a thread or counter."),
        Column("meta_type", pa.string(), "The front end's name for this family of lanes."),
        Column("device", pa.int32(), "The device that it belongs to; null on the host."),
        Column("group_name", pa.string(), "The communication group that it shows."),
        Column("rank_list", pa.list_(pa.string()), "The ranks in that group."),
        Column("model_id", pa.int64(), "The model that a stream runs, if any."),
        Column("shown_pid", pa.string(), "The process id that lists of events show."),
        Column("shown_tid", pa.string(), "The thread id that lists of events show."),
        Column("summarised", pa.bool_(), "Whether it counts towards the busy time of the lanes above it."),
        Column("searchable", pa.bool_(), "Whether a search looks at its slices."),
        Column("shown_depth", pa.int32(), "How many rows the front end reserves before it has asked for slices."),
        Column("series", pa.list_(pa.string()), "The series of a counter."),
        Column("max_depth", pa.int32(), "How many rows its slices take."),
        Column("first_slice", pa.int64(), "The number of its first slice."),
        Column("slices", pa.int64(), "How many slices it has."),
        Column("first_value", pa.int64(), "The row of its first value among the counters."),
        Column("samples", pa.int64(), "How many samples a counter has."),
    ),
)

NAMES = Table(
    "names",
    Part.TIMELINE,
    "The dictionary of slice names, categories and colours. A code is a row, and 0 is the empty text.",
    (Column("text", pa.string(), "The text."),),
    public=False,
)

SLICES = Table(
    "slices",
    Part.TIMELINE,
    "Timed events, sorted by lane, then by start. A slice's number is its row.",
    (
        Column("lane", pa.int32(), "Its lane."),
        Column("start", pa.int64(), "When it began.", "ns"),
        Column("duration", pa.int64(), "How long it took.", "ns"),
        Column("depth", pa.int32(), "Its row within the lane."),
        Column("name", pa.int32(), "Its name, as a code."),
        Column("category", pa.int32(), "Its category, as a code."),
        Column("color", pa.int32(), "The colour that the trace asks for, as a code."),
        Column("args", pa.int64(), "Where its arguments are: a block in the high half and a row in the low; or -1."),
    ),
    chunk_rows=1 << 14,
    public=False,
)

RUNS = Table(
    "runs",
    Part.TIMELINE,
    "The index of the slices: a row for each lane's stretch within one chunk, in order.",
    (
        Column("lane", pa.int32(), "The lane."),
        Column("first_slice", pa.int64(), "The number of the first slice."),
        Column("slices", pa.int64(), "How many slices."),
        Column("start", pa.int64(), "The earliest start.", "ns"),
        Column("end", pa.int64(), "The latest end.", "ns"),
    ),
    public=False,
)

FLOWS = Table(
    "flows",
    Part.FLOWS,
    "Arrows between slices, sorted by category and start.",
    (
        Column("category", pa.dictionary(pa.int32(), pa.string()), "Its kind, such as `HostToDevice`."),
        Column("name", pa.dictionary(pa.int32(), pa.string()), "Its name."),
        Column("flow_id", pa.int64(), "A number that the arrows of one connection share."),
        Column("in_category", pa.bool_(), "Whether it is drawn with all of its category."),
        Column("in_details", pa.bool_(), "Whether it is drawn for a chosen slice."),
        Column("from_lane", pa.int32(), "The lane where it starts."),
        Column("from_time", pa.int64(), "When it starts.", "ns"),
        Column("from_slice", pa.int64(), "The slice where it starts, or -1."),
        Column("to_lane", pa.int32(), "The lane where it ends."),
        Column("to_time", pa.int64(), "When it ends.", "ns"),
        Column("to_slice", pa.int64(), "The slice where it ends, or -1."),
    ),
    chunk_rows=1 << 16,
)

FLOW_CATEGORIES = Table(
    "flow_categories",
    Part.FLOWS,
    "The kinds of flow, in order of name. A kind whose ends never met has no flows.",
    (
        Column("category", pa.string(), "The kind."),
        Column("first_flow", pa.int64(), "The row of its first flow."),
        Column("flows", pa.int64(), "How many flows it has."),
    ),
    public=False,
)

COUNTERS = Table(
    "counters",
    Part.TIMELINE,
    "Sampled values, sorted by lane and time. A sample has a row for each series of its lane, in order.",
    (
        Column("lane", pa.int32(), "Its lane."),
        Column("time", pa.int64(), "When it was sampled.", "ns"),
        Column("series", pa.int32(), "Which of the lane's series it belongs to."),
        Column("value", pa.float64(), "The value; NaN where the sample lacks this series."),
        Column("decimals", pa.int8(), "How many decimals the input wrote; -1 for as few as give the value."),
    ),
    chunk_rows=1 << 16,
)
