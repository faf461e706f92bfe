"""The parser for Trace Event JSON: a file, several slices of one trace, a gzip file or a block of a `.bin`."""

import codecs
from pathlib import Path

import msgspec

from npu_insight.errors import InputError
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.lanes import Group, LaneBook
from npu_insight.parsers.trace.finish import write_gathered
from npu_insight.parsers.trace.gather import Gathered
from npu_insight.parsers.trace.pieces import open_source, read_pieces
from npu_insight.storage.health import Health
from npu_insight.storage.writer import StoreWriter

METADATA_FILE = "profiler_metadata.json"
_READING_SHARE = 0.8


class _RunMetadata(msgspec.Struct):
    parallel_group_info: dict[str, Group] = {}


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    """Import the job's files as one timeline. One named `profiler_metadata.json` names the communication groups.

    The options `offset` and `length` choose a stretch of the file, and `simulation` says that the simulator wrote it.
    """
    traces = [path for path in job.files if path.name != METADATA_FILE] or list(job.files)
    offset, length = job.options.get("offset", 0), job.options.get("length")
    sources = [
        open_source(path, offset, length, context.scratch / f"{number}.json", context, out.health)
        for number, path in enumerate(traces)
    ]
    simulation = bool(job.options.get("simulation")) or sources[0].header.simulator
    groups = {
        key: group for path in job.files if path not in traces for key, group in _groups(path, out.health).items()
    }
    gathered = Gathered(out, LaneBook(simulation, groups))
    total, read = sum(source.stop - source.header.first_event for source in sources), 0
    for number, source in enumerate(sources):
        (folder := context.scratch / str(number)).mkdir()
        for piece, collected in read_pieces(source, simulation, folder, context, out.health):
            gathered.add(piece.spill, collected)
            read += piece.stop - piece.start
            context.progress(_READING_SHARE * read / total)
    if not gathered.events and (causes := out.health.lines()):
        raise InputError(f"cannot read the trace in {traces[0]}: it holds no whole event; {'; '.join(causes)}")
    write_gathered(gathered, out, context, _READING_SHARE)


def _groups(path: Path, health: Health) -> dict[str, Group]:
    try:
        return msgspec.json.decode(
            path.read_bytes().removeprefix(codecs.BOM_UTF8), type=_RunMetadata
        ).parallel_group_info
    except (ValueError, RecursionError) as error:
        health.count("files of group names not read", 1, f"{path}: {error}")
        return {}
