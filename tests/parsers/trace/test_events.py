"""What each kind of event becomes."""

import math

from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.trace_text import event, load, meta, pick, small_pieces


def test_complete_and_instant_events():
    timeline = load(
        [
            event(name="outer", ts="10.5", dur=5, cat="cpu_op", args={"n": 1.0, "text": "a 1", "é": [True, None]}),
            event(name=7, ts=11, dur="0.25", pid="1", tid="2"),
            event("i", "mark", 20, dur=9),
            event("I", "old mark", 21),
            event(name="unfinished", ts=22, dur=-1),
            event("N", "object", 30),
        ]
    )
    assert pick(timeline.slices, "name", "start", "duration", "depth", "category", "args") == [
        ("outer", 10500, 5000, 0, "cpu_op", '{"n":"1.0","text":"a 1","é":[true,null]}'),
        ("7", 11000, 250, 1, "", ""),
        ("mark", 20000, 0, 0, "", ""),
        ("old mark", 21000, 0, 0, "", ""),
        ("unfinished", 22000, 0, 0, "", ""),
    ]
    assert timeline.span == (10500, 22000)
    assert timeline.health == {"events of other phases skipped": 1, "negative durations set to 0": 1}


def test_the_simulator_rounds_ends_and_others_round_durations():
    events = [event(ts=0.0004, dur=0.0004, cname="startup")]
    assert pick(load({"profilingType": "op", "traceEvents": events}).slices, "duration", "color") == [(1, "startup")]
    assert pick(load(events).slices, "duration") == [0]


@given(st.lists(st.tuples(st.sampled_from("BE"), st.integers(0, 2), st.integers(0, 20)), min_size=1, max_size=25))
def test_an_end_closes_the_latest_begin_of_its_thread(marks):
    events = [event(ph, str(number), ts, tid=tid) for number, (ph, tid, ts) in enumerate(marks)]
    stacks, expected, strays = {0: [], 1: [], 2: []}, {}, 0
    for mark in sorted(events, key=lambda mark: mark["ts"]):
        if mark["ph"] == "B":
            stacks[mark["tid"]].append(mark["name"])
            expected[mark["name"]] = max(ts for _, _, ts in marks) * 1000
        elif stacks[mark["tid"]]:
            expected[stacks[mark["tid"]].pop()] = mark["ts"] * 1000
        else:
            strays += 1
    with small_pieces(300, 100):
        timeline = load(events)
    assert {each.name: each.start + each.duration for each in timeline.slices} == expected
    assert timeline.health.get("end events without a begin skipped", 0) == strays
    assert timeline.health.get("slices without an end drawn to the end of the trace", 0) == sum(
        map(len, stacks.values())
    )


def test_the_simulators_flags_pair_by_id_and_carry_its_flows():
    timeline = load(
        [
            event(name="cache_time", ts=0, dur=1, tid="VECTOR", group_id="b7"),
            event("E", "WAIT_FLAG", 9, tid="elsewhere", id="b7"),
            event("B", "WAIT_FLAG", 4, tid="VECTOR", id="b7", group_id="b7"),
            event("B", "WAIT_FLAG", 2, tid="VECTOR", id="5"),
            event("E", "WAIT_FLAG", 6, tid="VECTOR", id=5),
            event("B", "SET_FLAG", 5, tid="MTE2", id="5"),
            event("E", "SET_FLAG", 6, tid="MTE2", id="5"),
            event("s", "flow", 6, tid="MTE2", id="5", cat="MTE2ToVECTOR"),
            event("t", "flow", 6, tid="VECTOR", id="5", cat="MTE2ToVECTOR"),
        ],
        simulation=True,
    )
    assert pick(timeline.slices, "tid", "name", "start", "duration", "depth") == [
        ("MTE2", "SET_FLAG", 5000, 1000, 0),
        ("VECTOR", "cache_time", 0, 1000, 0),
        ("VECTOR", "WAIT_FLAG", 2000, 4000, 1),
        ("VECTOR", "WAIT_FLAG", 4000, 5000, 0),
    ]
    assert pick(timeline.lanes, "thread_id") == ["", "MTE2", "VECTOR"]
    assert pick(timeline.flows, "name", "flow_id", "from_slice", "to_slice", "to_time") == [("flow", 5, 0, 2, 6000)]


