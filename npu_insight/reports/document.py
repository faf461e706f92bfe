"""What a report or a diff holds. These types are its published JSON, and all that the renderers know."""

import importlib
from typing import Literal, Protocol, cast

import msgspec

from npu_insight.errors import InputError

FORMAT_VERSION = 1
UNIT = "unit"

Kind = Literal["kernel", "model", "ranks", "list"]
Cell = str | int | float | None
"""Text, or a number in the unit beside it. Null stands for what was not collected."""


class Metric(msgspec.Struct):
    """One figure. Times are in `ns`, sizes in `bytes` and shares in `%`; any other unit is shown as it is spelled."""

    name: str
    value: Cell
    unit: str = ""
    place: str = ""
    """Where it was measured, such as a core, an operator or a source line."""


class Field(msgspec.Struct):
    """A column of a table. One whose unit is `unit` gives, row by row, the unit of the columns that have none."""

    name: str
    unit: str = ""
    bar: bool = False
    """Whether to draw a bar beside each value: out of 100 for `%`, else out of the largest."""
    change: bool = False
    """Whether it is a difference, shown with its sign; more is worse."""
    minor: bool = False
    """Whether the one-screen report leaves it out."""


class Block(msgspec.Struct, kw_only=True, tag_field="type"):
    """A piece of a section."""

    title: str = ""
    brief: int = 0
    """How many of its rows or metrics the one-screen report shows. Plots are drawn only in HTML."""


class Note(Block, tag="note"):
    """A sentence or two."""

    text: str


class Metrics(Block, tag="metrics"):
    """A few single figures."""

    metrics: list[Metric]


class Shares(Block, tag="shares"):
    """Parts that make up a whole, drawn as one bar."""

    parts: list[Metric]


class Rows(Block, tag="table"):
    """A table, with what matters most first."""

    fields: list[Field]
    rows: list[list[Cell]]
    omitted: int = 0
    """How many further rows were left out."""


class Axis(msgspec.Struct):
    """An axis of a plot."""

    name: str
    unit: str = ""
    log: bool = False


class Series(msgspec.Struct):
    """Points of a plot. Series of one name, such as a roof and the point under it, share a colour."""

    name: str
    x: list[float]
    y: list[float]
    style: Literal["line", "steps", "points", "bars"] = "line"
    labels: list[str] = []
    """A text for each point, if any."""


class Plot(Block, tag="plot"):
    """Series against two axes."""

    x: Axis
    y: Axis
    series: list[Series]


class Line(msgspec.Struct):
    """A line of source, with a value for each field of its listing, or none."""

    number: int
    text: str
    values: list[Cell] = []


class Listing(Block, tag="source"):
    """Annotated source, titled with its file. Lines are shaded by the first field, and their numbers may skip."""

    fields: list[Field]
    lines: list[Line]


AnyBlock = Note | Metrics | Shares | Rows | Plot | Listing


class Section(msgspec.Struct):
    """One topic. Its key is stable; its title is for people."""

    key: str
    title: str
    blocks: list[AnyBlock]


class Finding(msgspec.Struct):
    """Something worth trying, with the reason."""

    rule: str
    title: str
    """What was found, in one line with its figures."""
    evidence: list[Metric]
    remedy: str
    gain: int | None = None
    """An upper bound on the nanoseconds to be saved, where one can be derived. Gains overlap: do not add them."""


class _Renderer(Protocol):
    def render(self, document: "Document", **options: object) -> str: ...
    def framed(self, document: "Document") -> str: ...


def _renderer(name: str) -> _Renderer:
    return cast(_Renderer, importlib.import_module(f"npu_insight.reports.render.{name}"))


class Document(msgspec.Struct):
    """What reports and diffs share: their renderings, each of which loads its libraries when first asked for."""

    def to_json(self) -> str:
        """The form that the published schema describes."""
        return _renderer("json_text").render(self)

    def to_html(self) -> str:
        """One page that needs no network."""
        return _renderer("html").render(self)

    def to_text(self, *, full: bool = False, width: int = 120) -> str:
        """What the command prints, without colour."""
        return _renderer("terminal").render(self, full=full, width=width)

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return _renderer("html").framed(self)


class Report(Document, kw_only=True):
    """Where the time of a kernel, a model or its ranks goes, and what to try first; or a list of unrelated runs."""

    version: int = FORMAT_VERSION
    kind: Kind
    name: str
    path: str = ""
    duration: int | None
    """In nanoseconds; null if the run recorded none."""
    summary: str
    """The answer, in a sentence or two."""
    facts: list[Metric] = []
    """What was profiled, such as the chip."""
    findings: list[Finding] = []
    """The most promising first."""
    sections: list[Section] = []
    warnings: list[str] = []
    """What could not be read, or was skipped or repaired."""

    def section(self, key: str) -> Section | None:
        return next((section for section in self.sections if section.key == key), None)


class Run(msgspec.Struct):
    """One of the runs that are compared."""

    label: str
    path: str
    duration: int | None
    """In nanoseconds; null if the run recorded none."""


class Change(msgspec.Struct):
    """Something that takes more or less time in the last run than in the first."""

    group: str
    """What kind of thing it is, such as `pipe`, `line` or `operator`."""
    name: str
    times: list[int | None]
    """Its nanoseconds in each run; null where it did not occur."""
    change: int
    """The last run's time less the first's."""
    detail: str = ""
    """Why, where the profile says."""


class Diff(Document, kw_only=True):
    """Runs side by side."""

    version: int = FORMAT_VERSION
    kind: Kind
    runs: list[Run]
    percent: float | None
    """How much slower the last run is than the first; negative if it is faster, null if either has no duration."""
    summary: str
    changes: list[Change] = []
    """What changed most, by time, first."""
    sections: list[Section] = []
    warnings: list[str] = []

    def slower_by_more_than(self, percent: float) -> bool:
        """The verdict of `--fail-above`. Raises `InputError` if the first run or the last has no duration."""
        first, last = self.runs[0], self.runs[-1]
        if not first.duration or not last.duration:
            raise InputError(f"{(last if first.duration else first).path} recorded no duration, so there is no verdict")
        return 100 * (last.duration - first.duration) > percent * first.duration
