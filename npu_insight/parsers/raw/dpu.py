"""The tasks of DPUs: processors on the host's side of an Ascend 950 system, timed by the host's clock."""

from collections.abc import Iterator

import numpy as np

from npu_insight.arrays.grouping import groups
from npu_insight.arrays.keys import ints, last_match
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.host import DPU_HCCL_INFO, DPU_TRACK, TASK_TRACK
from npu_insight.parsers.raw.metrics import quotient
from npu_insight.parsers.raw.slices import select
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import DPU, Column, Slices, process, stream_name

ID_MASK, KIND_SHIFT, DPU_KIND = 0xFFF, 12, 1


def dpu_lanes(host: Host) -> Iterator[Slices]:
    """A process for each DPU, and a lane for each of its streams. A record's own tick is the task's end."""
    for layout, describe in (DPU_TRACK, _compute), (DPU_HCCL_INFO, _communication):
        records, clock = host.read(layout), host.folder.host_clock
        records = select(records, clock.wall(records["begin"]) >= host.folder.started)
        if not len(records):
            continue
        forward = clock.is_interval(records["begin"], records["tick"])
        host.folder.health.count("DPU tasks with impossible times skipped", int(np.count_nonzero(~forward)))
        records = select(records, forward)
        name, args = describe(host, records)
        ids = {"Thread Id": records["thread"], "Physic Stream Id": records["stream"], "Task Id": records["task"]}
        for (dpu,), rows in groups(records["device"] & ID_MASK):
            yield Slices(
                process(host.folder, "DPU", DPU, dpu, f"DPU {dpu}"),
                ints(records["stream"][rows]),
                stream_name,
                name[rows],
                clock.wall(records["begin"][rows]),
                clock.wall(records["tick"][rows]),
                {title: column[rows] for title, column in (ids | args).items()},
            )


def _compute(host: Host, records: Records) -> tuple[Text, dict[str, Column]]:
    """The kernel's name is in the `task_track` record with the same DPU and task id."""
    tracks = host.read(TASK_TRACK)
    tracks = select(tracks, tracks["device"] >> KIND_SHIFT == DPU_KIND)
    launched = [tracks["device"] & ID_MASK, ints(tracks["flip"]) << 16 | tracks["task"]]
    track = last_match(launched, [records["device"] & ID_MASK, records["task"]])
    kernels = Text.named(lambda key: host.names.hashes.get(key, codes.NOT_AVAILABLE), tracks["kernel_name"])
    kind = Text.named(lambda code: host.names.type_name(codes.RUNTIME_LEVEL, code), records["task_type"])
    return kernels.pick(track), {"Task Type": kind.map(lambda name: "AI_CPU" if name == "KERNEL_AICPU" else "UNKNOWN")}


def _communication(host: Host, records: Records) -> tuple[Text, dict[str, Column]]:
    def group(key: int) -> str:
        return f"{host.names.hashes.get(key, codes.NOT_AVAILABLE)}({key})"

    return host.names.names(records["name"]), {
        "OP Type": Text.coded(codes.REDUCTIONS, records["reduction"]),
        "AI CPU Device Id": records["npu"],
        "AI CPU Task Id": records["ai_cpu_task"],
        "Group Name": Text.named(group, records["group"]),
        "Plane Id": records["plane"],
        "Notify Id": Text.named(str, records["notify"]),
        "Duration Estimated(us)": records["estimated_us"],
        "Rank Size": records["ranks"],
        "Src Rank": records["local_rank"],
        "Dst Rank": records["remote_rank"],
        "Transport Type": Text.coded(codes.TRANSPORTS, records["transport"]),
        "Size(Byte)": records["bytes"],
        "Bandwidth(GB/s)": quotient(records["bytes"], host.folder.host_clock.span(records["begin"], records["tick"])),
        "Data Type": Text.coded(codes.HCCL_DATA_TYPES, records["data_type"]),
        "Link Type": Text.coded(codes.LINKS, records["link"]),
        "Rdma Type": Text.coded(codes.RDMA_KINDS, records["rdma"]),
        "Role": Text.coded(codes.ROLES, records["role"]),
        "Ccl Tag": Text.named(str, records["tag"]),
        "Work Flow Mode": Text.named(str, records["workflow"]),
        "Stage": Text.named(str, records["stage"]),
        "Src Address": Text.named(hex, records["source"]),
        "Dst Address": Text.named(hex, records["destination"]),
    }
