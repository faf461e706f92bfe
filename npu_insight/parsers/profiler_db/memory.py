"""The memory tables: an allocator's blocks and totals, the process's total, and CANN's components."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_coded, to_table, to_texts
from npu_insight.arrays.joins import take
from npu_insight.arrays.types import Ints
from npu_insight.parsers.allocations import pair_requests
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db.columns import Columns, nullable, select
from npu_insight.parsers.profiler_db.database import Database, MissingColumn, open_database
from npu_insight.parsers.profiler_db.pages import NULL
from npu_insight.storage.table import Table
from npu_insight.storage.tables.memory import ALLOCATIONS, MEMORY_RECORDS, MODULE_MEMORY, PRECISION, Precision
from npu_insight.storage.writer import StoreWriter

_TOTALS = ("Allocated", "Reserved", "Active")
_ALLOCATION_TIMES = {
    "allocated_at": "allocationTime",
    "released_at": "releaseTime",
    "active_released_at": "activeReleaseTime",
    "duration": "duration",
    "active_duration": "activeDuration",
}
_ALLOCATION_SIZES = {"size": "size"} | {
    f"{moment}_{total.lower()}": f"{moment}Total{total}" for moment in ("allocation", "release") for total in _TOTALS
}
_RECORD_SIZES = {total.lower(): f"total{total}" for total in _TOTALS}


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    readers: dict[Table, Callable[[Database], Iterator[pa.Table]]] = {
        ALLOCATIONS: _allocations,
        MEMORY_RECORDS: _records,
        MODULE_MEMORY: _modules,
    }
    out.put_document(PRECISION, Precision(size_digits=2, process_time_digits=2, process_on_run_clock=True))
    with open_database(job, out.health, context) as database:
        if session := database.session():
            out.cover(*session)
        for table, read in readers.items():
            try:
                for rows in filter(len, read(database)):
                    out.append(table, rows.append_column("device_id", database.device_ids(len(rows))))
            except MissingColumn as error:
                out.fail(table, str(error))


def _allocations(database: Database) -> Iterator[pa.Table]:
    numbers = _ALLOCATION_TIMES | _ALLOCATION_SIZES
    sizes = " ".join(_ALLOCATION_SIZES.values())
    rows = database.read_device("OP_MEMORY", "name size", " ".join([*numbers.values(), "streamPtr"]), sizes)
    columns = {name: nullable(rows[source]) for name, source in numbers.items()}
    yield to_table(name=database.strings.array(rows["name"]), stream=_streams(rows["streamPtr"]), **columns)
    yield _engine_allocations(database)


def _records(database: Database) -> Iterator[pa.Table]:
    sizes = " ".join(_RECORD_SIZES.values())
    rows = database.read_device("MEMORY_RECORD", "component timestamp", f"{sizes} streamPtr", sizes)
    yield to_table(
        component=database.strings.array(rows["component"]),
        time=rows["timestamp"],
        stream=_streams(rows["streamPtr"]),
        **{name: nullable(rows[source]) for name, source in _RECORD_SIZES.items()},
    )
    rows = _engine_requests(database)
    yield to_table(
        component=database.strings.array(rows["component"]),
        time=rows["timestampNs"],
        allocated=nullable(rows["totalAllocate"]),
        reserved=nullable(rows["totalReserve"]),
    )
    rows = database.read_device("NPU_MEM", "type timestampNs ddr hbm", reals="ddr hbm")
    rows = select(rows, database.strings.test(rows["type"], lambda kind: kind.lower() == "app"))
    count = len(rows["type"])
    yield to_table(
        component=to_coded(np.zeros(count, np.int32), ["APP"]),
        time=rows["timestampNs"],
        stream=to_coded(np.zeros(count, np.int32), [""]),
        allocated=np.zeros(count),
        reserved=rows["ddr"] + rows["hbm"],
        active=np.zeros(count),
    )


def _engine_requests(database: Database) -> Columns:
    """The graph engine's allocations and releases. A framework's own tables already include them."""
    table = "" if database.has("MEMORY_RECORD") or database.has("OP_MEMORY") else "NPU_OP_MEM"
    sizes = "size totalAllocate totalReserve"
    return database.read_device(table, "operatorName addr type timestampNs", f"component {sizes}", sizes)


def _engine_allocations(database: Database) -> pa.Table:
    rows = _engine_requests(database)
    time, allocates = rows["timestampNs"], database.strings.test(rows["type"], "allocate".__eq__)
    first, last = pair_requests(rows["operatorName"], rows["addr"], time, allocates)
    totals = {"allocated": rows["totalAllocate"], "reserved": rows["totalReserve"]}
    return to_table(
        name=database.strings.array(rows["operatorName"][first]),
        size=nullable(rows["size"][first]),
        allocated_at=time[first],
        released_at=nullable(take(time, last, NULL)),
        duration=nullable(time[last] - time[first], last < 0),
        **{f"allocation_{name}": nullable(total[first]) for name, total in totals.items()},
        **{f"release_{name}": nullable(take(total, last, np.nan)) for name, total in totals.items()},
    )


def _modules(database: Database) -> Iterator[pa.Table]:
    rows = database.read_device("NPU_MODULE_MEM", "moduleId timestampNs totalReserved", reals="totalReserved")
    names = database.dictionary("ENUM_MODULE")
    numbers, codes = np.unique(rows["moduleId"], return_inverse=True)
    components = to_coded(codes.astype(np.int32), [names.text(number) or str(number) for number in numbers.tolist()])
    yield to_table(component=components, time=rows["timestampNs"], reserved=rows["totalReserved"])


def _streams(addresses: Ints) -> pa.Array:
    coded = nullable(addresses).dictionary_encode(null_encoding="encode")
    texts = ["" if address is None else str(address) for address in coded.dictionary.to_pylist()]
    return pa.DictionaryArray.from_arrays(coded.indices, to_texts(texts))
