"""The safe defaults, and the limits on what a request can cost."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import rbir_fast as rbir
from tests.service.conftest import TOKEN

BEARER = {"Authorization": f"Bearer {TOKEN}"}
PART = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'


def call(client, receive, server="127.0.0.1", headers=()):
    """Hand an upload straight to the application, as a server would, and return the status."""
    headers = [
        (b"host", b"localhost"),
        (b"content-type", b"multipart/form-data; boundary=x"),
        *headers,
    ]
    scope = {"type": "http", "method": "POST", "path": "/search", "query_string": b""}
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(client.app(scope | {"headers": headers, "server": (server, 80)}, receive, send))
    return sent[0]["status"]


async def never_read():
    pytest.fail("the body was read")


def test_read_only_by_default(connect, index, scenes):
    client = connect()
    for response in (
        client.put("/image?id=new", files={"image": scenes["beach-0"]}),
        client.put("/tags?id=beach-0", json=["new"]),
        client.delete("/image?id=beach-0"),
        client.delete("/images?only_id=beach-0"),
        client.put("/sync"),
    ):
        assert response.status_code == 403
        assert "--writable" in response.json()["detail"]
    assert (len(index), index.get("beach-0").tags) == (60, [])


def test_hosts(connect):
    plain, named, protected = connect(), connect(hosts=["Photos.test"]), connect(token=TOKEN)
    for host, statuses in {
        "localhost:8000": (200, 200, 200),
        "127.0.0.1:8000": (200, 200, 200),
        "[::1]:8000": (200, 200, 200),
        "photos.TEST": (403, 200, 403),
        "192.0.2.1:8000": (403, 403, 200),
        "localhost.other.test": (403, 403, 403),
        "127.0.0.1.other.test": (403, 403, 403),
        "localhost:1@other.test": (403, 403, 403),
        "": (403, 403, 403),
    }.items():
        answers = (
            c.get("/info", headers=BEARER | {"Host": host}) for c in (plain, named, protected)
        )
        assert tuple(answer.status_code for answer in answers) == statuses, host


def test_an_embedded_app_without_a_token_serves_only_loopback(client):
    assert call(client, never_read, server="192.0.2.1") == 403


def test_origins(client):
    for header, value, status in (
        ("Origin", "http://localhost", 200),
        ("Origin", "http://localhost:3000", 403),
        ("Origin", "https://other.test", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "same-origin", 200),
        ("Sec-Fetch-Site", "same-site", 403),
        ("Sec-Fetch-Site", "cross-site", 403),
    ):
        assert client.get("/thumbnail?id=beach-0", headers={header: value}).status_code == status
    followed_link = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert "default-src 'self'" in followed_link.headers["content-security-policy"]
    assert followed_link.status_code == 200


def test_every_operation_needs_the_token(connect):
    client = connect(token=TOKEN, writable=True)
    document = client.get("/openapi.json").json()
    operations = [(m, path) for path, item in document["paths"].items() for m in item]
    assert [o for o in operations if client.request(*o).status_code != 401] == [("get", "/health")]
    assert document["security"] == [{"token": []}]
    for wrong in (f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer", b"Bearer \xff"):
        assert client.get("/info", headers={"Authorization": wrong}).status_code == 401
    answer = client.get("/info", headers=BEARER)
    assert (answer.status_code, TOKEN in answer.text) == (200, False)


def test_an_upload_is_capped_as_it_streams(connect):
    client, chunks = connect(max_upload_bytes=10_000), []

    async def endless():
        chunks.append(bytes(1000) if chunks else PART)
        return {"type": "http.request", "body": chunks[-1], "more_body": len(chunks) < 100}

    assert call(client, endless) == 413
    assert len(chunks) == 11
    assert call(client, never_read, headers=[(b"content-length", b"10001")]) == 413


def test_a_stalled_upload_gives_its_place_back(connect):
    client = connect(upload_seconds=0.05, max_requests=1)
    assert call(client, lambda: asyncio.sleep(60)) == 408
    assert client.get("/info").status_code == 200


@pytest.mark.parametrize(
    ("blocked", "same", "other"),
    [
        ("vocabulary", ("GET", "/vocabulary"), ("DELETE", "/image?id=beach-0")),
        ("remove", ("DELETE", "/image?id=beach-0"), ("GET", "/search?id=night-5")),
    ],
)
def test_overload_is_refused_at_once(connect, index, monkeypatch, blocked, same, other):
    client = connect(max_requests=1, writable=True)
    entered, release, original = threading.Event(), threading.Event(), getattr(index, blocked)

    def slow(*arguments):
        entered.set()
        release.wait(30)
        return original(*arguments)

    monkeypatch.setattr(index, blocked, slow)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.request, *same)
        assert entered.wait(30)
        refused = client.request(*same)
        others = client.request(*other), client.get("/health")
        release.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert all(response.is_success for response in (first.result(), *others))
    assert client.request(*same).status_code != 503


def test_a_busy_index_asks_for_a_retry(client, index, monkeypatch):
    def busy(_):
        raise rbir.BusyError("another writer")

    monkeypatch.setattr(index, "remove", busy)
    response = client.delete("/image?id=beach-0")
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
