"""The bases of all wire types."""

from typing import Annotated, Any

import msgspec

PageSize = Annotated[int, msgspec.Meta(le=10_000)]
Filters = Annotated[list[str], msgspec.Meta(max_length=64)]
"""Each is a pass over a table."""


class Wire(msgspec.Struct, rename="camel", gc=False):
    """A body, a row or an event. `block_dim` goes on the wire as `blockDim`; `msgspec.field` spells others."""


class Params(msgspec.Struct, rename="camel", kw_only=True):
    """A command's parameters. Unknown keys are ignored, and null, `""` or `[]` leave a field at its default."""


class NoParams(Params):
    """No parameters."""


class Empty(Wire):
    """An empty body."""


class CardParams(Params, kw_only=True):
    """Names a card. Scripts may leave both fields out, for the selected card."""

    rank_id: str = ""
    db_path: str = ""


class PageParams(CardParams, kw_only=True):
    """One page of a sorted table. Some pages of the front end say `current`, others `currentPage`."""

    current: int = 0
    current_page: int = 0
    page_size: PageSize = 10
    order_by: str = ""
    order: str = ""

    @property
    def page(self) -> int:
        """Counted from 1."""
        return self.current or self.current_page or 1

    @property
    def descending(self) -> bool:
        return self.order.lower().startswith("desc")


def encoded(json: bytes) -> Any:
    """JSON that is encoded already, to stand for a body or a field of any declared type."""
    return msgspec.Raw(json)
