"""Communication: a lane of operators for each group of ranks, and below it a lane of tasks for each plane."""

import msgspec
import numpy as np
import pyarrow as pa

from npu_insight.arrays.types import Ints
from npu_insight.parsers.profiler_db.columns import Columns, nullable, select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.events import ArgsOf, Events, device_lane, spans, split_lanes
from npu_insight.parsers.profiler_db.tasks import is_id, link
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane

HCCL = "HCCL"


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
            database.count("unreadable descriptions of parallel groups", 1, "META_DATA", f": {error}")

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


def operator_events(database: Database, operators: Columns) -> Events:
    groups = Groups(database)
    keys, lane = split_lanes(operators["groupName"])
    lanes = [groups.lane(group, number) for number, (group,) in enumerate(keys)]
    names = database.strings.codes(operators["opName"])
    return Events(lanes, lane, *spans(operators), names, operators["connectionId"], ArgsOf.OPERATORS.numbers)


def read_planes(database: Database, tasks: Columns, optional: str, reals: str = "") -> tuple[Ints, Columns]:
    """Which tasks ran on a plane, and the description of each."""
    info = database.read("COMMUNICATION_TASK_INFO", "globalTaskId groupName planeId", optional, reals)
    info = select(info, is_id(info["planeId"]))
    found = link(info["globalTaskId"], tasks["globalTaskId"])
    rows = np.flatnonzero(found >= 0)
    return rows, select(info, found[rows])


def plane_events(database: Database, tasks: Columns) -> Events:
    rows, info = read_planes(database, tasks, "taskType")
    keys, lane = split_lanes(info["groupName"], info["planeId"])
    lanes = [device_lane(database, HCCL, Layer.COMMUNICATION, f"{name}_{n}", f"Plane {n}") for name, n in keys]
    for each in lanes:
        each.summarised = False
    start, end = (times[rows] for times in spans(tasks))
    names = database.strings.codes(info["taskType"])
    return Events(lanes, lane, start, end, names, args=ArgsOf.PLANES.numbers)


def interleave(groups: list[NewLane], planes: list[NewLane]) -> list[NewLane]:
    """Each group, followed by its planes."""
    return sorted([*groups, *planes], key=lambda lane: int(lane.thread_id.removesuffix("group").partition("_")[0]))
