from tests.inputs.trace_text import event, load, meta, pick


def outline(timeline):
    depths, lines = {-1: -1}, []
    for number, lane in enumerate(timeline.lanes):
        depths[number] = depths[lane.parent] + 1
        lines.append(f"{'  ' * depths[number]}{lane.kind} {lane.thread_name or lane.process_name}")
    return lines


def test_a_training_trace():
    timeline = load(
        [
            event(pid=35, tid=2, args={"Model Id": 7}),
            event(pid=35, tid=10, args={"Model Id": 4294967295}),
            event(name="f", pid=9, tid=9, dur=5, cat="python_function"),
            event(name="aten::add", pid=9, tid=9, dur=1),
            event(pid="nameless"),
            event("C", "HBM/Read", pid=64, args={"MB/s": 1}),
            event("C", "CPU 0 Usage", pid=64, args={"%": 1}),
            event("C", "Load", pid=9, args={"%": 1}),
            meta("process_name", 35, name="Ascend Hardware"),
            meta("process_sort_index", 35, sort_index="13"),
            meta("thread_name", 35, 2, name="Stream 2"),
            meta("thread_name", 35, 10, name="Stream 10"),
            meta("thread_name", 35, 3, name="Stream 3"),
            meta("thread_sort_index", 35, 2, sort_index=2),
            meta("thread_sort_index", 35, 10, sort_index=10),
            meta("process_name", 9, name="Python"),
            meta("process_labels", 9, labels="CPU"),
            meta("process_sort_index", 9, sort_index=0),
        ]
    )
    assert outline(timeline) == [
        "process nameless",
        "  thread 2",
        "process Python (9)",
        "  thread 9",
        "    thread Python Stack 9",
        "process Ascend Hardware (35)",
        "  thread Stream 2",
        "  thread Stream 10",
        "label CPU Metrics",
        "  label 64",
        "    counter CPU 0 Usage",
        "  label Python (9)",
        "    counter Load",
        "label NPU Metrics",
        "  label 64",
        "    counter HBM/Read",
    ]
    assert pick(timeline.lanes[3:8], "layer", "device", "model_id") == [
        ("framework", None, None),
        ("python_stack", None, None),
        ("hardware", 3, None),
        ("hardware", 3, 7),
        ("hardware", 3, None),
    ]
    assert pick(timeline.slices[1:3], "name", "tid", "depth") == [
        ("aten::add", "9", 0),
        ("f", "python_stack:text:9", 0),
    ]


def test_the_simulators_pipes_have_their_own_order_and_stay_when_empty():
    events = [event(pid="core0", tid=pipe) for pipe in ("MTE3", "VECTOR", "SCALAR", "SCALARLDST", "MTE2")]
    events += [meta("thread_sort_index", "core0", "MTE3", sort_index=0), meta("thread_name", "core0", 5, name="Idle")]
    timeline = load(events, simulation=True)
    assert pick(timeline.lanes[1:], "thread_name") == ["Idle", "MTE3", "SCALARLDST", "SCALAR", "MTE2", "VECTOR"]
    assert pick(timeline.lanes[:1], "process_name", "layer") == [("core0", "pipe")]


def test_communication_groups_take_their_names_from_the_runs_metadata():
    names = ["Group 0 Communication", "Group g_3 Aicpu Communication", "Group g_4 Communication"]
    events = [
        each for tid, name in enumerate(names) for each in (event(tid=tid), meta("thread_name", 1, tid, name=name))
    ]
    groups = {"parallel_group_info": {"g_3": {"group_name": "tp", "global_ranks": [0, 1]}}}
    files = ["trace_view.json", "profiler_metadata.json"]
    assert pick(load(events, groups, names=files).lanes[1:], "thread_name", "group_name", "rank_list") == [
        (names[0], "", []),
        ("tp:" + names[1], "g_3 Aicpu", ["0", "1"]),
        (names[2], "g_4", []),
    ]
    assert load(events, b"{", names=files).health == {"files of group names not read": 1}
