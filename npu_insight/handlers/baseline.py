"""The cards that a request for a comparable table is about."""

from npu_insight.errors import RequestError
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.types.compared import ComparedPageParams, ComparedParams
from npu_insight.queries.memory import MemorySource


def compared_cards(workspace: Workspace, params: ComparedParams | ComparedPageParams) -> list[Card]:
    """The card that the request names and, if it asks for a comparison, the baseline."""
    card = workspace.card(params.rank_id, params.db_path)
    if not params.is_compare:
        return [card]
    if workspace.baseline is None:
        raise RequestError("there is no baseline to compare with: send global/setBaseline first")
    return [card, workspace.baseline]


async def memory_sources(workspace: Workspace, params: ComparedParams | ComparedPageParams) -> list[MemorySource]:
    return [await MemorySource.of(card) for card in compared_cards(workspace, params)]
