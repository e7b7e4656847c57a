"""A knowledge base on a real S3 server, and on one that misbehaves."""

import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.s3_server import ACCESS_KEY, BUCKET, SECRET_KEY, Relay, client, free_ports
from nkdna_kg import InputError, KnowledgeBase, StoreError
from nkdna_kg.model import limits
from nkdna_kg.store import s3_client
from nkdna_kg.store.audit import audit
from nkdna_kg.store.bucket import Bucket
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.locations import folder_at, location
from nkdna_kg.store.repository import Repository
from tests.s3 import point_at, reset
from tests.server.running import serving
from tests.store.writer import add_batch
from tests.support import loan_rows, nkdna

CASE = {"age": 30, "months": 48, "amount": 9000, "housing": "rent", "purpose": "education"}
COUNT = "SELECT ?n { <urn:x:c> <urn:x:n> ?n }"
ADD_ONE = """DELETE { <urn:x:c> <urn:x:n> ?n } INSERT { <urn:x:c> <urn:x:n> ?m }
WHERE { OPTIONAL { <urn:x:c> <urn:x:n> ?n } BIND(COALESCE(?n, 0) + 1 AS ?m) }"""


@pytest.fixture
def relay(s3, s3_endpoint, monkeypatch):
    with Relay(s3_endpoint) as relay:
        point_at(monkeypatch, relay.endpoint)
        yield relay


@pytest.fixture
def loans(s3, loans_csv):
    kb = KnowledgeBase(s3)
    kb.record("loans", loans_csv, target="verdict", ignore=["rate"])
    kb.add_rules("loans", "IF months > 36 THEN bad")
    return kb


def counted(kb):
    return [int(row["n"]) for row in kb.query(COUNT)]


def is_commit(request):
    return request.command == "PUT" and "/log/" in request.path


@pytest.mark.parametrize("where", ["disk", "s3"])
def test_a_bucket_behaves_as_a_folder(where, request, tmp_path):
    folder = folder_at(f"{request.getfixturevalue('s3')}/a b/é" if where == "s3" else tmp_path)
    large = bytes(range(256)) * 2000
    assert (folder.names("a"), folder.exists("a/b/c")) == ([], False)
    assert [folder.create("a/b/c", data) for data in (b"1", b"1", large)] == [True, False, False]
    assert folder.read("a/b/c") == b"1"
    assert folder.create("a/b/c", large, overwrite=True)
    assert folder.create("a/d", b"")
    assert (sorted(folder.names("a")), folder.names("a/b")) == (["b", "d"], ["c"])
    for _ in range(2):
        folder.move_all({"a/b/c": "a/d"})
    assert (folder.read("a/d"), folder.exists("a/b/c")) == (large, False)
    for _ in range(2):
        folder.remove("a/d")
    for attempt in (lambda: folder.read("a/d"), lambda: folder.move_all({"a/d": "e"})):
        with pytest.raises(StoreError, match="a/d"):
            attempt()


def test_no_method_of_a_bucket_reaches_for_the_disk():
    assert {n for n in vars(Folder) if n[0] != "_"} - set(vars(Bucket)) == {"damaged"}


def test_a_copied_folder_answers_alike(learned, s3, loans_csv):
    folder = folder_at(s3)
    for file in learned.path.rglob("*"):
        if file.is_file():
            folder.create(file.relative_to(learned.path).as_posix(), file.read_bytes())
    there, here = (nkdna(kb, "decide", "loans", loans_csv) for kb in (f"{s3}/", learned))
    assert (there.returncode, there.stdout) == (0, here.stdout)
    assert KnowledgeBase(s3).log() == learned.log()


