"""Communication: a lane of operators for each group of ranks, and below it a lane of tasks for each plane."""

import msgspec
import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_coded, to_table
from npu_insight.arrays.types import Ints
from npu_insight.parsers.profiler_db.columns import Columns, narrow, nullable, select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.events import Args, Events, device_lane, spans, split_lanes
from npu_insight.parsers.profiler_db.tasks import is_id, link
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane

HCCL = "HCCL"
_NO_NOTIFY = 2**63 - 1


class _ParallelGroup(msgspec.Struct):
    group_name: str = ""
    global_ranks: list[int] = []


class Groups:
    """What the database says of its groups of ranks."""

    def __init__(self, database: Database) -> None:
        self._database = database
        facts = dict(database.query("META_DATA", "name, CAST(value AS TEXT)"))
        self._are_named = not (facts.get("SCHEMA_VERSION") or "1.0").startswith("1.0")
        self._parallel: dict[str, _ParallelGroup] = {}
        try:
            text = facts.get("parallel_group_info") or "{}"
            self._parallel = msgspec.json.decode(text, type=dict[str, _ParallelGroup], strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            database.health.count("unreadable descriptions of parallel groups", 1, f"{database.path.name}: {error}")

    def lane(self, group: int, number: int) -> NewLane:
        name = self._database.strings.text(group)
        title = f"Group {name if self._are_named else number} Communication"
        lane = device_lane(self._database, HCCL, Layer.COMMUNICATION, f"{group}group", title)
        if self._are_named and not name.isdecimal():
            lane.group_name = name
            if parallel := self._parallel.get(name.partition(" ")[0]):  # a suffix marks the AI CPU's share of a group
                lane.thread_name = f"{parallel.group_name}:{title}"
                lane.rank_list = [str(rank) for rank in parallel.global_ranks]
        return lane

    def global_ranks(self, groups: Ints, ranks: Ints) -> pa.Array:
        """-1 for a rank that its group lacks, and null where the group is not described."""
        keys, pair = split_lanes(groups, ranks)
        described = [self._parallel.get(self._database.strings.text(group)) for group, _ in keys]
        found = [
            group.global_ranks[rank] if group and 0 <= rank < len(group.global_ranks) else -1
            for group, (_, rank) in zip(described, keys, strict=True)
        ]
        return nullable(np.array(found, np.int64)[pair], np.array([not group for group in described], bool)[pair])


def operator_events(database: Database, groups: Groups, operators: Columns) -> Events:
    keys, lane = split_lanes(operators["groupName"])
    lanes = [groups.lane(group, number) for number, (group,) in enumerate(keys)]
    table = to_table(
        connectionId=nullable(operators["connectionId"]),
        dataType=database.dictionary("ENUM_HCCL_DATA_TYPE").array(operators["dataType"]),
        algType=database.strings.array(operators["algType"]),
        count=nullable(operators["count"]),
        **{name: to_coded((operators[name] > 0).astype(np.int32), ["no", "yes"]) for name in ("relay", "retry")},
    )
    args = Args(table, quoted=["connectionId", "count"])
    names = database.strings.codes(operators["opName"])
    return Events(lanes, lane, *spans(operators), names, operators["connectionId"], [args])


def plane_events(database: Database, groups: Groups, tasks: Columns) -> Events:
    optional = "taskType notifyId rdmaType srcRank dstRank transportType size dataType linkType bandwidth"
    info = database.read("COMMUNICATION_TASK_INFO", "globalTaskId groupName planeId", optional, reals="bandwidth")
    info = select(info, is_id(info["planeId"]))
    found = link(info["globalTaskId"], tasks["globalTaskId"])
    tasks, info = select(tasks, found >= 0), select(info, found[found >= 0])
    keys, lane = split_lanes(info["groupName"], info["planeId"])
    lanes = [device_lane(database, HCCL, Layer.COMMUNICATION, f"{name}_{n}", f"Plane {n}") for name, n in keys]
    for each in lanes:
        each.summarised = False
    table = _plane_args(database, groups, tasks, info)
    args = Args(table, quoted=[column.name for column in table.schema if pa.types.is_integer(column.type)])
    return Events(lanes, lane, *spans(tasks), database.strings.codes(info["taskType"]), args=[args])


def interleave(groups: list[NewLane], planes: list[NewLane]) -> list[NewLane]:
    """Each group, followed by its planes."""
    return sorted([*groups, *planes], key=lambda lane: int(lane.thread_id.removesuffix("group").partition("_")[0]))


def _plane_args(database: Database, groups: Groups, tasks: Columns, info: Columns) -> pa.Table:
    def named(column: str, kind: str) -> dict[str, pa.Array]:
        return {column: database.dictionary(f"ENUM_HCCL_{kind}_TYPE").array(info[column])}

    rates, codes = np.unique(info["bandwidth"], return_inverse=True)
    bandwidths = to_coded(codes.astype(np.int32), [f"{rate:f}" if rate == rate else "" for rate in rates.tolist()])
    return to_table(
        notifyId=np.where(info["notifyId"] == _NO_NOTIFY, 0, info["notifyId"].clip(0)),
        **{name: narrow(tasks[name]) for name in ("streamId", "taskId", "contextId")},
        taskType=database.strings.array(info["taskType"]),
        **{name: narrow(info[name]) for name in ("srcRank", "dstRank")},
        globalSrcRank=groups.global_ranks(info["groupName"], info["srcRank"]),
        globalDstRank=groups.global_ranks(info["groupName"], info["dstRank"]),
        **named("transportType", "TRANSPORT"),
        **{"size(Byte)": nullable(info["size"])},
        **named("dataType", "DATA"),
        **named("linkType", "LINK"),
        **{"bandwidth(B/s)": bandwidths},
        **named("rdmaType", "RDMA"),
    )
