import pytest

from npu_insight.analysis.advice.rules import Rule
from npu_insight.analysis.views.breakdown import DeviceTime
from npu_insight.queries.system import Frequency
from npu_insight.reports.model.device import Operator
from npu_insight.reports.model.facts import API, DISPATCH, FUSION, OPTIMIZER, Advised, ModelFacts
from npu_insight.reports.model.host import Blocker, Step
from npu_insight.reports.model.memory import Memory
from npu_insight.reports.model.rules import RULES

GB = 1 << 30


def run(computing=1000, exposed=0, gaps=0, **more):
    return ModelFacts(DeviceTime(computing, exposed, gaps), gap_time=gaps, gap_count=2, **more)


def operator(name, total, core="AI_CORE"):
    return [Operator(name, core, "", 1, total, total)]


def blocked(total):
    return [Blocker("aten::item", "", 1, total, total)]


def advised(advisor):
    return [Advised(advisor, Rule(("a", "b"), "fused"), "a", 20, 60)]


def steps(*times):
    return [Step("step", time, 0, 0) for time in times]


CASES = {  # facts on which it fires, its gain, and the nearest facts on which it must not
    "exposed-communication": (run(900, 100), 100, [run(901, 99)]),
    "blocking-call": (
        run(970, 0, 30, blockers=blocked(50)),
        30,
        [run(970, 0, 30, blockers=blocked(49)), run(blockers=blocked(900))],
    ),
    "host-bound": (run(900, 0, 100), 100, [run(901, 0, 99), ModelFacts(DeviceTime(100, 0, 900))]),
    "jit-compile": (run(960, 0, 40, advice=advised(DISPATCH)), 40, [run(advice=advised(API))]),
    "ai-cpu": (run(ai_cpu=operator("Sort", 10)), 10, [run(ai_cpu=operator("Sort", 9))]),
    "dominant-operator": (
        run(types=operator("Conv", 250)),
        250,
        [
            run(types=operator("Conv", 249)),
            run(types=operator("S", 500, "AI_CPU"), ai_cpu=operator("S", 500, "AI_CPU")),
        ],
    ),
    "conversions": (
        run(types=operator("Cast", 100)),
        100,
        [run(types=operator("Cast", 99)), run(10, 990, types=operator("Cast", 9)), run(types=operator("Add", 100))],
    ),
    "slow-step": (run(steps=steps(100, 150, 100)), 50, [run(steps=steps(100, 149, 100)), run(steps=steps(1, 900))]),
    "throttled-clock": (run(frequency=Frequency(None, 900, 1800)), 500, [run(frequency=Frequency(None, 1750, 1800))]),
    "fused-optimizer": (run(advice=advised(OPTIMIZER)), 60, [run(advice=advised(FUSION))]),
    "fusible-operators": (run(advice=advised(FUSION)), None, [run(advice=advised(API))]),
    "affinity-api": (run(advice=advised(API)), None, [run(advice=advised(FUSION))]),
    "unused-reserve": (
        run(memory=Memory([], 2 * GB, 3 * GB)),
        None,
        [run(memory=Memory([], 10 * GB, 14 * GB)), run(memory=Memory([], 1, 900)), run(memory=Memory([], None, GB))],
    ),
}


def gains(facts):
    return {finding.rule: finding.gain for finding in RULES.findings(facts)}


@pytest.mark.parametrize("rule", RULES.rules)
def test_a_rule_fires_at_its_threshold_and_not_short_of_it(rule):
    firing, gain, quiet = CASES[rule]
    assert gains(firing)[rule] == gain
    assert [rule in gains(facts) for facts in quiet] == [False] * len(quiet)


def test_no_rule_speaks_of_data_that_was_not_collected():
    assert gains(ModelFacts()) == gains(run()) == {}
