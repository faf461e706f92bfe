"""What the host reported, read once for all the devices of a capture."""

from functools import cached_property

from npu_insight.parsers.raw.calls import Calls, Nesting, read_calls
from npu_insight.parsers.raw.dictionaries import Dictionaries
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Layout, Records
from npu_insight.parsers.raw.layouts.host import EXPAND_STREAM_SPEC
from npu_insight.parsers.raw.slices import read


class Host:
    """The host folder, with its dictionaries and calls."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._nestings: dict[int, Nesting] = {}

    def read(self, layout: Layout) -> Records:
        return read(self.folder, layout)

    @cached_property
    def names(self) -> Dictionaries:
        return Dictionaries(self.folder)

    @cached_property
    def calls(self) -> Calls:
        return read_calls(self.folder, self.names)

    @cached_property
    def has_expanded_streams(self) -> bool:
        """Whether stream ids take 15 bits instead of 11."""
        return bool((self.read(EXPAND_STREAM_SPEC)["expanded"][:1] == 1).any())

    def at(self, level: int) -> Nesting:
        """The calls of one level."""
        if level not in self._nestings:
            self._nestings[level] = Nesting(self.calls, level)
        return self._nestings[level]
