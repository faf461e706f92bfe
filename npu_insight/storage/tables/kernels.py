"""The operators that ran on the device."""

import pyarrow as pa

from npu_insight.storage.table import Column, Part, Table

KERNELS = Table(
    "kernels",
    Part.KERNELS,
    "A row per operator that ran on the device, followed by the PMU columns that the run collected.",
    (
        Column("device_id", pa.int32(), "The device."),
        Column("step_id", pa.int64(), "The training step."),
        Column("model_id", pa.int64(), "The model."),
        Column("stream_id", pa.int64(), "The stream."),
        Column("task_id", pa.int64(), "The task, within its stream."),
        Column("context_id", pa.int64(), "The sub-task."),
        Column("name", pa.string(), "The operator's name."),
        Column("type", pa.string(), "The operator's type."),
        Column("state", pa.string(), "`static` or `dynamic`."),
        Column("core", pa.string(), "The unit that ran it, such as `AI_CORE`, `AI_CPU` or `HCCL`."),
        Column("start", pa.int64(), "When it began.", "ns"),
        Column("duration", pa.int64(), "How long it took.", "ns"),
        Column("wait", pa.int64(), "The gap since the operator before it.", "ns"),
        Column("block_dim", pa.int64(), "How many blocks it ran in."),
        Column("mix_block_dim", pa.int64(), "How many blocks ran on the second kind of core."),
        Column("hf32", pa.string(), "Whether it may use HF32."),
        Column("input_shapes", pa.string(), "Its inputs' shapes, separated by `;`."),
        Column("input_types", pa.string(), "Its inputs' data types."),
        Column("input_formats", pa.string(), "Its inputs' formats."),
        Column("output_shapes", pa.string(), "Its outputs' shapes."),
        Column("output_types", pa.string(), "Its outputs' data types."),
        Column("output_formats", pa.string(), "Its outputs' formats."),
    ),
    open=True,
)
