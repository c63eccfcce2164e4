"""Install librbir, build the example against that copy, and compare its hits with Python's.

CTest runs this as `installed.py CMAKE BUILD_FOLDER`.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def build_example(cmake, build, folder):
    for words in (
        ["--install", build, "--prefix", folder / "prefix"],
        ["-S", EXAMPLES, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}"],
        ["--build", folder / "build"],
    ):
        subprocess.run([cmake, *words], check=True)
    return folder / "build" / "rbir_search"


def check_hits(example, folder):
    query = folder / "query.jpg"
    draw_scene(100)[1].save(query)
    with rbir.Index(folder / "test.rbir", create=True) as index:
        index.add({f"scène {number}": draw_scene(number)[1] for number in range(30)})
        expected = [f"{hit.distance:.6f}\t{hit.id}" for hit in index.search(query)]
    # A module in the working directory must not be imported in place of a real one.
    (folder / "json.py").write_text("raise SystemExit('imported from the working directory')")
    found = subprocess.check_output([example, index.path, query], cwd=folder, encoding="utf-8")
    assert len(expected) == 10
    assert found.splitlines() == expected, (found, expected)


def check_wrong_python(example, folder):
    venv.create(folder / "bare")
    for python, cause in (("bare/bin/python", "No module named"), ("absent", "no such program")):
        environment = os.environ | {"RBIR_PYTHON": str(folder / python)}
        command = [example, folder / "test.rbir", folder / "query.jpg"]
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert run.returncode == 1, run
        assert cause in run.stderr, run


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        program = build_example(*sys.argv[1:], Path(scratch))
        check_hits(program, Path(scratch))
        check_wrong_python(program, Path(scratch))
