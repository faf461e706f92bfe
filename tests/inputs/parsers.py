"""Parsers that misbehave on request, for tests of the importer."""

import errno
import os
import time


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
