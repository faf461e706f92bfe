"""Tables read from their pages, against what SQLite itself reads."""

import contextlib
import math
import random
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.errors import InputError
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.pages import NULL, NotPlain, Pages
from npu_insight.storage.health import Health

integers = st.integers(0, 63).flatmap(lambda bits: st.integers(1 - 2**bits, 2**bits - 1))
cells = st.none() | integers | integers.map(str) | st.floats(-1e15, 1e15)


def write(path, rows, declaration="(a, b)", before="", after=""):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executescript(f"{before}; CREATE TABLE T {declaration}")
        db.executemany("INSERT INTO T (a, b) VALUES (?, ?)", rows)
        db.executescript(after)
    return Database(path, path, Health(), None, alone=True)


def from_pages(path, position, real=False, width=2):
    with path.open("rb", buffering=0) as file:
        return [value for rows, _ in Pages(file).rows(2, width) for value in rows.column(position, real).tolist()]


@given(st.lists(st.tuples(cells, cells), max_size=30), st.sampled_from([1, 200]), st.sampled_from([512, 4096, 65536]))
def test_every_kind_of_number_is_read_from_trees_of_any_depth(tmp_path_factory, rows, copies, page_size):
    path, rows = tmp_path_factory.mktemp("pages") / "t.db", rows * copies
    write(path, rows, before=f"PRAGMA page_size = {page_size}")
    assert from_pages(path, 0) == [NULL if a is None else int(a) for a, _ in rows]
    reals = [None if math.isnan(value) else value for value in from_pages(path, 1, real=True)]
    assert reals == [None if b is None else float(b) for _, b in rows]


def test_a_table_of_many_batches_with_deleted_rows_keeps_its_order(tmp_path):
    rows = [(number, 2**62 if number < 50_000 else 0) for number in range(200_000)]
    database = write(tmp_path / "t.db", rows, after="DELETE FROM T WHERE a % 1000 < 300")
    assert database.read("T", "a")["a"].tolist() == [a for a, _ in rows if a % 1000 >= 300]


def test_sqlite_takes_over_at_the_batch_that_is_not_plain(tmp_path):
    database = write(tmp_path / "t.db", [(n, "N/A" if n == 150_000 else 2**40) for n in range(160_000)])
    assert database.read("T", "a b")["a"].tolist() == [n for n in range(160_000) if n != 150_000]


@pytest.mark.parametrize(
    ("declaration", "after", "expected"),
    [
        ("(a INTEGER PRIMARY KEY, b, c)", "", [NULL, NULL]),
        ("(A, B)", "ALTER TABLE T ADD COLUMN C; UPDATE T SET c = 7 WHERE a = 1", [7, NULL]),
        ("(a, b)", "ALTER TABLE T ADD COLUMN c DEFAULT 4", [4, 4]),
        ("(c AS (a + b), a, b)", "", [11, 22]),
        ("(b, c, a PRIMARY KEY) WITHOUT ROWID", "", [NULL, NULL]),
        ("(note, a, b, c)", "UPDATE T SET note = hex(zeroblob(9000)), c = 3", [3, 3]),
        ("(a, b, c)", "UPDATE T SET c = iif(a = 1, ' 12.0', 'N/A')", [12, NULL]),
        ("(a, b, c)", "UPDATE T SET c = iif(a = 1, '', x'00')", [NULL, NULL]),
    ],
)
def test_tables_of_other_shapes_give_what_sqlite_gives(tmp_path, declaration, after, expected):
    columns = write(tmp_path / "t.db", [(1, 10), (2, 20)], declaration, after=after).read("T", "a b", "c")
    assert {name: values.tolist() for name, values in columns.items()} == {"a": [1, 2], "b": [10, 20], "c": expected}


def test_numbers_in_utf16_text_are_read(tmp_path):
    database = write(tmp_path / "t.db", [("1750000000000000001", 2)], before="PRAGMA encoding = 'UTF-16le'")
    assert database.read("T", "a")["a"].tolist() == [1750000000000000001]


def test_a_tree_with_a_loop_is_left_to_sqlite(tmp_path):
    path = tmp_path / "t.db"
    database = write(path, [(n, n) for n in range(5000)])
    data = bytearray(path.read_bytes())
    first_cell = 4096 + int.from_bytes(data[4096 + 12 : 4096 + 14])
    data[first_cell : first_cell + 4] = (2).to_bytes(4)
    path.write_bytes(data)
    with pytest.raises(NotPlain):
        from_pages(path, 0)
    with pytest.raises(InputError, match=r"t\.db: .*malformed"):
        database.read("T", "a")


def test_damage_anywhere_gives_rows_or_an_error_that_names_the_file(tmp_path):
    path, rng, errors = tmp_path / "t.db", random.Random(1), []
    write(path, [(n * 999, str(n)) for n in range(600)], before="PRAGMA page_size = 512")
    sound = path.read_bytes()
    for _ in range(200):
        data = bytearray(sound)
        data[rng.randrange(1, len(data) // 512) * 512 + rng.choice([rng.randrange(16), rng.randrange(512)])] ^= 0xFF
        path.write_bytes(data)
        try:
            Database(path, path, Health(), None, alone=True).read("T", "a b")
        except InputError as error:
            errors.append(str(error))
    assert errors
    assert all(str(path) in error for error in errors)
