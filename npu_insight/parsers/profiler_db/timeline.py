"""The timeline: lanes, slices and counters."""

from concurrent.futures import ThreadPoolExecutor

from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db.counters import counter_lanes
from npu_insight.parsers.profiler_db.database import open_database
from npu_insight.parsers.profiler_db.layout import read_layout
from npu_insight.storage.timeline.traits import DATABASE_TRAITS, TRAITS_KEY
from npu_insight.storage.timeline.writer import TimelineWriter
from npu_insight.storage.writer import StoreWriter


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    with open_database(job, out.health, context) as database, ThreadPoolExecutor(2) as threads:
        if session := database.session():
            out.cover(*session)
        counters = threads.submit(counter_lanes, database)
        layout = read_layout(database, threads, context.progress, connected=False)
        packing = threads.map(layout.assembly.pack, layout.assembly.stretches)
        writer = TimelineWriter(out, layout.tree + counters.result())
        for packed in packing:
            writer.add_packed(packed)
    names = list(layout.assembly.names)
    del layout  # its memory serves the indexes
    writer.finish(names)
    out.put_document(TRAITS_KEY, DATABASE_TRAITS)
