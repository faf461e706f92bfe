"""What an import skipped or repaired."""

import msgspec

from npu_insight.text import encodable


class Remark(msgspec.Struct):
    """One kind of loss or repair: how often it happened, and a sentence about the first time."""

    count: int
    detail: str
    warn: bool = True
    """False for a fact that lost nothing, such as which of two inputs was read."""


class Health(msgspec.Struct):
    """Remarks by name. They become the import's warning, its log lines and its command-line output."""

    remarks: dict[str, Remark] = {}

    def count(self, name: str, count: int = 1, detail: str = "", *, warn: bool = True) -> None:
        """Count a loss or repair. `name` reads well after a number, as in "damaged events skipped"."""
        if count:
            self.remarks.setdefault(name, Remark(0, encodable(detail), warn)).count += int(count)

    def merge(self, other: "Health") -> None:
        for name, remark in other.remarks.items():
            self.count(name, remark.count, remark.detail, warn=remark.warn)

    def lines(self, *, warnings_only: bool = False) -> list[str]:
        return [
            f"{name}: {remark.count:,}" + (f" ({remark.detail})" if remark.detail else "")
            for name, remark in self.remarks.items()
            if remark.warn or not warnings_only
        ]
