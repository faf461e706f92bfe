"""Host records that calls, tasks, operators, communication, marks and memory are built from.

Fields named `name`, `*_name`, `item`, `group` or `domain` are keys of the hash dictionary.
"""

import numpy as np

from npu_insight.parsers.raw.layout import HOST_MAGIC, Field, Layout, Tag, fields, host_fields, host_file

NO_END = 2**64 - 1
TENSOR = fields(44, is_output=("<u4", 0), format=("<u4", 4), data_type=("<u4", 8), shape=("(8,)<u4", 12))


def compact(kind: str, /, **payload: Field) -> Layout:
    """A 64-byte record of the file `compact.<kind>`."""
    return Layout(kind, host_file(f"compact.{kind}"), host_fields(64, **payload), HOST_MAGIC)


def additional(kind: str, /, **payload: Field) -> Layout:
    """A 256-byte record of the file `additional.<kind>`."""
    return Layout(kind, host_file(f"additional.{kind}"), host_fields(256, **payload), HOST_MAGIC)


def _api_event(name: str, tag: Tag, **middle: Field) -> Layout:
    header = {"magic": ("<u2", 0), "level": ("<u2", 2), "type": ("<u4", 4), "thread": ("<u4", 8)}
    dtype = fields(40, **header, **middle, end=("<u8", 24), item=("<u8", 32))
    return Layout(name, host_file("api_event.data"), dtype, HOST_MAGIC, tag)


API = _api_event("api", Tag("end", [NO_END], negated=True), begin=("<u8", 16))
EVENT = _api_event("event", Tag("end", [NO_END]), request=("<u4", 12), tick=("<u8", 16))

TASK_TRACK = compact(
    "task_track",
    device=("<u2", 24),
    stream=("<u2", 26),
    task=("<u2", 28),
    flip=("<u2", 30),
    task_type=("<u8", 32),
    kernel_name=("<u8", 40),
    blocks=("<u2", 48),
    argument_bytes=("<u2", 50),
    mix_ratio=("<u2", 52),
    simt_block=("(3,)<u2", 54),
)
NODE_BASIC_INFO = compact(
    "node_basic_info",
    name=("<u8", 24),
    task_type=("<u4", 32),
    type_name=("<u8", 36),
    blocks=("<u4", 44),
    hf32=("<u4", 48),
)
CAPTURE_STREAM_INFO = compact(
    "capture_stream_info",
    destroyed=("<u2", 24),
    stream=("<u2", 26),
    original_stream=("<u2", 28),
    model=("<u2", 30),
    device=("<u2", 32),
)
EXPAND_STREAM_SPEC = compact("expand_stream_spec", expanded=("u1", 24))
MEMCPY_INFO = compact("memcpy_info", bytes=("<u8", 24), most_bytes=("<u8", 32), direction=("<u2", 40))
HCCL_OP_INFO = compact(
    "hccl_op_info",
    relay_retry=("u1", 24),
    data_type=("u1", 25),
    algorithm_name=("<u8", 26),
    count=("<u8", 34),
    group=("<u8", 42),
)
DPU_TRACK = compact(
    "dpu_track", device=("<u2", 24), stream=("<u2", 26), task=("<u4", 28), task_type=("<u4", 32), begin=("<u8", 40)
)

TENSOR_INFO = additional("tensor_info", name=("<u8", 24), count=("<u4", 32), tensors=(np.dtype((TENSOR, 5)), 36))
CONTEXT_ID_INFO = additional("context_id_info", name=("<u8", 24), count=("<u4", 32), contexts=("(55,)<u4", 36))
LOGIC_STREAM_INFO = additional("logic_stream_info", logical=("<u4", 24), count=("<u4", 28), streams=("(56,)<u4", 32))

_CAPTURED_OPERATOR: dict[str, Field] = {
    "model": ("<u4", 24),
    "device": ("<u4", 28),
    "stream": ("<u4", 32),
    "task": ("<u4", 36),
    "task_type": ("<u4", 40),
    "blocks": ("<u4", 44),
    "name": ("<u8", 48),
    "type_name": ("<u8", 56),
    "attributes": ("<u8", 64),
    "hf32": ("<u4", 80),
    "count": ("<u4", 84),
}
CAPTURE_OP_INFO = additional("capture_op_info", **_CAPTURED_OPERATOR, tensors=(np.dtype((TENSOR, 3)), 88))
CAPTURE_OP_HEAD = Layout(
    "capture_op_info_variable", host_file("variable.capture_op_info"), host_fields(88, **_CAPTURED_OPERATOR), HOST_MAGIC
)
"""The fixed part of a record of variable length, which `count` tensors follow. See `variable.py`."""

HCCL_INFO = additional(
    "hccl_info",
    name=("<u8", 24),
    tag=("<u8", 32),
    group=("<u8", 40),
    local_rank=("<u4", 48),
    remote_rank=("<u4", 52),
    ranks=("<u4", 56),
    workflow=("<u4", 60),
    plane=("<u4", 64),
    context=("<u4", 68),
    notify=("<u8", 72),
    stage=("<u4", 80),
    role=("<u4", 84),
    estimated_us=("<f8", 88),
    source=("<u8", 96),
    destination=("<u8", 104),
    bytes=("<u8", 112),
    reduction=("<u4", 120),
    data_type=("<u4", 124),
    link=("<u4", 128),
    transport=("<u4", 132),
    rdma=("<u4", 136),
)
DPU_HCCL_INFO = additional(
    "dpu_hccl_info",
    name=("<u8", 24),
    tag=("<u8", 32),
    group=("<u8", 40),
    local_rank=("<u4", 48),
    remote_rank=("<u4", 52),
    ranks=("<u4", 56),
    stage=("<u4", 60),
    notify=("<u8", 64),
    begin=("<u8", 72),
    estimated_us=("<f8", 80),
    source=("<u8", 88),
    destination=("<u8", 96),
    bytes=("<u8", 104),
    task=("<u4", 112),
    ai_cpu_task=("<u4", 116),
    stream=("<u2", 120),
    plane=("<u2", 122),
    npu=("<u2", 124),
    device=("<u2", 126),
    reduction=("u1", 128),
    data_type=("u1", 129),
    link=("u1", 130),
    transport=("u1", 131),
    rdma=("u1", 132),
    role=("u1", 133),
    workflow=("u1", 134),
)
MSPROFTX = additional(
    "msproftx",
    extended=("<u2", 24),
    segment=("<u2", 26),
    pid=("<u4", 36),
    tid=("<u4", 40),
    category=("<u4", 44),
    event_type=("<u4", 48),
    payload_type=("<i4", 52),
    payload=("<u8", 56),
    begin=("<u8", 64),
    end=("<u8", 72),
    mark=("<u8", 80),
    domain=("<u8", 88),
    message_type=("<i4", 96),
    message=("S156", 100),
)
TASK_MEMORY_INFO = additional(
    "task_memory_info",
    address=("<u8", 24),
    bytes=("<i8", 32),
    name=("<u8", 40),
    allocated=("<u8", 48),
    reserved=("<u8", 56),
    device=("<u4", 64),
    device_kind=("<u4", 68),
)
STATIC_OP_MEM = additional(
    "static_op_mem",
    bytes=("<i8", 24),
    name=("<u8", 32),
    first_node=("<u8", 40),
    last_node=("<u8", 48),
    allocated=("<u8", 56),
    parent_name=("<u8", 64),
    graph=("<u4", 72),
)