def flows(*points):
    slices = [event(name=f"{tid}@{ts}", ts=ts, dur=5, tid=tid) for tid in (1, 2) for ts in (10, 20, 30)]
    with small_pieces(300, 100):
        timeline = load(slices + [event(ph, "", ts, tid=tid, id=id, cat=cat) for ph, tid, ts, id, cat in points])
    names = [*pick(timeline.slices, "name"), None]
    return timeline, [(flow.category, names[flow.from_slice], names[flow.to_slice]) for flow in timeline.flows]


def test_flows_join_by_category_and_id():
    long = "40067681464080138239"
    timeline, arrows = flows(
        ("f", 2, 20, 1, "b"),
        ("s", 1, 12, "1", "b"),
        ("s", 1, 30, 1, "a"),
        ("f", 2, 9, 1, "a"),
        ("s", 1, 27, long, "b"),
        ("f", 2, 31, int(long), "b"),
        ("s", 1, 10, "alone", "c"),
        ("f", 3, 10, "alone", "c"),
    )
    assert arrows == [("a", "1@30", "2@10"), ("b", "1@10", "2@20"), ("b", None, None)]
    assert len(set(pick(timeline.flows, "flow_id"))) == 3
    assert pick(timeline.categories, "category", "first_flow", "flows") == [("a", 0, 1), ("b", 1, 2), ("c", 3, 0)]
    assert timeline.health == {
        "flow events on lanes without slices skipped": 1,
        "flow events without a partner skipped": 1,
    }


def test_flows_chain_fan_out_and_reuse_ids():
    chain = flows(("s", 1, 10, 1, "a"), ("f", 1, 30, 1, "a"), ("t", 2, 20, 1, "a"))
    fan = flows(("s", 1, 10, 1, "a"), ("f", 2, 20, 1, "a"), ("f", 2, 30, 1, "a"))
    again = flows(("s", 1, 10, 1, "a"), ("s", 1, 30, 1, "a"), ("f", 2, 20, 1, "a"), ("f", 2, 30, 1, "a"))
    assert chain[1] == [("a", "1@10", "2@20"), ("a", "2@20", "1@30")]
    assert fan[1] == [("a", "1@10", "2@20"), ("a", "1@10", "2@30")]
    assert again[1] == [("a", "1@10", "2@20"), ("a", "1@30", "2@30")]


def test_counters_keep_their_series_and_decimals():
    with small_pieces(150, 50):
        timeline = load(
            [
                event(ts=5, dur=1),
                event("C", "HBM", 9, args={"write": "2.50", "read": 1}),
                event("C", "HBM", 3, args={"read": 1e-9, "note": "idle"}),
                event("C", "HBM", 0, args={"read": 7}),
                event("C", "HBM", 4, args={"note": "idle"}),
                event("C", "HBM", 4, args={"used": 3.0}, id=1),
            ]
        )
    assert pick(timeline.lanes[-2:], "thread_name", "series", "first_value", "samples") == [
        ("HBM", ["read", "write"], 0, 2),
        ("HBM[1]", ["used"], 4, 1),
    ]
    values = [(c.time, c.series, c.value, c.decimals) for c in timeline.counters if not math.isnan(c.value)]
    assert values == [(3000, 0, 1e-9, -1), (9000, 0, 1, 0), (9000, 1, 2.5, 2), (4000, 0, 3, 1)]
    assert timeline.span == (3000, 9000)
    assert timeline.health == {"counter events without a number skipped": 1, "counter samples at time 0 skipped": 1}


def test_a_counter_has_a_limited_number_of_series():
    timeline = load([event("C", args={f"{n:03}": n for n in range(300)})])
    assert pick(timeline.counters, "value") == list(range(256))
    assert timeline.health == {"series past the first 256 of a counter skipped": 44}


def test_slices_of_one_export_are_one_timeline():
    timeline = load(
        [event("B", "long", 1), event("s", ts=1, id=4, cat="a")],
        [meta("thread_name", name="main"), event("E", ts=9), event(ts=2, dur=1), event("f", ts=2, id=4, cat="a")],
    )
    assert pick(timeline.slices, "name", "duration", "depth") == [("long", 8000, 0), ("op", 1000, 1)]
    assert pick(timeline.flows, "from_slice", "to_slice") == [(0, 1)]
    assert timeline.lanes[1].thread_name == "main"
