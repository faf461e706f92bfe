"""Writes a small synthetic kernel profile, serves it, asks about it over the socket, and ends with its report."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from npu_insight.protocol.client import BlockingClient
from npu_insight.protocol.types.source import FileParams
from tests.inputs import operator_bin

NPU_INSIGHT = [sys.executable, "-m", "npu_insight"]


def write_profile(folder: Path) -> Path:
    """A vector kernel whose last block runs long, and whose transfers are many and small."""
    details = operator_bin.vector_blocks((100.0,) * 39 + (140.0,), vector=30_000, mte2=88_000, transfers=6_400)
    code = operator_bin.simulator_blocks(cycles=((88_000, 90_100), (30_000, 30_200), (10_000, 9_900)))
    return operator_bin.write(folder, *code, *details, operator_bin.roofline_block())


def ask(client: BlockingClient, profile: Path) -> None:
    opened = client.open(profile)
    source, core = opened.source_list[0], opened.core_list[0]
    text = client.source_code_file(FileParams(source_name=source)).file_content.splitlines()
    lines = client.call("source/api/line/dynamic", sourceName=source, coreName=core)["Lines"]
    print(f"\nHottest lines of {source} on {core}")
    for line in sorted(lines, key=lambda line: -line["Cycles"]):
        print(f"  {line['Cycles']:>8,} cycles  line {line['Line']}: {text[line['Line'] - 1].strip()}")
    info = client.source_details_base_info().compare
    print(f"\nDetails\n  {info.name} on {info.soc}: {info.duration} us in {info.block_dim} {info.op_type} blocks\n")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="npu-insight-demo") as folder:
        profile = write_profile(Path(folder, "OPPROF_demo"))
        environment = os.environ | {"NPU_INSIGHT_CACHE": f"{folder}/cache", "NPU_INSIGHT_DATA": f"{folder}/data"}
        serve = [*NPU_INSIGHT, "serve", "--port", "0"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=environment) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().strip()
                print(f"Serving {profile} at {url.partition('?')[0]}")
                with BlockingClient.connect(url) as client:
                    ask(client, profile)
            finally:
                server.terminate()
        sys.stdout.flush()
        subprocess.run([*NPU_INSIGHT, "report", str(profile)], env=environment, check=True)


if __name__ == "__main__":
    main()
