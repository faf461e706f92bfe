import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import npu_insight
from npu_insight.reports import units
from npu_insight.reports.document import Axis, Plot, Series
from npu_insight.reports.render import page, plots
from tests.inputs import job, operator_bin

HOSTILE = '<script>alert(1)</script>"><img src=x>[bold]\x1b[2J\x9b\u202e'
SPELLED = r'<script>alert(1)</script>"><img src=x>[bold]\x1b[2J\x9b\u202e'


@pytest.fixture
def documents(tmp_path):
    model = job.write(job.step(name=HOSTILE, matmul=600, steps=2), tmp_path / "model")
    code = operator_bin.simulator_blocks(text=f"void f() {{\n{HOSTILE}\n2\n3\n}}\n")
    blocks = *code, *operator_bin.vector_blocks(name=HOSTILE), operator_bin.roofline_block()
    kernel = operator_bin.write(tmp_path / "kernel", *blocks)
    diff = npu_insight.diff(job.write(job.step(), tmp_path / "plain"), model)
    return npu_insight.open(model).report(), npu_insight.open(kernel).report(), diff


def test_names_stay_text_on_a_terminal_and_in_json(documents):
    for document in documents:
        text, data = document.to_text(full=True, width=300), document.to_json()
        assert SPELLED in text
        assert json.dumps(HOSTILE)[1:-1] in json.dumps(json.loads(data))
        assert not set("\x1b\x9b\u202e") & set(text + data + document.to_html())
        assert "<script" not in document.to_html() + document._repr_html_()


def test_a_report_keeps_to_the_terminals_width(documents):
    for document in documents:
        assert max(map(len, document.to_text(width=80).splitlines())) <= 80


def test_the_page_in_a_browser_runs_nothing_fetches_nothing_and_draws_its_plots(documents, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium is installed")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page, seen = browser.new_page(viewport={"width": 700, "height": 900}, offline=True), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        for place, document in enumerate(documents):
            (file := tmp_path / f"{place}.html").write_text(document.to_html(), "utf-8")
            page.goto(file.as_uri())
            assert seen.pop() == file.as_uri() and not seen
            assert SPELLED in page.inner_text("body")
            assert page.locator("script, img").count() == 0
            assert page.locator("svg path.line").first.bounding_box()["width"] > 100
            assert page.evaluate("document.documentElement.scrollWidth") <= 700


values = st.integers(0, 10**15).map(float) | st.floats(1e-6, 1e6)


@given(
    st.lists(st.tuples(values, values), max_size=4),
    st.sampled_from(["", "ns", "bytes", "%"]),
    st.booleans(),
    st.sampled_from(["line", "steps", "points", "bars"]),
)
def test_every_point_lies_inside_its_plot(points, unit, log, style):
    series = Series("s", [x for x, _ in points], [y for _, y in points], style)
    chart = plots.chart(Plot(Axis("x", unit, log), Axis("y", unit, log), [series]))
    marks = chart.series[0].marks if chart else []
    assert len(marks) == sum(not log or min(point) > 0 for point in points)
    assert all(plots.LEFT <= x <= plots.RIGHT and plots.TOP <= y <= plots.BOTTOM for x, y, _ in marks)


def test_units():
    assert [units.time(value) for value in (32_299_400, 1_510, 2.5e8)] == ["32,299 µs", "1.51 µs", "250.0 ms"]
    assert [units.rough(value) for value in (85_898_000, 5_060_000, 381_000)] == ["86 ms", "5.1 ms", "381 µs"]
    assert [units.size(value) for value in (0, 1536, -(3 << 30))] == ["0 B", "1.5 KiB", "-3 GiB"]
    assert [units.whole_percent(value) for value in (0, 0.2, 99.7, 100)] == ["0%", "<1%", ">99%", "100%"]


@pytest.mark.parametrize("log", [False, True])
def test_a_point_at_the_end_of_the_floats_is_left_out(log):
    values = [5e-324, 2.0, 1.7e308]
    chart = plots.chart(Plot(Axis("x", "", log), Axis("y", "", log), [Series("s", values, values, "points")]))
    assert len(chart.series[0].marks) == 1


def test_times_that_a_float_cannot_tell_apart_are_drawn_at_one_place():
    series = Series("s", [2.0**60, 2**60 + 1], [1, 2], "line")
    (drawn,) = plots.chart(Plot(Axis("x", "ns"), Axis("y", ""), [series])).series
    assert [mark[0] for mark in drawn.marks] == [plots.LEFT] * 2


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (("/home/me/v1/OPPROF_1", "/home/me/v2/OPPROF_2"), ["v1", "v2"]),
        (("/runs/old/run", "/mnt/data/new/run"), ["old", "new"]),
        (("/runs/run", "/runs/run"), ["run", "run"]),
    ],
)
def test_a_diff_is_titled_by_what_tells_its_runs_apart(paths, names):
    assert page._short_names(*paths) == names
