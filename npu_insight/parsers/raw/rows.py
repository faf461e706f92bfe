"""Tables that are dataclasses of equally long columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.raw.text import Text


@dataclass(frozen=True)
class Rows:
    """Each field is a numpy array, a `Text` or further `Rows`."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Ints | Mask) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        return type(self)(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of one part after another."""
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        columns = {field.name: [getattr(part, field.name) for part in parts] for field in fields(cls)}
        return cls(
            **{
                name: type(each[0]).joined(each) if isinstance(each[0], Text | Rows) else np.concatenate(each)
                for name, each in columns.items()
            }
        )
