"""The host's lanes: a process holds threads, and a thread the calls of each layer of software."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from npu_insight.parsers.profiler_db.columns import Columns
from npu_insight.parsers.profiler_db.database import Database, Reduce
from npu_insight.parsers.profiler_db.events import ArgsOf, Events, spans, split_lanes
from npu_insight.parsers.profiler_db.pages import NULL
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane

_OPERATOR, _PYTHON_CALL = 50001, 50003
_CANN_LEVELS = {"acl", "runtime", "model", "node", "hccl", "communication"}
_CANN, _MSTX, _PYTHON_STACK = "CANN_API", "MSTX_EVENTS", "PYTORCH_API_PYTHON_STACK"


def read_calls(database: Database, optional: str, each: Reduce) -> Columns:
    return database.read_spans("PYTORCH_API", "globalTid name", optional, each=each)


def read_cann(database: Database) -> Columns:
    return database.read_spans(_CANN, "globalTid name type", "connectionId")


def read_marks(database: Database) -> Columns:
    return database.read_spans(_MSTX, "globalTid", "message domainId eventType connectionId")


def framework_calls(database: Database) -> Events:
    """A call's `connection` is an id of CONNECTION_IDS, which lists the real ones."""
    threads: dict[tuple[int, ...], int] = {}

    def reduce(calls: Columns) -> Columns:
        keys, lane = split_lanes(calls["globalTid"], (calls["type"] == _PYTHON_CALL).view(np.uint8))
        return {
            **{name: calls[name] for name in ("startNs", "endNs", "connectionId")},
            "lane": np.array([threads.setdefault(key, len(threads)) for key in keys], np.int32)[lane],
            "name": database.strings.codes(calls["name"]),
            "is_operator": calls["type"] == _OPERATOR,
        }

    rows = read_calls(database, "type connectionId", reduce)
    lanes = [_python_lane(thread) if is_python else _framework_lane(thread) for thread, is_python in threads]
    lanes += [_framework_lane(thread) for thread, _ in threads if (thread, 0) not in threads]
    args = ArgsOf.CALLS.numbers
    return Events(
        lanes, rows["lane"], *spans(rows), rows["name"], rows["connectionId"], args, is_operator=rows["is_operator"]
    )


def cann_calls(database: Database) -> Events:
    rows = read_cann(database)
    levels = database.dictionary("ENUM_API_TYPE")
    keys, lane = split_lanes(rows["globalTid"], -rows["type"])
    lanes = [_lane(thread, -level, levels.text(-level) or str(-level), _CANN, Layer.CANN) for thread, level in keys]
    names = database.strings.codes(rows["name"])
    return Events(lanes, lane, *spans(rows), names, rows["connectionId"], ArgsOf.CANN.numbers)


def system_calls(database: Database) -> Events:
    rows = database.read_spans("OSRT_API", "globalTid name")
    keys, lane = split_lanes(rows["globalTid"])
    lanes = [_lane(thread, "OSRT_API", "OS Runtime API", "OSRT_API") for (thread,) in keys]
    return Events(lanes, lane, *spans(rows), database.strings.codes(rows["name"]))


def garbage_collections(database: Database) -> Events:
    rows = database.read_spans("GC_RECORD", "globalTid")
    keys, lane = split_lanes(rows["globalTid"])
    lanes = [_lane(thread, "Python GC", "Python GC", "GC_RECORD") for (thread,) in keys]
    for each in lanes:
        each.searchable = False
    return Events(lanes, lane, *spans(rows), np.zeros(len(lane), np.int32), names=["Python GC"])


def marks(database: Database) -> Events:
    rows = read_marks(database)
    keys, lane = split_lanes(rows["globalTid"], rows["domainId"])
    lanes = [
        _lane(thread, "" if domain == NULL else domain, database.strings.text(domain) or "MSTX", _MSTX)
        for thread, domain in keys
    ]
    names = database.strings.codes(rows["message"])
    return Events(lanes, lane, *spans(rows), names, rows["connectionId"], ArgsOf.MARKS.numbers)


def host_tree(lanes: Iterable[NewLane]) -> list[NewLane]:
    """Put lanes under their threads and processes."""
    threads: dict[str, list[NewLane]] = defaultdict(list)
    for lane in lanes:
        threads[lane.process_id].append(lane)
    processes: dict[str, NewLane] = {}
    for thread, own in sorted(threads.items()):
        pid = own[0].shown_pid
        process = NewLane("process", process_id=thread, process_name=f"Process {pid}", meta_type="PROCESS")
        processes.setdefault(pid, process).children.append(_thread(thread, own))
    return list(processes.values())


def _thread(thread: str, lanes: list[NewLane]) -> NewLane:
    tid = lanes[0].shown_tid
    node = NewLane("process", process_id=thread, process_name=f"Thread {tid}", thread_id=tid, meta_type=_CANN)
    cann = NewLane("label", layer=Layer.CANN, process_id=thread, process_name="CANN", meta_type=_CANN)
    mstx = NewLane("process", process_id=thread, process_name="MSTX", thread_id=tid, meta_type=_MSTX)
    last = []
    for lane in lanes:
        if lane.meta_type == _PYTHON_STACK:
            last.append(lane)
        elif lane.meta_type == _MSTX:
            mstx.children.append(lane)
        else:
            (cann if lane.thread_name in _CANN_LEVELS else node).children.append(lane)
    node.children += [group for group in (cann, mstx) if group.children] + last
    return node


def _lane(thread: int, lane_id: int | str, name: str, meta_type: str, layer: Layer = Layer.OTHER) -> NewLane:
    """`thread` is a process id in its high half and a thread id in its low half."""
    return NewLane(
        "thread",
        layer=layer,
        process_id=str(thread),
        thread_id=str(lane_id),
        thread_name=name,
        meta_type=meta_type,
        shown_pid=str(thread >> 32),
        shown_tid=str(thread & 0xFFFFFFFF),
        shown_depth=1,
    )


def _framework_lane(thread: int) -> NewLane:
    return _lane(thread, "pytorch", "PyTorch", "PYTORCH_API", Layer.FRAMEWORK)


def _python_lane(thread: int) -> NewLane:
    name = f"Python Stack {thread & 0xFFFFFFFF}"
    return _lane(thread, f"python_stack:{thread}", name, _PYTHON_STACK, Layer.PYTHON_STACK)
