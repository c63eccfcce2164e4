"""Searches by id through `rbir serve` over loopback, beside an endpoint that does nothing.

python -m bench.service.load [--seconds 60] [--index DB]. It needs wrk.
"""

import argparse
import itertools
import json
import random
import shutil
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import httpx

from bench.service.common import add_index_option, scratch_index, serving
from bench.timing import print_table

CLIENTS = 16
TARGET_RATE, TARGET_SHARE = 700, 0.5


def load(url, paths, seconds):
    """Keep every client busy, each with one request at a time on a connection of its own."""
    with tempfile.NamedTemporaryFile("w") as listing:
        print(*paths, sep="\n", file=listing, flush=True)
        script = Path(__file__).with_name("load.lua")
        options = ["--threads=1", f"--connections={CLIENTS}", f"--duration={seconds}s"]
        output = subprocess.check_output(["wrk", *options, "-s", script, url, "--", listing.name])
    return json.loads(output.splitlines()[-1])


def keep_adding(url, files, stop):
    """Add images one after another, and return how many per second."""
    start = time.perf_counter()
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        for count, file in enumerate(itertools.cycle(files)):
            if stop.is_set():
                return count / (time.perf_counter() - start)
            # Bytes after a picture's end make it new content, which has to be analysed.
            image = {"image": Path(file).read_bytes() + str(count).encode()}
            client.put("/image", params={"id": f"new {count}"}, files=image).raise_for_status()
    raise SystemExit("the index has no files to add again")


def measure(url, ids, files, seconds):
    searches = [f"/search?id={quote(id, errors='surrogateescape')}" for id in ids]
    load(url, searches, 1)
    results = {
        "Nothing (`/health`)": load(url, ["/health"], seconds),
        "Search by id": load(url, searches, seconds),
    }
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_adding, url, files, stop)
        try:
            beside = load(url, searches, seconds)
        finally:
            stop.set()
    return results | {f"Search by id, while a client adds {writer.result():.0f} images/s": beside}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="for each of three loads")
    add_index_option(parser)
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        raise SystemExit("this needs wrk, the HTTP load generator")
    with scratch_index(arguments.index) as index, serving(index.path, "--writable") as url:
        ids = random.Random(0).sample(list(index), len(index))
        files = [path for id in ids[:1000] if (path := index.get(id).path)]
        results = measure(url, ids, files, arguments.seconds)
    print_table(
        f"{CLIENTS} clients for {arguments.seconds} s, {len(ids):,} images, k=10",
        ["Request", "Per second", "p50 ms", "p99 ms", "Errors"],
        [
            [name, f"{r['rate']:,.0f}", r["p50"], r["p99"], r["errors"]]
            for name, r in results.items()
        ],
    )
    nothing, alone, _ = results.values()
    target = min(TARGET_RATE, TARGET_SHARE * nothing["rate"])
    met = alone["rate"] >= target and not any(result["errors"] for result in results.values())
    print(
        f"Target: {target:,.0f} searches per second, with no errors: {'met' if met else 'missed'}"
    )


if __name__ == "__main__":
    main()
