"""Settings for the processes that are ours alone: the scripts and their workers, but not a user's own program."""

import os
import sys
from typing import Any


def keep_lean() -> None:
    """Call before numpy and pyarrow load."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Where pandas is installed, pyarrow loads it on first use, at 0.3 s and 40 MB a process. We never need it.
    modules: dict[str, Any] = sys.modules
    modules.setdefault("pandas", None)
