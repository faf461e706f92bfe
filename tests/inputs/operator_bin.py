"""Builds `visualize_data.bin` files as msprof op writes them."""

import json
import struct

SOURCE = "/src/add.cpp"
TEXT = "void add() {\n    copy_in();\n    compute();\n    copy_out();\n}\n"
CORES = ["core0.veccore0", "core0.veccore1"]
MHZ = 1000


def block(kind, content, path=None, version=0x5A):
    if not isinstance(content, bytes):
        content = json.dumps(content, separators=(",", ":")).encode()
    padding = -len(content) % 4
    header = struct.pack("<QBBBB", len(content) + padding, kind, padding, version, 0x5A)
    return header + (path.encode().ljust(4096, b"\0") if path else b"") + content + bytes(padding)


def write(folder, *blocks):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "visualize_data.bin").write_bytes(b"".join(blocks))
    return folder / "visualize_data.bin"


def instructions_block(rows, types=None, cores=CORES):
    """Without `types`, in the 2024 layout."""
    if types is None:
        return block(4, {"Cores": cores, "Instructions": rows})
    declared = {"Instructions": {"Address": 3, **types}}
    return block(4, {"Cores": cores, "Instructions": rows, "Instructions Dtype": declared}, version=0)


def lines_block(files, types=None, cores=CORES):
    content = {"Cores": cores, "Files": [{"Source": source, "Lines": lines} for source, lines in files.items()]}
    return block(3, content | ({"Files Dtype": {"Lines": {"Address Range": 0, "Line": 1, **types}}} if types else {}))


def simulator_blocks(cycles=((100, 300), (50, 50), (0, 20)), *, text=TEXT, first_line=2, declared=True, slices=None):
    """Three lines of one instruction each, with their cycles on two cores. A slice is (core, pipe, name, µs, µs)."""
    kinds = [("MTE2", "MOV_OUT_TO_UB"), ("VECTOR", "VADD"), ("MTE3", "MOV_UB_TO_OUT")]
    rows, lines = [], []
    for index, ((pipe, name), counts) in enumerate(zip(kinds, cycles, strict=True)):
        address, line = hex(0x1000 + 4 * index), first_line + index
        costs = {"Cycles": list(counts), "Instructions Executed": [int(n > 0) for n in counts]}
        rows.append(
            {"Address": address, "AscendC Inner Code": f"{SOURCE}:{line}", "Pipe": pipe, "Source": name} | costs
        )
        lines.append({"Line": line, "Address Range": [[address, address]]} | costs)
    counts = {"Cycles": 1, "Instructions Executed": 1}
    events = [
        {"ph": "X", "pid": core, "tid": pipe, "name": name, "ts": start, "dur": duration, "args": {}}
        for core, pipe, name, start, duration in slices or ()
    ]
    return [
        block(1, text.encode(), SOURCE),
        block(2, {"profilingType": "op", "traceEvents": events}) if events else b"",
        lines_block({SOURCE: lines}, counts if declared else None),
        instructions_block(rows, counts | {"AscendC Inner Code": 3, "Pipe": 3, "Source": 3} if declared else None),
    ]


def roofline_block(performance=2.0, intensity=4.0, bandwidth=1.0, peak=10.0):
    roof = {"bw": bandwidth, "bw_name": "GM Read + Write", "computility": peak, "computility_name": "Vec_FP32"}
    roof |= {"point": [intensity, performance], "ratio": f"{performance / min(peak, intensity * bandwidth):.6f}"}
    return block(13, {"advice": "memory bound", "multiple_rooflines": [{"title": "GM/L2", "rooflines": [roof]}]})


def core_load_block(op_type, cores):
    """`cores` maps a core's id to its parts, each (type, id, cycles)."""
    details = [
        {
            "core_id": core,
            "core_detail": [
                {"subcore_type": kind, "subcore_id": str(number), "cycles": str(cycles)}
                | {"throughput": "5", "L2cache_hit_rate": "90.500000"}
                for kind, number, cycles in parts
            ],
        }
        for core, parts in cores.items()
    ]
    return block(12, {"advice": "", "op_type": op_type, "soc": "Ascend910B4", "op_detail": details})


