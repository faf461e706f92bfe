"""A report or a diff on a terminal: one screen, or all of it."""

import io
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from npu_insight.reports import units
from npu_insight.reports.document import AnyBlock, Document, Field, Listing, Metric, Metrics, Note, Rows, Shares
from npu_insight.reports.render.page import Grid, Page, TextCell, page
from npu_insight.text import printable

MAX_WIDTH = 120
_BRIEF_FINDINGS = 3
_BRIEF_WARNINGS = 4
_BAR_CELLS = 10
_NARROW, _NARROWEST = 24, 8
_GAP = "  "
_TONES = {"worse": "red", "better": "green", "": ""}
_SHARE_STYLES = (("█", "green"), ("▓", "yellow"), ("░", "bright_black"), ("▒", "cyan"))


def render(document: Document, *, full: bool = False, width: int = MAX_WIDTH) -> str:
    console = Console(file=io.StringIO(), width=width, color_system=None, force_jupyter=False)
    return captured(document, console, full=full)


def captured(document: Document, console: Console, *, full: bool = False) -> str:
    """The text for this console, with its colours."""
    with console.capture() as capture:
        show(document, console, full=full)
    return "\n".join(line.rstrip(" ") for line in capture.get().splitlines())


def show(document: Document, console: Console, *, full: bool = False) -> None:
    width = console.width if full else min(console.width, MAX_WIDTH)
    for part in _Screen(page(document), width, full).parts():
        console.print(part, width=width)


def _text(text: object, style: str = "") -> Text:
    """Never read as markup, and never obeyed by the terminal."""
    return Text(printable(text), style)


def _indented(text: Text, by: int = 2) -> Padding:
    return Padding(text, (0, 0, 0, by), expand=False)


