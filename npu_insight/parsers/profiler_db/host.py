"""The host's lanes: a process holds threads, and a thread the calls of each layer of software."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_numpy, to_table, to_texts
from npu_insight.arrays.grouping import run_bounds
from npu_insight.arrays.joins import lookup, take
from npu_insight.arrays.types import Ints
from npu_insight.parsers.profiler_db.columns import Columns, narrow, nullable, select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.events import Args, Events, spans, split_lanes
from npu_insight.parsers.profiler_db.pages import NULL
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane

_OPERATOR, _PYTHON_CALL = 50001, 50003
_CANN_LEVELS = {"acl", "runtime", "model", "node", "hccl", "communication"}
_DETAILS = ("sequenceNumber", "fwdThreadId", "connectionId", "inputShapes", "inputDtypes", "callchainId")
_CANN, _MSTX, _PYTHON_STACK = "CANN_API", "MSTX_EVENTS", "PYTORCH_API_PYTHON_STACK"


def framework_calls(database: Database) -> Events:
    """A call's `connection` is an id of CONNECTION_IDS, which lists the real ones."""
    described: list[Columns] = [{name: np.full(1, NULL) for name in _DETAILS}]
    threads: dict[tuple[int, ...], int] = {}

    def reduce(calls: Columns) -> Columns:
        """Most calls have no details at all, and share the arguments of the first row of `described`."""
        details = {name: calls[name] for name in _DETAILS}
        has_details = np.logical_or.reduce([values != NULL for values in details.values()])
        earlier = sum(len(rows["connectionId"]) for rows in described)
        described.append(select(details, has_details))
        keys, lane = split_lanes(calls["globalTid"], (calls["type"] == _PYTHON_CALL).view(np.uint8))
        return {
            **{name: calls[name] for name in ("startNs", "endNs", "connectionId")},
            "lane": np.array([threads.setdefault(key, len(threads)) for key in keys], np.int32)[lane],
            "name": database.strings.codes(calls["name"]),
            "is_operator": calls["type"] == _OPERATOR,
            "place": (np.cumsum(has_details, dtype=np.int32) + (earlier - 1)) * has_details,
        }

    rows = database.read_spans("PYTORCH_API", "globalTid name", " ".join(["type", *_DETAILS]), each=reduce)
    lanes = [_python_lane(thread) if is_python else _framework_lane(thread) for thread, is_python in threads]
    lanes += [_framework_lane(thread) for thread, _ in threads if (thread, 0) not in threads]
    args = Args(_call_args(database, described), places=rows["place"], quoted=_DETAILS[:3])
    return Events(
        lanes, rows["lane"], *spans(rows), rows["name"], rows["connectionId"], [args], is_operator=rows["is_operator"]
    )


def cann_calls(database: Database) -> Events:
    rows = database.read_spans("CANN_API", "globalTid name type", "connectionId")
    levels = database.dictionary("ENUM_API_TYPE")
    keys, lane = split_lanes(rows["globalTid"], -rows["type"])
    lanes = [_lane(thread, -level, levels.text(-level) or str(-level), _CANN, Layer.CANN) for thread, level in keys]
    table = to_table(
        globalTid=rows["globalTid"],
        type=levels.array(rows["type"]),
        name=database.strings.array(rows["name"]),
        connectionId=narrow(rows["connectionId"]),
    )
    args = Args(table, quoted=["globalTid", "connectionId"])
    return Events(lanes, lane, *spans(rows), database.strings.codes(rows["name"]), rows["connectionId"], [args])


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
    rows = database.read_spans(_MSTX, "globalTid", "message domainId eventType connectionId")
    keys, lane = split_lanes(rows["globalTid"], rows["domainId"])
    lanes = [
        _lane(thread, "" if domain == NULL else domain, database.strings.text(domain) or "MSTX", _MSTX)
        for thread, domain in keys
    ]
    args = Args(to_table(eventType=database.dictionary("ENUM_MSTX_EVENT_TYPE").array(rows["eventType"])))
    return Events(lanes, lane, *spans(rows), database.strings.codes(rows["message"]), rows["connectionId"], [args])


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


def _call_args(database: Database, batches: list[Columns]) -> pa.Table:
    def column(name: str) -> Ints:
        return np.concatenate([batch.pop(name) for batch in batches])

    return to_table(
        **{name: narrow(column(name)) for name in _DETAILS[:2]},
        connectionId=narrow(column("connectionId")).fill_null(0),
        **{name: database.strings.array(column(name), nulls=True) for name in _DETAILS[3:5]},
        **{"Call stack": _call_stacks(database, column("callchainId"))},
    )


def _call_stacks(database: Database, chains: Ints) -> pa.Array:
    """The text of each call chain. A run repeats a few chains endlessly, so each is spelled out only once."""

    def reduce(rows: Columns) -> Columns:
        return rows | {
            "stack": database.strings.codes(rows["stack"]),
            "stackDepth": rows["stackDepth"].astype(np.int32),
        }

    rows = database.read("PYTORCH_CALLCHAINS", "id stack stackDepth", each=reduce)
    ids, frames, depths = rows["id"], rows["stack"], rows["stackDepth"]
    if ((ids[1:] < ids[:-1]) | (ids[1:] == ids[:-1]) & (depths[1:] < depths[:-1])).any():
        order = np.lexsort((depths, ids))
        ids, frames = ids[order], frames[order]
    bounds = run_bounds(ids)
    buffers = [None, pa.py_buffer(bounds * frames.itemsize), pa.py_buffer(frames)]
    distinct = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers).dictionary_encode()
    lines = database.strings.texts
    stacks = [
        "".join(f"{lines[frame]};\n" for frame in np.frombuffer(chain, frames.dtype).tolist())
        for chain in distinct.dictionary.to_pylist()
    ]
    codes = take(to_numpy(distinct.indices), lookup(ids[bounds[:-1]], chains), -1)
    return pa.DictionaryArray.from_arrays(nullable(codes, codes < 0), to_texts(stacks))
