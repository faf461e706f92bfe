"""Settings for the processes that are ours alone: the scripts and their workers, but not a user's own program."""

import contextlib
import ctypes
import os
import sys

_M_ARENA_MAX = -8
"""From glibc's `malloc.h`."""
_OPEN_FILES = (65_536, 10_240)
"""macOS may refuse more than the second, though it reports no hard limit."""


class _WithoutPandas:
    """Where pandas is installed, pyarrow loads it on first use, at 0.3 s and 40 MB a process. We never need it."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("npu-insight runs without pandas", name=name)


def keep_lean() -> None:
    """Call before numpy, pyarrow and websockets load."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # our arrays are too short-lived to repay clearing 2 MB pages
    os.environ.setdefault("WEBSOCKETS_MAX_LINE_LENGTH", "65536")  # a browser sends the cookies of all of localhost
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        # With one heap, what a thread or Arrow frees serves the next array. New pages cost more than filling them.
        tune(_M_ARENA_MAX, 1)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    sys.meta_path.insert(0, _WithoutPandas())
    if sys.platform != "win32":
        import resource

        # Each open rank holds a few files, and the usual soft limit is 1,024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in _OPEN_FILES:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, wanted)), hard))
                break


def give_back_memory() -> None:
    """Return what the allocators keep for reuse to the system, once an import is over."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