class _Screen:
    def __init__(self, shown: Page, width: int, full: bool) -> None:
        self._page = shown
        self._width = width
        self._full = full

    def parts(self) -> Iterator[RenderableType]:
        shown = self._page
        facts = [_text(shown.metric(fact), "dim") for fact in shown.facts]
        yield from self._flowed([_text(shown.title, "bold"), *facts], 0)
        yield _text(shown.summary)
        yield from self._findings()
        for section in shown.sections:
            blocks = [block for block in section.blocks if self._full or block.brief]
            if drawn := list(filter(None, map(self._block, blocks))):
                yield from ("", _text(section.title, "bold cyan"), *drawn[0])
                yield from (line for lines in drawn[1:] for line in [*[""] * self._full, *lines])
        warnings = shown.warnings if self._full else shown.warnings[:_BRIEF_WARNINGS]
        if warnings:
            yield ""
        yield from (_text(f"Warning: {warning}", "yellow") for warning in warnings)
        if more := len(shown.warnings) - len(warnings):
            yield _text(f"{units.counted(more, 'more warning')}: see --full", "yellow")

    def _findings(self) -> Iterator[RenderableType]:
        if (findings := self._page.findings) is None:
            return
        yield from ("", _text("What to try first", "bold cyan"))
        for number, finding in enumerate(findings if self._full else findings[:_BRIEF_FINDINGS], 1):
            gain = _text(f"gain {self._page.gain(finding)}", "green") if finding.gain else Text()
            yield from self._flowed([_text(f"{number}. {finding.title}", "bold"), gain], 2, 5)
            yield _indented(_text("; ".join(map(self._page.metric, finding.evidence)), "dim"), 5)
            yield _indented(_text(finding.remedy), 5)
        if not findings:
            yield _indented(_text("No rule found anything."))
        elif not self._full and (more := findings[_BRIEF_FINDINGS:]):
            yield _indented(_text(f"{len(more)} more with --full: {', '.join(each.rule for each in more)}", "dim"))

    def _flowed(self, items: list[Text], indent: int, later: int = 0) -> Iterator[RenderableType]:
        """As many on each line as fit."""
        line = Text()
        for item in filter(None, items):
            if line and indent + line.cell_len + 3 + item.cell_len > self._width:
                yield _indented(line, indent)
                line, indent = Text(), later or indent
            line = Text("   ").join([line, item]) if line else item
        yield _indented(line, indent)

    def _block(self, block: AnyBlock) -> list[RenderableType]:
        limit = None if self._full else block.brief
        lines: list[RenderableType]
        match block:
            case Note():
                lines = [_indented(_text(block.text))]
            case Metrics():
                lines = list(self._flowed([_text(self._page.metric(each)) for each in block.metrics[:limit]], 2))
            case Shares():
                lines = list(self._shares(block.parts))
            case Rows():
                lines = [*self._table(self._page.grid(block.fields, block.rows[:limit], minor=self._full))]
                lines += [_text(f"  and {block.omitted:,} more", "dim")] * (self._full and block.omitted > 0)
            case Listing():
                rows = [[line.number, *line.values, line.text.expandtabs(4)] for line in block.lines if line.values]
                lines = [*self._table(self._page.grid([Field("Line"), *block.fields, Field("Source")], rows[:limit]))]
            case _:
                return []
        return [_indented(_text(block.title, "bold")), *lines] if block.title else lines

    def _shares(self, parts: list[Metric]) -> Iterator[RenderableType]:
        values = [part.value if isinstance(part.value, int | float) else 0 for part in parts]
        cells, whole, bar, legend = min(self._width - 4, 96), sum(values), Text(), []
        for place, part in enumerate(parts):
            glyph, style = _SHARE_STYLES[place % len(_SHARE_STYLES)]
            bar.append(glyph * (round(cells * units.share(sum(values[: place + 1]), whole) / 100) - len(bar)), style)
            share = units.whole_percent(units.share(values[place], whole))
            label = _text(f" {part.name} {self._page.value(part.value, part.unit)} ({share})")
            legend.append(Text.assemble((glyph, style), label))
        yield _indented(bar)
        yield from self._flowed(legend, 2)

    def _table(self, grid: Grid) -> Iterator[Text]:
        rows = [[cell._replace(text=printable(cell.text)) for cell in row] for row in [grid.headers, *grid.rows]]
        widths, bars = _fitted(rows, self._width)
        while not self._full and len(widths) > 2 and sum(widths) + len(_GAP) * len(widths) > self._width:
            rows = [row[:-1] for row in rows]  # a row that wraps is harder to read than one that is short of a column
            widths, bars = _fitted(rows, self._width)
        for number, row in enumerate(rows):
            line = Text(_GAP).join([Text(), *map(_cell, row, widths, bars)])
            line.stylize("dim" if number == 0 else "")
            line.rstrip()
            yield line


def _fitted(rows: list[list[TextCell]], room: int) -> tuple[list[int], list[int]]:
    """The width of each column and of its bars. Text gives way, the widest first; bars go before it gets narrow."""
    columns = list(zip(*rows, strict=True))
    widths = [min(room, max(cell_len(cell.text) for cell in column)) for column in columns]
    bars = [(_BAR_CELLS + 1) * any(cell.bar is not None for cell in column) for column in columns]
    texts = [place for place, header in enumerate(rows[0]) if not header.numeric]
    room -= len(_GAP) * len(widths)
    if sum(widths) + sum(bars) - sum(max(0, widths[place] - _NARROW) for place in texts) > room:
        bars = [0] * len(bars)
    while (
        texts and sum(widths) + sum(bars) > room and widths[widest := max(texts, key=widths.__getitem__)] > _NARROWEST
    ):
        widths[widest] -= 1
    return widths, bars


def _cell(cell: TextCell, width: int, bar_width: int) -> Text:
    text = Text(cell.text, _TONES[cell.tone])
    text.truncate(width, overflow="ellipsis")
    text.align("right" if cell.numeric else "left", width)
    if bar_width:
        whole, half = divmod(round(2 * _BAR_CELLS * (cell.bar or 0)), 2)
        text.append(f" {'━' * whole}{'╸' * half}".ljust(bar_width), "blue")
    return text
