"""What a kernel profile holds."""

import msgspec

OVERVIEW = "overview"


class Overview(msgspec.Struct):
    """What a front end needs to know as it opens a kernel profile."""

    cores: list[str] = []
    sources: list[str] = []
    instruction_version: int = 0x5A
    has_cache_lines: bool = False
