"""The parser for Trace Event JSON: a file, several slices of one trace, a gzip file or a block of a `.bin`."""

import codecs
from pathlib import Path

import msgspec

from npu_insight.errors import InputError
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.lanes import Group, LaneBook
from npu_insight.parsers.trace.finish import write_gathered
from npu_insight.parsers.trace.gather import Gathered
from npu_insight.parsers.trace.pieces import Source, open_source, read_pieces
from npu_insight.storage.health import Health
from npu_insight.storage.writer import StoreWriter

METADATA_FILE = "profiler_metadata.json"
_INFLATED, _READ = 0.3, 0.85
"""The progress once the files are inflated, and once they are read."""


class _RunMetadata(msgspec.Struct):
    parallel_group_info: dict[str, Group] = {}


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    """Import the job's files as one timeline. One named `profiler_metadata.json` names the communication groups.

    The options `offset` and `length` choose a stretch of the file, and `simulation` says that the simulator wrote it.
    The lanes of `other_devices` are left out: they have cards of their own.
    """
    traces = [path for path in job.files if path.name != METADATA_FILE] or list(job.files)
    sources = [_open(job, traces, number, context, out.health) for number in range(len(traces))]
    begun = _INFLATED if any(source.path not in traces for source in sources) else 0
    simulation = bool(job.options.get("simulation")) or sources[0].header.simulator
    groups = {
        key: group for path in job.files if path not in traces for key, group in _groups(path, out.health).items()
    }
    gathered = Gathered(out, LaneBook(simulation, groups, job.options.get("other_devices", ())))
    total, read = sum(source.stop - source.header.first_event for source in sources), 0
    for number, source in enumerate(sources):
        (folder := context.scratch / str(number)).mkdir()
        for piece, collected in read_pieces(source, simulation, folder, context, out.health):
            gathered.add(piece.spill, collected)
            read += piece.stop - piece.start
            context.progress(begun + (_READ - begun) * read / total)
    if not gathered.events and (causes := out.health.lines()):
        raise InputError(f"cannot read the trace in {traces[0]}: it holds no whole event; {'; '.join(causes)}")
    write_gathered(gathered, out, context, _READ)


def _open(job: Job, traces: list[Path], number: int, context: Context, health: Health) -> Source:
    def progress(fraction: float) -> None:
        context.progress(_INFLATED * (number + fraction) / len(traces))

    offset, length = job.options.get("offset", 0), job.options.get("length")
    return open_source(traces[number], offset, length, context.scratch / f"{number}.json", progress, health)


def _groups(path: Path, health: Health) -> dict[str, Group]:
    try:
        return msgspec.json.decode(
            path.read_bytes().removeprefix(codecs.BOM_UTF8), type=_RunMetadata
        ).parallel_group_info
    except (ValueError, RecursionError) as error:
        health.count("files of group names not read", 1, f"{path}: {error}")
        return {}
