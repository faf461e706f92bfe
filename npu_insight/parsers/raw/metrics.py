"""From a core's event counts to the metrics of each metric set."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from npu_insight.arrays.types import Floats, Ints
from npu_insight.parsers.raw import chips

Weights = dict[int, float]
"""A weighted sum of events, by their codes."""

PIPE_SETS = ("PipeUtilization", "PipeUtilizationExct", "PipelineExecuteUtilization")
CHIP_310P = frozenset({2, 3, 4})


@dataclass(frozen=True)
class Counts:
    """What one kind of core counted for each operator."""

    events: list[int]
    counters: NDArray[np.uint64]
    """A row for each event."""
    cycles: Ints
    time_us: Floats

    def total(self, *alternatives: Weights) -> Floats | None:
        """The first of these sums whose events were all collected."""
        for weights in alternatives:
            if weights.keys() <= set(self.events):
                terms = (self.counters[self.events.index(event)] * float(by) for event, by in weights.items())
                return np.asarray(functools.reduce(operator.iadd, terms))
        return None


def quotient(dividend: NDArray[np.number], divisor: NDArray[np.number] | float) -> Floats:
    """0 where the divisor is."""
    result: Floats = np.divide(dividend, divisor, out=np.zeros(len(dividend)), where=np.not_equal(divisor, 0))
    return result


def printed(values: NDArray[np.number]) -> Floats:
    """To the three decimals of the exports, which round a half upwards."""
    rounded: Floats = np.floor(values * 1000.0 + 0.5) / 1000
    return rounded


def _each(*events: int) -> Weights:
    return dict.fromkeys(events, 1)


def _pipes(chip: int, metric_set: str) -> dict[str, list[Weights]]:
    """The events that count the cycles in which each pipe was busy."""
    if chip in chips.A950:
        events = {
            "vec": 0x501,
            "mac": 0x301,
            "scalar": 1,
            "mte1": 0x701,
            "mte2": 0x202,
            "mte3": 0x203,
            "fixpipe": 0x714,
        }
        return {pipe: [_each(event)] for pipe, event in events.items()}
    pipes = {
        "vec": [_each(0x8), _each(0x12C)],
        "mac": [_each(0xA), _each(0x416, 0x417), _each(0x49, 0x4A)],
        "scalar": [_each(0x9)],
        "mte1": [_each(0xB), _each(0x302)],
        "mte2": [_each(0xC)],
        "mte3": [_each(0xD)],
        "fixpipe": [_each(0x303)],
    }
    return {f"{pipe}_exe": sums for pipe, sums in pipes.items()} if metric_set == PIPE_SETS[2] else pipes


RATIOS = {
    "ArithmeticUtilization": {
        "mac_fp16_ratio": _each(0x49),
        "mac_int8_ratio": _each(0x4A),
        "vec_fp32_ratio": _each(0x4B),
        "vec_fp16_ratio": _each(0x4C, 0x4D),
        "vec_int32_ratio": _each(0x4E),
        "vec_misc_ratio": _each(0x4F),
    },
    "ResourceConflictRatio": {
        "vec_bankgroup_cflt_ratio": _each(0x64),
        "vec_bank_cflt_ratio": _each(0x65),
        "vec_resc_cflt_ratio": _each(0x66),
    },
}
RATIOS_950 = {
    "ArithmeticUtilization": {"mac_fp16_ratio": _each(0x323), "mac_int8_ratio": _each(0x324)},
    "ResourceConflictRatio": {"vec_bank_cflt_ratio": _each(0x540, 0x556)},
}

# The weights of a bandwidth are the bits that one event moves.
BANDWIDTHS: dict[str, dict[str, Weights]] = {
    "Memory": {
        "ub_read_bw": {0x15: 1024},
        "ub_write_bw": {0x16: 1024},
        "l1_read_bw": {0x31: 4096},
        "l1_write_bw": {0x32: 2048},
        "main_mem_read_bw": {0x12: 64},
        "main_mem_write_bw": {0x13: 64},
        "l2_read_bw": {0xF: 2048},
        "l2_write_bw": {0x10: 2048},
    },
    "MemoryL0": {
        "l0a_read_bw": {0x1B: 4096},
        "l0a_write_bw": {0x1C: 4096},
        "l0b_read_bw": {0x21: 2048},
        "l0b_write_bw": {0x22: 2048},
        "l0c_read_bw": {0x27: 2048},
        "l0c_write_bw": {0x29: 2048},
        "l0c_read_bw_cube": {0x28: 2048},
        "l0c_write_bw_cube": {0x2A: 2048},
    },
    "MemoryUB": {
        "ub_read_bw_vector": {0x43: 256},
        "ub_write_bw_vector": {0x44: 256},
        "ub_read_bw_scalar": {0x37: 128},
        "ub_write_bw_scalar": {0x38: 128},
    },
}
BANDWIDTHS_950: dict[str, dict[str, Weights]] = {
    "Memory": {
        "ub_read_bw": {0x56F: 1024},
        "ub_write_bw": {0x570: 1024},
        "l1_read_bw": {0x707: 4096},
        "l1_write_bw": {0x709: 2048},
        "main_mem_read_bw": {0x400: 64},
        "main_mem_write_bw": {0x401: 64},
    },
    "MemoryL0": {
        "l0a_read_bw": {0x304: 4096},
        "l0a_write_bw": {0x703: 4096},
        "l0b_read_bw": {0x306: 2048},
        "l0b_write_bw": {0x705: 2048},
        "l0c_read_bw": {0x712: 2048},
        "l0c_read_bw_cube": {0x30A: 2048},
        "l0c_write_bw_cube": {0x308: 2048},
    },
    "MemoryUB": {
        "ub_read_bw_vector": {0x571: 256},
        "ub_write_bw_vector": {0x572: 256},
        "ub_read_bw_scalar": {0x3: 128},
        "ub_write_bw_scalar": {0x5: 128},
        "fixp2ub_write_bw": {0x70C: 2048},
    },
}
# Sums that a chip uses instead of the general one, provided that their events were collected.
PREFERRED: dict[frozenset[int], dict[str, Weights]] = {
    chips.A910B: {
        "l1_write_bw": {0x32: 1024},
        "l0b_read_bw": {0x21: 4096},
        "l0c_read_bw_cube": {0x28: 8192},
        "l0c_write_bw_cube": {0x2A: 8192},
    },
    chips.A310B: {"ub_read_bw_vector": {0x17F: 256, 0x180: 256}, "ub_write_bw_vector": {0x191: 256}},
    chips.A950: {"ub_read_bw": {0x56F: 1024, 0x571: 256}},
    CHIP_310P: {"vector_fops": {0x4C: 128, 0x4D: 64, 0x4B: 64, 0x4E: 16, 0x4F: 16}},
}

AMOUNTS: dict[str, dict[str, Weights]] = {
    "ArithmeticUtilization": {
        "cube_fops": {0x49: 8192, 0x4A: 16384},
        "vector_fops": {0x4C: 128, 0x4D: 64, 0x4B: 64, 0x4E: 64, 0x4F: 32},
    },
    "L2Cache": {
        "write_cache_hit": _each(0x500),
        "write_cache_miss_allocate": _each(0x502),
        "r0_read_cache_hit": _each(0x504),
        "r0_read_cache_miss_allocate": _each(0x506),
        "r1_read_cache_hit": _each(0x508),
        "r1_read_cache_miss_allocate": _each(0x50A),
    },
    "MemoryAccess": {
        "read_main_memory_datas(KB)": {0x50D: 1 / 8, 0x50E: 1 / 8},
        "write_main_memory_datas(KB)": {0x50C: 1 / 8},
        "GM_to_L1_datas(KB)": {0x32: 1 / 4, 0x206: -1 / 4},
        "L0C_to_L1_datas(KB)": {0x206: 1 / 8},
        "L0C_to_GM_datas(KB)": {0x20C: 1 / 8, 0x206: -1 / 8},
        "GM_to_UB_datas(KB)": {0x3E: 1 / 8},
        "UB_to_GM_datas(KB)": {0x3D: 1 / 8},
    },
}
AMOUNTS_950: dict[str, dict[str, Weights]] = {
    "ArithmeticUtilization": {"cube_fops": {0x323: 8192, 0x324: 16384}},
    "L2Cache": {
        "read_local_l2_hit": _each(0x424),
        "read_local_l2_miss": _each(0x425),
        "read_local_l2_victim": _each(0x426),
        "write_local_l2_hit": _each(0x42A),
        "write_local_l2_miss": _each(0x42B),
        "write_local_l2_victim": _each(0x42C),
    },
}


def metrics(chip: int, metric_set: str, counts: Counts, mhz: float) -> dict[str, Floats]:
    """The metrics whose events were collected, by column name. A set that is not known gives the raw counts."""
    found = {name: values for name, values in _metrics(chip, metric_set, counts, mhz) if values is not None}
    raw = (f"r{event:x}" for event in counts.events)
    return found or {name: counts.counters[row].astype(np.float64) for row, name in enumerate(raw)}


def _metrics(chip: int, metric_set: str, counts: Counts, mhz: float) -> Iterator[tuple[str, Floats | None]]:
    is_950 = chip in chips.A950
    preferred = next((sums for among, sums in PREFERRED.items() if chip in among), {})

    def totals(sets: dict[str, dict[str, Weights]]) -> Iterator[tuple[str, Floats]]:
        for name, weights in sets.get(metric_set, {}).items():
            if (total := counts.total(preferred.get(name, weights), weights)) is not None:
                yield name, total

    if metric_set in PIPE_SETS:
        for pipe, alternatives in _pipes(chip, metric_set).items():
            if (busy := counts.total(*alternatives)) is not None:
                ratio = quotient(busy, counts.cycles)
                yield f"{pipe}_time(us)", ratio * counts.time_us
                yield f"{pipe}_ratio", ratio
        yield "icache_miss_rate", _rate(counts, *((0x35, 0x34) if is_950 else (0x55, 0x54)))
    for name, total in totals(RATIOS_950 if is_950 else RATIOS):
        yield name, quotient(total, counts.cycles)
    if is_950 and metric_set == "ResourceConflictRatio":
        yield "vec_resc_cflt_ratio", _rate(counts, 0x528, 0x502)
    for name, bits in totals(BANDWIDTHS_950 if is_950 else BANDWIDTHS):
        yield f"{name}(GB/s)", _while_moving(name, counts, quotient(bits, counts.cycles) * mhz * 1e6 / 2**33, chip)
    yield from totals(AMOUNTS_950 if is_950 else AMOUNTS)


def _rate(counts: Counts, event: int, per: int) -> Floats | None:
    some, out_of = counts.total(_each(event)), counts.total(_each(per))
    return None if some is None or out_of is None else quotient(some, out_of)


def _while_moving(name: str, counts: Counts, bandwidth: Floats, chip: int) -> Floats:
    """Main memory's bandwidth is taken over the time that its pipe was busy, where that was counted too."""
    pipes = _pipes(chip, PIPE_SETS[0])
    reading, writing = counts.total(*pipes["mte2"]), counts.total(*pipes["mte3"])
    if not name.startswith("main_mem") or reading is None or writing is None:
        return bandwidth
    busy = quotient(reading if "read" in name else writing, counts.cycles)
    return np.where((reading > 0) & (writing > 0), quotient(bandwidth, busy), bandwidth)
