"""Decides what is a failure, and keeps the first example of each kind."""

import contextlib
import faulthandler
import logging
import re
import resource
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

MEMORY_CAP = 4 << 30
"""Of the whole process, reserved memory included. An allocation past it fails."""
GROWTH_KB = 200 << 10
CPU_SECONDS = 5
STALL_SECONDS = 0.25
"""Processor time on the event loop's thread, which other load on the machine does not stretch."""
HANG_SECONDS = 60


class Watch(logging.Handler):
    """The server logs a traceback for each exception that is not a refusal, so its log tells of them all."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.kinds: Counter[str] = Counter()
        self.input = ""
        self.request = b""
        for name in ("npu_insight", "asyncio"):
            logging.getLogger(name).addHandler(self)
        warnings.simplefilter("always", RuntimeWarning)  # numpy's overflows and invalid casts
        warnings.showwarning = lambda text, kind, file, line, *_: self.fail(f"{text} at {_place(file, line)}")
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    def fail(self, kind: str, detail: str = "") -> None:
        self.kinds[kind] += 1
        if self.kinds[kind] == 1:
            print(f"FAILED {self.input}: {kind} {detail[:200]!r}\n    after {_brief(self.request)}", flush=True)

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self.crashed(record.exc_info[1])
        elif "not enough memory" in record.getMessage() or record.name == "asyncio":
            self.fail(re.sub(r"\S*/\S*", "PATH", record.getMessage())[:100])

    def crashed(self, error: BaseException) -> None:
        ours = [each for each in traceback.extract_tb(error.__traceback__) if "npu_insight" in each.filename]
        places = " < ".join(_place(each.filename, each.lineno) for each in ours[:-3:-1])
        self.fail(f"{type(error).__name__} at {places}", str(error))

    @contextlib.contextmanager
    def guard(self, name: str) -> Iterator[None]:
        """Hold one input to the caps. A hang that no exception can end ends the process, with each thread's stack."""
        self.input, self.request = name, b""
        began, peak = time.process_time(), _peak_kb()
        faulthandler.dump_traceback_later(2 * HANG_SECONDS, exit=True)
        try:
            yield
        except Exception as error:
            self.crashed(error)
        faulthandler.cancel_dump_traceback_later()
        if time.process_time() - began > CPU_SECONDS:
            self.fail(f"{name} is slow")
        if _peak_kb() - peak > GROWTH_KB:
            self.fail(f"{name} takes {(_peak_kb() - peak) >> 10} MiB")
            Path("/proc/self/clear_refs").write_text("5")  # forgets the peak, which would hide the next


def _peak_kb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _place(file: str, line: int | None) -> str:
    return f"{file.rpartition('npu_insight/')[2]}:{line}"


def _brief(frame: bytes) -> str:
    frame = re.sub(rb'"(rankId|cardId|dbPath|moduleName)":"[^"]+",', b"", frame)
    return ascii(re.sub(rb"(.)\1{40,}", rb"\1\1\1...", frame)[:600].decode(errors="replace"))
