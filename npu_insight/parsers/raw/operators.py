"""Which tasks are operators, and what each of them is."""

from dataclasses import dataclass, replace

import numpy as np

from npu_insight.arrays.grouping import is_sorted
from npu_insight.arrays.keys import ints, last_match, pick
from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.descriptions import (
    Descriptions,
    captured_descriptions,
    node_contexts,
    node_descriptions,
    of_node,
)
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layouts.device import BLOCK_COUNT
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.slices import read
from npu_insight.parsers.raw.task_ids import device_batches, unpack_ids
from npu_insight.parsers.raw.tasks import Tasks
from npu_insight.parsers.raw.text import Text

CORES = {
    "KERNEL_AICORE": "AI_CORE",
    "KERNEL_AICPU": "AI_CPU",
    "KERNEL_AIVEC": "AI_VECTOR_CORE",
    "KERNEL_SIMT": "AI_VECTOR_CORE",
    "KERNEL_MIX_AIC": "MIX_AIC",
    "KERNEL_MIX_AIV": "MIX_AIV",
}
MIXED = ("KERNEL_MIX_AIC", "KERNEL_MIX_AIV")
WITH_CONTEXTS = (*MIXED, "KERNEL_AICORE", "KERNEL_AIVEC", "KERNEL_SIMT", "FFTS_PLUS")


@dataclass(frozen=True)
class Operators(Rows):
    """The tasks that are operators, in order of their starts."""

    task: Ints
    """The row among the tasks."""
    model: Ints
    about: Descriptions

    @property
    def blocks(self) -> Ints:
        return self.about.block_word & 0xFFFF

    @property
    def mix_blocks(self) -> Ints:
        return self.blocks * (self.about.block_word >> 16)


def find_operators(host: Host, device: Folder, tasks: Tasks) -> Operators:
    found = Operators.joined([_of_nodes(host, device, tasks), _without_nodes(host, device, tasks)])
    if not is_sorted(found.task):
        found = found[np.argsort(found.task, kind="stable")]
    about = found.about
    if host.folder.is_level_0:
        about = replace(about.pick(np.full(len(found), -1)), name=about.name)
    block_word = about.block_word
    for better in tasks.launch.block_word[found.task], _tiled_blocks(host, device, tasks)[found.task]:
        block_word = np.where(better >= 0, better, block_word)
    return replace(found, about=replace(about, block_word=block_word))


def _of_nodes(host: Host, device: Folder, tasks: Tasks) -> Operators:
    """Kernels that were launched within a node call, whose records describe them."""
    launch = tasks.launch
    communicates = launch.communication_call >= 0
    is_kernel = launch.type.test(lambda kind: kind.startswith("KERNEL") or kind == "STARS_COMMON")
    is_kernel |= launch.type.among("FFTS_PLUS") & ~communicates
    is_operator, name = _chosen_contexts(host, device, tasks)
    rows = np.flatnonzero(is_kernel & is_operator & _in_operator_node(host, tasks))
    call, described_name, descriptions = node_descriptions(host)
    described = of_node(call, described_name, launch.node_call[rows], name[rows])
    about = descriptions.pick(described)
    communicates, on_cpu = communicates[rows], launch.type[rows].among("KERNEL_AICPU")
    core = about.core.replaced(about.core.among("HCCL") & on_cpu, "AI_CPU")
    core = core.replaced(communicates | core.among("HCCL"), "COMMUNICATION").replaced(
        communicates & on_cpu, "HCCL_AI_CPU"
    )
    named = about.name.replaced(described < 0, host.names.names(name[rows]))
    named = named.replaced(communicates, host.calls.item_name.pick(launch.communication_call[rows]))
    known = (described >= 0) | communicates | host.folder.is_level_0
    device.health.count("kernels without a description left out of the operators", int(np.count_nonzero(~known)))
    operators = Operators(rows, launch.model[rows], replace(about, name=named, core=core))
    return operators[known & ~core.among("FFTS_PLUS")]


def _in_operator_node(host: Host, tasks: Tasks) -> Mask:
    calls = host.calls
    excluded = calls.item_name.test(lambda name: name.startswith("Lccl")) | calls.type_name.among("step_info")
    return pick(~excluded, tasks.launch.node_call, False)


def _chosen_contexts(host: Host, device: Folder, tasks: Tasks) -> tuple[Mask, Ints]:
    """Which runs stand for their node's operator, and its name hash: the declared subtasks, or else the whole task."""
    node, context = tasks.launch.node_call, tasks.run.context
    declared = node_contexts(host)
    splits = (last_match([declared.call], [node]) >= 0) & tasks.launch.type.among(*WITH_CONTEXTS)
    splits &= device.chip not in chips.A950
    row = np.where(splits, last_match([declared.call, declared.context], [node, context]), -1)
    name = np.where(row >= 0, pick(declared.name, row), pick(host.calls.item, node))
    return np.where(splits, row >= 0, context == codes.NONE), name


def _without_nodes(host: Host, device: Folder, tasks: Tasks) -> Operators:
    """Kernels that were launched directly, or captured into a graph."""
    launch, run = tasks.launch, tasks.run
    is_subtask = launch.type.among(*MIXED) & (device.chip not in chips.A950)
    chosen = launch.type.among(*CORES) & (run.context == np.where(is_subtask, 0, codes.NONE))
    rows = np.flatnonzero(chosen & (launch.communication_call < 0) & ~_in_operator_node(host, tasks))
    ids, descriptions = captured_descriptions(host, device)
    captured = last_match([ids["stream"], ids["task"]], [run.stream[rows], run.task[rows]])
    about, bare, kernel = descriptions.pick(captured), captured < 0, launch.kernel[rows]
    core: Text = launch.type[rows].map(lambda kind: CORES.get(kind, kind))
    about = replace(
        about,
        name=about.name.replaced(bare, kernel),
        type=about.type.replaced(bare, kernel),
        core=about.core.replaced(bare, core),
    )
    operators = Operators(rows, pick(ints(ids["model"]), captured, codes.NONE), about)
    return operators[~(bare & kernel.among(codes.NOT_AVAILABLE))]


def _tiled_blocks(host: Host, device: Folder, tasks: Tasks) -> Ints:
    """The block words that the device chose when it tiled a kernel itself; -1 for the other tasks."""
    records = read(device, BLOCK_COUNT)
    stream, task = unpack_ids(host, device, records)
    if device.chip in chips.A950:
        rows = last_match([task], [tasks.run.task])
    else:
        batch = device_batches(device, stream, task, records["tick"])
        rows = last_match([stream, task, batch], [tasks.run.stream, tasks.run.task, tasks.batch])
    return pick(ints(records["blocks"]), rows)
