"""A small profiler database with a few rows in every table that is read. Times are ns after `BEGIN`."""

import contextlib
import json
import sqlite3
import struct

BEGIN = 1_750_000_000_000_000_000
NONE = 2**32 - 1
MAIN, WORKER = 700 << 32 | 700, 700 << 32 | 701
ESTIMATE_BITS = struct.unpack("<Q", struct.pack("<d", 1.5))[0]
PARALLEL = {"group_name_3": {"group_name": "tp", "global_ranks": [4, 5]}}
TIMES = {"startNs", "endNs", "timestamp", "timestampNs", "startTimeNs", "endTimeNs", "allocationTime", "releaseTime"}
PLAIN_TEXT = {"NPU_INFO", "HOST_INFO", "META_DATA"}
TENSORS = ("ND", "FLOAT", '"2,3"', "ND", "FLOAT16", '"3"')

TABLES = {
    "SESSION_TIME_INFO": ("startTimeNs, endTimeNs", [(0, 100_000)]),
    "NPU_INFO": ("id, name TEXT", [(2, "Ascend910B")]),
    "RANK_DEVICE_MAP": ("rankId, deviceId", [(5, 2)]),
    "HOST_INFO": ("hostUid TEXT, hostName TEXT", [("77", "node")]),
    "META_DATA": (
        "name TEXT, value TEXT",
        [("SCHEMA_VERSION", "1.1.0"), ("parallel_group_info", json.dumps(PARALLEL))],
    ),
    "STEP_TIME": ("id, startNs, endNs", [(8, 100, 15_000), (9, 15_000, 90_000)]),
    "ENUM_API_TYPE": (
        "id INTEGER PRIMARY KEY, name TEXT",
        [(5000, "runtime"), (10000, "node"), (20000, "acl"), (50001, "op"), (50002, "queue"), (50003, "trace")],
    ),
    "ENUM_MODULE": ("id INTEGER PRIMARY KEY, name TEXT", [(3, "HCCL")]),
    "ENUM_MSTX_EVENT_TYPE": ("id INTEGER PRIMARY KEY, name TEXT", [(0, "marker"), (2, "start/end")]),
    "ENUM_MEMCPY_OPERATION": ("id INTEGER PRIMARY KEY, name TEXT", [(1, "host to device")]),
    "ENUM_HCCL_DATA_TYPE": ("id INTEGER PRIMARY KEY, name TEXT", [(4, "FP32")]),
    "ENUM_HCCL_LINK_TYPE": ("id INTEGER PRIMARY KEY, name TEXT", [(1, "HCCS")]),
    "ENUM_HCCL_TRANSPORT_TYPE": ("id INTEGER PRIMARY KEY, name TEXT", [(0, "SDMA")]),
    "ENUM_HCCL_RDMA_TYPE": ("id INTEGER PRIMARY KEY, name TEXT", [(65535, "INVALID_TYPE")]),
    "PYTORCH_API": (
        "startNs TEXT, endNs TEXT, globalTid, connectionId, name, sequenceNumber, fwdThreadId, inputDtypes,"
        " inputShapes, callchainId, type",
        [
            (900, 4000, MAIN, None, "train.py(9): step", None, None, None, None, None, 50003),
            (1000, 3000, MAIN, 0, "aten::add", 6, 0, "float", "2,3", 0, 50001),
            (1200, 2000, MAIN, 1, "aclnnAdd", -1, 0, None, None, 1, 50001),
            (1300, 1400, MAIN, 2, "Enqueue", None, None, None, None, None, 50002),
            (1500, 2600, WORKER, 3, "Dequeue@aclnnAdd", None, None, None, None, None, 50002),
            (5000, 6000, WORKER, 4, "AddBackward0", 6, 1, None, None, None, 50001),
            (7000, 7500, MAIN, 5, "HcclAllreduce", -1, 0, None, None, None, 50001),
        ],
    ),
    "CONNECTION_IDS": ("id, connectionId", [(0, 900), (1, 11), (2, 800), (3, 800), (4, 900), (5, 13)]),
    "PYTORCH_CALLCHAINS": (
        "id, stack, stackDepth",
        [(1, "b.py(2): g", 0), (0, "a.py(1): f", 1), (0, "b.py(2): g", 0)],
    ),
    "CANN_API": (
        "startNs, endNs, type, globalTid, connectionId INTEGER PRIMARY KEY, name",
        [
            (1600, 2500, 20000, WORKER, 10, "aclnnAdd"),
            (1700, 2400, 10000, WORKER, 11, "launch"),
            (3000, 3100, 10000, WORKER, 12, "launch"),
            (7600, 7700, 10000, WORKER, 13, "launch"),
            (7800, 7900, 5000, WORKER, 14, "MemCopyAsync"),
        ],
    ),
    "OSRT_API": ("name, globalTid, startNs, endNs", [("futex", MAIN, 4100, 4200)]),
    "GC_RECORD": ("startNs, endNs, globalTid", [(4300, 4400, MAIN)]),
    "MSTX_EVENTS": (
        "startNs, endNs, eventType, rangeId, category, message, globalTid, endGlobalTid, domainId, connectionId",
        [
            (950, 8000, 2, 1, None, "forward", MAIN, MAIN, "model", 4_000_000_001),
            (8100, 8100, 0, None, None, "checkpoint", MAIN, None, 65535, NONE),
        ],
    ),
    "TASK": (
        "startNs, endNs, deviceId, connectionId, globalTaskId, globalPid, taskType, contextId, streamId, taskId,"
        " modelId",
        [
            (10_000, 14_000, 2, 11, 0, 700, "KERNEL_AIVEC", NONE, 3, 40, 17),
            (20_000, 23_000, 2, 12, 1, 700, "KERNEL_SIMT", NONE, 3, 41, 17),
            (22_000, 24_000, 2, 13, 2, 700, "FFTS_PLUS", 0, 10, 7, NONE),
            (24_000, 27_000, 2, 13, 3, 700, "FFTS_PLUS", 1, 10, 7, NONE),
            (30_000, 32_000, 2, 14, 4, 700, "MEMCPY_ASYNC", NONE, 3, 42, 17),
            (9000, 29_000, 2, 4_000_000_001, 5, 700, "MsTx", NONE, 3, 43, NONE),
            (21_000, 21_500, 2, -1, 6, 700, "KERNEL_AICPU", NONE, 10, 6, NONE),
        ],
    ),
    "COMPUTE_TASK_INFO": (
        "name, globalTaskId INTEGER PRIMARY KEY, blockNum, mixBlockNum, taskType, opType, inputFormats,"
        " inputDataTypes, inputShapes, outputFormats, outputDataTypes, outputShapes, attrInfo, gridDim, blockDim",
        [
            ("aclnnAdd_Add", 0, 40, 0, "AI_VECTOR_CORE", "Add", *TENSORS, "N/A", None, None),
            ("scatter", 1, 8, 16, "AI_CORE", "Scatter", *TENSORS, "N/A", "8,1,1", "32,1,1"),
        ],
    ),
    "COMMUNICATION_SCHEDULE_TASK_INFO": (
        "name, globalTaskId INTEGER PRIMARY KEY, taskType, opType",
        [("allreduceAicpuKernel", 6, "AI_CPU", "allreduceAicpuKernel")],
    ),
    "TASK_PMU_INFO": (
        "globalTaskId, name, value NUMERIC",
        [(0, "aiv_vec_time", 1.25), (1, "aiv_vec_time", 0), (0, "aiv_total_cycles", 7200), (1, "aiv_total_cycles", 9)],
    ),
    "MEMCPY_INFO": ("globalTaskId, size, memcpyOperation", [(4, 1000, 1)]),
    "COMMUNICATION_OP": (
        "opName, startNs, endNs, connectionId, groupName, opId INTEGER PRIMARY KEY, relay, retry, dataType, algType,"
        " count, opType",
        [("hcom_allReduce__3_0_1", 22_000, 27_000, 13, "group_name_3", 1, 0, 1, 4, "MESH", 64, "hcom_allReduce_")],
    ),
    "COMMUNICATION_TASK_INFO": (
        "name, globalTaskId, taskType, planeId, groupName, notifyId, rdmaType, srcRank, dstRank, transportType, size,"
        " dataType, linkType, opId, bandwidth NUMERIC",
        [
            ("hcom_allReduce__3_0_1", 2, "Memcpy", 0, "group_name_3", 2**63 - 1, 65535, 0, 1, 0, 256, 4, 1, 1, 2.5),
            ("hcom_allReduce__3_0_1", 3, "Notify_Wait", 1, "group_name_3", 56, 65535, 1, NONE, 0, 0, 4, 1, 1, 0),
        ],
    ),
    "CCU": (
        "deviceId, globalTaskId, name, startNs, endNs, args",
        [(2, 9, "LoopGroup", 40_000, 41_000, '["Die Id", "1"]')],
    ),
    "DPU_TASK": (
        "dpuDeviceId, globalTid, startNs, endNs, globalTaskId, streamId, taskId, opName, args",
        [
            (1, 700, 50_000, 51_000, 20, 4, 70_000, "Write", f'["Duration Estimated(us)", {ESTIMATE_BITS}]'),
            (0, 700, 52_000, 53_000, 21, 2, 1, "dpu_kernel", '["Task Id", 1, "Task Type", "AI_CPU"]'),
        ],
    ),
    "MEMORY_RECORD": (
        "component, timestamp, totalAllocated, totalReserved, totalActive, streamPtr, deviceId",
        [("PTA", 1100, 2**20, 2**22, 2**21, 99, 2), ("PTA", 2900, 0, 2**22, 0, None, 2)],
    ),
    "OP_MEMORY": (
        "name, size, allocationTime, releaseTime, activeReleaseTime, duration, activeDuration,"
        " allocationTotalAllocated, allocationTotalReserved, allocationTotalActive, releaseTotalAllocated,"
        " releaseTotalReserved, releaseTotalActive, streamPtr, deviceId",
        [("aten::add", 2**20, 1100, None, None, None, None, 2**20, 2**22, 2**21, None, None, None, 99, 2)],
    ),
    "NPU_MODULE_MEM": ("moduleId, timestampNs, totalReserved, deviceId", [(3, 500, 2**28, 2), (99, 500, 1, 2)]),
    "NPU_MEM": ("type, ddr, hbm, timestampNs, deviceId", [("app", 1, 2**30, 600, 2), ("device", 0, 2**31, 600, 2)]),
    "HBM": (
        "deviceId, timestampNs, bandwidth, hbmId, type",
        [(2, 1000, 5, 1, "write"), (2, 1000, 6, 0, "read"), (2, 2000, 7, 1, "write")],
    ),
    "LLC": ("deviceId, llcId, timestampNs, hitRate REAL, throughput, mode", [(2, 0, 1000, 85.1, 12, "read")]),
    "AICORE_FREQ": ("deviceId, timestampNs, freq", [(2, 100_000, 1650), (2, 0, 1800)]),
    "DDR": ("deviceId, timestampNs, read, write", [(2, 1000, 1, 2)]),
    "HCCS": ("deviceId, timestampNs, txThroughput, rxThroughput", [(2, 1000, 3, 4)]),
    "QOS": ("deviceId, eventName, bandwidth, timestampNs", [(2, "QoS 0:OTHERS", 8, 1000)]),
    "SAMPLE_PMU_TIMELINE": (
        "deviceId, timestampNs, totalCycle, usage, freq, coreId, coreType",
        [(2, 1000, 900, 0.5, 1800, 3, "AIC")],
    ),
    "CPU_USAGE": ("timestampNs, cpuId, usage", [(1000, 4, 12.5)]),
    "HOST_MEM_USAGE": ("timestampNs, usage", [(1000, 40)]),
    "HOST_DISK_USAGE": ("timestampNs, usage", [(1000, 41)]),
    "HOST_NETWORK_USAGE": ("timestampNs, usage", [(1000, 42)]),
}


def write_database(folder, name="ascend_pytorch_profiler_5.db", *, sql="", tables=TABLES):
    """Write the tables, with texts replaced by their ids in STRING_IDS, then run `sql` on them."""
    folder.mkdir(parents=True, exist_ok=True)
    strings = {}

    def stored(table, column, value):
        if isinstance(value, str) and table not in PLAIN_TEXT and not table.startswith("ENUM"):
            return strings.setdefault(value, len(strings))
        return BEGIN + value if column in TIMES and value is not None else value

    with contextlib.closing(sqlite3.connect(folder / name)) as db, db:
        for table, (declaration, rows) in tables.items():
            columns = [column.split()[0] for column in declaration.split(",")]
            db.execute(f"CREATE TABLE {table} ({declaration})")
            values = [[stored(table, *cell) for cell in zip(columns, row, strict=True)] for row in rows]
            db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", values)
        db.execute("CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT)")
        db.executemany("INSERT INTO STRING_IDS (value, id) VALUES (?, ?)", strings.items())
        db.executescript(sql)
    return folder / name