def test_writers_at_once_lose_nothing(s3):
    """Those who add 1 from the same commit within a second write the very same bytes."""
    start = threading.Barrier(4)

    def write(number):
        kb = KnowledgeBase(s3)
        start.wait()
        for turn in range(3):
            kb.update(ADD_ONE)
            add_batch(kb.session.repository, ["common"], f"w{number}-{turn}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    kb = KnowledgeBase(s3)
    assert (counted(kb), kb["common"].experience_count, len(kb.log())) == ([12], 24, 24)
    assert audit(Repository(kb.path)).conforms


def test_servers_see_each_other_and_other_writers_at_once(loans):
    def decided(server):
        status, body = server.post("/api/domains/loans/decide", {"cases": [CASE | {"months": 6}]})
        assert status == 200, body
        return body["decisions"][0]["source"]

    options = "--writable", "--workers", "1"
    with serving(loans, *options) as one, serving(loans, *options) as other:
        with ThreadPoolExecutor(2) as pool:
            replies = list(pool.map(lambda server: server.update(ADD_ONE), [one, other] * 3))
        assert [reply.text for reply in replies if reply.status >= 300] == []
        assert one.column(COUNT) == other.column(COUNT) == ["6"]
        assert [decided(one), decided(other)] == ["experience"] * 2
        loans.add_rules("loans", "IF months < 12 THEN good")
        assert [decided(one), decided(other)] == ["expert"] * 2


def test_deciding_asks_for_news_once_a_second(relay, loans, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(
        "nkdna_kg.store.repository.time", type("Clock", (), {"monotonic": lambda: now[0]})
    )
    reader, short = KnowledgeBase(loans.path), CASE | {"months": 6}
    assert reader["loans"].decide(short).source == "experience"
    loans.add_rules("loans", "IF months < 12 THEN good")
    assert loans["loans"].decide(short).source == "expert"
    relay.seen.clear()
    assert {reader["loans"].decide(short).source for _ in range(50)} == {"experience"}
    assert relay.seen == []
    now[0] += 1.1
    assert reader["loans"].decide(short).source == "expert"
    add_batch(loans.session.repository, ["new"], "first")
    assert reader["new"].decide({"x": 1}).value == "a"


def test_requests_are_few(relay, s3):
    def requests(work):
        relay.seen.clear()
        work()
        return len(relay.seen)

    kb = KnowledgeBase(s3)
    for _ in range(12):
        kb.update(ADD_ONE)
    counted(kb)
    assert requests(lambda: counted(kb)) == 1
    assert requests(lambda: kb.update(ADD_ONE)) <= 10
    assert requests(lambda: list(KnowledgeBase(s3))) <= 2 + 1


@pytest.mark.parametrize("loss", [None, (500, {}, b"")], ids=["hung up", "status 500"])
def test_a_commit_whose_reply_is_lost_counts_once(relay, s3, loss):
    lost = []

    def handle(request):
        reply = request.passed_on()
        if is_commit(request) and not lost:
            lost.append(reply[0])
            return loss
        return reply

    relay.handle, kb = handle, KnowledgeBase(s3)
    assert kb.update(ADD_ONE).number == 1
    assert (lost, counted(kb), len(kb.log())) == ([200], [1], 1)


def test_a_commit_that_is_refused_for_a_failed_rival_is_sent_again(relay, s3):
    refusals = [(409, {}, b"<Error><Code>ConditionalRequestConflict</Code></Error>")]
    relay.handle = lambda r: refusals.pop() if refusals and is_commit(r) else r.passed_on()
    kb = KnowledgeBase(s3)
    assert (kb.update(ADD_ONE).number, refusals, counted(kb)) == (1, [], [1])


def test_a_commit_that_cannot_be_confirmed_says_so(relay, s3):
    relay.handle = lambda r: (409, {}, b"") if is_commit(r) else r.passed_on()
    with pytest.raises(StoreError, match="`nkdna log` will show whether"):
        KnowledgeBase(s3).update(ADD_ONE)


def test_a_commit_that_lands_as_the_keys_expire_says_where_to_look(relay, s3):
    def handle(request):
        reply = request.passed_on()
        if is_commit(request):
            relay.handle = lambda _: (403, {}, b"")
            return None
        return reply

    relay.handle = handle
    with pytest.raises(StoreError, match=r"access is denied.*`nkdna log` will show whether"):
        KnowledgeBase(s3).update(ADD_ONE)


@pytest.mark.parametrize("failures", [1, 9])
def test_a_copy_that_fails_after_status_200_gets_no_commit(relay, s3, empty, failures):
    replies = [(200, {}, b"<Error><Code>ServiceUnavailable</Code></Error>")] * failures
    relay.handle = lambda r: (
        replies.pop() if replies and "x-amz-copy-source" in r.headers else r.passed_on()
    )
    add_batch(empty.session.repository, ["one"], "first")
    if failures > 1:
        with pytest.raises(StoreError, match="no copy appears"):
            empty.push(s3, with_experience=True)
        assert KnowledgeBase(s3).log() == []
        replies.clear()
    assert [each.result for each in empty.push(s3, with_experience=True)] == ["added"]
    assert audit(Repository(location(s3))).conforms


def test_a_large_file_is_sent_whole_so_that_a_kill_leaves_no_parts(relay, s3):
    (folder := folder_at(s3)).put_all({"large": (data := bytes(6 << 20))})
    assert relay.seen == [f"PUT {s3.removeprefix('s3:/')}/large"]
    assert folder.read("large") == data


def test_what_the_client_does_not_repeat_is_sent_again(relay, s3):
    timeout = 400, {}, b"<Error><Code>RequestTimeout</Code></Error>"
    faults = {"PUT": lambda _: timeout, "DELETE": reset}
    relay.handle = lambda r: faults.pop(r.command, type(r).passed_on)(r)
    (folder := folder_at(s3)).put_all({"a": b"1", "b": b"2"})
    folder.remove("a")
    assert (faults, folder.names("")) == ({}, ["b"])


def test_a_refused_deletion_names_its_cause(relay):
    refusal = b"<Error><Key>a</Key><Code>AccessDenied</Code><Message>no</Message></Error>"
    # DeleteObjects tells of a refusal inside a reply with status 200.
    replies = {
        "DELETE": (403, {}, refusal),
        "POST": (200, {}, b"<DeleteResult>%b</DeleteResult>" % refusal),
    }
    relay.handle = lambda request: replies[request.command]
    with pytest.raises(StoreError, match="access is denied"):
        folder_at(f"s3://{BUCKET}").remove("a")


@pytest.mark.parametrize("added", [{}, {"x-amz-version-id": "v1"}], ids=["plain", "versioned"])
def test_a_forget_says_if_the_bucket_keeps_versions(relay, s3, caplog, added):
    def handle(request):
        status, headers, body = request.passed_on()
        return status, headers | added, body

    relay.handle, kb = handle, KnowledgeBase(s3)
    add_batch(kb.session.repository, ["one"], "first")
    kb.forget("one")
    assert ("keeps versions" in caplog.text) == bool(added)


def test_a_listing_is_read_to_its_last_page(relay):
    def page(name, more=""):
        entry = f"<CommonPrefixes><Prefix>p/d/{name}/</Prefix></CommonPrefixes>"
        return 200, {}, f"<ListBucketResult>{entry}{more}</ListBucketResult>".encode()

    first = page("a", "<NextContinuationToken>next</NextContinuationToken>")
    relay.handle = lambda r: page("b") if "continuation-token=next" in r.path else first
    assert folder_at(f"s3://{BUCKET}/p").names("d") == ["a", "b"]


def test_a_prefix_is_stored_as_it_is_spelled(s3, s3_endpoint):
    folder = folder_at(url := f"{s3}/%20+#&<*>/SlowDown")
    folder.create("in/a", b"1")
    folder.move_all({"in/a": "out/a"})
    key = f"{url.removeprefix(f's3://{BUCKET}/')}/out/a"
    assert (folder.names("in"), folder.names("out")) == ([], ["a"])
    assert bytes(client(s3_endpoint).get(key).bytes()) == b"1"


def test_a_bucket_keeps_to_the_server_that_it_was_opened_on(relay, s3, s3_endpoint, monkeypatch):
    point_at(monkeypatch, s3_endpoint)
    monkeypatch.setenv("AWS_ENDPOINT", relay.endpoint)
    folder = folder_at(s3)
    point_at(monkeypatch, relay.endpoint)
    assert folder.create("large", bytes(1 << 20))
    assert relay.seen == []


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process with libraries")
def test_a_fork_gets_an_error_and_does_not_hang(s3):
    program = """
import os, signal, sys
from nkdna_kg.store.locations import folder_at
folder_at(sys.argv[1]).exists("a")
if os.fork():
    os.wait()
signal.alarm(20)
print(folder_at(sys.argv[1]).exists("a"))
"""
    done = subprocess.run([sys.executable, "-c", program, s3], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "False\n")
    assert "from a fork of a process that has used S3" in done.stderr


def test_a_server_that_ignores_conditions_gets_no_commit(relay, s3, s3_endpoint):
    def handle(request):
        if request.command != "PUT":
            return request.passed_on()
        written = client(s3_endpoint).put(request.path.removeprefix(f"/{BUCKET}/"), request.body)
        return 200, {"ETag": written["e_tag"]}, b""

    relay.handle = handle
    with pytest.raises(StoreError, match="ignores conditional writes"):
        KnowledgeBase(s3).update(ADD_ONE)
    assert folder_at(s3).names("") == ["staging"]


def test_a_missing_bucket_is_no_empty_knowledge_base(s3, tmp_path):
    done = nkdna("s3://absent/knowledge", "list", cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert done.stderr.endswith("s3://absent/knowledge: there is no such bucket; create it first\n")


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong-secret", "AWS_SECRET_ACCESS_KEY does not go with"),
        ("AWS_ACCESS_KEY_ID", "wrong-secret", "does not know AWS_ACCESS_KEY_ID"),
        ("AWS_ACCESS_KEY_ID", "wrong-secret\r", "AWS_ACCESS_KEY_ID must be ASCII, with no"),
        ("AWS_TOKEN", "wrong-secret\n", "AWS_TOKEN must be ASCII"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:65536", "AWS_ENDPOINT_URL must be an address"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:{port}", "AWS_ENDPOINT_URL must be an address"),
        ("AWS_ENDPOINT_URL", "http://me:wrong-secret@127.0.0.1:{port}", "without keys in it"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:{port}", r"http://127.0.0.1:\d+ does not answer$"),
    ],
)
def test_wrong_settings_are_named_and_no_secret_is(s3, monkeypatch, name, value, said):
    monkeypatch.setenv(name, value.format(port=free_ports(1)[0]))
    with pytest.raises((StoreError, InputError), match=said) as raised:
        KnowledgeBase(s3).record("loans", loan_rows(5), target="verdict")
    assert not any(key in str(raised.value) for key in ("wrong-secret", ACCESS_KEY, SECRET_KEY))


def test_what_a_server_repeats_is_not_shown(relay, s3):
    body = b"<Error><Code>InvalidToken</Code><Token-0>session-secret</Token-0></Error>"
    relay.handle = lambda _: (400, {}, body)
    with pytest.raises(StoreError, match=r"answered InvalidToken$"):
        list(KnowledgeBase(s3))


@pytest.mark.parametrize(
    ("reply", "said"), [(reset, "does not answer$"), (lambda _: (301, {}, b""), "another region")]
)
def test_no_word_of_the_prefix_is_taken_for_the_cause(relay, s3, reply, said):
    relay.handle = reply
    with pytest.raises(StoreError, match=said):
        folder_at(f"{s3}/redirects/certificates").names("a")


def test_a_web_page_is_no_empty_knowledge_base(relay, s3):
    relay.handle = lambda _: (200, {}, b"<html><body>Sign in</body></html>")
    with pytest.raises(StoreError, match="does not answer as S3 does"):
        list(KnowledgeBase(s3))


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, "S3_SILENCE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_at(monkeypatch, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(StoreError, match=r"does not answer$"):
            list(KnowledgeBase("s3://bucket/prefix"))


def test_keys_are_demanded_unless_another_source_is_named():
    with pytest.raises(InputError, match="needs AWS_SECRET_ACCESS_KEY;"):
        s3_client.check_settings("s3://b", {"AWS_ACCESS_KEY_ID": "key"})
    with pytest.raises(InputError, match="needs AWS_ACCESS_KEY_ID and"):
        s3_client.check_settings("s3://b", {"AWS_SKIP_SIGNATURE": "false"})
    s3_client.check_settings("s3://b", {"AWS_SKIP_SIGNATURE": "true"})


@pytest.mark.parametrize(
    ("given", "lacking"),
    [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ],
)
def test_half_a_source_of_keys_is_refused(given, lacking):
    """The client would turn to an instance's metadata, which nobody has named."""
    with pytest.raises(InputError, match=f"needs {lacking};"):
        s3_client.check_settings("s3://b", {given: "set"})
    s3_client.check_settings("s3://b", {given: "set", lacking: "set"})


@pytest.mark.parametrize(
    "given",
    [
        "gs://b/p",
        "s3://",
        "s3:/b/p",
        Path("s3://b/p"),
        "s3://b/../p",
        "s3://k:secret@b/p",
        "s3://b/p\\q",
    ],
)
def test_another_address_is_not_taken_for_a_folder(given):
    with pytest.raises(InputError, match="a folder or s3://BUCKET/PREFIX") as raised:
        location(given)
    assert "secret" not in str(raised.value)


def test_addresses_and_paths():
    assert [location(x) for x in ("S3://b/p/q/", " s3://b")] == ["s3://b/p/q", "s3://b"]
    assert [location(x) for x in ("C:/kb", "s3", "a:b")] == [Path("C:/kb"), Path("s3"), Path("a:b")]
