"""The Source and Cache pages."""

import msgspec
import pyarrow as pa

from npu_insight.compute import BYTES_PER_ROW, compute
from npu_insight.handlers.source.sides import open_store
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types import source as wire
from npu_insight.protocol.types.common import CardParams, encoded
from npu_insight.storage.format import unpack
from npu_insight.storage.operator.sheets import Sheet, SheetKey, close_rows, open_rows, read_cells
from npu_insight.storage.store import Store
from npu_insight.storage.tables.operator import CACHE_LINES_JSON, INSTRUCTIONS_JSON, OVERVIEW, Overview, source_key

_PREPARED_FILES = 64
_PREPARED_CELLS = 1 << 18


@command("source/code/file")
async def code_file(workspace: Workspace, params: wire.FileParams) -> wire.FileBody:
    """A source file as it was compiled. Bytes that are not UTF-8 come as U+FFFD."""
    store = await open_store(workspace, params)
    return wire.FileBody(await store.document(source_key(params.source_name), str) or "")


@command("source/api/line")
async def lines(workspace: Workspace, params: wire.LineParams) -> wire.LinesBody:
    """The cycles of a file's lines on one core, for the 2024 layout. Newer profiles give none here."""
    store = await open_store(workspace, params)
    sheet = await store.document(SheetKey.LINES, Sheet)
    found = await _lines_that_ran(store, sheet, params) if sheet and not sheet.types else []
    return wire.LinesBody([wire.Line(*msgspec.structs.astuple(line)) for line in found])


@command("source/api/line/dynamic")
async def dynamic_lines(workspace: Workspace, params: wire.LineParams) -> wire.DynamicLinesBody:
    """A file's lines on one core, with every column that was collected."""
    store = await open_store(workspace, params)
    if (sheet := await store.document(SheetKey.LINES, Sheet)) is None:
        return wire.DynamicLinesBody([])
    if not sheet.types:
        return wire.DynamicLinesBody(encoded(msgspec.json.encode(await _lines_that_ran(store, sheet, params))))
    return wire.DynamicLinesBody(encoded(await _file_lines(store, sheet, params)), wire.LineTypes(sheet.types))


@command("source/api/instructions")
async def instructions(workspace: Workspace, params: CardParams) -> wire.InstructionsBody:
    """The instructions of all cores, as the profiler wrote them."""
    store = await open_store(workspace, params)

    async def encode() -> bytes:
        content = await _unpacked(store, INSTRUCTIONS_JSON)
        return await compute(
            len(content) // BYTES_PER_ROW, lambda: msgspec.json.encode(wire.InstructionsBody(content.decode()))
        )

    body: wire.InstructionsBody = encoded(await store.memo(INSTRUCTIONS_JSON, encode))
    return body


@command("source/api/instructions/dynamic")
async def dynamic_instructions(workspace: Workspace, params: wire.CoreParams) -> wire.DynamicInstructionsBody:
    """The instructions on one core, by address, with every column that was collected.

    `GPR Status` gives the registers that are alive at an instruction, each on a track that it keeps for its lifetime.
    """
    store = await open_store(workspace, params)
    if (sheet := await store.document(SheetKey.INSTRUCTIONS, Sheet)) is None:
        return wire.DynamicInstructionsBody([])
    rows = encoded(await _rows(store, SheetKey.INSTRUCTIONS, sheet, params.core_name, 0, sheet.rows))
    if not sheet.types:
        return wire.DynamicInstructionsBody(rows)
    return wire.DynamicInstructionsBody(rows, wire.InstructionTypes(sheet.types), params.core_name)


@command("source/cache/cachelineRecords")
async def cache_lines(workspace: Workspace, params: CardParams) -> wire.CacheLinesBody:
    """The hits and misses of each L2 cache line, with the instructions that made them."""
    body: wire.CacheLinesBody = encoded(await _cache_lines(await open_store(workspace, params)))
    return body


async def prepare(store: Store) -> None:
    overview = await store.document(OVERVIEW, Overview) or Overview()
    for source in overview.sources[:_PREPARED_FILES]:
        await store.document(source_key(source), str)
    await _cache_lines(store)
    for key in SheetKey:
        if sheet := await store.document(key, Sheet):
            await _rows(store, key, sheet, "", 0, 1)
            for layer in range(sheet.layers if sheet.layers * sheet.rows <= _PREPARED_CELLS else 0):
                await read_cells(store, key, layer)


async def _unpacked(store: Store, key: str) -> bytes:
    if not store.has(key):
        return b""
    (packed,) = await store.blobs([key])
    return await compute(len(packed), lambda: unpack(packed))


async def _cache_lines(store: Store) -> bytes:
    return await store.memo(CACHE_LINES_JSON, lambda: _unpacked(store, CACHE_LINES_JSON)) or b"{}"


async def _lines_that_ran(store: Store, sheet: Sheet, params: wire.LineParams) -> list[wire.PlainLine]:
    if params.core_name and params.core_name not in sheet.cores:
        return []
    found = msgspec.json.decode(await _file_lines(store, sheet, params), type=list[wire.PlainLine], strict=False)
    return [line for line in found if line.executed or line.cycles]


async def _file_lines(store: Store, sheet: Sheet, params: wire.LineParams) -> bytes:
    return await _rows(store, SheetKey.LINES, sheet, params.core_name, *sheet.files.get(params.source_name, (0, 0)))


async def _rows(store: Store, key: SheetKey, sheet: Sheet, core: str, first: int, count: int) -> bytes:
    """Rows of a sheet on one core, as a JSON array."""

    async def open_all() -> pa.Array:
        shared = await read_cells(store, key)
        return await compute(sheet.rows, lambda: open_rows(shared, {} if sheet.types else wire.TITLES_OF_2024))

    opened = (await store.memo((key, "opened"), open_all)).slice(first, count)
    layer = (await read_cells(store, key, sheet.layer(core))).slice(first, count)
    return await compute(count * len(sheet.types or layer.columns) // 2, lambda: close_rows(opened, layer))
