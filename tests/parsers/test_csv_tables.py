import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.errors import InputError
from npu_insight.parsers.csv_tables.header import CellKind, Field, Need
from npu_insight.parsers.csv_tables.reader import read_table
from npu_insight.storage.health import Health
from npu_insight.storage.tables.kernels import KERNELS
from npu_insight.storage.tables.memory import ALLOCATIONS, MEMORY_RECORDS, STATIC_MEMORY
from tests.inputs.csv_tables import EPOCH_NS, RECORD_HEADER, STATIC_HEADER, at, export

FIELDS = (
    Field("name", ("Name", "Op Name"), need=Need.COLUMN),
    Field("time", ("Time",), CellKind.INSTANT, Need.VALUE),
    Field("size", ("Size",), CellKind.SIZE),
)
HEADER = "Name,Time(us),Size(KB)\n"
CLEAN = HEADER + '"a,b",1736412474730135.222\t,1234.5\nc,1736412474730136.001\t,\n'
ROWS = [
    {"name": "a,b", "time": 1736412474730135222, "size": 1264128.0},
    {"name": "c", "time": 1736412474730136001, "size": None},
]


def read(folder, *texts):
    paths, health = [folder / f"table{number}.csv" for number in range(len(texts))], Health()
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(paths, FIELDS, health).to_pylist(), health


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,\r\n\r\n   \r\n",
        CLEAN.replace("\n", "\r").rstrip(),
        "Exported today\n\n" + CLEAN,
        CLEAN.replace(HEADER, " OP NAME ,time (US),size(kb)\n"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        'Size(B),Note,Time(ns),Name\n1264128,x,1736412474730135222,"a,b"\nN/A ,y,1736412474730136001, c\n',
        "sep=;\nName;Time(ms);Size(KB)\na,b;1736412474730,135222;1.234,5\nc;1736412474730,136001;\n",
        "Name\tTime(us)\tSize(KB)\na,b\t1736412474730135.2220001\t1.2345e3\nc\t1.736412474730136001E15\t\n",
        'Time(us), Name, Size(KB)\n1736412474730135.222, "a,b", 1234.5\n1736412474730136.001, c, \n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == (ROWS, Health())


def test_slices_are_joined_whatever_their_columns(tmp_path):
    rows, _ = read(tmp_path, CLEAN, HEADER, "Time(us),Name\n7,d\n")
    assert rows == [*ROWS, {"name": "d", "time": 7000, "size": None}]


@pytest.mark.parametrize(
    "row", ["x,soon,1", "x,,1", "x,5,inf", "x,5,#DIV/0!", "x,1e99,1", "x,-5,1", 'x,5,"1,234"', "x,5", "Total,5,1"]
)
def test_an_unreadable_row_is_skipped_and_counted(tmp_path, row):
    rows, health = read(tmp_path, CLEAN + row)
    assert rows == ROWS
    assert health.remarks["unreadable rows of table0.csv skipped"].count == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("Name,Size(KB)\na,1\n", "has no column 'Time'"),
        ("Name,Time\na,1\n", "needs one of these units"),
        ("Name,name,Time(us)\na,b,1\n", "two columns named 'Name'"),
        (HEADER + "a,noon,1\n", "no readable row"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode() + b"x,1,1\n" * 30 + b"\xe9,1,1\n", "not UTF-8"),
        pytest.param(CLEAN + "x" * (3 << 20) + ",1,1\n", "rows under 1 MB", id="long row"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"table0.csv.*{cause}"):
        read(tmp_path, text)


def test_times_that_a_spreadsheet_rounded_are_reported(tmp_path):
    _, health = read(tmp_path, HEADER + "a,1.73641E+15,1\nb,1.73641E+15,1\n")
    assert "a spreadsheet may have rounded it" in health.lines()[0]


NAMES = st.text('ab ,;"\né中', max_size=6).map(str.strip)


@given(st.lists(st.tuples(NAMES, st.integers(0, 2**61), st.integers(0, 2**40))), st.permutations(range(3)))
def test_any_rows_come_back_exactly(tmp_path_factory, rows, order):
    lines = [HEADER.strip().split(",")]
    lines += [[name, f"{time // 1000}.{time % 1000:03}", size / 1024] for name, time, size in rows]
    text = io.StringIO()
    csv.writer(text).writerows([line[index] for index in order] for line in lines)
    found, _ = read(tmp_path_factory.mktemp("rows"), text.getvalue())
    assert [(row["name"], row["time"], row["size"]) for row in found] == rows


async def test_msprof_spellings(tmp_path, open_card):
    summary = [
        "Device_id,Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),"
        "Block Num,Input Shapes,AIV_VEC_RATIO",
        f'0,add,Add,AI_VECTOR_CORE,{at(3)},1.001,8,"2,3",0.25',
        f"0,reduce,hcom,HCCL,{at(5)},2,0,N/A,N/A",
    ]
    blocks = [
        "Device_id,Name,Size(KB),Allocation Time(us),Duration(us),Allocation Total Reserved(KB),Device",
        f"0,add,2,{at(3)},1.5,4096,NPU:0",
    ]
    card = await open_card(export(tmp_path, op_summary_1=summary, operator_memory_1=blocks))
    columns = ["start", "duration", "block_dim", "input_shapes", "communication", "aiv_vec_ratio"]
    assert [list(row.values()) for row in (await card.table(KERNELS, columns)).to_pylist()] == [
        [EPOCH_NS + 3000, 1001, 8, '"2,3"', False, 0.25],
        [EPOCH_NS + 5000, 2000, 0, "N/A", True, None],
    ]
    (block,) = (await card.table(ALLOCATIONS)).to_pylist()
    assert (block["size"], block["released_at"], block["allocation_reserved"]) == (2048, EPOCH_NS + 4500, 4 << 20)


async def test_a_damaged_file_costs_only_its_own_table(tmp_path, open_card):
    records = [RECORD_HEADER, f"PTA,{at(0)},1,2,1,77.0,NPU:3"]
    card = await open_card(export(tmp_path, memory_record=records, static_op_mem=[STATIC_HEADER.replace("Graph", "")]))
    with pytest.raises(InputError, match=r"static_op_mem\.csv has no column 'Graph ID'"):
        await card.table(STATIC_MEMORY)
    (record,) = (await card.table(MEMORY_RECORDS)).to_pylist()
    assert (record["device_id"], record["reserved"], record["stream"]) == (3, 2 << 20, "77")


async def test_a_cell_that_is_too_long_for_a_device_is_not_taken_for_one(tmp_path, open_card):
    records = ["Component,Timestamp(us),Total Reserved(MB),Device Type", f"APP,{at(1)},2,NPU:{'9' * 5000}"]
    assert (await open_card(export(tmp_path, memory_record=records))).profile.device_id == "0"  # the rank
