"""What the host says of operators: in the records of a node call, or in those of a captured graph."""

from dataclasses import dataclass, replace

import numpy as np

from npu_insight.arrays.grouping import item_places
from npu_insight.arrays.keys import grouped, ints, last_match, pick
from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.host import CAPTURE_OP_INFO, CONTEXT_ID_INFO, NODE_BASIC_INFO, TENSOR_INFO
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.slices import read, select
from npu_insight.parsers.raw.tensors import Tensors, describe, inline_tensors
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.variable import read_captured_operators


@dataclass(frozen=True)
class Descriptions(Rows):
    """A row per operator."""

    name: Text
    type: Text
    state: Text
    core: Text
    hf32: Text
    block_word: Ints
    """Blocks in the low half; in the high half, how many times as many ran on the other kind of core."""
    tensors: Tensors

    def pick(self, rows: Ints) -> "Descriptions":
        """These rows; where a row is -1, an operator of which nothing is known."""
        texts = (column.pick(rows) for column in (self.name, self.type, self.state, self.core, self.hf32))
        name, kind, state, core, hf32 = texts
        return Descriptions(name, kind, state, core, hf32, pick(self.block_word, rows, 0), self.tensors.pick(rows))


@dataclass(frozen=True)
class Contexts(Rows):
    """The subtasks that node calls declared."""

    call: Ints
    context: Ints
    name: Ints


def node_contexts(host: Host) -> Contexts:
    records = host.read(CONTEXT_ID_INFO)
    records = select(records, records["level"] == codes.NODE_LEVEL)
    record, nth = item_places(np.minimum(ints(records["count"]), records.dtype["contexts"].shape[0]))
    call = host.at(codes.NODE_LEVEL).owners(records)[record]
    return Contexts(call, ints(records["contexts"][record, nth]), ints(records["name"][record]))[call >= 0]


def node_descriptions(host: Host) -> tuple[Ints, Ints, Descriptions]:
    """Each described operator's node call and name hash, and its description."""
    streams = NODE_BASIC_INFO.streams(host.folder)
    parts = [_node_descriptions(host, read(host.folder, NODE_BASIC_INFO, stream), stream) for stream in streams or [""]]
    calls, names, described = zip(*parts, strict=True)
    call, name, descriptions = np.concatenate(calls), np.concatenate(names), Descriptions.joined(described)
    tensor_call, tensor_name, tensors = _node_tensors(host)
    rows = of_node(tensor_call, tensor_name, call, name)
    owned = call >= 0
    return call[owned], name[owned], replace(descriptions, tensors=tensors.pick(rows))[owned]


def of_node(call: Ints, name: Ints, wanted_call: Ints, wanted_name: Ints) -> Ints:
    """The row of a call's record for an operator: the one that bears its name, or else the call's last."""
    rows = last_match([call], [wanted_call])
    other = np.flatnonzero((rows >= 0) & (pick(name, rows) != wanted_name))
    if len(other):
        named = last_match([call, name], [wanted_call[other], wanted_name[other]])
        rows[other] = np.where(named >= 0, named, rows[other])
    return rows


def captured_descriptions(host: Host, device: Folder) -> tuple[Records, Descriptions]:
    """The operators of the device's captured graphs: their `model`, `stream` and `task`, and descriptions."""
    fixed = host.read(CAPTURE_OP_INFO)
    heads, tensors = read_captured_operators(host.folder)
    parts = [
        _descriptions(host, fixed, "dynamic", describe(*inline_tensors(fixed))),
        _descriptions(host, heads, "static", describe(tensors, ints(heads["count"]))),
    ]
    wanted = ["device", "model", "stream", "task"]
    ids = np.concatenate([records[wanted].astype([(name, "<u4") for name in wanted]) for records in (fixed, heads)])
    here: Mask = ids["device"] == device.device
    return ids[here], Descriptions.joined(parts)[here]


def _node_descriptions(host: Host, records: Records, stream: str) -> tuple[Ints, Ints, Descriptions]:
    state = "static" if stream.startswith("unaging") else "dynamic"
    unknown = Tensors.unknown(len(records))
    return (
        host.at(codes.NODE_LEVEL).owners(records),
        ints(records["name"]),
        _descriptions(host, records, state, unknown),
    )


def _descriptions(host: Host, records: Records, state: str, tensors: Tensors) -> Descriptions:
    return Descriptions(
        host.names.names(records["name"]),
        host.names.names(records["type_name"]),
        Text.repeated(state, len(records)),
        Text.coded(codes.OPERATOR_TASK_TYPES, records["task_type"]),
        Text((records["hf32"] != 0).astype(np.int32), ["NO", "YES"]),
        ints(records["blocks"]),
        tensors,
    )


def _node_tensors(host: Host) -> tuple[Ints, Ints, Tensors]:
    """An operator with more tensors than a record holds has several records, with one thread, tick and name."""
    records = host.read(TENSOR_INFO)
    tensors, counts = inline_tensors(records)
    operator, first = grouped(records["thread"], records["tick"], records["name"])
    tensors = tensors[np.argsort(np.repeat(operator, counts), kind="stable")]
    totals = np.bincount(operator, counts, len(first)).astype(np.int64)
    call = host.at(codes.NODE_LEVEL).innermost(records["thread"][first], records["tick"][first])
    return call, ints(records["name"][first]), describe(tensors, totals)
