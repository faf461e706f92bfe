"""Finds the rules' steps, one after another, among calls or kernels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from npu_insight.analysis.advice.rules import Rule
from npu_insight.arrays.arrow import to_texts
from npu_insight.arrays.grouping import run_bounds
from npu_insight.arrays.texts import places
from npu_insight.arrays.types import Array
from npu_insight.storage.timeline.slices import Slices


class Matches(NamedTuple):
    """The first and last row of each match and the number of its rule, in order of row and rule."""

    first: Array
    last: Array
    rule: Array


def find_sequences(rules: Sequence[Rule], texts: Any, rows: Array, thread: Array) -> Matches:
    """Look in the sequence `texts[rows]`. No match passes from one value of `thread` to another."""
    words = sorted({word for rule in rules for step in rule.steps for word in step.split("|")})
    longest = max(len(rule.steps) for rule in rules)
    sequence = np.append(places(texts, to_texts(words))[rows], np.full(longest, -1))
    known = np.flatnonzero(sequence >= 0)
    fits = {
        step: np.array([word in step.split("|") for word in words] + [False]) for rule in rules for step in rule.steps
    }
    begins = {step: known[fits[step][sequence[known]]] for step in {rule.steps[0] for rule in rules}}
    found = []
    for number, rule in enumerate(rules):
        first = begins[rule.steps[0]]
        for offset, step in enumerate(rule.steps[1:], 1):
            first = first[fits[step][sequence[first + offset]]]
        found.append([first, first + len(rule.steps) - 1, np.full(len(first), number)])
    table = np.concatenate(found, axis=1)
    table = table[:, thread[table[0]] == thread[table[1]]]
    return Matches(*table[:, np.argsort(table[0], kind="stable")])


def outermost(calls: Slices, lane: Array) -> Array:
    """The rows of the calls that no earlier call of their lane is still running round. They come lane by lane."""
    busy_until = np.full(len(calls), np.iinfo(np.int64).min)
    bounds, end = run_bounds(lane).tolist(), calls.end
    for first, stop in pairwise(bounds):
        np.maximum.accumulate(end[first : stop - 1], out=busy_until[first + 1 : stop])
    return np.flatnonzero(calls.start >= busy_until)
