"""Selections, searches and lists of slices. Times are nanoseconds since the project's origin."""

import orjson

from npu_insight.errors import RequestError
from npu_insight.protocol.loose import read_params
from npu_insight.protocol.types.common import CardParams, Filters, PageParams, Params, Wire
from npu_insight.protocol.types.timeline import LaneRef, WindowParams


class SelectionParams(WindowParams, kw_only=True):
    """A box on some lanes, which may be limited to some depths."""

    metadata_list: list[LaneRef] = []
    start_depth: int = 0
    end_depth: int | None = None


class ProcessThreads(Params, kw_only=True):
    pid: str = ""
    tid_list: list[str] = []


class SelectedName(Wire):
    title: str
    occurrences: int
    wall_duration: int
    self_time: int
    min_wall_duration: int
    max_wall_duration: int
    avg_wall_duration: int
    processes: list[ProcessThreads]
    meta_type_list: list[str]


class SelectionBody(Wire):
    data: list[SelectedName]
    empty_flag: bool


class OccurrencesParams(PageParams, kw_only=True):
    """Sorted by `timestamp` or `duration`."""

    name: str = ""
    processes: list[ProcessThreads] = []
    start_time: int = 0
    end_time: int = 0
    start_depth: int = 0
    end_depth: int | None = None


class Occurrence(Wire):
    id: str
    timestamp: int
    duration: int
    depth: int
    pid: str
    tid: str


class OccurrencesBody(Wire):
    same_operators_details: list[Occurrence]
    count: int
    page_size: int
    current_page: int


class SearchParams(CardParams, kw_only=True):
    """The text is literal. `metadataList` limits the search to locked ranges, and `nameFilter` narrows it."""

    search_content: str = ""
    is_match_case: bool = False
    is_match_exact: bool = False
    name_filter: str = ""
    metadata_list: list[LaneRef] = []


class CardCount(Wire):
    rank_id: str
    db_path: str
    count: int


class SearchCountBody(Wire):
    total_count: int
    count_list: list[CardCount]


class SearchSliceParams(SearchParams, kw_only=True):
    """`index` counts the matches from 1, in order of time."""

    index: int = 1


class SearchSliceBody(Wire):
    rank_id: str
    db_path: str
    id: str
    pid: str
    tid: str
    meta_type: str
    start_time: int
    duration: int
    depth: int


class SearchPageParams(PageParams, kw_only=True):
    """A search, sorted by `name`, `timestamp` or `duration`."""

    search_content: str = ""
    is_match_case: bool = False
    is_match_exact: bool = False
    name_filter: str = ""
    metadata_list: list[LaneRef] = []


class FoundSlice(Wire):
    """`depth` is a placeholder: `unit/one/kernelDetail` gives it when the user jumps to the slice."""

    id: str
    name: str
    timestamp: int
    duration: int
    pid: str
    tid: str
    meta_type: str
    rank_id: str
    device_id: str
    db_path: str
    depth: int = 0


class SearchPageBody(Wire):
    search_all_slices_details: list[FoundSlice]
    count: int
    db_path: str
    page_size: int
    current_page: int


class Filter(Params, kw_only=True):
    """Keeps the rows that hold `value` in a column."""

    column_name: str = "name"
    value: str = ""


def read_filters(conditions: list[str]) -> list[Filter]:
    """A `filterCondition`, each item of which is JSON in a string."""
    try:
        return [read_params(orjson.loads(condition), Filter) for condition in conditions]
    except orjson.JSONDecodeError as error:
        raise RequestError(f"a filter condition is not JSON: {error}") from None


class EventViewParams(PageParams, kw_only=True):
    """A lane, merged lanes, or with neither a whole process. Equal times mean the whole run."""

    pid: str = ""
    tid: str = ""
    thread_id_list: list[str] = []
    process_name: str = ""
    meta_type: str = ""
    start_time: int = 0
    end_time: int = 0
    filter_condition: Filters = []


class EventRow(Wire):
    """Every row has the fields of both a host's and a device's columns. `depth` is a placeholder, as in a search."""

    id: str
    name: str
    start: int
    duration: int
    process_id: str
    thread_id: str
    pid: str
    tid: str
    thread_name: str
    rank_id: str
    depth: int = 0


class EventColumn(Wire):
    name: str
    type: str
    key: str


class EventViewBody(Wire):
    event_details: list[EventRow]
    column_list: list[EventColumn]
    count: int
    page_size: int
    current_page: int
