"""Advice that follows from the table of kernels alone."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.analysis.advice import rules
from npu_insight.analysis.advice.rules import Rule
from npu_insight.analysis.advice.sequences import Matches, find_sequences
from npu_insight.analysis.operators import communicates
from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.grouping import groups
from npu_insight.arrays.texts import codes, matches, pick, sort_keys
from npu_insight.arrays.types import Array

AI_CPU_COLUMNS = ("type", "input_types", "output_types", "duration")
FUSION_COLUMNS = ("type", "communication", "device_id", "stream_id", "start")

SLOW = f"Duration reaches {rules.AI_CPU_SLOW_NS // 1000} us: modify the code to avoid this AI CPU operator."


class KernelAdvice(NamedTuple):
    """Rows of the table of kernels, with the rules that their numbers refer to."""

    matches: Matches
    rules: tuple[Rule, ...]


def on_ai_cpu(core: pa.ChunkedArray) -> Array:
    """The rows of the kernels that ran on AI CPU."""
    return np.flatnonzero(matches(core, "(?i)^AI_?CPU$"))


def ai_cpu_note(kind: str, inputs: str, outputs: str, slow: bool) -> str:
    """The first reason to change an AI CPU kernel, or no text if there is none."""
    if kind.lower() in rules.AI_CPU_REPLACEABLE:
        return f"Try to replace the {kind} operator with an equivalent operator."
    allowed = rules.AI_CPU_TYPES.get(kind.lower(), rules.AI_CPU_TYPES["other"])
    sides = (("input", inputs, allowed.inputs), ("output", outputs, allowed.outputs))
    offences = [f"{side} data type {name}" for side, types, fit in sides for name in _offending(types, fit)]
    if offences:
        return (
            f"Not supported: {', '.join(offences)}. Convert to meet the requirements: "
            f"input data type, {','.join(allowed.inputs)}; output data type, {','.join(allowed.outputs)}"
        )
    return SLOW if slow else ""


def _offending(types: str, allowed: tuple[str, ...]) -> list[str]:
    names = dict.fromkeys(name.strip('" ').lower() for name in types.split(";"))
    return [name for name in names if name not in allowed and name not in rules.UNKNOWN_TYPES]


def ai_cpu_advice(kernels: pa.Table, rows: Array) -> KernelAdvice:
    """Judge these rows, each distinct case once."""
    kernels = kernels.take(to_arrow(rows))
    texts = [kernels[name] for name in ("type", "input_types", "output_types")]
    slow = sort_keys(kernels["duration"]) >= rules.AI_CPU_SLOW_NS
    cases = [members for _, members in groups(*map(codes, texts), slow.view(np.int8))]
    samples = np.array([members[0] for members in cases], np.int64)
    notes, note = {"": -1}, np.empty(len(rows), np.int64)
    for members, kind, inputs, outputs in zip(cases, *(pick(column, samples) for column in texts), strict=True):
        text = ai_cpu_note(kind or "", inputs or "", outputs or "", slow[members[0]])
        note[members] = notes.setdefault(text, len(notes) - 1)
    listed = note >= 0
    return KernelAdvice(
        Matches(rows[listed], rows[listed], note[listed]), tuple(Rule(note=text) for text in notes if text)
    )


def fusion_advice(kernels: pa.Table) -> KernelAdvice:
    """Runs of kernels on one stream that a single fused operator can replace."""
    stream = sort_keys(kernels["device_id"]).astype(np.int64) << 32 ^ sort_keys(kernels["stream_id"])
    order = np.lexsort((sort_keys(kernels["start"]), stream))
    order = order[~communicates(kernels)[order]]
    found = find_sequences(rules.FUSIONS, kernels["type"], order, stream[order])
    return KernelAdvice(Matches(order[found.first], order[found.last], found.rule), rules.FUSIONS)
