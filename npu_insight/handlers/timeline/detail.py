"""One slice in full."""

import msgspec
import numpy as np

from npu_insight.analysis.timeline.selection import covered_time
from npu_insight.errors import InputError
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.timeline import SliceDetail, SliceDetailBody, SliceParams
from npu_insight.queries.events import args_of
from npu_insight.queries.kernels import kernel_tensors
from npu_insight.storage.tables.kernels import TENSOR_COLUMNS

_FIELDS = {column: column.replace("_types", "_data_types") for column in TENSOR_COLUMNS}


@command("unit/threadDetail")
async def slice_detail(workspace: Workspace, params: SliceParams) -> SliceDetailBody:
    """A slice's times and arguments, and a kernel's shapes and types. `selfTime` is 0 if nothing is below it."""
    view = await View.of(workspace, params)
    timeline = view.timeline
    found = await timeline.take(np.array([view.slice_id(params.id)]))
    (lane,), (args,) = timeline.lanes_of(found.id), await args_of(view.card, found)
    title, start, end = timeline.names[found.name[0]], int(found.start[0]), int(found.end[0])
    around = await timeline.slices(lane, start, end)
    covered = covered_time(around[(around.depth == found.depth[0] + 1) & (around.start >= start)], start, end)
    detail = msgspec.structs.replace(
        msgspec.convert(args.aside, SliceDetail),
        title=title,
        duration=end - start,
        self_time=end - start - covered if covered else 0,
        raw_start_time=str(start),
        raw_end_time=str(end),
        args=args.text,
        **({} if args.aside else await _shapes(view, title, start)),
    )
    return SliceDetailBody(detail)


async def _shapes(view: View, name: str, start: int) -> dict[str, str]:
    try:
        tensors = await kernel_tensors(view.card, name, start)
    except InputError:
        return {}  # the import has reported why, and the rest of the details do not depend on that table
    return {_FIELDS[column]: text for column, text in tensors.items()}
