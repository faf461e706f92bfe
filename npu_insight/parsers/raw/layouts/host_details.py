"""Host records about graphs, fusions, threads and communication units, which no page is built from."""

from dataclasses import replace

import numpy as np

from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.layout import HOST_MAGIC, Layout, host_fields, host_file
from npu_insight.parsers.raw.layouts.host import CAPTURE_OP_INFO, TENSOR, additional, compact

NODE_ATTR_INFO = compact("node_attr_info", name=("<u8", 24), kind=("<u4", 32), attributes=("<u8", 36))
GRAPH_ID_MAP = additional("graph_id_map", model_name=("<u8", 24), graph=("<u4", 32), model=("<u4", 36))
FUSION_OP_INFO = additional(
    "fusion_op_info",
    name=("<u8", 24),
    count=("<u4", 32),
    input_bytes=("<u8", 36),
    output_bytes=("<u8", 44),
    weight_bytes=("<u8", 52),
    workspace_bytes=("<u8", 60),
    total_bytes=("<u8", 68),
    fused_names=("(8,)<u8", 76),
)
MC2_COMM_INFO = additional(
    "mc2_comm_info",
    group=("<u8", 24),
    ranks=("<u4", 32),
    rank=("<u4", 36),
    user_rank=("<u4", 40),
    stream=("<u4", 44),
    count=("<u4", 48),
    streams=("(8,)<u4", 52),
)
CCU_TASK_INFO = additional(
    "ccu_task_info",
    version=("u1", 24),
    workflow=("u1", 25),
    name=("<u8", 32),
    group=("<u8", 40),
    rank=("<u4", 48),
    ranks=("<u4", 52),
    stream=("<u2", 56),
    task=("<u4", 60),
    die=("u1", 64),
    mission=("u1", 65),
    instruction=("<u2", 66),
)
CCU_WAIT_SIGNAL_INFO = additional(
    "ccu_wait_signal_info",
    version=("u1", 24),
    name=("<u8", 32),
    group=("<u8", 40),
    rank=("<u4", 48),
    ranks=("<u4", 52),
    workflow=("u1", 56),
    stream=("<u2", 58),
    task=("<u4", 60),
    die=("u1", 64),
    instruction=("<u2", 66),
    mission=("u1", 68),
    signal=("<u4", 72),
    mask=("<u4", 76),
    channels=("(16,)<u2", 80),
    remote_ranks=("(16,)<u4", 112),
)
CCU_GROUP_INFO = additional(
    "ccu_group_info",
    version=("u1", 24),
    name=("<u8", 32),
    group=("<u8", 40),
    rank=("<u4", 48),
    ranks=("<u4", 52),
    workflow=("u1", 56),
    stream=("<u2", 58),
    task=("<u4", 60),
    die=("u1", 64),
    instruction=("<u2", 66),
    mission=("u1", 68),
    reduction=("u1", 69),
    input_type=("u1", 70),
    output_type=("u1", 71),
    bytes=("<u8", 72),
    channels=("(16,)<u2", 80),
    remote_ranks=("(16,)<u4", 112),
)
MULTI_THREAD = Layout(
    "multi_thread",
    host_file("additional.Multi_Thread"),
    host_fields(256, count=("<u4", 24), threads=("(25,)<u4", 28)),
    HOST_MAGIC,
)
MEMORY_APPLICATION = Layout(
    "memory_application",
    host_file("additional.memory_application"),
    host_fields(
        66,
        name=("<u8", 24),
        address=("<u8", 32),
        bytes=("<u8", 40),
        total_bytes=("<u8", 48),
        used_bytes=("<u8", 56),
        device_kind=("u1", 64),
        device=("u1", 65),
    ),
    HOST_MAGIC,
)
MODEL_EXEOM = Layout(
    "model_exeom",
    host_file("additional.model_exeom"),
    host_fields(256, model=("<u8", 24), model_name=("<u8", 32)),
    HOST_MAGIC,
    chips=chips.NANO,
)

CAPTURE_OP_INFO_2025 = replace(
    CAPTURE_OP_INFO,
    name="capture_op_info_2025",
    dtype=host_fields(
        256,
        **{name: (kind, at) for name, (kind, at, *_) in (CAPTURE_OP_INFO.dtype.fields or {}).items() if 24 <= at < 64},
        hf32=("<u4", 64),
        count=("<u4", 68),
        tensors=(np.dtype((TENSOR, 4)), 72),
    ),
)
"""The form that had no attributes. Nothing in a capture tells it from the current one, so it is read only by name."""
