"""Whole processes: the first run on a new machine, and warm commands.

python -m bench.startup
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import datasets
from bench.timing import print_table, seconds

RBIR = Path(sys.executable).with_name("rbir")


def main():
    paths = [photograph.path for photograph in datasets.corel()]
    with tempfile.TemporaryDirectory() as folder:
        index = f"{folder}/corel.rbir"

        def run(*command, cache="cache"):
            environment = os.environ | {"RBIR_CACHE_DIR": f"{folder}/{cache}"}
            options = {"env": environment, "cwd": folder, "check": True, "capture_output": True}
            return seconds(lambda: subprocess.run(command, **options))

        rows = [["First `rbir demo`", run(RBIR, "demo")]]
        rows.append(["First `rbir warmup`", run(RBIR, "warmup", cache="other")])
        commands = {
            '`python -c "import numba"`': [sys.executable, "-c", "import numba"],
            "`rbir --help`": [RBIR, "--help"],
            "`rbir index`, unchanged": [RBIR, "index", index, *{Path(p).parent for p in paths}],
            "`rbir search IMAGE`": [RBIR, "search", index, paths[0]],
            "`rbir search --id`": [RBIR, "search", index, "--id", paths[0]],
            "`rbir search --keyword`": [RBIR, "search", index, "--keyword", "sky"],
            "`rbir search --colours`": [RBIR, "search", index, "--colours", "60% blue, 40% tan"],
            "`rbir segment`": [RBIR, "segment", paths[0]],
        }
        rows += [[name, min(run(*words) for _ in range(6))] for name, words in commands.items()]
    print_table("Whole processes, on 5,000 images", ["Command", "Seconds"], rows)


if __name__ == "__main__":
    main()
