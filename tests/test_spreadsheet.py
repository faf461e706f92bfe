import csv
import io

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.spreadsheet import write_csv


def read_back(table):
    file = io.BytesIO()
    write_csv(file, table)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(1)", "\tx", "\rx", " =1", '=A("b,c")'])
def test_a_formula_stays_text(text):
    table = pa.table({text: [text, text], "coded": pa.array([text, text]).dictionary_encode()})
    assert read_back(table) == [[f"'{text}", "coded"], *[[f"'{text}"] * 2] * 2]


def test_numbers_keep_their_signs():
    table = pa.table({"text": ["-1.5", "+2e-3", None], "number": [-1, None, 3]})
    assert read_back(table)[1:] == [["-1.5", "-1"], ["+2e-3", ""], ["", "3"]]


@given(st.lists(st.text('a=-1,"\r\n é', max_size=5)))
def test_every_text_comes_back_in_its_own_cell(texts):
    rows = read_back(pa.table({"text": pa.array(texts, pa.string()), "end": pa.array(["."] * len(texts), pa.string())}))
    assert [(cell.removeprefix("'"), end) for cell, end in rows[1:]] == [(text, ".") for text in texts]
    assert not any(cell.lstrip().startswith("=") for cell, _ in rows)
