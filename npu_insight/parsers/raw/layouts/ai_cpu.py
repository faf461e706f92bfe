"""What the AI CPU reports of its own tasks and of the communication that it drives."""

import numpy as np

from npu_insight.parsers.raw.layout import HOST_MAGIC, Field, Layout, Tag, device_file, fields, host_fields


def _report(name: str, number: int, **payload: Field) -> Layout:
    return Layout(name, device_file("aicpu.data"), host_fields(256, **payload), HOST_MAGIC, Tag("type", [number]))


AI_CPU_NODE = _report(
    "ai_cpu_node",
    0,
    stream_word=("<u2", 24),
    task_word=("<u2", 26),
    begin=("<u8", 40),
    compute_us=("<u8", 48),
    copy_us=("<u8", 56),
    copied_us=("<u8", 64),
    end=("<u8", 80),
    submitted=("<u8", 96),
    after_run=("<u8", 120),
    dispatch_us=("<u4", 132),
)
AI_CPU_PREPROCESSING = _report(
    "ai_cpu_preprocessing", 1, action=("S16", 24), source=("S64", 40), index=("<u8", 104), buffer_size=("<u8", 112)
)
AI_CPU_MODEL = _report("ai_cpu_model", 2, index=("<u8", 24), model=("<u4", 32), marker=("<u2", 36), event=("<u8", 40))
AI_CPU_QUEUE = _report("ai_cpu_queue", 3, node=("<u4", 24), queue_size=("<u8", 32), begin=("<u8", 40), end=("<u8", 48))
COMMUNICATION_TURN = _report(
    "communication_turn",
    4,
    begin=("<u8", 24),
    waiting=("<u8", 32),
    planning=("<u8", 40),
    sending=("<u8", 48),
    sent=("<u8", 56),
    executed=("<u8", 64),
    end=("<u8", 72),
    bytes=("<u8", 80),
    device=("<u4", 88),
    stream_word=("<u2", 92),
    task_word=("<u2", 94),
    version=("u1", 96),
    turns=("u1", 97),
    turn=("u1", 98),
)
COMPUTE_TURN = _report(
    "compute_turn",
    5,
    waiting=("<u8", 24),
    begin=("<u8", 32),
    end=("<u8", 40),
    bytes=("<u8", 48),
    device=("<u4", 56),
    stream_word=("<u2", 60),
    task_word=("<u2", 62),
    version=("u1", 64),
    turns=("u1", 65),
    turn=("u1", 66),
)
AI_CPU_HCCL_OP = _report(
    "ai_cpu_hccl_op",
    10,
    relay_retry=("u1", 24),
    data_type=("u1", 25),
    algorithm_name=("<u8", 26),
    count=("<u8", 34),
    group=("<u8", 42),
    ranks=("<u4", 50),
    stream_word=("<u2", 54),
    task_word=("<u4", 56),
)
AI_CPU_FLIP = _report("ai_cpu_flip", 11, stream_word=("<u2", 24), task_word=("<u2", 26), flip=("<u4", 28))
AI_CPU_MAIN_STREAM_TASK = _report(
    "ai_cpu_main_stream_task",
    12,
    ai_cpu_stream_word=("<u2", 24),
    ai_cpu_task_word=("<u2", 26),
    stream_word=("<u2", 28),
    task_word=("<u2", 30),
    kind=("<u2", 32),
)
HCCL_TASK_ENTRY = fields(
    116,
    name=("<u8", 0),
    tag=("<u8", 8),
    group=("<u8", 16),
    local_rank=("<u4", 24),
    remote_rank=("<u4", 28),
    ranks=("<u4", 32),
    stage=("<u4", 36),
    notify=("<u8", 40),
    tick=("<u8", 48),
    estimated_us=("<f8", 56),
    source=("<u8", 64),
    destination=("<u8", 72),
    bytes=("<u8", 80),
    task_word=("<u4", 88),
    stream_word=("<u2", 96),
    plane=("<u2", 98),
    reduction=("u1", 100),
    data_type=("u1", 101),
    link=("u1", 102),
    transport=("u1", 103),
    rdma=("u1", 104),
    role=("u1", 105),
    workflow=("u1", 106),
)
AI_CPU_HCCL_TASKS = _report("ai_cpu_hccl_tasks", 13, entries=(np.dtype((HCCL_TASK_ENTRY, 2)), 24))
AI_CPU_TASK = Layout(
    "ai_cpu_task",
    device_file("DATA_PREPROCESS.AICPU"),
    fields(
        128,
        magic=("<u2", 0),
        tag=("<u2", 2),
        stream=("<u2", 4),
        task=("<u2", 6),
        begin=("<u8", 16),
        compute_us=("<u8", 24),
        copy_us=("<u8", 32),
        copied_us=("<u8", 40),
        end=("<u8", 56),
        submitted=("<u8", 72),
        after_run=("<u8", 96),
        dispatch_us=("<u4", 108),
    ),
    HOST_MAGIC,
    Tag("tag", [60]),
)
QUEUED_MODEL = Layout(
    "queued_model",
    device_file("DATA_PREPROCESS.AICPU_MODEL"),
    fields(
        64,
        magic=("<u2", 0),
        tag=("<u2", 2),
        tick=("<u8", 8),
        index=("<u8", 16),
        model=("<u4", 24),
        marker=("<u2", 28),
        event=("<u8", 32),
    ),
    HOST_MAGIC,
    Tag("tag", [61]),
)
