"""Inputs with very many of one thing, on which work that grows with its square would pass the caps."""

import json
from collections.abc import Callable

from benchmarks.fuzz.seeds import Files
from tests.inputs import csv_tables, operator_bin
from tests.inputs.csv_tables import at
from tests.inputs.operator_bin import SOURCE, block, instructions_block, lines_block
from tests.inputs.trace_text import event, meta

_SOUND = json.dumps(event(dur=1)).encode()


def _events(make: Callable[[int], list[object]]) -> Callable[[int], Files]:
    return lambda n: {"trace.json": json.dumps([event(dur=1), *(it for i in range(n) for it in make(i))]).encode()}


def _text(piece: bytes, before: bytes = b"") -> Callable[[int], Files]:
    return lambda n: {"trace.json": b"[%b,%b%b,%b]" % (_SOUND, before, piece * (10 * n), _SOUND)}


def _blocks(make: Callable[[int], bytes]) -> Callable[[int], Files]:
    return lambda n: {"visualize_data.bin": make(n) + operator_bin.roofline_block()}


def _table(stem: str, header: str, make: Callable[[int], str]) -> Callable[[int], Files]:
    return lambda n: {f"ASCEND_PROFILER_OUTPUT/{stem}.csv": "\n".join([header, *map(make, range(n))]).encode()}


def _ragged(n: int) -> bytes:
    """One row has a value for each of many cores, in each column."""
    columns = "abcdefgh"
    rows = [{title: list(range(n)) for title in columns}, *[{}] * n]
    return instructions_block(rows, dict.fromkeys(columns, 1), [str(i) for i in range(n)])


def _registers(n: int) -> bytes:
    rows = [{"GPR Status": [{"regIndex": f"R{i}", "survivalTime": 2}]} for i in range(n)]
    return instructions_block(rows, {"GPR Status": 5})


CROWDS: dict[str, Callable[[int], Files]] = {
    "threads": _events(lambda i: [event(tid=i, dur=1)]),
    "processes": _events(lambda i: [event(pid=i, dur=1), meta("process_name", i, name="Python")]),
    "counters": _events(lambda i: [event("C", f"c{i}", args={"v": 1})]),
    "series": _events(lambda i: [event("C", ts=i, args={f"v{i}": 1})]),
    "nested slices": _events(lambda i: [event(ts=i, dur=10**7 - 2 * i)]),
    "staggered slices": _events(lambda i: [event(ts=i, dur=10**6)]),
    "open slices": _events(lambda i: [event("B", f"n{i}", i)]),
    "flow categories": _events(lambda i: [event(ph, cat=f"c{i}", id=i) for ph in "sf"]),
    "flows of one id": _events(lambda i: [event(ph, cat="async_npu", id=1) for ph in "sf"]),
    "braces": _text(b"{"),
    "brackets": _text(b"] "),
    "numbers": _text(b"1,"),
    "open strings": _text(b'{"'),
    "braces in a string": _text(b"{", b'x"'),
    "damaged events": _text(b'{"ph":"X"}x'),
    "open arrays": _text(b'{"a":[1,'),
    "empty blocks": _blocks(lambda n: block(77, b"") * 10 * n),
    "sources": _blocks(lambda n: b"".join(block(1, b"x", f"/{i}.cpp") for i in range(n))),
    "cores": _blocks(lambda n: instructions_block([{"Cycles": list(range(n))}], None, [str(i) for i in range(n)])),
    "files": _blocks(lambda n: lines_block({f"{SOURCE}{i}": [{"Line": 1, "Cycles": [1]}] for i in range(n)})),
    "ragged cells": _blocks(_ragged),
    "registers": _blocks(_registers),
    "streams": _table("memory_record", csv_tables.RECORD_HEADER, lambda i: f"PTA+GE,{at(i)},1,2,3,{i},NPU:0"),
    "busy streams": _table("memory_record", csv_tables.RECORD_HEADER, lambda i: f"PTA+GE,{at(i)},{i},2,3,{i % 200},0"),
    "components": _table("npu_module_mem", csv_tables.MODULE_HEADER, lambda i: f"c{i},{at(i)},200,NPU:0"),
    "graphs": _table("static_op_mem", csv_tables.STATIC_HEADER, lambda i: f"host,op,m,{i % 2 * i},{i},{i * 10**5},1"),
    "types": _table("kernel_details", csv_tables.KERNEL_HEADER, lambda i: f"n{i},t{i},c{i},{at(i)},1,0,1,{i},1"),
    "ragged rows": _table("kernel_details", csv_tables.KERNEL_HEADER, lambda i: 'a,"b'),
}
