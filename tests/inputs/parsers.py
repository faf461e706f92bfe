"""Parsers for tests of the importer: a bare one, and one that misbehaves on request."""

import errno
import os
import time

import pyarrow as pa

from npu_insight.storage.tables.kernels import KERNELS


def bare_kernels(job, out, context):
    """The fewest columns that a format can give."""
    out.append(KERNELS, pa.table({"name": ["a", "b"], "start": [1000, 9000], "duration": [5000, 2000]}))


def parse(job, out, context):
    (path,) = job.files
    with open(path.with_suffix(".runs"), "a") as runs:
        runs.write(f"{os.getpid()}\n")
    match job.options.get("then"):
        case "die":
            os._exit(9)
        case "hang":
            while not path.with_suffix(".go").exists():
                context.progress(0.5)
                time.sleep(0.01)
        case "rewrite":
            path.write_text("something longer")
        case "fill the disk":
            raise OSError(errno.ENOSPC, "No space left on device")
    out.put_document("text", path.read_text())
