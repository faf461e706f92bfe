"""The lanes of a database: each family is read on its own, and then all are joined in one tree."""

import itertools
from collections.abc import Callable
from concurrent.futures import Executor, as_completed
from typing import NamedTuple

from npu_insight.parsers.profiler_db import communication, coprocessors, device, host
from npu_insight.parsers.profiler_db.database import Database, MissingColumn
from npu_insight.parsers.profiler_db.events import Events
from npu_insight.parsers.profiler_db.family import Assembly, Family
from npu_insight.parsers.profiler_db.tasks import read_work
from npu_insight.storage.timeline.drafts import NewLane

_READERS: dict[str, Callable[[Database], Events]] = {
    "framework": host.framework_calls,
    "cann": host.cann_calls,
    "system": host.system_calls,
    "marks": host.marks,
    "garbage": host.garbage_collections,
    "ccu": coprocessors.ccu_tasks,
    "dpu": coprocessors.dpu_tasks,
}
_SMALLER = tuple(_READERS)[1:]
_HOST = ("cann", "framework", "system", "marks", "garbage")
_DEVICE = ("streams", "operators", "planes", "overlap")


class Layout(NamedTuple):
    """Where the store of the timeline holds each lane and slice."""

    families: dict[str, Family]
    tree: list[NewLane]
    assembly: Assembly


def read_layout(database: Database, threads: Executor, progress: Callable[[float], None], *, connected: bool) -> Layout:
    """Only with `connected` do the families keep their slices' connections.

    Threads serve here, as the work is array operations, whose results would be costly to send between processes.
    """
    reading = [threads.submit(_read, database, name, connected) for name in ("framework", "device", *_SMALLER)]
    families: dict[str, Family] = {}
    for done, future in enumerate(as_completed(reading), 1):
        families |= future.result()
        progress(0.7 * done / len(reading))
    tree = _tree(families)
    return Layout(families, tree, Assembly([families[name] for name in sorted(families)], tree))


def _read(database: Database, name: str, connected: bool) -> dict[str, Family]:
    """A table that lacks a column costs only its own lanes."""
    try:
        found = {name: _READERS[name](database)} if name in _READERS else _read_device(database)
    except MissingColumn as error:
        database.count_unread(error)
        found = {each: Events.none() for each in ([name] if name in _READERS else _DEVICE)}
    if not connected:
        for events in found.values():
            events.connection = None
    return {each: Family(events, database.strings.texts) for each, events in found.items()}


def _read_device(database: Database) -> dict[str, Events]:
    work = read_work(database)
    return {
        "streams": device.streams(database, work),
        "operators": communication.operator_events(database, work.operators),
        "planes": communication.plane_events(database, work.tasks),
        "overlap": device.overlap_analysis(database, work),
    }


def _tree(families: dict[str, Family]) -> list[NewLane]:
    lanes = {name: family.events.lanes for name, family in families.items()}
    dpus = [list(own) for _, own in itertools.groupby(lanes["dpu"], key=lambda lane: lane.process_id)]
    processes = [
        *((own[0].process_id, own) for own in dpus),
        (device.HARDWARE, lanes["streams"]),
        ("Communication", communication.interleave(lanes["operators"], lanes["planes"])),
        (coprocessors.CCU, lanes["ccu"]),
        ("Overlap Analysis", lanes["overlap"]),
    ]
    hosts = host.host_tree(lane for name in _HOST for lane in lanes[name])
    return hosts + [_process(name, children) for name, children in processes if children]


def _process(name: str, children: list[NewLane]) -> NewLane:
    first = children[0]
    process = NewLane("process", layer=first.layer, process_id=first.process_id, process_name=name, children=children)
    process.meta_type, process.device = first.meta_type, first.device
    return process
