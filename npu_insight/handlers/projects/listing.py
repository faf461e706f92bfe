"""The project list. Nothing here touches the user's files."""

import asyncio
import os

from npu_insight.errors import InputError
from npu_insight.handlers.projects.cards import project_tree
from npu_insight.handlers.projects.kinds import opens_with
from npu_insight.importing.workspace import Workspace
from npu_insight.parsers.base import Kind
from npu_insight.parsers.discovery import absolute, discover
from npu_insight.protocol.registry import command
from npu_insight.protocol.types import projects as wire
from npu_insight.protocol.types.common import Empty, NoParams
from npu_insight.storage.projects import Project


@command("files/getProjectExplorer")
async def list_projects(workspace: Workspace, params: NoParams) -> wire.ProjectListBody:
    """The projects, each with its imported paths and their profiles."""
    return wire.ProjectListBody([_directory(*item) for item in (await workspace.projects.all()).items()])


def _directory(name: str, project: Project) -> wire.ProjectDirectory:
    trees = [
        project_tree(path, [each for each in profiles if each.path not in project.removed])
        for path, profiles in project.inputs.items()
    ]
    return wire.ProjectDirectory(name, list(project.inputs), trees)


@command("files/updateProjectExplorer")
async def rename_project(workspace: Workspace, params: wire.RenameParams) -> Empty:
    """Rename a project."""
    async with workspace.changing:
        await workspace.projects.rename(params.old_project_name, params.new_project_name)
        if workspace.project == params.old_project_name:
            workspace.project = params.new_project_name
    return Empty()


@command("files/deleteProjectExplorer")
async def delete_project(workspace: Workspace, params: wire.ProjectPathsParams) -> Empty:
    """Take `dataPath` off a project; without any, take the project off the list."""
    async with workspace.changing:
        if params.data_path:
            await workspace.projects.remove_paths(params.project_name, params.data_path)
        else:
            await _delete(workspace, [params.project_name])
    return Empty()


@command("files/clearProjectExplorer")
async def clear_projects(workspace: Workspace, params: wire.ClearParams) -> Empty:
    """Take these projects off the list; without any, all of them."""
    async with workspace.changing:
        await _delete(workspace, params.project_name_list or list(await workspace.projects.all()))
    return Empty()


async def _delete(workspace: Workspace, names: list[str]) -> None:
    await workspace.projects.delete(names)
    if workspace.project in names:
        workspace.close()


@command("files/checkProjectValid")
async def check_project(workspace: Workspace, params: wire.ProjectPathsParams) -> wire.CheckBody:
    """Whether `dataPath` can be read, and can join the project."""
    project = (await workspace.projects.all()).get(params.project_name, Project())
    return await asyncio.to_thread(_check, project, params.data_path)


def _check(project: Project, paths: list[str]) -> wire.CheckBody:
    if not paths:
        return wire.CheckBody(wire.Verdict.NO_PATH)
    faults = [wire.PathFault(wire.Verdict.UNREADABLE, path, cause) for path in paths if (cause := _unreadable(path))]
    if faults:
        return wire.CheckBody(wire.Verdict.UNREADABLE, faults)
    if str(absolute(paths[0])) in project.inputs and not project.removed:
        return wire.CheckBody(wire.Verdict.LISTED_ALREADY)
    kinds = {Kind(each.kind) for profiles in project.inputs.values() for each in profiles}
    try:
        fits = all(opens_with(kind, discover(absolute(paths[0])).profiles[0].kind) for kind in kinds)
    except InputError:  # the import will give the cause
        fits = True
    return wire.CheckBody(wire.Verdict.FINE if fits else wire.Verdict.OTHER_KIND)


def _unreadable(path: str) -> str:
    if not os.path.exists(absolute(path)):
        return "The path not exists"
    return "" if os.access(absolute(path), os.R_OK) else "The path is not readable"
