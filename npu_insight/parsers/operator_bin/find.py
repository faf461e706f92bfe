"""Recognises kernel profiles."""

from pathlib import Path

from npu_insight.errors import InputError
from npu_insight.parsers.base import KERNEL_FILE, FoundProfile, Job, Kind, Listing
from npu_insight.parsers.operator_bin.blocks import BlockType, index_blocks
from npu_insight.storage.health import Health
from npu_insight.storage.table import Part


def find(listing: Listing) -> list[FoundProfile]:
    """A `.bin` that the user named, or a folder's `visualize_data.bin`."""
    if listing.named:
        return [_profile(listing.folder / name) for name in listing.files if name.lower().endswith(".bin")]
    names = [
        name for name in listing.files if name.lower().endswith(".bin") and name.lower().startswith(KERNEL_FILE[:-4])
    ]
    return [_profile(listing.folder / name) for name in names]


def _profile(path: Path) -> FoundProfile:
    health = Health()
    try:
        blocks = index_blocks(path, health)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    jobs = [Job("npu_insight.parsers.operator_bin.parse:parse", (Part.OPERATOR,), (path,))]
    if any(block.type is BlockType.TRACE for block in blocks):
        jobs.append(Job("npu_insight.parsers.operator_bin.parse:parse_trace", (Part.TIMELINE,), (path,), spread=True))
    return FoundProfile(
        Kind.OPERATOR,
        path,
        handle=path.with_name(f"{path.stem}_mindstudio_insight_data.db"),
        rank_id=str(path),
        jobs=tuple(jobs),
        directory=path.parent.parent.name,
        health=health,
    )
