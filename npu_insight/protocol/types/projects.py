"""The project list, imports and their events."""

import enum

import msgspec

from npu_insight.protocol.registry import event
from npu_insight.protocol.types.common import CardParams, Params, Wire
from npu_insight.protocol.types.timeline import ThreadGroup, Unit


class ModuleConfigs(Wire):
    configs: list[str]


class PathParams(Params):
    path: str = ""


class FileEntry(Wire):
    name: str
    path: str


class FolderEntry(FileEntry):
    children_files: list[FileEntry] = []
    children_folders: list[FileEntry] = []


class FolderBody(Wire):
    path: str
    exist: bool
    children_files: list[FileEntry] = []
    children_folders: list[FolderEntry] = []


class ProjectPathsParams(Params):
    project_name: str
    data_path: list[str] = []


class RenameParams(Params):
    old_project_name: str
    new_project_name: str


class ClearParams(Params):
    project_name_list: list[str] = []


class Verdict(enum.IntEnum):
    """Whether paths can join a project."""

    FINE = 0
    OTHER_KIND = 1
    UNREADABLE = 2
    LISTED_ALREADY = 4
    NO_PATH = 6


class PathFault(Wire):
    error: Verdict
    path: str
    message: str
    layer: int = 0


class CheckBody(Wire, omit_defaults=True):
    result: Verdict
    error_detail: list[PathFault] = []


class TreeNode(Wire):
    type: str
    file_path: str
    file_dir: str
    project_type: int
    cluster_path: str = ""
    rank_id: str = ""
    host: str = ""
    device_id: str = ""
    children: "list[TreeNode]" = []


class ProjectDirectory(Wire):
    project_name: str
    file_name: list[str]
    children: list[TreeNode]


class ProjectListBody(Wire):
    project_directory_list: list[ProjectDirectory]


class ProjectAction(enum.IntEnum):
    SWITCH = 0
    ADD = 1


class ImportParams(Params):
    project_name: str = ""
    path: list[str] = []
    project_action: ProjectAction = ProjectAction.ADD
    is_conflict: bool = False
    selected_file_path: str = ""
    selected_rank_id: str = ""


class ImportedCard(Wire):
    card_name: str
    rank_id: str
    card_path: str
    db_path: str
    cluster: str
    project_type: int
    data_path_list: list[str]
    host: str
    result: bool = True


class ImportBody(Wire):
    reset: bool
    is_only_trace_json: bool
    is_simulation: bool
    is_binary: bool
    is_pending: bool
    is_multi_device: bool
    has_cacheline_records: bool
    instr_version: int
    core_list: list[str]
    source_list: list[str]
    children: list[TreeNode]
    result: list[ImportedCard]
    is_cluster: bool = False
    is_ipynb: bool = False
    is_leaks: bool = False
    is_ie: bool = msgspec.field(name="isIE", default=False)
    is_triton: bool = False


class ParseCardsParams(Params):
    cards: list[str] = []


class ParseCardsBody(Wire):
    is_continue_parse: bool = True


class RemoveCardsParams(Params):
    rank_id: list[str] = []


class RemoveCardsBody(Wire):
    start_time_updated: bool
    max_time_stamp: int


class AliasParams(CardParams):
    card_alias: str = ""


class BaselineParams(Params):
    project_name: str = ""
    file_type: str = ""
    file_path: str = ""
    rank_id: str = ""


class BaselineBody(Wire):
    rank_id: str = ""
    host: str = ""
    card_name: str = ""
    db_path: str = ""
    error_message: str = ""
    is_cluster: bool = False
    is_ftrace: bool = False


class RankInfo(Wire):
    cluster_id: str
    host: str
    rank_id: str
    rank_name: str
    device_id: str


@event("module.reset", "operator")
class ModuleReset(Wire):
    """The open project gives way to another, so pages drop their ranks. It precedes the import's response."""

    reset: bool = True


@event("parse/progress")
class ParseProgress(Wire):
    """How far a card's import has come, in percent."""

    file_id: str
    parsed_size: int
    total_size: int
    progress: int


@event("parse/success")
class ParseSuccess(Wire):
    """A card's timeline is ready, with its lane tree. Times on the wire are nanoseconds after `startTime`."""

    start_time: str
    max_time_stamp: int
    offset: int
    is_full_db: bool
    unit: Unit
    rank_list: list[RankInfo]
    db_path: str
    start_time_updated: bool = True
    is_rl: bool = False
    is_ftrace: bool = False
    thread_group_list: list[ThreadGroup] = []


@event("parse/fail")
class ParseFail(Wire):
    """A card's timeline failed. With an empty `rankId`, it loaded but something was lost, as `error` says."""

    rank_id: str
    error: str


@event("parse/unitCompleted")
class UnitCompleted(Wire):
    """Something derived from a card, such as its overlap analysis, can be asked for."""

    db_id: str
    unit_name: str
    parse_result: bool = True
    error_msg: str = ""


class MemoryRank(Wire):
    rank_id: str
    has_memory: bool
    db_path: str
    rank_info: RankInfo


@event("parse/memoryCompleted")
class MemoryCompleted(Wire):
    """A card can be asked for its memory."""

    is_cluster: bool
    memory_result: list[MemoryRank]
    db_path: str


@event("parse/operatorCompleted", "operator")
class OperatorCompleted(Wire):
    """A card can be asked for its operators."""

    rank_id: str
    status: bool
    error: str
    db_path: str
    rank_list: list[RankInfo]


class CardOffset(Wire):
    card_id: str
    offset: int


@event("allPagesSuccess", "memory")
class AllPagesSuccess(Wire):
    """Every card that was asked for has loaded or failed. While others wait, `isAllPageParsed` is false."""

    card_offsets: list[CardOffset]
    min_time: str
    is_all_page_parsed: bool = True
