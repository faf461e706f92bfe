"""Reads the blocks. A damaged block fails its own tables and documents, and no others."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, TypeVar

import msgspec
import pyarrow as pa

from npu_insight.errors import InputError
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.operator_bin import code, code_tables, detail_tables
from npu_insight.parsers.operator_bin.blocks import Block, BlockType, index_blocks
from npu_insight.storage.format import pack
from npu_insight.storage.health import Health
from npu_insight.storage.operator import details
from npu_insight.storage.operator.sheets import SheetKey
from npu_insight.storage.table import Table
from npu_insight.storage.tables import operator as tables
from npu_insight.storage.writer import StoreWriter

D = TypeVar("D", bound=details.Document)

_DOCUMENTS: dict[BlockType, type[details.Document]] = {
    BlockType.BASE_INFO: details.BaseInfo,
    BlockType.COMPUTE_CHART: details.ComputeChart,
    BlockType.COMPUTE_TABLE: details.ComputeTable,
    BlockType.MEMORY_GRAPH: details.MemoryMaps,
    BlockType.MEMORY_TABLE: details.MemoryGrids,
    BlockType.CORE_LOAD: details.CoreLoads,
    BlockType.ROOFLINE: details.RoofCharts,
    BlockType.STALL_REASONS: details.StallCounts,
}
_WORKLOADS = (BlockType.COMPUTE_CHART, BlockType.COMPUTE_TABLE)
_DERIVED: dict[Table, tuple[Callable[..., detail_tables.Rows], tuple[BlockType, ...]]] = {
    tables.KERNEL_INFO: (detail_tables.kernel_info, (BlockType.BASE_INFO,)),
    tables.BLOCK_TIMES: (detail_tables.block_times, (BlockType.BASE_INFO,)),
    tables.COMPUTE_LOAD: (detail_tables.compute_load, _WORKLOADS),
    tables.MEMORY_PATHS: (detail_tables.memory_paths, (BlockType.MEMORY_GRAPH,)),
    tables.MEMORY_METRICS: (detail_tables.memory_metrics, (BlockType.MEMORY_TABLE,)),
    tables.CACHES: (detail_tables.caches, (BlockType.MEMORY_TABLE,)),
    tables.PIPES: (detail_tables.pipes, (BlockType.MEMORY_GRAPH, BlockType.MEMORY_TABLE, *_WORKLOADS)),
    tables.CORE_LOAD: (detail_tables.core_load, (BlockType.CORE_LOAD,)),
    tables.ROOFLINES: (detail_tables.rooflines, (BlockType.ROOFLINE,)),
    tables.STALL_REASONS: (detail_tables.stall_reasons, (BlockType.STALL_REASONS,)),
}
_VERBATIM = msgspec.json.Decoder(float_hook=str)


class _Requests(msgspec.Struct, rename="pascal", gc=False, frozen=True):
    value: tuple[int, float | None] = (0, None)
    ranges: tuple[tuple[str, str], ...] | None = msgspec.field(name="Address Range", default=None)
    """Only checked: the block goes to clients as it is."""


class _CacheLine(msgspec.Struct, rename="pascal", gc=False):
    number: int = msgspec.field(name="Cacheline Id", default=0)
    hit: _Requests = _Requests()
    miss: _Requests = _Requests()


class _CacheBlock(msgspec.Struct):
    lines: list[_CacheLine] = msgspec.field(name="Cacheline Records", default_factory=list)


def parse_trace(job: Job, out: StoreWriter, context: Context) -> None:
    """The block is located only now: the file may have been written anew since it was found."""
    from npu_insight.parsers import trace

    block = next((each for each in index_blocks(job.files[0], Health()) if each.type is BlockType.TRACE), None)
    if block is None:
        raise InputError(f"{job.files[0]} no longer holds a trace: open it again")
    options = {"offset": block.offset, "length": block.length, "simulation": True}
    trace.parse(dataclasses.replace(job, options=options), out, context)


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    (path,) = job.files
    blocks = index_blocks(path, Health())  # the finder has told the user what the headers show
    with path.open("rb") as file:
        reader = _Reader(file, out, {block.type: block for block in blocks})
        sources = sorted((block for block in blocks if block.type is BlockType.SOURCE), key=lambda block: block.source)
        reader.sources(sources)
        reader.details()
        reader.cache_lines()
        cores = reader.lines(reader.instructions())
    overview = tables.Overview(cores, [block.source for block in sources])
    overview.has_cache_lines = BlockType.CACHE_LINES in reader.blocks
    if instructions := reader.blocks.get(BlockType.INSTRUCTIONS):
        overview.instruction_version = instructions.version
    out.put_document(tables.OVERVIEW, overview)


class _Reader:
    """Takes blocks from a file to a store."""

    def __init__(self, file: BinaryIO, out: StoreWriter, blocks: dict[BlockType, Block]) -> None:
        self._file = file
        self._out = out
        self.blocks = blocks

    @contextlib.contextmanager
    def _guard(self, block: Block, *filled: Table | str) -> Iterator[None]:
        """Make the block's damage the error of all that it would have filled."""
        try:
            yield
        except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            message = f"cannot read the {block.title} of {self._file.name}: {cause}"
            self._out.fail(filled[0], message, also=filled[1:])

    def sources(self, blocks: list[Block]) -> None:
        files = []
        for block in blocks:
            with self._guard(block, tables.source_key(block.source)):
                content = block.read(self._file)
                text = content.decode(errors="replace")
                replaced = text.count("\ufffd") - content.count("\ufffd".encode())
                self._out.health.count("source characters replaced, as they are not UTF-8", replaced, block.source)
                self._out.put_document(tables.source_key(block.source), text)
                files.append((block.source, text))
        if blocks:
            self._append(tables.SOURCE_FILES, files)

    def details(self) -> None:
        documents = {}
        for kind, document in _DOCUMENTS.items():
            if block := self.blocks.get(kind):
                needing = [table for table, (_, needs) in _DERIVED.items() if kind in needs]
                with self._guard(block, document.key, *needing):
                    documents[kind] = msgspec.convert(
                        _as_text(_VERBATIM.decode(block.read(self._file))) or {}, document
                    )
                    self._out.put_document(document.key, documents[kind])
        for table, (derive, needs) in _DERIVED.items():
            if documents.keys() & needs:
                self._append(table, derive(*(documents.get(kind) or _DOCUMENTS[kind]() for kind in needs)))

    def cache_lines(self) -> None:
        if block := self.blocks.get(BlockType.CACHE_LINES):
            with self._guard(block, tables.CACHE_LINES_JSON, tables.CACHE_LINES):
                content = _valid_text(block.read(self._file))
                lines = msgspec.json.decode(content, type=_CacheBlock).lines
                used = (line for line in lines if line.hit.value[0] or line.miss.value[0])
                self._append(
                    tables.CACHE_LINES, ((line.number, line.hit.value[0], line.miss.value[0]) for line in used)
                )
                self._out.put_blob(tables.CACHE_LINES_JSON, pack(content))

    def instructions(self) -> list[str]:
        """Gives the cores that the block names."""
        if block := self.blocks.get(BlockType.INSTRUCTIONS):
            filled = tables.INSTRUCTIONS, tables.INSTRUCTION_CORES, tables.INSTRUCTION_STALLS
            with self._guard(block, SheetKey.INSTRUCTIONS, tables.INSTRUCTIONS_JSON, *filled):
                content = _valid_text(block.read(self._file))
                self._out.put_blob(tables.INSTRUCTIONS_JSON, pack(content))
                instructions = code.read_instructions(content)
                del content
                instructions.write(self._out, SheetKey.INSTRUCTIONS)
                code_tables.write_instructions(self._out, instructions)
                return instructions.sheet.cores
        return []

    def lines(self, cores: list[str]) -> list[str]:
        """Gives these cores or, if there are none, the block's own."""
        if block := self.blocks.get(BlockType.LINES):
            with self._guard(block, SheetKey.LINES, tables.LINES, tables.LINE_CORES, tables.LINE_STALLS):
                lines = code.read_lines(_valid_text(block.read(self._file)), cores)
                lines.write(self._out, SheetKey.LINES)
                code_tables.write_lines(self._out, lines)
                return cores or lines.sheet.cores
        return cores

    def _append(self, table: Table, rows: Iterable[tuple[Any, ...]]) -> None:
        columns = list(zip(*rows, strict=True)) or [()] * len(table.columns)
        arrays = [pa.array(values, column.type) for values, column in zip(columns, table.columns, strict=True)]
        self._out.append(table, pa.table(arrays, schema=table.schema))


def _valid_text(content: bytes) -> bytes:
    """Parts of these blocks reach clients as they are, and a text frame must be UTF-8."""
    return content if content.isascii() else content.decode(errors="replace").encode()


def _as_text(value: Any) -> Any:
    """Decoded JSON with every scalar as text. The profiler prints an empty container, and NaN, as null."""
    if type(value) is dict:
        return {key: item if type(item) is str else _as_text(item) for key, item in value.items() if item is not None}
    if type(value) is list:
        return [item if type(item) is str else _as_text(item) for item in value]
    return "" if value is None else str(int(value)) if type(value) is not str else value
