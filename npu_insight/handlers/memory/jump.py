"""From a block of memory to the timeline."""

from npu_insight.errors import RequestError
from npu_insight.handlers.screen import screen_of
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.memory import AllocatingSlice, AllocatorParams
from npu_insight.queries.events import timeline_of
from npu_insight.queries.memory import allocating_slices
from npu_insight.storage.tables.memory import ALLOCATIONS


@command("Memory/find/slice")
async def find_slice(workspace: Workspace, params: AllocatorParams) -> AllocatingSlice:
    """The slice of the operator that asked for a block.

    For a client that has drawn the timeline, `depth` is the slice's row in its lane. For others it is the depth in
    its thread, where the Python calls round it count too.
    """
    card = workspace.card(params.rank_id, params.db_path)
    blocks = await card.table(ALLOCATIONS, ["name", "allocated_at"])
    if not 0 <= params.id < len(blocks):
        raise RequestError(f"there is no block of memory with the id {params.id}")
    name, time = params.name or blocks["name"][params.id].as_py() or "", blocks["allocated_at"][params.id].as_py()
    if time is None:
        raise RequestError("this block was allocated before the capture began")
    timeline = await timeline_of(card)
    lane, found = await allocating_slices(timeline, name, time)
    start, depth = int(found.start[0]), int(found.depth[0])
    if not screen_of(workspace).timeline:
        depth += int((await timeline.python_depths(lane, found.start[:1]))[0])
    place = card.rank_id, lane.process_id, lane.thread_id, lane.meta_type
    elapsed = start - await workspace.origin(card)
    return AllocatingSlice(str(found.id[0]), *place, depth, elapsed, int(found.duration[0]))
