"""Write a large, seeded PyTorch profiler database for the import benchmark.

One training step is invented, or taken from the database given by --source, and repeated.
"""

import argparse
import random
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

BEGIN = 1_750_000_000_000_000_000
NONE = 2**32 - 1
MAIN_THREAD, LAUNCH_THREAD = 4000 << 32 | 4000, 4000 << 32 | 4001
SCHEMA = {
    "STRING_IDS": "id INTEGER PRIMARY KEY, value TEXT",
    "SESSION_TIME_INFO": "startTimeNs, endTimeNs",
    "NPU_INFO": "id, name TEXT",
    "HOST_INFO": "hostUid TEXT, hostName TEXT",
    "META_DATA": "name TEXT, value TEXT",
    "RANK_DEVICE_MAP": "rankId, deviceId",
    "ENUM_API_TYPE": "id INTEGER PRIMARY KEY, name TEXT",
    "ENUM_MODULE": "id INTEGER PRIMARY KEY, name TEXT",
    "PYTORCH_API": "startNs TEXT, endNs TEXT, globalTid, connectionId, name, sequenceNumber, "
    "fwdThreadId, inputDtypes, inputShapes, callchainId, type",
    "PYTORCH_CALLCHAINS": "id, stack, stackDepth",
    "CONNECTION_IDS": "id, connectionId",
    "CANN_API": "startNs, endNs, type, globalTid, connectionId INTEGER PRIMARY KEY, name",
    "TASK": "startNs, endNs, deviceId, connectionId, globalTaskId, globalPid, taskType, "
    "contextId, streamId, taskId, modelId",
    "COMPUTE_TASK_INFO": "name, globalTaskId INTEGER PRIMARY KEY, blockDim, mixBlockDim, "
    "taskType, opType, inputFormats, inputDataTypes, inputShapes, outputFormats, "
    "outputDataTypes, outputShapes, attrInfo",
    "TASK_PMU_INFO": "globalTaskId, name, value NUMERIC",
    "COMMUNICATION_OP": "opName, startNs, endNs, connectionId, groupName, "
    "opId INTEGER PRIMARY KEY, relay, retry, dataType, algType, count, opType",
    "COMMUNICATION_TASK_INFO": "name, globalTaskId, taskType, planeId, groupName, notifyId, "
    "rdmaType, srcRank, dstRank, transportType, size, dataType, linkType, opId",
    "MEMORY_RECORD": "component, timestamp, totalAllocated, totalReserved, totalActive, streamPtr, deviceId",
    "OP_MEMORY": "name, size, allocationTime, releaseTime, activeReleaseTime, duration, "
    "activeDuration, allocationTotalAllocated, allocationTotalReserved, allocationTotalActive, "
    "releaseTotalAllocated, releaseTotalReserved, releaseTotalActive, streamPtr, deviceId",
    "NPU_MODULE_MEM": "moduleId, timestampNs, totalReserved, deviceId",
    "HBM": "deviceId, timestampNs, bandwidth, hbmId, type",
}
OPERATORS = ["Conv2D", "MatMul", "Relu", "MaxPool", "Cast", "Add", "Mul", "Empty", "Softmax"]
PIPES = [f"{core}_{pipe}" for core in ("aic", "aiv") for pipe in ("mac", "vec", "mte1", "mte2")]
METRICS = [f"{pipe}_{unit}" for pipe in PIPES for unit in ("time", "ratio", "cycles")]
TIMES = {"startNs", "endNs", "timestamp", "timestampNs"}
TIMES |= {"allocationTime", "releaseTime", "activeReleaseTime"}
IDS = {"connectionId", "globalTaskId", "opId", "callchainId"}
OWN_IDS = {"CONNECTION_IDS", "PYTORCH_CALLCHAINS", "STEP_TIME"}


