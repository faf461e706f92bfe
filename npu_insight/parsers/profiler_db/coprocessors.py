"""The tasks of the CCU, a device's communication unit, and of the DPUs on the host's side."""

import struct
from typing import Any

import orjson

from npu_insight.parsers.profiler_db.columns import Columns, select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.events import ArgsOf, Events, device_lane, spans, split_lanes
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane

CCU, _DPU = "CCU", "DPU"
_ESTIMATE = "Duration Estimated(us)"
_LEAST_BITS = 1 << 52
"""The bits of any normal positive double spell at least this number, which as microseconds is over a century."""


def _read_ccu(database: Database) -> Columns:
    rows = database.read_spans(CCU, "name deviceId", "globalTaskId args")
    return select(rows, database.is_mine(rows["deviceId"], CCU))


def _read_dpu(database: Database) -> Columns:
    return database.read_spans("DPU_TASK", "dpuDeviceId streamId opName", "args")


def ccu_tasks(database: Database) -> Events:
    rows = _read_ccu(database)
    keys, lane = split_lanes(rows["deviceId"])
    lanes = [device_lane(database, CCU, Layer.OTHER, device, "communication") for (device,) in keys]
    return Events(lanes, lane, *spans(rows), database.strings.codes(rows["name"]), args=ArgsOf.CCU.numbers)


def ccu_args(database: Database) -> list[bytes]:
    rows, texts = _read_ccu(database), database.strings.texts
    columns = {name: rows[name].tolist() for name in ("deviceId", "globalTaskId", "name", "startNs", "endNs")}
    columns["name"] = [texts[code] for code in database.strings.codes(rows["name"])]
    own = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    codes = database.strings.codes(rows["args"])
    return [orjson.dumps(row | _pairs(texts[code]) | row) for row, code in zip(own, codes, strict=True)]


def dpu_tasks(database: Database) -> Events:
    """DPUs belong to the host, so every card shows them."""
    rows = _read_dpu(database)
    keys, lane = split_lanes(rows["dpuDeviceId"], rows["streamId"])
    lanes = [
        NewLane(
            "thread",
            layer=Layer.DPU,
            process_id=f"{_DPU} {dpu}",
            thread_id=str(stream),
            thread_name=f"Stream {stream}",
            meta_type=_DPU,
            shown_depth=1,
        )
        for dpu, stream in keys
    ]
    return Events(lanes, lane, *spans(rows), database.strings.codes(rows["opName"]), args=ArgsOf.DPU.numbers)


def dpu_args(database: Database) -> list[bytes]:
    codes, texts = database.strings.codes(_read_dpu(database)["args"]), database.strings.texts
    return [orjson.dumps(_with_estimate(_pairs(texts[code]))) for code in codes]


def _pairs(text: str) -> dict[str, Any]:
    """Arguments are a JSON array of keys and values in turn. Any other text is shown as it is."""
    try:
        items = orjson.loads(text or "[]")
    except orjson.JSONDecodeError:
        items = None
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        return {"args": text}
    return {str(key): value for key, value in zip(items[::2], items[1::2], strict=False)}


def _with_estimate(args: dict[str, Any]) -> dict[str, Any]:
    """The exporter prints the bits of the estimate, which is a double, as an integer."""
    bits = str(args.get(_ESTIMATE))
    if bits.isdecimal() and len(bits) <= 20 and _LEAST_BITS <= int(bits) < 1 << 64:
        args[_ESTIMATE] = struct.unpack("<d", int(bits).to_bytes(8, "little"))[0]
    return args
