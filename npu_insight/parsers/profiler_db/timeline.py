"""The timeline: each family of lanes is read on its own, and then all are joined."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np

from npu_insight.joins import Ints
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db import communication, coprocessors, device, host
from npu_insight.parsers.profiler_db.counters import counter_lanes
from npu_insight.parsers.profiler_db.database import Database, MissingColumn, open_database, select
from npu_insight.parsers.profiler_db.events import Events
from npu_insight.parsers.profiler_db.flows import Points, framework_flows, launches
from npu_insight.parsers.profiler_db.tasks import read_compute, read_operators, read_tasks
from npu_insight.storage.timeline.args import ArgsWriter
from npu_insight.storage.timeline.model import Flows, Lane, Slices
from npu_insight.storage.timeline.traits import DATABASE_TRAITS, TRAITS_KEY
from npu_insight.storage.timeline.writer import write_timeline
from npu_insight.storage.writer import StoreWriter

_READERS: dict[str, Callable[[Database], Events]] = {
    "framework": host.framework_calls,
    "cann": host.cann_calls,
    "system": host.system_calls,
    "marks": host.marks,
    "garbage": host.garbage_collections,
    "ccu": coprocessors.ccu_tasks,
    "dpu": coprocessors.dpu_tasks,
}
_HOST = ("cann", "framework", "system", "marks", "garbage")
_DEVICE = ("streams", "operators", "planes", "overlap")

Families = dict[str, Events]


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    # Threads serve here, as the work is array operations, whose results would be costly to send between processes.
    with open_database(job, out.health, context) as database, ThreadPoolExecutor(2) as threads:
        if session := database.session():
            out.cover(*session)
        reading = [threads.submit(_read, database, name) for name in ("framework", "device", *list(_READERS)[1:])]
        counters = threads.submit(counter_lanes, database)
        writer, families, args = ArgsWriter(out), {}, {}
        for done, future in enumerate(as_completed(reading)):
            for name, events in future.result().items():
                families[name], args[name] = events, _write_args(writer, events)
            context.progress(0.7 * (done + 1) / len(reading))
        families = dict(sorted(families.items()))
        flows = _flows(database, families)
        tree = _tree(families) + counters.result()
        names, slices = _join(database, families, np.concatenate([args.pop(name) for name in families]))
    families.clear()
    write_timeline(out, tree, names, slices, flows)
    out.put_document(TRAITS_KEY, DATABASE_TRAITS)


def _read(database: Database, name: str) -> Families:
    """A table that lacks a column costs only its own lanes."""
    try:
        return {name: _READERS[name](database)} if name in _READERS else _read_device(database)
    except MissingColumn as error:
        database.health.count("tables not read", 1, str(error))
        return {each: Events.none() for each in ([name] if name in _READERS else _DEVICE)}


def _read_device(database: Database) -> Families:
    tasks = read_tasks(database)
    operators = read_operators(database, tasks)
    tasks = select(tasks, database.is_mine(tasks["deviceId"], "TASK"))
    compute, info = read_compute(database, tasks)
    groups = communication.Groups(database)
    return {
        "streams": device.streams(database, tasks, compute, info),
        "operators": communication.operator_events(database, groups, operators),
        "planes": communication.plane_events(database, groups, tasks),
        "overlap": device.overlap_analysis(database, tasks, compute, operators),
    }


def _write_args(writer: ArgsWriter, events: Events) -> Ints:
    numbers = np.full(len(events.start), -1)
    while events.args:
        args = events.args.pop()
        if isinstance(args.table, list):
            numbers[args.rows] = writer.add_texts(args.table)
        else:
            numbers[args.rows] = writer.add_table(args.table, args.quoted, args.aside)
    return numbers


def _flows(database: Database, families: Families) -> list[Flows]:
    sizes = (len(events.start) for events in families.values())
    first = dict(zip(families, itertools.accumulate(sizes, initial=0), strict=False))
    cann, marks, tasks, operators = (
        Points.of(families[name], first[name]) for name in ("cann", "marks", "streams", "operators")
    )
    flows, launchers = framework_flows(database, families["framework"], first["framework"])
    for category, sources in (("HostToDevice", cann), ("async_npu", launchers), ("MsTx", marks)):
        flows += launches(category, sources, tasks, operators)
    return [part for part in flows if part.ids is not None and len(part.ids)]


def _tree(families: Families) -> list[Lane]:
    lanes = {name: events.lanes for name, events in families.items()}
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


def _process(name: str, children: list[Lane]) -> Lane:
    first = children[0]
    process = Lane("process", layer=first.layer, process_id=first.process_id, process_name=name, children=children)
    process.meta_type, process.device = first.meta_type, first.device
    return process


def _join(database: Database, families: Families, args: Ints) -> tuple[list[str], Slices]:
    """All slices, with keys given to their lanes, and just the names that they use."""
    texts, keys = [*database.strings.texts], 0
    lanes, names, is_operator = [], [], []
    for events in families.values():
        lanes.append(events.lane + keys)
        for lane in events.lanes:
            lane.key, keys = keys, keys + 1
        names.append(events.name + len(texts) if events.names else events.name)
        texts += events.names
        is_operator.append(np.zeros(len(events.lane), bool) if events.is_operator is None else events.is_operator)
    name = np.concatenate(names)
    used = np.bincount(name, minlength=len(texts)) > 0
    slices = Slices(
        lane=np.concatenate(lanes),
        start=np.concatenate([events.start for events in families.values()]),
        end=np.concatenate([events.end for events in families.values()]),
        name=(np.cumsum(used, dtype=np.int32) + 1)[name],
        category=np.concatenate(is_operator).astype(np.int32),
        args=args,
    )
    return ["", "cpu_op", *itertools.compress(texts, used)], slices
