import asyncio
import signal
from concurrent.futures import CancelledError

import pytest

from npu_insight.background import run_blocking
from npu_insight.cli.interrupting import interruptible


def test_ctrl_c_ends_the_work_that_a_library_waits_for_without_running_a_handler():
    async def importing():
        signal.raise_signal(signal.SIGINT)
        await asyncio.sleep(60)

    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with pytest.raises(KeyboardInterrupt) as stop, interruptible():
            run_blocking(importing())
    finally:
        signal.signal(signal.SIGINT, before)
    assert isinstance(stop.value.__context__, CancelledError)
