"""The operators that ran on the device."""

import pyarrow as pa

from npu_insight.storage.table import Column, Part, Table

LABEL = pa.dictionary(pa.int32(), pa.string())
"""The type of text that repeats."""

COMMUNICATION_CORES = ("HCCL", "COMMUNICATION")
TENSOR_COLUMNS = [f"{side}_{what}" for side in ("input", "output") for what in ("shapes", "types", "formats")]

KERNELS = Table(
    "kernels",
    Part.KERNELS,
    "A row per operator that ran on the device, followed by the PMU metrics that the run collected, as numbers.",
    (
        Column("device_id", pa.int32(), "The device."),
        Column("step_id", pa.int64(), "The training step."),
        Column("model_id", pa.int64(), "The model."),
        Column("stream_id", pa.int64(), "The stream."),
        Column("task_id", pa.int64(), "The task, within its stream."),
        Column("context_id", pa.int64(), "The sub-task."),
        Column("name", LABEL, "The operator's name."),
        Column("type", LABEL, "The operator's type."),
        Column("state", LABEL, "`static` or `dynamic`."),
        Column("core", LABEL, "The unit that ran it, such as `AI_CORE`, `AI_CPU` or `HCCL`."),
        Column("communication", pa.bool_(), "Whether it is a communication operator."),
        Column("start", pa.int64(), "When it began.", "ns"),
        Column("duration", pa.int64(), "How long it took.", "ns"),
        Column("wait", pa.int64(), "The gap since the operator before it.", "ns"),
        Column("block_dim", pa.int64(), "How many blocks it ran in."),
        Column("mix_block_dim", pa.int64(), "How many blocks ran on the second kind of core."),
        Column("hf32", LABEL, "Whether it may use HF32."),
        Column("input_shapes", LABEL, "Its inputs' shapes, separated by `;`."),
        Column("input_types", LABEL, "Its inputs' data types."),
        Column("input_formats", LABEL, "Its inputs' formats."),
        Column("output_shapes", LABEL, "Its outputs' shapes."),
        Column("output_types", LABEL, "Its outputs' data types."),
        Column("output_formats", LABEL, "Its outputs' formats."),
    ),
    open=True,
)

METRICS = Table(
    "metrics",
    Part.METRICS,
    "The PMU metrics of `kernels`, row for row, where they are imported after it.",
    (),
    open=True,
    public=False,
)

METRIC_TEXTS = Table(
    "metric_texts",
    Part.KERNELS,
    "The PMU metrics of `kernels`, row for row, as a text export spelled them.",
    (),
    open=True,
    public=False,
)
