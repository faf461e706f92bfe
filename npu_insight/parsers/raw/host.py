"""What the host reported, read once for all the devices of a capture."""

from npu_insight.parsers.raw.calls import Nesting, read_calls
from npu_insight.parsers.raw.dictionaries import Dictionaries
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Layout, Records
from npu_insight.parsers.raw.layouts.host import EXPAND_STREAM_SPEC
from npu_insight.parsers.raw.slices import read


class Host:
    """The host folder, with its dictionaries and calls."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.names = Dictionaries(folder)
        self.calls = read_calls(folder, self.names)
        self.has_expanded_streams = bool((self.read(EXPAND_STREAM_SPEC)["expanded"][:1] == 1).any())
        """Whether stream ids take 15 bits instead of 11."""
        self._nestings: dict[int, Nesting] = {}

    def read(self, layout: Layout) -> Records:
        return read(self.folder, layout)

    def at(self, level: int) -> Nesting:
        """The calls of one level."""
        if level not in self._nestings:
            self._nestings[level] = Nesting(self.calls, level)
        return self._nestings[level]
