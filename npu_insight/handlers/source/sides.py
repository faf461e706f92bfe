"""The open profile's store and the baseline's."""

from typing import TypeVar

from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.types.common import CardParams
from npu_insight.protocol.types.details import DetailsParams
from npu_insight.storage.operator.details import Document
from npu_insight.storage.store import Store
from npu_insight.storage.table import Part

D = TypeVar("D", bound=Document)


async def open_store(workspace: Workspace, params: CardParams) -> Store:
    return await workspace.card(params.rank_id, params.db_path).store(Part.OPERATOR)


async def read(store: Store | None, kind: type[D]) -> D | None:
    return await store.document(kind.key, kind) if store else None


async def baseline_store(workspace: Workspace, params: DetailsParams) -> Store | None:
    """None unless there is a baseline and the request asks for it."""
    return await workspace.baseline.store(Part.OPERATOR) if params.is_compared and workspace.baseline else None


async def read_both(workspace: Workspace, params: DetailsParams, kind: type[D]) -> tuple[D, D]:
    """A document of the open profile and of the baseline, each empty where there is none."""
    ours = await read(await open_store(workspace, params), kind)
    return ours or kind(), await read(await baseline_store(workspace, params), kind) or kind()