def vector_blocks(
    durations=(100.0,) * 40,
    *,
    name="add",
    duration=None,
    vector=70_000,
    scalar=5_000,
    mte2=60_000,
    mte3=10_000,
    transfers=100,
    requests=12_800,
    hits=900,
    misses=100,
    conflicts=0,
    peak="25.000000",
    frequency=MHZ,
):
    """A vector kernel with blocks of these durations in µs. At 1,000 MHz, a pipe's 1,000 cycles are 1 µs."""
    ids = [str(index) for index in range(len(durations))]
    totals = [round(us * frequency) for us in durations]
    rows = [{"value": [i, "vector", f"{us:.6f}"]} for i, us in zip(ids, durations, strict=True)]
    grid = {"head_name": ["Block ID", "Core Type", "Duration (μs)"], "size": [len(ids) + 1, 3], "row": rows}
    info = {"name": name, "soc": "Ascend910B4", "op_type": "vector", "block_dim": str(len(ids)), "mix_block_dim": ""}
    info |= {"duration": duration or max(durations), "device_id": "0", "pid": "7", "advice": [], "block_detail": grid}
    info |= {"cur_freq": str(frequency), "rated_freq": str(MHZ)}
    counters = {
        "Vector All Active": 5000,
        "Vector Bank Group Conflict Block": conflicts,
        "Vector Bank Conflict Block": 0,
    }
    chart, table, graphs, tables = [], [], [], []
    for i, total in zip(ids, totals, strict=True):
        place, share = {"block_id": i, "block_type": "vector"}, 100 * vector / total
        chart.append(place | {"name": "Vector All Active", "unit": 3, "value": share, "origin_value": float(vector)})
        table += [place | {"name": key, "unit": 1, "value": str(value)} for key, value in counters.items()]
        rate = requests * 128 / 2**30 / (total / frequency / 1e6)
        path = {
            "memory_path": 12,
            "display": 1,
            "request": str(requests),
            "bandwidth": f"{rate:.6f}",
            "peak_ratio": peak,
        }
        cache = [str(hits), str(misses), str(hits + misses), f"{100 * hits / max(1, hits + misses):.6f}"]
        graphs.append(
            {"core_no": i, "op_type": "vector", "soc": "910B", "advice": ["slow", "slow"], "memory_unit": [path]}
            | {"L2cache": dict(zip(("hit", "miss", "total_request", "hit_ratio"), cache, strict=True))}
            | {"Vector": {"cycle": vector, "total_cycles": total, "ratio": share}}
        )
        pipes = {"MTE2": (transfers, mte2), "MTE3": (10, mte3), "Scalar": (0, scalar)}
        activity = {pipe: [str(n), str(busy), "0", f"{100 * busy / total:.6f}"] for pipe, (n, busy) in pipes.items()}
        grids = [
            _grid("Cache", ["hit", "miss", "total", "hit rate(%)"], {"L2 Cache Read": cache, "L2 Cache Total": cache}),
            _grid("Pipe", ["instructions", "cycle", "wait cycles", "active rate(%)"], activity),
        ]
        tables.append({"block_id": i, "table_op_type": "vector", "advice": [], "table_detail": grids})
    return [
        block(5, info),
        block(6, {"advice": [], "subblock_detail": chart}),
        block(7, {"advice": [], "subblock_detail": table}),
        block(8, {"core_memory_map": graphs}),
        block(9, {"table_per_block": tables}),
    ]


def _grid(name, columns, rows):
    cells = [{"name": row, "value": values} for row, values in rows.items()]
    return {"table_name": name, "header_name": ["", *columns], "size": [len(rows), len(columns)], "row": cells}
