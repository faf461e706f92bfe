"""A worker process: runs the calls that arrive on its standard input, and ends when that closes."""

import gc
import importlib
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import IO

from npu_insight.process import give_back_memory, keep_lean

_IDLE_SECONDS = 0.15

_results: IO[bytes]
"""Takes `(None, fraction)` any number of times during a call, then `(True, value)` or `(False, error)`."""


def send(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8, "little"))
    stream.write(message)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    head = stream.read(8)
    message = stream.read(size := int.from_bytes(head, "little"))
    if len(head) < 8 or len(message) < size:
        raise EOFError
    return message


def report_progress(fraction: float) -> None:
    """Tell the pool how much of the running call is done. Only the call's own thread may."""
    send(_results, pickle.dumps((None, fraction)))


def _listen(requests: IO[bytes], calls: "queue.SimpleQueue[bytes]") -> None:
    """On a thread of its own, so that even a busy worker ends with a server that was killed."""
    try:
        while True:
            calls.put(receive(requests))
    finally:
        os._exit(0)


def _answer(call: bytes) -> bytes:
    try:
        return pickle.dumps((True, pickle.loads(call)()), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        error.add_note(traceback.format_exc())
        return pickle.dumps((False, error))


def main(preload: list[str]) -> None:
    global _results
    keep_lean()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # On Windows, a library that looks at standard input as it loads would wait for the listener's read to end.
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    for module in preload:
        importlib.import_module(module)
    gc.freeze()
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    while True:
        try:
            call = calls.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            give_back_memory()
            call = calls.get()
        send(_results, _answer(call))