class Step:
    """The rows of one invented training step."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.rows: dict[str, list[tuple[object, ...]]] = defaultdict(list)
        self.strings: dict[str, int] = {}

    def text(self, value: str) -> int:
        return self.strings.setdefault(value, len(self.strings))

    def add(self, table: str, *row: object) -> int:
        self.rows[table].append(row)
        return len(self.rows[table]) - 1

    def call(self, start: int, end: int, thread: int, name: str, kind: int, link: int = -1) -> None:
        own = None
        if link >= 0:
            own = self.add("CONNECTION_IDS", len(self.rows["CONNECTION_IDS"]), link)
        details: tuple[object, ...] = (None,) * 5
        if kind == 50001:
            chain = len(self.rows["PYTORCH_API"])
            for depth in range(5):
                line = self.text(f"model.py({self.rng.randrange(8) + depth * 40}): forward")
                self.add("PYTORCH_CALLCHAINS", chain, line, depth)
            details = (chain, 0, self.text("float;float"), self.text("32,64;64"), chain)
        self.add("PYTORCH_API", start, end, thread, own, self.text(name), *details, kind)

    def launch(self, now: int, operator: str) -> int:
        """Add the host's calls for one operator, and return their connection id."""
        link = len(self.rows["CANN_API"]) + 2
        self.call(now, now + 9000, MAIN_THREAD, f"model.py(7): {operator.lower()}", 50003)
        self.call(now + 10, now + 8900, MAIN_THREAD, "module.py(90): _call_impl", 50003)
        self.call(now + 100, now + 8000, MAIN_THREAD, f"aten::{operator.lower()}", 50001)
        self.call(now + 200, now + 900, MAIN_THREAD, "empty_tensor", 50001)
        self.call(now + 1000, now + 7000, MAIN_THREAD, f"aclnn{operator}", 50001, link)
        self.call(now + 2000, now + 3000, MAIN_THREAD, "Enqueue", 50002, 10_000 + link)
        self.call(now + 4000, now + 9000, LAUNCH_THREAD, f"Dequeue@{operator}", 50002, 10_000 + link)
        calls = [(20000, f"aclnn{operator}"), (5000, "KernelLaunch"), (10000, "launch")]
        for index, (level, name) in enumerate(calls):
            span = (now + 4100 + index * 100, now + 8000 - index * 100)
            self.add("CANN_API", *span, level, LAUNCH_THREAD, link - 2 + index, self.text(name))
        return link

    def task(self, start: int, end: int, link: int, kind: str, stream: int) -> int:
        task = len(self.rows["TASK"])
        row = (start, end, 0, link, task, 4000, self.text(kind), NONE, stream, task, NONE)
        return self.add("TASK", *row)

    def compute(self, now: int) -> None:
        rng, operator = self.rng, self.rng.choice(OPERATORS)
        link = self.launch(now, operator)
        task = self.task(now + 9000, now + rng.randrange(10_000, 19_000), link, "KERNEL_AIVEC", 2)
        shape = f'"{rng.choice([8, 32])},{rng.choice([64, 256, 1024])}"'
        tensors = [self.text(value) for value in ("ND", "FLOAT", shape)] * 2
        name, core = self.text(f"aclnn{operator}_{operator}"), self.text("AI_VECTOR_CORE")
        row = (name, task, 40, 0, core, self.text(operator), *tensors, self.text(""))
        self.add("COMPUTE_TASK_INFO", *row)
        for metric in METRICS:
            self.add("TASK_PMU_INFO", task, self.text(metric), round(rng.random() * 50, 3))

    def communicate(self, now: int) -> None:
        link, op = self.launch(now, "AllReduce"), len(self.rows["COMMUNICATION_OP"])
        name, group = self.text(f"hcom_allReduce__100_{op}_1"), self.text("100")
        details = (0, 0, 4, self.text("MESH"), 4096, self.text("hcom_allReduce_"))
        self.add("COMMUNICATION_OP", name, now + 9000, now + 49_000, link, group, op, *details)
        for index in range(40):
            start = now + 9000 + index * 1000
            task = self.task(start, start + 900, link, "FFTS_PLUS", 4)
            row = (name, task, self.text("Memcpy"), index % 4, group, 0, 0, 0, 1, 0, 4096, 4, 1, op)
            self.add("COMMUNICATION_TASK_INFO", *row)

    def memory(self, now: int) -> None:
        size = self.rng.randrange(1, 4000) * 512
        totals = (2**30 + size, 2**31, 2**30 + size)
        life = (now, now + 5000, now + 5000, 5000, 5000)
        self.add("OP_MEMORY", self.text("aten::empty"), size, *life, *totals, *totals, 7, 0)
        for time in (now, now + 5000):
            for component in ("PTA", "PTA+GE"):
                self.add("MEMORY_RECORD", self.text(component), time, *totals, 7, 0)
        for module in range(4):
            self.add("NPU_MODULE_MEM", module, now, size * 100 * module, 0)
            self.add("HBM", 0, now, self.rng.randrange(10**9), module, self.text("read"))


