"""However a trace is cut into pieces, it gives the events that `json.loads` does."""

import functools
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from npu_insight.importing.pool import WorkerPool
from npu_insight.parsers.base import Context
from tests.inputs.trace_text import event, load, pick, small_pieces

DECOY = event(name="decoy", dur=1)
TEXTS = st.lists(
    st.sampled_from(
        ['"', "\\", "},{", "]}", "[", '{"ph":"X"},', json.dumps(DECOY) + ",", "\n", " ", "é", "图", "😀", "a"]
    ),
    max_size=6,
).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers() | st.booleans() | st.none() | st.just([DECOY] * 7),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=4,
)
EVENTS = st.builds(
    event,
    name=TEXTS,
    ts=st.integers(0, 50),
    dur=st.integers(0, 9),
    tid=st.integers(0, 2),
    args=st.dictionaries(TEXTS, VALUES, max_size=2),
).flatmap(lambda members: st.permutations(list(members.items())).map(dict))
STYLES = st.fixed_dictionaries(
    {
        "indent": st.sampled_from([None, 0, 2, "\t"]),
        "separators": st.sampled_from([(",", ":"), (", ", ": "), (" \r\n, ", " : ")]),
        "ensure_ascii": st.booleans(),
    }
)
SIZES = st.tuples(st.integers(60, 900), st.integers(20, 400))


def found(timeline):
    return [(s.tid, s.start, s.duration, s.name, json.loads(s.args)) for s in timeline.slices]


def expected(events):
    return [
        (str(e["tid"]), e["ts"] * 1000, e["dur"] * 1000, e["name"], json.loads(json.dumps(e["args"]), parse_int=str))
        for e in sorted(events, key=lambda e: (e["tid"], e["ts"]))
    ]


@given(st.lists(EVENTS, max_size=10), STYLES, st.none() | st.tuples(VALUES, VALUES), SIZES)
def test_any_spelling_and_any_pieces_give_the_same_events(events, style, around, sizes):
    trace = events if around is None else {"before": around[0], "traceEvents": events, "after": around[1]}
    with small_pieces(*sizes):
        timeline = load(json.dumps(trace, **style).encode())
    assert found(timeline) == expected(events)
    assert timeline.health == {}


@given(st.lists(EVENTS, min_size=2, max_size=8), STYLES, st.sampled_from([b"[", b'{"traceEvents":[']), SIZES, st.data())
def test_a_trace_cut_anywhere_gives_every_whole_event(events, style, head, sizes, data):
    texts = [json.dumps(each, **style).encode() for each in events]
    whole = data.draw(st.integers(1, len(events) - 1))
    part = texts[whole][: data.draw(st.integers(0, len(texts[whole]) - 1))]
    with small_pieces(*sizes):
        timeline = load(head + b",".join([*texts[:whole], part]))
    assert found(timeline) == expected(events[:whole])
    assert timeline.health == {"traces cut short": 1} | ({"damaged events skipped": 1} if part else {})


@settings(max_examples=60)
@given(st.integers(0, 11), st.sampled_from([b"", b'"', b"\0\0", b"}", b"]", b"{", b",", b"\\"]), SIZES, st.data())
def test_damage_loses_only_the_event_that_it_hits(victim, junk, sizes, data):
    texts = [json.dumps(event(name=f"op{n}", ts=n, dur=1, args={"list": [1, {}]})).encode() for n in range(12)]
    at = data.draw(st.integers(0, len(texts[victim]) - 1))
    texts[victim] = texts[victim][:at] + junk + texts[victim][at + 1 :]
    with small_pieces(*sizes):
        timeline = load(b'{"traceEvents":[' + b",".join(texts) + b"]}")
    others = [f"op{n}" for n in range(12) if n != victim]
    assert [name for name in pick(timeline.slices, "name") if name in others] == others
    assert len(timeline.slices) == 12 or timeline.health


def test_worker_processes_give_the_same_store():
    events = [event(name=f"op{n % 7}", ts=n // 3, tid=n % 3, dur=n % 5, args={"n": [DECOY] * 9}) for n in range(200)]
    with WorkerPool(2) as pool, small_pieces(9000, 400):
        timeline = load(events, context=functools.partial(Context, executor=pool, workers=2))
    assert found(timeline) == expected(events)


def test_progress_rises():
    seen = []
    with small_pieces(200, 100):
        load([event(ts=n, tid=n % 4) for n in range(30)], context=functools.partial(Context, on_progress=seen.append))
    assert seen == sorted(seen)
    assert len(set(seen)) > 8 and seen[-1] <= 1
