"""The two text files that give names to the numbers in host records."""

import re
from collections.abc import Iterator

import numpy as np

from npu_insight.arrays.keys import ints
from npu_insight.arrays.types import Array
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import host_file
from npu_insight.parsers.raw.slices import stream_bytes
from npu_insight.parsers.raw.text import Text

HASH_FILE, TYPE_FILE = host_file("additional.hash_dic"), host_file("additional.type_info_dic")
_HASH_LINE = re.compile(r"([0-9]{1,20}):(.*)")
_TYPE_LINE = re.compile(r"([0-9]{1,5})_([0-9]{1,20}):(.*)")


class Dictionaries:
    """Where a key repeats, the last line wins. A key that is missing is shown as its number."""

    def __init__(self, host: Folder) -> None:
        self.hashes = {int(line[1]): line[2] for line in _lines(host, HASH_FILE, _HASH_LINE)}
        self.types = {(int(line[1]), int(line[2])): line[3] for line in _lines(host, TYPE_FILE, _TYPE_LINE)}

    def name(self, key: int) -> str:
        return self.hashes.get(key, str(key))

    def names(self, keys: Array) -> Text:
        """The text of each hash."""
        return Text.named(self.name, ints(keys).view(np.uint64))

    def type_name(self, level: int, code: int) -> str:
        return self.types.get((level, code), str(code))


def _lines(host: Folder, file: str, form: re.Pattern[str]) -> Iterator[re.Match[str]]:
    for stream in host.streams:
        if re.fullmatch(file, stream):
            text = stream_bytes(host, stream).tobytes().decode("utf-8-sig", "replace")
            lines = [form.fullmatch(line.strip()) for line in text.split("\n") if line.strip()]
            host.count_once("unreadable dictionary lines skipped", lines.count(None), stream)
            yield from filter(None, lines)
