"""Wall time and memory of the commands, from the shell to the saved files. Linux only.

python -m benchmarks.commands
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import events

EXAMPLES = events.ROOT / "ini_examples"
GW231123 = [EXAMPLES / "GW231123.ini", *events.local_data_options("GW231123")]
SCAN = ["bilby_ringdown", "scan", *GW231123, "--modes", "220", "220+200", "--start"]
COMMANDS = {
    "`bilby_ringdown --help`": ["bilby_ringdown", "--help"],
    "`run`, the first time, which compiles the kernels": ["bilby_ringdown", "run", *GW231123],
    "`run`": ["bilby_ringdown", "run", *GW231123],
    "`bilby_pipe --local` with `ringdown_batch`": ["bilby_pipe", *GW231123, "--local", "--sampler", "ringdown_batch"],
    "`scan`, 30 analyses": [*SCAN, "6M:20M:1M"],
    "`scan`, 300 analyses": [*SCAN, "5.1M:20M:0.1M"],
    "`scan --robustness`, 40 analyses": [*SCAN, "12M", "--robustness"],
    "`GW231123_paper.sh`, 124 analyses and the report": [EXAMPLES / "GW231123_paper.sh", events.DATA],
    "`GW190521_paper.sh`, 8 analyses and the report": [EXAMPLES / "GW190521_paper.sh", events.DATA],
}


def measure(command, cache):
    """Seconds, and megabytes in the largest process."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | dict(PATH=path, NUMBA_CACHE_DIR=cache), **quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"Failed: {command}")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


if __name__ == "__main__":
    print("| Command | Seconds | Largest process, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        for name, command in COMMANDS.items():
            print("| {} | {:.2f} | {:.0f} |".format(name, *measure(command, cache)), flush=True)
