"""The chips that a capture can come from, by the `platform_version` of its `info.json`."""

MINI = frozenset({0})
"""Ascend 310: tasks are logged in `ts_track`."""
HWTS = frozenset({1, 2, 3, 4})
"""Ascend 910 and 310P: tasks are logged in `hwts`."""
A910B = frozenset({5})
A310B = frozenset({7, 8, 11})
NANO = frozenset({9})
A950 = frozenset({15, 16})
"""Task ids are 32 bits wide, and unique on a device."""

FFTS = A910B | A310B
"""Task logs of 64 bytes, with subtasks."""
STARS = FFTS | A950
ALL = MINI | HWTS | STARS | NANO
WITH_TASKS = HWTS | STARS
"""The chips whose device tasks are decoded."""