def invent(db: sqlite3.Connection, rng: random.Random, operators: int = 400) -> None:
    step = Step(rng)
    for index in range(operators):
        now = BEGIN + (index + 1) * 12_000
        (step.communicate if index % 40 == 39 else step.compute)(now)
        if index % 2:
            step.memory(now)
    levels = {5000: "runtime", 10000: "node", 20000: "acl", 50001: "op", 50002: "queue"}
    step.rows |= {
        "SESSION_TIME_INFO": [(BEGIN, BEGIN + (operators + 6) * 12_000)],
        "NPU_INFO": [(0, "Ascend910B")],
        "HOST_INFO": [("1", "host")],
        "META_DATA": [("SCHEMA_VERSION", "1.0.0")],
        "RANK_DEVICE_MAP": [(0, 0)],
        "ENUM_API_TYPE": [*levels.items(), (50003, "trace")],
        "ENUM_MODULE": [*enumerate(["SLOG", "HCCL", "RUNTIME", "APP"])],
        "STRING_IDS": [(number, text) for text, number in step.strings.items()],
    }
    for table, rows in step.rows.items():
        db.execute(f"CREATE TABLE {table} ({SCHEMA[table]})")
        db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
    db.execute("CREATE INDEX TaskIndex ON TASK (startNs, globalTaskId)")


def id_columns(db: sqlite3.Connection) -> dict[str, tuple[list[str], set[str]]]:
    """Each table's columns, and those of them that hold ids."""
    found = {}
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
        found[table] = names, set(names) & (IDS | {"id"} if table in OWN_IDS else IDS)
    return found


def largest_ids(db: sqlite3.Connection) -> list[int | None]:
    columns = [(table, name) for table, (_, ids) in id_columns(db).items() for name in ids]
    return [
        db.execute(f"SELECT max({name}) FROM {table} WHERE {name} < {NONE}").fetchone()[0] for table, name in columns
    ]


def repeat(db: sqlite3.Connection, rng: random.Random, steps: int) -> None:
    """Append copies of every timed or linked row, each copy later and with ids of its own."""
    (period,) = db.execute("SELECT endTimeNs - startTimeNs FROM SESSION_TIME_INFO").fetchone()
    stride = 1 + max(value or 0 for value in largest_ids(db))
    shifts = [(n * (period + 1000) + rng.randrange(1000), n * stride) for n in range(1, steps)]
    for table, (names, ids) in id_columns(db).items():
        if not (TIMES | ids) & set(names):
            continue
        moved = {name: f"{name} + ?1" for name in TIMES}
        moved |= {name: f"iif({name} IN (-1, {NONE}), {name}, {name} + ?2)" for name in ids}
        columns = ", ".join(moved.get(name, name) for name in names)
        db.execute(f"CREATE TEMP TABLE step AS SELECT * FROM {table}")
        db.executemany(f"INSERT INTO {table} SELECT {columns} FROM step WHERE ?2", shifts)
        db.execute("DROP TABLE step")
    name_collectives(db)
    db.execute("UPDATE SESSION_TIME_INFO SET endTimeNs = endTimeNs + ?", [(steps - 1) * (period + 2000)])


def name_collectives(db: sqlite3.Connection) -> None:
    """Number the communication operators through all steps, as HCCL does: hcom_allReduce__865_NUMBER_1."""
    if "COMMUNICATION_OP" not in id_columns(db):
        return
    (first,) = db.execute("SELECT max(id) + 1 FROM STRING_IDS").fetchone()
    query = "SELECT op.rowid, value FROM COMMUNICATION_OP op JOIN STRING_IDS ON id = opName ORDER BY startNs"
    for number, (row, name) in enumerate(db.execute(query).fetchall()):
        db.execute("INSERT INTO STRING_IDS VALUES (?, ?)", (first + number, f"{name.rsplit('_', 2)[0]}_{number}_1"))
        db.execute("UPDATE COMMUNICATION_OP SET opName = ? WHERE rowid = ?", (first + number, row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder, named like train_ascend_pt")
    parser.add_argument("--source", type=Path, help="a small profiler database to enlarge")
    parser.add_argument("--steps", type=int, default=300, help="300 give about 2.2M events")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    target = args.out / "ASCEND_PROFILER_OUTPUT" / "ascend_pytorch_profiler_0.db"
    target.parent.mkdir(parents=True)
    rng = random.Random(args.seed)
    if args.source:
        shutil.copyfile(args.source, target)
    with closing(sqlite3.connect(target)) as db, db:
        if not args.source:
            invent(db, rng)
        repeat(db, rng, args.steps)


if __name__ == "__main__":
    main()
