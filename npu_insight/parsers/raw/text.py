"""A column of text, kept as codes, so that Python works once on each distinct text and never on each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_coded
from npu_insight.arrays.grouping import distinct
from npu_insight.arrays.keys import grouped, pick
from npu_insight.arrays.types import Array, Codes, Ints, Mask
from npu_insight.parsers.raw.codes import NOT_AVAILABLE


@dataclass(frozen=True)
class Text:
    """Row `i` is `values[codes[i]]`. Values may repeat."""

    codes: Codes
    values: list[str]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Text":
        return cls(np.arange(len(texts), dtype=np.int32), list(texts))

    @classmethod
    def repeated(cls, text: str, rows: int) -> "Text":
        return cls(np.zeros(rows, np.int32), [text])

    @classmethod
    def named(cls, name: Callable[..., str], *keys: Array) -> "Text":
        """`name(*key)` for each row of the key columns."""
        if len(keys) == 1:
            found, codes = distinct(np.ascontiguousarray(keys[0]))
            return cls(codes, list(map(name, found.tolist())))
        group, first = grouped(*keys)
        return cls(group.astype(np.int32), list(map(name, *(key[first].tolist() for key in keys))))

    @classmethod
    def coded(cls, table: Mapping[int, str], codes: Array) -> "Text":
        """Each code's name in a table; a code that it lacks is shown as its number."""
        return cls.named(lambda code: table.get(code, str(code)), codes)

    @classmethod
    def joined(cls, parts: Sequence["Text"]) -> "Text":
        """The rows of one part after another."""
        offsets = np.cumsum([0, *(len(part.values) for part in parts)], dtype=np.int32)
        codes = [part.codes + offset for part, offset in zip(parts, offsets, strict=False)]
        return cls(np.concatenate([np.empty(0, np.int32), *codes]), [text for part in parts for text in part.values])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Text":
        return Text(self.codes[rows], self.values)

    def pick(self, rows: Ints, default: str = NOT_AVAILABLE) -> "Text":
        """These rows, with `default` where a row is -1."""
        if len(self.values) == 1 and rows.min(initial=0) >= 0:
            return Text.repeated(self.values[0], len(rows))
        if set(self.values) <= {default}:
            return Text.repeated(default, len(rows))
        return Text(pick(self.codes, rows, len(self.values)), [*self.values, default])

    def test(self, holds: Callable[[str], bool]) -> Mask:
        """Which rows satisfy a condition."""
        answers = np.array([holds(text) for text in self.values], bool)
        return answers.take(self.codes) if answers.any() else np.zeros(len(self), bool)

    def among(self, *texts: str) -> Mask:
        return self.test(frozenset(texts).__contains__)

    def map(self, change: Callable[[str], str]) -> "Text":
        return Text(self.codes, [change(text) for text in self.values])

    def followed_by(self, other: "Text") -> "Text":
        """Each row's text, and then that of the other column."""
        width = len(other.values)
        pairs = self.codes * np.int64(width) + other.codes
        return Text.named(lambda pair: self.values[pair // width] + other.values[pair % width], pairs)

    def replaced(self, where: Mask, other: "Text | str") -> "Text":
        """This column, with the text of `other` in the chosen rows."""
        if not where.any():
            return self
        other = Text.repeated(other, len(self)) if isinstance(other, str) else other
        if where.all():
            return other
        return Text(np.where(where, other.codes + np.int32(len(self.values)), self.codes), self.values + other.values)

    def compact(self) -> "Text":
        """The same rows, with each value once, and only those in use."""
        if len(self) and (self.codes == self.codes[0]).all():
            return Text.repeated(self.values[self.codes[0]], len(self))
        numbers: dict[str, int] = {}
        renumbered = np.zeros(len(self.values), np.int32)
        used = np.flatnonzero(np.bincount(self.codes, minlength=len(self.values)))
        renumbered[used] = [numbers.setdefault(self.values[code], len(numbers)) for code in used.tolist()]
        return Text(renumbered.take(self.codes), list(numbers))

    def arrow(self) -> pa.Array:
        compact = self.compact()
        return to_coded(compact.codes, compact.values)

    def tolist(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]
