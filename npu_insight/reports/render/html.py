"""A report or a diff as one HTML page, with no script and nothing to fetch."""

import functools
import html

import jinja2
from markupsafe import Markup

from npu_insight import __version__
from npu_insight.reports import units
from npu_insight.reports.document import AnyBlock, Document, Line, Listing, Metric, Rows
from npu_insight.reports.render import plots
from npu_insight.reports.render.page import TextCell, page
from npu_insight.text import printable


def render(document: Document) -> str:
    return _template().render(page=page(document))


def framed(document: Document) -> str:
    """The page for a notebook, in a frame so that its styles stay its own."""
    style = "width:100%;height:720px;border:0"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(render(document))}"></iframe>'


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("npu_insight.reports", "render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_spelled_out,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"plots": plots, "share": units.share, "number": _number, "version": __version__}
    helpers |= {"annotated": _annotated, "pictures_first": _pictures_first}
    return environment.get_template("page.html", globals=helpers)


def _spelled_out(value: object) -> object:
    """Control characters are shown, so that they can neither reorder the page's text nor act when it is printed."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _pictures_first(blocks: list[AnyBlock]) -> list[AnyBlock]:
    return sorted(blocks, key=lambda block: isinstance(block, Rows | Listing))


def _number(metric: Metric) -> float:
    return metric.value if isinstance(metric.value, int | float) else 0


def _annotated(listing: Listing, cells: list[list[TextCell]]) -> list[tuple[Line, list[TextCell], float, bool]]:
    """Each line with its cells, its heat from 0 to 1, and whether lines were skipped before it."""
    costs = [line.values[0] if line.values and isinstance(line.values[0], int | float) else 0 for line in listing.lines]
    hottest = max(costs, default=0) or 1
    numbers = [line.number for line in listing.lines]
    skips = [number - before > 1 for number, before in zip(numbers, numbers[:1] + numbers, strict=False)]
    return list(zip(listing.lines, cells, (cost / hottest for cost in costs), skips, strict=True))
