"""The lines and instructions blocks."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import pyarrow as pa

from npu_insight.parsers.operator_bin import registers
from npu_insight.parsers.operator_bin.columns import (
    Cell,
    ColumnType,
    Grid,
    Samples,
    read_numbers,
    read_samples,
    read_strings,
    texts,
)
from npu_insight.storage.operator.sheets import Sheet, SheetKey, write_sheet
from npu_insight.storage.writer import StoreWriter

MAX_COLUMNS = 256

Row = dict[str, msgspec.Raw]

_RANGES = "Address Range"
_REGISTERS = "GPR Status"
_LINES_OF_2024 = dict.fromkeys(("Line", "Instructions Executed", "Cycles"), ColumnType.INT)
_INSTRUCTIONS_OF_2024 = {
    **dict.fromkeys(("Address", "Source", "AscendC Inner Code", "Pipe"), ColumnType.STRING),
    **dict.fromkeys(("Cycles", "Instructions Executed", "RealStallCycles", "TheoreticalStallCycles"), ColumnType.INT),
}


class _File(msgspec.Struct, rename="pascal"):
    source: str = ""
    lines: list[Row] | None = None


class _LinesBlock(msgspec.Struct, rename="pascal"):
    cores: list[str] | None = None
    files: list[_File] | None = None
    types: dict[str, dict[str, Any]] = msgspec.field(name="Files Dtype", default_factory=dict)


class _InstructionsBlock(msgspec.Struct, rename="pascal"):
    cores: list[str] | None = None
    instructions: list[Row] | None = None
    types: dict[str, dict[str, Any]] = msgspec.field(name="Instructions Dtype", default_factory=dict)


@dataclass
class Code:
    """A decoded block, column by column."""

    sheet: Sheet
    grids: dict[str, Grid] = field(default_factory=dict)
    samples: dict[str, list[Samples | None]] = field(default_factory=dict)

    def write(self, out: StoreWriter, key: SheetKey) -> None:
        for title, grid in self.grids.items():
            out.health.count("cells of the wrong type left blank", grid.blanked, f"column {title!r} of the {key}")
        shared = {title: grid.layer(0) for title, grid in self.grids.items() if grid.layers == 1}
        own = {title: grid for title, grid in self.grids.items() if grid.layers > 1}
        self.sheet.layers = min(max(grid.layers for grid in self.grids.values()), max(1, len(self.sheet.cores)))
        layers = [{title: grid.layer(core) for title, grid in own.items()} for core in range(self.sheet.layers)]
        write_sheet(out, key, self.sheet, pa.table(shared), [pa.table(layer) for layer in layers])


def read_lines(content: bytes, cores: list[str]) -> Code:
    """`cores` are those of the instructions, for a block that names none."""
    block = msgspec.json.decode(content, type=_LinesBlock)
    by_file: dict[str, list[Row]] = {}
    for file in block.files or ():
        by_file.setdefault(file.source, []).extend(file.lines or ())
    rows: list[Row] = []
    files = {}
    for source, lines in by_file.items():
        files[source] = (len(rows), len(lines))
        rows += lines
    code = Code(Sheet(block.cores or cores, _declared(block.types.get("Lines", {})), len(rows), 1, files))
    code.grids[_RANGES] = texts([_ranges(row.get(_RANGES)) for row in rows])
    _read_columns(code, rows, _LINES_OF_2024)
    return code


def read_instructions(content: bytes) -> Code:
    block = msgspec.json.decode(content, type=_InstructionsBlock)
    rows = block.instructions or []
    code = Code(Sheet(block.cores or [], _declared(block.types.get("Instructions", {})), len(rows), 1))
    address = msgspec.json.Decoder(str).decode
    if code.sheet.types:
        rows.sort(key=lambda row: parse_address(address(row.get("Address", b'""'))) or 0)
    code.grids["Address"] = texts([msgspec.json.encode(address(row.get("Address", b'""'))) for row in rows])
    _read_columns(code, rows, _INSTRUCTIONS_OF_2024)
    return code


def parse_address(text: str) -> int | None:
    try:
        address = int(text, 16)
    except ValueError:
        return None
    return address if 0 <= address < 1 << 64 else None


def _declared(types: dict[str, Any]) -> dict[str, int]:
    if len(types) > MAX_COLUMNS:
        raise ValueError(f"it declares {len(types):,} columns, and the limit is {MAX_COLUMNS}")
    return {title: code for title, code in sorted(types.items()) if type(code) is int}


def _read_columns(code: Code, rows: list[Row], implied: dict[str, ColumnType]) -> None:
    """Read the declared columns or, in the layout that declares none, the implied ones, which every row gets."""
    for title, kind in (code.sheet.types or implied).items():
        if title in code.grids:
            continue
        blank = None if code.sheet.types else msgspec.Raw(b'""' if kind == ColumnType.STRING else b"0")
        cells = [row.get(title, blank) for row in rows]
        if kind in (ColumnType.INT, ColumnType.FLOAT, ColumnType.PERCENTAGE):
            code.grids[title] = read_numbers(cells, int if kind == ColumnType.INT else float)
        elif kind == ColumnType.STRING:
            code.grids[title] = read_strings(cells)
        elif kind == ColumnType.JSON:
            code.grids[title] = _quoted(_tracks(cells) if title == _REGISTERS else cells)
        elif kind == ColumnType.SAMPLES:
            code.samples[title] = read_samples(cells)
            code.grids[title] = texts([msgspec.json.encode(cell) if cell else None for cell in code.samples[title]])


def _ranges(cell: Cell) -> bytes:
    ranges = cell and msgspec.json.decode(cell, type=list[list[str]] | None)
    return msgspec.json.encode([pair for pair in ranges or () if len(pair) == 2])


def _tracks(cells: list[Cell]) -> list[Cell]:
    decode = msgspec.json.Decoder(list[registers.Access] | None).decode
    tracks = registers.lay_out((decode(cell) or []) if cell else [] for cell in cells)
    return [cell and msgspec.Raw(msgspec.json.encode(row)) for cell, row in zip(cells, tracks, strict=True)]


def _quoted(cells: list[Cell]) -> Grid:
    """JSON that is carried in a string."""
    return texts([None if cell is None else msgspec.json.encode(bytes(cell).decode()) for cell in cells])
