"""How profiles and cards are spelled on the wire."""

from pathlib import Path

from npu_insight.handlers.projects.kinds import PRESENTATION, opens_with
from npu_insight.importing.card import Card
from npu_insight.parsers.base import FoundProfile, Kind
from npu_insight.protocol.types.projects import ImportedCard, RankInfo, TreeNode
from npu_insight.storage.projects import Listed


def host_prefix(host: str) -> str:
    return f"{host} " if host else ""


def listed(profile: FoundProfile) -> Listed:
    return Listed(
        profile.kind.value, str(profile.path), profile.rank_id, profile.host, profile.device_id, profile.cluster
    )


def project_tree(path: str, profiles: list[Listed]) -> TreeNode:
    """One imported path, with its profiles.

    A click within the open project tells the server nothing. So a profile that cannot be open along with the first has
    a role that the front end does not draw, and is a project of its own.
    """
    labels = _labels(Path(path), [Path(profile.path) for profile in profiles])
    children: list[TreeNode] = []
    for profile, label in zip(profiles, labels, strict=True):
        kind = Kind(profile.kind)
        role, project_type = ("COMPUTE", 0) if PRESENTATION[kind].binary else ("RANK", PRESENTATION[kind].project_type)
        if children and not opens_with(kind, Kind(profiles[0].kind)):
            role = "SEPARATE"
        host = host_prefix(profile.host)
        children.append(
            TreeNode(role, profile.path, label, project_type, profile.cluster, profile.rank_id, host, profile.device_id)
        )
    project_type = PRESENTATION[Kind(profiles[0].kind)].project_type if profiles else 0
    return TreeNode("PROJECT", path, Path(path).name, project_type, children=children)


def _labels(root: Path, paths: list[Path]) -> list[str]:
    """A lone profile goes by its last name; several by their paths under the root, less a last name that all share."""
    if len(set(paths)) == 1:
        return [path.name for path in paths]
    shared = len({path.name for path in paths}) == 1
    return [str((path.parent if shared and path != root else path).relative_to(root)) for path in paths]


def imported_card(card: Card) -> ImportedCard:
    profile = card.profile
    return ImportedCard(
        card_name=profile.name or card.rank_id,
        rank_id=card.rank_id,
        card_path=f"Directory: {profile.directory}",
        db_path=card.db_path,
        cluster=profile.cluster,
        project_type=PRESENTATION[profile.kind].project_type,
        data_path_list=[] if PRESENTATION[profile.kind].binary else [str(profile.path)],
        host=profile.host,
    )


def rank_info(card: Card) -> RankInfo:
    profile = card.profile
    device = card.rank_id if PRESENTATION[profile.kind].binary else profile.device_id
    return RankInfo("", host_prefix(profile.host), card.rank_id, profile.name or card.rank_id, device)
