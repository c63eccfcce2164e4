"""Searches by id through `rbir serve` over loopback, beside an endpoint that does nothing.

python -m bench.service.load [--seconds 10] [--rounds 3] [--against PYTHON]. It needs wrk.
With the interpreter of another installation, such as the last release, the two take turns.
"""

import argparse
import contextlib
import itertools
import json
import random
import secrets
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import httpx

from bench import datasets
from bench.service.common import serving
from bench.timing import print_table

CLIENTS = 16
TARGET_RATIO = 1.5
TOKEN = secrets.token_urlsafe()
NOTHING, ALONE = "Nothing (`/health`)", "Search by id"
FILTERED, BESIDE = "The same in a folder, on a worker thread", "Search by id, while a client adds"


def load(url, paths, seconds):
    """Keep every client busy, each with one request at a time on a connection of its own."""
    with tempfile.NamedTemporaryFile("w") as listing:
        print(*paths, sep="\n", file=listing, flush=True)
        script = Path(__file__).with_name("load.lua")
        options = ["--threads=1", f"--connections={CLIENTS}", f"--duration={seconds}s"]
        options += [f"--header=Authorization: Bearer {TOKEN}"]
        output = subprocess.check_output(["wrk", *options, "-s", script, url, "--", listing.name])
    return json.loads(output.splitlines()[-1])


def keep_adding(url, files, stop):
    """Add images one after another, and return how many per second."""
    start, headers = time.perf_counter(), {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        for count, file in enumerate(itertools.cycle(files)):
            if stop.is_set():
                return count / (time.perf_counter() - start)
            # Bytes after a picture's end make it new content, which has to be analysed.
            id = secrets.token_hex()
            image = {"image": Path(file).read_bytes() + id.encode()}
            client.put("/image", params={"id": id}, files=image).raise_for_status()
    raise SystemExit("there are no files to add again")


def load_beside_a_writer(url, paths, seconds, files):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_adding, url, files, stop)
        try:
            result = load(url, paths, seconds)
        finally:
            stop.set()
    return result | {"adds": writer.result()}


@contextlib.contextmanager
def server_of(python, folder):
    """Each installation makes its own index, and runs outside this checkout so as to be itself."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [python, "-m", "rbir_fast", "index", "bench.rbir", folder]
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        with serving("bench.rbir", "--writable", token=TOKEN, python=python, cwd=scratch) as url:
            yield url


def measure(urls, folder, seconds, rounds):
    """Return each load's results on each server. The writer comes last, as it grows the index."""
    files = sorted(map(str, folder.rglob("*.jp*g")))
    random.Random(0).shuffle(files)
    searches = [f"/search?id={quote(file)}" for file in files]
    within = [f"{path}&folder={quote(str(folder))}" for path in searches]
    loads = {
        NOTHING: lambda url: load(url, ["/health"], seconds),
        ALONE: lambda url: load(url, searches, seconds),
        FILTERED: lambda url: load(url, within, seconds),
        BESIDE: lambda url: load_beside_a_writer(url, searches, seconds, files),
    }
    results = {(name, which): [] for name in loads for which in urls}
    for url in urls.values():
        load(url, searches, 1)
    for name, _, which in itertools.product(loads, range(rounds), urls):
        results[name, which].append(loads[name](urls[which]))
    return len(files), results


def median(runs, name):
    return statistics.median(run.get(name, 0) for run in runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="for each load in each round")
    parser.add_argument("--rounds", type=int, default=3, help="of which the median counts")
    parser.add_argument("--against", metavar="PYTHON", help="another installation's interpreter")
    parser.add_argument("--folder", type=Path, help="of JPEGs; the default is Corel-5K")
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        raise SystemExit("this needs wrk, the HTTP load generator")
    folder = (arguments.folder or datasets.data_folder() / "corel5k").resolve()
    pythons = {"this": sys.executable}
    pythons |= {"other": Path(arguments.against).absolute()} if arguments.against else {}
    with contextlib.ExitStack() as stack:
        urls = {which: stack.enter_context(server_of(p, folder)) for which, p in pythons.items()}
        images, results = measure(urls, folder, arguments.seconds, arguments.rounds)
    print_table(
        f"{CLIENTS} clients, {images:,} images, k=10; "
        f"medians of {arguments.rounds} rounds of {arguments.seconds} s",
        ["Request", "Server", "Per second", "p50 ms", "p99 ms", "Adds per second", "Errors"],
        [
            [
                *key,
                f"{median(runs, 'rate'):,.0f}",
                f"{median(runs, 'p50'):.1f}",
                f"{median(runs, 'p99'):.1f}",
                f"{median(runs, 'adds'):.0f}",
                sum(run["errors"] for run in runs),
            ]
            for key, runs in results.items()
        ],
    )
    for name in (ALONE, FILTERED, BESIDE) if arguments.against else ():
        ratio = median(results[name, "this"], "rate") / median(results[name, "other"], "rate")
        verdict = f", target {TARGET_RATIO}x: {'met' if ratio >= TARGET_RATIO else 'missed'}"
        print(f"{name}: {ratio:.2f}x the other{verdict if name == ALONE else ''}")


if __name__ == "__main__":
    main()
