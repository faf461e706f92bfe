"""What kind of memory a card has."""

from npu_insight.arrays.texts import equals
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.common import CardParams
from npu_insight.protocol.types.memory import Framework, GraphKind, MemoryFramework, MemoryKind
from npu_insight.queries.memory import MemorySource
from npu_insight.storage.table import Part
from npu_insight.storage.tables.memory import MEMORY_RECORDS, STATIC_MEMORY


@command("Memory/view/type")
async def memory_type(workspace: Workspace, params: CardParams) -> MemoryKind:
    """Whether the card has static graphs, and their ids."""
    source = await MemorySource.of(workspace.card(params.rank_id, params.db_path))
    # The front end asks for nothing else until this is answered, so a damaged table must not fail it.
    ids = await source.graph_ids() if source.store.rows(STATIC_MEMORY) else []
    return MemoryKind(GraphKind.STATIC if ids else GraphKind.DYNAMIC, ids)


@command("Memory/view/resourceType")
async def resource_type(workspace: Workspace, params: CardParams) -> MemoryFramework:
    """Whether the records are PyTorch's or MindSpore's."""
    store = await workspace.card(params.rank_id, params.db_path).store(Part.MEMORY)
    if store.rows(MEMORY_RECORDS) and equals((await store.table(MEMORY_RECORDS, ["component"]))[0], "MindSpore").any():
        return MemoryFramework(Framework.MINDSPORE)
    return MemoryFramework(Framework.PYTORCH)
