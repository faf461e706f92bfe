"""Draws docs/report.svg: the terminal report on the demo's synthetic kernel. Run as `python -m tools.picture`."""

import io
import os
import re
import tempfile
from pathlib import Path

from rich.console import Console

import npu_insight
from examples.demo import write_profile
from npu_insight.reports.render import terminal


def main() -> None:
    console = Console(file=io.StringIO(), record=True, width=118)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NPU_INSIGHT_CACHE"] = f"{folder}/cache"
        terminal.show(npu_insight.open(write_profile(Path(folder, "OPPROF_demo"))).report(), console)
    picture = console.export_svg(title="npu-insight report OPPROF_demo", unique_id="report")
    without_downloads = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
    Path(__file__).parent.parent.joinpath("docs/report.svg").write_text(without_downloads, "utf-8")


if __name__ == "__main__":
    main()
