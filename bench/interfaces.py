"""Every feature through every interface, on Corel-5K, with a small and a large input.

python -m bench.interfaces
"""

import http.client
import itertools
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

import httpx
import numpy as np

from bench import datasets
from bench.service.c_library import BATCH, c_searcher, search_in_c
from bench.service.common import scratch_index, serving
from bench.startup import RBIR
from bench.timing import latencies, print_table, seconds

BOX, COLOURS = (100, 80, 200, 160), "60% #1e90ff, 40% #f4e3b2"


def features(index, id, inputs):
    """Yield each feature's name, API call, CLI words, HTTP request, C line, and inputs."""
    box, database = ",".join(map(str, BOX)), index.path
    for name, options, words, query in (
        ("Search by id", {"id": id}, ["--id", id], {"id": id}),
        (
            "Exact search",
            {"id": id, "exact": True},
            ["--id", id, "--exact"],
            {"id": id, "exact": 1},
        ),
        ("Search by keyword", {"keywords": "sky"}, ["--keyword", "sky"], {"keyword": "sky"}),
    ):
        line = (lambda _: id) if options == {"id": id} else None
        call, command = lambda _, o=options: index.search(**o), ["search", database, *words]
        yield name, call, command, ("GET", "/search", query), line, [None]
    yield (
        "Search by colours",
        lambda _: index.search_colours(COLOURS),
        ["search", database, "--colours", COLOURS],
        ("GET", "/search", {"colours": COLOURS}),
        None,
        [None],
    )
    for size, files in inputs.items():
        for name, *ways in (
            (
                "Search by image",
                index.search,
                ["search", database],
                ("POST", "/search", {}),
                "@{}".format,
            ),
            (
                "Search by box",
                lambda file: index.search(file, box=BOX),
                ["search", database, "--box", box],
                ("POST", "/search", {"box": box}),
                None,
            ),
            (
                "Segment",
                lambda file: index.segment(file).outlines(),
                ["segment"],
                ("POST", "/segment", {}),
                None,
            ),
            ("Annotate", index.annotate, ["annotate", database], ("POST", "/annotate", {}), None),
            (
                "Add one, durably",
                lambda file: index.add({"timed": file}, workers=1),
                ["index", database],
                ("PUT", "/image", {"id": "timed"}),
                "+{}".format,
            ),
        ):
            yield f"{name}, {size}", *ways, files


def over_http(url, method, route, query, files):
    """Requests are encoded beforehand, so that little of the time is the client's."""
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)

    def prepared(file):
        upload = file and {"image": Path(file).read_bytes()}
        request = httpx.Request(method, url + route, params=query, files=upload)
        return method, request.url.raw_path.decode(), request.read(), dict(request.headers)

    def send(request):
        connection.request(*request)
        answer = connection.getresponse()
        if (body := answer.read()) and answer.status != 200:
            raise SystemExit(f"{route}: {body}")

    return latencies(send, [prepared(file) for file in files])


def main():
    data = datasets.data_folder()
    photographs = datasets.corel()
    with scratch_index(None) as index, tempfile.TemporaryDirectory() as folder:
        index.tag({p.path: p.words260 for p in photographs if p.split == "train" and p.words260})
        index.train()
        # A trailing byte makes each copy new content, which has to be analysed.
        large = (data / "formats" / "camera" / "iphone_hdr_NO.jpg").read_bytes()
        inputs = {"small": sorted((data / "bsds" / "images").iterdir())[:20], "large": []}
        for number in range(4):
            inputs["large"].append(Path(folder, f"{number}.jpg"))
            inputs["large"][-1].write_bytes(large + bytes([number]))
        rows = []
        with serving(index.path, "--writable") as url, c_searcher(index.path) as program:
            for name, call, words, request, line, files in features(
                index, photographs[0].path, inputs
            ):
                many = list(itertools.islice(itertools.cycle(files), BATCH))
                in_c = (
                    np.median(search_in_c(program, list(map(line, many)))[0]) * 1e3 if line else ""
                )
                api, served = latencies(call, many), over_http(url, *request, many)

                def run(file, words=words):
                    subprocess.run(
                        [RBIR, *words, *filter(None, [file])], check=True, capture_output=True
                    )

                # No pass warms these up, or `rbir index` would find its files unchanged.
                whole = np.median([seconds(lambda file=file: run(file)) for file in many[:3]])
                rows.append(
                    [
                        name,
                        np.median(api) * 1e3,
                        in_c,
                        np.median(served) * 1e3,
                        f"{whole * 1e3:.0f}",
                    ]
                )
    print_table("Median milliseconds", ["Feature", "Python", "C", "HTTP", "Command line"], rows)


if __name__ == "__main__":
    main()
