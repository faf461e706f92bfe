"""The two scripts, as real processes."""

import contextlib
import subprocess
import sys

LAUNCHER = [sys.executable, "-c", "import sys; from npu_insight.cli.launcher import main; sys.exit(main())"]
CLI = [sys.executable, "-m", "npu_insight"]


def cli(*words):
    return subprocess.run([*CLI, *map(str, words)], capture_output=True, text=True, timeout=120)


@contextlib.contextmanager
def running(*words, **options):
    """A server, with the first line that it prints. It is killed at the end."""
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()
