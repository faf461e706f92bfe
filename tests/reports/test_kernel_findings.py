import pytest

from npu_insight.reports.kernel.report import kernel_report
from npu_insight.reports.kernel.rules import RULES
from tests.inputs import operator_bin as made

CORE = made.CORES[0]
IN_TURN = [(CORE, "MTE2", "MOV_OUT_TO_UB", 0, 4), (CORE, "VECTOR", "VADD", 3, 7)]
AT_ONCE = [(CORE, "MTE2", "MOV_OUT_TO_UB", 0, 4), (CORE, "VECTOR", "VADD", 1, 7)]


def stalls(**counts):
    return [made.block(15, {"top_stall_reason_table": counts})]


def cache_lines(hits, misses):
    line = {"Cacheline Id": 0, "Hit": {"Value": [hits, 0.0]}, "Miss": {"Value": [misses, 0.0]}}
    return [made.block(14, {"Cacheline Records": [line]})]


def instructions(*rows):
    types = {"Cycles": 1, "AscendC Inner Code": 3, "UB Read Conflict": 1, "Vector Utilization Percentage": 4}
    place = ({"Address": hex(4 * i), "AscendC Inner Code": f"/a.h:{i + 1}", "Cycles": [10]} for i in range(len(rows)))
    return [made.instructions_block([base | row for base, row in zip(place, rows, strict=True)], types)]


def mixed(cube_us, cube_cycles):
    grid = {"head_name": ["Block ID", "Cube0 (μs)", "Vector0 (μs)"], "row": [{"value": ["0", str(cube_us), "100"]}]}
    units = {"Cube": {"cycle": cube_cycles, "total_cycles": 1000}, "Vector": {"cycle": 70, "total_cycles": 100}}
    info = {"op_type": "mix", "duration": 100.0, "mix_block_detail": grid}
    return [made.block(5, info), made.block(8, {"core_memory_map": [{"core_no": "0", "op_type": "mix"} | units]})]


# Unless a case says otherwise, 40 blocks take 100 µs, with Vector active for 70 µs and MTE2 for 60.
FIRES = [
    ("saturated-pipe", made.vector_blocks(mte2=95_000), 30_000),
    ("pipes-take-turns", made.vector_blocks(vector=40_000, mte2=30_000), 60_000),
    ("no-overlap", made.simulator_blocks(slices=IN_TURN), 3_000),
    ("small-transfers", made.vector_blocks(transfers=1000), 30_000),
    ("small-transfers", made.vector_blocks(transfers=1000, mte2=20_000), 20_000),
    ("slow-core", made.vector_blocks([200.0] + [100.0] * 3), 75_000),
    ("idle-cores", made.vector_blocks([100.0] * 10), 75_000),
    ("idle-cores", made.vector_blocks([100.0] * 50, duration=200.0), 75_000),
    ("bank-conflicts", made.vector_blocks(conflicts=8_000), 8_000),
    ("bank-conflicts", instructions({"UB Read Conflict": [2]}, {}), None),
    ("low-frequency", made.vector_blocks(frequency=800), 20_000),
    ("low-l2-hits", made.vector_blocks(hits=100, misses=900), None),
    ("low-l2-hits", cache_lines(0, 5000), None),
    ("unused-cores", mixed(2, 0), None),
    ("at-the-roof", [made.roofline_block(performance=3.6)], None),
    ("hot-line", instructions({"Cycles": [90]}, {}), None),
    ("short-vectors", instructions({"Vector Utilization Percentage": [12.5]}), None),
    ("main-stall", stalls(Others=60, IBuf_Empty=50), None),
]
QUIET = [
    ("saturated-pipe", made.vector_blocks(mte2=79_000)),
    ("saturated-pipe", mixed(2, 990)),
    ("saturated-pipe", made.vector_blocks(mte2=95_000, duration=10.0)),
    ("pipes-take-turns", made.vector_blocks()),
    ("no-overlap", made.simulator_blocks(slices=AT_ONCE)),
    ("no-overlap", made.simulator_blocks(slices=[(CORE, "MTE2", "WAIT_FLAG", 0, 4), IN_TURN[1]])),
    ("small-transfers", made.vector_blocks()),
    ("small-transfers", made.vector_blocks(transfers=1000, mte2=5_000)),
    ("slow-core", made.vector_blocks([105.0] + [100.0] * 3)),
    ("slow-core", made.vector_blocks([200.0] + [100.0] * 79)),
    ("idle-cores", made.vector_blocks([100.0] * 80)),
    ("idle-cores", [made.block(5, {"soc": "Ascend9999", "op_type": "vector", "block_dim": "1"})]),
    ("bank-conflicts", made.vector_blocks(conflicts=4_000)),
    ("bank-conflicts", instructions({"UB Read Conflict": [-1]}, {"UB Read Conflict": [0]})),
    ("low-frequency", made.vector_blocks(frequency=990)),
    ("low-l2-hits", made.vector_blocks(hits=0, misses=0)),
    ("low-l2-hits", cache_lines(0, 0)),
    ("unused-cores", mixed(2, 500)),
    ("unused-cores", mixed(90, 0)),
    ("at-the-roof", [made.roofline_block(performance=2.0)]),
    ("hot-line", instructions(*[{}] * 6)),
    ("short-vectors", instructions({"Vector Utilization Percentage": [-1.0]}, {"Vector Utilization Percentage": [99]})),
    ("main-stall", stalls(Others=90, IBuf_Empty=20)),
]


async def gains(tmp_path, open_card, blocks):
    report = await kernel_report(await open_card(made.write(tmp_path, *blocks)))
    assert all(finding.evidence and finding.remedy for finding in report.findings)
    return {finding.rule: finding.gain for finding in report.findings}


def test_every_rule_has_both_kinds_of_case():
    assert {case[0] for case in FIRES} == {case[0] for case in QUIET} == set(RULES.rules)


@pytest.mark.parametrize(("rule", "blocks", "gain"), FIRES, ids=[case[0] for case in FIRES])
async def test_fires(tmp_path, open_card, rule, blocks, gain):
    assert (await gains(tmp_path, open_card, blocks))[rule] == gain


@pytest.mark.parametrize(("rule", "blocks"), QUIET, ids=[case[0] for case in QUIET])
async def test_stays_quiet(tmp_path, open_card, rule, blocks):
    assert rule not in await gains(tmp_path, open_card, blocks)


async def test_a_sound_kernel_has_no_findings(tmp_path, open_card):
    assert await gains(tmp_path, open_card, made.vector_blocks()) == {}
