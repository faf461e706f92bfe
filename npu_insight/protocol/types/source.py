"""The Source and Cache pages."""

import msgspec
from msgspec import UNSET, UnsetType, field

from npu_insight.protocol.types.common import CardParams, Wire


class FileParams(CardParams, kw_only=True):
    """Names one of the import's `sourceList`."""

    source_name: str


class CoreParams(CardParams, kw_only=True):
    """Names one of the import's `coreList`; by default, the first."""

    core_name: str = ""


class LineParams(CoreParams, kw_only=True):
    """Names a source file and a core."""

    source_name: str


class FileBody(Wire):
    """A source file's text; empty if the profile does not hold it."""

    file_content: str


class Line(msgspec.Struct, gc=False):
    """What a source line cost on one core."""

    line: int | float = field(name="Line")
    executed: int | float = field(name="Instruction Executed")
    cycles: int | float = field(name="Cycle")
    address_ranges: list[tuple[str, str]] = field(name="Address Range")


class LinesBody(Wire):
    """The lines that ran."""

    lines: list[Line]


class Samples(msgspec.Struct, rename="pascal"):
    """PC sampling: the share of all samples, and their count by the warp's state."""

    percent: float
    details: dict[str, int]


Row = dict[str, int | float | str | Samples | list[tuple[str, str]]]
"""A line or an instruction, by column."""
ColumnTypes = dict[str, int]
"""Each column's type: 0 hidden, 1 integer, 2 float, 3 text, 4 percentage, 5 JSON in a string, 100 samples."""


class LineTypes(msgspec.Struct, rename="pascal"):
    """The columns of the lines."""

    lines: ColumnTypes


class DynamicLinesBody(Wire):
    """Lines with the columns that the profile declares. The 2024 layout declares none."""

    lines: list[Row] = field(name="Lines")
    types: LineTypes | UnsetType = field(name="Files Dtype", default=UNSET)


class InstructionsBody(Wire):
    """The instructions block, as JSON in a string."""

    instructions: str


class InstructionTypes(msgspec.Struct, rename="pascal"):
    """The columns of the instructions."""

    instructions: ColumnTypes


class DynamicInstructionsBody(Wire):
    """Instructions with the columns that the profile declares. The 2024 layout declares none."""

    instructions: list[Row] = field(name="Instructions")
    types: InstructionTypes | UnsetType = field(name="Instructions Dtype", default=UNSET)
    core: str | UnsetType = field(name="Core", default=UNSET)


TITLES_OF_2024 = {"AscendC Inner Code": "Ascend Inner Code"}
"""The instruction columns that the wire spells otherwise than the file, where the file declares no columns."""


class PlainLine(msgspec.Struct, gc=False):
    """A `Row` of lines in the 2024 layout."""

    line: int | float = field(name="Line", default=0)
    executed: int | float = field(name="Instructions Executed", default=0)
    cycles: int | float = field(name="Cycles", default=0)
    address_ranges: list[tuple[str, str]] = field(name="Address Range", default_factory=list)


class CacheRequests(msgspec.Struct):
    """A cache line's hits or misses: their count and share, and the instructions that made them."""

    value: tuple[int, float | None] = field(name="Value", default=(0, None))
    address_ranges: list[tuple[str, str]] | None = field(name="Address Range", default=None)


class CacheLine(msgspec.Struct, rename="pascal"):
    """One line of the L2 cache."""

    number: int = field(name="Cacheline Id", default=0)
    hit: CacheRequests | UnsetType = UNSET
    miss: CacheRequests | UnsetType = UNSET


class CacheLinesBody(Wire):
    """Every line of the L2 cache; an empty body if they were not collected."""

    lines: list[CacheLine] | UnsetType = field(name="Cacheline Records", default=UNSET)
