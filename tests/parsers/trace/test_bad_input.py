import codecs
import gzip
import json

import pytest

from npu_insight.errors import InputError
from npu_insight.parsers.trace import document, pieces
from tests.inputs.trace_text import event, load, pick, small_pieces

EVENTS = [event(name=f"op{n}", ts=n, dur=1) for n in range(40)]
TEXT = json.dumps(EVENTS).encode()
NAMES = [each["name"] for each in EVENTS]


@pytest.mark.parametrize(
    "text",
    [
        codecs.BOM_UTF8 + TEXT,
        json.dumps({"traceEvents": EVENTS}, indent=1).replace("\n", "\r\n").encode() + b"\r\n\r\n",
        TEXT[:-1] + b",\n]",
        TEXT + b"\0\0\0",
        gzip.compress(TEXT),
        gzip.compress(TEXT[:99]) + gzip.compress(TEXT[99:]),
    ],
    ids=["byte-order mark", "CRLF", "last comma", "padding", "gzip", "gzip in two members"],
)
def test_a_file_saved_another_way_is_the_same_trace(text):
    timeline = load(text)
    assert (pick(timeline.slices, "name"), timeline.health) == (NAMES, {})


def test_a_stretch_of_a_file_is_read_alone():
    timeline = load(b"\x1f\x8b[{" + TEXT + TEXT, offset=4, length=len(TEXT))
    assert (pick(timeline.slices, "name"), timeline.health) == (NAMES, {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b" \n", "it is empty"),
        (b"name,ts\n", "not a JSON array or object"),
        (b'{"step": {}}', 'no array "traceEvents"'),
        (b'{"a" 1}', "not valid JSON at byte 1"),
        (b'{"displayTimeUnit": "n', "cut short before its first event"),
        (b"[1, 2, 3]", "no whole event"),
        (b'[{"rank": 0}]', "no whole event"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
        (b'[{"ph":"X","ts":1,"args":' + b"[" * 200_000 + b"]" * 200_000 + b"}]", "nested too deeply"),
        (gzip.compress(TEXT)[:-8] + b"12345678", "damaged gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_trace_is_refused_with_the_file_and_the_cause(text, cause):
    with pytest.raises(InputError, match=rf"trace0\.json.*{cause}"):
        load(text)


def test_a_trace_without_events_is_empty():
    timeline = load({"traceEvents": []})
    assert (timeline.lanes, timeline.span, timeline.health) == ([], None, {})


def test_nesting_within_the_limit_is_read():
    args = "[" * 200 + "]" * 200
    assert pick(load(f'[{{"ph":"X","ts":1,"args":{args}}}]'.encode()).slices, "args") == [args]


def test_an_event_past_the_limit_of_size_is_refused(monkeypatch):
    monkeypatch.setattr(document, "MAX_VALUE_BYTES", 1 << 20)
    assert len(load([event(args={"text": "x" * 1_000_000}), event()]).slices) == 2
    with pytest.raises(InputError, match="over 1 MiB"):
        load([event(args={"text": "x" * 1_100_000}), event()])


def test_a_gzip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(pieces, "ALWAYS_INFLATED", 1000)
    with pytest.raises(InputError, match="inflates to over 500 times"):
        load(gzip.compress(b"[" + b" " * 4_000_000 + b"]"))


def test_a_gzip_file_cut_short_gives_its_whole_events():
    timeline = load(gzip.compress(TEXT, compresslevel=0)[:-20])
    assert pick(timeline.slices, "name") == NAMES[:-1]
    assert timeline.health == {"gzip files cut short": 1, "damaged events skipped": 1, "traces cut short": 1}


def test_each_damaged_event_is_counted():
    text = TEXT
    for number in (3, 4, 5, 20):
        text = text.replace(b'"op%d",' % number, b'"op%d,' % number)
    text = text.replace(b'"ts": 30', b'"ts": "late"').replace(b'"op31"', b"{}")
    with small_pieces(700, 300):
        timeline = load(text)
    assert pick(timeline.slices, "name") == [f"op{n}" for n in range(40) if n not in (3, 4, 5, 20, 30, 31)]
    assert timeline.health == {"damaged events skipped": 6}


def test_a_hole_of_zeros_is_skipped():
    timeline = load(TEXT[: TEXT.index(b"op10")] + b"\0" * 100_000 + TEXT[TEXT.index(b"op12") :])
    assert pick(timeline.slices, "name") == NAMES[:10] + NAMES[13:]
    assert "damaged events skipped" in timeline.health


def test_what_lax_writers_leave_is_repaired():
    timeline = load(
        b'[{"ph":"X","ts":1718180920003154.317,"name":"a","args":{"loss":NaN,"n":1.50}},'
        b'{"ph":"X","ts":1718180920003155,"name":"b\xff","args":{"text":"\xfe"}},'
        b'{"ph":"X","ts":1718180920003156,"name":"c","args":{"text":"1\t\\udc80\\ud83d\\ude00"}}]'
    )
    assert pick(timeline.slices, "start", "name", "args") == [
        (1718180920003154317, "a", '{"loss":"NaN","n":"1.50"}'),
        (1718180920003155000, "b\ufffd", '{"text":"\ufffd"}'),
        (1718180920003156000, "c", '{"text":"1\\t\ufffd😀"}'),
    ]
    assert timeline.health == {"events with NaN or malformed text repaired": 3}
